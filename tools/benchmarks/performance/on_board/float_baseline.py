"""The baseline: an attacker's tick in plain floating point. Its work must not change.

It checks and decodes a world frame, predicts the ball, sums the fields and steers. It does less
than the firmware: no frame search, sequence checks, pose prediction, wall play or motion check.
"""

from math import atan2, cos, exp, pi, sin, sqrt

HALF_LENGTH_M = 0.75
HALF_WIDTH_M = 0.65
TOP_SPEED_M_S = 1.2
TRACK_M = 0.065
DEAD_BAND = 0.08


def _compute_crc_entry(byte: int) -> int:
    crc = byte << 8
    for _ in range(8):
        crc = (crc << 1 ^ 0x1021 if crc & 0x8000 else crc << 1) & 0xFFFF
    return crc


CRC_TABLE = [_compute_crc_entry(byte) for byte in range(256)]


def compute_crc16(frame: bytes, crc: int) -> int:
    """Return the CRC-16 of `frame`, starting from `crc`."""
    for byte in frame:
        crc = (crc << 8 & 0xFFFF) ^ CRC_TABLE[crc >> 8 ^ byte]
    return crc


def decode_position(frame: bytes, offset: int) -> tuple[float, float]:
    """Return the position in metres that is packed at `offset`."""
    pair = frame[offset] | frame[offset + 1] << 8 | frame[offset + 2] << 16
    return ((pair & 0xFFF) - 2048) / 1000, ((pair >> 12) - 2048) / 1000


def decode_speed(code: int) -> float:
    """Return the speed in m/s for a one-byte `code`."""
    return (code - 128) * abs(code - 128) / 4000


def wrap_angle(angle: float) -> float:
    """Wrap `angle` to [-pi, pi)."""
    return (angle + pi) % (2 * pi) - pi


def clamp_magnitude(value: float, limit: float) -> float:
    """Clamp `value` to [-limit, limit]."""
    return max(-limit, min(limit, value))


def compute_duty(speed_m_s: float) -> float:
    """Return the duty, from -1 to 1, for a wheel speed."""
    level = DEAD_BAND + (1 - DEAD_BAND) * min(abs(speed_m_s) / TOP_SPEED_M_S, 1)
    return level if speed_m_s > 0 else -level


def run_tick(frame: bytes, seed: int, robot_id: int) -> tuple[float, float]:
    """Return the left and right duties for one world frame, or zeros if its CRC fails."""
    if compute_crc16(frame, seed):
        return 0.0, 0.0
    ball_x, ball_y = decode_position(frame, 7)
    x, y = decode_position(frame, 12 + 8 * robot_id)
    heading = (frame[18 + 8 * robot_id] | (frame[19 + 8 * robot_id] & 3) << 8) * pi / 512
    lead_s = (frame[4] & 31) * 0.008 + 0.6 * sqrt((ball_x - x) ** 2 + (ball_y - y) ** 2)
    ball_x = clamp_magnitude(ball_x + decode_speed(frame[10]) * lead_s, HALF_LENGTH_M)
    ball_y = clamp_magnitude(ball_y + decode_speed(frame[11]) * lead_s, HALF_WIDTH_M)

    bearing = atan2(ball_y - y, ball_x - x)
    distance = sqrt((ball_x - x) ** 2 + (ball_y - y) ** 2) + 1e-6
    misalignment = wrap_angle(bearing - atan2(-ball_y, HALF_LENGTH_M - ball_x))
    course = bearing + clamp_magnitude(1.2 * misalignment, pi / 2) * min(1, 0.1 / distance)
    force_x, force_y = 0.8 * cos(course), 0.8 * sin(course)
    for robot in range((len(frame) - 14) // 8):
        offset = 12 + 8 * robot
        # An opponent is seen when the top byte of its position is not zero.
        for field_offset, flag, mask, strength, width in (
            (0, 7, 0x80, 0.4, 0.17),
            (3, 5, 0xFF, 0.2, 0.12),
        ):
            if frame[offset + flag] & mask and (field_offset or robot != robot_id):
                other_x, other_y = decode_position(frame, offset + field_offset)
                separation = sqrt((x - other_x) ** 2 + (y - other_y) ** 2) + 1e-6
                repulsion = strength * exp(-((separation / width) ** 2)) / separation
                force_x += repulsion * (x - other_x)
                force_y += repulsion * (y - other_y)
    repulsion = 0.1 * exp(-(((HALF_WIDTH_M - abs(y)) / 0.08) ** 2))
    force_y += -repulsion if y > 0 else repulsion

    error = wrap_angle(atan2(force_y, force_x) - heading)
    forward = TOP_SPEED_M_S
    if abs(error) > pi / 2:
        error, forward = wrap_angle(error + pi), -forward
    turn = clamp_magnitude(error / 0.1 * TRACK_M / 2, TOP_SPEED_M_S)
    forward *= max(cos(error), 0)
    return compute_duty(forward - turn), compute_duty(forward + turn)
