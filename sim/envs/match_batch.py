"""Matches in one array, so that one call observes or commands all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env, spaces
from numpy.typing import NDArray

from ...host.copying import DeepCopyMixin
from ...host.errors import FieldsideError, check_range
from ...host.teams.loader import choose_setup
from ...host.tracking.detections import COLOURS
from ...host.visualisation.renderer import render_world
from ...robot.world import BALL
from ..api import NameOrPath, check_run_arguments, load_config
from ..match.match import Match
from ..match.match_factory import MatchFactory, SideOptions
from ..match.recording import capture_world_snapshot
from ..match.team_resolver import ContenderSource, resolve_contender
from .kernels import FEATURE_LIMITS, Doubles, Flags, Floats, compile_kernels

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 40}


@dataclass(frozen=True)
class EnvOptions:
    """The keywords that every environment takes."""

    team: ContenderSource = "champion"
    opponent: ContenderSource | None = "positional"
    pitch: str | None = None
    config: NameOrPath | None = None
    robots: int | None = None
    opponents: int | None = None
    seconds: float = 60
    shaping: float = 0.0
    render_mode: str | None = None


class Outcome(NamedTuple):
    rewards: Doubles  # home's
    terminated: Flags
    truncated: Flags

    def get_first_match(self) -> tuple[float, bool, bool]:
        """Return the first match's reward, terminated and truncated."""
        return float(self.rewards[0]), bool(self.terminated[0]), bool(self.truncated[0])


class MatchBatch:
    def __init__(self, options: EnvOptions, size: int = 1) -> None:
        check_run_arguments(size, options.seconds)
        if options.render_mode not in (None, "rgb_array"):
            raise FieldsideError(
                f"render_mode must be None or 'rgb_array', got {options.render_mode!r}"
            )
        setup = self.setup = choose_setup(
            [options.team], load_config(options.config), options.pitch
        )
        max_count = setup.pitch.robots_per_side
        self.robot_counts = [
            max_count if requested is None else requested
            for requested in (options.robots, options.opponents)
        ]
        check_range("robots", self.robot_counts[0], 1, max_count)
        check_range("opponents", self.robot_counts[1], 0, max_count)
        home = SideOptions(resolve_contender(options.team, setup), self.robot_counts[0])
        away = SideOptions(
            resolve_contender(options.opponent or "idle", setup), self.robot_counts[1]
        )
        self._factory = MatchFactory(setup, home, away, options.seconds)
        self._shaping_per_m = options.shaping / (setup.pitch.length_m / 2)
        self.states = self._factory.allocate_states(size)
        self.matches: dict[int, Match] = {}
        self.external_control_bits = [0, 0]
        self._potentials = np.zeros(size)
        self._action_size = 3 if setup.robot.kick_m_s else 2
        self._kernels = compile_kernels()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"states": len(self.states), "_kernels": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.states = self._factory.allocate_states(state["states"])
        self._kernels = compile_kernels()
        for index, match in self.matches.items():
            match.move_state(self.states[index : index + 1])

    def create_observation_space(self) -> spaces.Space[Any]:
        """Return the space of one robot's observation."""
        limits = np.tile(np.array(FEATURE_LIMITS, np.float32), 1 + sum(self.robot_counts))
        return spaces.Box(-limits, limits)

    def create_action_space(self) -> spaces.Space[Any]:
        """Return the space of one robot's action."""
        return spaces.Box(-1, 1, (self._action_size,))

    def start_match(self, index: int, rng: np.random.Generator) -> None:
        """Replace match `index` with a new one, and run it to its kick-off."""
        state_array = self.states[index : index + 1]
        match = self.matches[index] = Match(
            self._factory, int(rng.integers(2**32)), state_array=state_array, exact_copies=True
        )
        for team, robot_bits in enumerate(self.external_control_bits):
            match.enable_external_control(team, robot_bits)
        match.run_ticks(int(match.state.settling_ticks))
        self._potentials[index] = self._shaping_per_m * match.state.bodies.slots[BALL].x_m

    def get_observations(self, team: int = 0, robot_id: int = 0) -> Floats:
        """Return robot `robot_id`'s observation in each match, a row each."""
        rows = np.zeros(
            (len(self.states), len(FEATURE_LIMITS) * (1 + sum(self.robot_counts))), np.float32
        )
        self._kernels.get_observations(self.states, team, robot_id, rows)
        return rows

    def apply_actions(self, team: int, robot_id: int, actions: Any) -> None:
        """Set the wheel commands of one robot, from a row for each match."""
        rows, shape = np.array(actions, float, order="C"), (len(self.states), self._action_size)
        has_expected_size = rows.size == shape[0] * shape[1]
        if not (
            has_expected_size
            and self._kernels.apply_actions(self.states, team, robot_id, rows.reshape(shape))
        ):
            raise self._create_action_error(actions)

    def _create_action_error(self, actions: Any) -> FieldsideError:
        return FieldsideError(
            f"an action must be in {self.create_action_space()}, got {actions!r:.60}"
        )

    def _run_match(self, index: int, ticks: int) -> None:
        self.matches[index].run_ticks(ticks)

    def run_ticks(self, ticks: int, skip_flags: Sequence[bool] = (False,)) -> Outcome:
        """Run each match whose `skip_flags` entry is false, and return the outcomes."""
        if not self.matches:
            raise FieldsideError("call reset before step")
        for index, is_skipped in zip(self.matches, skip_flags, strict=True):
            if not is_skipped:
                self._run_match(index, ticks)
        rewards, done_flags = np.zeros(len(skip_flags)), np.zeros((2, len(skip_flags)), bool)
        self._kernels.compute_rewards(
            self.states, self._shaping_per_m, self._potentials, rewards, done_flags
        )
        return Outcome(rewards, done_flags[0], done_flags[1])

    def render_image(self, index: int = 0) -> NDArray[np.uint8]:
        """Return an RGB image of match `index`."""
        world = capture_world_snapshot(self.matches[index].state, self._factory.side_configs)
        return np.asarray(render_world(self.setup, COLOURS, [world]))


class SingleMatchEnv[Action](DeepCopyMixin, Env[Floats, Action]):
    """A batch of one match as a Gymnasium environment, observed by robot `robot_id`."""

    metadata = METADATA

    def __init__(self, render_mode: str | None, batch: MatchBatch, robot_id: int = 0) -> None:
        self.render_mode, self._batch, self._robot_id = render_mode, batch, robot_id
        self.observation_space = batch.create_observation_space()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        """Start a match, and return its first observation."""
        super().reset(seed=seed)
        self._batch.start_match(0, self.np_random)
        return self._batch.get_observations(0, self._robot_id)[0], {}

    def _run_ticks(self, tick_count: int) -> tuple[Floats, float, bool, bool, Any]:
        outcome = self._batch.run_ticks(tick_count).get_first_match()
        return self._batch.get_observations(0, self._robot_id)[0], *outcome, {}

    def render(self) -> Any:
        """Return an RGB image, or None without a render mode."""
        return self._batch.render_image() if self.render_mode else None
