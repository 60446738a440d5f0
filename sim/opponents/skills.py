"""The skills of a built-in opponent's robot. Numba compiles this module.

Each skill writes the robot's wheel duties, and possibly its kick bit, to `team`.
"""

import math

from ...host.geometry import wrap_rad
from ...host.tracking.team_view import Estimate, TeamView
from ...robot.world import BALL, MAX_ROBOTS
from .state import OpponentState

LOOKAHEAD_S = 0.12
_TURN_S = 0.1
_BRAKE_S = 0.25
_LEAD_FRACTION = 0.39  # of the time needed to reach the ball
_CLEARANCE_CONTACTS = 2.6
_MAX_DETOUR_RAD = 1.0
_MAX_DETOUR_BEHIND_RAD = 0.6
_KICK_TOLERANCE_RAD = 1.2


def clamp_magnitude(value: float, limit: float) -> float:
    """Clamp `value` to [-limit, limit]."""
    return min(max(value, -limit), limit)


def compute_norm(x: float, y: float) -> float:
    """Return the vector's length plus 1e-9, so that it is a safe divisor."""
    return math.sqrt(x * x + y * y) + 1e-9


def compute_distance_m(first: Estimate, other: Estimate) -> float:
    """Return the distance between two objects, which is never zero."""
    return compute_norm(first.x_m - other.x_m, first.y_m - other.y_m)


def find_nearest_unassigned(view: TeamView, x_m: float, y_m: float, assigned_bits: int) -> int:
    """Return the id of the nearest own robot that is not in `assigned_bits`, or -1."""
    best_id = -1
    best_m = math.inf
    for robot_id in range(MAX_ROBOTS):
        robot = view.objects[robot_id]
        distance_m = compute_norm(robot.x_m - x_m, robot.y_m - y_m)
        if robot.known and not (assigned_bits >> robot_id) & 1 and distance_m < best_m:
            best_id = robot_id
            best_m = distance_m
    return best_id


def is_ball_near_goal_area(team: OpponentState, ball: Estimate) -> bool:
    """Return whether the ball is near a goal area, where a second robot would commit a foul."""
    margin_m = team.contact_m / 2
    depth_m = team.half_length_m - max(abs(ball.x_m), abs(ball.x_m + LOOKAHEAD_S * ball.vx_m_s))
    across_m = min(abs(ball.y_m), abs(ball.y_m + LOOKAHEAD_S * ball.vy_m_s))
    is_near = depth_m < team.area_depth_m + margin_m and across_m < team.half_area_m + margin_m
    return is_near and team.area_depth_m > 0


def drive_along(
    team: OpponentState,
    view: TeamView,
    robot_id: int,
    x: float,
    y: float,
    speed_fraction: float,
    forward_only: int,
) -> None:
    """Drive along (x, y) at a fraction of top speed, reversing unless `forward_only` is set."""
    robot = view.objects[robot_id]
    # Pressed flat against a wall a robot cannot turn, so drive along walls and not into them.
    if abs(robot.y_m) > team.half_width_m - team.contact_m and y * robot.y_m > 0:
        y *= 0.1
    is_near_end_wall = abs(robot.x_m) > team.half_length_m - team.contact_m
    if (
        is_near_end_wall
        and abs(robot.y_m) > team.half_goal_m - team.contact_m
        and x * robot.x_m > 0
    ):
        x *= 0.1
    error_rad = wrap_rad(math.atan2(y, x) - robot.heading_rad)
    if team.can_reverse and not forward_only and abs(error_rad) > math.pi / 2:
        error_rad = wrap_rad(error_rad + math.pi)
        speed_fraction = -speed_fraction
    turn = clamp_magnitude(error_rad / _TURN_S * team.half_track_m / team.top_speed_m_s, 1.0)
    forward = speed_fraction * max(1 - error_rad * error_rad / 2, 0.0)
    if team.is_unicycle:  # full duty is twice its top speed
        forward, turn = forward / 2, turn / 2
    forward = clamp_magnitude(forward, 1 - abs(turn))
    team.left_permille[robot_id] = int(1000 * (forward - turn))
    team.right_permille[robot_id] = int(1000 * (forward + turn))


def _compute_repulsion(
    view: TeamView, robot_id: int, slot_count: int, range_m: float
) -> tuple[float, float]:
    """Return the repulsion from the first `slot_count` slots: each gives 1 at zero distance."""
    robot = view.objects[robot_id]
    repulsion_x = repulsion_y = 0.0
    for slot in range(slot_count):
        other = view.objects[slot]
        separation_m = compute_distance_m(robot, other)
        if other.known and slot != robot_id and separation_m < range_m:
            repulsion_x += (robot.x_m - other.x_m) * (1 / separation_m - 1 / range_m)
            repulsion_y += (robot.y_m - other.y_m) * (1 / separation_m - 1 / range_m)
    return repulsion_x, repulsion_y


