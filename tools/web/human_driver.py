"""The team `human`: converts the page's keys and gamepad to one robot's wheel speeds."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from ...host.control.controller_group import Wheels
from ...host.control.pipeline import TeamPipeline
from ...host.specs import Setup
from ...host.strategy.executor import CommandExecutor
from ...host.strategy.state import State
from ...host.teams.loader import HUMAN_TEAM
from ...host.teams.side_config import SideConfig

INPUT_TIMEOUT_S = 0.25  # the page repeats a held control every 50 ms
_MAX_SPIN_RAD_S = 14.0
_Axis = Annotated[float, Field(ge=-1, le=1)]


class _DriveInput(BaseModel):
    colour: int
    id: int
    forward: _Axis = 0
    turn: _Axis = 0  # positive is anticlockwise
    kick: bool = False


class HumanDriver:
    """Drives one robot of `config`'s side. Its team plays the others."""

    def __init__(self, config: SideConfig, setup: Setup) -> None:
        assert config.team
        self._robots = config.robots
        self._executor = CommandExecutor(config.team, setup, config.robots)
        # Robot 1 takes the restarts.
        self._input = _DriveInput(colour=config.colour, id=min(1, len(config.robots) - 1))
        self._received_at_s = -math.inf

    @property
    def colour(self) -> int:
        """The colour of the side."""
        return self._input.colour

    def describe_selection(self) -> dict[str, int]:
        """Return the side's colour and size, and the id of the driven robot, for the page."""
        return {"colour": self.colour, "id": self._input.id, "robot_count": len(self._robots)}

    def handle_input(self, payload: Any, now_s: float) -> None:
        """Store a "drive" command's `payload`, unless it is invalid or for another side."""
        try:
            drive_input = _DriveInput.model_validate(payload)
        except ValidationError:
            return
        if drive_input.colour == self.colour and 0 <= drive_input.id < len(self._robots):
            self._input, self._received_at_s = drive_input, now_s

    def _compute_wheels(self, now_s: float) -> Wheels:
        if now_s - self._received_at_s > INPUT_TIMEOUT_S:
            return Wheels(0, 0)
        robot = self._robots[self._input.id]
        turn_m_s = self._input.turn * min(_MAX_SPIN_RAD_S * robot.track_m / 2, robot.top_speed_m_s)
        forward_m_s = self._input.forward * (robot.top_speed_m_s - abs(turn_m_s))
        return Wheels(forward_m_s - turn_m_s, forward_m_s + turn_m_s, self._input.kick)

    def update_pipeline(self, pipeline: TeamPipeline, now_s: float) -> None:
        """Make `pipeline`'s frames carry the input, or zero speeds once it has timed out."""
        commands = [*[None] * self._input.id, self._compute_wheels(now_s)]
        self._executor.apply_commands(pipeline, commands, State(now_s, None, ()))


def create_human_drivers(configs: Sequence[SideConfig], setup: Setup) -> list[HumanDriver]:
    """Return a driver for each of `configs` that is named `human`."""
    return [HumanDriver(config, setup) for config in configs if config.name.lower() == HUMAN_TEAM]
