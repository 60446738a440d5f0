"""`play` and `doctor` with a club's own firmware."""

import itertools
import math
import re
import threading
import time
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

from fieldside.host.config.settings import load_settings
from fieldside.host.diagnostics import runner
from fieldside.host.diagnostics.robot_session import RobotSession
from fieldside.host.errors import FieldsideError
from fieldside.host.geometry import Place
from fieldside.host.league.messages import Environment, FiraPacket
from fieldside.host.league.udp import Sender
from fieldside.host.live.builder import LiveOptions, build_event_loop
from fieldside.host.live.status import format_status_line
from fieldside.host.radio.failsafe import read_failsafe_ids
from fieldside.host.recording.replay_check import check_recording
from fieldside.sim.identification.clips import read_clips
from fieldside.tools.commands.hardware import doctor
from support import ROOT
from support.cli import run_fieldside
from support.processes import find_free_ports, open_udp_port
from support.text_firmware import create_text_harness

FULL_SPEED = "[robot]\nfull_speed = true\n"
STOPPED = dict.fromkeys(range(3), (0, 0))
CAP_VALUE = 79  # 0.3 m/s of 1.2, above a dead band of 0.08, in 255ths
HOOK = """\
import os, signal
call_count = 0
def encode_packet(commands):
    global call_count
    is_moving = any(command.left_duty or command.right_duty for command in commands)
    call_count += is_moving
    if is_moving and call_count == 3:
        {action}
    return b"move" if is_moving else b"stop"
"""


def format_failsafe(robot_id, protocol="text", stops="true"):
    return f'[failsafe.{robot_id}]\nprotocol = "{protocol}"\nstops_after_silence = {stops}\n'


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield stack


def start_host(stack, team="rule", radio="fake", protocol="text", **options):
    vision = f"ssl://127.0.0.1:{find_free_ports(1)[0]}"
    options = LiveOptions(team, vision, radio, start=True, protocol=protocol, **options)
    return build_event_loop(stack, options, nullcontext()).session


def play_ticks(harness, session, tick_count):
    """Yield the commands in force after each tick of 25 ms."""
    for _ in range(tick_count):
        harness.advance_tick(0)
        for snapshot in harness.receive_pending():
            session.handle_frame(snapshot, harness.now_s)
        session.update_output(harness.now_s)
        while any(strategy.is_running for strategy in session.strategies):
            time.sleep(0.0002)  # simulated time waits for the strategy's process
            session.update_output(harness.now_s)
        yield harness.robots.commands


def test_manuals_rusher_scores_through_text_protocol(stack, monkeypatch):
    manual = "".join(path.read_text("utf-8") for path in sorted((ROOT / "docs").glob("*.md")))
    Path("rusher.py").write_text(re.search(r"```python\n(# rusher\.py\n.*?)```", manual, re.S)[1])
    harness = create_text_harness(stack, monkeypatch, timeout_s=0.2)
    harness.match.set_poses({0: Place(-0.6, 0.5), 1: Place(0.1, 0.1, 2), 2: Place(-0.6, -0.5)})
    harness.match.set_ball(Place(0.4, 0.05), (0, 0))
    ticks = play_ticks(harness, start_host(stack, "rusher.py"), 400)
    assert any(harness.match.goals == (1, 0) for _ in ticks)


def test_substitute_does_not_inherit_full_speed(stack, monkeypatch):
    Path("fieldside.toml").write_text(FULL_SPEED + format_failsafe(1))
    harness, session = create_text_harness(stack, monkeypatch, tags=(0, 7, 2)), start_host(stack)
    session.vision.assign_tag(0, 1, 7)
    lines = play_ticks(harness, session, 40)
    assert max(abs(value) for line in lines for value in line[1]) == CAP_VALUE


def test_recording_has_cap_that_settings_lack(stack, monkeypatch):
    Path("fieldside.toml").write_text(FULL_SPEED + "".join(map(format_failsafe, range(3))))
    harness, path = create_text_harness(stack, monkeypatch, tags=(0, 7, 2)), Path("match.mcap")
    with ExitStack() as host_stack:
        session = start_host(host_stack, record=path)
        session.vision.assign_tag(0, 1, 7)
        list(play_ticks(harness, session, 40))
    (side,) = read_clips([path], load_settings(None).get_setup())[0].sides
    assert round(0.255 * abs(side.values[:, 1]).max()) == CAP_VALUE
    assert not side.is_known_uncapped and not check_recording(path).difference


