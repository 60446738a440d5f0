"""Sends duty commands to a club's own firmware, which may not stop by itself."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ...robot.safety import SIGNAL_TIMEOUT_MS
from ..errors import FieldsideError
from ..specs import RadioSpec
from .hook_process import REPLY_TIMEOUT_S, DutyCommand
from .rate_limiter import RateLimiter
from .serial_port import SerialPort
from .udp_port import UdpPort

Encoder = Callable[[Sequence[DutyCommand]], list[bytes] | None]  # None if it is late

_WATCHDOG_TIMEOUT_S = SIGNAL_TIMEOUT_MS / 1000
_WATCHDOG_PERIOD_S = 0.02
_FINAL_STOP_COUNT = 3


def encode_text_line(full_scale: int, commands: Sequence[DutyCommand]) -> list[bytes]:
    """Return the line `<id,left,right,...>`, in integers from -`full_scale` to `full_scale`."""
    fields = (
        f"{robot_id},{round(full_scale * left_duty)},{round(full_scale * right_duty)}"
        for robot_id, left_duty, right_duty, _ in commands
    )
    return [f"<{','.join(fields)}>\n".encode()]


class DutyLink:
    """Sends zeros when it opens or closes, when `encode` fails, and when its caller stalls.

    The latest encoding of zeros is cached, so that a stop never depends on `encode`.
    `max_packet_bytes` is for an encoder whose output is longer for non-zero duty, if known.
    """

    def __init__(
        self,
        port: SerialPort | UdpPort,
        spec: RadioSpec,
        encode: Encoder,
        robot_count: int,
        max_packet_bytes: int = 0,
    ) -> None:
        self._port, self._encode = port, encode
        self._stop_commands = [DutyCommand(robot_id) for robot_id in range(robot_count)]
        stop_packets = encode(self._stop_commands)
        assert stop_packets
        self._stop_packets = stop_packets
        self.packet_bytes = max(sum(map(len, stop_packets)), max_packet_bytes)
        self._rate_limiter = RateLimiter(spec, self.packet_bytes)
        self._is_encoder_late = self._has_encoder_failed = self._is_suspended = False
        self._port_lock, self._closed = threading.RLock(), threading.Event()
        self._write_packets(stop_packets)
        threading.Thread(target=self._run_watchdog, daemon=True).start()

    @property
    def fault(self) -> str:
        """A description of the current link fault, or an empty string."""
        if not self._port.is_open:
            return f"losing the radio {self._port.url}"
        is_late = self._is_encoder_late
        return f"the hook taking over {1000 * REPLY_TIMEOUT_S:.0f} ms" if is_late else ""

    def get_send_time_s(self) -> float:
        """Return the earliest time at which the next packet may be sent."""
        return self._rate_limiter.get_send_time_s(is_new_halt=True)

    def _write_packets(self, packets: Sequence[bytes]) -> None:
        with self._port_lock:
            for packet in packets:
                self._port.write(packet)
            self._written_at_s = time.monotonic()

    def _run_watchdog(self) -> None:
        while not self._closed.wait(_WATCHDOG_PERIOD_S):
            with self._port_lock:
                is_overdue = time.monotonic() - self._written_at_s > _WATCHDOG_TIMEOUT_S
                if is_overdue and not (self._is_suspended or self._closed.is_set()):
                    self._write_packets(self._stop_packets)

    def send_commands(self, commands: Sequence[DutyCommand], now_s: float) -> None:
        """Send `commands`, or zeros if the encoder is late or has failed. A failure raises once."""
        packets = None
        try:
            packets = None if self._has_encoder_failed else self._encode(commands)
        except FieldsideError:
            self._has_encoder_failed = True
            raise
        finally:
            self._is_encoder_late = packets is None
            if packets and commands == self._stop_commands:
                self._stop_packets = packets
            packets = packets or self._stop_packets
            self._write_packets(packets)
            self._rate_limiter.record_transmission(sum(map(len, packets)), False, False, now_s)

    def discard_input(self, now_s: float) -> None:
        """Drain the port, which also reopens it after a failure."""
        with self._port_lock:
            self._port.read(now_s)

    @contextmanager
    def suspend_watchdog(self) -> Iterator[None]:
        """Permit silence, for the test of a robot's own timeout."""
        self._is_suspended = True
        try:
            yield
        finally:
            self._is_suspended = False

    def close(self) -> None:
        """Send zeros several times, because a packet may be lost, and stop the watchdog."""
        try:
            for _ in range(_FINAL_STOP_COUNT):
                with suppress(FieldsideError):
                    self.send_commands(self._stop_commands, now_s := time.monotonic())
                time.sleep(self.get_send_time_s() - now_s)
        finally:
            with self._port_lock:
                self._closed.set()
