"""Position bounds, which keep a robot off the walls and out of its keeper's area.

Compiled by numba and the transpiler.
"""

from ..numeric.fixed_point import cos, sin
from ..playbook import Pitch
from ..player import FORCE_X, FORCE_Y, Player
from .potential_fields import attraction

_MIN_APPROACH_MM_S = 60


def _attenuate_force(
    force: int, position_mm: int, low_mm: int, high_mm: int, spread_mm: int
) -> int:
    """Return one component of a force, attenuated if it points at a nearby bound."""
    gap_mm = high_mm - position_mm if force > 0 else position_mm - low_mm
    return force if gap_mm >= spread_mm else (force * attraction(gap_mm, 0, spread_mm, 64)) >> 6


def _limit_axis_speed(
    speed_mm_s: int, component_q10: int, position_mm: int, low_mm: int, high_mm: int, brake_ms: int
) -> int:
    """Return `speed_mm_s`, limited so that it takes `brake_ms` or more to reach a bound."""
    closing_mm_s = (speed_mm_s * component_q10) >> 10
    gap_mm = high_mm - position_mm if closing_mm_s > 0 else position_mm - low_mm
    allowed_mm_s = _MIN_APPROACH_MM_S + (gap_mm * 1000 // brake_ms if gap_mm > 0 else 0)
    return (
        speed_mm_s
        if abs(closing_mm_s) <= allowed_mm_s
        else speed_mm_s * allowed_mm_s // abs(closing_mm_s)
    )


def update_position_bounds(player: Player, radius_mm: int, pitch: Pitch) -> None:
    """Write the bounds for the robot's centre to `player.low_x_mm` and its three peers."""
    half_length_mm = pitch.half_length_mm
    max_x_mm = half_length_mm - radius_mm
    max_y_mm = pitch.half_width_mm - radius_mm
    mouth_mm = pitch.half_goal_mm - radius_mm
    player.low_x_mm = -max_x_mm
    if not -half_length_mm < player.x_mm < half_length_mm:  # in a goal
        max_y_mm = mouth_mm
        max_x_mm = half_length_mm + radius_mm
    elif -mouth_mm < player.y_mm < mouth_mm:
        max_x_mm = half_length_mm + radius_mm
    player.high_x_mm = max_x_mm
    player.low_y_mm = -max_y_mm
    player.high_y_mm = max_y_mm


def attenuate_field_at_bounds(player: Player, spread_mm: int) -> None:
    """Attenuate the parts of `player.field` that point at a bound within `spread_mm`."""
    field = player.field
    field[FORCE_X] = _attenuate_force(
        field[FORCE_X], player.x_mm, player.low_x_mm, player.high_x_mm, spread_mm
    )
    field[FORCE_Y] = _attenuate_force(
        field[FORCE_Y], player.y_mm, player.low_y_mm, player.high_y_mm, spread_mm
    )


def limit_speed_at_bounds(speed_mm_s: int, player: Player, brake_ms: int) -> int:
    """Return `speed_mm_s`, limited so that the robot needs `brake_ms` to reach a bound."""
    heading = player.heading
    speed_mm_s = _limit_axis_speed(
        speed_mm_s, cos(heading), player.x_mm, player.low_x_mm, player.high_x_mm, brake_ms
    )
    return _limit_axis_speed(
        speed_mm_s, sin(heading), player.y_mm, player.low_y_mm, player.high_y_mm, brake_ms
    )
