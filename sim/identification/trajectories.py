"""Cleans a clip's detections, and finds its contacts, teleports and usable commands."""

from collections.abc import Mapping

import numpy as np

from ...host.firmware.bundle import compute_speed_cap_mm_s
from ...host.specs import RobotSpec, Setup
from ...robot.world import BALL, MAX_ROBOTS, SLOTS
from ..physics.pymunk_space import build_wall_polygons
from .clips import Clip
from .commands import (
    BoolArray,
    CommandTrack,
    FloatArray,
    SideCommands,
    compute_wheel_speeds,
    convert_duty,
)

WALL = SLOTS  # follows the slots, as the index of a contact's other collider
MAX_DELAY_S = 0.225  # the maximum latency_ms plus the maximum dead_time_s
SIGMA_PER_MAD = 1.4826
_HELD_OUT_FRACTION = 0.25
_MAX_GAP_S = 0.2  # between two detections, or two commands
_MAX_ACCELERATION_M_S2 = 40
_MAX_SPEED_M_S = 4.5
_MIN_JUMP_M = 0.03
_CONTACT_MARGIN_M = 0.004
_UNCAPPED_RATIO = 1.3  # a robot that is this much faster than the cap has none


def compute_third_differences(times_s: FloatArray, values: FloatArray) -> FloatArray:
    """Return the third differences along the last axis, scaled to have the noise's variance."""
    times = np.lib.stride_tricks.sliding_window_view(times_s, 4, axis=-1)
    gaps_s = times[..., :, None] - times[..., None, :] + np.eye(4)
    weights = 1 / gaps_s.prod(axis=-1)
    weights /= np.linalg.norm(weights, axis=-1, keepdims=True)
    samples = np.lib.stride_tricks.sliding_window_view(values, 4, axis=-1)
    differences: FloatArray = (weights * samples).sum(axis=-1)
    return differences


def _estimate_noise_m(clip: Clip) -> float:
    differences = compute_third_differences(clip.times_s, clip.poses[..., :2].transpose(1, 2, 0))
    magnitudes = np.abs(differences[np.isfinite(differences)])
    return SIGMA_PER_MAD * float(np.median(magnitudes)) if magnitudes.size else 0.0


def _find_spikes(times_s: FloatArray, points: FloatArray, tolerance_m: float) -> BoolArray:
    """Return which points are far from the line through their two neighbours, and from both."""
    steps_m = np.linalg.norm(np.diff(points, axis=0), axis=1)
    spans_m = np.linalg.norm(points[2:] - points[:-2], axis=1)
    limits_m = tolerance_m + _MAX_ACCELERATION_M_S2 * (times_s[2:] - times_s[:-2]) ** 2 / 4
    return np.pad(steps_m[1:] + steps_m[:-1] - spans_m > 2 * limits_m, 1)


def _find_jumps(times_s: FloatArray, points: FloatArray, tolerance_m: float) -> BoolArray:
    """Return which steps between points are far faster than both the previous and the next."""
    periods_s = np.diff(times_s)
    steps_m = np.linalg.norm(np.diff(points, axis=0), axis=1)
    speeds_m_s = np.pad(steps_m / periods_s, 1)
    limits_m_s = np.minimum(np.maximum(speeds_m_s[2:], speeds_m_s[:-2]), _MAX_SPEED_M_S)
    is_jump: BoolArray = steps_m > tolerance_m + limits_m_s * periods_s
    return is_jump


def _compute_wall_gaps_m(setup: Setup, points: FloatArray) -> FloatArray:
    """Return each point's distance from the nearest edge of a wall."""
    polygons = [np.array(polygon) @ (1, 1j) for polygon in build_wall_polygons(setup.pitch)]
    starts = np.concatenate(polygons)
    edges = np.concatenate([np.roll(polygon, -1) for polygon in polygons]) - starts
    offsets = (points @ (1, 1j))[..., None] - starts
    gaps_m: FloatArray = np.abs(offsets - np.clip((offsets / edges).real, 0, 1) * edges).min(-1)
    return gaps_m


