"""The interlock that permits motion: the operator, the referee and any fault can each halt."""

import logging

from ...robot.world import HALT, KICK_OFF, PLACE, PLAY
from ..control.live_side import LONG_FAULT_S
from ..league.referee_packets import RefereeCommand

logger = logging.getLogger(__name__)


class MotionInterlock:
    """Permits play only while none of the three halts it. Logs each halt and each fault."""

    def __init__(self, start: bool, has_referee: bool, has_real_robots: bool = True) -> None:
        self.has_real_robots = has_real_robots
        self.has_started = False  # the operator has pressed g
        self._can_join_unconfirmed = start or not has_real_robots
        self.has_referee = has_referee
        self.has_referee_command = False
        self.referee_command = RefereeCommand(PLAY if start and not has_referee else HALT)
        self.hold_reason = ""  # of a halt that only the operator clears
        self.fault = ""
        self._fault_since_s = 0.0
        self._logged_reasons: set[str] = set()

    @property
    def state(self) -> int:
        """HALT, PLACE or PLAY."""
        return HALT if self.hold_reason or self.fault else self.referee_command.state

    def handle_referee_command(self, command: RefereeCommand) -> None:
        """Adopt `command`. If the first one shows a match in progress, wait for the operator."""
        if command.is_in_progress and not (self._can_join_unconfirmed or self.has_started):
            self.hold_play("after joining a game in progress")
        if command.state == HALT != self.referee_command.state:
            logger.info("HALT by the referee.")
        self._can_join_unconfirmed = True
        self.has_referee_command = True
        self.referee_command = command

    def halt_play(self) -> None:
        """Halt at the operator's command, which replaces any displayed reason."""
        self.hold_reason = ""
        self.hold_play("by the operator")

    def hold_play(self, reason: str) -> None:
        """Halt until the operator starts play. An earlier `hold_reason` is not replaced."""
        self.hold_reason = self.hold_reason or reason
        if reason not in self._logged_reasons:
            self._logged_reasons.add(reason)
            logger.warning("HALT %s.", reason)

    def handle_referee_timeout(self) -> None:
        """Halt, and let the operator replace the referee."""
        self.has_referee_command, self.referee_command = False, RefereeCommand(HALT)
        self.hold_play("after losing the referee")

    def start_play(self) -> None:
        """Clear the hold, and resume unless a referee is in control."""
        self.hold_reason, self.has_started = "", True
        self._logged_reasons.clear()
        self.resume_play()

    def resume_play(self) -> None:
        """Play if no referee command has arrived, since VSSReferee never repeats a missed one."""
        if not self.has_referee_command:
            self.referee_command = RefereeCommand(PLAY)

    def line_up_robots(self, taker: int) -> None:
        """Request kick-off poses for colour `taker`, unless a referee is in control."""
        if not self.has_referee_command:
            self.referee_command = RefereeCommand(PLACE, KICK_OFF, taker)

    def update_fault(self, fault: str, since_s: float, now_s: float) -> None:
        """Set the current fault, or clear it if `fault` is empty.

        A long fault also holds play, because a robot may have been picked up during it.
        """
        if fault and not self.fault:
            self._fault_since_s = since_s
        if (fault or self.fault) and now_s - self._fault_since_s > LONG_FAULT_S:
            self.hold_play(f"after {fault or self.fault}")
        previous, self.fault = self.fault, fault
        if previous not in ("", fault):
            logger.info("Fault ended after %.1f s: %s.", now_s - self._fault_since_s, previous)
        if fault not in ("", previous):
            logger.warning("HALT on a fault: %s.", fault)

    def describe_state(self) -> str:
        """Return the state for the status line, with the reason for a halt."""
        if self.fault:
            return f"HALT: {self.fault}"
        if self.hold_reason:
            return f"HALT {self.hold_reason}; press g"
        if self.state == HALT:
            return "HALT by the referee" if self.has_referee_command else "HALT; press g"
        return "PLACE" if self.state == PLACE else "PLAY"
