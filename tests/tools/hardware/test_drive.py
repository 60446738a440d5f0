"""`fieldside drive` in process, against simulated robots, scripted keys and a virtual gamepad."""

import ctypes
import signal
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import serial
from click.testing import CliRunner

from fieldside.host.config.boards import BOARDS, build_wiring, swap_motors
from fieldside.host.config.settings import load_settings
from fieldside.host.diagnostics.robot_session import RobotSession
from fieldside.host.errors import FieldsideError
from fieldside.host.firmware.provisioning import read_flash_records
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.team_file import serialise_team
from fieldside.tools.commands.hardware import drive, flash
from fieldside.tools.terminal.gamepad import Gamepad, initialise_pygame
from fieldside.tools.terminal.held_keys import HeldKeyDecoder
from support.controller_harness import TEAM_NUMBER, VSSS
from support.diagnostics_harness import DiagnosticsHarness
from support.text_firmware import create_text_harness

SETTINGS = f"[radio]\nteam_number = {TEAM_NUMBER}\n[robot]\nfull_speed = true  # ours\n"
FAILSAFE = '[failsafe.1]\nprotocol = "text"\nstops_after_silence = true\n'


@pytest.fixture(params=["", "--protocol text"], ids=["flashed", "text"])
def harness(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fieldside.toml").write_text(SETTINGS + FAILSAFE)
    with ExitStack() as stack:
        if request.param:
            harness = create_text_harness(stack, monkeypatch)
        else:
            harness = DiagnosticsHarness(stack)  # its robots have no cap
            monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: harness)
        harness.duties = []  # of robot 1, with their times

        def advance_tick(_):
            harness.advance_tick(0)
            motors = harness.match.state.bodies.drivetrains[1]
            duty = int(motors.left_duty_permille), int(motors.right_duty_permille)
            harness.duties.append((harness.now_s, duty))

        create_session = partial(RobotSession, clock=lambda: harness.now_s, sleep=advance_tick)
        monkeypatch.setattr(drive, "RobotSession", create_session)
        monkeypatch.setattr(drive, "time", SimpleNamespace(monotonic=lambda: harness.now_s))
        monkeypatch.setattr(drive, "unbuffer_keyboard", nullcontext)
        harness.arguments = f"--radio fake --id 1 --team rule {request.param}"
        yield harness


def test_held_key_drives_within_cap_until_it_stops_repeating(harness, monkeypatch):
    # The key is pressed at 3 s, repeats from 3.5 s, and is released at 4 s.
    events = [(3, "w"), *((3.5 + index / 20, "w") for index in range(11)), (5, "q")]
    monkeypatch.setattr(
        drive, "read_keyboard", lambda: events.pop(0)[1] if events[0][0] <= harness.now_s else ""
    )
    # Half of this team's top speed would be 0.6 m/s on these robots.
    slow_setup = VSSS.replace_fields(robot=VSSS.robot.replace_fields(top_speed_m_s=0.4))
    Path("slow.json").write_text(serialise_team(resolve_team("rule", slow_setup)))
    arguments = f"{harness.arguments} --team slow.json"
    CliRunner().invoke(drive.run_command, arguments, catch_exceptions=False)
    moving_times_s = [time_s for time_s, duty in harness.duties if any(duty)]
    assert 3 < moving_times_s[0] < 3.15 and 4 < moving_times_s[-1] < 4.25
    assert all(min(duty) > 0 for time_s, duty in harness.duties if 3.15 < time_s < 4)
    assert 0.27 < harness.max_speed_m_s < 0.31


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signal_halts_moving_robot(harness, monkeypatch, name):
    def read_keyboard():
        if harness.duties and any(harness.duties[-1][1]):
            signal.raise_signal(getattr(signal, name))
        return "a" if harness.now_s > 3 else ""

    monkeypatch.setattr(drive, "read_keyboard", read_keyboard)
    assert CliRunner().invoke(drive.run_command, harness.arguments).exit_code == 1
    duties = [duty for _, duty in harness.duties if any(duty)]
    assert 1 <= len(duties) <= 2 and duties[0][0] < 0 < duties[0][1]
    assert harness.duties[-1][1] == (0, 0)


