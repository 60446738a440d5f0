"""The teams, set-up and duration of a match, prepared once for many matches."""

import copy
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np

from ...host.control.coach import fix_keeper
from ...host.control.controller_group import create_controllers
from ...host.control.pipeline import configure_pipeline
from ...host.control.roster import check_keeper_id
from ...host.placements import build_placements
from ...host.specs import LinkSpec, RobotSpec, Setup
from ...host.strategy.script import Script
from ...host.teams.loader import DEFAULT_TEAM_NUMBER
from ...host.teams.side_config import SideConfig
from ...host.teams.team import Team
from ...robot.controller import TICK_MS
from ...robot.playbook import Network
from ...robot.world import MAX_ROBOTS
from ..opponents.state import STRATEGIES
from ..physics.dynamics import TICK_S, add_robot
from ..sensors.link_model import LinkModel
from .custom_roles import call_python_role, compile_dispatcher
from .engines import FASTEST_ENGINE, EngineName, StateArray, load_engine
from .loop import MatchState
from .scripted_side import ScriptedTeam
from .state_records import Records, pack_state
from .team_resolver import Contender, resolve_contender

MATCH_S = 60.0
TEAM_NUMBERS = (DEFAULT_TEAM_NUMBER, 0x2002)
_SETTLING_FRAMES = 8  # for a tracker to accept the new positions, and for robots to receive them


@dataclass(frozen=True)
class SideOptions:
    """One side's options. `team` may be a name, and a None field defaults to the set-up's."""

    team: Contender
    robot_count: int | None = None
    link: LinkSpec | None = None
    # By id: a robot's physical values, where they differ from its firmware's.
    true_robots: Mapping[int, RobotSpec] = field(default_factory=dict)
    robots_choose_roles: bool = False
    roles: Sequence[str] = ()  # by id, overriding the team's role assignment
    team_number: int | None = None
    keeper_id: int | None = None  # a robot that stays in goal; a sparring opponent ignores it


class MatchFactory:
    """Builds the initial state once, so that each `Match` only copies it."""

    def __init__(
        self,
        setup: Setup,
        home: SideOptions | Contender,
        away: SideOptions | Contender,
        seconds: float = MATCH_S,
        engine: EngineName = FASTEST_ENGINE,
    ) -> None:
        self.setup = setup
        self.engine = engine
        self.robots: dict[int, RobotSpec] = {}  # by slot, with their physical values
        self.side_configs: list[SideConfig] = []
        self.scripts: dict[int, Script] = {}  # by side
        state = MatchState(setup)
        state.full_time_ticks = round(seconds / TICK_S)
        sides = [
            side if isinstance(side, SideOptions) else SideOptions(side) for side in (home, away)
        ]
        for side, options in zip(state.sides, sides, strict=True):
            count = options.robot_count
            side.robot_count = setup.pitch.robots_per_side if count is None else count
        for colour, options in enumerate(sides):
            self._add_side(state, colour, options)
        load_engine(engine)  # so that no match is timed, or waits, while it compiles
        self._template = state if engine == "python" else pack_state(state)
        self.create_state_array()  # compiles users' roles, for the same reason

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"scripts": cloudpickle.dumps(self.scripts)}  # they hold closures

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, scripts=pickle.loads(state["scripts"]))

    def _add_side(self, state: MatchState, colour: int, options: SideOptions) -> None:
        side, link, team = state.sides[colour], options.link or self.setup.link, options.team
        team = resolve_contender(team, self.setup) if isinstance(team, str) else team
        if isinstance(team, ScriptedTeam):
            side.has_strategy, self.scripts[colour], team = 1, team.script, team.team
        # Calibration describes the user's own robots, which play at home.
        robot_setup = self.setup.strip_calibration() if colour else self.setup
        robots = tuple(map(robot_setup.get_robot, range(side.robot_count)))
        team_number = TEAM_NUMBERS[colour] if options.team_number is None else options.team_number
        config = SideConfig(
            "", team if isinstance(team, Team) else None, colour, team_number, robots
        )
        self.side_configs.append(config)
        robots_per_side = max(1, state.sides[0].robot_count, state.sides[1].robot_count)
        configure_pipeline(side, config, self.setup, robots_per_side)

        has_set_pieces = config.team and config.team.gains["set_piece_switch"]
        gains = config.team.gains if config.team and has_set_pieces else None
        state.referee.placements[colour] = build_placements(robot_setup, gains)
        side.link = LinkModel(link)
        side.tracker.noise_m = max(side.tracker.noise_m, link.position_noise_m)
        side.broadcast.age_ms = link.latency_ms
        settling_ms = link.latency_ms + _SETTLING_FRAMES * max(1000 / link.frame_rate_hz, TICK_MS)
        state.settling_ticks = max(state.settling_ticks, round(settling_ms / TICK_MS))
        if isinstance(team, Team):
            if team.own_roles and self.engine == "python":
                side.playbook.dispatch_custom_role = partial(call_python_role, team.own_roles)
            side.coach.robots_choose_roles |= int(options.robots_choose_roles)
            check_keeper_id(options.keeper_id, side.robot_count)
            fix_keeper(side.coach, options.keeper_id)
            state.referee.keeper_ids[colour] = options.keeper_id or 0
            for robot_id, role in enumerate(options.roles):
                side.coach.fixed_roles[robot_id] = team.get_role_code(role)

        else:
            side.opponent.strategy = STRATEGIES[team]
        side.controllers[: len(robots)] = create_controllers(config)
        for robot_id, spec in enumerate(robots):
            slot = colour * MAX_ROBOTS + robot_id
            self.robots[slot] = options.true_robots.get(robot_id, spec)
            add_robot(state.bodies, slot, self.robots[slot], self.setup.ball)

    def _get_home_playbook(self) -> Any:
        state = self._template if isinstance(self._template, MatchState) else self._template[0]
        return state.sides[0].playbook

    def set_home_formations(self, role_codes: bytearray) -> None:
        """Give home's later matches the formations of another playbook."""
        self._get_home_playbook().policy.formations[:] = role_codes

    def set_home_network(self, network: Network) -> None:
        """Give home's later matches `network`, which has the shape of the one that they have."""
        stored = self._get_home_playbook().network
        for name in ("shifts", "multipliers", "biases", "weights"):
            values = getattr(network, name)
            getattr(stored, name)[: len(values)] = values

    def get_side_configs(self, home_name: str, away_name: str) -> list[SideConfig]:
        """Return both sides' configurations with these display names."""
        home, away = self.side_configs
        return [replace(home, name=home_name), replace(away, name=away_name)]

    def allocate_states(self, match_count: int) -> Records:
        """Return one array for the states of several matches, which kernels can read together."""
        assert not isinstance(self._template, MatchState)
        return np.zeros(match_count, self._template.dtype)

    def create_state_array(
        self, destination: Records | None = None, source: StateArray | None = None
    ) -> StateArray:
        """Copy `source`, or the initial state, into `destination` or a new array, and return it."""
        if isinstance(self._template, MatchState):
            return [copy.deepcopy(self._template if source is None else source[0])]
        assert not isinstance(source, list)
        # A copy of the bytes is far quicker than one of the fields.
        data = (self._template if source is None else source).view(np.uint8)
        if destination is None:
            destination = data.copy().view(self._template.dtype)
        else:
            destination.view(np.uint8)[:] = data
        for config in self.side_configs:
            if config.team and config.team.own_roles:  # an address is valid in one process only
                address = compile_dispatcher(config.team.own_roles.file).address
                destination[0].sides[config.colour].playbook.dispatch_custom_role = address
        return destination
