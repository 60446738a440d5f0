"""The thesis's attacker, which gets behind the ball and pushes it towards the goal.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.dead_reckoning import extrapolate_coordinate
from ..control.potential_fields import set_force
from ..numeric.fixed_point import QUARTER_TURN, bearing, clamp, cos, length, sin, wrap
from ..playbook import Playbook
from ..player import Player
from ..world import World


def compute_swing_angle(
    misalignment: int, distance_mm: int, ratio_q10: int, reach_mm: int, max_angle: int
) -> int:
    """Return the offset from the ball's bearing that curves behind it (Ball Vector 2)."""
    swing_angle = clamp((misalignment * ratio_q10) >> 10, max_angle)
    return swing_angle if distance_mm <= reach_mm else swing_angle * reach_mm // distance_mm


def _compute_lead_ms(distance_mm: int, top_mm_s: int, fraction_q10: int) -> int:
    """Return the ball's prediction horizon: `fraction_q10` of the robot's travel time."""
    return min(distance_mm * fraction_q10 // top_mm_s, 1000)


def _compute_aim(ball_x: int, ball_y: int, playbook: Playbook) -> int:
    """Return the direction from the ball to the middle half of their goal."""
    pitch = playbook.pitch
    half_goal_mm = pitch.half_goal_mm
    behind_line_mm = pitch.half_length_mm + pitch.ball_radius_mm
    return bearing(behind_line_mm - ball_x, clamp(ball_y, half_goal_mm >> 1) - ball_y)


def _compute_wall_aim(player: Player, playbook: Playbook) -> int:
    """Return the aim for a ball that is too near a wall for a robot to get behind."""
    pitch = playbook.pitch
    contact_mm = playbook.gains.contact_mm
    ball_x = player.ball_x_mm
    ball_y = player.ball_y_mm
    inward_sign = -1 if ball_y > 0 else 1
    is_near_side_wall = abs(ball_y) > pitch.half_width_mm - contact_mm
    is_near_end_wall = abs(ball_x) > pitch.half_length_mm - contact_mm
    if is_near_end_wall and ball_x > 0:
        return inward_sign * QUARTER_TURN  # along their end wall, to the goal mouth
    if is_near_end_wall and not is_near_side_wall:
        return -inward_sign * QUARTER_TURN  # along our end wall, away from our goal
    return 0


def _try_wall_spin(player: Player, aim: int, world: World, playbook: Playbook) -> None:
    """Set `player.spin` if the robot touches a slow ball and can sweep it towards `aim`."""
    contact_mm = playbook.gains.contact_mm
    to_ball_x = player.ball_x_mm - player.x_mm
    to_ball_y = player.ball_y_mm - player.y_mm
    is_slow = abs(world.ball_vx_mm_s) + abs(world.ball_vy_mm_s) < playbook.gains.spin_below_mm_s
    if is_slow and length(to_ball_x, to_ball_y) < contact_mm:
        # A spinning robot's corner sweeps the ball out. Turn so that it sweeps towards the aim.
        cross_product = to_ball_x * sin(aim) - to_ball_y * cos(aim)
        if abs(cross_product) > (contact_mm << 8):
            player.spin = 1 if cross_product > 0 else -1


def play_basic_attacker(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Set `player`'s force, speed, spin and kick to push the ball towards their goal."""
    pitch = playbook.pitch
    gains = playbook.gains
    ball_x = player.ball_x_mm
    ball_y = player.ball_y_mm
    free_x_mm = pitch.half_length_mm - gains.contact_mm
    free_y_mm = pitch.half_width_mm - gains.contact_mm
    is_in_goal_mouth = -pitch.half_goal_mm < ball_y < pitch.half_goal_mm
    if -free_y_mm <= ball_y <= free_y_mm and (
        is_in_goal_mouth or -free_x_mm <= ball_x <= free_x_mm
    ):
        aim = _compute_aim(ball_x, ball_y, playbook)
    else:
        aim = _compute_wall_aim(player, playbook)
        _try_wall_spin(player, aim, world, playbook)

    to_ball_x = ball_x - player.x_mm
    to_ball_y = ball_y - player.y_mm
    distance_mm = length(to_ball_x, to_ball_y)
    lead_ms = _compute_lead_ms(distance_mm, chassis.top_speed_mm_s, gains.lead_share)
    to_ball_x = (
        extrapolate_coordinate(ball_x, world.ball_vx_mm_s, lead_ms, pitch.limit_x_mm) - player.x_mm
    )
    to_ball_y = (
        extrapolate_coordinate(ball_y, world.ball_vy_mm_s, lead_ms, pitch.half_width_mm)
        - player.y_mm
    )
    ball_bearing = bearing(to_ball_x, to_ball_y)  # Ball Vector 1
    misalignment = wrap(ball_bearing - aim)
    # Behind the ball, a large swing angle gains little, and a wall blocks it.
    max_angle = gains.swing_behind_angle if to_ball_x > 0 else QUARTER_TURN
    swing_angle = compute_swing_angle(
        misalignment, distance_mm, gains.swing_ratio, gains.swing_reach_mm, max_angle
    )
    set_force(player.field, ball_bearing + swing_angle, gains.attack_strength)
    slowdown_q10 = (abs(swing_angle) * gains.swing_slowing_share) >> 10
    player.speed_mm_s = (chassis.top_speed_mm_s * (1024 - slowdown_q10)) >> 10
    if chassis.has_kicker:
        player.nose_first = 1
        is_in_reach = distance_mm < gains.contact_mm + pitch.ball_radius_mm
        max_error_angle = gains.clearing_angle if player.spin or ball_x < 0 else gains.kick_angle
        player.kick = 1 if is_in_reach and abs(wrap(player.heading - aim)) < max_error_angle else 0
