"""Runs the real mpremote against a MicroPython process that emulates a board."""

import errno
import os
import tomllib
from types import SimpleNamespace

import psutil
import pytest
import serial

from fieldside.host.errors import FieldsideError
from fieldside.host.firmware import flasher, mpremote_client
from fieldside.host.firmware import on_board_installer as installer
from fieldside.host.firmware.bundle import MpyTarget, build_bundle, build_stub_main
from fieldside.host.firmware.serial_diagnosis import diagnose_open_failure
from fieldside.host.teams.team_file import serialise_team
from fieldside.robot.protocol.frame import compute_team_seed
from fieldside.robot.safety import RUNNING
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from fieldside.tools.commands.hardware import flash
from support.boards.emulated_board import (
    open_raw_pty,
    poll_status,
    start_emulated_board,
    wait_until,
)
from support.boards.firmware import create_firmware_config
from support.cli import assert_rejected, run_fieldside
from support.controller_harness import VSSS, FakeHost
from support.runtimes.frame_sequences import create_random_policy_team


def create_host(directory):
    number = tomllib.loads((directory / "fieldside.toml").read_text())["radio"]["team_number"]
    return FakeHost(seed=compute_team_seed(number))


def wait_until_driving(board, host):
    status = wait_until(
        lambda: (
            (status := poll_status(board.radio, host)) and status.stopped_by == RUNNING and status
        )
    )
    wait_until(
        lambda: any(
            event.startswith("pwm") and not event.endswith(" 0") for event in board.read_events()
        )
    )
    return status


@pytest.fixture(scope="module")
def flashed_board(tmp_path_factory):
    """An emulated board that had a main.py of its own, after one flash and one drive."""
    directory = tmp_path_factory.mktemp("flashed")
    with start_emulated_board(directory) as board:
        (board.files / "main.py").write_text("print('mine')\n")
        result = run_fieldside(directory, "flash --board pico --id 0", board.port, check=True)
        host = create_host(directory)
        status = wait_until_driving(board, host)
        yield SimpleNamespace(
            directory=directory, board=board, host=host, status=status, output=result.stdout
        )


def test_flashed_board_boots_with_speed_cap_and_watchdog(flashed_board):
    assert flashed_board.status.speed_capped
    assert "watchdog 400" in flashed_board.board.read_events()


def test_armed_board_is_reflashed_at_full_speed(flashed_board):
    board = flashed_board.board
    wait_until_driving(board, flashed_board.host)
    run_fieldside(
        flashed_board.directory, "flash --board pico --id 0 --full-speed", board.port, check=True
    )
    assert not wait_until_driving(board, flashed_board.host).speed_capped
    assert "prompt armed" not in board.read_events()


def test_user_main_is_backed_up_once(flashed_board):
    files = flashed_board.board.files
    assert "kept as main.py.user" in flashed_board.output
    assert sorted(path.name for path in files.iterdir()) == ["main.py", "main.py.user", "robot"]
    assert (files / "main.py.user").read_text() == "print('mine')\n"


def test_hardware_in_loop_match_keeps_motors_off_and_checks_robot_id(flashed_board):
    board = flashed_board.board
    line = f"match champion idle --matches 1 --seconds 2 --hardware 0={board.port}"
    wait_until(lambda: board.read_events()[-1] == "pwm 10 0")
    event_count = len(board.read_events())
    run_fieldside(flashed_board.directory, line, check=True)
    assert all(
        event.endswith(" 0")
        for event in board.read_events()[event_count:]
        if event.startswith("pwm")
    )
    assert_rejected(
        run_fieldside(flashed_board.directory, line.replace(" 0=", " 1=")), "flash it with --id 1"
    )


@pytest.mark.parametrize(
    ("board", "architecture"), [("pololu-3pi-2040", "armv6m"), ("XRP", "armv7emsp")]
)
def test_machine_code_targets_board_architecture(tmp_path, board, architecture):
    run_fieldside(tmp_path, f"flash --to out --board {board} --id 2", check=True)
    _, version, features = (tmp_path / "out/robot/core.mpy").read_bytes()[:3]
    assert MpyTarget.from_code(features << 8 | version) == MpyTarget(architecture)
    settings = tomllib.loads((tmp_path / "fieldside.toml").read_text())
    expected = {"board": board.lower(), "full_speed": False, "motors_swapped": False}
    assert settings["flashed"] == {"2": expected}


