"""Kicks with a kicker, which sends the ball along the robot's heading, and by spinning.

Compiled by numba and the transpiler.
"""

from ..chassis import Chassis
from ..control.potential_fields import set_force
from ..numeric.fixed_point import QUARTER_TURN, bearing, clamp, length, wrap
from ..playbook import Playbook
from ..player import Player

_OVERRIDING_STRENGTH = 8192  # large enough that other robots' fields cannot deflect the force


def try_kick(player: Player, aim: int, chassis: Chassis, playbook: Playbook) -> None:
    """Set `player`'s force, speed and `kick` if the ball is in reach and can go along `aim`."""
    gains = playbook.gains
    player.nose_first = 1
    to_x = player.ball_x_mm - player.x_mm
    to_y = player.ball_y_mm - player.y_mm
    distance_mm = length(to_x, to_y)
    if distance_mm > gains.kick_reach_mm + gains.kick_approach_mm:
        return
    ball_bearing = bearing(to_x, to_y)
    heading = ball_bearing + clamp(wrap(aim - ball_bearing), gains.nose_angle)
    tolerance = gains.kick_angle + ((player.aim_slack * gains.kick_slack_ratio) >> 10)
    if player.stalled_ms > gains.deadlock_ms:
        tolerance = QUARTER_TURN + (QUARTER_TURN >> 1 if player.ball_x_mm > 0 else 0)
    if abs(wrap(heading - aim)) > tolerance:
        return
    set_force(player.field, heading, _OVERRIDING_STRENGTH)
    if distance_mm < gains.kick_reach_mm:
        player.speed_mm_s = (chassis.top_speed_mm_s * gains.kick_pace_share) >> 10
        is_ball_in_front = (
            abs(wrap(player.heading - ball_bearing)) < gains.nose_angle + gains.kick_angle
        )
        player.kick = 1 if is_ball_in_front and abs(wrap(player.heading - aim)) < tolerance else 0


def try_spin_kick(
    player: Player, chassis: Chassis, playbook: Playbook, aim: int, speed_ratio_q10: int
) -> None:
    """Set `player.spin` if that sends a slow ball nearer to `aim` than a push would.

    A spin has a fixed duration and a cooldown, so an ineffective one ends. Writes `spin_way`,
    `spin_cycle_ms` and `stalled_ms`.
    """
    if chassis.is_round:
        return
    gains = playbook.gains
    max_ball_speed_mm_s = (chassis.top_speed_mm_s * speed_ratio_q10) >> 10
    if player.spin_cycle_ms <= 0 and player.ball_speed_mm_s < max_ball_speed_mm_s:
        to_x = player.ball_x_mm - player.x_mm
        to_y = player.ball_y_mm - player.y_mm
        if length(to_x, to_y) < gains.spin_reach_mm:
            to_aim = wrap(aim - bearing(to_x, to_y))
            min_angle = 0 if player.stalled_ms > gains.deadlock_ms else gains.least_spin_angle
            if min_angle <= abs(to_aim) < gains.most_spin_angle:
                player.spin_way = 1 if to_aim > 0 else -1
                player.spin_cycle_ms = gains.spin_ms + gains.spin_rest_ms
                player.stalled_ms = 0
    if player.spin_cycle_ms > gains.spin_rest_ms:
        player.spin = player.spin_way
