"""The envelope of every radio frame: sync, kind, header, payload, CRC. See docs/radio.md.

Compiled by numba and the transpiler.
"""

from ..numeric.crc import compute_crc16

PROTOCOL_VERSION = 2
SYNC = 0xD2

# The kind sets the length, so kinds differ in four bits or more: an error of up to three bits
# cannot move the CRC to an offset where it might match by chance.
WORLD_KINDS = b"\x0f\x33\x3c\x55\x5a"  # for one to five robots a side
SESSION = 0x66
TARGETS = 0x69
WHEELS = 0x96
STATUS = 0x99
# A mixed frame is a world frame with wheel commands. Its kind is the world frame's, inverted.
MIXED_KIND_MASK = 0xFF
MIN_MIXED_KIND = 0xA5

HEADER_OFFSET = 2
TIMESTAMP_OFFSET = 5
PAYLOAD_OFFSET = 7
WORLD_BASE_BYTES = 14
MAX_FRAME_BYTES = 69

# The header's first 24 bits, lowest first.
SEQUENCE_MASK = 0xFFF
STATE_SHIFT = 12  # 2 bits
DECISION_SHIFT = 14  # 1 bit, which flips when it is time to choose roles
BALL_SEEN_SHIFT = 15  # 1 bit
AGE_SHIFT = 16  # 5 bits, the last value meaning "too old to use"
POLL_SHIFT = 21  # 3 bits: the id, plus one, of the robot that should send its status
AGE_STEP_MS = 8
EXPIRED_AGE_STEPS = 31
NO_ROBOT = -1
DIRECT_LINK = 6  # as a session frame's poll_id: the link cannot queue, so it needs no handshake

# The header's last 16 bits: the host's clock in 8 ms steps (12), restart type (3) and taker (1).
TIMESTAMP_MASK = 0x7FFF  # of milliseconds
RESTART_SHIFT = 12
TAKER_SHIFT = 15

_PAIR_BIAS = 2048


class Header:
    """The fields that `finalise_frame` writes around a payload."""

    def __init__(self) -> None:
        self.sequence = 0
        self.state = 0
        self.decision = 0
        self.ball_seen = 0
        self.age_ms = 0
        self.poll_id = NO_ROBOT
        self.timestamp_ms = 0
        self.restart_type = 0
        self.restart_is_ours = 0


def _build_frame_sizes() -> bytearray:
    sizes = bytearray(256)
    for index, kind in enumerate(WORLD_KINDS):
        sizes[kind] = WORLD_BASE_BYTES + 8 * (index + 1)
        sizes[kind ^ MIXED_KIND_MASK] = sizes[kind] + 3 * (index + 1)
    sizes[SESSION] = 13
    sizes[TARGETS] = 29
    sizes[WHEELS] = 25
    sizes[STATUS] = 27
    return sizes


FRAME_BYTES = _build_frame_sizes()  # by kind; zero where there is no such kind


def compute_team_seed(team_number: int) -> int:
    """Return the CRC seed under which other teams' and protocol versions' frames fail."""
    return compute_crc16(bytearray((PROTOCOL_VERSION,)), 0, 1, team_number)


def get_uint24(data: bytearray, offset: int) -> int:
    """Read 24 bits, low byte first."""
    return data[offset] | (data[offset + 1] << 8) | (data[offset + 2] << 16)


def put_uint24(data: bytearray, offset: int, value: int) -> None:
    """Write 24 bits, low byte first."""
    data[offset] = value & 0xFF
    data[offset + 1] = (value >> 8) & 0xFF
    data[offset + 2] = (value >> 16) & 0xFF


def get_uint16(data: bytearray, offset: int) -> int:
    """Read 16 bits, low byte first."""
    return data[offset] | (data[offset + 1] << 8)


def put_uint16(data: bytearray, offset: int, value: int) -> None:
    """Write 16 bits, low byte first."""
    data[offset] = value & 0xFF
    data[offset + 1] = value >> 8


def get_timestamp_ms(data: bytearray, start: int) -> int:
    """Return the timestamp of the frame at `start`. It wraps at TIMESTAMP_MASK."""
    return (get_uint16(data, start + TIMESTAMP_OFFSET) << 3) & TIMESTAMP_MASK


def put_pair(data: bytearray, offset: int, first: int, second: int) -> None:
    """Write two values from -2048 to 2047 as 24 bits."""
    put_uint24(data, offset, (first + _PAIR_BIAS) | ((second + _PAIR_BIAS) << 12))


def unpack_first(pair: int) -> int:
    """Return the first value of a `pair` that `put_pair` wrote."""
    return (pair & 0xFFF) - _PAIR_BIAS


def unpack_second(pair: int) -> int:
    """Return the second value of a `pair` that `put_pair` wrote."""
    return (pair >> 12) - _PAIR_BIAS


def _put_header(data: bytearray, start: int, header: Header) -> None:
    age_steps = min((header.age_ms + AGE_STEP_MS // 2) // AGE_STEP_MS, EXPIRED_AGE_STEPS)
    put_uint24(
        data,
        start + HEADER_OFFSET,
        (header.sequence & SEQUENCE_MASK)
        | (header.state << STATE_SHIFT)
        | (header.decision << DECISION_SHIFT)
        | (header.ball_seen << BALL_SEEN_SHIFT)
        | (age_steps << AGE_SHIFT)
        | ((header.poll_id + 1) << POLL_SHIFT),
    )
    put_uint16(
        data,
        start + TIMESTAMP_OFFSET,
        ((header.timestamp_ms & TIMESTAMP_MASK) >> 3)
        | (header.restart_type << RESTART_SHIFT)
        | (header.restart_is_ours << TAKER_SHIFT),
    )


def finalise_frame(data: bytearray, start: int, kind: int, header: Header, seed: int) -> int:
    """Write the envelope around a payload that is already in `data`. Return its end offset."""
    end = start + FRAME_BYTES[kind]
    data[start] = SYNC
    data[start + 1] = kind
    _put_header(data, start, header)
    crc = compute_crc16(data, start, end - 2, seed)
    data[end - 2] = crc >> 8
    data[end - 1] = crc & 0xFF
    return end
