"""The matches that PPO learns from: their opponents, starts and randomised physics."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np

from ....host.geometry import Place
from ....host.jit.compiler import Compiler
from ....host.network import Floats
from ....host.specs import Setup
from ....robot.behaviours.role_dispatch import call_custom_role
from ....robot.network.observation import INPUT_COUNT
from ....robot.network.policy_role import OUTPUT_COUNT
from ....robot.world import FREE_BALL, GOAL_KICK, KICK_OFF, PENALTY
from ...match import custom_roles
from ...match.match import Match
from ...match.match_factory import MatchFactory
from ..drills import create_drill_scene
from ..randomisation import RandomisedFactory
from .rollout_kernel import Rollout, count_state_features, run_rollout

_RESTARTS = (KICK_OFF, KICK_OFF, PENALTY, GOAL_KICK, FREE_BALL)
_DRILL_PROBABILITY = 0.5


def count_ticks_per_step(setup: Setup) -> int:
    """Return how long exploration noise is held: 2 ticks in the league, more for slower play."""
    length_m = setup.pitch.length_m
    speed_m_s = min(
        setup.robot.top_speed_m_s, (setup.robot.get_acceleration_m_s2() * length_m / 4) ** 0.5
    )
    return min(max(round(2 * (length_m / speed_m_s) ** 0.5), 2), 6)


def allocate_rollout(noise: Floats) -> Rollout:
    """Return a zeroed rollout for `noise`, which is by step, robot id and output."""
    step_count, robot_count, _ = noise.shape
    return Rollout(
        noise,
        np.zeros((step_count, robot_count, INPUT_COUNT), np.int16),
        np.zeros((step_count, robot_count), np.float32),
        np.zeros_like(noise),
        np.zeros((step_count + 1, count_state_features(robot_count)), np.float32),
        np.zeros(step_count, np.float32),
        np.zeros(step_count, np.float32),
    )


@cache
def _compile_kernel(loop: Callable[..., None]) -> Callable[..., None]:
    """The kernel calls the compiled `loop` by its address, so that it is not compiled again."""
    (signature,) = loop.nopython_signatures  # type: ignore[attr-defined]
    rollout = allocate_rollout(np.zeros((1, 1, OUTPUT_COUNT), np.float32))
    argument_types = (
        numba.types.FunctionType(signature),
        *signature.args[:3],
        *map(numba.typeof, (rollout, rollout.is_active, 0, False)),
    )
    compiler = Compiler({call_custom_role: custom_roles.call_custom_role}, "the rollouts")
    return compiler.compile_for_types(run_rollout, argument_types)


def _create_match(factory: MatchFactory, seed: int) -> Match:
    """Return a match with home attacking +x, from a drill's scene or a restart."""
    rng = random.Random(seed)
    if factory.engine != "python":  # which cannot be randomised
        factory = RandomisedFactory(factory, rng.getrandbits(32))
    if rng.random() < _DRILL_PROBABILITY:
        scene = create_drill_scene(rng.choice(("attack", "defence")), factory.setup, seed)
        return Match(factory, seed, scene=scene)
    match = Match(factory, seed)
    match.set_ball(Place(rng.choice((0.1, -0.1)), rng.choice((0.1, -0.1))), (0, 0))
    restart_type = rng.choice(_RESTARTS) if factory.setup.pitch.rules == "vsss" else KICK_OFF
    match.call_restart(restart_type, rng.randrange(2))
    return match


@dataclass(frozen=True)
class RolloutTask:
    """Plays one update's matches. It depends only on these fields, so any worker can run it."""

    factories: Sequence[MatchFactory]
    noise_scales: Floats
    step_count: int
    is_cloning: bool

    def __call__(self, request: tuple[int, int]) -> tuple[Rollout, tuple[int, int]]:
        """Return the rollout and the score of the match with this (factory index, seed)."""
        factory, seed = self.factories[request[0]], request[1]
        robot_count = factory.setup.pitch.robots_per_side
        shape = self.step_count, robot_count, OUTPUT_COUNT
        noise = np.random.default_rng(seed).standard_normal(shape, np.float32) * self.noise_scales
        match, rollout = _create_match(factory, seed), allocate_rollout(noise)

        def run_kernel(loop: Callable[..., None], *arguments: Any) -> None:
            kernel = _compile_kernel(loop) if factory.engine == "compiled" else run_rollout
            kernel(loop, *arguments)

        wheels_mm_s = np.zeros((robot_count, 2), np.float32)
        ticks_per_step = count_ticks_per_step(factory.setup)
        match.run_kernel(run_kernel, rollout, wheels_mm_s, ticks_per_step, self.is_cloning)
        return rollout, match.goals
