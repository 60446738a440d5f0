"""Extrapolation of positions from a frame's capture time to the present.

Compiled by numba and the transpiler.
"""

from ..numeric.arrays import IntArray, zeros
from ..numeric.fixed_point import clamp, cos, length, sin

# The motion history is a ring buffer of ticks, each a duration, a speed and a rate of turn.
_HISTORY_LENGTH = 64
_SPEED_OFFSET = 1
_SPIN_OFFSET = 2

X = 0
Y = 1
HEADING = 2


def create_motion_history() -> IntArray:
    """Return an empty motion history."""
    return zeros(3 * _HISTORY_LENGTH)


def append_motion(
    history: IntArray, newest_index: int, duration_ms: int, speed_mm_s: int, spin_per_s: int
) -> int:
    """Record one tick's motion after `newest_index`, and return its index."""
    newest_index = (newest_index + 1) & (_HISTORY_LENGTH - 1)
    history[3 * newest_index] = duration_ms
    history[3 * newest_index + _SPEED_OFFSET] = speed_mm_s
    history[3 * newest_index + _SPIN_OFFSET] = spin_per_s
    return newest_index


def integrate_motion(
    history: IntArray,
    newest_index: int,
    from_ms: int,
    to_ms: int,
    heading: int,
    displacement: IntArray,
) -> None:
    """Write to `displacement` the change in X, Y and HEADING from `from_ms` to `to_ms` ago.

    `heading` is the robot's heading at the start.
    """
    step_count = 0
    age_ms = 0
    while age_ms < from_ms and step_count < _HISTORY_LENGTH:
        age_ms += history[3 * ((newest_index - step_count) & (_HISTORY_LENGTH - 1))]
        step_count += 1
    x_um = y_um = turned_milli = 0
    for step in range(step_count):
        offset = 3 * ((newest_index - step_count + 1 + step) & (_HISTORY_LENGTH - 1))
        begin_ms = min(age_ms, from_ms)
        age_ms -= history[offset]
        span_ms = begin_ms - max(age_ms, to_ms)
        if span_ms > 0:
            turn_milli = history[offset + _SPIN_OFFSET] * span_ms
            mean_heading = heading + (turned_milli + (turn_milli >> 1)) // 1000
            distance_um = history[offset + _SPEED_OFFSET] * span_ms
            x_um += (distance_um * cos(mean_heading)) >> 10
            y_um += (distance_um * sin(mean_heading)) >> 10
            turned_milli += turn_milli
    displacement[X] = (x_um + 500) // 1000
    displacement[Y] = (y_um + 500) // 1000
    displacement[HEADING] = (turned_milli + 500) // 1000


def extrapolate_coordinate(position_mm: int, speed_mm_s: int, span_ms: int, limit_mm: int) -> int:
    """Return a rolling ball's coordinate after `span_ms`, clamped to `limit_mm`."""
    return clamp(position_mm + (speed_mm_s * span_ms + 500) // 1000, limit_mm)


def compute_ball_push_q10(
    observed_x: int, observed_y: int, predicted_x: int, predicted_y: int, contact_mm: int
) -> int:
    """Return the ball's displacement by the robot, in 1024ths of its observed offset.

    The observed and predicted offsets are from the robot, which cannot pass through the ball.
    """
    observed_squared = observed_x * observed_x + observed_y * observed_y
    if observed_squared == 0 or observed_squared > 16 * contact_mm * contact_mm:
        return 0
    observed_mm = length(observed_x, observed_y)
    along_mm = (predicted_x * observed_x + predicted_y * observed_y) // observed_mm
    across_mm = (predicted_y * observed_x - predicted_x * observed_y) // observed_mm
    if along_mm >= contact_mm or not -contact_mm < across_mm < contact_mm:
        return 0
    return ((contact_mm - along_mm) << 10) // observed_mm
