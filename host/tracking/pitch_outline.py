"""The pitch's outline: its walls, cut corners and goals."""

import math

from ..specs import PitchSpec

_DEFAULT_MARGIN_M = 0.02  # less than a ball's radius plus a wall's thickness


def is_in_field(
    pitch: PitchSpec, x_m: float, y_m: float, margin_m: float = _DEFAULT_MARGIN_M
) -> bool:
    """Return whether the point is within `margin_m` of the field or a goal. NaN returns False."""
    past_end_m, past_side_m = abs(x_m) - pitch.length_m / 2, abs(y_m) - pitch.width_m / 2
    past_corner_m = (past_end_m + past_side_m + pitch.corner_m) / math.sqrt(2)
    if abs(y_m) < pitch.goal_width_m / 2 + margin_m:
        return past_end_m < pitch.goal_depth_m + margin_m
    return past_end_m < margin_m and past_side_m < margin_m and past_corner_m < margin_m
