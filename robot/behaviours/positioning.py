"""Driving to a position, and the defender and supporter, which hold one.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.potential_fields import add_force, add_robot_fields, attraction, repulsion, set_force
from ..numeric.fixed_point import QUARTER_TURN, bearing, clamp, cos, length, sin, wrap
from ..playbook import Playbook
from ..player import Player
from ..protocol.command_frames import TargetPose
from ..world import BALL_SEEN, MAX_ROBOTS, SUPPORTER, World

_PLACEMENT_SPEED_MM_S = 400


def go_to(
    player: Player, x: int, y: int, facing: int, chassis: Chassis, playbook: Playbook
) -> bool:
    """Drive to (x, y), in mm, and there turn to `facing`, in 4096ths of a turn.

    Replaces `player.field` and `player.speed_mm_s`. Returns True until the robot has arrived.
    """
    gains = playbook.gains
    pitch = playbook.pitch
    to_x = min(max(x, player.low_x_mm), pitch.half_length_mm - chassis.radius_mm) - player.x_mm
    to_y = clamp(y, pitch.half_width_mm - gains.contact_mm) - player.y_mm
    spread_mm = chassis.top_speed_mm_s * gains.post_brake_ms // 1000
    player.speed_mm_s = attraction(
        length(to_x, to_y), gains.post_radius_mm, spread_mm, chassis.top_speed_mm_s
    )
    if player.speed_mm_s < (chassis.top_speed_mm_s >> 4):
        player.speed_mm_s = 0
    is_moving = player.speed_mm_s > 0
    set_force(player.field, bearing(to_x, to_y) if is_moving else facing, gains.ball_strength)
    return is_moving


def skirt_ball(player: Player, x: int, y: int, playbook: Playbook) -> None:
    """Add a sideways force to `player.field` if the ball is on the way to (x, y), in mm."""
    gains = playbook.gains
    to_ball_x = player.ball_x_mm - player.x_mm
    to_ball_y = player.ball_y_mm - player.y_mm
    ball_bearing = bearing(to_ball_x, to_ball_y)
    bearing_error = wrap(bearing(x - player.x_mm, y - player.y_mm) - ball_bearing)
    if abs(bearing_error) < QUARTER_TURN:
        distance_mm = length(to_ball_x, to_ball_y)
        strength = repulsion(
            distance_mm, gains.contact_mm, gains.ball_berth_mm, 2 * gains.ball_strength
        )
        add_force(
            player.field,
            ball_bearing + (QUARTER_TURN if bearing_error > 0 else -QUARTER_TURN),
            strength,
        )


def take_position(player: Player, x: int, y: int, chassis: Chassis, playbook: Playbook) -> None:
    """Drive to (x, y), in mm, without pushing the ball towards our goal, then face the ball."""
    to_ball_x = player.ball_x_mm - player.x_mm
    ball_bearing = bearing(to_ball_x, player.ball_y_mm - player.y_mm)
    if go_to(player, x, y, ball_bearing, chassis, playbook) and to_ball_x < 0:
        skirt_ball(player, x, y, playbook)


def drive_to_restart_pose(
    player: Player, target: TargetPose, world: World, chassis: Chassis, playbook: Playbook
) -> None:
    """Drive slowly to `target`, avoiding the ball and the other robots."""
    if not go_to(player, target.x_mm, target.y_mm, target.heading, chassis, playbook):
        return
    player.speed_mm_s = min(player.speed_mm_s, _PLACEMENT_SPEED_MM_S)
    remaining_mm = length(target.x_mm - player.x_mm, target.y_mm - player.y_mm)
    if remaining_mm > 2 * chassis.radius_mm:  # the target itself may be close to an obstacle
        add_robot_fields(player.field, player.x_mm, player.y_mm, chassis.robot_id, world, playbook)
        if world.seen & BALL_SEEN:
            skirt_ball(player, target.x_mm, target.y_mm, playbook)


def _clamp_outside_area(x: int, chassis: Chassis, playbook: Playbook) -> int:
    """Return `x`, raised to leave the goal area and a margin to the keeper."""
    pitch = playbook.pitch
    margin_mm = (chassis.radius_mm * playbook.gains.keeper_room_ratio) >> 10
    edge_mm = max(pitch.area_depth_mm, playbook.gains.keeper_offset_mm) + margin_mm
    return max(x, edge_mm - pitch.half_length_mm)


def play_defender(player: Player, chassis: Chassis, playbook: Playbook) -> None:
    """Hold a position between the predicted ball and our goal: in the thesis, midway."""
    gains = playbook.gains
    half_length_mm = playbook.pitch.half_length_mm
    depth_mm = ((player.intercept_x_mm + half_length_mm) * gains.cover_depth_share) >> 10
    x = _clamp_outside_area(depth_mm - half_length_mm, chassis, playbook)
    y = (player.intercept_y_mm * gains.cover_width_share) >> 10
    take_position(player, x, y, chassis, playbook)


def play_supporter(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Wait behind the ball, on the side nearer the centre. Two supporters take a side each."""
    gains = playbook.gains
    robot_id = chassis.robot_id
    side = -1 if player.ball_y_mm > 0 else 1
    for teammate in range(MAX_ROBOTS):
        if (
            teammate != robot_id
            and ((world.seen >> teammate) & 1)
            and world.role[teammate] == SUPPORTER
        ):
            side = 1 if world.y_mm[robot_id] > world.y_mm[teammate] else -1
    x = player.intercept_x_mm - ((gains.support_distance_mm * cos(gains.support_angle)) >> 10)
    x = min(x, playbook.pitch.half_length_mm - gains.rebound_depth_mm)
    y = (player.intercept_y_mm * gains.support_width_share) >> 10
    y += side * ((gains.support_distance_mm * sin(gains.support_angle)) >> 10)
    take_position(player, _clamp_outside_area(x, chassis, playbook), y, chassis, playbook)
