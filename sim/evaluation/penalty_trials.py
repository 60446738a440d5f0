"""Trials of a penalty taker and of a keeper. Home takes every penalty."""

import cmath
import math
import random
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import NamedTuple

from ...host.geometry import Place
from ...host.placements import get_placement_ball
from ...host.specs import Setup
from ...robot.world import PENALTY
from ..match.match import Match, Phase, run_match
from ..match.match_factory import MatchFactory, SideOptions
from ..match.team_resolver import Contender

TIMEOUT_S = 4
_TAKER_ID = 1
_CHECK_PERIOD_TICKS = 4


class Shot(NamedTuple):
    """An open-loop penalty: the taker's pose, and its constant wheel commands."""

    pose: Place
    left_permille: int
    right_permille: int


def _sample_run_up(setup: Setup, rng: random.Random, min_aim: float, max_aim: float) -> Shot:
    """Return a straight run at a point between two fractions of half the goal."""
    ball, size_m = get_placement_ball(setup, PENALTY, True), setup.robot.size_m
    aim_m = rng.choice((1, -1)) * rng.uniform(min_aim, max_aim) * setup.pitch.goal_width_m / 2
    aim_rad = math.atan2(aim_m, setup.pitch.length_m / 2 - ball.x_m)
    offset = complex(-rng.uniform(size_m, ball.x_m - size_m / 2), rng.uniform(-0.2, 0.2) * size_m)
    position = ball.x_m + offset * cmath.rect(1, aim_rad)
    duty_permille = rng.randint(700, 1000)
    return Shot(Place(position.real, position.imag, aim_rad), duty_permille, duty_permille)


def _sample_spin_kick(setup: Setup, rng: random.Random) -> Shot:
    ball, size_m = get_placement_ball(setup, PENALTY, True), setup.robot.size_m
    side = rng.choice((1, -1))
    bearing_rad = side * rng.uniform(0.2, 1.8)
    distance_m = setup.ball.diameter_m / 2 + size_m * rng.uniform(0.53, 0.68)
    position = ball.x_m - cmath.rect(distance_m, bearing_rad)
    return Shot(Place(position.real, position.imag, bearing_rad), 1000 * side, -1000 * side)


SHOT_SAMPLERS: dict[str, Callable[[Setup, random.Random], Shot]] = {
    "straight": lambda setup, rng: _sample_run_up(setup, rng, 0, 0.4),
    "angled": lambda setup, rng: _sample_run_up(setup, rng, 0.4, 0.9),
    "spin kick": _sample_spin_kick,
}


def is_penalty_scored(factory: MatchFactory, seed: int, shot: Shot | None = None) -> bool:
    """Play one penalty until the referee's next call. `shot` replaces home's own taker."""
    match = Match(factory, seed, home_direction=1)
    match.set_ball(Place(0, 0.1 if seed % 2 else -0.1), (0, 0))  # this selects the flank
    match.call_restart(PENALTY, taker=0)
    match.run_ticks(1)
    if shot:
        match.set_ball(get_placement_ball(factory.setup, PENALTY, True), (0, 0))
        match.set_poses({_TAKER_ID: shot.pose})
        match.enable_external_control(0, 1 << _TAKER_ID)
        command = match.state.sides[0].wheel_commands[_TAKER_ID]
        command.left_permille, command.right_permille = shot.left_permille, shot.right_permille

    def is_decided(_: Match) -> bool:
        return match.played_s > 0 and match.phase != Phase.PLAYING

    return run_match(match, until=is_decided, tick_stride=_CHECK_PERIOD_TICKS).goals[0] > 0


def measure_scored_fraction(
    setup: Setup, taker: Contender, keeper: SideOptions, seeds: range
) -> float:
    """Return the fraction of penalties that the team `taker` scores against the team `keeper`."""
    factory = MatchFactory(setup, taker, keeper, TIMEOUT_S)
    return sum(is_penalty_scored(factory, seed) for seed in seeds) / len(seeds)


def _generate_shots_on_target(
    setup: Setup, kind: str, first_seed: int
) -> Iterator[tuple[int, Shot]]:
    empty_goal = MatchFactory(setup, "idle", SideOptions("idle", 0), TIMEOUT_S)
    for seed in count(first_seed):
        shot = SHOT_SAMPLERS[kind](setup, random.Random(seed))
        if is_penalty_scored(empty_goal, seed, shot):
            yield seed, shot


def measure_saved_fraction(setup: Setup, keeper: Contender, kind: str, seeds: range) -> float:
    """Return the fraction of shots of `kind` that `keeper` saves. Each scores in an empty goal."""
    factory = MatchFactory(setup, "idle", keeper, TIMEOUT_S)
    shots = islice(_generate_shots_on_target(setup, kind, seeds.start), len(seeds))
    return 1 - sum(is_penalty_scored(factory, seed, shot) for seed, shot in shots) / len(seeds)