def _compute_outline_gaps_m(robot: RobotSpec, poses: FloatArray, points: FloatArray) -> FloatArray:
    """Return the distance of `points` from the outline of a robot at `poses`."""
    offsets = (points - poses[..., :2]) @ (1, 1j)
    # With no heading, the circumscribed circle stands in for a square.
    radius_m = robot.size_m / 2 * (1 if robot.shape == "round" else np.sqrt(2))
    gaps_m: FloatArray = np.abs(offsets) - radius_m
    if robot.shape == "round":
        return gaps_m
    local = offsets * np.exp(-1j * np.nan_to_num(poses[..., 2]))
    outside_m = np.maximum(np.abs([local.real, local.imag]) - robot.size_m / 2, 0)
    return np.where(np.isnan(poses[..., 2]), gaps_m, np.hypot(*outside_m))


class Trajectories:
    """One clip's motion. Each array is indexed by frame and then, where it applies, by slot."""

    def __init__(
        self, clip: Clip, setup: Setup, calibrations: Mapping[int, RobotSpec], track: CommandTrack
    ) -> None:
        """Add the commands to `track`, as duty for `setup.robot`. `calibrations` is by robot id."""
        self.times_s, frame_count = clip.times_s, len(clip.times_s)
        self.noise_m, self.tick_phase_s = _estimate_noise_m(clip), clip.tick_phase_s
        self.poses = clip.poses.copy()  # headings are unwrapped, and outliers are NaN
        self.filled_poses = np.full_like(self.poses, np.nan)  # interpolated over short gaps
        self.is_held_out = np.arange(frame_count) >= (1 - _HELD_OUT_FRACTION) * frame_count
        states = np.array(clip.states)
        # False at a frame that does not continue the previous one, as after a restart.
        self.is_continuous = np.r_[False, np.diff(self.times_s) < _MAX_GAP_S]
        self.is_continuous[1:] &= np.diff(self.is_held_out) == 0
        for slot in range(SLOTS):
            self._clean_slot(slot)
        self.is_usable = np.isfinite(self.filled_poses[..., 0]) & (states != "halt")[:, None]
        self.is_usable[:, BALL] &= states != "place"  # someone may be holding it
        self.contacts = self._find_contacts(setup)  # by frame, slot and other collider
        self.command_offsets_s = np.full(SLOTS, np.nan)
        self.has_commands = np.zeros((frame_count, SLOTS), bool)
        self.is_driven = np.zeros((frame_count, SLOTS), bool)
        for side in clip.sides:
            for robot_id in range(len(side.config.robots)):
                self._add_commands(side, robot_id, setup.robot, calibrations, track)

    def _clean_slot(self, slot: int) -> None:
        times_s, poses = self.times_s, self.poses[:, slot]
        tolerance_m = _MIN_JUMP_M + 5 * self.noise_m
        seen = np.flatnonzero(np.isfinite(poses[:, 0]))
        if len(seen) < 4:
            return
        is_spike = _find_spikes(times_s[seen], poses[seen, :2], tolerance_m / 3)
        poses[seen[is_spike]], seen = np.nan, seen[~is_spike]
        for index in np.flatnonzero(_find_jumps(times_s[seen], poses[seen, :2], tolerance_m)):
            if times_s[seen[index + 1]] - times_s[seen[index]] < _MAX_GAP_S:
                self.is_continuous[seen[index] + 1 : seen[index + 1] + 1] = False
        for axis in range(3):
            known = np.flatnonzero(np.isfinite(poses[:, axis]))
            if len(known) < 2:
                continue
            if axis == 2:
                poses[known, 2] = np.unwrap(poses[known, 2])
            filled = np.interp(times_s, times_s[known], poses[known, axis], np.nan, np.nan)
            following = np.searchsorted(known, np.arange(len(times_s))).clip(1, len(known) - 1)
            is_gap = np.diff(times_s[known])[following - 1] > _MAX_GAP_S
            self.filled_poses[:, slot, axis] = np.where(is_gap, poses[:, axis], filled)

    def _find_contacts(self, setup: Setup) -> BoolArray:
        """Return which pairs may touch, at a frame or on their way to the adjacent frames."""
        poses, robot, points = self.filled_poses, setup.robot, self.filled_poses[..., :2]
        steps_m = np.nan_to_num(np.linalg.norm(np.diff(points, axis=0), axis=2))
        steps_m = np.pad(steps_m * self.is_continuous[1:, None], ((1, 1), (0, 0)))
        margins_m = np.maximum(steps_m[1:], steps_m[:-1]) / 2 + _CONTACT_MARGIN_M / 2
        margins_m += 1.5 * self.noise_m
        gaps_m = np.full((len(poses), SLOTS, SLOTS + 1), np.inf)
        reach_m = robot.size_m / 2 * (1 if robot.shape == "round" else np.sqrt(2))
        gaps_m[:, :, WALL] = _compute_wall_gaps_m(setup, points) - reach_m
        gaps_m[:, BALL, WALL] += reach_m - setup.ball.diameter_m / 2
        outline_gaps_m = _compute_outline_gaps_m(robot, poses[:, :BALL, None], points[:, None])
        robot_gaps_m = outline_gaps_m[..., :BALL] - reach_m
        gaps_m[:, :BALL, :BALL] = np.fmax(robot_gaps_m, robot_gaps_m.transpose(0, 2, 1))
        ball_reach_m = setup.ball.diameter_m / 2
        if robot.kick_m_s:
            ball_reach_m = max(ball_reach_m, robot.get_kick_reach_m(setup.ball))
        gaps_m[:, :BALL, BALL] = gaps_m[:, BALL, :BALL] = outline_gaps_m[..., BALL] - ball_reach_m
        gaps_m[:, range(SLOTS), range(SLOTS)] = np.inf
        other_margins_m = np.pad(margins_m, ((0, 0), (0, 1)), constant_values=_CONTACT_MARGIN_M / 2)
        contacts: BoolArray = gaps_m < margins_m[:, :, None] + other_margins_m[:, None, :]
        return contacts

    def compute_velocities(self, slot: int, frames: slice = slice(None)) -> FloatArray:
        """Return `slot`'s rates of change of pose, between the frames on either side of each."""
        velocities: FloatArray = np.gradient(
            self.filled_poses[frames, slot], self.times_s[frames], axis=0
        )
        return velocities

    def _find_polarities(self, slot: int, duty: FloatArray, robot: RobotSpec) -> FloatArray:
        """Return -1 for each wheel that consistently moves against `duty`, as in a raw drive."""
        velocities, headings_rad = self.compute_velocities(slot), self.filled_poses[:, slot, 2]
        forward_m_s = ((velocities[:, :2] @ (1, 1j)) * np.exp(-1j * headings_rad)).real
        wheels_m_s = forward_m_s[:, None] + np.outer(velocities[:, 2], (-0.5, 0.5)) * robot.track_m
        products = np.nan_to_num(wheels_m_s * duty) * self.is_continuous[:, None]
        return np.where(products.sum(axis=0) < -0.6 * np.abs(products).sum(axis=0), -1.0, 1.0)

    def _add_commands(
        self,
        side: SideCommands,
        robot_id: int,
        robot: RobotSpec,
        calibrations: Mapping[int, RobotSpec],
        track: CommandTrack,
    ) -> None:
        slot, flashed = side.config.colour * MAX_ROBOTS + robot_id, side.config.robots[robot_id]
        values = side.values[:, robot_id].copy()
        if not side.config.is_wired:  # a league's simulator was sent the speeds, and not the duty
            values[:, :2] = convert_duty(values[:, :2], flashed, robot)
        elif robot_id in calibrations and not side.is_simulated:
            values[:, :2] = convert_duty(values[:, :2], calibrations[robot_id], robot)
        else:  # the duty is physical, so remove only this robot's difference from the others
            values[:, :2] = convert_duty(values[:, :2], flashed, side.setup.robot)
        latest = np.searchsorted(side.times_s, self.times_s, "right") - 1
        values[:, :2] *= self._find_polarities(slot, values[latest, :2], robot)
        is_known = np.diff(side.times_s, append=self.times_s[-1]) < _MAX_GAP_S
        if side.may_be_capped:
            cap_m_s = compute_speed_cap_mm_s(flashed) / 1000
            speeds_m_s = np.nan_to_num(np.hypot(*self.compute_velocities(slot).T[:2]))
            if np.quantile(speeds_m_s, 0.9) < _UNCAPPED_RATIO * cap_m_s:
                requested_m_s = compute_wheel_speeds(side.values[:, robot_id, :2], flashed)
                is_known &= np.abs(requested_m_s).max(axis=1) <= cap_m_s
        earliest = np.searchsorted(side.times_s, self.times_s - MAX_DELAY_S, "right") - 1
        unknown_counts = np.r_[0, np.cumsum(~is_known)]
        has_commands = (earliest >= 0) & (unknown_counts[latest + 1] == unknown_counts[earliest])
        self.has_commands[:, slot] = has_commands & np.isfinite(self.filled_poses[:, slot, 2])
        self.is_driven[:, slot] = values[latest, :2].any(axis=1)
        self.command_offsets_s[slot] = track.append_commands(side.times_s, values)
