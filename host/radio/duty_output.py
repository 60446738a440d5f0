"""An output that runs the controllers on the host and sends duty to a club's own firmware."""

import logging
import math
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from ...robot.controller import Controller
from ...robot.protocol.status_frame import Status
from ..config.settings import Settings
from ..control.controller_group import ControllerGroup
from ..control.live_side import LiveSide
from ..firmware.bundle import compute_speed_cap_mm_s
from ..specs import Setup
from .duty_link import DutyLink, Encoder, encode_text_line
from .failsafe import TEXT_PROTOCOL, get_protocol_name, read_failsafe_ids
from .hook_process import DutyCommand, HookProcess
from .output import PacketFactory, record_status
from .serial_port import SerialPort
from .udp_port import UdpPort

logger = logging.getLogger(__name__)

_MAX_TICK_PERIOD_S = 0.05


def _build_status(controller: Controller) -> Status:
    status, chassis = Status(), controller.chassis
    status.robot_id = chassis.robot_id
    status.speed_capped = int(chassis.speed_cap_mm_s < chassis.top_speed_mm_s)
    status.stopped_by = controller.stopped_by
    status.sync_state = controller.safety.sync_state
    status.role_fault_code = controller.player.fault_code
    return status


class DutyOutput:
    """An `Output` for one side. The robots send no replies, so their controllers give statuses.

    `tags` is by robot id, and a substitution changes it in place.
    """

    is_lockstep = False
    is_ready = True

    def __init__(self, link: DutyLink, side: LiveSide, setup: Setup, tags: Sequence[int]) -> None:
        self.link, self._side = link, side
        self._tags, self._initial_tags = tags, tuple(tags)
        self._group = ControllerGroup(side.config, setup)
        self._ticked_at_s = math.inf

    @property
    def fault(self) -> str:
        """A description of the current link fault, or an empty string."""
        return self.link.fault

    def get_send_time_s(self, is_new_halt: bool) -> float:
        """Return the earliest time at which the next frame may be sent."""
        return self.link.get_send_time_s()

    def _cap_substitutes(self) -> None:
        """Cap each id whose tag has changed, since the silence test was of another robot."""
        for robot_id, spec in enumerate(self._side.config.robots[: len(self._tags)]):
            if self._tags[robot_id] != self._initial_tags[robot_id]:
                chassis = self._group.controllers[robot_id].chassis
                chassis.speed_cap_mm_s = compute_speed_cap_mm_s(spec, chassis.speed_cap_mm_s)

    def _run_tick(self, packet: bytes, now_s: float) -> None:
        self._cap_substitutes()
        self._ticked_at_s, commands = now_s, []
        motor_commands = self._group.run_tick(packet, round(1000 * now_s))
        for robot_id, (left_permille, right_permille, kick) in enumerate(motor_commands):
            if self._side.config.robots[robot_id].motors_swapped:
                left_permille, right_permille = right_permille, left_permille
            commands.append(
                DutyCommand(robot_id, left_permille / 1000, right_permille / 1000, bool(kick))
            )
        self.link.send_commands(commands, now_s)
        for controller in self._group.controllers:
            self._side.round_trips_ms[controller.chassis.robot_id] = 0
            record_status(self._side, _build_status(controller), now_s)

    def send_packets(
        self, build_packet: PacketFactory, is_moving: bool, now_s: float, now_ms: int
    ) -> None:
        """Run the controllers on the side's packet, and send their duty."""
        self._run_tick(build_packet(self._side), now_s)

    def read_status_frames(self, now_s: float) -> None:
        """Tick the controllers if no packet has, so that their timeouts apply as on a board."""
        self.link.discard_input(now_s)
        if now_s >= max(self._ticked_at_s + _MAX_TICK_PERIOD_S, self.link.get_send_time_s()):
            self._run_tick(b"", now_s)


def _redirect_terminal_signals(stack: ExitStack) -> None:
    """Treat Ctrl-Z and Ctrl-\\ as Ctrl-C. Their default actions would leave the motors running."""
    if sys.platform != "win32":
        for number in (signal.SIGTSTP, signal.SIGQUIT):
            previous_handler = signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
            stack.callback(signal.signal, number, previous_handler)


def open_duty_output(
    stack: ExitStack,
    url: str,
    protocol: str,
    settings: Settings,
    side: LiveSide,
    setup: Setup,
    tags: Sequence[int],
) -> DutyOutput:
    """Open `url` for `protocol`, "text" or a hook's path. Unwinding `stack` sends zeros."""
    spec, robot_count = settings.get_radio(), len(side.config.robots)
    encode: Encoder = partial(encode_text_line, spec.text_full_scale)
    max_packet_bytes = 0
    if get_protocol_name(protocol) == TEXT_PROTOCOL:
        longest_commands = [DutyCommand(0, -1, -1)] * robot_count
        max_packet_bytes = len(encode_text_line(spec.text_full_scale, longest_commands)[0])
    else:
        encode = stack.enter_context(closing(HookProcess(Path(protocol)))).encode_packets
    port = UdpPort(url) if url.lower().startswith("udp:") else SerialPort(url, spec.baud)
    stack.callback(port.close)
    _redirect_terminal_signals(stack)
    link = stack.enter_context(closing(DutyLink(port, spec, encode, robot_count, max_packet_bytes)))
    if capped_ids := sorted(set(range(robot_count)) - read_failsafe_ids(settings, protocol)):
        logger.info(
            "Robots %s are capped until `doctor --drive` sees them stop after silence.", capped_ids
        )
    return DutyOutput(link, side, setup, tags)
