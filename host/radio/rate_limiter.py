"""Limits the rate of radio frames, so that no data is ever queued ahead of a halt."""

from ...robot.protocol.frame import FRAME_BYTES, STATUS
from ...robot.safety import SIGNAL_TIMEOUT_MS
from ..errors import FieldsideError
from ..specs import RadioSpec

_BITS_PER_BYTE = 10
_USABLE_FRACTION = 0.8
_MIN_PERIOD_S = 0.008
_HALTED_POLL_PERIOD_S = 0.1
_MOVING_POLL_PERIOD_S = 0.5
_SLOW_RADIO_POLL_PERIOD_S = 10.0  # rare, yet enough to correct the robots' clock drift
_HANDSHAKE_S = 0.4  # a second poll of one robot within this time would void its handshake


def estimate_air_rate_bps(radio: RadioSpec) -> float:
    """Return the payload rate. Fast radios lose part to replies, headers and error correction."""
    default_bps = radio.baud if radio.baud <= 19_200 else max(19_200, radio.baud / 3)
    return min(radio.air_rate_bps or default_bps, radio.baud)


class RateLimiter:
    """Schedules frames and polls. `period_s` is the air time of `packet_bytes`."""

    def __init__(self, radio: RadioSpec, packet_bytes: int, robot_count: int = 1) -> None:
        self._byte_s = _BITS_PER_BYTE / estimate_air_rate_bps(radio) / _USABLE_FRACTION
        self._reply_s = FRAME_BYTES[STATUS] * self._byte_s + radio.turnaround_ms / 1000
        self.period_s = packet_bytes * self._byte_s
        if 2 * self.period_s >= SIGNAL_TIMEOUT_MS / 1000:
            raise FieldsideError(
                f"this radio needs {1000 * self.period_s:.0f} ms for each {packet_bytes}-byte "
                "packet, so one lost frame would stop the robots; raise baud or air_rate_bps"
            )
        # On a slow radio, a pause for a reply and two lost frames would stop the robots too.
        is_fast = 3 * self.period_s + self._reply_s < SIGNAL_TIMEOUT_MS / 1000
        self._moving_poll_period_s = _MOVING_POLL_PERIOD_S if is_fast else _SLOW_RADIO_POLL_PERIOD_S
        self._halted_poll_period_s = max(_HALTED_POLL_PERIOD_S, _HANDSHAKE_S / robot_count)
        self._send_end_s = self._reply_end_s = self._polled_at_s = self._moved_at_s = 0.0

    def get_send_time_s(self, is_new_halt: bool) -> float:
        """Return the earliest time for the next frame. A new halt does not wait for a reply."""
        return self._send_end_s if is_new_halt else self._reply_end_s

    def should_poll(self, now_s: float, is_moving: bool) -> bool:
        """Return whether the next frame should request a status frame."""
        if not is_moving and now_s - self._moved_at_s < SIGNAL_TIMEOUT_MS / 1000:
            return False  # the pause for a reply would delay the repeats of a lost halt
        period_s = self._moving_poll_period_s if is_moving else self._halted_poll_period_s
        return now_s - self._polled_at_s >= period_s

    def record_transmission(
        self, byte_count: int, has_polled: bool, is_moving: bool, now_s: float
    ) -> None:
        """Reserve air time for `byte_count` bytes, and for a reply if `has_polled`."""
        if is_moving:
            self._moved_at_s = now_s
        self._send_end_s = now_s + max(byte_count * self._byte_s, _MIN_PERIOD_S)
        self._reply_end_s = self._send_end_s + has_polled * self._reply_s
        if has_polled:
            self._polled_at_s = now_s
