"""Restart types, and the ball's and robots' poses for each. Numba compiles this module."""

import math

import numpy as np

from ..robot.world import FREE_BALL, FREE_KICK, GOAL_KICK, KICK_OFF, MAX_ROBOTS, PENALTY
from .geometry import Place
from .specs import PitchSpec

# VSSReferee's 3v3 positions in metres, for a team that attacks +x, with two more robots for 5v5.
# They scale with the pitch. Robot 0 is the goalkeeper and robot 1 takes the restart.
_HALF_LENGTH_M, _HALF_WIDTH_M = 0.75, 0.65
_KEEPER_M = (-0.675, 0.0)
_POSITIONS_M = np.array(
    [
        [_KEEPER_M, (-0.2, 0.0), (-0.4, 0.0), (-0.3, 0.3), (-0.3, -0.3)],  # kick-off
        [(-0.65, 0.0), (0.3, 0.0), (-0.1, 0.4), (-0.1, -0.2), (-0.4, 0.0)],  # taking a penalty
        [(-0.7125, 0.0), (0.1, 0.25), (0.1, -0.4), (0.1, 0.55), (0.3, -0.2)],  # defending it
        [(-0.675, 0.27), (-0.45, 0.32), (-0.3, -0.47), (-0.45, -0.1), (-0.05, 0.4)],  # goal kick
        [_KEEPER_M, (0.225, 0.1), (0.15, -0.32), (-0.2, 0.1), (-0.4, -0.15)],  # defending it
        [_KEEPER_M, (0.0, 0.0), (0.1, -0.2), (-0.15, 0.2), (-0.35, -0.3)],  # free ball, their half
        [_KEEPER_M, (0.0, 0.0), (-0.3, -0.1), (-0.5, -0.35), (0.1, -0.45)],  # free ball, our half
    ]
)
# TeamBots' positions on its own pitch: taking a kick-off, and receiving it.
_TEAMBOTS_HALF_LENGTH_M, _TEAMBOTS_HALF_WIDTH_M = 1.37, 0.7625
_TEAMBOTS_POSITIONS_M = np.array(
    [
        [(-1.2, 0.0), (-0.15, 0.0), (-0.5, 0.0), (-0.15, 0.5), (-0.15, -0.5)],
        [(-1.2, 0.0), (-0.5, 0.25), (-0.5, -0.25), (-0.15, 0.5), (-0.15, -0.5)],
    ]
)
_PENALTY_MARK_M = 0.375
_GOAL_KICK_M = (0.15, 0.3535)
_WALL_GAP_M = 0.01


class Restart:
    """The current restart, and the size of the pitch on which it is taken."""

    def __init__(self, pitch: PitchSpec) -> None:
        self.half_length_m = pitch.length_m / 2
        self.half_width_m = pitch.width_m / 2
        self.has_teambots_kick_off = int(pitch.rules == "teambots")
        self.has_central_goal_kick = int(pitch.rules == "vsss" and pitch.robots_per_side == 5)
        self.restart_type = KICK_OFF
        self.taker_direction = 1  # the sign of x at the goal that the taking team attacks
        # The signs of x and y where the ball was.
        self.end = 1
        self.flank = 1


class Placements:
    """A team's own poses: a row for each restart, attacking and defending. See placements.py."""

    def __init__(self) -> None:
        self.robot_counts = [0] * 2 * FREE_KICK  # by row; 0 leaves the restart to the referee
        self.poses = [0.0] * 2 * FREE_KICK * MAX_ROBOTS * 3  # x_m, y_m and heading_rad


def get_placement_row(restart_type: int, is_attacking: bool) -> int:
    """Return the row of `Placements` for this restart."""
    return 2 * restart_type - 1 - int(is_attacking)


