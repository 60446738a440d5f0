"""The interface between a live session and its robots."""

import logging
from collections.abc import Callable
from typing import Protocol

from ...robot.protocol.status_frame import Status
from ..control.live_side import LiveSide
from ..custom_roles.faults import describe_role_fault

logger = logging.getLogger(__name__)

PacketFactory = Callable[[LiveSide], bytes]


class Output(Protocol):
    """A radio or a simulator. If `is_lockstep`, it expects one reply to each camera frame."""

    is_lockstep: bool

    @property
    def fault(self) -> str:
        """A description of the current link fault, or an empty string."""

    @property
    def is_ready(self) -> bool:
        """Whether play may start."""

    def get_send_time_s(self, is_new_halt: bool) -> float:
        """Return the earliest time at which the next frame may be sent."""

    def send_packets(
        self, build_packet: PacketFactory, is_moving: bool, now_s: float, now_ms: int
    ) -> None:
        """Send the packet that `build_packet` returns for each side."""

    def read_status_frames(self, now_s: float) -> None:
        """Process the robots' replies without blocking."""


def record_status(side: LiveSide, status: Status, now_s: float) -> Status | None:
    """Store `status`, log a new role fault, and return the robot's previous status."""
    _, previous = side.statuses.get(status.robot_id, (now_s, None))
    side.statuses[status.robot_id] = now_s, status
    if status.role_fault_code not in (0, previous.role_fault_code if previous else 0):
        cause = describe_role_fault(side.config.team, status.role_fault_code)
        logger.error("Robot %d has stopped until the next halt: %s", status.robot_id, cause)
    return previous
