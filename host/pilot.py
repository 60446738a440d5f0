"""A team as a function from detections to wheel speeds, for any other simulator."""

import copy
import math
from os import PathLike
from typing import Any

import numpy as np

from ..robot.world import BALL, FIRST_OPPONENT, MAX_ROBOTS, PLAY
from .config.settings import Settings
from .control.coach import set_game_state, set_restart
from .control.controller_group import ControllerGroup, Wheels, get_wheel_speeds
from .control.factories import create_playbook, load_formations
from .control.packet_builder import Packet
from .control.pipeline import TeamPipeline, configure_pipeline, process_frame
from .copying import DeepCopyMixin
from .custom_roles.faults import raise_on_role_fault
from .errors import FieldsideError, format_validation_error
from .formations import fit_formations
from .learning.sarsa import create_weights_and_traces
from .recording.world_snapshot import STATE_NAMES
from .strategy.state import RESTART_NAMES, Body, State
from .teams.loader import DEFAULT_TEAM, TeamSource, load_team
from .teams.side_config import SideConfig
from .teams.team import Team
from .tracking.tracker import DetectionBuffer, Tracker, add_detection, update_tracks

_TEAM_NUMBER = 0
_MAX_GAP_S = 1.0
_MAX_CONSECUTIVE_GAPS = 2  # more suggests that the time is not in seconds
_MAX_DISTANCE_M = 10
_OFF_PITCH_M = 0.1  # beyond the walls and the backs of the goals


def _get_choice_index(name: str, value: str | None, choices: tuple[str | None, ...]) -> int:
    if value not in choices:
        raise FieldsideError(f"{name} must be one of {choices}, got {value!r}")
    return choices.index(value)


