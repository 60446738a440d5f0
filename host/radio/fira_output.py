"""An output that runs the controllers on the host and sends wheel speeds to FIRASim or TraveSim."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

from ...robot.controller import Controller
from ..config.pitches import DEFAULT_PITCH, FIRASIM_3V3, PITCHES
from ..config.settings import Settings
from ..control.controller_group import ControllerGroup, Wheels, get_wheel_speeds
from ..control.live_side import LiveSide
from ..custom_roles.faults import raise_on_role_fault
from ..errors import FieldsideError
from ..league.messages import FiraPacket
from ..league.udp import Sender, parse_address
from ..specs import Setup
from .output import PacketFactory

WHEELS_DEFAULTS = {"fira": "127.0.0.1:20011"}
_TRAVESIM_PORTS = (20013, 20012)  # by colour
_TRAVESIM_PLACEMENT_PORT = 20011
_TRAVESIM_DEFAULTS = {
    "robot": dict(PITCHES[DEFAULT_PITCH].robot) | {"track_m": 0.055, "dead_band": 0},
    "ball": dict(PITCHES[DEFAULT_PITCH].ball),
    "link": dict(FIRASIM_3V3.link),  # with no delay, noise or loss
    "radio": {"wheel_radius_m": 0.025},
}

DatagramSink = Callable[[bytes], object]


def _is_travesim_url(url: str) -> bool:
    return url.lower().startswith("travesim:")


def is_simulator_url(url: str) -> bool:
    """Return whether the `--radio` value `url` names a league's simulator."""
    return url.lower().startswith("fira:") or _is_travesim_url(url)


def apply_simulator_defaults(settings: Settings, url: str) -> Settings:
    """Return a copy in which the simulator at `url` supplies the keys that `settings` omit."""
    if not _is_travesim_url(url):
        return settings.apply_firasim_defaults("robot", "ball", "link")
    for section, defaults in _TRAVESIM_DEFAULTS.items():
        settings = settings.apply_defaults(section, defaults)
    return settings


def _get_simulated_wheel_speeds(controller: Controller) -> Wheels:
    """Return the wheel speeds. A simulator has no duty, so raw duty scales the top speed."""
    if not (controller.is_wheel_controlled and controller.wheel_command.is_raw):
        return get_wheel_speeds(controller)
    drive, scale_m_s = controller.drive, controller.chassis.top_speed_mm_s / 1e6
    return Wheels(drive.left_duty_permille * scale_m_s, drive.right_duty_permille * scale_m_s)


class FiraOutput:
    """An `Output` for a league simulator. `tags` gives each side's tags by robot id.

    `send_yellow_datagram` is for a simulator that has a separate port for yellow.
    """

    is_lockstep = True
    is_ready = True
    fault = ""

    def __init__(
        self,
        send_datagram: DatagramSink,
        setup: Setup,
        wheel_radius_m: float,
        tags: Mapping[LiveSide, Sequence[int]],
        send_yellow_datagram: DatagramSink | None = None,
    ) -> None:
        self._sinks, self._tags = (send_datagram, send_yellow_datagram or send_datagram), tags
        self._controllers = {side: ControllerGroup(side.config, setup) for side in tags}
        self._wheel_radius_m = wheel_radius_m
        self._has_role_fault = False  # raised once, so that the final halts are still sent

    def get_send_time_s(self, is_new_halt: bool) -> float:
        """Return 0, because the simulator has no rate limit."""
        return 0.0

    def send_packets(
        self, build_packet: PacketFactory, is_moving: bool, now_s: float, now_ms: int
    ) -> None:
        """Run the controllers on each side's packet, and send their wheel speeds."""
        packets: dict[DatagramSink, Any] = defaultdict(FiraPacket)
        for side, controllers in self._controllers.items():
            controllers.run_tick(build_packet(side), now_ms)
            for tag, controller in zip(self._tags[side], controllers.controllers, strict=False):
                wheels = _get_simulated_wheel_speeds(controller)
                packets[self._sinks[side.colour]].cmd.robot_commands.add(
                    id=tag,
                    yellowteam=bool(side.colour),
                    wheel_left=wheels.left_m_s / self._wheel_radius_m,
                    wheel_right=wheels.right_m_s / self._wheel_radius_m,
                )
        for send_datagram, packet in packets.items():
            send_datagram(packet.SerializeToString())
        for side, group in self._controllers.items():
            if is_moving and not self._has_role_fault:
                self._has_role_fault = any(robot.player.fault_code for robot in group.controllers)
                raise_on_role_fault(side.config.team, group.controllers)

    def read_status_frames(self, now_s: float) -> None:
        """Do nothing, because a simulator's robots send no status frames."""


def open_simulator_output(
    stack: ExitStack,
    url: str,
    settings: Settings,
    setup: Setup,
    tags: Mapping[LiveSide, Sequence[int]],
) -> FiraOutput:
    """Open `url` on `stack`. A TraveSim port is the first side's, and blue's is yellow's plus 1."""
    own_port = _TRAVESIM_PORTS[next(iter(tags)).colour]
    address = parse_address(url, WHEELS_DEFAULTS | {"travesim": f"127.0.0.1:{own_port}"})
    ports = [address.port]
    if _is_travesim_url(url):
        if address.port == _TRAVESIM_PLACEMENT_PORT:
            raise FieldsideError(
                f"TraveSim's port {address.port} only places robots; omit it, or give {own_port}"
            )
        ports = [address.port + port - own_port for port in _TRAVESIM_PORTS]
    sinks = [
        stack.enter_context(closing(Sender(address._replace(port=port)))).send for port in ports
    ]
    return FiraOutput(sinks[0], setup, settings.get_radio().wheel_radius_m, tags, sinks[-1])
