"""Series of independent matches, run in parallel, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...host.learning.sarsa import WeightsAndTraces
from ...host.prng import derive_seed
from ...host.specs import Setup
from ...host.teams.loader import DEFAULT_OPPONENTS
from ..match.match import Match, run_match
from ..match.match_factory import MatchFactory
from ..match.team_resolver import Contender
from .parallel import Workers, parallel_map

# Each purpose has its own family of match seeds, so no evaluation replays a training match.
EVALUATION, TRAINING, TUNING, EVOLUTION = range(4)


@dataclass(frozen=True)
class Scores:
    """Home's and away's goals, a row for each match."""

    goals: NDArray[np.int64]

    @property
    def differences(self) -> NDArray[np.int64]:
        """Home's goals minus away's, for each match."""
        return self.goals[:, 0] - self.goals[:, 1]

    def totals(self) -> dict[str, int]:
        """Return the counts of matches, wins, draws, losses and goals, from home's side."""
        return {
            "matches": len(self.goals),
            "wins": int((self.differences > 0).sum()),
            "draws": int((self.differences == 0).sum()),
            "losses": int((self.differences < 0).sum()),
            "goals_for": int(self.goals[:, 0].sum()),
            "goals_against": int(self.goals[:, 1].sum()),
        }


def create_series_match(
    factory: MatchFactory,
    purpose: int,
    seed: int,
    match_index: int,
    memory: WeightsAndTraces | None = None,
) -> Match:
    """Return match `match_index` of a series. Home changes ends from each to the next."""
    direction = -1 if match_index % 2 else 1
    return Match(factory, derive_seed(purpose, seed, match_index), direction, memory=memory)


def play_series(
    factory: MatchFactory,
    matches: int,
    seed: int = 0,
    jobs: Workers = None,
    on_match_end: Callable[[], object] = lambda: None,
    match_runner: Callable[[Match], object] = run_match,
) -> Scores:
    """Play `matches` evaluation matches on `jobs` workers, and return their scores."""

    def play_match(match_index: int) -> tuple[int, int]:
        match = create_series_match(factory, EVALUATION, seed, match_index)
        match_runner(match)
        return match.goals

    goals = np.zeros((matches, 2), np.int64)
    for match_index, score in enumerate(parallel_map(play_match, range(matches), jobs)):
        goals[match_index] = score
        on_match_end()
    return Scores(goals)


def play_default_opponents(
    setup: Setup, team: Contender, matches: int, seed: int
) -> NDArray[np.int64]:
    """Return `team`'s goal differences: a row of `matches` for each of DEFAULT_OPPONENTS."""
    factories = (MatchFactory(setup, team, opponent) for opponent in DEFAULT_OPPONENTS)
    return np.array([play_series(factory, matches, seed).differences for factory in factories])
