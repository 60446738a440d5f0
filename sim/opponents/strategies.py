"""How each built-in opponent assigns skills to its robots. Numba compiles this module."""

import math

from ...host.control.packet_builder import Broadcast, Packet, begin_packet, get_frame_seed
from ...host.tracking.team_view import TeamView
from ...robot.protocol.command_frames import encode_wheels
from ...robot.world import BALL, MAX_ROBOTS
from .skills import (
    LOOKAHEAD_S,
    attack_ball,
    chase_ball,
    clamp_magnitude,
    compute_distance_m,
    compute_norm,
    drive_to_position,
    find_nearest_unassigned,
    is_ball_near_goal_area,
)
from .state import CHASERS, KEEPERLESS, POSITIONAL, UNIVECTOR, OpponentState
from .univector import play_univector

_AVOIDANCE_WEIGHT = 0.8
_SUPPORT_RANGE_CONTACTS = 7.0
_KEEPER_RANGE_CONTACTS = 3.2
# Positions of two forwards and a fifth robot: half lengths behind the ball, and fractions of its y.
_SUPPORT_X_OFFSETS = (0.2, 0.25, 0.8)
_SUPPORT_Y_FRACTIONS = (0.3, -0.3, 0.5)
_SUPPORT_SPEED_FRACTION = 0.5


def _play_keeperless(team: OpponentState, view: TeamView) -> None:
    ball = view.objects[BALL]
    nearest_id = find_nearest_unassigned(view, ball.x_m, ball.y_m, 0)
    rearmost_id = find_nearest_unassigned(view, -100.0, 0.0, 1 << max(nearest_id, 0))
    for robot_id in range(MAX_ROBOTS):
        if robot_id == nearest_id:
            attack_ball(team, view, robot_id, 0.0, 0.0)
        elif robot_id == rearmost_id:
            drive_to_position(team, view, robot_id, 0.0, 0.0, 1.0)
        elif view.objects[robot_id].known:
            chase_ball(team, view, robot_id, 2.0)


def _find_open_goal_y_m(team: OpponentState, view: TeamView) -> float:
    """Return the centre of the half of the goal that the other goalkeeper is not covering."""
    keeper_x_m = team.half_length_m - 4 * team.contact_m
    aim_y_m = 0.0
    for slot in range(MAX_ROBOTS, BALL):
        other = view.objects[slot]
        if other.known and other.x_m > keeper_x_m:
            keeper_x_m = other.x_m
            aim_y_m = -math.copysign(team.half_goal_m / 2, other.y_m)
    return aim_y_m


def _keep_goal(team: OpponentState, view: TeamView, robot_id: int, is_ball_in_area: bool) -> None:
    robot = view.objects[robot_id]
    ball = view.objects[BALL]
    is_in_front = ball.x_m > robot.x_m + team.contact_m / 2
    is_close = (
        is_in_front and compute_distance_m(robot, ball) < _KEEPER_RANGE_CONTACTS * team.contact_m
    )
    if is_close or (
        is_ball_in_area and compute_norm(ball.vx_m_s, ball.vy_m_s) < team.top_speed_m_s / 8
    ):
        attack_ball(team, view, robot_id, ball.y_m, 0.0)
    else:
        y_m = clamp_magnitude(0.93 * (ball.y_m + LOOKAHEAD_S * ball.vy_m_s), team.half_goal_m)
        drive_to_position(
            team, view, robot_id, 1.45 * team.contact_m - team.half_length_m, y_m, 1.0
        )


def _play_positional(team: OpponentState, view: TeamView) -> None:
    ball = view.objects[BALL]
    aim_y_m = _find_open_goal_y_m(team, view)
    keeper = find_nearest_unassigned(view, -team.half_length_m, 0.0, 0)
    if keeper < 0:
        return
    # Measuring to a point behind the ball makes a robot yield to a better-positioned teammate.
    striker = find_nearest_unassigned(view, ball.x_m - 1.2 * team.contact_m, ball.y_m, 1 << keeper)
    if striker < 0:
        attack_ball(team, view, keeper, aim_y_m, _AVOIDANCE_WEIGHT)
        return
    is_near_area = is_ball_near_goal_area(team, ball)
    is_in_own_area = is_near_area and ball.x_m < 0
    area_edge_m = team.half_length_m - team.area_depth_m - 1.5 * team.contact_m
    _keep_goal(team, view, keeper, is_in_own_area)
    if is_in_own_area:
        drive_to_position(team, view, striker, -area_edge_m, ball.y_m, 1.0)
    else:
        attack_ball(team, view, striker, aim_y_m, _AVOIDANCE_WEIGHT)

    assigned_bits = (1 << keeper) | (1 << striker)
    for support_index in range(len(_SUPPORT_X_OFFSETS)):
        x_m = clamp_magnitude(
            ball.x_m - team.half_length_m * _SUPPORT_X_OFFSETS[support_index],
            area_edge_m - team.contact_m,
        )
        y_m = ball.y_m * _SUPPORT_Y_FRACTIONS[support_index]
        y_m -= math.copysign(team.half_goal_m if support_index == 1 else 0.0, ball.y_m)
        robot_id = find_nearest_unassigned(view, x_m, y_m, assigned_bits)
        if robot_id < 0:
            return
        assigned_bits |= 1 << robot_id
        robot = view.objects[robot_id]
        is_close = compute_distance_m(robot, ball) < _SUPPORT_RANGE_CONTACTS * team.contact_m
        if is_close and robot.x_m < ball.x_m and not is_near_area:
            attack_ball(team, view, robot_id, aim_y_m, _AVOIDANCE_WEIGHT)
        else:
            drive_to_position(team, view, robot_id, x_m, y_m, _SUPPORT_SPEED_FRACTION)


def run_opponent(
    team: OpponentState,
    view: TeamView,
    state: int,
    broadcast: Broadcast,
    packet: Packet,
    now_ms: int,
) -> None:
    """Run the team's strategy for one camera frame, and write its wheel speeds to `packet`."""
    team.kick_bits = 0
    for robot_id in range(MAX_ROBOTS):
        team.left_permille[robot_id] = team.right_permille[robot_id] = 0
    if view.objects[BALL].known:
        if team.strategy == KEEPERLESS:
            _play_keeperless(team, view)
        elif team.strategy == POSITIONAL:
            _play_positional(team, view)
        elif team.strategy == UNIVECTOR:
            play_univector(team, view)
        elif team.strategy == CHASERS:
            team.kick_bits = (1 << MAX_ROBOTS) - 1
            for robot_id in range(MAX_ROBOTS):
                if view.objects[robot_id].known:
                    chase_ball(team, view, robot_id, 0.0)
    begin_packet(broadcast, packet, state, 0, now_ms)
    packet.length = encode_wheels(
        packet.buffer,
        packet.length,
        team.left_permille,
        team.right_permille,
        team.kick_bits,
        broadcast.header,
        get_frame_seed(broadcast),
    )
