"""Checks one robot's wiring and measures its drivetrain, at low speed and clear of obstacles."""

import cmath
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...robot.protocol.command_frames import MAX_RAW_DUTY
from ..geometry import wrap_rad
from ..specs import Setup
from ..tracking.detections import COLOURS, Detection
from .robot_session import Duty, RobotSession, TimedFrame
from .system_identification import DrivetrainEstimate, Move, fit_drivetrain

_RAMP_STEP, _RAMP_S = 20, 0.35
_MIN_PIVOT_RAD = 1.0
_REST_S, _MAX_MOVE_S = 0.6, 0.9
_TARGET_SPEED_M_S = 0.3
_STRAIGHT_DISTANCE_M = 0.2
_DETECTION_TIMEOUT_S = 0.25
_MAX_CLEARANCE_ATTEMPTS = 8
_MAX_FORWARD_ONLY_ATTEMPTS = 32  # such a robot may need a whole turn
_MIN_STRAIGHT_DISTANCE_M = 0.005
_INSUFFICIENT_CLEARANCE = "insufficient clearance; move it away from walls and other robots"
Tag = tuple[int, int]  # colour and number


class CalibrationError(Exception):
    """The robot could not be calibrated. The message states the remedy."""


class CalibrationResult(NamedTuple):
    """A robot's motor polarities and fitted drivetrain."""

    left_reversed: bool
    right_reversed: bool
    drivetrain: DrivetrainEstimate
    top_speed_ratio: float  # of top_speed_m_s to a wheel's speed at full duty


def index_robots(frame: TimedFrame) -> dict[Tag, Detection]:
    """Return the frame's robots by colour and tag number."""
    sides = enumerate(frame.snapshot.robots)
    return {(colour, robot.tag): robot for colour, side in sides for robot in reversed(side)}


def _get_position(detection: Detection) -> complex:
    return complex(detection.x_m, detection.y_m)


def _compute_distance_m(first: Detection, second: Detection) -> float:
    return abs(_get_position(first) - _get_position(second))