def test_only_robots_verified_with_this_protocol_exceed_cap(stack, monkeypatch):
    Path("fieldside.toml").write_text(
        f"{FULL_SPEED}[robots.0]\nfull_speed = true\n[flashed.0]\nfull_speed = true\n"
        + format_failsafe(1)
        + format_failsafe(2, "other.py")
    )
    harness = create_text_harness(stack, monkeypatch)
    history = list(play_ticks(harness, start_host(stack), 80))
    peaks = [max(abs(value) for line in history for value in line[index]) for index in range(3)]
    assert peaks[0] == peaks[2] == CAP_VALUE and peaks[1] > 2 * CAP_VALUE


@pytest.mark.parametrize(("cause", "tick_count"), [("halt", 3), ("vision", 10)])
def test_zeros_follow_halt_and_keep_being_sent(stack, monkeypatch, cause, tick_count):
    harness, session = create_text_harness(stack, monkeypatch), start_host(stack)
    assert list(play_ticks(harness, session, 20))[-1] != STOPPED
    if cause == "halt":
        session.match_state.apply_operator_command("halt")
    harness.is_camera_off = cause == "vision"
    assert list(play_ticks(harness, session, tick_count))[-1] == STOPPED
    line_count = harness.robots.line_count
    assert list(play_ticks(harness, session, 40)) == [STOPPED] * 40
    assert harness.robots.line_count - line_count >= 13


def test_lines_are_paced_to_baud_rate(stack, monkeypatch):
    Path("fieldside.toml").write_text("[radio]\nbaud = 7200\n")
    harness, session = create_text_harness(stack, monkeypatch), start_host(stack)
    byte_count = sum(len(harness.sent) for _ in play_ticks(harness, session, 80))
    assert 0.4 < 10 * byte_count / harness.now_s / 7200 <= 0.82


def test_saved_swap_and_reversal_restore_correct_motion(stack, monkeypatch):
    def play_one_second(**faults):
        harness = create_text_harness(stack, monkeypatch, **faults)
        list(play_ticks(harness, start_host(stack), 40))
        body = harness.match.state.bodies.slots[1]
        return float(body.x_m), float(body.y_m)

    faults = {"motors_swapped": True, "left_reversed": True}
    expected_m = pytest.approx(play_one_second(), abs=0.005)
    assert play_one_second(**faults) != expected_m
    Path("fieldside.toml").write_text("[robots.1]\nmotors_swapped = true\nleft_reversed = true")
    assert play_one_second(**faults) == expected_m


def test_reversed_motor_stops_robot_with_wrong_motion(stack, monkeypatch):
    harness, session = (
        create_text_harness(stack, monkeypatch, left_reversed=True),
        start_host(stack),
    )
    assert list(play_ticks(harness, session, 120))[-1][1] == (0, 0)
    assert "wrong motion" in format_status_line(session, 40, harness.now_s)


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        ({"protocol": "txt"}, "", "must be text or a Python file, got 'txt'"),
        ({"radio": "udp://127.0.0.1"}, "", "has no port"),
        ({"radio": "udp://127.0.0.1:9", "protocol": None}, "", "give --protocol"),
        ({"radio": "fira://127.0.0.1:9"}, "", "--protocol needs a serial port"),
        ({"against": "rule"}, "", "cannot be combined"),
        ({}, '[radio]\nprotocol = "club.py"', "unknown key 'protocol'"),
        ({}, "[failsafe.0]\nstops_after_silence = true", r"\[failsafe\] 0.protocol"),
    ],
)
def test_invalid_options_are_rejected(stack, options, settings, cause):
    Path("fieldside.toml").write_text(settings)
    with pytest.raises(FieldsideError, match=cause):
        start_host(stack, **options)


