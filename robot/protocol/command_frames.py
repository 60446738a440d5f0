"""The host's session, restart target and wheel command frames.

Compiled by numba and the transpiler.
"""

from ..numeric.arrays import IntArray
from ..playbook import Pitch
from ..world import MAX_ROBOTS
from .frame import (
    FRAME_BYTES,
    MIXED_KIND_MASK,
    PAYLOAD_OFFSET,
    SESSION,
    TARGETS,
    WHEELS,
    Header,
    finalise_frame,
    get_uint16,
    get_uint24,
    put_pair,
    put_uint16,
    unpack_first,
    unpack_second,
)

FULL_SPEED_PERMILLE = 1000
RAW_DUTY_BIT = 0x80  # among the kick bits: the values are duty, with no calibration applied
MAX_RAW_DUTY = 400
_KICKS_OFFSET = PAYLOAD_OFFSET + 15


class TargetPose:
    """A robot's pose for a restart."""

    def __init__(self) -> None:
        self.is_valid = 0
        self.x_mm = 0
        self.y_mm = 0
        self.heading = 0


class WheelCommand:
    """Wheel speeds in thousandths of the top speed, or duty if `is_raw`."""

    def __init__(self) -> None:
        self.left_permille = 0
        self.right_permille = 0
        self.kick = 0
        self.is_raw = 0
        self.is_monitored = 0  # it came with the robot's pose, so its motion can be checked


def encode_session(
    data: bytearray, start: int, session: int, challenge: int, header: Header, team_seed: int
) -> int:
    """Write a session frame that echoes the `challenge` of robot `header.poll_id`, if any."""
    put_uint16(data, start + PAYLOAD_OFFSET, session)
    put_uint16(data, start + PAYLOAD_OFFSET + 2, challenge)
    return finalise_frame(data, start, SESSION, header, team_seed)


def decode_session(data: bytearray, start: int) -> int:
    """Return the session number in the frame at `start`."""
    return get_uint16(data, start + PAYLOAD_OFFSET)


def decode_echoed_challenge(data: bytearray, start: int) -> int:
    """Return the challenge in the session frame at `start`."""
    return get_uint16(data, start + PAYLOAD_OFFSET + 2)


def encode_targets(
    data: bytearray,
    start: int,
    x_mm: IntArray,
    y_mm: IntArray,
    heading: IntArray,
    header: Header,
    seed: int,
) -> int:
    """Write a frame of restart poses, indexed by robot id. Return its end offset."""
    for teammate in range(MAX_ROBOTS):
        offset = start + PAYLOAD_OFFSET + 4 * teammate
        put_pair(data, offset, x_mm[teammate], y_mm[teammate])
        data[offset + 3] = (heading[teammate] >> 4) & 0xFF
    return finalise_frame(data, start, TARGETS, header, seed)


def decode_target(
    data: bytearray, start: int, robot_id: int, pitch: Pitch, target: TargetPose
) -> None:
    """Write `robot_id`'s pose to `target`, which is valid only if it is on the pitch."""
    offset = start + PAYLOAD_OFFSET + 4 * robot_id
    pair = get_uint24(data, offset)
    target.x_mm = unpack_first(pair)
    target.y_mm = unpack_second(pair)
    target.heading = data[offset + 3] << 4
    is_on_pitch = (
        abs(target.x_mm) <= pitch.half_length_mm and abs(target.y_mm) <= pitch.half_width_mm
    )
    target.is_valid = 1 if is_on_pitch else 0


def encode_wheels(
    data: bytearray,
    start: int,
    left: IntArray,
    right: IntArray,
    kick_bits: int,
    header: Header,
    seed: int,
) -> int:
    """Write a frame of wheel speeds in thousandths, by robot id. Return its end offset."""
    for teammate in range(MAX_ROBOTS):
        put_pair(data, start + PAYLOAD_OFFSET + 3 * teammate, left[teammate], right[teammate])
    data[start + _KICKS_OFFSET] = kick_bits
    return finalise_frame(data, start, WHEELS, header, seed)


def decode_wheels(data: bytearray, start: int, robot_id: int, command: WheelCommand) -> bool:
    """Write `robot_id`'s values to `command`. Return False if a speed is out of range."""
    pair = get_uint24(data, start + PAYLOAD_OFFSET + 3 * robot_id)
    command.left_permille = unpack_first(pair)
    command.right_permille = unpack_second(pair)
    command.kick = (data[start + _KICKS_OFFSET] >> robot_id) & 1
    command.is_raw = 1 if data[start + _KICKS_OFFSET] & RAW_DUTY_BIT else 0
    command.is_monitored = 0
    return is_command_in_range(command)


def is_command_in_range(command: WheelCommand) -> bool:
    """Return whether both of `command`'s values are within their limit."""
    max_permille = MAX_RAW_DUTY if command.is_raw else FULL_SPEED_PERMILLE
    return max(abs(command.left_permille), abs(command.right_permille)) <= max_permille


def append_wheels(
    data: bytearray,
    start: int,
    left: IntArray,
    right: IntArray,
    wheel_bits: int,
    kick_bits: int,
    header: Header,
    seed: int,
) -> int:
    """Make the world frame at `start` a mixed frame that drives the robots in `wheel_bits`.

    Return its end offset.
    """
    world_bytes = FRAME_BYTES[data[start + 1]]
    kind = data[start + 1] ^ MIXED_KIND_MASK
    for teammate in range((FRAME_BYTES[kind] - world_bytes) // 3):
        put_pair(
            data,
            start + world_bytes - 2 + 3 * teammate,
            2 * left[teammate] + ((wheel_bits >> teammate) & 1),
            2 * right[teammate] + ((kick_bits >> teammate) & 1),
        )
    return finalise_frame(data, start, kind, header, seed)


def decode_appended_wheels(
    data: bytearray, start: int, robot_id: int, command: WheelCommand
) -> int:
    """If the mixed frame at `start` drives `robot_id`, write `command` and return 1, or else 0."""
    kind = data[start + 1]
    offset = FRAME_BYTES[kind ^ MIXED_KIND_MASK] - 2 + 3 * robot_id
    if offset >= FRAME_BYTES[kind] - 2:
        return 0
    pair = get_uint24(data, start + offset)
    if not pair & 1:
        return 0
    command.left_permille = unpack_first(pair) >> 1
    command.right_permille = unpack_second(pair) >> 1
    command.kick = unpack_second(pair) & 1
    command.is_raw = 0
    command.is_monitored = 1
    return 1