class CalibrationDrive:
    """Calibrates the robot `robot_id`, whose expected tag is `tag`."""

    def __init__(self, session: RobotSession, setup: Setup, robot_id: int, tag: Tag) -> None:
        self._session, self._setup, self._robot_id, self._tag = session, setup, robot_id, tag
        self._size_m = setup.get_robot(robot_id).size_m
        self._can_reverse = setup.get_robot(robot_id).can_reverse
        self._polarity = (1, 1)
        self._rest_poses: dict[Tag, Detection] = {}

    def _measure_rest_pose(self) -> Detection:
        """Halt, and return the robot's pose averaged over the last third of the frames."""
        frames = self._session.hold_command(_REST_S)
        late_frames = [index_robots(frame) for frame in frames[len(frames) * 2 // 3 :]]
        self._rest_poses = {tag: robot for robots in late_frames for tag, robot in robots.items()}
        detections = [robots[self._tag] for robots in late_frames if self._tag in robots]
        if not detections or math.isnan(detections[-1].heading_rad):
            raise CalibrationError(f"its tag {self._tag[1]} is not detected with a heading")
        position = complex(np.mean(list(map(_get_position, detections))))
        direction = complex(np.mean([cmath.rect(1, robot.heading_rad) for robot in detections]))
        return Detection(self._tag[1], position.real, position.imag, cmath.phase(direction))

    def _is_clear(self, position: complex) -> bool:
        pitch, size_m = self._setup.pitch, self._size_m
        clearances_m = (
            pitch.length_m / 2 - abs(position.real),
            pitch.width_m / 2 - abs(position.imag),
        )
        other_positions = (
            _get_position(robot) for tag, robot in self._rest_poses.items() if tag != self._tag
        )
        is_near_wall = (
            min(clearances_m) < 0.85 * size_m or sum(clearances_m) < pitch.corner_m + 1.3 * size_m
        )
        return not is_near_wall and all(
            abs(position - other) > 1.5 * size_m for other in other_positions
        )

    def _apply_duty(
        self, duty: Duty, duration_s: float, should_stop: Callable[[TimedFrame], bool]
    ) -> list[TimedFrame]:
        left, right = (level * sign for level, sign in zip(duty, self._polarity, strict=True))
        return self._session.hold_command(duration_s, (self._robot_id, (left, right)), should_stop)

    def _measure_pivot(self, wheel: int) -> tuple[int, complex, float]:
        """Raise one wheel's duty until any robot turns. Return the duty, displacement and turn."""
        start = self._measure_rest_pose()
        if not self._is_clear(_get_position(start)):
            raise CalibrationError(_INSUFFICIENT_CLEARANCE)
        moved_poses: list[tuple[Tag, Detection]] = []

        def has_moved(frame: TimedFrame) -> bool:
            for tag, pose in index_robots(frame).items():
                rest_pose = self._rest_poses.get(tag, pose)
                turn_rad = abs(cmath.phase(cmath.rect(1, pose.heading_rad - rest_pose.heading_rad)))
                if turn_rad > _MIN_PIVOT_RAD or _compute_distance_m(pose, rest_pose) > self._size_m:
                    moved_poses.append((tag, pose))
            return len(moved_poses) > 1  # a single detection may be an outlier

        for duty in range(_RAMP_STEP, MAX_RAW_DUTY + 1, _RAMP_STEP):
            frames = self._apply_duty((0, duty) if wheel else (duty, 0), _RAMP_S, has_moved)
            if len(moved_poses) > 1:
                break
            if not any(self._tag in index_robots(frame) for frame in frames):
                raise CalibrationError(f"its tag {self._tag[1]} is not detected at duty {duty}")
        else:
            raise CalibrationError(
                f"no robot moved when its {('left', 'right')[wheel]} motor was driven; check the "
                "battery, the motor's wires and the pins under [board], and that its tag is in view"
            )
        tag, pose = moved_poses[-1]
        if tag != self._tag:
            raise CalibrationError(
                f"unexpected tag {COLOURS[tag[0]]} {tag[1]}; attach "
                f"{COLOURS[self._tag[0]]} {self._tag[1]}, or list the tags under [match]"
            )
        turn_rad = wrap_rad(pose.heading_rad - start.heading_rad)
        mean_direction = cmath.rect(1, start.heading_rad + turn_rad / 2)
        return duty, (_get_position(pose) - _get_position(start)) / mean_direction, turn_rad

    def _check_wiring(self) -> int:
        """Set the polarity, and return a duty at which both wheels turn."""
        pivots = [self._measure_pivot(wheel) for wheel in range(2)]
        if all(abs(displacement.imag) > abs(displacement.real) for _, displacement, _ in pivots):
            raise CalibrationError(
                "motion is perpendicular to the tag; rotate its top edge to the front"
            )
        # A left wheel that drives forwards turns the robot clockwise.
        acts_as_left = [displacement.real * turn_rad < 0 for _, displacement, turn_rad in pivots]
        if acts_as_left == [False, True]:
            raise CalibrationError(
                "its left and right motors are swapped, or else its tag is on backwards; "
                "run `fieldside drive --test-wiring`, which saves a swap"
            )
        if acts_as_left != [True, False]:
            raise CalibrationError(
                "both outputs drive the same wheel; check the pins under [board]"
            )
        left, right = (1 if displacement.real > 0 else -1 for _, displacement, _ in pivots)
        self._polarity = left, right
        return max(duty for duty, _, _ in pivots)

    def _measure_move(self, left: int, right: int, start: Detection) -> Move:
        detected_at_s = math.inf
        stopping_m = math.copysign(self._size_m / 2, left) if left == right else 0.0

        def should_stop(frame: TimedFrame) -> bool:
            nonlocal detected_at_s
            pose = index_robots(frame).get(self._tag)
            if pose is None:
                detected_at_s = min(detected_at_s, frame.arrival_s)
                if frame.arrival_s - detected_at_s > _DETECTION_TIMEOUT_S:
                    raise CalibrationError(f"its tag is not detected for {_DETECTION_TIMEOUT_S} s")
                return False
            detected_at_s = frame.arrival_s
            if _compute_distance_m(pose, start) > _STRAIGHT_DISTANCE_M - self._size_m / 2:
                return True
            return not self._is_clear(
                _get_position(pose) + cmath.rect(stopping_m, pose.heading_rad)
            )

        frames = self._apply_duty((left, right), _MAX_MOVE_S, should_stop)
        samples = [
            (frame.arrival_s, pose)
            for frame in frames
            if (pose := index_robots(frame).get(self._tag))
        ]
        poses = [start, *(pose for _, pose in samples)]
        headings = np.unwrap([pose.heading_rad for pose in poses])
        mean_headings = (headings[1:] + headings[:-1]) / 2
        steps = np.diff(list(map(_get_position, poses))) * np.exp(-1j * mean_headings)
        times_s = np.array([arrival_s for arrival_s, _ in samples]) - self._session.changed_at_s
        return Move(
            left / 1000, right / 1000, times_s, np.cumsum(steps.real), headings[1:] - headings[0]
        )

    def _measure_straight(self, duty: int) -> Move:
        """Drive forwards or, if the robot can, backwards, after turning until a path is clear."""
        signs = (1, -1) if self._can_reverse else (1,)
        attempt_count = _MAX_CLEARANCE_ATTEMPTS if self._can_reverse else _MAX_FORWARD_ONLY_ATTEMPTS
        for _ in range(attempt_count):
            start = self._measure_rest_pose()
            position = _get_position(start)
            offset = cmath.rect(_STRAIGHT_DISTANCE_M, start.heading_rad)
            for sign in sorted(signs, key=lambda sign: abs(position + sign * offset)):
                path = (position + fraction * sign * offset for fraction in (0.3, 0.6, 1.2))
                if all(map(self._is_clear, path)):
                    return self._measure_move(sign * duty, sign * duty, start)
            self._apply_duty((-duty, duty), _RAMP_S / 2, lambda _: False)
        raise CalibrationError(_INSUFFICIENT_CLEARANCE)

    def _measure_moves(self, starting_duty: int) -> Iterator[Move]:
        """Yield straight moves and spins at rising duty, until the target speed is reached."""
        duty = starting_duty
        while True:
            straight = self._measure_straight(duty)
            spins = [
                self._measure_move(sign * duty, -sign * duty, self._measure_rest_pose())
                for sign in (1, -1)
            ]
            moves = [straight, *spins, self._measure_straight(duty)]
            yield from (move for move in moves if len(move.times_s) > 8)
            speed_m_s = (
                abs(straight.compute_steady_speed_m_s()) if len(straight.times_s) > 5 else math.inf
            )
            if duty == MAX_RAW_DUTY or (
                duty > starting_duty and speed_m_s > 0.8 * _TARGET_SPEED_M_S
            ):
                return
            # Speed is roughly linear in duty above the dead band, which is below starting_duty.
            speed_deficit = min(_TARGET_SPEED_M_S / max(speed_m_s, 0.01) - 1, 0.8)
            increase = (duty - 0.5 * starting_duty) * speed_deficit
            duty = min(duty + max(round(increase), _RAMP_STEP), MAX_RAW_DUTY)

    def calibrate_robot(self) -> CalibrationResult:
        """Check the wiring and fit the drivetrain. The robot is halted afterwards in every case."""
        try:
            moves = list(self._measure_moves(self._check_wiring()))
        finally:
            self._session.hold_command(_REST_S)
        backward_m = [-move.forward_m[-1] for move in moves if move.left_duty < 0 > move.right_duty]
        # A fit to such moves would underestimate the top speed, and so raise the cap.
        if backward_m and max(backward_m) < _MIN_STRAIGHT_DISTANCE_M:
            raise CalibrationError(
                "it did not move when driven backwards; if it cannot, set can_reverse = false "
                "under [robot]"
            )
        move_types = {(move.is_spin, abs(move.left_duty)) for move in moves}
        if len(move_types) < 4 or len({is_spin for is_spin, _ in move_types}) < 2:
            raise CalibrationError(
                f"only {len(moves)} moves were measured; check the frame rate and the battery"
            )
        robot = self._setup.get_robot(self._robot_id)
        ratio = robot.top_speed_m_s / robot.get_full_duty_speed_m_s()
        return CalibrationResult(
            self._polarity[0] < 0, self._polarity[1] < 0, fit_drivetrain(moves), ratio
        )
