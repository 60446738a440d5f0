"""Sarsa(λ) in live play: the schedule of learning rates, reward revision and saving."""

import copy
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...robot.world import KICK_OFF
from ..background_worker import BackgroundWorker
from ..control.coach import Coach, reward_restart
from ..control.factories import configure_learning
from ..control.live_side import LiveSide
from ..errors import FieldsideError
from ..learning.sarsa import WEIGHTS, WeightsAndTraces, create_weights_and_traces
from ..learning.weights import check_weights, quantise_weights
from ..teams.team import Team
from ..teams.team_store import TeamStore

logger = logging.getLogger(__name__)

_MATCH_S = 60.0  # of play, for the decay of the rates
_SAVE_PERIOD_S = 5.0
_MAX_HISTORY_MINUTES = 300


class OnlineLearner:
    """Enables learning on `side`, and saves its team to `store` through `save_worker`."""

    def __init__(self, side: LiveSide, store: TeamStore, save_worker: BackgroundWorker) -> None:
        team = side.config.team
        assert team and team.learner_state
        self._side, self._team, self._learner_state = side, team, team.learner_state
        self._store, self._save_worker = store, save_worker
        self._played_s = self._unsaved_s = 0.0
        self.saved_team = team
        self.goal_differences: deque[int] = deque(maxlen=_MAX_HISTORY_MINUTES)  # per minute
        self._goal_lead = 0
        self._last_play: tuple[Coach, WeightsAndTraces] | None = None
        self.save_error: OSError | None = None  # of the latest save
        side.is_learning = True
        side.memory = create_weights_and_traces(team.learner_state.weights)
        configure_learning(side.coach, team.learner_state)
        store.save(team)

    def record_play_time(self, played_s: float, goals: Sequence[int]) -> None:
        """Add `played_s` of play, decaying the rates each minute and saving when due."""
        self._played_s += played_s
        self._unsaved_s += played_s
        if self._played_s >= _MATCH_S:
            self._played_s -= _MATCH_S
            goal_lead = goals[self._side.colour] - goals[1 - self._side.colour]
            self.goal_differences.append(goal_lead - self._goal_lead)
            self._goal_lead = goal_lead
            match_count = self._learner_state.matches + 1
            self._learner_state = replace(self._learner_state, matches=match_count)
            configure_learning(self._side.coach, self._learner_state)
        if self._unsaved_s >= _SAVE_PERIOD_S and self._save_worker.is_idle:
            self.save_team()

    def checkpoint_learner(self) -> None:
        """Copy the learner before a goal is rewarded, so that the reward can be revised."""
        coach = copy.copy(self._side.coach)
        coach.learner = copy.deepcopy(coach.learner)
        self._last_play = coach, self._side.memory.copy()

    def revise_reward(self, old_scorer: int | None, new_scorer: int | None) -> None:
        """Replace the last goal's update of the weights with that for colour `new_scorer`."""
        assert self._last_play
        for scorer, sign in ((old_scorer, -1), (new_scorer, 1)):
            if scorer is not None:
                coach, memory = copy.deepcopy(self._last_play)
                reward_restart(coach, memory, KICK_OFF, scorer != self._side.colour)
                self._side.memory[WEIGHTS] += sign * (memory[WEIGHTS] - self._last_play[1][WEIGHTS])
        self.save_team()

    def save_team(self) -> None:
        """Queue a copy of the weights to be saved in the background."""
        self._unsaved_s = 0.0
        learner_state = replace(self._learner_state, weights=self._side.memory[WEIGHTS].copy())
        self._save_worker.submit(
            partial(self._write_team, replace(self._team, learner_state=learner_state))
        )

    def _write_team(self, team: Team) -> None:
        assert team.learner_state
        weights = team.learner_state.weights
        check_weights(weights, team.learner_state.matches)
        self.saved_team = replace(team, policy=quantise_weights(weights, team.policy))
        try:
            self._store.save(self.saved_team)
            self.save_error = None
        except OSError as error:  # a full disk must not end the match
            if not self.save_error:
                logger.error("Cannot save %s: %s; will retry.", self._store.path, error.strerror)
            self.save_error = error

    def check_saved(self) -> None:
        """Raise FieldsideError if the latest save failed."""
        if self.save_error:
            raise FieldsideError(f"cannot save {self._store.path}: {self.save_error.strerror}")
