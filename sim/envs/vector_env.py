"""A batch of matches as a Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...host.copying import DeepCopyMixin
from .kernels import Floats
from .match_batch import METADATA, MatchBatch


class MatchVectorEnv(DeepCopyMixin, VectorEnv[Floats, Floats, Any]):
    """Robot `robot_id` in each match of `batch`. A match resets on the step after it ends."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, render_mode: str | None, batch: MatchBatch, robot_id: int) -> None:
        self._batch, self._robot_id, num_envs = batch, robot_id, len(batch.states)
        self._done_flags = np.zeros(num_envs, bool)
        self.num_envs, self.render_mode = num_envs, render_mode
        self.single_observation_space = self._batch.create_observation_space()
        self.single_action_space = self._batch.create_action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        """Start every match, and return their first observations."""
        super().reset(seed=seed)
        self._done_flags[:] = False
        for index in range(self.num_envs):
            self._batch.start_match(index, self.np_random)
        return self._batch.get_observations(0, self._robot_id), {}

    def step(self, actions: Floats) -> tuple[Floats, Any, Any, Any, Any]:
        """Apply a row of `actions` to each match for one tick of 25 ms."""
        self._batch.apply_actions(0, self._robot_id, actions)
        for index in self._done_flags.nonzero()[0].tolist():
            self._batch.start_match(index, self.np_random)
        rewards, terminated, truncated = self._batch.run_ticks(1, self._done_flags.tolist())
        self._done_flags = terminated | truncated
        return self._batch.get_observations(0, self._robot_id), rewards, terminated, truncated, {}

    def render(self) -> Any:
        """Return an RGB image of each match, or None without a render mode."""
        return (
            tuple(map(self._batch.render_image, range(self.num_envs))) if self.render_mode else None
        )
