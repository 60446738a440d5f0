"""Assembles the match server from the options of `fieldside serve`."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from ...host.config.settings import Settings, load_settings
from ...host.errors import FieldsideError
from ...host.firmware.provisioning import apply_board, get_team_board, read_flash_records
from ...host.league.udp import Address, Listener, Sender, parse_address
from ...host.radio.fira_output import WHEELS_DEFAULTS
from ...host.radio.serial_port import SerialPort
from ...host.specs import Setup
from ...host.teams.loader import get_team_number, replace_human, resolve_team
from ...host.teams.side_config import SideConfig
from ..hardware_in_loop.micropython_runtime import get_desktop_interpreter
from ..hardware_in_loop.runner import HardwareLoop, open_radio_robots
from ..match.match import Match
from ..match.match_factory import MatchFactory
from .fira_commands import FiraCommandReceiver
from .server import Server
from .tcp_radio import TcpRadio
from .vss_referee import RefereeStateMachine

logger = logging.getLogger(__name__)

_VISION_DEFAULTS = {"fira": "127.0.0.1:10002", "ssl": "127.0.0.1:10006", "vss": "127.0.0.1:10015"}
_REFEREE_DEFAULTS = {"vss": "127.0.0.1:10003"}
_EXTERNAL_TEAMS = ("fira", "radio")


@dataclass(frozen=True)
class ServerOptions:
    """The options of `fieldside serve`, under their command-line names."""

    blue: str
    yellow: str
    vision: tuple[str, ...]
    referee: tuple[str, ...]
    listen: tuple[str, ...]
    radio: str | None
    team: str
    firmware: str
    lockstep: bool
    half_seconds: float
    placing_seconds: float
    seed: int
    interface: str | None
    pitch: str | None
    config: Path | None
    knock_out: bool = False
    overtime_seconds: float = 180.0
    has_page: bool = False

    def find_colours(self, link: str) -> list[int]:
        """Return the colours that `link`, "fira" or "radio", controls."""
        names = (self.blue.lower(), self.yellow.lower())
        return [colour for colour, name in enumerate(names) if name == link]


def _apply_flashed_board(settings: Settings, setup: Setup) -> Setup:
    """Return `setup` with the robots that the host expects, if the pitch is large enough."""
    board_name = get_team_board(read_flash_records(settings).values())
    board_setup = apply_board(settings, setup, board_name)
    try:
        board_setup.check_playable()
    except FieldsideError as error:
        setup.check_playable()
        logger.warning("Simulating default robots, not %s: %s.", board_name, error)
        return setup
    return board_setup


def _open_radio_robots(
    stack: ExitStack, options: ServerOptions, settings: Settings, setup: Setup
) -> list[HardwareLoop]:
    team = resolve_team(options.team, setup)
    team_number = get_team_number(settings)
    interpreter = get_desktop_interpreter() if options.firmware == "micropython" else None
    return [
        stack.enter_context(
            open_radio_robots(team, setup, (team_number + index) & 0xFFFF, interpreter, colour)
        )
        for index, colour in enumerate(options.find_colours("radio"))
    ]


def build_server(stack: ExitStack, options: ServerOptions) -> tuple[Server, Sequence[SideConfig]]:
    """Open the sockets and the radio on `stack`. Return the server and both sides' configs."""
    settings = load_settings(options.config)
    fira_colours, radio_colours = options.find_colours("fira"), options.find_colours("radio")
    if bool(radio_colours) != bool(options.radio):
        raise FieldsideError("--radio URL requires --blue radio or --yellow radio, and vice versa")
    if options.lockstep and radio_colours:
        raise FieldsideError("--lockstep cannot be used with a radio, which runs in real time")
    if fira_colours:
        settings = settings.apply_firasim_defaults("robot", "ball")
    setup, spec = settings.get_setup(options.pitch), settings.get_match(interface=options.interface)
    if radio_colours:
        setup = _apply_flashed_board(settings, setup)
    interface = str(spec.interface)

    def open_listener(address: Address) -> Listener:
        return stack.enter_context(closing(Listener(address, interface)))

    def open_senders(urls: tuple[str, ...], defaults: dict[str, str]) -> list[Sender]:
        addresses = (parse_address(url, defaults) for url in urls)
        return [stack.enter_context(closing(Sender(address, interface))) for address in addresses]

    cameras = open_senders(
        options.vision or ("ssl://" if radio_colours else "fira://",), _VISION_DEFAULTS
    )
    referees = open_senders(options.referee or ("vss://",), _REFEREE_DEFAULTS)
    commands, placements, radio = [], [], None
    if fira_colours:
        addresses = [parse_address(url, WHEELS_DEFAULTS) for url in options.listen or ("fira://",)]
        commands = list(map(open_listener, addresses))
        for referee in referees:  # as in the league, placements arrive at the referee's port + 1
            host = referee.address.host if referee.address.is_multicast else addresses[0].host
            address = referee.address._replace(host=host, port=referee.address.port % 0xFFFF + 1)
            with suppress(FieldsideError):  # the default poses then apply
                placements.append(open_listener(address))
    if options.radio:
        is_socket = options.radio.startswith("socket:")
        radio = (
            TcpRadio(options.radio)
            if is_socket
            else SerialPort(options.radio, settings.get_radio().baud)
        )
        stack.callback(radio.close)

    names = [
        "idle" if name.lower() in _EXTERNAL_TEAMS else replace_human(name, options.has_page)
        for name in (options.blue, options.yellow)
    ]
    factory = MatchFactory(setup, names[0], names[1], 2 * options.half_seconds)
    match = Match(
        factory, options.seed, 1 if spec.blue_defends == "-x" else -1, has_external_referee=True
    )

    def send_referee_packet(data: bytes) -> None:
        for referee in referees:
            referee.send(data)

    overtime_half_s = options.overtime_seconds if options.knock_out else None
    state_machine = RefereeStateMachine(
        match, options.placing_seconds, spec.change_ends, send_referee_packet, overtime_half_s
    )
    teams = FiraCommandReceiver(fira_colours, setup.pitch, settings.get_radio().wheel_radius_m)
    radio_robots = _open_radio_robots(stack, options, settings, setup) if radio_colours else []
    outgoing = ", ".join(str(sender.address) for sender in (*cameras, *referees))
    incoming = [*(str(listener.address) for listener in (*commands, *placements)), options.radio]
    logger.info(
        "Sending to %s. Listening on %s.", outgoing, ", ".join(filter(None, incoming)) or "nothing"
    )
    server = Server(
        match,
        setup,
        state_machine,
        teams,
        cameras,
        commands,
        placements,
        radio,
        radio_robots,
        options.lockstep,
    )
    return server, factory.get_side_configs(options.blue, options.yellow)