def drive_to_position(
    team: OpponentState,
    view: TeamView,
    robot_id: int,
    x_m: float,
    y_m: float,
    speed_fraction: float,
) -> None:
    """Drive to a position and stop there, avoiding teammates."""
    robot = view.objects[robot_id]
    to_x_m = x_m - robot.x_m
    to_y_m = clamp_magnitude(y_m, team.half_width_m - 2 * team.contact_m) - robot.y_m
    distance_m = compute_norm(to_x_m, to_y_m)
    if distance_m < team.contact_m / 2:
        return
    repulsion_x, repulsion_y = _compute_repulsion(view, robot_id, MAX_ROBOTS, 3 * team.contact_m)
    speed_fraction = min(speed_fraction, distance_m / (_BRAKE_S * team.top_speed_m_s))
    drive_along(
        team,
        view,
        robot_id,
        to_x_m / distance_m + repulsion_x,
        to_y_m / distance_m + repulsion_y,
        speed_fraction,
        0,
    )


def chase_ball(team: OpponentState, view: TeamView, robot_id: int, avoidance_weight: float) -> None:
    """Drive straight at the ball, with repulsion from robots scaled by `avoidance_weight`."""
    robot = view.objects[robot_id]
    ball = view.objects[BALL]
    repulsion_x, repulsion_y = _compute_repulsion(
        view, robot_id, BALL if avoidance_weight else 0, 4 * team.contact_m
    )
    distance_m = compute_distance_m(robot, ball)
    x = (ball.x_m - robot.x_m) / distance_m + avoidance_weight * repulsion_x
    y = (ball.y_m - robot.y_m) / distance_m + avoidance_weight * repulsion_y
    drive_along(team, view, robot_id, x, y, 1.0, team.has_kicker)


def attack_ball(
    team: OpponentState, view: TeamView, robot_id: int, aim_y_m: float, avoidance_weight: float
) -> None:
    """Get behind the ball, then drive through it towards `aim_y_m` on the goal line."""
    robot = view.objects[robot_id]
    ball = view.objects[BALL]
    aim_x = team.half_length_m + team.contact_m / 2 - ball.x_m
    aim_y = aim_y_m - ball.y_m
    if abs(ball.y_m) > team.half_width_m - team.contact_m and aim_x > 3 * team.contact_m:
        aim_y = 0.0  # there is no space behind it, so push it along the wall
    aim_rad = math.atan2(aim_y, aim_x)
    distance_m = compute_distance_m(robot, ball)
    lead_s = _LEAD_FRACTION * min(distance_m / team.top_speed_m_s, 1.0)
    to_ball_rad = math.atan2(
        ball.y_m + lead_s * ball.vy_m_s - robot.y_m, ball.x_m + lead_s * ball.vx_m_s - robot.x_m
    )
    misalignment_rad = wrap_rad(to_ball_rad - aim_rad)
    # Steer for a circle round the ball, whose radius is proportional to the misalignment.
    clearance_m = _CLEARANCE_CONTACTS * team.contact_m * misalignment_rad / math.pi
    max_detour_rad = _MAX_DETOUR_BEHIND_RAD if robot.x_m < ball.x_m else _MAX_DETOUR_RAD
    course_rad = to_ball_rad + clamp_magnitude(clearance_m / distance_m, max_detour_rad)
    repulsion_x, repulsion_y = _compute_repulsion(
        view, robot_id, BALL, min(3 * team.contact_m, distance_m)
    )
    x = math.cos(course_rad) + avoidance_weight * repulsion_x
    y = math.sin(course_rad) + avoidance_weight * repulsion_y
    drive_along(team, view, robot_id, x, y, 1.0, team.has_kicker)

    is_beside = distance_m < 1.6 * team.contact_m and 0.6 < abs(misalignment_rad) < 2.2
    if is_beside and compute_norm(ball.vx_m_s, ball.vy_m_s) < team.top_speed_m_s / 12:
        team.left_permille[robot_id] = 1000 if misalignment_rad > 0 else -1000  # a spin kick
        team.right_permille[robot_id] = -team.left_permille[robot_id]
    if abs(wrap_rad(robot.heading_rad - aim_rad)) < _KICK_TOLERANCE_RAD:
        team.kick_bits |= 1 << robot_id
