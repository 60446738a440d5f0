"""`play` and `serve` as separate processes, over loopback and ptys."""

import itertools
import json
import os
import re
import select
import signal
import socket
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from fieldside.host.league.messages import Environment, FiraPacket
from fieldside.host.league.vision_packets import encode_ssl
from fieldside.host.recording.timeline import Timeline
from fieldside.host.teams.team_file import read_team_file
from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.robot.firmware import run_step
from fieldside.robot.safety import HALTED, RUNNING
from fieldside.robot.world import GOALKEEPER
from support.boards.emulated_board import open_raw_pty, wait_until
from support.boards.firmware import create_firmware_config
from support.boards.mock_gpio import LOGGING_PINS, MOCK_GPIO, parse_pin_levels
from support.cli import assert_rejected, run_fieldside
from support.controller_harness import TEAM_NUMBER
from support.processes import find_free_ports, open_udp_port, start_process

READY_TEXT = "Space halts"


def encode_environment(step):
    robots = [{"robot_id": robot_id, "x": -0.3, "y": 0.3 * robot_id - 0.3} for robot_id in range(3)]
    frame = {"ball": {"x": 0.2}, "robots_blue": robots}
    return Environment(step=step, frame=frame).SerializeToString()


def decode_wheel_speeds(data):
    commands = FiraPacket.FromString(data).cmd.robot_commands
    return [speed for command in commands for speed in (command.wheel_left, command.wheel_right)]


@contextmanager
def start_host_with_fake_simulator(directory, options="--start"):
    (vision,) = find_free_ports(1)
    with open_udp_port() as (simulator, port):
        line = f"play rule --vision fira://127.0.0.1:{vision} --radio fira://127.0.0.1:{port}"
        with start_process(directory, f"{line} {options}", READY_TEXT) as host:

            def exchange_frame(step):
                simulator.sendto(encode_environment(step), ("127.0.0.1", vision))
                return decode_wheel_speeds(simulator.recv(9999))

            yield host, simulator, exchange_frame


@pytest.mark.parametrize("error_text", ["SIGINT", "SIGTERM", "q", "silence", "frozen"])
def test_simulator_receives_one_reply_per_frame_and_final_zeros(tmp_path, error_text):
    # These robots never move, so a controller that expects slip would lower its command.
    (tmp_path / "fieldside.toml").write_text(
        "[robot]\nmax_acceleration_m_s2 = 50\ntop_speed_m_s = 1.2"
    )
    with start_host_with_fake_simulator(tmp_path) as (host, simulator, exchange_frame):
        replies = [exchange_frame(16 * frame) for frame in range(200)]
        assert max(map(abs, replies[-1] + replies[20])) == pytest.approx(60, abs=10)  # rad/s
        if error_text == "frozen":
            wait_until(lambda: not any(exchange_frame(16 * 199)))
            return
        if error_text == "q":
            os.write(host.stdin.fileno(), b"q")
        elif error_text != "silence":
            host.send_signal(getattr(signal, error_text))
        assert decode_wheel_speeds(simulator.recv(9999)) == [0] * 6
        assert error_text == "silence" or host.wait(10) == 0


def test_wheel_speeds_are_zero_until_go_key(tmp_path):
    with start_host_with_fake_simulator(tmp_path, "") as (host, _, exchange_frame):
        assert not any(any(exchange_frame(16 * frame)) for frame in range(50))
        os.write(host.stdin.fileno(), b"g\n")
        frames = itertools.count(50)  # a terminal may delay the key
        wait_until(lambda: any(exchange_frame(16 * next(frames))))


def test_error_halts_robots_and_prints_cause(tmp_path):
    with start_host_with_fake_simulator(tmp_path, "--start --learn t.json") as (
        host,
        _,
        exchange_frame,
    ):
        (tmp_path / "t.json").write_text("someone else's")
        frame = 0
        while any(exchange_frame(100 * frame)) or frame < 5:
            frame += 1
        assert host.wait(10) == 1
        assert "was changed meanwhile" in host.read_output()


