"""The flashed bundle, on MicroPython with `machine` faked."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from fieldside.host.config.boards import BOARDS
from fieldside.host.firmware.bundle import MpyTarget, build_bundle, write_bundle
from fieldside.host.firmware.checksums import compute_checksums
from fieldside.host.specs import LearningSpec
from fieldside.host.teams.team import create_untrained_team
from fieldside.robot.protocol.frame import FRAME_BYTES, STATUS
from fieldside.robot.safety import CRASHED, HALTED, NO_SIGNAL, RUNNING
from fieldside.robot.world import CHOOSE_OWN_ROLE, HALT, PLAY
from fieldside.sim.hardware_in_loop.micropython_runtime import get_desktop_interpreter
from fieldside.sim.hardware_in_loop.repl_client import ON_BOARD_DIRECTORY, open_process_repl
from fieldside.sim.hardware_in_loop.runner import FlashedRobot
from support.boards.emulated_board import poll_status, start_emulated_board, wait_until
from support.boards.firmware import create_firmware_config, parse_status
from support.boards.qemu_arm import ARM, needs_arm
from support.controller_harness import VSSS, FakeHost, create_world
from support.networks import create_test_team, generate_network

_ALLOCATION_SCRIPT = """
import machine, micropython
from robot import core, wired
from robot.board.main_loop import MainLoop
from robot.board.microcontroller import Microcontroller, Uart
board = Microcontroller(wired.wiring)
loop = MainLoop(core, board, Uart(wired.wiring, len(core.inbox)), wired.wiring)
board.arm_watchdog()
board.arm_watchdog = lambda: None
board.sleep_briefly()
chunk, frames, running = bytearray(45), open("frames", "rb"), 0
micropython.heap_lock()
for number in range(10_000):  # every frame twice, past the wrap of each counter in the protocol
    if number % 4096 == 0:
        frames.seek(0)
    frames.readinto(chunk)
    machine.UART.received = chunk
    board.get_time_ms()
    loop.run_once(25 * number)
    running += core.signals[0] != 0
    if number % 1000 == 0:
        board.sleep_briefly()
