"""Whole teams for PettingZoo: an agent for each robot's wheels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from ...host.control.controller_group import ALL_ROBOT_BITS
from ...host.copying import DeepCopyMixin
from ...host.tracking.detections import COLOURS
from .kernels import Floats
from .match_batch import METADATA, EnvOptions, MatchBatch


class TeamsEnv(DeepCopyMixin, ParallelEnv[str, Floats, Floats]):  # type: ignore[misc]
    """Yellow's robots are agents too, unless an opponent is given."""

    metadata = METADATA | {"name": "fieldside_teams_v0"}

    def __init__(self, **keywords: Any) -> None:
        options = replace(EnvOptions(team="idle", opponent=None), **keywords)
        self._batch, self._rng = MatchBatch(options), np.random.default_rng()
        self.render_mode = options.render_mode
        self._robots: dict[str, tuple[int, int]] = {}
        for team in range(1 if options.opponent else 2):
            self._batch.external_control_bits[team] = ALL_ROBOT_BITS
            for robot_id in range(self._batch.robot_counts[team]):
                self._robots[f"{COLOURS[team]}_{robot_id}"] = team, robot_id
        self.possible_agents = list(self._robots)
        self.observation_spaces = {
            agent: self._batch.create_observation_space() for agent in self._robots
        }
        self.action_spaces = {agent: self._batch.create_action_space() for agent in self._robots}

    def observation_space(self, agent: str) -> Any:
        """Return `agent`'s observation space."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """Return `agent`'s action space."""
        return self.action_spaces[agent]

    def _get_observations(self) -> dict[str, Floats]:
        return {
            agent: self._batch.get_observations(*robot)[0] for agent, robot in self._robots.items()
        }

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        """Start a match, and return each agent's observation at its kick-off."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._batch.start_match(0, self._rng)
        self.agents = list(self._robots)
        return self._get_observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Floats]) -> tuple[Any, Any, Any, Any, Any]:
        """Apply each agent's wheel action for one tick of 25 ms."""
        for agent, action in actions.items():
            self._batch.apply_actions(*self._robots[agent], action)
        reward, terminated, truncated = self._batch.run_ticks(1).get_first_match()
        if terminated or truncated:
            self.agents = []
        return (
            self._get_observations(),
            {agent: -reward if team else reward for agent, (team, _) in self._robots.items()},
            dict.fromkeys(self._robots, terminated),
            dict.fromkeys(self._robots, truncated),
            {agent: {} for agent in self._robots},
        )

    def render(self) -> Any:
        """Return an RGB image, or None without a render mode."""
        return self._batch.render_image() if self.render_mode else None
