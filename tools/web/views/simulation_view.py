"""A simulated match on the live page."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from ....host.live.status import STOP_REASONS
from ....host.tracking.detections import COLOURS
from ....robot.world import KICK_OFF, PLAY
from ....sim.match.match import Match, Phase
from ....sim.match.recording import capture_world_snapshot
from ....sim.physics.dynamics import TICK_S
from ..human_driver import HumanDriver
from ..publisher import Publisher

COMMANDS = ("halt", "go", "change_ends", "blue_scored", "yellow_scored", "nobody_scored")
_RESTART_NAMES = ("", "kick-off", "penalty", "goal kick", "free ball", "free kick")


class SimulationView:
    """Publishes a simulated match, and applies the page's commands to it."""

    def __init__(self, publisher: Publisher, drivers: Sequence[HumanDriver] = ()) -> None:
        self._publisher, self._drivers = publisher, drivers
        self._due_at_s = 0.0
        self._goals = (0, 0)
        self._last_scorer: int | None = None

    def _reassign_last_goal(self, match: Match, scorer: int | None) -> None:
        """Give the last goal to colour `scorer`, or annul it if that is None."""
        if self._last_scorer is not None:
            match.add_goals(self._last_scorer, -1)
        if scorer is not None:
            match.add_goals(scorer, 1)
        self._last_scorer, self._goals = scorer, match.goals

    def _build_state_message(self, match: Match) -> dict[str, Any]:
        state = match.state
        status = (
            "PLAY"
            if state.sides[0].coach.state == PLAY
            else _RESTART_NAMES[state.referee.restart.restart_type]
        )
        robots = [
            {
                "colour": COLOURS[colour],
                "id": robot_id,
                "link": STOP_REASONS[side.controllers[robot_id].stopped_by],
                "lost_frames": int(side.controllers[robot_id].lost_frames),
            }
            for colour, side in enumerate(state.sides)
            for robot_id in range(side.robot_count)
        ]
        return {
            "world": capture_world_snapshot(state, match.factory.side_configs)
            | {"time_s": match.played_s},
            "status": "HALT by the operator" if match.phase == Phase.HALTED else status.upper(),
            "robots": robots,
            "humans": [driver.describe_selection() for driver in self._drivers],
        }

    def update(self, match: Match) -> None:
        """Apply pending commands and publish the state if due. Call it after each tick."""
        if match.goals != self._goals:
            scorers = [colour for colour in range(2) if match.goals[colour] > self._goals[colour]]
            self._last_scorer, self._goals = scorers[0] if scorers else None, match.goals
        handlers: dict[str, Callable[[], object]] = {
            "halt": match.halt_play,
            "go": match.resume_play,
            "change_ends": lambda: match.call_restart(KICK_OFF, 0, change_ends=True),
            "blue_scored": lambda: self._reassign_last_goal(match, 0),
            "yellow_scored": lambda: self._reassign_last_goal(match, 1),
            "nobody_scored": lambda: self._reassign_last_goal(match, None),
        }
        now_s = time.monotonic()
        for name, payload in self._publisher.receive_commands():
            if name in handlers:
                handlers[name]()
            for driver in self._drivers if name == "drive" else ():
                driver.handle_input(payload, now_s)
        for driver in self._drivers:
            driver.update_pipeline(match.state.sides[driver.colour], now_s)
        if self._publisher.try_start_update():
            self._publisher.publish("state", self._build_state_message(match))

    def update_in_real_time(self, match: Match) -> None:
        """Call `update`, then sleep until the tick's real time has passed."""
        self.update(match)
        self._due_at_s = max(self._due_at_s + TICK_S, time.monotonic())
        time.sleep(max(self._due_at_s - time.monotonic(), 0))
