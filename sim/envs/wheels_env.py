"""One robot's wheels. Its teammates run their team's controller."""

from typing import Any

from .kernels import Floats
from .match_batch import EnvOptions, MatchBatch, SingleMatchEnv
from .vector_env import MatchVectorEnv


def _create_batch(options: EnvOptions, size: int) -> tuple[MatchBatch, int]:
    """Return the batch and the agent's robot id: the last, since robot 0 starts in goal."""
    batch = MatchBatch(options, size)
    robot_id = batch.robot_counts[0] - 1
    batch.external_control_bits[0] = 1 << robot_id
    return batch, robot_id


class WheelsEnv(SingleMatchEnv[Floats]):
    """An action is one robot's wheel speeds for a tick. See docs/environments.md."""

    def __init__(self, **keywords: Any) -> None:
        options = EnvOptions(**keywords)
        super().__init__(options.render_mode, *_create_batch(options, 1))
        self.action_space = self._batch.create_action_space()

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Any]:
        """Apply `action` for one tick of 25 ms."""
        self._batch.apply_actions(0, self._robot_id, action)
        return self._run_ticks(1)


class WheelsVectorEnv(MatchVectorEnv):
    """`num_envs` copies of `WheelsEnv`, each of which resets on the step after it ends."""

    def __init__(self, num_envs: int = 1, **keywords: Any) -> None:
        options = EnvOptions(**keywords)
        super().__init__(options.render_mode, *_create_batch(options, num_envs))
