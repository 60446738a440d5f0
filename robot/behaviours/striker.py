"""The skilled attacker: intercept the ball, arrive behind it aimed, and carry or kick it.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.potential_fields import attraction, set_force
from ..numeric.fixed_point import (
    ANGLE_PER_RADIAN,
    QUARTER_TURN,
    bearing,
    clamp,
    cos,
    length,
    sin,
    wrap,
)
from ..playbook import Playbook
from ..player import Player
from ..world import World
from .aiming import limit_aim_near_walls, update_aim
from .ball_interception import update_intercept
from .basic_attacker import compute_swing_angle
from .kicks import try_kick, try_spin_kick


def _compensate_drift(aim: int, world: World, chassis: Chassis, playbook: Playbook) -> int:
    """Return `aim`, offset against the sideways speed that a pushed ball retains."""
    lateral_mm_s = (world.ball_vy_mm_s * cos(aim) - world.ball_vx_mm_s * sin(aim)) >> 10
    correction = lateral_mm_s * playbook.gains.drift_share // chassis.top_speed_mm_s
    return aim - clamp(correction, QUARTER_TURN >> 1)


def _get_spin_ratio(player: Player, playbook: Playbook) -> int:
    """Return the ball speed ratio below which to spin. It differs near their goal."""
    gains = playbook.gains
    to_goal_mm = length(playbook.pitch.half_length_mm - player.ball_x_mm, player.ball_y_mm)
    return gains.finish_spin_ratio if to_goal_mm < gains.finish_range_mm else gains.spin_ratio


def _compute_speed_q10(
    player: Player, aim: int, swing_angle: int, distance_mm: int, playbook: Playbook
) -> int:
    """Return the fraction of top speed: lower when circling, or uncontested near the ball."""
    gains = playbook.gains
    speed_q10 = 1024 - min((abs(swing_angle) * gains.swing_slowing_share) >> 10, 900)
    uncontested_q10 = gains.calm_pace_share
    if player.intercept_x_mm > 0:
        uncontested_q10 -= (uncontested_q10 * ((abs(aim) * gains.crossing_care_share) >> 10)) >> 10
    uncontested_q10 += attraction(distance_mm, gains.contact_mm, gains.calm_range_mm, 1024)
    return min(speed_q10, max(uncontested_q10, 128) + player.haste)


def play_striker(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Set `player`'s force, speed, spin and kick. Also writes the intercept and aim fields."""
    gains = playbook.gains
    update_intercept(player, world, chassis, playbook)
    to_x = player.intercept_x_mm - player.x_mm
    to_y = player.intercept_y_mm - player.y_mm
    distance_mm = length(to_x, to_y) + 1
    ball_bearing = bearing(to_x, to_y)
    preferred_angle = update_aim(player, world, playbook, ball_bearing, distance_mm)
    aim = (
        preferred_angle
        if chassis.has_kicker
        else _compensate_drift(preferred_angle, world, chassis, playbook)
    )
    aim = limit_aim_near_walls(aim, player, playbook, ball_bearing)

    misalignment = wrap(ball_bearing - aim)
    # A flat face or a kicker sends the ball straight ahead, even from a little off centre.
    tolerated_angle = 0
    if chassis.has_kicker or not chassis.is_round:
        tolerated_angle = clamp(misalignment, gains.face_mm * ANGLE_PER_RADIAN // distance_mm)
    misalignment -= tolerated_angle
    is_behind = -QUARTER_TURN < misalignment < QUARTER_TURN
    reach_mm = gains.swing_reach_mm if is_behind else gains.swing_round_mm
    max_angle = gains.swing_behind_angle if is_behind else gains.swing_round_angle
    swing_angle = compute_swing_angle(
        misalignment, distance_mm, gains.swing_ratio, reach_mm, max_angle
    )
    # Close to the ball, its attraction outweighs the other robots' repulsion.
    strength = min(gains.attack_strength * (distance_mm + gains.focus_mm) // distance_mm, 8192)
    set_force(player.field, ball_bearing - tolerated_angle + swing_angle, strength)
    speed_q10 = _compute_speed_q10(player, preferred_angle, swing_angle, distance_mm, playbook)
    player.speed_mm_s = (chassis.top_speed_mm_s * speed_q10) >> 10

    if chassis.has_kicker:
        try_kick(player, aim, chassis, playbook)
    else:
        try_spin_kick(player, chassis, playbook, preferred_angle, _get_spin_ratio(player, playbook))
