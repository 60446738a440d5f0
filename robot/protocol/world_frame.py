"""The world frame: one broadcast with every tracked object.

After the header come the ball's position (3 bytes) and velocity (2), then 8 bytes for each robot
id: our robot's position (3), their robot's (3), and 16 bits of heading, role and a seen flag.
Compiled by numba and the transpiler.
"""

from ..playbook import Pitch, Playbook
from ..world import BALL, CHOOSE_OWN_ROLE, FIRST_OPPONENT, POLICY_ROLE, ROLE_COUNT, World
from .frame import (
    BALL_SEEN_SHIFT,
    PAYLOAD_OFFSET,
    RESTART_SHIFT,
    TAKER_SHIFT,
    TIMESTAMP_OFFSET,
    WORLD_BASE_BYTES,
    WORLD_KINDS,
    Header,
    finalise_frame,
    get_uint16,
    get_uint24,
    put_pair,
    put_uint16,
    unpack_first,
    unpack_second,
)

_VELOCITY_OFFSET = PAYLOAD_OFFSET + 3
_ROBOTS_OFFSET = PAYLOAD_OFFSET + 5
_ROLE_SHIFT = 10
_TEAMMATE_SEEN_SHIFT = 15
_UNSEEN_MM = -2048  # an unseen opponent's x and y: off every pitch, and a word of zero
_BUILT_IN_ROLE_BITS = ((1 << ROLE_COUNT) - 1) | (1 << CHOOSE_OWN_ROLE)


def encode_speed(speed_mm_s: int) -> int:
    """Return a byte on a square-law scale: fine steps at low speed, and a range of 4 m/s."""
    steps = 0
    for bit in (64, 32, 16, 8, 4, 2, 1):
        if (steps + bit) * (steps + bit - 1) < 4 * abs(speed_mm_s):
            steps += bit
    return 128 + steps if speed_mm_s >= 0 else 128 - steps


def decode_speed(code: int) -> int:
    """Return the speed in mm/s for a `code` from `encode_speed`."""
    steps = code - 128
    speed_mm_s = (steps * steps) >> 2
    return speed_mm_s if steps >= 0 else -speed_mm_s


def encode_world(
    data: bytearray, start: int, world: World, robot_count: int, header: Header, seed: int
) -> int:
    """Write a frame for `robot_count` robots a side. Return its end offset."""
    put_pair(data, start + PAYLOAD_OFFSET, world.x_mm[BALL], world.y_mm[BALL])
    data[start + _VELOCITY_OFFSET] = encode_speed(world.ball_vx_mm_s)
    data[start + _VELOCITY_OFFSET + 1] = encode_speed(world.ball_vy_mm_s)
    for teammate in range(robot_count):
        offset = start + _ROBOTS_OFFSET + 8 * teammate
        opponent = FIRST_OPPONENT + teammate
        put_pair(data, offset, world.x_mm[teammate], world.y_mm[teammate])
        if (world.seen >> opponent) & 1:
            put_pair(data, offset + 3, world.x_mm[opponent], world.y_mm[opponent])
        else:
            put_pair(data, offset + 3, _UNSEEN_MM, _UNSEEN_MM)
        packed_fields = (
            ((world.heading[teammate] >> 2) & 0x3FF)
            | (world.role[teammate] << _ROLE_SHIFT)
            | (((world.seen >> teammate) & 1) << _TEAMMATE_SEEN_SHIFT)
        )
        put_uint16(data, offset + 6, packed_fields)
    header.ball_seen = (world.seen >> BALL) & 1
    header.restart_type = world.restart_type
    header.restart_is_ours = world.restart_is_ours
    return finalise_frame(data, start, WORLD_KINDS[robot_count - 1], header, seed)


def _decode_position(data: bytearray, offset: int, slot: int, pitch: Pitch, world: World) -> bool:
    """Write `slot`'s position to `world`, and return whether it is in range."""
    pair = get_uint24(data, offset)
    x = world.x_mm[slot] = unpack_first(pair)
    y = world.y_mm[slot] = unpack_second(pair)
    return -pitch.limit_x_mm <= x <= pitch.limit_x_mm and -pitch.limit_y_mm <= y <= pitch.limit_y_mm


def decode_world(
    data: bytearray, start: int, size: int, header: int, playbook: Playbook, world: World
) -> bool:
    """Write the frame to `world`. Return False, part way, for an invalid position or role."""
    pitch = playbook.pitch
    known_role_bits = _BUILT_IN_ROLE_BITS | playbook.custom_role_bits
    if playbook.network.layer_count:
        known_role_bits |= 1 << POLICY_ROLE
    seen = ((header >> BALL_SEEN_SHIFT) & 1) << BALL
    for teammate in range((size - WORLD_BASE_BYTES) >> 3):
        offset = start + _ROBOTS_OFFSET + 8 * teammate
        opponent = FIRST_OPPONENT + teammate
        packed_fields = get_uint16(data, offset + 6)
        role = (packed_fields >> _ROLE_SHIFT) & 0x1F
        if not (
            ((known_role_bits >> role) & 1)
            and _decode_position(data, offset, teammate, pitch, world)
        ):
            return False
        if get_uint24(data, offset + 3) == 0:
            world.x_mm[opponent] = world.y_mm[opponent] = 0
        elif _decode_position(data, offset + 3, opponent, pitch, world):
            seen |= 1 << opponent
        else:
            return False
        world.role[teammate] = role
        world.heading[teammate] = (packed_fields & 0x3FF) << 2
        seen |= (packed_fields >> _TEAMMATE_SEEN_SHIFT) << teammate
    world.seen = seen
    restart_bits = get_uint16(data, start + TIMESTAMP_OFFSET)
    world.restart_type = (restart_bits >> RESTART_SHIFT) & 7
    world.restart_is_ours = restart_bits >> TAKER_SHIFT
    world.ball_vx_mm_s = decode_speed(data[start + _VELOCITY_OFFSET])
    world.ball_vy_mm_s = decode_speed(data[start + _VELOCITY_OFFSET + 1])
    return _decode_position(data, start + PAYLOAD_OFFSET, BALL, pitch, world)
