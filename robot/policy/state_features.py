"""The two state representations from which roles are assigned. Features run from 0 to 255.

Compiled by numba and the transpiler.
"""

from ..control.potential_fields import (
    add_gaussians,
    add_robot_fields,
    compute_zone_potential,
    set_force,
)
from ..numeric.arrays import IntArray
from ..numeric.fixed_point import QUARTER_TURN, bearing, clamp, length, wrap
from ..playbook import Pitch, Playbook
from ..player import FORCE_X, FORCE_Y, POTENTIAL
from ..world import BALL, BALL_SEEN, FIRST_OPPONENT, World
from .player_order import Lineup, compute_ball_distance

THESIS_FEATURES = 10
_SLOPE_THRESHOLD = 205  # 0.2 separates valley, smooth and hill
_ZONE_THRESHOLD = 307  # 0.3

BALL_X = 0
BALL_OFF_CENTRE = 1
BALL_ADVANCE = 2
LEAD = 3
FIRST_ALIGNMENT = 4
SECOND_ALIGNMENT = 5
FIRST_DISTANCE = 6
SECOND_GAP = 7
SECOND_IS_REARMOST = 8
KEEPER_DISTANCE = 9
KEEPER_OUT = 10
THEIR_KEEPER_OUT = 11
THEIR_FARTHEST_DISTANCE = 12
COMPACT_FEATURES = 13


def _get_quadrant(angle: int) -> int:
    return (angle >> 10) & 3


def extract_thesis_features(
    features: IntArray, field: IntArray, lineup: Lineup, world: World, playbook: Playbook
) -> None:
    """Write Table 4-1: slope, force quadrant and zone of three players, and the ball's heading."""
    gains = playbook.gains
    goal_x_mm = playbook.pitch.half_length_mm
    for index in range(3):
        slope = quadrant = zone = 0
        if index < lineup.count:
            teammate = lineup.players[index]
            x = world.x_mm[teammate]
            y = world.y_mm[teammate]
            set_force(field, 0, 0)
            ball_strength = -gains.ball_strength
            add_gaussians(field, x, y, world, BALL_SEEN, ball_strength, gains.ball_width_mm)
            add_robot_fields(field, x, y, teammate, world, playbook)
            if field[POTENTIAL] >= -_SLOPE_THRESHOLD:
                slope = 2 if field[POTENTIAL] > _SLOPE_THRESHOLD else 1
            quadrant = _get_quadrant(bearing(field[FORCE_X], field[FORCE_Y]))
            if compute_zone_potential(x, y, -goal_x_mm, playbook) <= _ZONE_THRESHOLD:
                zone = (
                    2 if compute_zone_potential(x, y, goal_x_mm, playbook) > _ZONE_THRESHOLD else 1
                )
        features[2 * index] = slope
        features[2 * index + 1] = quadrant
        features[6 + index] = zone
    to_goal = bearing(goal_x_mm - world.x_mm[BALL], -world.y_mm[BALL])
    ball_heading = bearing(world.ball_vx_mm_s, world.ball_vy_mm_s)
    features[9] = _get_quadrant(ball_heading - to_goal + QUARTER_TURN // 2)


def _quantise_signed(value: int, full_scale: int) -> int:
    return 128 + clamp(value * 128 // full_scale, 127)


def _quantise_unsigned(value: int, full_scale: int) -> int:
    return min(value * 256 // full_scale, 255)


def _compute_alignment(teammate: int, world: World, pitch: Pitch) -> int:
    """Return 0 directly behind the ball, up to 255 between it and their goal."""
    ball_x = world.x_mm[BALL]
    ball_y = world.y_mm[BALL]
    to_goal = bearing(pitch.half_length_mm - ball_x, -ball_y)
    to_ball = bearing(ball_x - world.x_mm[teammate], ball_y - world.y_mm[teammate])
    return _quantise_unsigned(abs(wrap(to_ball - to_goal)), 2 * QUARTER_TURN)


def compute_bid(teammate: int, lineup: Lineup, world: World, pitch: Pitch) -> int:
    """Return Figure 2-12's bid in 256ths: one for alignment, and one for nearness to the ball."""
    return (
        510
        - _compute_alignment(teammate, world, pitch)
        - _quantise_unsigned(lineup.ball_mm[teammate], 1000)
    )


def extract_compact_features(
    features: IntArray, lineup: Lineup, world: World, pitch: Pitch
) -> None:
    """Write `features` for a sorted `lineup`.

    Lengths are fractions of the pitch, so a policy transfers to other pitches.
    """
    half_length_mm = pitch.half_length_mm
    their_nearest_mm = their_keeper_mm = 2 * half_length_mm
    their_farthest_mm = 0
    for opponent in range(FIRST_OPPONENT, BALL):
        if (world.seen >> opponent) & 1:
            distance_mm = compute_ball_distance(world, opponent)
            their_farthest_mm = max(their_farthest_mm, distance_mm)
            their_nearest_mm = min(their_nearest_mm, distance_mm)
            goal_distance_mm = length(half_length_mm - world.x_mm[opponent], world.y_mm[opponent])
            their_keeper_mm = min(their_keeper_mm, goal_distance_mm)
    first = lineup.players[0]
    second = lineup.players[1] if lineup.count > 1 else first
    third = lineup.players[2] if lineup.count > 2 else second
    first_mm = lineup.ball_mm[first]
    features[BALL_X] = _quantise_signed(world.x_mm[BALL], half_length_mm)
    features[BALL_OFF_CENTRE] = _quantise_unsigned(abs(world.y_mm[BALL]), pitch.half_width_mm)
    features[BALL_ADVANCE] = _quantise_signed(world.ball_vx_mm_s, half_length_mm)
    features[LEAD] = _quantise_signed(their_nearest_mm - first_mm, half_length_mm >> 1)
    features[FIRST_ALIGNMENT] = _compute_alignment(first, world, pitch)
    features[SECOND_ALIGNMENT] = _compute_alignment(second, world, pitch)
    features[FIRST_DISTANCE] = _quantise_unsigned(first_mm, half_length_mm)
    features[SECOND_GAP] = _quantise_unsigned(lineup.ball_mm[second] - first_mm, half_length_mm)
    features[SECOND_IS_REARMOST] = 1 if lineup.home_mm[second] <= lineup.home_mm[third] else 0
    features[THEIR_KEEPER_OUT] = _quantise_unsigned(their_keeper_mm, 2 * half_length_mm)
    features[THEIR_FARTHEST_DISTANCE] = _quantise_unsigned(their_farthest_mm, half_length_mm)
    keeper = lineup.keeper if lineup.keeper >= 0 else first
    features[KEEPER_DISTANCE] = _quantise_unsigned(lineup.ball_mm[keeper], 2 * half_length_mm)
    features[KEEPER_OUT] = _quantise_unsigned(lineup.home_mm[keeper], 2 * half_length_mm)
