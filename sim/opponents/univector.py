"""A typical VSSS team: a univector-field attacker, and defenders on fixed lines.

It is for evaluation only: no shipped team was trained or tuned against it. Numba compiles this
module.
"""

import math

from ...host.geometry import wrap_rad
from ...host.tracking.team_view import TeamView
from ...robot.world import BALL, MAX_ROBOTS
from .skills import (
    clamp_magnitude,
    compute_distance_m,
    compute_norm,
    drive_along,
    drive_to_position,
    find_nearest_unassigned,
    is_ball_near_goal_area,
)
from .state import OpponentState

# The field's constants, in units of `contact_m`.
_SPIRAL_RADIUS = 1.3
_SPIRAL_SMOOTHING = 0.5
_OBSTACLE_CORE = 0.4
_OBSTACLE_SPREAD = 0.3
_SPIN_REACH = 1.6
_AREA_MARGIN = 1.4
_DEFENCE_LINE = 4.2
_KEEPER_LINE = 0.8

_LEAD_FRACTION = 0.25
_AREA_LOOKAHEAD_S = 0.15


def _compute_spiral_rad(x: float, y: float, direction: int) -> float:
    """Return the direction of a hyperbolic spiral that converges on a circle at the origin."""
    radius = compute_norm(x, y)
    if radius > _SPIRAL_RADIUS:
        winding = 2 - (_SPIRAL_RADIUS + _SPIRAL_SMOOTHING) / (radius + _SPIRAL_SMOOTHING)
    else:
        winding = math.sqrt(radius / _SPIRAL_RADIUS)
    return math.atan2(y, x) + direction * math.pi / 2 * winding


def _compute_approach_rad(x: float, y: float) -> float:
    """Blend two spirals that meet at the ball, which is at the origin and must go along +x."""
    left_rad = _compute_spiral_rad(x, y - _SPIRAL_RADIUS, 1)
    right_rad = _compute_spiral_rad(x, y + _SPIRAL_RADIUS, -1)
    left_weight = (1 + clamp_magnitude(y / _SPIRAL_RADIUS, 1.0)) / 2
    return math.atan2(
        left_weight * math.sin(left_rad) + (1 - left_weight) * math.sin(right_rad),
        left_weight * math.cos(left_rad) + (1 - left_weight) * math.cos(right_rad),
    )


def _avoid_obstacles(
    team: OpponentState, view: TeamView, robot_id: int, course_rad: float
) -> float:
    """Blend in the direction away from each robot that is nearer than the ball."""
    robot = view.objects[robot_id]
    for slot in range(BALL):
        other = view.objects[slot]
        separation_m = compute_distance_m(robot, other)
        if (
            other.known
            and slot != robot_id
            and separation_m < compute_distance_m(robot, view.objects[BALL])
        ):
            clearance = max(separation_m / team.contact_m - _OBSTACLE_CORE, 0.0) / _OBSTACLE_SPREAD
            away_rad = math.atan2(robot.y_m - other.y_m, robot.x_m - other.x_m)
            course_rad += math.exp(-clearance * clearance / 2) * wrap_rad(away_rad - course_rad)
    return course_rad


def _try_spin_kick(team: OpponentState, view: TeamView, robot_id: int) -> None:
    """Spin if a slow ball is beside the robot, to send it up the pitch."""
    robot = view.objects[robot_id]
    ball = view.objects[BALL]
    side_rad = math.atan2(ball.y_m - robot.y_m, ball.x_m - robot.x_m)
    is_slow = compute_norm(ball.vx_m_s, ball.vy_m_s) < team.top_speed_m_s / 6
    is_beside = (
        compute_distance_m(robot, ball) < _SPIN_REACH * team.contact_m and 0.5 < abs(side_rad) < 2
    )
    if is_slow and is_beside and not team.has_kicker:
        team.left_permille[robot_id] = 1000 if side_rad > 0 else -1000
        team.right_permille[robot_id] = -team.left_permille[robot_id]