def test_idle_inputs_and_malformed_packets_are_reported(tmp_path):
    vision, referee = find_free_ports(2)
    line = f"play rule --vision vss://127.0.0.1:{vision} --referee vss://127.0.0.1:{referee}"
    with (
        start_process(tmp_path, f"{line} --radio loop://", READY_TEXT) as host,
        open_udp_port() as (sender, _),
    ):
        sender.sendto(b"\xff\xff", ("127.0.0.1", vision))
        host.wait_for_output(f"No new vision from vss://127.0.0.1:{vision} (unicast)")
        host.wait_for_output(f"Nothing from the referee at vss://127.0.0.1:{referee}")
        host.wait_for_output("1 malformed")


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        ("chasers --vision ssl://127.0.0.1:PORT --radio loop://", "", "sparring"),
        ("rule --vision udp://127.0.0.1:PORT --radio loop://", "", "ssl://HOST:PORT"),
        ("rule --vision ssl://127.0.0.1:99999 --radio loop://", "", "cannot use the address"),
        ("rule --vision ssl://127.0.0.1:PORT --radio ./none", "", "cannot open the radio"),
        ("rule --vision ssl://127.0.0.1:PORT --radio loop://", "[radio]\nbaud=2400", "raise baud"),
        ("rule --vision none.log --radio loop://", "", "none.log"),
        ("rule --vision ssl://127.0.0.1:PORT --radio loop:// --interface eth0", "", "--interface"),
        ("rule --vision ssl://127.0.0.1:PORT --radio loop://", "[match]\nblue_tags=[1,1]", "twice"),
    ],
)
def test_invalid_configuration_is_rejected(tmp_path, options, settings, cause):
    (tmp_path / "fieldside.toml").write_text(settings)
    line = "play " + options.replace("PORT", str(find_free_ports(1)[0]))
    assert_rejected(run_fieldside(tmp_path, line), cause)


def test_two_hosts_in_lockstep_agree_with_server_score(tmp_path):
    blue, yellow, blue_referee, yellow_referee, port = find_free_ports(5)
    serve = f"serve --yellow fira --lockstep --half-seconds 40 --listen fira://:{port}"
    serve += f" --vision fira://:{blue} --vision fira://:{yellow} --placing-seconds 1"
    serve += f" --referee vss://:{blue_referee} --referee vss://:{yellow_referee}"
    # The hosts are not seeded. With these goals the champion won 200 of 200 simulated matches.
    settings = "[match]\nchange_ends = true\n[pitch]\ngoal_width_m = 0.7"
    (tmp_path / "fieldside.toml").write_text(settings)

    def start_host(team, colour, vision, referee, extra_options=""):
        addresses = f"--vision fira://127.0.0.1:{vision} --referee vss://127.0.0.1:{referee}"
        line = f"play {team} --colour {colour} {addresses} --radio fira://:{port} {extra_options}"
        return start_process(tmp_path, line, READY_TEXT)

    with (
        start_host("champion", "blue", blue, blue_referee, "--record blue.mcap") as host,
        start_host("random", "yellow", yellow, yellow_referee),
        start_process(tmp_path, serve) as server,
    ):
        assert server.wait(200) == 0, server.read_output()
        host.terminate()
        host.wait_for_output("Halted at")
        host.wait(30)
    score = re.findall(r"blue (\d+):(\d+) yellow after 80 s", server.read_output())[0]
    assert int(score[0]) > int(score[1])
    assert "Halted at blue {}:{} yellow".format(*score) in host.read_output()
    assert "identical" in run_fieldside(tmp_path, "replay blue.mcap --check").stdout


@contextmanager
def open_null_modem():
    """Two ptys joined end to end."""
    with open_raw_pty() as (first, first_port), open_raw_pty() as (second, second_port):
        stop = threading.Event()

        def forward_bytes():
            while not stop.is_set():
                for end in select.select([first, second], [], [], 0.05)[0]:
                    os.write(first + second - end, os.read(end, 4096))

        thread = threading.Thread(target=forward_bytes)
        thread.start()
        try:
            yield os.ttyname(first_port), os.ttyname(second_port)
        finally:
            stop.set()
            thread.join()


def test_micropython_robots_score_learn_and_stop_after_host_sigkill(tmp_path):
    vision, referee, ground_truth_port = find_free_ports(3)
    with (
        open_null_modem() as (host_port, robot_port),
        socket.socket(type=socket.SOCK_DGRAM) as ground_truth,
    ):
        ground_truth.bind(("127.0.0.1", ground_truth_port))
        ground_truth.settimeout(30)
        serve = f"serve --blue radio --yellow idle --firmware micropython --radio {robot_port}"
        serve += f" --vision vss://:{vision} --vision fira://:{ground_truth_port} --referee vss://:{referee}"
        play = f"play --vision vss://127.0.0.1:{vision} --referee vss://127.0.0.1:{referee}"
        play += f" --radio {host_port} --learn team.json --record live.mcap"

        def has_learned():
            return read_team_file(tmp_path / "team.json").learner_state.weights.any()

        with (
            start_process(tmp_path, f"{serve} --placing-seconds 1", "Sending") as server,
            start_process(tmp_path, play, READY_TEXT) as host,
        ):
            wait_until(has_learned, 200)
            wait_until(
                lambda: "blue 1:0" in server.read_output() and "blue 1:0" in host.read_output(), 200
            )
            assert (
                re.search(r"1[ADSG] ok", host.read_output())
                and "has other" not in host.read_output()
            )
            host.kill()
            host.wait()
            ground_truth.setblocking(False)
            while select.select([ground_truth], [], [], 0)[0]:
                ground_truth.recv(9999)
            ground_truth.settimeout(30)
            frames = [Environment.FromString(ground_truth.recv(9999)).frame for _ in range(20)]
            assert max(abs(robot.vx) + abs(robot.vy) for robot in frames[-1].robots_blue) < 0.05
    assert has_learned()
    assert "identical" in run_fieldside(tmp_path, "replay live.mcap --check").stdout
    assert json.loads(run_fieldside(tmp_path, "track live.mcap --json").stdout.splitlines()[-1])[
        "blue"
    ]


