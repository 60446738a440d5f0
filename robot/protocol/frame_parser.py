"""Extraction of frames from a stream that arrives in arbitrary chunks, with noise in between.

Compiled by numba and the transpiler.
"""

from ..numeric.crc import compute_crc16
from .frame import FRAME_BYTES, MAX_FRAME_BYTES, SESSION, STATUS, SYNC

_CAPACITY = 128


class FrameParser:
    """A buffer of received bytes."""

    def __init__(self) -> None:
        self.buffer = bytearray(_CAPACITY)
        self.start = 0  # the offset of the first unparsed byte
        self.end = 0


def _copy_bytes(source: bytearray, start: int, count: int, target: bytearray, offset: int) -> int:
    for index in range(count):
        target[offset + index] = source[start + index]
    return offset + count


def _find_envelope(data: bytearray, start: int, end: int) -> int:
    """Return the offset of the first complete frame's sync byte, or -1.

    It skips an incomplete frame, so that a truncated frame cannot delay a halt.
    """
    while start + 1 < end:
        if data[start] == SYNC:
            size = FRAME_BYTES[data[start + 1]]
            if size != 0 and start + size <= end:
                return start
        start += 1
    return -1


def append_bytes(parser: FrameParser, chunk: bytearray, offset: int, count: int) -> int:
    """Append what fits of `chunk[offset:count]`. Return the offset of the remainder."""
    buffer = parser.buffer
    # Older bytes cannot begin a frame that is still arriving.
    retained_count = min(parser.end - parser.start, MAX_FRAME_BYTES - 1)
    if retained_count:
        _copy_bytes(buffer, parser.end - retained_count, retained_count, buffer, 0)
    copy_count = min(count - offset, _CAPACITY - retained_count)
    parser.start = 0
    parser.end = _copy_bytes(chunk, offset, copy_count, buffer, retained_count)
    return offset + copy_count


def find_next_frame(parser: FrameParser, team_seed: int, session: int) -> int:
    """Consume the next frame with a valid CRC, and return its offset in the buffer, or -1."""
    buffer = parser.buffer
    start = parser.start
    while start < parser.end:
        start = _find_envelope(buffer, start, parser.end)
        if start < 0:
            break
        kind = buffer[start + 1]
        end = start + FRAME_BYTES[kind]
        # Mixing in the session makes a second host's frames fail like another team's.
        seed = team_seed if kind == SESSION or kind == STATUS else team_seed ^ session
        if compute_crc16(buffer, start, end, seed) == 0:
            parser.start = end
            return start
        start += 1
    return -1