@pytest.mark.parametrize(
    ("action", "exit_code", "message"),
    [
        *(
            (f"os.kill(os.getppid(), signal.{name})", 0, "Halted at")
            for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP")
        ),
        ("1 / 0", 1, "club.py, line 8: ZeroDivisionError"),
        ("os._exit(3)", 1, "club.py has exited"),
    ],
)
def test_play_sends_zeros_on_exit(tmp_path, action, exit_code, message):
    (tmp_path / "club.py").write_text(HOOK.format(action=action))
    (vision_port,), has_exited, packets = find_free_ports(1), threading.Event(), []
    robots = [{"robot_id": index, "x": -0.3, "y": 0.3 * index - 0.3} for index in range(3)]
    frame = {"ball": {"x": 0.2}, "robots_blue": robots}
    with open_udp_port() as (robot, port):
        robot.setblocking(False)

        def receive_packets():
            with suppress(BlockingIOError):
                while True:
                    packets.append(robot.recv(99))

        def send_frames():
            for step in itertools.takewhile(lambda _: not has_exited.wait(0.016), range(10**6)):
                data = Environment(step=16 * step, frame=frame).SerializeToString()
                robot.sendto(data, ("127.0.0.1", vision_port))
                receive_packets()

        (camera := threading.Thread(target=send_frames)).start()
        line = f"play rule --start --protocol club.py --vision fira://127.0.0.1:{vision_port}"
        result = run_fieldside(tmp_path, f"{line} --radio udp://127.0.0.1:{port}")
        has_exited.set()
        camera.join()
        receive_packets()
    assert result.returncode == exit_code and message in result.stderr, result.stderr
    assert packets[0] == b"stop" and b"move" in packets and packets[-3:] == [b"stop"] * 3


def run_doctor(harness, monkeypatch, options):
    create_session = partial(RobotSession, clock=lambda: harness.now_s, sleep=harness.advance_tick)
    monkeypatch.setattr(runner, "RobotSession", create_session)
    monkeypatch.setattr(runner, "open_source", lambda *_: harness)
    arguments = f"--drive --team rule --id 1 --vision camera:fake {options}"
    return CliRunner().invoke(doctor.run_command, arguments, input="y\n").output


@pytest.mark.parametrize(("timeout_s", "stops"), [(0.4, True), (0.9, False), (math.inf, False)])
def test_doctor_lifts_cap_only_if_robot_stops_after_silence(stack, monkeypatch, timeout_s, stops):
    Path("fieldside.toml").write_text(format_failsafe(1, stops=str(not stops).lower()))
    harness = create_text_harness(stack, monkeypatch, timeout_s, left_reversed=True)
    output = run_doctor(harness, monkeypatch, "--radio fake --protocol text")
    assert ("stops within 0.5 s" if stops else "FIX robot 1: still moves") in output
    assert harness.robots.commands == STOPPED and harness.max_speed_m_s < 0.45
    settings = load_settings(None)
    assert settings.get_setup().get_robot(1).left_reversed
    assert read_failsafe_ids(settings, "text") == ({1} if stops else set())
    caps_mm_s = start_host(stack).sides[0].config.speed_caps_mm_s
    assert [cap_mm_s > 300 for cap_mm_s in caps_mm_s] == [False, stops, False]


def test_interrupted_silence_test_revokes_earlier_pass(stack, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    Path("fieldside.toml").write_text(format_failsafe(1))
    monkeypatch.setattr(RobotSession, "hold_silence", raise_interrupt)
    harness = create_text_harness(stack, monkeypatch)
    run_doctor(harness, monkeypatch, "--radio fake --protocol text")
    assert harness.robots.commands == STOPPED and not read_failsafe_ids(load_settings(None), "text")


def test_doctor_measures_simulator_and_saves_nothing(stack, monkeypatch):
    harness = create_text_harness(stack, monkeypatch, dead_band=0, track_m=0.07)

    def convert_to_text_line(_, data):
        for command in FiraPacket.FromString(data).cmd.robot_commands:
            speeds_m_s = (0.02 * command.wheel_left, 0.02 * command.wheel_right)
            left, right = (round(255 * speed_m_s / 1.2) for speed_m_s in speeds_m_s)
            harness.write(f"<{command.id},{left},{right}>\n".encode() * (command.id == 1))

    monkeypatch.setattr(Sender, "send", convert_to_text_line)
    output = run_doctor(harness, monkeypatch, "--radio fira://127.0.0.1:9")
    assert "FIX" not in output
    assert float(output.partition("track ")[2].split()[0]) == pytest.approx(0.07, rel=0.05)
    assert harness.robots.commands == {1: (0, 0)} and not Path("fieldside.toml").exists()
