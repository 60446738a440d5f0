"""Training in the simulator.

The matches of a batch each learn from their own copy of the weights, and the copies are averaged.
So they can run in parallel, and the result does not depend on the worker count.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...host.learning.sarsa import TRACES, WEIGHTS, WeightsAndTraces, create_weights_and_traces
from ...host.learning.weights import check_weights, quantise_weights
from ...host.prng import derive_seed
from ...host.teams.team import Team
from ..evaluation.parallel import parallel_map
from ..evaluation.series import TRAINING, create_series_match
from ..match.match import Match, run_match
from ..match.match_factory import MATCH_S, MatchFactory
from ..match.team_resolver import SELF, Contender
from .drills import create_drill_scene
from .randomisation import RandomisedFactory

_SELF_EVERY_MATCHES = 200
_EPISODES_PER_DRILL = 6


class TrainingResult(NamedTuple):
    opponent: int
    goals: tuple[int, int]


class SarsaTrainer:
    """Trains a team in batches. An opponent may be SELF, which is refreshed periodically."""

    def __init__(
        self,
        team: Team,
        opponents: Sequence[Contender],
        seconds: float = MATCH_S,
        is_randomised: bool = True,
    ) -> None:
        assert team.learner_state
        self._is_randomised = is_randomised
        self._initial_team, self._opponents, self._seconds = team, opponents, seconds
        self._learner_state = team.learner_state
        self._create_factories()

    def _create_factories(self) -> None:
        team, latest_team = self._initial_team, self.team
        self._factories = [
            MatchFactory(
                team.setup, team, latest_team if opponent == SELF else opponent, self._seconds
            )
            for opponent in self._opponents
        ]
        self._factories_match_count = self._learner_state.matches

    @property
    def team(self) -> Team:
        """The team after the last whole batch, with the table that a robot would get."""
        learner_state = self._learner_state
        policy = quantise_weights(learner_state.weights, self._initial_team.policy)
        return replace(self._initial_team, policy=policy, learner_state=learner_state)

    def _create_episodes(
        self, factory: MatchFactory, match_index: int, memory: WeightsAndTraces
    ) -> Iterator[Match]:
        """Yield one whole match or, for a fraction of them, drills of equal total time."""
        spec, series_seed = self._learner_state.spec, self._learner_state.seed
        rng = random.Random(derive_seed(TRAINING, series_seed, match_index))
        if self._is_randomised:
            factory = RandomisedFactory(factory, rng.getrandbits(32))
        if not spec.drills or rng.random() >= spec.drill_share:
            yield create_series_match(factory, TRAINING, series_seed, match_index, memory)
            return
        for _ in range(_EPISODES_PER_DRILL):
            seed = rng.getrandbits(32)
            scene = create_drill_scene(rng.choice(spec.drills), factory.setup, seed)
            episode = Match(factory, seed, scene=scene, memory=memory)
            episode.divide_duration(_EPISODES_PER_DRILL)
            memory[TRACES] = 0
            yield episode

    def _train_on_match(self, match_index: int) -> tuple[TrainingResult, NDArray[np.float64]]:
        learner_state = self._learner_state
        opponent_count, stage_matches = len(self._factories), learner_state.spec.curriculum_matches
        if stage_matches:
            opponent_count = min(1 + match_index // stage_matches, opponent_count)
        opponent = match_index // 2 % opponent_count  # one match at each end
        memory, goals_for, goals_against = create_weights_and_traces(learner_state.weights), 0, 0
        for episode in self._create_episodes(self._factories[opponent], match_index, memory):
            episode.enable_learning(learner_state)
            run_match(episode)
            goals_for, goals_against = (
                goals_for + episode.goals[0],
                goals_against + episode.goals[1],
            )
        return TrainingResult(opponent, (goals_for, goals_against)), memory[WEIGHTS]

    def run_matches(self, matches: int, jobs: int | None = None) -> Iterator[list[TrainingResult]]:
        """Play `matches` more matches on `jobs` threads, yielding each batch's results."""
        final_count = self._learner_state.matches + matches
        while (learner_state := self._learner_state).matches < final_count:
            is_stale = learner_state.matches - self._factories_match_count >= _SELF_EVERY_MATCHES
            if is_stale and SELF in self._opponents:
                self._create_factories()
            end = min(learner_state.matches + learner_state.spec.matches_per_batch, final_count)
            match_indices = range(learner_state.matches, end)
            outcomes = list(parallel_map(self._train_on_match, match_indices, jobs))
            weights = np.mean([match_weights for _, match_weights in outcomes], axis=0)
            check_weights(weights, end)
            self._learner_state = replace(learner_state, weights=weights, matches=end)
            yield [result for result, _ in outcomes]
