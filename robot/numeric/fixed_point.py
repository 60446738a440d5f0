"""Fixed-point maths. Lengths are millimetres, a turn is 4096 and the number one is 1024.

Every value stays under 2^30: beyond it a 32-bit board allocates or wraps. Compiled by numba and the
transpiler.
"""

from .lookup_tables import ARCTANGENT, GAUSSIAN, SINE

ONE = 1024
TURN = 4096
HALF_TURN = 2048
QUARTER_TURN = 1024
ANGLE_PER_RADIAN = 652


def clamp(value: int, limit: int) -> int:
    """Return `value`, limited to between `-limit` and `limit`."""
    if value > limit:
        return limit
    if value < -limit:
        return -limit
    return value


def wrap(angle: int) -> int:
    """Return `angle`, in 4096ths of a turn, wrapped to between -2048 and 2047."""
    return ((angle + HALF_TURN) & (TURN - 1)) - HALF_TURN


def sin(angle: int) -> int:
    """Return the sine, in 1024ths, of `angle` in 4096ths of a turn."""
    return SINE[((angle + 8) >> 4) & 255]


def cos(angle: int) -> int:
    """Return the cosine, in 1024ths, of `angle` in 4096ths of a turn."""
    return SINE[((angle + QUARTER_TURN + 8) >> 4) & 255]


def bearing(x: int, y: int) -> int:
    """Return atan2(y, x) in 4096ths of a turn, for components under 2^21. (0, 0) gives 0."""
    abs_x = abs(x)
    abs_y = abs(y)
    if abs_y == 0:
        angle = 0
    elif abs_y <= abs_x:
        angle = ARCTANGENT[((abs_y << 8) // abs_x + 1) >> 1]
    else:
        angle = QUARTER_TURN - ARCTANGENT[((abs_x << 8) // abs_y + 1) >> 1]
    if x < 0:
        angle = HALF_TURN - angle
    return angle if y >= 0 else -angle


def length(x: int, y: int) -> int:
    """Return hypot(x, y) in the unit of `x` and `y`, for components under 23,000."""
    abs_x = abs(x)
    abs_y = abs(y)
    # An octagonal approximation, then one Newton step.
    estimate = abs_x + ((3 * abs_y) >> 3) if abs_x > abs_y else abs_y + ((3 * abs_x) >> 3)
    if estimate == 0:
        return 0
    return (estimate + (x * x + y * y) // estimate + 1) >> 1


def gaussian(offset_mm: int, width_mm: int) -> int:
    """Return exp(-(offset_mm / width_mm)^2) in 1024ths."""
    # The thesis's `a` and `b` are widths squared.
    index = ((abs(offset_mm) << 7) // width_mm + 1) >> 1
    return GAUSSIAN[index] if index < len(GAUSSIAN) else 0
