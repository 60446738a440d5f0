"""The actions of Wang and Sugisaka's programs, as commands for a two-wheeled robot.

Compiled by numba and the transpiler.
"""

from ..behaviours.ball_interception import update_intercept, update_skill_timers
from ..behaviours.goal_area import apply_our_area_rule
from ..behaviours.positioning import go_to
from ..chassis import Chassis
from ..control.potential_fields import add_gaussians, set_force
from ..numeric.fixed_point import ONE, bearing, clamp, length, wrap
from ..opcodes import (
    AVOID_OBSTACLE,
    DOUBLE_UP,
    DRIBBLE,
    GO_BACKWARD,
    GUARD_LINE,
    KICK_BALL,
    MEET_BALL,
    NOISE_SHOOT,
    PASS_BALL,
    SHOOT,
    SPIN_KICK,
    TURN_TO_BALL,
    TURN_TO_GOAL,
    TURN_TO_HOME,
    TURN_TO_MATE,
    TURN_TO_POST,
    WAIT,
)
from ..playbook import Playbook
from ..player import Player
from ..world import BALL_SEEN, MAX_ROBOTS, World
from .conditions import has_ball


def _find_nearest_teammate(world: World, robot_id: int) -> int:
    nearest = robot_id
    nearest_mm = 1 << 20
    for teammate in range(MAX_ROBOTS):
        distance_mm = length(
            world.x_mm[teammate] - world.x_mm[robot_id], world.y_mm[teammate] - world.y_mm[robot_id]
        )
        if teammate != robot_id and ((world.seen >> teammate) & 1) and distance_mm < nearest_mm:
            nearest = teammate
            nearest_mm = distance_mm
    return nearest


def _compute_direction(
    turn: int, player: Player, world: World, robot_id: int, playbook: Playbook
) -> int:
    pitch = playbook.pitch
    x = pitch.half_length_mm
    y = 0
    if turn == TURN_TO_BALL:
        x = player.ball_x_mm
        y = player.ball_y_mm
    elif turn == TURN_TO_HOME or (turn == TURN_TO_POST and robot_id == 0):
        x = -x
    elif turn == TURN_TO_POST:  # robots 1 and 2 have posts in their half, and 3 and 4 in ours
        x = x // 3 if robot_id < 3 else -(x >> 1)
        y = pitch.half_goal_mm if robot_id & 1 else -pitch.half_goal_mm
    elif turn == TURN_TO_MATE:
        teammate = _find_nearest_teammate(world, robot_id)
        x = world.x_mm[teammate]
        y = world.y_mm[teammate]
    elif turn != TURN_TO_GOAL:
        return player.heading
    return bearing(x - player.x_mm, y - player.y_mm)


def _take_position(move: int, player: Player, chassis: Chassis, playbook: Playbook) -> None:
    """Drive to our goal line, or to the partner's position in a pass or a double-up."""
    pitch = playbook.pitch
    x = 2 * chassis.radius_mm - pitch.half_length_mm
    y = clamp(player.ball_y_mm, pitch.half_goal_mm)
    if move == PASS_BALL:
        x = player.ball_x_mm + ((pitch.half_length_mm - player.ball_x_mm) >> 1)
        y = -y
    elif move == DOUBLE_UP:
        x = (player.ball_x_mm - pitch.half_length_mm) >> 1
        y = player.ball_y_mm >> 1
    go_to(player, x, y, player.heading, chassis, playbook)


def execute_action(
    turn: int,
    move: int,
    leader: int,
    player: Player,
    world: World,
    chassis: Chassis,
    playbook: Playbook,
) -> None:
    """Set `player`'s outputs. In a joint move, `leader` plays the ball and its partner supports."""
    robot_id = chassis.robot_id
    if move == GUARD_LINE or (leader != robot_id and (move == PASS_BALL or move == DOUBLE_UP)):
        _take_position(move, player, chassis, playbook)
        return
    is_at_ball = has_ball(world, robot_id, chassis, playbook.pitch)
    if move == SHOOT or move == PASS_BALL or move == DOUBLE_UP:
        turn = TURN_TO_MATE if move == PASS_BALL else TURN_TO_GOAL
        if not is_at_ball:
            turn = TURN_TO_BALL
    direction = _compute_direction(turn, player, world, robot_id, playbook)
    speed_mm_s = chassis.top_speed_mm_s
    player.nose_first = 1
    if move == MEET_BALL or move == SPIN_KICK:
        update_skill_timers(player, world, chassis, playbook)
        update_intercept(player, world, chassis, playbook)
        direction = bearing(
            player.intercept_x_mm - player.x_mm, player.intercept_y_mm - player.y_mm
        )
        player.nose_first = chassis.has_kicker
        gap_mm = length(player.ball_x_mm - player.x_mm, player.ball_y_mm - player.y_mm)
        if move == SPIN_KICK and gap_mm < playbook.gains.spin_reach_mm:
            player.spin = -1 if wrap(direction) > 0 else 1
    elif move == WAIT or (move == NOISE_SHOOT and not is_at_ball):
        speed_mm_s = 0
    elif move == NOISE_SHOOT:  # the camera's noise is the source of randomness
        direction += ((world.x_mm[robot_id] * 73 + world.y_mm[robot_id] * 151) & 511) - 256
    elif move == GO_BACKWARD:
        speed_mm_s = -speed_mm_s
    elif move == DRIBBLE and is_at_ball:
        speed_mm_s >>= 1
    set_force(player.field, direction, ONE)
    if move == AVOID_OBSTACLE:
        other_robot_bits = world.seen & ~BALL_SEEN & ~(1 << robot_id)
        width_mm = 4 * chassis.radius_mm
        add_gaussians(
            player.field, player.x_mm, player.y_mm, world, other_robot_bits, 3 * ONE, width_mm
        )
    player.speed_mm_s = speed_mm_s
    is_kick = move == KICK_BALL or move == NOISE_SHOOT or move == SHOOT or move == PASS_BALL
    player.kick = chassis.has_kicker if is_at_ball and is_kick else 0
    if playbook.gains.teamwork_switch:
        apply_our_area_rule(player, world, chassis, playbook)