def _attack_ball(team: OpponentState, view: TeamView, robot_id: int) -> None:
    robot = view.objects[robot_id]
    ball = view.objects[BALL]
    lead_s = _LEAD_FRACTION * min(compute_distance_m(robot, ball) / team.top_speed_m_s, 1.0)
    x_m = clamp_magnitude(ball.x_m + lead_s * ball.vx_m_s, team.half_length_m)
    y_m = clamp_magnitude(ball.y_m + lead_s * ball.vy_m_s, team.half_width_m)
    aim_rad = math.atan2(-y_m, team.half_length_m + team.contact_m - x_m)
    if abs(y_m) > team.half_width_m - 1.5 * team.contact_m:
        aim_rad = 0.0
    from_x = (robot.x_m - x_m) / team.contact_m
    from_y = (robot.y_m - y_m) / team.contact_m
    along = from_x * math.cos(aim_rad) + from_y * math.sin(aim_rad)
    across = from_y * math.cos(aim_rad) - from_x * math.sin(aim_rad)
    course_rad = _avoid_obstacles(
        team, view, robot_id, aim_rad + _compute_approach_rad(along, across)
    )
    drive_along(
        team, view, robot_id, math.cos(course_rad), math.sin(course_rad), 1.0, team.has_kicker
    )
    _try_spin_kick(team, view, robot_id)
    if abs(wrap_rad(robot.heading_rad - aim_rad)) < 0.8:
        team.kick_bits |= 1 << robot_id


def _guard_line(
    team: OpponentState, view: TeamView, robot_id: int, x_m: float, span_m: float, shift_m: float
) -> None:
    """Drive along the line at `x_m` to the ball's predicted crossing, offset by `shift_m`."""
    ball = view.objects[BALL]
    lead_s = min((x_m - ball.x_m) / ball.vx_m_s, 0.4) if ball.vx_m_s < -0.05 else 0.0
    y_m = clamp_magnitude(ball.y_m + max(lead_s, 0.0) * ball.vy_m_s + shift_m, span_m)
    drive_to_position(team, view, robot_id, x_m, y_m, 1.0)
    _try_spin_kick(team, view, robot_id)


def _must_leave_area(team: OpponentState, view: TeamView, robot_id: int) -> bool:
    robot = view.objects[robot_id]
    depth_m = team.half_length_m + robot.x_m + _AREA_LOOKAHEAD_S * robot.vx_m_s
    across_m = abs(robot.y_m + _AREA_LOOKAHEAD_S * robot.vy_m_s)
    margin_m = _AREA_MARGIN * team.contact_m
    is_near = depth_m < team.area_depth_m + margin_m and across_m < team.half_area_m + margin_m
    return is_near and team.area_depth_m > 0


def play_univector(team: OpponentState, view: TeamView) -> None:
    """Write every robot's wheel duties and kick bit to `team`."""
    ball = view.objects[BALL]
    keeper = find_nearest_unassigned(view, -team.half_length_m, 0.0, 0)
    if keeper < 0:
        return
    attacker = find_nearest_unassigned(view, ball.x_m - team.contact_m, ball.y_m, 1 << keeper)
    is_in_own_area = is_ball_near_goal_area(team, ball) and ball.x_m < 0
    if attacker < 0 or (is_in_own_area and compute_norm(ball.vx_m_s, ball.vy_m_s) < 0.1):
        _attack_ball(team, view, keeper)
    else:
        _guard_line(
            team,
            view,
            keeper,
            _KEEPER_LINE * team.contact_m - team.half_length_m,
            team.half_goal_m,
            0.0,
        )
    line_m = (
        max(team.area_depth_m, 2 * team.contact_m)
        + _DEFENCE_LINE * team.contact_m
        - team.half_length_m
    )
    defender_count = 0
    for robot_id in range(MAX_ROBOTS):
        if robot_id == keeper or not view.objects[robot_id].known:
            continue
        if (
            robot_id == attacker
            and not is_in_own_area
            and not _must_leave_area(team, view, robot_id)
        ):
            _attack_ball(team, view, robot_id)
        elif defender_count < 2:
            shift_m = -math.copysign(2 * team.contact_m * defender_count, ball.y_m)
            _guard_line(team, view, robot_id, line_m, 0.7 * team.half_width_m, shift_m)
            defender_count += 1
        else:
            drive_to_position(
                team, view, robot_id, max(ball.x_m - 6 * team.contact_m, 0.0), -0.3 * ball.y_m, 1.0
            )
