"""Match statistics that the rules do not need. numba compiles it."""

from ...robot.world import BALL, MAX_ROBOTS
from ..physics.dynamics import Bodies, is_near_ball
from .rules import Referee

_TOUCH_RADII = 1.45  # a square robot's corner, and a tick's travel


class MatchStatistics:
    def __init__(self) -> None:
        self.ball_x_sum_m = 0.0  # the sum, over ticks, of how far the ball is into away's half
        self.last_touch_bits = 0  # the teams that were last at the ball
        self.threatened_team = -1  # the team whose goal the ball is heading into
        self.is_own_goal_threat = 0
        self.own_goals = [0, 0]


def _find_threatened_team(referee: Referee, bodies: Bodies) -> int:
    ball = bodies.slots[BALL]
    if ball.vx_m_s == 0:
        return -1
    goal_sign = 1 if ball.vx_m_s > 0 else -1
    distance_m = max(referee.half_length_m - goal_sign * ball.x_m, 0.0)
    if abs(ball.y_m + distance_m * ball.vy_m_s / abs(ball.vx_m_s)) > referee.half_goal_m:
        return -1
    return 1 if goal_sign == referee.home_direction else 0


def update_statistics(statistics: MatchStatistics, referee: Referee, bodies: Bodies) -> None:
    """Add one tick. An own goal is one that only the defenders turned onto their goal."""
    ball = bodies.slots[BALL]
    statistics.ball_x_sum_m += referee.home_direction * ball.x_m
    touching_bits = 0
    for slot in range(BALL):
        reach_m = _TOUCH_RADII * bodies.slots[slot].radius_m + ball.radius_m
        if is_near_ball(bodies, slot, reach_m):
            touching_bits |= 1 << slot // MAX_ROBOTS
    statistics.last_touch_bits = touching_bits or statistics.last_touch_bits
    threatened_team = _find_threatened_team(referee, bodies)
    if threatened_team != statistics.threatened_team:
        statistics.threatened_team = threatened_team
        statistics.is_own_goal_threat = (
            1 if threatened_team >= 0 and statistics.last_touch_bits == 1 << threatened_team else 0
        )
