"""Places the ball and robots for a restart. numba compiles it."""

import math

from ...host.prng import sample_uniform
from ...host.restarts import get_ball_position, get_team_pose
from ...robot.world import BALL, FREE_BALL, MAX_ROBOTS
from ..physics.dynamics import Bodies, set_pose
from .rules import Referee, get_attack_direction

_PLACEMENT_ERROR_M = 0.005
_PLACEMENT_ERROR_RAD = 0.1
_PRACTICE_AREA_FRACTION = 0.6


def place_team(referee: Referee, bodies: Bodies, team: int) -> None:
    """Move `team`'s robots to their poses for the pending restart, with a small random error."""
    first_slot = team * MAX_ROBOTS
    team_size = 0
    for slot in range(first_slot, first_slot + MAX_ROBOTS):
        team_size += bodies.slots[slot].present
    direction = get_attack_direction(referee, team)
    for robot_id in range(team_size):
        radius_m = bodies.slots[first_slot + robot_id].radius_m
        keeper_id = referee.keeper_ids[team]
        index = 0 if robot_id == keeper_id else robot_id + int(robot_id < keeper_id)
        x_m, y_m, heading_rad = get_team_pose(
            referee.placements[team], referee.restart, direction, index, team_size, radius_m
        )
        x_m += _PLACEMENT_ERROR_M * (2 * sample_uniform(referee.rng) - 1)
        y_m += _PLACEMENT_ERROR_M * (2 * sample_uniform(referee.rng) - 1)
        heading_rad += _PLACEMENT_ERROR_RAD * (2 * sample_uniform(referee.rng) - 1)
        set_pose(bodies, first_slot + robot_id, x_m, y_m, heading_rad)


def place_for_restart(referee: Referee, bodies: Bodies) -> None:
    """Move the ball and both teams for the referee's pending restart."""
    if referee.restart.restart_type == FREE_BALL and referee.centre_free_balls:
        _drop_ball(bodies, 0.0, 0.0)
        return
    x_m, y_m = get_ball_position(referee.restart)
    set_pose(bodies, BALL, x_m, y_m, 0.0)
    for team in range(2):
        place_team(referee, bodies, team)
    if not (bodies.slots[0].present and bodies.slots[MAX_ROBOTS].present):
        # With no opponents, every kick-off would be identical, so randomise the ball.
        x_m = (
            _PRACTICE_AREA_FRACTION * referee.half_length_m * (2 * sample_uniform(referee.rng) - 1)
        )
        y_m = _PRACTICE_AREA_FRACTION * referee.half_width_m * (2 * sample_uniform(referee.rng) - 1)
        _drop_ball(bodies, x_m, y_m)


def _drop_ball(bodies: Bodies, ball_x_m: float, ball_y_m: float) -> None:
    """Move the ball, and any robot that would overlap it."""
    set_pose(bodies, BALL, ball_x_m, ball_y_m, 0.0)
    for slot in range(BALL):
        body = bodies.slots[slot]
        clearance_m = 1.5 * body.radius_m + bodies.slots[BALL].radius_m
        x_m, offset_x_m, offset_y_m = body.x_m, body.x_m - ball_x_m, body.y_m - ball_y_m
        if offset_x_m * offset_x_m + offset_y_m * offset_y_m < clearance_m * clearance_m:
            x_m = ball_x_m + math.copysign(clearance_m, offset_x_m)
        set_pose(bodies, slot, x_m, body.y_m, body.heading_rad)
