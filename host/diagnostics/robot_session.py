"""The loop of `doctor` and `drive`: sends one robot's wheel command, and collects camera frames."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...robot.numeric.arrays import zeros
from ...robot.protocol.command_frames import RAW_DUTY_BIT, encode_wheels
from ...robot.world import HALT, MAX_ROBOTS, PLAY
from ..control.live_side import LiveSide
from ..control.packet_builder import Packet, begin_packet, get_frame_seed
from ..errors import FieldsideError
from ..live.session import VISION_LOST_S
from ..radio.duty_output import DutyOutput
from ..radio.output import Output
from ..tracking.detections import DetectionFrame
from ..vision.clock_sync import ClockSync
from ..vision.sources import Source

_POLL_PERIOD_S = 0.001
_SEND_PERIOD_S = 0.04
_FINAL_HALT_S = 0.2
Duty = tuple[int, int]


class TimedFrame(NamedTuple):
    """A snapshot with its arrival time."""

    arrival_s: float
    snapshot: DetectionFrame


class RobotSession:
    """Drives one robot of `side` at a time. `clock` and `sleep` are replaceable for tests."""

    def __init__(
        self,
        source: Source | None,
        radio: Output | None,
        side: LiveSide,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self.side, self.radio = side, radio
        self.changed_at_s = 0.0  # when the latest duty was first sent
        self.uses_raw_duty = True  # otherwise, commands are thousandths of the top speed
        self._is_silent = False
        self.on_frame: list[Callable[[TimedFrame], object]] = []
        self.on_packet: list[Callable[[bytes, int], object]] = []  # with its time in milliseconds
        self._pending_callbacks: list[Callable[[], object]] = []
        self._source, self._clock, self._sleep = source, clock, sleep
        self._command: tuple[int, Duty] | None = None
        self._started_s = self._sent_at_s = clock()
        self._last_snapshot: DetectionFrame | None = None
        self._vision_clock = ClockSync()

    def _build_packet(self, now_ms: int, side: LiveSide) -> bytes:
        packet, (left, right) = Packet(), (zeros(MAX_ROBOTS) for _ in range(2))
        if self._command:
            robot_id, (left[robot_id], right[robot_id]) = self._command
        begin_packet(side.broadcast, packet, PLAY if self._command else HALT, 0, now_ms)
        header, seed = side.broadcast.header, get_frame_seed(side.broadcast)
        flags = RAW_DUTY_BIT if self.uses_raw_duty else 0
        end = encode_wheels(packet.buffer, packet.length, left, right, flags, header, seed)
        data = bytes(packet.buffer[:end])
        self._pending_callbacks += (partial(callback, data, now_ms) for callback in self.on_packet)
        return data

    def _run_packet_callbacks(self) -> None:
        """Report the packets that were sent, after the frames that had arrived before them."""
        while self._pending_callbacks:
            self._pending_callbacks.pop(0)()

    def _send_command(self, command: tuple[int, Duty] | None) -> None:
        now_s, is_new = self._clock(), command != self._command
        if not self.radio or self._is_silent:
            return
        is_due = is_new or now_s - self._sent_at_s >= _SEND_PERIOD_S
        if is_due and now_s >= self.radio.get_send_time_s(is_new_halt=is_new and not command):
            self._command, self._sent_at_s = command, now_s
            self.changed_at_s = now_s if is_new else self.changed_at_s
            now_ms = round(1000 * (now_s - self._started_s))
            self.radio.send_packets(
                partial(self._build_packet, now_ms), command is not None, now_s, now_ms
            )
        self.radio.read_status_frames(now_s)

    def hold_command(
        self,
        duration_s: float,
        command: tuple[int, Duty] | None = None,
        should_stop: Callable[[TimedFrame], bool] = lambda _: False,
    ) -> list[TimedFrame]:
        """Send `command` (robot id and duty), or a halt if None. Return the frames received."""
        frames: list[TimedFrame] = []
        fresh_at_s = started_s = self._clock()
        while self._clock() - started_s < duration_s:
            self._send_command(command)
            for snapshot in self._source.receive_pending() if self._source else ():
                is_new = self._vision_clock.get_timestamp(snapshot, self._clock()) is not None
                is_late = max(self._vision_clock.lag_s, snapshot.age_s) > VISION_LOST_S
                if is_new and not is_late and snapshot != self._last_snapshot:
                    self._last_snapshot, fresh_at_s = snapshot, self._clock()
                frames.append(TimedFrame(self._clock(), snapshot))
                # In silence the motors' duty is unknown, so a recording would mislead `identify`.
                for callback in () if self._is_silent else self.on_frame:
                    callback(frames[-1])
                if should_stop(frames[-1]):
                    self._run_packet_callbacks()
                    return frames
            self._run_packet_callbacks()
            if self._source and command and self._clock() - fresh_at_s > VISION_LOST_S:
                raise FieldsideError("the vision stopped or fell behind while a robot was moving")
            self._sleep(_POLL_PERIOD_S)
        return frames

    def hold_silence(self, duration_s: float) -> list[TimedFrame]:
        """Send nothing, which leaves the last command in force. Return the frames received."""
        assert isinstance(self.radio, DutyOutput)
        with self.radio.link.suspend_watchdog():
            try:
                self._is_silent = True
                return self.hold_command(duration_s, self._command)
            finally:
                self._is_silent = False

    def send_final_halts(self) -> None:
        """Send several halts, because one may be lost. The camera, which may fail, is not read."""
        started_s = self._clock()
        while self.radio and (self._command or self._clock() - started_s < _FINAL_HALT_S):
            self._send_command(None)
            self._sleep(_POLL_PERIOD_S)