def test_one_radio_serves_both_sides(tmp_path):
    vision, referee, port = find_free_ports(3)
    serve = f"serve --blue radio --yellow radio --radio socket://:{port} --vision ssl://:{vision}"
    play = f"play rule --against rule --vision ssl://127.0.0.1:{vision} --start"
    with (
        start_process(tmp_path, f"{serve} --referee vss://:{referee}", "Sending"),
        start_process(tmp_path, f"{play} --radio socket://127.0.0.1:{port}", READY_TEXT) as host,
    ):
        wait_until(lambda: re.search(r"PLAY(.*\| \d[ADSG] ok){6}", host.read_output()))


def test_host_drives_local_goalkeeper_and_broadcasts_to_teammates(tmp_path):
    (vision,) = find_free_ports(1)
    (tmp_path / "fieldside.toml").write_text(f"[radio]\nteam_number = {TEAM_NUMBER}")
    launcher = [sys.executable, "-c", LOGGING_PINS + "from fieldside.tools.cli import main\nmain()"]
    robot = replace(create_firmware_config(), robot_id=1)
    teammate = robot.create_firmware()

    def step_teammate(radio_fd):
        data = os.read(radio_fd, 1024) if select.select([radio_fd], [], [], 0.05)[0] else b""
        teammate.inbox[: len(data)] = data
        if run_step(teammate, robot.playbook, len(data), round(1000 * time.monotonic()) % 2**30):
            os.write(radio_fd, teammate.outbox)

    with open_raw_pty() as (radio_fd, port), open_udp_port() as (camera, _):
        line = f"play rule --keeper --start --vision ssl://127.0.0.1:{vision}"
        line += f" --radio {os.ttyname(port)}"
        with start_process(
            tmp_path, line, READY_TEXT, launcher, env=os.environ | MOCK_GPIO
        ) as host:

            def are_both_driving():
                robots = [Detection(tag, 0.2 * tag, 0.3, 0) for tag in range(3)]
                snapshot = DetectionFrame(
                    [Detection(0, -0.1, 0)], (robots, []), 0, time.monotonic()
                )
                camera.sendto(encode_ssl(snapshot, 1), ("127.0.0.1", vision))
                step_teammate(radio_fd)
                return (
                    parse_pin_levels(host.read_output()).get("GPIO12")
                    and teammate.controller.stopped_by == RUNNING
                )

            wait_until(are_both_driving)
            assert [role == GOALKEEPER for role in teammate.controller.world.role[:3]] == [
                True,
                False,
                False,
            ]
            host.terminate()
            assert host.wait(10) == 0
        step_teammate(radio_fd)
    assert teammate.controller.stopped_by == HALTED
    assert set(parse_pin_levels(host.read_output()).values()) == {0}


def test_opponent_tag_list_does_not_hide_substitutes(tmp_path):
    (tmp_path / "fieldside.toml").write_text("[match]\nyellow_tags = [0, 1, 2]")
    (vision,) = find_free_ports(1)
    line = f"play rule --vision fira://127.0.0.1:{vision} --record m.mcap"
    with (
        open_udp_port() as (simulator, port),
        start_process(tmp_path, f"{line} --radio fira://127.0.0.1:{port}", READY_TEXT) as host,
    ):
        frame = {"robots_yellow": [{"robot_id": 7, "x": 0.3}]}
        packet = Environment(step=16, frame=frame).SerializeToString()
        simulator.sendto(packet, ("127.0.0.1", vision))
        simulator.recv(9999)
        host.terminate()
        assert host.wait(10) == 0
    assert [robot["id"] for robot in Timeline(tmp_path / "m.mcap").get_world(0)["yellow"]] == [7]