class Pilot(DeepCopyMixin):
    """The tracker, the coach, the radio's frames and each robot's controller, in one call.

    `team` and `pitch` are as for `load_team`.
    """

    def __init__(
        self, team: TeamSource = DEFAULT_TEAM, latency_ms: int = 0, *, pitch: str | None = None
    ) -> None:
        if not isinstance(team, Team | str | PathLike):
            raise FieldsideError(f"team must be a Team, a name or a path, got {team!r:.60}")
        if pitch or not isinstance(team, Team):
            team = load_team(team, Settings(), pitch, must_be_playable=False)
        self._team = team
        try:
            self._latency_ms = team.setup.link.replace_fields(latency_ms=latency_ms).latency_ms
        except ValueError as error:
            cause = format_validation_error(error)
            raise FieldsideError(f"{cause}; give whole milliseconds") from None
        self._memory = create_weights_and_traces(np.zeros(1))
        self._detections, self._packet = DetectionBuffer(), Packet()
        self.reset()

    def __getstate__(self) -> dict[str, Any]:
        pipeline = copy.copy(self._pipeline)
        del pipeline.playbook  # pickle cannot import a user's roles
        return vars(self) | {"_pipeline": pipeline}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._pipeline.playbook = create_playbook(self._team, self._team.setup)

    def reset(self) -> None:
        """Clear all state. Call it after the ball and robots have been repositioned."""
        robots = tuple(map(self._team.setup.get_robot, range(MAX_ROBOTS)))
        config = SideConfig("", self._team, 0, _TEAM_NUMBER, robots, is_wired=False)
        self._controller_group = ControllerGroup(config, self._team.setup)
        self._tracker, self._pipeline = Tracker(), TeamPipeline()
        configure_pipeline(self._pipeline, config, self._team.setup, 1)
        self._pipeline.broadcast.age_ms = self._latency_ms
        self._pipeline.coach.state = PLAY
        self._started_s = self._latest_s = math.nan
        self._gap_count = 0

    def _convert_body(self, slot: int, values: Any) -> Body:
        try:
            body = Body(*map(float, values))
        except TypeError, ValueError:
            raise FieldsideError(
                f"expected Body(x_m, y_m, heading_rad) or None, got {values!r:.60}"
            ) from None
        if not (
            math.hypot(body.x_m, body.y_m) < _MAX_DISTANCE_M and math.isfinite(body.heading_rad)
        ):
            raise FieldsideError(f"{body} is not on a pitch; give metres and radians")
        pitch = self._team.setup.pitch
        excess_m = max(
            abs(body.x_m) - pitch.length_m / 2 - pitch.goal_depth_m,
            abs(body.y_m) - pitch.width_m / 2,
        )
        if excess_m > _OFF_PITCH_M and not FIRST_OPPONENT <= slot < BALL:
            raise FieldsideError(
                f"{'the ball' if slot == BALL else f'robot {slot}'} at ({body.x_m:.2f}, "
                f"{body.y_m:.2f}) is outside the team's pitch, {pitch.name}, which is "
                f"{pitch.length_m} by {pitch.width_m} m around (0, 0); give load_team your pitch "
                "or config, or give None for an object that is out of play"
            )
        return body

    def _advance_clock(self, time_s: float) -> None:
        """Reset after a gap or a step back in time."""
        if not math.isfinite(time_s):
            raise FieldsideError(f"time_s must be finite, got {time_s}")
        step_s = time_s - self._latest_s
        gap_count = self._gap_count + 1 if step_s >= _MAX_GAP_S else 0
        if gap_count > _MAX_CONSECUTIVE_GAPS:
            raise FieldsideError(
                f"time_s advanced by {step_s:g} in one step; give seconds, not milliseconds, and "
                "step at least 20 times a second"
            )
        if not 0 <= step_s <= _MAX_GAP_S:
            self.reset()
            self._started_s = time_s
        self._latest_s, self._gap_count = time_s, gap_count

    def _apply_referee_state(self, state: State) -> None:
        coach = self._pipeline.coach
        game_state = _get_choice_index("referee", state.referee, STATE_NAMES)
        restart_type = _get_choice_index("restart", state.restart, RESTART_NAMES)
        _get_choice_index("taker", state.taker, (None, "ours", "theirs"))
        if game_state != coach.state:
            set_game_state(coach, self._memory, game_state)
        set_restart(coach, restart_type, state.taker == "ours")

    def _fill_detection_buffer(self, state: State) -> None:
        if max(len(state.ours), len(state.theirs)) > MAX_ROBOTS:
            raise FieldsideError(
                f"ours and theirs hold {len(state.ours)} and {len(state.theirs)} robots; "
                f"a side has at most {MAX_ROBOTS} robots"
            )
        detections = self._detections
        detections.time_s, detections.count = state.time_s - self._started_s, 0
        bodies_by_slot = (
            *enumerate(state.ours),
            *enumerate(state.theirs, FIRST_OPPONENT),
            (BALL, state.ball),
        )
        for slot, values in bodies_by_slot:
            if values is None:
                continue
            body = self._convert_body(slot, values)
            add_detection(detections, slot, body.x_m, body.y_m, body.heading_rad)

    def step(self, state: State) -> list[Wheels]:
        """Return `Wheels` for each of `state.ours`. Velocities are estimated here."""
        if not isinstance(state, State):
            raise FieldsideError(f"step takes a State(time_s, ball, ours), got {state!r:.60}")
        self._advance_clock(state.time_s)
        self._apply_referee_state(state)
        self._fill_detection_buffer(state)
        pipeline, packet, time_s = self._pipeline, self._packet, self._detections.time_s
        pipeline.coach.robots_per_side = max(len(state.ours), len(state.theirs), 1)
        if self._team.own_roles:
            formations = fit_formations(self._team.formations, len(state.ours))
            load_formations(pipeline.playbook, self._team, formations)
        now_ms = round(1000 * time_s)
        update_tracks(self._tracker, self._detections)
        process_frame(pipeline, self._tracker, time_s, self._memory, packet, now_ms, False)
        controllers = self._controller_group.controllers[: len(state.ours)]
        self._controller_group.run_tick(
            bytes(packet.buffer[: packet.length]), now_ms, (1 << len(controllers)) - 1
        )
        raise_on_role_fault(self._team, controllers)
        return [get_wheel_speeds(controller) for controller in controllers]
