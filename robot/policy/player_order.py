"""Selection of the keeper, and the order in which field players are described and given roles.

Compiled by numba and the transpiler.
"""

from ..numeric.arrays import IntArray, zeros
from ..numeric.fixed_point import length
from ..playbook import Pitch
from ..world import BALL, MAX_ROBOTS, World


class Lineup:
    """The keeper's id, and the field players' ids in order."""

    def __init__(self) -> None:
        self.keeper = -1
        self.count = 0
        self.players = zeros(MAX_ROBOTS)  # the ids of the field players
        self.ball_mm = zeros(MAX_ROBOTS)  # by id: distance to the ball
        self.home_mm = zeros(MAX_ROBOTS)  # by id: distance to our goal


def compute_ball_distance(world: World, slot: int) -> int:
    """Return the distance in mm from `slot` to the ball."""
    return length(world.x_mm[slot] - world.x_mm[BALL], world.y_mm[slot] - world.y_mm[BALL])


def update_lineup(lineup: Lineup, world: World, pitch: Pitch) -> None:
    """Make the lowest visible id the keeper, unless it is alone, and list the rest by id."""
    lineup.keeper = -1
    lineup.count = 0
    for teammate in range(MAX_ROBOTS):
        if (world.seen >> teammate) & 1:
            lineup.ball_mm[teammate] = compute_ball_distance(world, teammate)
            lineup.home_mm[teammate] = length(
                world.x_mm[teammate] + pitch.half_length_mm, world.y_mm[teammate]
            )
            if lineup.count == 1 and lineup.keeper < 0:
                lineup.keeper = lineup.players[0]
                lineup.count = 0
            lineup.players[lineup.count] = teammate
            lineup.count += 1


def select_nearest(lineup: Lineup, index: int, distance_mm: IntArray) -> None:
    """Swap into `index` the player from `index` onwards with the smallest `distance_mm`."""
    players = lineup.players
    for other_index in range(index + 1, lineup.count):
        if distance_mm[players[other_index]] < distance_mm[players[index]]:
            players[index], players[other_index] = players[other_index], players[index]


def reassign_keeper(lineup: Lineup, margin_mm: int) -> None:
    """Swap the keeper with the robot nearest our goal, if that is nearer by `margin_mm`."""
    select_nearest(lineup, 0, lineup.home_mm)
    home_mm = lineup.home_mm
    if lineup.keeper >= 0 and home_mm[lineup.players[0]] + margin_mm < home_mm[lineup.keeper]:
        lineup.players[0], lineup.keeper = lineup.keeper, lineup.players[0]