@pytest.mark.parametrize(
    ("board", "module"),
    [("raspberry-pi", "raspberry_pi.py"), ("esp32-dongle", "esp_now_dongle.mpy")],
)
def test_main_imports_bundled_board_module(tmp_path, board, module):
    run_fieldside(tmp_path, f"flash --to out --board {board} --id 2", check=True)
    source = (tmp_path / "out/main.py").read_text()
    assert source.startswith(installer.MAIN_HEADER)
    assert f"from robot.board.{module.partition('.')[0]} import main" in source
    assert (tmp_path / "out/robot/board" / module).exists()


@pytest.mark.parametrize("completed_call_count", [1, 2])
def test_interrupted_flash_leaves_motors_off_and_board_flashable(
    tmp_path, monkeypatch, completed_call_count
):
    robot = create_firmware_config()
    parts = (
        build_bundle(robot, get_desktop_interpreter().target),
        build_stub_main(robot.wiring.output_pins),
    )
    calls = []

    def run_until_interrupt(port, *commands, **options):
        if len(calls) == completed_call_count:
            raise KeyboardInterrupt
        calls.append(commands)
        return mpremote_client.run_mpremote(port, *commands, **options)

    flasher.install_in_directory(*parts, tmp_path / "flash")
    with start_emulated_board(tmp_path) as board, monkeypatch.context() as patch:
        patch.setattr(flasher, "run_mpremote", run_until_interrupt)
        with pytest.raises(KeyboardInterrupt):
            flasher.install_on_board(*parts, board.port)
    (tmp_path / "events").unlink()
    with start_emulated_board(tmp_path) as board:
        wait_until(lambda: "prompt unarmed" in board.read_events())
        assert board.read_events()[1:-1] == [f"pin {pin} 0" for pin in robot.wiring.output_pins]
        flasher.install_on_board(*parts, board.port)
        wait_until_driving(board, FakeHost())


def test_corrupt_copy_fails_verification(tmp_path):
    (tmp_path / "core").write_bytes(b"half")
    with pytest.raises(OSError, match="is corrupt"):
        installer.verify_digests({str(tmp_path / "core"): "00"})


def test_directory_install_preserves_user_files_and_settings(tmp_path):
    settings = b"\xef\xbb\xbf# mine\r\n[Radio]\r\nbaud = 9600 # HC-12\r\n"
    (tmp_path / "fieldside.toml").write_bytes(settings)
    (tmp_path / "out" / "robot").mkdir(parents=True)
    (tmp_path / "out" / "robot" / "arm.py").write_text("mine")
    (tmp_path / "out" / "main.py.user").write_text("older")
    (tmp_path / "out" / "main.py").write_text("newer")
    saved = set()
    for architecture in ("rv32imc", "xtensawin"):
        line = f"flash --to out --board esp32 --id 1 --architecture {architecture}"
        assert f"{architecture} code" in run_fieldside(tmp_path, line).stdout
        saved.add((tmp_path / "fieldside.toml").read_bytes())
    (text,) = saved
    assert text.startswith(settings + b"team_number = ") and text.endswith(b"\r\n")
    backups = ("robot.user/arm.py", "main.py.user", "main.py.user2")
    assert [(tmp_path / "out" / name).read_text() for name in backups] == ["mine", "older", "newer"]


def test_team_file_cannot_remove_speed_cap(tmp_path):
    text = serialise_team(create_random_policy_team(VSSS, "compact"))
    (tmp_path / "t.json").write_text(text.replace('"full_speed": false', '"full_speed": true'))
    assert (
        "capped" in run_fieldside(tmp_path, "flash --to o --board pico --id 0 --team t.json").stdout
    )


@pytest.mark.parametrize(
    ("line", "settings", "cause"),
    [
        ("--board pico --id 0", "", "PORT"),
        ("./ttyNone --board pico --id 0", "", "there is no port"),
        ("--to o --board pcio --id 0", "", "did you mean pico?"),
        ("--to o --board pico --id 3", "", "from 0 to 2"),
        ("--to o --board pico --id 0 --team chasers", "", "sparring"),
        ("./tty --board raspberry-pi --id 0", "", "--to DIR"),
        ("--to o --board pico --id 0", "left_pins = [2, 3]", "needs 3 left_pins"),
        (
            "--to o --board pico --id 0",
            "kicker_pin = 8",
            "pin 8 is assigned to both left_pins and kicker_pin",
        ),
        ("--to o --board pico --id 0", "tx_pin = 4", "does not belong to uart"),
        ("--to o --board pico --id 0", "kicker_pin = 40", "pins end at 29"),
        ("--to o --board pico --id 0", "battery_pin = 5", "not an ADC pin (26 to 29)"),
        ("--to o --board xrp --id 0", "battery_pin = 26", "not an ADC pin (40 to 47)"),
        (
            "--to o --board xrp --id 0",
            "[robots.0]\nleft_reversed = true\nright_reversed = true",
            "drive an xrp backwards; remove both",
        ),
        ("--to o --board xrp --id 0", 'radio = "espnow"', "only an ESP32"),
    ],
)
def test_invalid_argument_prints_cause(tmp_path, line, settings, cause):
    (tmp_path / "fieldside.toml").write_text(f"[board]\n{settings}")
    assert_rejected(run_fieldside(tmp_path, f"flash {line}"), cause)
    assert not (tmp_path / "o").exists()


