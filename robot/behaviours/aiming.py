"""Selection of the direction in which a striker sends the ball from the intercept point.

Compiled by numba and the transpiler.
"""

from ..control.potential_fields import repulsion
from ..numeric.fixed_point import ANGLE_PER_RADIAN, QUARTER_TURN, bearing, clamp, length, wrap
from ..playbook import Playbook
from ..player import Player
from ..world import BALL, FIRST_OPPONENT, World
from .ball_interception import compute_nearest_opponent_mm


def _compute_tolerance(player: Player, playbook: Playbook) -> int:
    """Return the allowed angle outside the goal. It grows with range and with `player.haste`."""
    gains = playbook.gains
    half_length_mm = playbook.pitch.half_length_mm
    depth_q10 = ((half_length_mm - player.intercept_x_mm) << 9) // half_length_mm
    contested_tolerance_q10 = gains.hasty_slack_share + (
        (gains.deep_hasty_slack_share * depth_q10) >> 10
    )
    return min(
        (gains.deep_slack_share * depth_q10 + contested_tolerance_q10 * player.haste) >> 10,
        QUARTER_TURN,
    )


def _avoid_opponents(
    player: Player, world: World, playbook: Playbook, centre_angle: int, preferred_angle: int
) -> int:
    """Return `preferred_angle`, relative to `centre_angle`, out of each opponent's sector."""
    gains = playbook.gains
    for slot in range(FIRST_OPPONENT, BALL):
        to_x = world.x_mm[slot] - player.intercept_x_mm
        if ((world.seen >> slot) & 1) and to_x > 0:
            to_y = world.y_mm[slot] - player.intercept_y_mm
            distance_mm = length(to_x, to_y) + 1
            if distance_mm < gains.dodge_range_mm:
                blocked_angle = wrap(bearing(to_x, to_y) - centre_angle)
                blocked_half_angle = min(
                    gains.shadow_mm * ANGLE_PER_RADIAN // distance_mm, gains.dodge_angle
                )
                if -blocked_half_angle < preferred_angle - blocked_angle < blocked_half_angle:
                    # A compromise between the wider gap and the one that the robot points at.
                    is_left = ((preferred_angle * gains.dodge_loyalty_share) >> 10) > blocked_angle
                    preferred_angle = (
                        blocked_angle + blocked_half_angle
                        if is_left
                        else blocked_angle - blocked_half_angle
                    )
    return preferred_angle


def update_aim(
    player: Player, world: World, playbook: Playbook, ball_bearing: int, distance_mm: int
) -> int:
    """Return the open direction with the shortest approach.

    Writes `player.haste`, and the direction's tolerance to `player.aim_slack`.
    """
    gains = playbook.gains
    pitch = playbook.pitch
    to_line_mm = pitch.half_length_mm + pitch.ball_radius_mm - player.intercept_x_mm
    mouth_mm = pitch.half_goal_mm - pitch.ball_radius_mm
    left_post_angle = bearing(to_line_mm, mouth_mm - player.intercept_y_mm)
    right_post_angle = bearing(to_line_mm, -mouth_mm - player.intercept_y_mm)
    centre_angle = (left_post_angle + right_post_angle) >> 1
    half_goal_angle = (left_post_angle - right_post_angle) >> 1
    player.haste = repulsion(
        compute_nearest_opponent_mm(world) - distance_mm, 0, gains.contest_mm, 1024
    )
    tolerance = _compute_tolerance(player, playbook)
    player.aim_slack = tolerance + (half_goal_angle >> 2)
    preferred_angle = clamp(
        wrap(ball_bearing - centre_angle),
        ((half_goal_angle * gains.easy_aim_share) >> 10) + tolerance,
    )
    preferred_angle = _avoid_opponents(player, world, playbook, centre_angle, preferred_angle)
    max_angle = ((half_goal_angle * gains.widest_aim_ratio) >> 10) + (
        (tolerance * gains.dodge_slack_ratio) >> 10
    )
    return centre_angle + clamp(preferred_angle, max_angle)


def _compute_max_wall_angle(gap_mm: int, playbook: Playbook) -> int:
    """Return the largest angle away from a wall `gap_mm` away that leaves space for a run-up."""
    gains = playbook.gains
    return max(gap_mm - gains.wall_gap_mm, 0) * QUARTER_TURN // gains.run_up_mm


def limit_aim_near_walls(aim: int, player: Player, playbook: Playbook, ball_bearing: int) -> int:
    """Return `aim`, limited to the directions in which a robot can push a ball near a wall."""
    pitch = playbook.pitch
    off_centre_mm = abs(player.intercept_y_mm)
    outward = 1 if player.intercept_y_mm > 0 else -1
    max_angle = _compute_max_wall_angle(player.intercept_x_mm + pitch.half_length_mm, playbook)
    if max_angle < QUARTER_TURN:  # along our end wall, and never across our goal
        if off_centre_mm < pitch.half_goal_mm:
            outward = 1 if ball_bearing > 0 else -1
        return outward * max(outward * aim, QUARTER_TURN - max_angle)
    return outward * max(
        outward * aim, -_compute_max_wall_angle(pitch.half_width_mm - off_centre_mm, playbook)
    )
