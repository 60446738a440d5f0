"""Which robots may move, and where to, in a shoot-out and before the opponents' penalty."""

import math
from collections import Counter
from collections.abc import Sequence

from ....robot.world import BALL, MAX_ROBOTS
from ...control.live_side import LiveSide
from ...specs import PitchSpec
from ...tracking.team_view import Estimate


def _get_known_robots(estimates: Sequence[Estimate], colour: int) -> dict[int, Estimate]:
    robots = estimates[colour * MAX_ROBOTS : (colour + 1) * MAX_ROBOTS]
    return {robot_id: robot for robot_id, robot in enumerate(robots) if robot.known}


def _find_nearest_id(robots: dict[int, Estimate], x_m: float, y_m: float) -> int:
    return min(robots, key=lambda key: math.hypot(robots[key].x_m - x_m, robots[key].y_m - y_m))


class PenaltyPlanner:
    """Plans for one side. All `estimates` are by slot, in the camera's frame."""

    def __init__(self, side: LiveSide, pitch: PitchSpec) -> None:
        self._side, self._pitch = side, pitch
        self._area_frame_counts: Counter[int] = Counter()  # by id, in the latest play

    @property
    def _goal_x_m(self) -> float:
        return -self._side.team_view.direction * self._pitch.length_m / 2

    def start_play(self) -> None:
        """Forget which robot kept goal in the last play."""
        self._area_frame_counts.clear()

    def record_frame(self, estimates: Sequence[Estimate]) -> None:
        """Count a frame of play for each robot that is in its goal area."""
        for robot_id, robot in _get_known_robots(estimates, self._side.colour).items():
            depth_m = (robot.x_m - self._goal_x_m) * self._side.team_view.direction
            if depth_m < self._pitch.area_depth_m and abs(robot.y_m) < self._pitch.area_width_m / 2:
                self._area_frame_counts[robot_id] += 1

    def predict_referee_keeper(self, tags: Sequence[int]) -> int:
        """Return the robot that VSSReferee leaves on the pitch to defend a shoot-out's kick.

        That is the one longest in its goal area in the last play, or else the lowest tag.
        """
        counts = self._area_frame_counts
        return min(range(len(tags)), key=lambda robot_id: (-counts[robot_id], tags[robot_id]))

    def update_shoot_out(
        self, estimates: Sequence[Estimate], is_taking: bool, is_in_play: bool
    ) -> None:
        """Record the absent robots, and at the start of a kick choose the one that plays it."""
        roster, ball = self._side.roster, estimates[BALL]
        robots = _get_known_robots(estimates, self._side.colour)
        roster.absent_ids = set(range(MAX_ROBOTS)) - robots.keys()
        if not is_in_play:
            roster.shoot_out_id = None
        elif roster.shoot_out_id is None:
            robots = {key: robots[key] for key in robots.keys() - roster.stopped_ids}
            target_m = (ball.x_m, ball.y_m) if is_taking else (self._goal_x_m, 0)
            roster.shoot_out_id = _find_nearest_id(robots, *target_m) if robots else None
            roster.is_shoot_out_taker = is_taking

    def predict_shot_y_m(self, estimates: Sequence[Estimate]) -> float:
        """Return where the keeper covers the line from the nearest opponent through the ball."""
        ball, opponents = estimates[BALL], _get_known_robots(estimates, 1 - self._side.colour)
        if not (ball.known and opponents):
            return 0.0
        taker = opponents[_find_nearest_id(opponents, ball.x_m, ball.y_m)]
        behind_m = (taker.x_m - ball.x_m) * self._side.team_view.direction
        beside_m = taker.y_m - ball.y_m
        if behind_m <= abs(beside_m):
            return 0.0
        y_m = ball.y_m - beside_m / behind_m * abs(ball.x_m - self._goal_x_m)
        limit_m = max(self._pitch.goal_width_m / 2 - self._side.config.robots[0].size_m, 0)
        return min(max(y_m, -limit_m), limit_m)
