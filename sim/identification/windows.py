"""Selects short windows of one kind of motion, each of which can be replayed by itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...host.specs import Setup
from ...robot.world import BALL
from .commands import BoolArray, FloatArray
from .trajectories import WALL, Trajectories

# A body's initial state. The ball's heading is 0, so its FORWARD and SIDEWAYS are along x and y.
# The duty offsets replace unknown commands. The shifts move the ball after a contact, because its
# position then depends on where in a substep the contact fell, and its velocity does not.
X, Y, HEADING, FORWARD, SIDEWAYS, SPIN, LEFT_DUTY, RIGHT_DUTY, SHIFT_X, SHIFT_Y = range(10)
_STATE_SIZE = 10
_ROBOT_SIGMAS = (0.02, 0.02, 0.3, 0.5, 0.1, 10, 0, 0, 0, 0)
_BALL_SIGMAS = (0.02, 0.02, 0, 0.5, 0.5, 0, 0, 0, 0, 0)
_UNKNOWN_DUTY_SIGMA_PERMILLE = 500
_SHIFT_SIGMA_M = 0.006
_BALL_SPIN_SIGMA_RAD_S = 10  # a ball that can slide also keeps its spin, which no camera sees

_GROUP_S = 2.5  # the errors of windows in different groups count as independent
_GROUPS_PER_CLIP = 100
_MIN_FRAMES = 4
_MIN_BALL_SPEED_M_S = 0.04
_MAX_ROLL_S, _MIN_ROLL_S = 1.2, 0.25
_MAX_APPROACH_S, _MIN_APPROACH_S = 0.25, 0.09
_MAX_CONTACT_S = 0.25
_MAX_REBOUND_S, _MIN_REBOUND_S = 0.4, 0.1
_MIN_IMPULSE_M_S = 0.12
_PUSH_S = 0.3
_RELEASE_S, _MIN_RELEASE_SPEED_M_S = 0.2, 0.2


class Span(NamedTuple):
    """A window before its samples are copied: frames `start` to `end` - 1 of these slots."""

    slots: tuple[int, ...]
    start: int
    end: int
    contact_frames: range = range(0)  # in which the ball may be touching


@dataclass(frozen=True)
class Windows:
    """Windows of the same kinds of body. Each array is indexed by window first."""

    has_ball: bool  # as the last body
    times_s: FloatArray  # by frame, from the first; NaN after the last
    poses: FloatArray  # by frame and body, NaN where unknown
    command_starts_s: FloatArray  # by body: on the command track, or NaN
    state_means: FloatArray  # by body: the prior of the initial state
    state_sigmas: FloatArray  # 0 for a fixed component
    contact_ends_s: FloatArray  # infinite if the ball has no contact
    tick_phases_s: FloatArray  # from the initial state to the first frame; see `Clip`
    groups: NDArray[np.int64]
    is_held_out: BoolArray

    def __len__(self) -> int:
        return len(self.times_s)

    def select_rows(self, rows: Any) -> Self:
        """Return the windows that the mask or indices `rows` select."""
        names = [field.name for field in fields(self) if field.name != "has_ball"]
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def limit_count(self, max_count: int) -> Self:
        """Return at most `max_count` evenly spaced windows."""
        return self.select_rows(np.linspace(0, len(self) - 1, min(max_count, len(self)), dtype=int))


def _find_runs(motion: Trajectories, mask: BoolArray) -> Iterator[tuple[int, int]]:
    """Yield (start, end) of each run of continuous frames in which `mask` is true."""
    is_joined = mask & np.r_[False, mask[:-1]] & motion.is_continuous
    starts = np.flatnonzero(mask & ~is_joined)
    ends = np.flatnonzero(mask & ~np.r_[is_joined[1:], False]) + 1
    yield from zip(starts.tolist(), ends.tolist(), strict=True)


def _find_frame(motion: Trajectories, frame: int, offset_s: float) -> int:
    """Return the first frame that is at least `offset_s` after `frame`."""
    return int(np.searchsorted(motion.times_s, motion.times_s[frame] + offset_s - 1e-6))


def _split_run(
    motion: Trajectories, start: int, end: int, duration_s: float, stride_s: float
) -> Iterator[tuple[int, int]]:
    while start < end:
        last = max(_find_frame(motion, start, duration_s), start + _MIN_FRAMES - 1)
        if last >= end:
            return
        yield start, last + 1
        start = _find_frame(motion, start, stride_s)


def _fit_velocity(motion: Trajectories, slot: int, start: int, end: int) -> FloatArray:
    """Return the mean rates of change of `slot`'s pose over frames `start` to `end` - 1."""
    change = motion.filled_poses[end - 1, slot] - motion.filled_poses[start, slot]
    velocity: FloatArray = change / (motion.times_s[end - 1] - motion.times_s[start])
    return np.nan_to_num(velocity)


