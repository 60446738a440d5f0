"""The fitness function of `evolve`: the mean goal difference over a round of matches."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from ...host.evolution.population import EvolutionState
from ...host.evolution.program_trees import ProgramSpec
from ...host.prng import derive_seed
from ...host.teams.team import Team
from ..evaluation.parallel import Workers, parallel_map
from ..evaluation.series import EVOLUTION, create_series_match
from ..match.match import run_match
from ..match.match_factory import MatchFactory, SideOptions
from ..match.team_resolver import Contender
from .randomisation import RandomisedFactory

_MIN_MATCHES = 4


def _compute_mean_goal_difference(
    factories: Sequence[MatchFactory], seed: int, programs: ProgramSpec
) -> float:
    differences = []
    for index, factory in enumerate(factories):
        match = create_series_match(factory, EVOLUTION, seed, index)
        match.set_home_programs(programs)
        goals_for, goals_against = run_match(match).goals
        differences.append(goals_for - goals_against)
    return fmean(differences)


def create_side_options(
    mode: str, team: Contender, opponent: Contender
) -> tuple[SideOptions, SideOptions]:
    """Return home's and away's options for evolution mode `mode`."""
    home_count, away_count = (1, 0) if mode == "single" else (None, None)
    return SideOptions(team, home_count), SideOptions(opponent, away_count)


class FitnessEvaluator:
    """Scores programs. They are data, so all of them share one compiled match."""

    def __init__(
        self, team: Team, state: EvolutionState, opponents: Sequence[Contender], workers: Workers
    ) -> None:
        team = replace(team, programs=state.decode_programs(state.population[0]))
        self._seed, self._workers = state.seed, workers
        self.factories = [
            MatchFactory(team.setup, *create_side_options(state.mode, team, opponent))
            for opponent in opponents
        ]
        if state.preset != "paper":
            self.factories *= -(-_MIN_MATCHES // len(opponents))

    def __call__(self, programs: Sequence[ProgramSpec], round_index: int) -> list[float]:
        seed = derive_seed(self._seed, round_index)
        factories = [  # every program of a round meets the same conditions
            RandomisedFactory(factory, derive_seed(seed, index))
            for index, factory in enumerate(self.factories)
        ]
        evaluate_programs = partial(_compute_mean_goal_difference, factories, seed)
        return list(parallel_map(evaluate_programs, programs, self._workers))
