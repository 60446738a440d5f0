"""The `policy` role's own inputs and outputs, for training a network that `import` flashes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from ...host.errors import FieldsideError
from ...host.network import get_output_slice
from ...robot.controller import TICK_MS
from ...robot.network.observation import INPUT_COUNT, MAX_INPUT
from ...robot.network.policy_role import KICK, OUTPUT_COUNT
from ...robot.numeric.fixed_point import ONE
from ...robot.world import BALL, POLICY_ROLE
from ..match.match import Match
from ..scene import Scene
from ..training.drills import create_drill_scene
from ..training.randomisation import RandomisedFactory
from .kernels import Doubles, Floats
from .match_batch import EnvOptions, MatchBatch, Outcome, SingleMatchEnv
from .vector_env import MatchVectorEnv

_DRILLS = ("attack", "defence", None)  # None is a kick-off


@dataclass(frozen=True)
class PolicyOptions(EnvOptions):
    """The keywords of `PolicyEnv`."""

    approach_shaping: float = 0.0
    random_starts: bool = True
    random_physics: bool = True


class _PolicyBatch(MatchBatch):
    """Matches that are paused before a tick in which the agent's network runs.

    The observation comes from a preview of that tick. The action is then added to the network's
    outputs, less their previewed values, and the tick runs again.
    """

    def __init__(self, options: PolicyOptions, size: int) -> None:
        super().__init__(options, size)
        if self._factory.side_configs[0].team is None or 0 in self._factory.scripts:
            raise FieldsideError(f"team must be one that can be flashed, got {options.team!r:.60}")
        self.robot_id = self.robot_counts[0] - 1  # robot 0 starts in goal
        self._random_starts, self._random_physics = options.random_starts, options.random_physics
        self._approach_per_m = options.approach_shaping / (self.setup.pitch.length_m / 2)
        self._approach_potentials = np.zeros(size)
        self._inputs = np.zeros((size, INPUT_COUNT), np.float32)
        self._outputs = np.zeros((size, OUTPUT_COUNT), np.int64)
        self._bind_views()

    def _bind_views(self) -> None:
        states = np.asarray(self.states)
        home = states["sides"][:, 0]
        policy_states = home["controllers"][:, self.robot_id]["policy_state"]
        self._views = {
            "inputs": policy_states["observer"]["inputs"],
            **{name: policy_states[name] for name in ("values", "last_run_ms", "output_offsets")},
            **{name: states[name] for name in ("ticks", "played_ticks", "full_time_ticks")},
            **{name: states["bodies"]["slots"][name] for name in ("x_m", "y_m")},
            **{name: home["playbook"]["network"][name] for name in ("layer_count", "widths")},
            "fixed_roles": home["coach"]["fixed_roles"],
            "goals": states["referee"]["goals"],
        }

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_views": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._bind_views()

    def create_observation_space(self) -> spaces.Space[Any]:
        """Return the space of the network's inputs."""
        return spaces.Box(-MAX_INPUT / ONE, MAX_INPUT / ONE, (INPUT_COUNT,))

    def _create_scene(self, rng: np.random.Generator) -> Scene | None:
        drill = _DRILLS[rng.integers(len(_DRILLS))]
        if drill is None:
            return None
        scene = create_drill_scene(drill, self.setup, int(rng.integers(2**32)))
        home, away = scene.home[-self.robot_counts[0] :], scene.away[: self.robot_counts[1]]
        return Scene(scene.ball, home, away, is_refereed=True)

    def start_match(self, index: int, rng: np.random.Generator) -> None:
        """Replace match `index` with a new one, and run it until the network first runs."""
        seed, factory, views = int(rng.integers(2**32)), self._factory, self._views
        if self._random_physics:
            factory = RandomisedFactory(factory, int(rng.integers(2**32)))
        scene = self._create_scene(rng) if self._random_starts else None
        self.matches[index] = Match(
            factory, seed, 1, scene, state_array=self.states[index : index + 1], exact_copies=True
        )
        views["fixed_roles"][index, self.robot_id] = POLICY_ROLE
        if not views["layer_count"][index]:  # the role requires a network, so give it a zero layer
            views["layer_count"][index] = 1
            views["widths"][index, :2] = INPUT_COUNT, OUTPUT_COUNT
        self._inputs[index] = 0
        self._run_match(index, int(self.matches[index].state.settling_ticks))
        self._potentials[index] = self._shaping_per_m * views["x_m"][index, BALL]
        self._approach_potentials[index] = self._compute_approach_potentials()[index]

    def _read_network(self, index: int) -> bool:
        """Store the network's inputs and outputs, and return True, if it ran in this tick."""
        views = self._views
        if views["last_run_ms"][index] != views["ticks"][index] * TICK_MS:
            return False
        self._inputs[index] = views["inputs"][index]
        self._outputs[index] = views["values"][index, get_output_slice(views["layer_count"][index])]
        return True

    def _run_match(self, index: int, ticks: int) -> None:
        match, views = self.matches[index], self._views
        match.run_ticks(ticks)
        while not (
            match.preview_control(lambda: self._read_network(index))
            or views["goals"][index].any()
            or views["played_ticks"][index] >= views["full_time_ticks"][index]
        ):
            match.run_ticks(1)

    def get_observations(self, team: int = 0, robot_id: int = 0) -> Floats:
        """Return the agent's observation in each match, a row each."""
        return self._inputs / np.float32(ONE)

    def apply_actions(self, team: int, robot_id: int, actions: Any) -> None:
        """Replace the agent's network's outputs in the next tick, from a row for each match."""
        rows, size = np.asarray(actions, float), self._action_size
        if rows.size != len(self.states) * size or np.isnan(rows).any():
            raise self._create_action_error(actions)
        rows = rows.reshape(-1, size)
        outputs = np.zeros_like(self._outputs)
        outputs[:, :KICK] = np.rint(ONE * rows[:, :KICK].clip(-1, 1))
        outputs[:, KICK:size] = rows[:, KICK:] > 0
        self._views["output_offsets"][:] = outputs - self._outputs

    def _compute_approach_potentials(self) -> Doubles:
        x_m, y_m, slot = self._views["x_m"], self._views["y_m"], self.robot_id
        distances_m: Doubles = np.hypot(x_m[:, slot] - x_m[:, BALL], y_m[:, slot] - y_m[:, BALL])
        return -self._approach_per_m * distances_m

    def run_ticks(self, ticks: int, skip_flags: Any = (False,)) -> Outcome:
        """Run each match whose `skip_flags` entry is false, and return the outcomes."""
        outcome = super().run_ticks(ticks, skip_flags)
        potentials = np.where(outcome.terminated, 0.0, self._compute_approach_potentials())
        outcome.rewards[:] += potentials - self._approach_potentials
        self._approach_potentials = potentials
        return outcome