def _is_free(motion: Trajectories, slot: int, *ignored: int) -> BoolArray:
    has_contact = np.delete(motion.contacts[:, slot], ignored or [], axis=1).any(axis=1)
    is_free: BoolArray = motion.is_usable[:, slot] & ~has_contact
    return is_free


def find_driving_spans(motion: Trajectories, duration_s: float, stride_s: float) -> Iterator[Span]:
    """Yield the spans in which a commanded robot drives and touches nothing."""
    for slot in range(BALL):
        for run in _find_runs(motion, _is_free(motion, slot) & motion.has_commands[:, slot]):
            for start, end in _split_run(motion, *run, duration_s, stride_s):
                if motion.is_driven[start:end, slot].any():
                    yield Span((slot,), start, end)


def find_pushing_spans(motion: Trajectories) -> Iterator[Span]:
    """Yield the spans in which two commanded robots may touch each other, and nothing else."""
    for first, second in combinations(np.flatnonzero(motion.has_commands.any(axis=0)).tolist(), 2):
        mask = _is_free(motion, first, second) & _is_free(motion, second, first)
        mask &= motion.has_commands[:, [first, second]].all(axis=1)
        for run in _find_runs(motion, mask):
            for start, end in _split_run(motion, *run, _PUSH_S, _PUSH_S / 2):
                if motion.contacts[start:end, first, second].mean() > 0.5:
                    yield Span((first, second), start, end)


def find_rolling_spans(motion: Trajectories, sliding_s: float) -> Iterator[Span]:
    """Yield the spans in which the ball moves freely, from `sliding_s` after its last contact."""
    for start, run_end in _find_runs(motion, _is_free(motion, BALL)):
        start = _find_frame(motion, start, sliding_s)
        while start < run_end:
            end = min(_find_frame(motion, start, _MAX_ROLL_S) + 1, run_end)
            if (
                end - start >= _MIN_FRAMES
                and motion.times_s[end - 1] - motion.times_s[start] >= _MIN_ROLL_S
                and np.hypot(*_fit_velocity(motion, BALL, start, end)[:2]) > _MIN_BALL_SPEED_M_S
            ):
                yield Span((BALL,), start, end)
            start = end


def find_release_spans(motion: Trajectories) -> Iterator[Span]:
    """Yield the first moments after each contact of a fast ball, in which it may be sliding."""
    for start, run_end in _find_runs(motion, _is_free(motion, BALL)):
        end = min(_find_frame(motion, start, _RELEASE_S) + 1, run_end)
        if (
            motion.is_continuous[start]
            and end - start > _MIN_FRAMES
            and np.hypot(*_fit_velocity(motion, BALL, start, end)[:2]) > _MIN_RELEASE_SPEED_M_S
        ):
            yield Span((BALL,), start, end)


def _find_bounce_spans(motion: Trajectories) -> Iterator[tuple[int, Span]]:
    """Yield each brief contact of the ball with one collider, and that collider."""
    times_s, runs = motion.times_s, list(_find_runs(motion, _is_free(motion, BALL)))
    for (start, contact_start), (contact_end, end) in pairwise(runs):
        start = max(start, _find_frame(motion, contact_start - 1, -_MAX_APPROACH_S))
        end = min(end, _find_frame(motion, contact_end, _MAX_REBOUND_S) + 1)
        collider_indices = np.flatnonzero(
            motion.contacts[contact_start:contact_end, BALL].any(axis=0)
        )
        if (
            len(collider_indices) == 1
            and motion.is_continuous[contact_start : contact_end + 1].all()
            and times_s[contact_start - 1] - times_s[start] >= _MIN_APPROACH_S
            and times_s[contact_end] - times_s[contact_start] <= _MAX_CONTACT_S
            and times_s[end - 1] - times_s[contact_end] >= _MIN_REBOUND_S
        ):
            before, after = (
                _fit_velocity(motion, BALL, *frames)
                for frames in ((start, contact_start), (contact_end, end))
            )
            if np.linalg.norm(after - before) > _MIN_IMPULSE_M_S:
                yield (
                    int(collider_indices[0]),
                    Span((BALL,), start, end, range(contact_start, contact_end)),
                )


def find_wall_spans(motion: Trajectories) -> Iterator[Span]:
    """Yield the spans in which the ball rebounds from a wall."""
    return (span for collider, span in _find_bounce_spans(motion) if collider == WALL)


