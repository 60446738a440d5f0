"""The conditions of evolved programs, evaluated for one robot in the latest frame.

Compiled by numba and the transpiler.
"""

from ..behaviours.ball_interception import compute_nearest_opponent_mm
from ..chassis import Chassis
from ..numeric.fixed_point import bearing, length, wrap
from ..opcodes import (
    BALL_COMING,
    BALL_IN_OUR_HALF,
    BALL_NEAR_OUR_GOAL,
    BALL_NEAR_THEIR_GOAL,
    BALL_TOWARDS_OUR_GOAL,
    BALL_TOWARDS_THEIR_GOAL,
    COLLIDING,
    HAS_BALL,
    NEAREST_HOME,
    NEAREST_THE_BALL,
    OBSTACLE_AHEAD,
)
from ..playbook import Pitch
from ..policy.player_order import compute_ball_distance
from ..world import BALL, MAX_ROBOTS, World

_AHEAD_ANGLE = 512  # either side of a direction
_ANY_ANGLE = 4096


def is_ahead(world: World, robot_id: int, slot: int, reach_mm: int, max_angle: int) -> bool:
    """Return whether `slot` is within `reach_mm`, and `max_angle` of `robot_id`'s heading."""
    to_x = world.x_mm[slot] - world.x_mm[robot_id]
    to_y = world.y_mm[slot] - world.y_mm[robot_id]
    if to_x * to_x + to_y * to_y > reach_mm * reach_mm:
        return False
    return abs(wrap(bearing(to_x, to_y) - world.heading[robot_id])) < max_angle


def has_ball(world: World, robot_id: int, chassis: Chassis, pitch: Pitch) -> bool:
    """Return whether the ball is directly in front of `robot_id`."""
    return is_ahead(
        world, robot_id, BALL, 2 * chassis.radius_mm + pitch.ball_contact_mm, _AHEAD_ANGLE
    )


def _has_robot_in_sector(world: World, robot_id: int, reach_mm: int, max_angle: int) -> bool:
    for slot in range(BALL):
        if (
            slot != robot_id
            and ((world.seen >> slot) & 1)
            and is_ahead(world, robot_id, slot, reach_mm, max_angle)
        ):
            return True
    return False


def _is_nearest(world: World, robot_id: int, x: int, y: int) -> bool:
    """Return whether `robot_id` is our nearest robot to (x, y). A tie goes to the lower id."""
    own_mm = length(world.x_mm[robot_id] - x, world.y_mm[robot_id] - y)
    for teammate in range(MAX_ROBOTS):
        if teammate != robot_id and ((world.seen >> teammate) & 1):
            distance_mm = length(world.x_mm[teammate] - x, world.y_mm[teammate] - y)
            if distance_mm < own_mm or (distance_mm == own_mm and teammate < robot_id):
                return False
    return True


def evaluate_condition(
    condition: int, world: World, robot_id: int, chassis: Chassis, pitch: Pitch
) -> bool:
    """Return whether the opcode `condition` is true for `robot_id`."""
    ball_x = world.x_mm[BALL]
    ball_y = world.y_mm[BALL]
    is_ours = condition == BALL_NEAR_OUR_GOAL or condition == BALL_TOWARDS_OUR_GOAL
    to_goal_x = (-pitch.half_length_mm if is_ours else pitch.half_length_mm) - ball_x
    if condition == HAS_BALL:
        return has_ball(world, robot_id, chassis, pitch)
    if condition == OBSTACLE_AHEAD or condition == COLLIDING:
        radii = 3 if condition == COLLIDING else 5
        max_angle = _ANY_ANGLE if condition == COLLIDING else _AHEAD_ANGLE
        return _has_robot_in_sector(world, robot_id, radii * chassis.radius_mm, max_angle)
    if condition == BALL_NEAR_THEIR_GOAL or condition == BALL_NEAR_OUR_GOAL:
        return 3 * length(to_goal_x, ball_y) < 2 * pitch.half_length_mm
    if condition == BALL_TOWARDS_THEIR_GOAL or condition == BALL_TOWARDS_OUR_GOAL:
        to_ball = bearing(ball_x - world.x_mm[robot_id], ball_y - world.y_mm[robot_id])
        return abs(wrap(to_ball - bearing(to_goal_x, -ball_y))) < _AHEAD_ANGLE
    if condition == NEAREST_THE_BALL:
        return _is_nearest(world, robot_id, ball_x, ball_y)
    if condition == NEAREST_HOME:
        return _is_nearest(world, robot_id, -pitch.half_length_mm, 0)
    if condition == BALL_IN_OUR_HALF:
        return ball_x < 0
    if condition == BALL_COMING:
        return world.ball_vx_mm_s < -(chassis.top_speed_mm_s >> 2)
    return compute_nearest_opponent_mm(world) < compute_ball_distance(world, robot_id)