class PolicyEnv(SingleMatchEnv[Floats]):
    """The agent is the network of home's last robot. Its teammates play as `team`.

    An observation is the firmware's 72 inputs divided by 1024. An action is the network's outputs:
    forward and turn from -1 to 1, and with a kicker a third value, which kicks above 0. It applies
    in the tick that produced the observation, and in that observation's mirrored frame. So an agent
    that computes what a flashed network does plays the same match, bit for bit.

    A step is one tick of 25 ms, plus any following ticks in which the firmware would not run the
    network: stoppages, penalties, backing off from an obstacle, and a lost ball or link.
    The keywords and rewards are in docs/environments.md.
    """

    def __init__(self, **keywords: Any) -> None:
        options = PolicyOptions(**keywords)
        batch = _PolicyBatch(options, 1)
        super().__init__(options.render_mode, batch, batch.robot_id)
        self.action_space = batch.create_action_space()

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Any]:
        """Apply `action`, and play until the network next runs or the episode ends."""
        self._batch.apply_actions(0, self._robot_id, action)
        return self._run_ticks(1)


class PolicyVectorEnv(MatchVectorEnv):
    """`num_envs` copies of `PolicyEnv`, each of which resets on the step after it ends."""

    def __init__(self, num_envs: int = 1, **keywords: Any) -> None:
        options = PolicyOptions(**keywords)
        batch = _PolicyBatch(options, num_envs)
        super().__init__(options.render_mode, batch, batch.robot_id)