def find_touch_spans(motion: Trajectories, has_kickers: bool) -> Iterator[Span]:
    """Yield the spans in which the ball leaves a robot that touches nothing else."""
    for slot, span in _find_bounce_spans(motion):
        frames = slice(span.start, span.contact_frames.stop)
        if (
            slot != WALL
            and _is_free(motion, slot, BALL)[frames].all()
            and np.isfinite(motion.filled_poses[frames, slot]).all()
            and (not has_kickers or motion.has_commands[frames, slot].all())
        ):
            yield span._replace(slots=(slot, BALL))


def _estimate_state(motion: Trajectories, slot: int, start: int) -> FloatArray:
    state, velocity = np.zeros(_STATE_SIZE), _fit_velocity(motion, slot, start, start + 3)
    state[:FORWARD] = (
        np.nan_to_num(motion.filled_poses[start, slot]) - velocity * motion.tick_phase_s
    )
    state[FORWARD:LEFT_DUTY] = velocity
    if slot != BALL:
        direction = np.exp(1j * np.nan_to_num(motion.filled_poses[start + 1, slot, 2]))
        state[FORWARD], state[SIDEWAYS] = (velocity[:2] @ (1, 1j) / direction).real, 0
    return state


def build_windows(
    motions: Sequence[Trajectories], setup: Setup, find_spans: Callable[[Trajectories], Any]
) -> Windows:
    """Collect the spans that `find_spans` yields for each of `motions`."""
    spans = [(index, span) for index, motion in enumerate(motions) for span in find_spans(motion)]
    slots = spans[0][1].slots if spans else ()
    frame_count = max((span.end - span.start for _, span in spans), default=0)
    windows = Windows(
        BALL in slots,
        np.full((len(spans), frame_count), np.nan),
        np.full((len(spans), frame_count, len(slots), 3), np.nan),
        np.full((len(spans), len(slots)), np.nan),
        np.zeros((len(spans), len(slots), _STATE_SIZE)),
        np.zeros((len(spans), len(slots), _STATE_SIZE)),
        np.full(len(spans), np.inf),
        np.array([motions[index].tick_phase_s for index, _ in spans]),
        np.zeros(len(spans), np.int64),
        np.zeros(len(spans), bool),
    )
    for row, (index, span) in enumerate(spans):
        motion, start_s = motions[index], motions[index].times_s[span.start]
        windows.times_s[row, : span.end - span.start] = motion.times_s[span.start : span.end]
        windows.times_s[row] -= start_s
        windows.groups[row] = index * _GROUPS_PER_CLIP + start_s // _GROUP_S
        windows.is_held_out[row] = motion.is_held_out[span.start]
        for body in range(len(slots)):
            _copy_body(windows, row, body, motion, span, setup)
    return windows


def _copy_body(
    windows: Windows, row: int, body: int, motion: Trajectories, span: Span, setup: Setup
) -> None:
    slot, start, contact = span.slots[body], span.start, span.contact_frames
    poses, mean = windows.poses[row, :, body], _estimate_state(motion, slot, start)
    sigma = np.array(_BALL_SIGMAS if slot == BALL else _ROBOT_SIGMAS)
    poses[: span.end - start] = motion.poses[start : span.end, slot]
    if slot == BALL and contact:
        poses[contact.start - start : contact.stop - start] = np.nan
        sigma[[SHIFT_X, SHIFT_Y]] = _SHIFT_SIGMA_M
        sigma[SPIN] = _BALL_SPIN_SIGMA_RAD_S if setup.ball.sliding_m_s2 else 0
        windows.contact_ends_s[row] = motion.times_s[contact.stop - 1] - motion.times_s[start]
    elif contact:
        poses[contact.stop + 1 - start :] = np.nan
    if slot != BALL and motion.has_commands[start : contact.stop or span.end, slot].all():
        windows.command_starts_s[row, body] = motion.command_offsets_s[slot] + motion.times_s[start]
    elif slot != BALL:
        wheels_m_s = mean[FORWARD] + mean[SPIN] * setup.robot.track_m * np.array((-0.5, 0.5))
        mean[[LEFT_DUTY, RIGHT_DUTY]] = 1000 * wheels_m_s / setup.robot.get_full_duty_speed_m_s()
        sigma[[LEFT_DUTY, RIGHT_DUTY]] = _UNKNOWN_DUTY_SIGMA_PERMILLE
    windows.state_means[row, body], windows.state_sigmas[row, body] = mean, sigma