def get_ball_position(restart: Restart) -> tuple[float, float]:
    """Return the ball's (x_m, y_m) for `restart`."""
    half_length_m, half_width_m = restart.half_length_m, restart.half_width_m
    attack_direction = restart.taker_direction
    if restart.restart_type == PENALTY:
        return attack_direction * (half_length_m - min(_PENALTY_MARK_M, half_length_m / 2)), 0.0
    if restart.restart_type == FREE_KICK:
        return attack_direction * half_length_m / 2, 0.0
    if restart.restart_type == GOAL_KICK and restart.has_central_goal_kick:
        return -attack_direction * (half_length_m - _GOAL_KICK_M[0]), 0.0
    if restart.restart_type == GOAL_KICK:
        x_m = -attack_direction * (1 - _GOAL_KICK_M[0] / _HALF_LENGTH_M) * half_length_m
        return x_m, restart.flank * _GOAL_KICK_M[1] / _HALF_WIDTH_M * half_width_m
    if restart.restart_type == FREE_BALL:
        # This gives the league's marks on both of its pitches: 0.40 for 3v3 and 0.60 for 5v5.
        y_m = max(0.8 * half_width_m - 0.12, half_width_m / 2)
        return restart.end * half_length_m / 2, restart.flank * y_m
    return 0.0, 0.0


def get_team_pose(
    placements: Placements,
    restart: Restart,
    direction: int,
    robot_id: int,
    team_size: int,
    radius_m: float,
) -> Place:
    """Return a robot's pose from `placements`, or the referee's if they have none for the team."""
    is_free_ball = restart.restart_type == FREE_BALL
    is_attacking = direction == (restart.end if is_free_ball else restart.taker_direction)
    row = get_placement_row(restart.restart_type, is_attacking)
    if placements.robot_counts[row] != team_size:
        return get_robot_pose(restart, direction, robot_id, team_size, radius_m)
    poses, offset = placements.poses, 3 * (row * MAX_ROBOTS + robot_id)
    heading_rad = poses[offset + 2] if direction > 0 else math.pi - poses[offset + 2]
    flank = restart.flank
    return Place(direction * poses[offset], flank * poses[offset + 1], flank * heading_rad)


def get_robot_pose(
    restart: Restart, direction: int, robot_id: int, team_size: int, radius_m: float
) -> Place:
    """Return the referee's default pose of a robot for `restart`.

    `direction` is the sign of x at the goal that its team attacks.
    """
    ball_x_m, ball_y_m = get_ball_position(restart)
    row, flank = 0, direction
    if restart.restart_type == FREE_BALL:
        row, flank = 5 if ball_x_m * direction > 0 else 6, restart.flank
    elif restart.restart_type != KICK_OFF:
        row = (3 if restart.restart_type == GOAL_KICK else 1) + (
            direction != restart.taker_direction
        )
        flank = restart.flank
    position_index = robot_id if team_size > 1 else 1  # a lone robot takes the restart
    if restart.restart_type == KICK_OFF and restart.has_teambots_kick_off:
        position_m = _TEAMBOTS_POSITIONS_M[
            int(direction != restart.taker_direction), position_index
        ]
        x_m = position_m[0] / _TEAMBOTS_HALF_LENGTH_M * restart.half_length_m
        y_m = position_m[1] / _TEAMBOTS_HALF_WIDTH_M * restart.half_width_m
        return Place(direction * x_m, direction * y_m, (direction < 0) * math.pi)
    x_m = _POSITIONS_M[row, position_index, 0] / _HALF_LENGTH_M * restart.half_length_m
    y_m = _POSITIONS_M[row, position_index, 1] / _HALF_WIDTH_M * restart.half_width_m * flank
    if position_index == 1 and restart.restart_type == FREE_BALL:
        x_m = ball_x_m * direction - (0.2 + (restart.half_length_m - _HALF_LENGTH_M) / 7)
        y_m = ball_y_m
    elif position_index == 1 and row == 1:
        x_m = ball_x_m * direction - 2 * radius_m
    elif position_index == 0 and row == 3 and restart.has_central_goal_kick:
        x_m, y_m = ball_x_m * direction - 2 * radius_m, 0.0
    x_m = max(x_m, radius_m + _WALL_GAP_M - restart.half_length_m)
    heading_rad = (math.pi / 2 if position_index == 0 else 0.0) + (direction < 0) * math.pi
    return Place(direction * x_m, y_m, heading_rad)
