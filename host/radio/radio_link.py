"""Sends frames to real robots and receives their status frames."""

import logging
import math
from collections.abc import Mapping, Sequence
from itertools import cycle

from ...robot.protocol.frame import AGE_STEP_MS, NO_ROBOT, STATUS, TIMESTAMP_MASK
from ...robot.protocol.frame_parser import FrameParser, append_bytes, find_next_frame
from ...robot.protocol.status_frame import Status, decode_status
from ...robot.safety import SYNC_LOST, SYNCHRONISED
from ..config.boards import BOARDS
from ..control.live_side import LiveSide
from ..firmware.checksums import Checksums, compute_checksums
from ..specs import RadioSpec
from .link_monitor import LinkMonitor
from .local_robot import LocalRobot
from .output import PacketFactory, record_status
from .rate_limiter import RateLimiter
from .serial_port import SerialPort

logger = logging.getLogger(__name__)


class RadioLink:
    """An `Output` that serves every side over one radio, and `local_robot` on this computer.

    `expected_checksums` is by side and robot id. It defaults to those of the side's playbook.
    """

    is_lockstep = False

    def __init__(
        self,
        port: SerialPort,
        spec: RadioSpec,
        sides: Sequence[LiveSide],
        local_robot: LocalRobot | None = None,
        expected_checksums: Mapping[LiveSide, Sequence[Checksums]] | None = None,
    ) -> None:
        self._port, self._sides, self._local_robot = port, sides, local_robot
        robots = [(side, robot_id) for side in sides for robot_id in range(len(side.config.robots))]
        self._rate_limiter = RateLimiter(
            spec, sum(side.max_play_packet_bytes for side in sides), len(robots)
        )
        self._poll_order = cycle(robots)
        self._monitor = LinkMonitor()
        self._clock_origin_s = 0.0  # when the frames' timestamp was 0
        self._synchronised: set[tuple[LiveSide, int]] = set()
        for side in sides:
            side.broadcast.is_direct = 0
        # The last robot's reply has arrived by the time of the next poll.
        self._remaining_initial_polls = len(robots) + 1
        self._parsers = {side: FrameParser() for side in sides}
        self._expected_checksums = expected_checksums or {
            side: [compute_checksums(side.playbook)] * len(side.config.robots) for side in sides
        }

    @property
    def fault(self) -> str:
        """A description of the current link fault, or an empty string."""
        if not self._port.is_open:
            return f"losing the radio {self._port.url}"
        return f"losing every robot's replies on {self._port.url}" if self._monitor.is_down else ""

    @property
    def is_ready(self) -> bool:
        """Whether every robot has been polled for its checksums."""
        return self._remaining_initial_polls <= 0

    def get_send_time_s(self, is_new_halt: bool) -> float:
        """Return the earliest time at which the next frame may be sent."""
        return self._rate_limiter.get_send_time_s(is_new_halt)

    def send_packets(
        self, build_packet: PacketFactory, is_moving: bool, now_s: float, now_ms: int
    ) -> None:
        """Send each side's packet in one write, polling one robot if a poll is due."""
        polled_side, self._clock_origin_s = None, now_s - now_ms / 1000
        if self._rate_limiter.should_poll(now_s, is_moving):
            polled_side, robot_id = next(self._poll_order)
            polled_side.broadcast.poll_id = robot_id
            self._remaining_initial_polls -= 1
            self._monitor.record_poll((polled_side, robot_id))
        # The poll is sent last, so that the channel is free for its reply.
        data = b"".join(
            map(build_packet, sorted(self._sides, key=lambda side: side is polled_side))
        )
        self._port.write(data)
        if self._local_robot:
            self._local_robot.queue_packet(data)
        self._rate_limiter.record_transmission(len(data), polled_side is not None, is_moving, now_s)
        if polled_side:
            polled_side.broadcast.poll_id = NO_ROBOT

    def read_status_frames(self, now_s: float) -> None:
        """Read and process the status frames that have arrived."""
        chunk = bytearray(
            self._port.read(now_s) + (self._local_robot.pop_reply() if self._local_robot else b"")
        )
        for side, parser in self._parsers.items():
            offset = 0
            while offset < len(chunk):
                offset = append_bytes(parser, chunk, offset, len(chunk))
                while (start := find_next_frame(parser, side.broadcast.team_seed, 0)) >= 0:
                    if parser.buffer[start + 1] == STATUS:
                        status = Status()
                        decode_status(parser.buffer, start, status)
                        if status.robot_id < len(side.config.robots):
                            self._echo_challenge(side, status, now_s)
                            self._record_status(side, status, now_s)

    def _echo_challenge(self, side: LiveSide, status: Status, now_s: float) -> None:
        robot, broadcast = (side, status.robot_id), side.broadcast
        now_ms = math.ceil(1000 * (now_s - self._clock_origin_s))
        round_trip_ms = (now_ms - status.poll_timestamp_ms) & TIMESTAMP_MASK
        side.round_trips_ms[status.robot_id] = round_trip_ms
        self._monitor.record_reply(robot, round_trip_ms)
        # A robot that was disconnected for long, or has rebooted, may have been picked up.
        if status.sync_state == SYNCHRONISED:
            self._synchronised.add(robot)
        elif status.sync_state == SYNC_LOST or robot in self._synchronised:
            self._synchronised.discard(robot)
            side.held_ids.add(status.robot_id)
        broadcast.echo_robot_id, broadcast.echo_challenge = status.robot_id, status.challenge
        # The frame rounds this down, and the robot's bound holds only if it is not too early.
        broadcast.echo_received_ms = now_ms + AGE_STEP_MS - 1

    def _record_status(self, side: LiveSide, status: Status, now_s: float) -> None:
        previous = record_status(side, status, now_s)
        is_reported = previous and _get_checksums(previous) == _get_checksums(status)
        if not is_reported and (mismatch := self.describe_checksum_mismatch(side, status)):
            logger.warning(mismatch)

    def describe_checksum_mismatch(self, side: LiveSide, status: Status) -> str:
        """Return how to reflash a robot with unexpected checksums, or an empty string."""
        expected = self._expected_checksums[side][status.robot_id]
        if _get_checksums(status) == expected[:2]:
            return ""
        part = "gains or pitch" if status.firmware_checksum == expected.firmware_crc else "firmware"
        board = [*BOARDS, "BOARD"][min(status.board, len(BOARDS))]
        return (
            f"Robot {status.robot_id} of {side.config.name} has other {part} than this host. "
            f"Run: fieldside flash {'--to DIR' if board == 'raspberry-pi' else 'auto'} "
            f"--board {board} --id {status.robot_id} {side.flash_options}"
        )


def _get_checksums(status: Status) -> tuple[int, int]:
    return status.firmware_checksum, status.team_checksum
