"""Tunes gains by CMA-ES. The caller supplies the scoring function, so it needs no simulator."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from cmaes import CMA
from numpy.typing import NDArray

from ..gains import get_gain_range
from ..teams.team import Team, Tuning

# Takes the candidates, the generation's index and earlier champions. Higher scores are better.
Scorer = Callable[[Sequence[Team], int, Sequence[Team]], Sequence[float]]
_Point = NDArray[np.float64]

_CHAMPION_INTERVAL = 10  # in generations
_AVERAGED_FRACTION = 0.25


class GainTuner:
    """A coordinate is the logarithm of a gain's relative change, so steps scale with the gain."""

    def __init__(self, team: Team, tuning: Tuning) -> None:
        self._team, self.tuning = team, tuning.replace_fields(scores=())
        start_gains = team.gains | tuning.start_gains
        self._minima, self._maxima = np.array(
            [get_gain_range(name) for name in tuning.gain_names]
        ).T
        start = np.clip(
            [start_gains[name] for name in tuning.gain_names], self._minima, self._maxima
        )
        self._offsets = np.where(start > 1, 0.15 * start, 0.03 * self._maxima)  # so 0 is reachable
        self._start = start + self._offsets
        self._strategy = CMA(
            np.zeros(len(start)), tuning.spread, seed=tuning.seed, population_size=tuning.population
        )
        self._means = [self._strategy.mean]
        for scores in tuning.scores:  # the same samples and scores restore the same state
            self._update_strategy(self._sample_points(), scores)

    def _build_team(self, point: _Point) -> Team:
        values = np.clip(self._start * np.exp(point) - self._offsets, self._minima, self._maxima)
        gains = dict(zip(self.tuning.gain_names, np.rint(values).astype(int).tolist(), strict=True))
        # Candidates may be sent to a cluster, which has no use for PPO's state.
        return replace(self._team, gains=self._team.gains | gains, ppo_state=None)

    def _sample_points(self) -> list[_Point]:
        return [self._strategy.ask() for _ in range(self.tuning.population)]

    def _update_strategy(self, points: list[_Point], scores: Sequence[float]) -> None:
        self._strategy.tell([(point, -score) for point, score in zip(points, scores, strict=True)])
        self._means.append(self._strategy.mean.copy())
        self.tuning = self.tuning.model_copy(
            update={"scores": (*self.tuning.scores, tuple(scores))}
        )

    @property
    def team(self) -> Team:
        """The team at the average of the latest means, since a single mean is noisy."""
        latest_means = self._means[-max(round(_AVERAGED_FRACTION * len(self._means)), 1) :]
        team = self._build_team(np.mean(latest_means, axis=0))
        return replace(team, tuning=self.tuning, ppo_state=self._team.ppo_state)

    def run_generations(self, scorer: Scorer, generations: int) -> Iterator[float]:
        """Advance the search, yielding each generation's mean score."""
        for _ in range(generations):
            champions = list(map(self._build_team, self._means[::_CHAMPION_INTERVAL]))
            points = self._sample_points()
            scores = scorer(list(map(self._build_team, points)), len(self._means) - 1, champions)
            self._update_strategy(points, [round(score, 3) for score in scores])
            yield float(np.mean(scores))
