"""Infers which goal each colour defends from its goalkeeper's position."""

from collections.abc import Sequence

from ....robot.world import MAX_ROBOTS
from ...specs import PitchSpec
from ...tracking.team_view import Estimate

_KEEPER_X_FRACTION = 0.75  # of the half length


def infer_blue_directions(estimates: Sequence[Estimate], pitch: PitchSpec) -> list[int]:
    """Return blue's direction of attack as implied by each colour that guards exactly one goal.

    `estimates` is indexed by slot, in the camera's frame. A direction is the sign of x.
    """
    directions = []
    for colour in range(2):
        goal_signs = {
            1 if robot.x_m > 0 else -1
            for robot in estimates[colour * MAX_ROBOTS : (colour + 1) * MAX_ROBOTS]
            if robot.known
            and abs(robot.x_m) > _KEEPER_X_FRACTION * pitch.length_m / 2
            and abs(robot.y_m) < pitch.goal_width_m
        }
        if len(goal_signs) == 1:
            directions.append(goal_signs.pop() * (1 if colour else -1))
    return directions