def test_busy_port_is_reported(tmp_path):
    with open_raw_pty() as (_, usb), serial.Serial(os.ttyname(usb), exclusive=True) as open_port:
        assert_rejected(
            run_fieldside(tmp_path, "flash --board pico --id 0", open_port.port), "is busy"
        )


def test_port_permission_error_is_reported(monkeypatch):
    def raise_permission_error(
        *_, **__
    ):  # the tests may run as root, for whom no permission check fails
        raise serial.SerialException(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial, "serial_for_url", raise_permission_error)
    assert "dialout" in diagnose_open_failure("./tty")


def test_missing_micropython_is_reported():
    with open_raw_pty() as (_, usb), pytest.raises(FieldsideError, match="install MicroPython"):
        mpremote_client.run_mpremote(os.ttyname(usb), "exec", "pass", timeout_s=1)


def test_team_exceeding_board_memory_is_reported(tmp_path):
    (tmp_path / "t.json").write_text(serialise_team(create_random_policy_team(VSSS, "thesis")))
    with start_emulated_board(tmp_path, heap_size="50K") as board:
        result = run_fieldside(tmp_path, "flash --board pico --id 0 --team t.json", board.port)
        assert_rejected(result, "does not fit this board's memory")
        assert "import core" not in (board.files / "main.py").read_text()


@pytest.mark.parametrize(
    ("exception", "message"),
    [
        ('ValueError("invalid channel")', "does not start .*invalid channel"),
        ('OSError("WiFi Out of Memory")', "does not fit this board's memory"),
    ],
)
def test_firmware_whose_radio_fails_to_start_is_not_activated(tmp_path, exception, message):
    robot = create_firmware_config("esp32", radio="espnow")
    bundle = build_bundle(robot, get_desktop_interpreter().target)
    stub = build_stub_main(robot.wiring.output_pins)
    with start_emulated_board(tmp_path) as board:
        (board.files / "espnow.py").touch()
        (board.files / "network.py").write_text(f"STA_IF = 0\ndef WLAN(_): raise {exception}\n")
        with pytest.raises(FieldsideError, match=message):
            flasher.install_on_board(bundle, stub, board.port)
        assert (board.files / "main.py").read_text() == stub


def test_board_with_mounted_drive_is_not_written(tmp_path, monkeypatch):
    board_stat = os.statvfs(tmp_path)
    sizes = {"/boot/efi": 1 << 20, "/media/MicroPython": board_stat.f_frsize * board_stat.f_blocks}
    partitions = [SimpleNamespace(mountpoint=path, fstype="vfat") for path in sizes]
    monkeypatch.setattr(psutil, "disk_partitions", lambda: partitions)
    monkeypatch.setattr(psutil, "disk_usage", lambda path: SimpleNamespace(total=sizes[path]))
    monkeypatch.chdir(tmp_path)
    options = dict.fromkeys(("to", "pitch", "architecture", "config")) | {"full_speed": False}
    with start_emulated_board(tmp_path) as board:
        with pytest.raises(FieldsideError, match="mounted at /media/MicroPython"):
            flash.run_command.callback(
                port=board.port, board="pololu-3pi-2040", robot_id=0, team="rule", **options
            )
        assert not list(board.files.iterdir())


def test_drivetrain_mismatch_is_reported(tmp_path):
    setup = VSSS.replace_fields(robot=VSSS.robot.replace_fields(top_speed_m_s=0.5, dead_band=0.4))
    (tmp_path / "t.json").write_text(serialise_team(create_random_policy_team(setup, "compact")))
    output = run_fieldside(tmp_path, "flash --to o --board pico --id 0 --team t.json").stdout
    assert "top_speed_m_s = 0.5, dead_band = 0.4" in output and "lower duty, 31%" in output
    assert "capped at 0.3 m/s" in output
