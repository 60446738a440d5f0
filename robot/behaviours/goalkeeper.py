"""The skilled goalkeeper, which blocks the predicted crossing point, and the thesis's basic one.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.dead_reckoning import extrapolate_coordinate
from ..control.potential_fields import set_force
from ..numeric.fixed_point import (
    ANGLE_PER_RADIAN,
    QUARTER_TURN,
    bearing,
    clamp,
    length,
    wrap,
)
from ..playbook import Playbook
from ..player import Player
from ..world import World
from .ball_interception import compute_nearest_opponent_mm, update_ball_prediction
from .basic_attacker import play_basic_attacker
from .goal_area import is_in_our_area
from .kicks import try_spin_kick
from .positioning import go_to, take_position


def should_clear(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> bool:
    """Return whether a slow ball near the goal is nearest this robot, or has timed out."""
    gains = playbook.gains
    pitch = playbook.pitch
    goal_distance_mm = length(player.ball_x_mm + pitch.half_length_mm, player.ball_y_mm)
    is_in_area = is_in_our_area(player.ball_x_mm, player.ball_y_mm, chassis.radius_mm, pitch)
    if not is_in_area and goal_distance_mm > gains.keeper_reach_mm:
        return False
    if player.ball_speed_mm_s > ((chassis.top_speed_mm_s * gains.keeper_rush_ratio) >> 10):
        return False
    if player.slow_ms > gains.keeper_patience_ms and is_in_area:
        return True
    distance_mm = length(player.ball_x_mm - player.x_mm, player.ball_y_mm - player.y_mm)
    has_distance_lead = (
        compute_nearest_opponent_mm(world)
        > ((distance_mm * gains.keeper_caution_ratio) >> 10) + gains.keeper_lead_mm
    )
    return has_distance_lead and (is_in_area or player.ball_x_mm > player.x_mm)


def _try_charge(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> bool:
    """Set `player`'s force and speed to charge a head-on dribbler. Return whether it does.

    The dribbler would push a stationary keeper into the goal. Writes the ball prediction.
    """
    gains = playbook.gains
    to_x = player.ball_x_mm - player.x_mm
    to_y = player.ball_y_mm - player.y_mm
    distance_mm = length(to_x, to_y)
    if to_x <= 0 or player.ball_x_mm + playbook.pitch.half_length_mm > gains.charge_range_mm:
        return False
    if compute_nearest_opponent_mm(world) > 3 * chassis.radius_mm:
        return False
    # The keeper's distance from the line between the ball and the goal's centre.
    goal_to_ball_angle = bearing(player.ball_x_mm + playbook.pitch.half_length_mm, player.ball_y_mm)
    ball_bearing = bearing(to_x, to_y)
    off_line_mm = distance_mm * abs(wrap(ball_bearing - goal_to_ball_angle)) // ANGLE_PER_RADIAN
    if abs(ball_bearing) > gains.charge_angle or off_line_mm > gains.charge_width_mm:
        return False
    update_ball_prediction(player, world, playbook, distance_mm * 400 // chassis.top_speed_mm_s)
    to_y = player.intercept_y_mm - player.y_mm
    direction = bearing(max(player.intercept_x_mm - player.x_mm, chassis.radius_mm), to_y)
    set_force(player.field, direction, gains.ball_strength)
    player.speed_mm_s = chassis.top_speed_mm_s
    return True


def block_shot(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Set `player`'s outputs to cover the ball's predicted path. Writes the ball prediction."""
    if _try_charge(player, world, chassis, playbook):
        return
    gains = playbook.gains
    pitch = playbook.pitch
    touch_x_mm = gains.keeper_offset_mm + chassis.radius_mm - pitch.half_length_mm
    span_ms = gains.keeper_lead_ms
    if world.ball_vx_mm_s < 0:
        arrival_ms = max(player.ball_x_mm - touch_x_mm, 0) * 1000 // -world.ball_vx_mm_s
        span_ms = max(min(arrival_ms, gains.keeper_horizon_ms), span_ms >> 1)
    update_ball_prediction(player, world, playbook, span_ms)
    depth_mm = gains.keeper_depth_mm
    y = player.intercept_y_mm * depth_mm // (max(player.intercept_x_mm - touch_x_mm, 0) + depth_mm)
    y = clamp(y, (pitch.half_goal_mm * gains.keeper_span_ratio) >> 10)
    offset_mm = gains.keeper_offset_mm
    if min(player.intercept_x_mm, player.ball_x_mm) + pitch.half_length_mm < gains.tuck_range_mm:
        # A ball that comes along the end wall would pass behind it, so it moves to the post.
        y = clamp(y, max(pitch.half_goal_mm - gains.tuck_inset_mm, 0))
        offset_mm = gains.tuck_offset_mm - (chassis.radius_mm >> 1)
        if abs(player.y_mm) < pitch.half_goal_mm:
            player.low_x_mm = -pitch.half_length_mm - chassis.radius_mm
    hold_line(player, offset_mm, y, chassis, playbook)
    clearing_angle = (
        gains.keeper_clearing_angle if player.ball_y_mm > 0 else -gains.keeper_clearing_angle
    )
    try_spin_kick(player, chassis, playbook, clearing_angle, gains.keeper_spin_ratio)


def play_basic_keeper(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Stay on the line from the ball to the goal, and clear a slow ball close in front."""
    gains = playbook.gains
    pitch = playbook.pitch
    ball_depth_mm = player.ball_x_mm + pitch.half_length_mm
    is_in_front = abs(player.ball_y_mm) < pitch.half_goal_mm + gains.contact_mm
    is_in_reach = is_in_front and ball_depth_mm < gains.keeper_reach_mm
    is_slow = abs(world.ball_vx_mm_s) + abs(world.ball_vy_mm_s) < (chassis.top_speed_mm_s >> 2)
    if is_slow and (
        (is_in_reach and player.ball_x_mm > player.x_mm + chassis.radius_mm)
        or is_in_our_area(player.ball_x_mm, player.ball_y_mm, chassis.radius_mm, pitch)
    ):
        play_basic_attacker(player, world, chassis, playbook)
        return
    # Similar triangles (Eqn 4-9), from a point behind the goal so that the posts are covered too.
    depth_mm = gains.keeper_depth_mm
    y = extrapolate_coordinate(
        player.ball_y_mm, world.ball_vy_mm_s, gains.keeper_lead_ms, pitch.half_width_mm
    )
    y = y * (gains.keeper_offset_mm + depth_mm) // (max(ball_depth_mm, 0) + depth_mm)
    hold_line(player, gains.keeper_offset_mm, clamp(y, pitch.half_goal_mm), chassis, playbook)


def hold_line(player: Player, offset_mm: int, y: int, chassis: Chassis, playbook: Playbook) -> None:
    """Drive to `y`, in mm, on the line `offset_mm` in front of our goal."""
    gains = playbook.gains
    x = offset_mm - playbook.pitch.half_length_mm
    off_line_mm = x - player.x_mm
    if abs(off_line_mm) > chassis.radius_mm:
        take_position(player, x, y, chassis, playbook)
    elif go_to(player, player.x_mm, y, QUARTER_TURN, chassis, playbook):
        # Stay side-on, ready to move either way, and steer gradually back to the line.
        along_mm = 3 * chassis.radius_mm if y > player.y_mm else -3 * chassis.radius_mm
        set_force(player.field, bearing(off_line_mm, along_mm), gains.ball_strength)