micropython.heap_unlock()
print(running, machine.UART.sent is not None)
"""


class BoardHarness:
    def __init__(self, flashed):
        self.flashed, self.host, self.now_ms = flashed, FakeHost(), 0
        flashed.boot()
        self.run_once(self.host.build_session_frame())

    def run_once(self, chunk=b"", step_ms=25):
        self.now_ms += step_ms
        self.flashed.start_step(self.now_ms, chunk)
        return self.flashed.finish_step()


@pytest.fixture
def start_board():
    with ExitStack() as stack:

        def start_robot(robot, target=None):
            interpreter = get_desktop_interpreter()
            bundle = build_bundle(robot, target or interpreter.target)
            repl = stack.enter_context(open_process_repl(bundle, interpreter.command, "robot"))
            return BoardHarness(FlashedRobot(repl, [0]))

        yield start_robot


@pytest.mark.parametrize("board", ["pololu-3pi-2040", "xrp", "pico"])
def test_motor_driver_receives_duty_and_kick(start_board, board):
    harness = start_board(create_firmware_config(board, kicker_pin=2, enable_pin=3))
    for left, right in ((500, -1000), (-250, 0)):
        outputs = [
            harness.run_once(harness.host.build_wheels_frame(left, right, 1)) for _ in range(20)
        ]
        expected_duties = [
            speed and round(speed * 0.92 + (80 if speed > 0 else -80)) for speed in (left, right)
        ]
        assert list(outputs[-1][:2]) == expected_duties
        assert {output.kick for output in outputs} == {0, 1}


def test_slew_limit_and_speed_cap_restrict_duty(start_board):
    harness = start_board(create_firmware_config(full_speed=False), MpyTarget(""))
    duties = [
        harness.run_once(harness.host.build_wheels_frame(1000, 1000)).left_permille
        for _ in range(5)
    ]
    assert duties == [195, 310, 310, 310, 310]  # 6 m/s² up to 0.3 of 1.2 m/s, over the dead band


def test_status_is_sent_once_per_poll(start_board):
    robot = create_firmware_config()
    harness = start_board(robot)
    assert [
        harness.run_once(harness.host.build_world_frame(poll_id=poll_id)).reply
        for poll_id in (-1, 1)
    ] == [b"", b""]
    assert harness.run_once(step_ms=174).left_permille
    assert harness.run_once(step_ms=1)[:2] == (0, 0)  # without waiting for the next tick
    harness.host.sequence += 3
    status = parse_status(
        harness.run_once(harness.host.build_world_frame(poll_id=0, state=HALT)).reply
    )
    assert (status.stopped_by, status.last_fault, status.lost_frames) == (HALTED, NO_SIGNAL, 3)
    checksums = status.firmware_checksum, status.team_checksum, status.policy_checksum
    assert checksums == compute_checksums(robot.playbook)
    assert status.loop_us > 0
    assert harness.run_once().reply == b""


def test_backlog_applies_only_newest_frame(start_board):
    harness = start_board(create_firmware_config())
    backlog = b"".join(harness.host.build_wheels_frame(1000, 1000, poll_id=0) for _ in range(30))
    outputs = harness.run_once(backlog + harness.host.build_wheels_frame(-1000, -1000))
    assert outputs.left_permille < 0
    assert len(outputs.reply) == FRAME_BYTES[STATUS]  # once, since some radios always batch frames


@pytest.mark.parametrize(
    "interrupt", [None, b"\x03", b"\x03\x03"], ids=["exception", "ctrl-c", "two-ctrl-c"]
)
def test_exception_or_ctrl_c_zeroes_duty_before_lowering_pins(tmp_path, interrupt):
    robot, host = create_firmware_config("pololu-3pi-2040"), FakeHost()
    write_bundle(build_bundle(robot, get_desktop_interpreter().target), tmp_path / "flash")
    with start_emulated_board(tmp_path) as board:
        wait_until(lambda: poll_status(board.radio, host, state=HALT))
        assert "watchdog 400" not in board.read_events()
        wait_until(lambda: poll_status(board.radio, host).stopped_by == RUNNING)
        if interrupt:
            os.write(board.usb, interrupt)
        else:
            (tmp_path / "inject-fault").touch()
        release_events = "pwm 15 0,pwm 14 0,pin 11 0,pin 15 0,pin 10 0,pin 14 0"
        wait_until(lambda: release_events in ",".join(board.read_events()))
        if not interrupt:
            wait_until(lambda: poll_status(board.radio, host).stopped_by == CRASHED)
            assert ",".join(board.read_events()).endswith(release_events)
        else:
            wait_until(lambda: board.read_events()[-1] == "prompt unarmed")


def test_radio_timeout_stops_motors_without_interrupt(tmp_path):
    host = FakeHost()
    write_bundle(
        build_bundle(create_firmware_config(), get_desktop_interpreter().target), tmp_path / "flash"
    )
    with start_emulated_board(tmp_path) as board:

        def get_left_duty():
            return [event for event in board.read_events() if event.startswith("pwm 8 ")][
                -1
            ].split()[2]

        wait_until(lambda: poll_status(board.radio, host) and get_left_duty() != "0")
        wait_until(lambda: get_left_duty() == "0")


def test_xrp_forward_raises_left_in1_and_right_in2(start_board):
    harness = start_board(create_firmware_config("xrp"))
    for _ in range(20):
        harness.run_once(harness.host.build_wheels_frame(1000, 1000))
    harness.flashed._repl.send(
        "print([harness._machine_scope['levels'][pin] for pin in (34, 35, 32, 33)])"
    )
    assert harness.flashed._repl.read_result() == [65534, 0, 0, 65534]


@pytest.mark.parametrize("on_arm", [False, pytest.param(True, marks=needs_arm)])
@pytest.mark.parametrize("has_network", [False, True])
def test_main_loop_runs_without_allocation_in_128_kb(tmp_path, on_arm, has_network):
    interpreter, host = ARM if on_arm else get_desktop_interpreter(), FakeHost()
    # The largest network, beside the largest table that `train` makes for it.
    network = generate_network((128, 52))
    team = create_untrained_team(VSSS, "compact", LearningSpec(), 0, ("rule",), None, network)
    config = create_firmware_config(
        "pololu-3pi-2040", team=team if has_network else None, kicker_pin=2
    )
    bundle = build_bundle(config, interpreter.target)
    frames = b""
    for index in range(4096):
        teammates = [(index % 900 - 450, 200, index), (0, 0, 0), (-600, 0, 0)]
        world = create_world(
            (index % 1300 - 650, index % 700 - 350), teammates, [(99, 99)], CHOOSE_OWN_ROLE
        )
        header = {
            "state": PLAY if index % 30 else HALT,
            "poll_id": index % 3,
            "decision": index // 10 % 2,
        }
        frames += host.build_session_frame() + host.build_world_frame(world, **header)
    write_bundle(bundle | {"frames": frames, "main.py": _ALLOCATION_SCRIPT.encode()}, tmp_path)
    shutil.copy(ON_BOARD_DIRECTORY / "machine.py", tmp_path)
    # A desktop port keeps machine code outside its heap, and a Pico cannot. The largest network
    # needs 160 KB with its machine code, so 128 KB holds only without it.
    heap = (160 if on_arm and has_network else 128) * 1024 - on_arm * len(bundle["robot/core.mpy"])
    assert heap <= 128 * 1024
    command = [*interpreter.command, "-X", f"heapsize={heap}", "main.py"]
    running_count, has_replied = subprocess.check_output(
        command, cwd=tmp_path, input=b"xyz"
    ).split()
    assert int(running_count) > 8000 and has_replied == b"True"


@pytest.mark.parametrize("board", ["pico", "esp32"])
def test_network_team_builds_for_board(board):
    team = create_test_team(VSSS, generate_network((64, 64)))
    config = create_firmware_config(board, team=team)
    bundle = build_bundle(config, MpyTarget(BOARDS[board].architecture, "6.3"))
    assert any(bytes(config.playbook.network.weights) in data for data in bundle.values())


@pytest.mark.parametrize("version", ["6.1", "6.2", "6.3"])
def test_bundle_mpy_version_matches_board(version):
    code = 6 | (int(version[-1]) << 8) | (4 << 10)
    assert MpyTarget.from_code(code) == (BOARDS["pico"].architecture, version)
    header = build_bundle(create_firmware_config(), MpyTarget.from_code(code))["robot/core.mpy"][:3]
    assert header == (b"M\x06\x13" if version == "6.3" else b"M\x06\x00")
