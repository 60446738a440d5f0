"""A side in a simulated match whose robots a strategy commands."""

from dataclasses import dataclass

from ...host.specs import Setup
from ...host.strategy.executor import CommandExecutor
from ...host.strategy.script import Script, Strategy
from ...host.strategy.state import build_state
from ...host.teams.side_config import SideConfig
from ...host.teams.team import Team
from ..physics.dynamics import TICK_S
from .loop import MatchState


@dataclass(frozen=True)
class ScriptedTeam:
    """A strategy, and the team that plays the robots for which it returns None."""

    script: Script
    team: Team


class ScriptedSide:
    """Runs a script for one side. Each match loads its own, so no state passes between them."""

    def __init__(self, script: Script, config: SideConfig, setup: Setup) -> None:
        assert config.team
        self._colour, self._role_codes = config.colour, config.team.role_codes
        self._executor = CommandExecutor(config.team, setup, config.robots)
        self._strategy = Strategy(script, tuple(self._role_codes))

    def update_commands(self, match_state: MatchState) -> None:
        """Call `play` on the side's latest view, and store its result for the next frame."""
        colours = self._colour, 1 - self._colour
        side = match_state.sides[self._colour]
        state = build_state(
            int(match_state.ticks) * TICK_S,
            side.team_view,
            side,
            self._role_codes,
            [match_state.sides[colour].robot_count for colour in colours],
            [match_state.referee.goals[colour] for colour in colours],
        )
        self._executor.apply_commands(side, self._strategy.compute_commands(state), state)
