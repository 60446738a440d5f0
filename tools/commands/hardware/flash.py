"""`fieldside flash`: builds one robot's firmware, installs it, and prints its parameters."""

import logging
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ....host.config.boards import DONGLE, find_board
from ....host.config.settings import Settings, load_settings
from ....host.config.settings_writer import ensure_team_number
from ....host.errors import FieldsideError
from ....host.firmware.bundle import (
    Bundle,
    FirmwareConfig,
    MpyTarget,
    build_bundle,
    build_dongle_bundle,
    build_stub_main,
)
from ....host.firmware.flasher import (
    BoardInfo,
    install_in_directory,
    install_with_fallback,
    probe_board,
)
from ....host.firmware.on_board_installer import MAIN_HEADER
from ....host.firmware.provisioning import FlashRecord, provision_robot, save_flash_record
from ....host.teams.loader import load_team
from ...terminal.console import handle_logs
from ..options import FILE_PATH, config_option, pitch_option, team_option


def _install_bundle(
    build_files: Callable[[MpyTarget], Bundle],
    board: BoardInfo,
    stub_source: str,
    destination: str | Path,
) -> None:
    """Install in a directory, or on the port that a `str` names, and print the result."""
    if isinstance(destination, Path):
        bundle, target, action = build_files(board.target), board.target, "Wrote"
        install_in_directory(bundle, stub_source, destination)
    else:
        with handle_logs(logging.StreamHandler(sys.stdout)):
            bundle, target = install_with_fallback(build_files, board, stub_source, destination)
        action = "Wrote and verified"
    kind = "bytecode" if target.style == "plain" else f"{target.architecture} code"
    size_kb = sum(map(len, bundle.values())) / 1024
    print(f"{action} {size_kb:.0f} KB in {destination} ({kind}, .mpy {target.mpy_version}).")


def _print_summary(robot: FirmwareConfig, team: str, pitch: str, settings: Settings) -> None:
    wiring, spec = robot.wiring, robot.spec
    radio = f"UART at {robot.radio.baud} baud, TX pin {wiring.tx_pin}, RX pin {wiring.rx_pin}"
    print(f"Robot {robot.robot_id} of team number {robot.radio.team_number}: {team} on {pitch}")
    print(f"Motors: {wiring.drive}, left {wiring.left_pins}, right {wiring.right_pins}")
    print(f"Drivetrain: track {spec.track_m} m, top speed {spec.top_speed_m_s} m/s")
    print(f"Radio: {radio if wiring.radio == 'uart' else f'ESP-NOW channel {wiring.wifi_channel}'}")
    if not spec.full_speed:
        print(
            f"Speed is capped at {robot.speed_cap_mm_s / 1000} m/s. Once it drives correctly, "
            "flash with --full-speed "
            f"or set full_speed = true under [robots.{robot.robot_id}] in {settings.path}."
        )


@click.command("flash")
@click.argument("port", required=False)
@click.option("--to", type=FILE_PATH, metavar="DIR", help="Write the bundle to a directory.")
@click.option(
    "--board",
    required=True,
    metavar="NAME",
    help="pololu-3pi-2040, pololu-zumo-2040, xrp, xrp-beta, maker-pi-rp2040, pico, pico2, "
    "esp32, raspberry-pi or esp32-dongle.",
)
@click.option("--id", "robot_id", type=click.IntRange(0, 4), help="This robot's number.")
@team_option
@pitch_option
@click.option("--full-speed", is_flag=True, help="Lift the cap on a robot that drives correctly.")
@click.option(
    "--architecture",
    type=click.Choice(["armv6m", "armv7emsp", "xtensawin", "rv32imc", "x64"]),
    help="With --to, for a chip other than the board's default.",
)
@config_option
def run_command(
    *,
    port: str | None,
    to: Path | None,
    board: str,
    robot_id: int | None,
    team: str,
    pitch: str | None,
    full_speed: bool,
    architecture: str | None,
    config: Path | None,
) -> None:
    """Put the controller on the MicroPython board at PORT, which may be `auto`."""
    destination = port or to
    if destination is None or (port and to):
        raise FieldsideError("give the board's PORT (or `auto`), or else --to DIR")
    board_name = board.lower()
    hardware = find_board(board_name)
    settings = load_settings(config)
    if port and not hardware.chip:
        raise FieldsideError("a Raspberry Pi is not flashed by cable; use --to DIR and copy that")

    def get_board_info() -> BoardInfo:
        if port:
            return probe_board(port, board_name)
        return BoardInfo(MpyTarget(architecture or hardware.architecture), storage_bytes=0)

    if board_name == DONGLE:
        channel = settings.get_wiring(hardware).wifi_channel
        build_files = partial(build_dongle_bundle, channel)
        _install_bundle(build_files, get_board_info(), f"{MAIN_HEADER}\n", destination)
        print(f"The dongle bridges USB at 115200 baud to ESP-NOW channel {channel}.")
        return

    loaded_team = load_team(team, settings, pitch)
    setup = loaded_team.setup
    if robot_id is None or robot_id >= setup.pitch.robots_per_side:
        raise FieldsideError(
            f"--id must be from 0 to {setup.pitch.robots_per_side - 1} on {setup.pitch.name}, "
            f"got {'none' if robot_id is None else robot_id}"
        )
    record = FlashRecord(board=board_name, full_speed=full_speed)
    robot, warning = provision_robot(
        settings, loaded_team, setup, robot_id, record, pitch_flag=pitch, team_number=None
    )
    board_info = get_board_info()
    # Only after every check, since this writes the settings file.
    settings = ensure_team_number(settings)
    robot = replace(robot, radio=settings.get_radio())
    if hardware.chip:
        stub_source = build_stub_main(robot.wiring.output_pins)
        _install_bundle(partial(build_bundle, robot), board_info, stub_source, destination)
    else:
        install_in_directory(build_bundle(robot, None), f"{MAIN_HEADER}\n", Path(destination))
        print(
            f"Copy {destination} to /opt/fieldside on the Pi, and enable robot/fieldside.service."
        )
    record = record.replace_fields(motors_swapped=robot.spec.motors_swapped)
    save_flash_record(settings, robot_id, record)
    _print_summary(robot, team, setup.pitch.name, settings)
    if warning:
        print(warning)
