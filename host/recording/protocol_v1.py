"""Converts the radio frames in version 1 recordings from protocol 1 to the current protocol."""

from ...robot.numeric.crc import compute_crc16
from ...robot.protocol import frame
from ...robot.protocol.frame import (
    FRAME_BYTES,
    PAYLOAD_OFFSET,
    SESSION,
    SYNC,
    WORLD_KINDS,
    get_uint16,
)

_HEADER_BYTES = 5
_FRAME_BYTES = {SESSION: 9, frame.TARGETS: 27, frame.WHEELS: 23} | {
    kind: 20 + 8 * index for index, kind in enumerate(WORLD_KINDS)
}


def _convert_robot_entries(data: bytearray) -> None:
    """The role gained the bit that flagged a seen opponent, who is now flagged by position."""
    for offset in range(PAYLOAD_OFFSET + 5, len(data) - 2, 8):
        flags = data[offset + 7]
        if not flags & 0x80:
            data[offset + 3 : offset + 6] = bytes(3)
        data[offset + 7] = (flags & 0x3F) | ((flags & 0x40) << 1)


class PacketConverter:
    """Converts one side's packets, which must be given in order."""

    def __init__(self, team_number: int) -> None:
        self._old_seed = compute_crc16(bytearray((1,)), 0, 1, team_number)
        self._new_seed = frame.compute_team_seed(team_number)
        self._session = 0

    def convert_packet(self, packet: bytes) -> bytes:
        """Return `packet`'s frames in the current protocol, up to the first invalid one."""
        remaining, converted = bytearray(packet), bytearray()
        while len(remaining) > 1 and remaining[0] == SYNC and remaining[1] in _FRAME_BYTES:
            kind = remaining[1]
            old, remaining = remaining[: _FRAME_BYTES[kind]], remaining[_FRAME_BYTES[kind] :]
            session = 0 if kind == SESSION else self._session
            if len(old) < _FRAME_BYTES[kind] or compute_crc16(
                old, 0, len(old), self._old_seed ^ session
            ):
                break
            new = old[:_HEADER_BYTES].ljust(PAYLOAD_OFFSET, b"\0") + old[_HEADER_BYTES:-2]
            new = new.ljust(FRAME_BYTES[kind], b"\0")
            if kind == SESSION:
                self._session = get_uint16(new, PAYLOAD_OFFSET)
            elif kind in WORLD_KINDS:
                _convert_robot_entries(new)
            new[-2:] = compute_crc16(new, 0, len(new) - 2, self._new_seed ^ session).to_bytes(2)
            converted += new
        return bytes(converted)
