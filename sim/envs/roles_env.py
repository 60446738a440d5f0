"""Role assignment: the choice that Sarsa(λ) makes, for any other learner."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from ...host.errors import FieldsideError
from ...host.formations import fit_formations
from ...host.specs import LearningSpec
from ...host.teams.loader import choose_setup
from ...host.teams.team import Team, create_untrained_team
from ...robot.controller import TICK_MS
from ..api import load_config
from ..match.team_resolver import resolve_contender
from .kernels import Floats
from .match_batch import METADATA, EnvOptions, MatchBatch, SingleMatchEnv


def _create_team_with_all_formations(options: EnvOptions) -> Team:
    setup = choose_setup([options.team], load_config(options.config), options.pitch)
    team = resolve_contender(options.team, setup)
    if not isinstance(team, Team):
        raise FieldsideError("a sparring opponent has no roles to assign")
    untrained_team = create_untrained_team(setup, "compact", LearningSpec(), 0, (), team.own_roles)
    return replace(untrained_team, gains=team.gains)


class RolesEnv(SingleMatchEnv[np.int64]):
    """An action is a formation, held for one decision period. See docs/environments.md."""

    def __init__(self, **keywords: Any) -> None:
        options = EnvOptions(**keywords)
        team = _create_team_with_all_formations(options)
        super().__init__(options.render_mode, MatchBatch(replace(options, team=team)))
        self._decision_ticks = round(team.decision_ms / TICK_MS)
        self.metadata = METADATA | {"render_fps": 1000 / team.decision_ms}
        self.formations = fit_formations(team.formations, self._batch.robot_counts[0])
        self.action_space = gymnasium.spaces.Discrete(len(self.formations))

    def step(self, action: np.int64) -> tuple[Floats, float, bool, bool, Any]:
        """Play formation `action` for one decision period."""
        if not self.action_space.contains(action):
            raise FieldsideError(f"an action must be in {self.action_space}, got {action!r}")
        for match in self._batch.matches.values():
            match.set_home_formation(int(action))
        return self._run_ticks(self._decision_ticks)
