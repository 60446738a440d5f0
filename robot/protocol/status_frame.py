"""The status frame, which a robot sends only when the host polls it.

Compiled by numba and the transpiler.
"""

from .frame import (
    PAYLOAD_OFFSET,
    STATUS,
    Header,
    finalise_frame,
    get_timestamp_ms,
    get_uint16,
    put_uint16,
)

_BATTERY_STEP_MV = 100


class Status:
    """The fields of a status frame."""

    def __init__(self) -> None:
        self.robot_id = 0
        self.speed_capped = 0
        self.board = 0  # its index in the host's list of boards
        self.stopped_by = 0
        self.last_fault = 0  # what last stopped the motors, other than a halt
        self.battery_mv = 0  # 0 if the board cannot measure it
        self.loop_us = 0
        self.lost_frames = 0
        self.firmware_checksum = 0
        self.team_checksum = 0  # of the gains and the pitch
        self.policy_checksum = 0
        self.sync_state = 0  # see safety.py
        self.challenge = 0  # the robot's clock, for the host to echo
        self.role_fault_code = 0
        self.poll_timestamp_ms = 0  # of the frame that polled


def encode_status(data: bytearray, status: Status, header: Header, team_seed: int) -> int:
    """Write a status frame at offset 0, setting `header.timestamp_ms`. Return its length."""
    offset = PAYLOAD_OFFSET
    data[offset] = status.robot_id | (status.speed_capped << 3) | (status.board << 4)
    data[offset + 1] = status.stopped_by | (status.last_fault << 4)
    data[offset + 2] = min(status.battery_mv // _BATTERY_STEP_MV, 0xFF)
    put_uint16(data, offset + 3, min(status.loop_us, 0xFFFF))
    put_uint16(data, offset + 5, status.lost_frames)
    put_uint16(data, offset + 7, status.firmware_checksum)
    put_uint16(data, offset + 9, status.team_checksum)
    put_uint16(data, offset + 11, status.policy_checksum)
    data[offset + 13] = status.sync_state
    put_uint16(data, offset + 14, status.challenge)
    put_uint16(data, offset + 16, status.role_fault_code)
    header.timestamp_ms = status.poll_timestamp_ms
    return finalise_frame(data, 0, STATUS, header, team_seed)


def decode_status(data: bytearray, start: int, status: Status) -> None:
    """Write the fields of the frame at `start` to `status`."""
    offset = start + PAYLOAD_OFFSET
    status.robot_id = data[offset] & 7
    status.speed_capped = (data[offset] >> 3) & 1
    status.board = data[offset] >> 4
    status.stopped_by = data[offset + 1] & 0xF
    status.last_fault = data[offset + 1] >> 4
    status.battery_mv = data[offset + 2] * _BATTERY_STEP_MV
    status.loop_us = get_uint16(data, offset + 3)
    status.lost_frames = get_uint16(data, offset + 5)
    status.firmware_checksum = get_uint16(data, offset + 7)
    status.team_checksum = get_uint16(data, offset + 9)
    status.policy_checksum = get_uint16(data, offset + 11)
    status.sync_state = data[offset + 13]
    status.challenge = get_uint16(data, offset + 14)
    status.role_fault_code = get_uint16(data, offset + 16)
    status.poll_timestamp_ms = get_timestamp_ms(data, start)
