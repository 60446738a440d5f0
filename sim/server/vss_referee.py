"""VSSReferee's sequence of commands: foul, time to place, STOP, GAME_ON, in each half."""

from collections.abc import Callable

from ...host.league.referee_packets import SHOOT_OUT_HALF, RefereeCommand, encode_vss
from ...robot.world import FREE_BALL, HALT, KICK_OFF, PLACE, PLAY
from ..match.match import Match, Phase
from ..physics.dynamics import TICK_S
from .placement_requests import PlacementRequests
from .shoot_out import ShootOut

_STOP_TICKS = 40
_RESEND_TICKS = 40


class RefereeStateMachine:
    """The external referee of a served match.

    With `overtime_half_s`, a draw leads to two halves of that length, and then to a shoot-out.
    """

    def __init__(
        self,
        match: Match,
        placing_s: float,
        change_ends: bool,
        send: Callable[[bytes], object],
        overtime_half_s: float | None = None,
    ) -> None:
        self.command = RefereeCommand(PLAY, half=1)
        self._match, self._send = match, send
        self._placing_ticks = round(placing_s / TICK_S)
        self._changes_ends = change_ends
        self._overtime_half_ticks = round((overtime_half_s or 0) / TICK_S)
        self._half_start_ticks, self._half_time_ticks = 0, int(match.state.full_time_ticks) // 2
        self._ticks_in_phase = 0
        self._was_halted = False
        self._placements = PlacementRequests(match)
        self._shoot_out: ShootOut | None = None

    def _send_command(self, command: RefereeCommand) -> None:
        self.command, self._ticks_in_phase = command, 0
        self.resend_command()

    def resend_command(self) -> None:
        """Send the current command again, or STOP while the match is halted."""
        ticks = self._match.state.played_ticks - self._half_start_ticks
        command = (
            RefereeCommand(HALT, half=self.command.half)
            if self._match.phase == Phase.HALTED
            else self.command
        )
        self._send(encode_vss(command, ticks * TICK_S))

    def send_game_over(self) -> None:
        """Send the final HALT."""
        self._send(encode_vss(RefereeCommand(HALT, half=self.command.half), 0, is_over=True))

    def handle_placement(self, data: bytes) -> None:
        """Store the poses that a team requests for the pending restart."""
        if self.command.state == PLACE:
            self._placements.store_request(data)

    def _apply_placements(self) -> None:
        if self._shoot_out:
            self._shoot_out.restore_robots()
        self._placements.place_robots()
        if self._shoot_out:
            self._shoot_out.remove_other_robots()

    def _is_next_half_due(self) -> bool:
        match = self._match
        if self.command.half % 2:
            is_half_time = match.state.played_ticks >= self._half_time_ticks
            return bool(is_half_time) and match.phase == Phase.PLAYING
        return match.is_over and self._overtime_half_ticks > 0 and match.goals[0] == match.goals[1]

    def _start_half(self, half: int) -> None:
        match = self._match
        self._half_start_ticks = int(match.state.played_ticks)
        if half == SHOOT_OUT_HALF:
            self._shoot_out = ShootOut(match)
            self._shoot_out.call_kick()
        else:
            if half % 2:
                self._half_time_ticks = self._half_start_ticks + self._overtime_half_ticks
                match.set_full_time(self._half_time_ticks + self._overtime_half_ticks)
            match.call_restart(KICK_OFF, taker=1 - half % 2, change_ends=self._changes_ends)
        self._send_restart(half)

    def _end_kick(self, shoot_out: ShootOut) -> None:
        if shoot_out.is_decided:
            self._match.set_full_time(int(self._match.state.played_ticks))
        else:
            shoot_out.call_kick()
            self._send_restart(SHOOT_OUT_HALF)

    def _send_restart(self, half: int) -> None:
        state = self._match.state
        restart = state.referee.restart
        if restart.restart_type == FREE_BALL:
            quadrant = int(restart.end), int(restart.flank)
            self._send_command(RefereeCommand(PLACE, FREE_BALL, None, quadrant, half))
        else:
            self._send_command(
                RefereeCommand(
                    PLACE, int(restart.restart_type), int(state.referee.taker), half=half
                )
            )

    def update(self) -> None:
        """Advance the sequence by one tick, sending any new command."""
        match, command = self._match, self.command
        if (match.phase == Phase.HALTED) != self._was_halted:
            self._was_halted = not self._was_halted
            self.resend_command()
        if self._was_halted:
            return
        self._ticks_in_phase += 1
        if command.state == PLAY and self._shoot_out and self._shoot_out.check_kick_end():
            self._end_kick(self._shoot_out)
        elif command.state == PLAY and not self._shoot_out and self._is_next_half_due():
            self._start_half(command.half + 1)
        elif command.state == PLAY and match.phase == Phase.AWAITING_REFEREE:
            self._send_restart(command.half)
        elif command.state == PLAY and self._ticks_in_phase >= _RESEND_TICKS:
            self._send_command(command)  # for a team that joins late
        elif command.state == PLACE and self._ticks_in_phase >= self._placing_ticks:
            self._apply_placements()
            self._send_command(RefereeCommand(HALT, half=command.half))
        elif command.state == HALT and self._ticks_in_phase >= _STOP_TICKS:
            match.start_play()
            self._send_command(RefereeCommand(PLAY, half=command.half))
