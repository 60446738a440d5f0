"""Prediction of a rolling ball's position, and of the point at which a robot intercepts it.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..numeric.fixed_point import clamp, length
from ..playbook import Playbook
from ..player import Player
from ..world import BALL, FIRST_OPPONENT, World

_MAX_DISTANCE_MM = 8000
_MAX_TIMER_MS = 10_000


def update_skill_timers(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Write `player.ball_speed_mm_s`, and advance `spin_cycle_ms`, `slow_ms` and `stalled_ms`."""
    step_ms = player.step_ms
    player.ball_speed_mm_s = length(world.ball_vx_mm_s, world.ball_vy_mm_s)
    if player.spin_cycle_ms > 0:
        player.spin_cycle_ms -= step_ms
    if player.ball_speed_mm_s > (chassis.top_speed_mm_s >> 3):
        player.slow_ms = player.stalled_ms = 0
        return
    player.slow_ms = min(player.slow_ms + step_ms, _MAX_TIMER_MS)
    distance_mm = length(player.ball_x_mm - player.x_mm, player.ball_y_mm - player.y_mm)
    is_at_ball = distance_mm < playbook.gains.at_ball_mm
    player.stalled_ms = min(player.stalled_ms + step_ms, _MAX_TIMER_MS) if is_at_ball else 0


def _apply_rebound(position_mm: int, limit_mm: int, restitution_q10: int) -> int:
    """Return `position_mm` after a rebound from the wall at plus or minus `limit_mm`."""
    clamped_mm = clamp(position_mm, limit_mm)
    return clamp(clamped_mm - (((position_mm - clamped_mm) * restitution_q10) >> 10), limit_mm)


def update_ball_prediction(player: Player, world: World, playbook: Playbook, span_ms: int) -> None:
    """Write the ball's position after `span_ms` to `player.intercept_x_mm` and `intercept_y_mm`."""
    pitch = playbook.pitch
    restitution_q10 = playbook.gains.bounce_share
    speed_mm_s = player.ball_speed_mm_s + 1
    span_ms = min(span_ms, speed_mm_s * 1000 // (pitch.ball_slowing_mm_s2 + 1))
    span_ms -= span_ms * (span_ms * pitch.ball_slowing_mm_s2 // 2000) // speed_mm_s
    x = player.ball_x_mm + world.ball_vx_mm_s * span_ms // 1000
    y = player.ball_y_mm + world.ball_vy_mm_s * span_ms // 1000
    y = player.intercept_y_mm = _apply_rebound(
        y, pitch.half_width_mm - pitch.ball_radius_mm, restitution_q10
    )
    if -pitch.half_goal_mm < y < pitch.half_goal_mm:
        player.intercept_x_mm = clamp(x, pitch.half_length_mm)
    else:
        player.intercept_x_mm = _apply_rebound(
            x, pitch.half_length_mm - pitch.ball_radius_mm, restitution_q10
        )


def update_intercept(player: Player, world: World, chassis: Chassis, playbook: Playbook) -> None:
    """Write the intercept point to `player.intercept_x_mm` and `intercept_y_mm`.

    The travel time includes a detour if the ball is behind the robot.
    """
    gains = playbook.gains
    to_x = player.ball_x_mm - player.x_mm
    to_y = player.ball_y_mm - player.y_mm
    distance_mm = length(to_x, to_y) + 1
    radial_mm_s = (to_x * world.ball_vx_mm_s + to_y * world.ball_vy_mm_s) // distance_mm
    tangential_mm_s = (to_x * world.ball_vy_mm_s - to_y * world.ball_vx_mm_s) // distance_mm
    robot_speed_mm_s = ((chassis.top_speed_mm_s * gains.pace_ratio) >> 10) + 1
    closing_mm_s = (
        robot_speed_mm_s - tangential_mm_s * tangential_mm_s // (2 * robot_speed_mm_s) - radial_mm_s
    )
    closing_mm_s = max(closing_mm_s, (robot_speed_mm_s * gains.least_closing_share) >> 10) + 1
    path_mm = max(distance_mm - chassis.radius_mm - playbook.pitch.ball_contact_mm, 0)
    path_mm += gains.detour_mm * (distance_mm - to_x) // (2 * distance_mm)
    update_ball_prediction(
        player, world, playbook, min(path_mm * 1000 // closing_mm_s, gains.meet_horizon_ms)
    )


def compute_nearest_opponent_mm(world: World) -> int:
    """Return the distance from the ball to the nearest visible opponent, at most 8000."""
    nearest_mm = _MAX_DISTANCE_MM
    for slot in range(FIRST_OPPONENT, BALL):
        if (world.seen >> slot) & 1:
            to_x = world.x_mm[slot] - world.x_mm[BALL]
            nearest_mm = min(nearest_mm, length(to_x, world.y_mm[slot] - world.y_mm[BALL]))
    return nearest_mm
