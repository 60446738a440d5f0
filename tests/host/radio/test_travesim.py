"""TraveSim's ports and robots. Datagrams are captured before they reach a socket."""

from contextlib import ExitStack, nullcontext

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.league.messages import FiraPacket
from fieldside.host.league.udp import Sender
from fieldside.host.live.builder import LiveOptions, build_event_loop
from support.live_harness import LiveHarness
from support.processes import find_free_ports


@pytest.fixture
def play_travesim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands_by_port = {}

    def record_datagram(sender, data):
        commands = FiraPacket.FromString(data).cmd.robot_commands
        commands_by_port.setdefault(sender.address.port, []).extend(commands)

    def run_play(url, **options):
        harness, vision = LiveHarness(), f"fira://127.0.0.1:{find_free_ports(1)[0]}"
        harness.ball = (0.5, 0)
        with ExitStack() as stack:
            options = LiveOptions("rule", vision, url, start=True, **options)
            harness.session = build_event_loop(stack, options, nullcontext()).session
            harness.run_for_ms(500)
        return harness.session.sides[0].config.robots[0], commands_by_port

    monkeypatch.setattr(Sender, "send", record_datagram)
    return run_play


@pytest.mark.parametrize(
    ("url", "options", "is_yellow_by_port"),
    [
        ("travesim://", {}, {20013: {False}}),
        ("travesim://127.0.0.1", {"colour": "yellow"}, {20012: {True}}),
        ("travesim://:31013", {"against": "rule"}, {31013: {False}, 31012: {True}}),
    ],
)
def test_each_colour_has_its_own_port(play_travesim, url, options, is_yellow_by_port):
    _, commands_by_port = play_travesim(url, **options)
    assert is_yellow_by_port == {
        port: {command.yellowteam for command in commands}
        for port, commands in commands_by_port.items()
    }


def test_robots_are_travesims_even_on_firasims_pitch(play_travesim):
    robot, commands_by_port = play_travesim("travesim://", pitch="firasim-3v3")
    assert (robot.track_m, robot.max_acceleration_m_s2, robot.dead_time_s) == (0.055, None, 0)
    max_rad_s = max(abs(command.wheel_left) for command in commands_by_port[20013])
    assert max_rad_s == pytest.approx(robot.top_speed_m_s / 0.025, rel=0.05)


def test_placement_port_is_rejected(play_travesim):
    with pytest.raises(FieldsideError, match="20011 only places robots"):
        play_travesim("travesim://127.0.0.1:20011")
