"""Schedules a strategy's calls in live play, without ever waiting. Callers supply the time."""

import logging
from collections.abc import Sequence

from ..control.live_side import LiveSide
from ..errors import FieldsideError
from ..specs import Setup
from ..tracking.team_view import TeamView, update_team_view
from ..tracking.tracker import Tracker
from .executor import CommandExecutor
from .messages import LATE_S, Reply
from .process import StrategyProcess
from .state import State, build_state

logger = logging.getLogger(__name__)

_RADIO_WAIT_S = 0.01  # after this, a frame leaves with the previous commands
_LOCKSTEP_WAIT_S = 0.25  # for a simulator that sends no frame meanwhile
_HANG_TIMEOUT_S = 5.0
_FIRST_CALL_TIMEOUT_S = 120.0  # a library may compile or load a model on first use
_EXIT_TIMEOUT_S = 2.0


class LiveStrategy:
    """Gives `process` the newest camera frame whenever it is idle, and `side` its commands."""

    def __init__(self, process: StrategyProcess, side: LiveSide, setup: Setup) -> None:
        assert side.config.team
        self._process, self._side, self._role_codes = process, side, side.config.team.role_codes
        self._executor = CommandExecutor(side.config.team, setup, side.config.robots)
        self._view, self.is_lockstep = TeamView(), False
        self.is_ready = False  # `play` has returned once
        self.is_awaited = False  # the next frame should wait for the current call
        self._is_late = self._has_new_frame = self._has_returned = False
        self._state: State | None = None  # of the current call
        self._called_at_s = 0.0
        self._late_location = ""
        self._logged_locations: set[str] = set()

    @property
    def fault(self) -> str:
        """A description of the current fault, or an empty string."""
        return f"a late reply from {self._process.name}" if self._is_late and self.is_ready else ""

    @property
    def is_running(self) -> bool:
        """Whether a call is in progress, and its reply is worth polling for."""
        return self.is_awaited or (self._state is not None and not self._is_late)

    def record_frame(self) -> None:
        """Request a call for the camera frame that has just been tracked."""
        self._has_new_frame = True

    def _get_timeout_s(self) -> float:
        return _HANG_TIMEOUT_S if self.is_ready else _FIRST_CALL_TIMEOUT_S

    def receive_commands(self, now_s: float) -> None:
        """Apply any reply, and update `fault`. Raise FieldsideError if the strategy has failed."""
        state, elapsed_s = self._state, now_s - self._called_at_s
        is_world_paused = self.is_lockstep and not self._has_new_frame
        limit_s = _LOCKSTEP_WAIT_S if is_world_paused else LATE_S
        while reply := self._process.receive_reply():
            kind, value = reply
            if kind is Reply.LATE:
                self._late_location = value
            elif state:
                self._executor.apply_commands(self._side, value, state)
                self._state, self._has_returned = None, True
        if state is None:
            return
        is_late = elapsed_s > limit_s
        if is_late and self._late_location and self._late_location not in self._logged_locations:
            self._logged_locations.add(self._late_location)
            logger.warning(
                "%s: play was still running after %.0f ms, so the robots are stopped.",
                self._late_location,
                1000 * limit_s,
            )
        if self._state is None:
            self._is_late = is_late
            self.is_ready |= not is_late
        elif elapsed_s > self._get_timeout_s() + _EXIT_TIMEOUT_S:  # such as a suspended process
            location = self._late_location or self._process.name
            raise FieldsideError(f"{location}: the strategy gave no reply for {elapsed_s:.0f} s")
        else:
            self._is_late |= is_late

    def start_call(
        self, tracker: Tracker, time_s: float, age_s: float, goals: Sequence[int], now_s: float
    ) -> None:
        """If one is due, start a call on the world `age_s` after `time_s`. Update `is_awaited`."""
        side, view = self._side, self._view
        if self._has_new_frame and self._state is None:
            view.is_yellow, view.direction = side.team_view.is_yellow, side.team_view.direction
            update_team_view(view, tracker, time_s + age_s)
            robot_counts = len(side.config.robots), side.coach.robots_per_side
            score = goals[side.colour], goals[1 - side.colour]
            self._state = build_state(time_s, view, side, self._role_codes, robot_counts, score)
            self._has_new_frame, self._called_at_s, self._late_location = False, now_s, ""
            self._process.send_state(self._state, self._get_timeout_s())
        wait_s = _LOCKSTEP_WAIT_S if self.is_lockstep else _RADIO_WAIT_S
        if self.is_lockstep and not (self.is_ready or self._has_new_frame):
            wait_s = _FIRST_CALL_TIMEOUT_S  # no robot has moved yet
        is_pending = self._state is not None and now_s - self._called_at_s <= wait_s
        self.is_awaited = is_pending and not self._has_returned
        self._has_returned = False