def test_wiring_test_saves_swap_and_reversal_idempotently(harness, monkeypatch):
    harness.motors_swapped = True

    def observe_wheel(question, *_):
        left, right = next(duty for _, duty in reversed(harness.duties) if any(duty))
        assert not (left and right) and harness.duties[-1][1] == (0, 0)
        if "Which way" in question:  # the right motor is also wired backwards
            return "forwards" if left - right > 0 else "backwards"
        for _ in range(160):  # a person takes longer than the handshake lasts
            harness.advance_tick(0)
        return "left" if left else "right"

    monkeypatch.setattr(drive, "_prompt_choice", observe_wheel)
    for _ in range(2):
        arguments = f"{harness.arguments} --test-wiring"
        CliRunner().invoke(drive.run_command, arguments, input="y\n", catch_exceptions=False)
        robot = load_settings(None).get_setup().get_robot(1)
        assert robot.motors_swapped and robot.right_reversed and not robot.left_reversed
    assert "# ours" in Path("fieldside.toml").read_text()


@pytest.mark.parametrize(
    ("answers", "cause"),
    [("again neither", "turned neither"), ("left forwards left forwards", "both outputs")],
)
def test_inconsistent_wiring_saves_nothing(harness, answers, cause):
    lines = "\n".join(["y", *answers.split(), ""])
    result = CliRunner().invoke(drive.run_command, f"{harness.arguments} --test-wiring", lines)
    assert isinstance(result.exception, FieldsideError) and cause in str(result.exception)
    assert Path("fieldside.toml").read_text() == SETTINGS + FAILSAFE


def test_flash_applies_swap_on_pico2(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fieldside.toml").write_text("[robots.1]\nmotors_swapped = true\n")
    result = CliRunner().invoke(flash.run_command, "--to out --board pico2 --id 1 --team rule")
    assert "armv7emsp code" in result.output
    assert "left (11, 12, 10), right (6, 7, 8)" in result.output
    assert read_flash_records(load_settings(None))[1].motors_swapped


@pytest.mark.parametrize(
    ("changes", "encoder_pins"), [({}, (24, 30)), ({"encoder_pins": (2, 3)}, (2, 3))]
)
def test_motor_swap_exchanges_polarities_and_only_default_encoder_pins(changes, encoder_pins):
    wiring = swap_motors(BOARDS["xrp"], build_wiring(BOARDS["xrp"], changes))
    assert (wiring.left_pins, wiring.left_flipped, wiring.right_flipped) == ((32, 33), True, False)
    assert wiring.encoder_pins == encoder_pins


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        ({0: "w", 0.66: ""}, (0.3, 0)),
        ({0: "w", 0.71: ""}, (0, 0)),
        ({0: "\x1b[B", 0.66: "\x1b[B"}, (-1, 0)),
        ({0: "A", 0.5: "A", 0.66: ""}, (0, 0)),
        ({0: "ww", 0.1: "\x1bOC"}, (0, -0.3)),
        ({0: "\x1b", 0.01: "[", 0.02: "A"}, (0.3, 0)),
        ({0: "\xe0", 0.01: "K"}, (0, 0.3)),
        ({0: "ww", 0.01: " "}, (0, 0)),
        ({0: "w", 0.01: "\x1b", 0.02: ""}, (0, 0)),
        ({0: "\x1b[1;5A"}, (0, 0)),
    ],
)
def test_key_is_held_until_its_repeat_is_overdue(reads, expected):
    decoder = HeldKeyDecoder()
    assert [decoder.decode_axes(text, now_s) for now_s, text in reads.items()][-1] == expected


def test_virtual_gamepad_drives_only_after_centring_and_until_unplugged():
    initialise_pygame()
    paths = (region.path for region in psutil.Process().memory_maps())
    sdl = ctypes.CDLL(next(path for path in paths if "libSDL2-" in path))
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    index = sdl.SDL_JoystickAttachVirtual(1, 2, 2, 0)
    joystick = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
    with closing(Gamepad()) as gamepad:

        def move_stick(*position):
            for axis, value in enumerate(position):
                sdl.SDL_JoystickSetVirtualAxis(joystick, axis, value)
            return gamepad.read_axes()

        assert move_stick(0, -32767) == (0, 0)
        assert move_stick(3000, -3000) == (0, 0)
        assert move_stick(0, -32767) == pytest.approx((1, 0), abs=0.01)
        assert move_stick(19661, 0) == pytest.approx((0, -0.5), abs=0.01)
        sdl.SDL_JoystickDetachVirtual(index)
        with pytest.raises(FieldsideError, match="disconnected"):
            gamepad.read_axes()
