"""Schedules radio frames from camera frames and referee commands. Callers supply the time."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from ...robot.protocol.frame import AGE_STEP_MS, EXPIRED_AGE_STEPS
from ...robot.world import HALT, PLACE, PLAY
from ..control.live_side import LiveSide
from ..league.messages import MalformedPacketError
from ..league.referee_packets import SSL_TIMEOUT_S, SslReader, VssReader
from ..radio.output import Output
from ..strategy.live import LiveStrategy
from ..tracking.detections import DetectionFrame
from ..vision.vision_input import VisionInput
from .match.match_state import LiveMatchState

VISION_LOST_S = 0.3
_IDLE_PERIOD_S = 0.05
_STRATEGY_POLL_PERIOD_S = 0.001  # Windows cannot select on a pipe
_MAX_AGE_S = (EXPIRED_AGE_STEPS - 1) * AGE_STEP_MS / 1000  # robots reject an older camera frame
_MAX_DISPLAYED_AGE_S = 99.0


class LiveSession:
    """Runs in lockstep with a simulator's frames, or in real time over a radio."""

    def __init__(
        self,
        vision: VisionInput,
        match_state: LiveMatchState,
        sides: Sequence[LiveSide],
        output: Output,
        latency_ms: int,
    ) -> None:
        self.vision, self.match_state, self.sides, self.output = vision, match_state, sides, output
        # These two run only after the radio frame is sent, so that they cannot delay it.
        self.on_frame: list[Callable[[DetectionFrame, float], object]] = []
        self.on_packet: list[Callable[[LiveSide, bytes, int], object]] = []
        self.on_restart: list[Callable[[], object]] = []
        self.strategies: list[LiveStrategy] = []
        self._pending_callbacks: list[Callable[[], object]] = []
        self.frame_count = self.malformed_command_count = 0
        self.fresh_at_s: float | None = None
        self._latency_ms = self.age_ms = latency_ms
        self.is_vision_late = False
        self.referee_received_at_s: float | None = None
        self.referee_repeats = False  # its latest packet repeated the previous one
        self._referee_has_heartbeat = False
        self._arrived_at_s = self._captured_at_s = self._sent_at_s = -math.inf
        self._started_s: float | None = None
        self._last_snapshot: DetectionFrame | None = None
        self._has_new_frame = self._was_moving = self._owes_reply = False

    def add_strategy(self, strategy: LiveStrategy) -> None:
        """Call `strategy` on camera frames, and halt while it is late."""
        strategy.is_lockstep = self.output.is_lockstep
        self.strategies.append(strategy)

    def handle_frame(self, snapshot: DetectionFrame, now_s: float) -> None:
        """Track a camera frame that arrived at `now_s`.

        In lockstep, also send the reply, unless it needs a strategy's commands.
        """
        self._run_callbacks()  # of an earlier frame in the same burst
        self._check_faults(now_s)  # first, in case this process itself was suspended
        time_s = self.vision.track_frame(snapshot, now_s)
        if time_s is not None:
            self.frame_count += 1
            self._arrived_at_s, self._has_new_frame = now_s, True
            age_s = self._latency_ms / 1000
            if not self.output.is_lockstep:  # a simulator waits, or runs at its own speed
                age_s = max(age_s + self.vision.clock.lag_s, snapshot.age_s)
            self._captured_at_s = max(self._captured_at_s, now_s - age_s)
            self.is_vision_late = now_s - self._captured_at_s > _MAX_AGE_S
            # With no clock, identical frames are the only sign of a frozen camera.
            is_frozen = snapshot.timestamp_s is None and snapshot == self._last_snapshot
            is_stale = is_frozen and (self._was_moving or self.match_state.interlock.fault)
            if not (is_stale or self.is_vision_late):
                self.fresh_at_s = now_s
            self._last_snapshot = snapshot
            self.match_state.observe_frame()
            for strategy in self.strategies:
                strategy.record_frame()
            self._pending_callbacks += (
                partial(callback, snapshot, time_s) for callback in self.on_frame
            )
        if self.output.is_lockstep and self.strategies:
            self._owes_reply = True
        elif self.output.is_lockstep:
            self._check_faults(now_s)
            self._send_packets(now_s)

    def _run_callbacks(self) -> None:
        callbacks, self._pending_callbacks = self._pending_callbacks, []
        for callback in callbacks:
            callback()

    def handle_referee_packet(
        self, reader: VssReader | SslReader, data: bytes, now_s: float
    ) -> None:
        """Decode and apply a referee packet. A malformed packet is counted and dropped."""
        try:
            command = reader.decode_command(data, now_s)
        except MalformedPacketError:
            self.malformed_command_count += 1
            return
        if not command:
            return
        self.referee_received_at_s = now_s
        is_new = self.match_state.handle_referee_command(command)
        is_ssl = isinstance(reader, SslReader)
        # VSSReferee may send HALT after STOP, which is no heartbeat.
        self.referee_repeats = not is_new and (is_ssl or command.state == PLAY)
        self._referee_has_heartbeat |= self.referee_repeats and is_ssl
        if is_new:
            self._check_faults(now_s)
            self.request_placements()

    def request_placements(self) -> None:
        """Run `on_restart` if the referee is waiting for the teams to line up."""
        match_state = self.match_state
        interlock = match_state.interlock
        is_placing = interlock.has_referee_command and interlock.referee_command.state == PLACE
        # Poses for the wrong end would collide with the opponents', which halts VSSReferee.
        if is_placing and not match_state.has_assumed_ends:
            for callback in self.on_restart:
                callback()

    def _check_faults(self, now_s: float) -> None:
        """Update the interlock. Missing vision is not a fault before the first frame."""
        faults = (self.output.fault, *(strategy.fault for strategy in self.strategies))
        fault, since_s = next(filter(None, faults), ""), now_s
        if self.fresh_at_s is not None and now_s - self.fresh_at_s > VISION_LOST_S:
            is_late = self.is_vision_late and now_s - self._arrived_at_s <= VISION_LOST_S
            fault, since_s = "late vision" if is_late else "losing the vision", self.fresh_at_s
        referee_idle_s = now_s - (self.referee_received_at_s or 0)
        if self._referee_has_heartbeat and referee_idle_s > SSL_TIMEOUT_S:
            self._referee_has_heartbeat = False
            self.match_state.interlock.handle_referee_timeout()
        self.match_state.interlock.update_fault(fault, since_s, now_s)
        is_ready = self.output.is_ready and all(strategy.is_ready for strategy in self.strategies)
        self.match_state.update_state(is_ready and self.fresh_at_s is not None)

    def _build_packet(self, side: LiveSide, now_s: float, now_ms: int) -> bytes:
        time_s, restart = self.vision.clock.time_s, self.match_state.restart
        self.age_ms = round(1000 * min(now_s - self._captured_at_s, _MAX_DISPLAYED_AGE_S))
        packet = side.encode_packet(self.vision.tracker, time_s, restart, now_ms, self.age_ms)
        self._pending_callbacks += (
            partial(callback, side, packet, now_ms) for callback in self.on_packet
        )
        return packet

    def _read_frame_clock_ms(self, now_s: float) -> int:
        if self._started_s is None:
            self._started_s = now_s
        # A simulator may run at any speed, so there the time is that of its frames.
        is_lockstep = self.output.is_lockstep
        return round(1000 * (self.vision.clock.time_s if is_lockstep else now_s - self._started_s))

    def _send_packets(self, now_s: float) -> None:
        now_ms = self._read_frame_clock_ms(now_s)
        self._was_moving = self.match_state.state != HALT
        self._has_new_frame, self._owes_reply, self._sent_at_s = False, False, now_s
        self.output.send_packets(
            lambda side: self._build_packet(side, now_s, now_ms), self._was_moving, now_s, now_ms
        )
        for side in self.sides:
            side.decide_roles(now_ms)

    def _get_next_send_time_s(self) -> float:
        is_halted = self.match_state.state == HALT
        is_new_halt = is_halted and self._was_moving
        if not is_new_halt and any(strategy.is_awaited for strategy in self.strategies):
            return math.inf
        if self.output.is_lockstep:
            fault = self.match_state.interlock.fault
            is_vision_lost = fault and self._sent_at_s - self._arrived_at_s < 1
            if self._owes_reply or (is_new_halt and fault):
                return 0.0
            return self._sent_at_s + 5 * _IDLE_PERIOD_S if is_vision_lost else math.inf
        send_time_s = self.output.get_send_time_s(is_new_halt)
        if self._has_new_frame or is_new_halt:
            return send_time_s
        return max(send_time_s, self._sent_at_s + _IDLE_PERIOD_S) if is_halted else math.inf

    def update_output(self, now_s: float) -> float:
        """Send any due frame and read replies. Call after any input, or by the returned time."""
        for strategy in self.strategies:
            if self._owes_reply and strategy.is_awaited and not strategy.is_ready:
                self.fresh_at_s = now_s  # the simulator is waiting for us, so it is not lost
            strategy.receive_commands(now_s)
        self._check_faults(now_s)
        for strategy in self.strategies:
            age_s = min(now_s - self._captured_at_s, _MAX_AGE_S)
            goals = self.match_state.scorekeeper.goals
            strategy.start_call(self.vision.tracker, self.vision.clock.time_s, age_s, goals, now_s)
        if now_s >= self._get_next_send_time_s():
            self._send_packets(now_s)
        self._run_callbacks()
        self.output.read_status_frames(now_s)
        is_polling = any(strategy.is_running for strategy in self.strategies)
        period_s = _STRATEGY_POLL_PERIOD_S if is_polling else _IDLE_PERIOD_S / 2
        return min(self._get_next_send_time_s(), now_s + period_s)

    def send_halt(self, now_s: float) -> None:
        """Send a halt at shutdown. It does not use the tracker, which may have failed."""
        now_ms = self._read_frame_clock_ms(now_s)
        self.output.send_packets(lambda side: side.encode_halt_packet(now_ms), True, now_s, now_ms)
