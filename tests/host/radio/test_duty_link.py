"""The link to a club's own firmware, and its hook's process."""

import time
from contextlib import closing

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.radio import duty_link, hook_process
from fieldside.host.radio.duty_link import DutyLink, encode_text_line
from fieldside.host.radio.hook_process import DutyCommand, HookProcess
from fieldside.host.radio.udp_port import UdpPort
from fieldside.host.specs import RadioSpec
from support.processes import open_udp_port

STOP, MOVE = [DutyCommand(0)], [DutyCommand(0, 0.5, -1)]


@pytest.fixture
def udp():
    with open_udp_port() as (robot, number), closing(UdpPort(f"udp://127.0.0.1:{number}")) as port:
        yield robot, port


def test_text_line_scales_duty():
    commands = [DutyCommand(0, 1, -0.2), DutyCommand(1, -0.001, 0, True)]
    assert encode_text_line(255, commands) == [b"<0,255,-51,1,0,0>\n"]
    assert encode_text_line(100, commands[:1]) == [b"<0,100,-20>\n"]


def test_watchdog_repeats_zeros_while_caller_stalls(udp):
    robot, port = udp
    with closing(DutyLink(port, RadioSpec(), lambda duty: encode_text_line(10, duty), 1)) as link:
        link.send_commands(MOVE, time.monotonic())
        while robot.recv(99) != b"<0,5,-10>\n":
            pass
        assert [robot.recv(99), robot.recv(99)] == [b"<0,0,0>\n"] * 2


def test_late_encoder_is_fault_and_sends_latest_zeros(udp, monkeypatch):
    monkeypatch.setattr(duty_link, "_WATCHDOG_TIMEOUT_S", 1e9)
    robot, port = udp
    replies = [[b"stop 1"], [b"stop 2"], [b"left", b"right"], None, [b"move"], None, None, None]
    faults = []
    with closing(DutyLink(port, RadioSpec(baud=9600), lambda _: replies.pop(0), 1)) as link:
        for commands in (STOP, MOVE, MOVE, MOVE):
            link.send_commands(commands, 5)
            faults.append(link.fault)
        assert link.get_send_time_s() == pytest.approx(5.008)
    assert faults == ["", "", "the hook taking over 100 ms", ""]
    expected = [b"stop 1", b"stop 2", b"left", b"right", b"stop 2", b"move", *[b"stop 2"] * 3]
    assert [robot.recv(99) for _ in expected] == expected


def test_hook_that_holds_the_gil_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(hook_process, "_HANG_TIMEOUT_S", 1e9)
    (tmp_path / "club_constants.py").write_text("STOP = b'stop'")
    (path := tmp_path / "club.py").write_text(
        "from club_constants import STOP\n"
        "def encode_packet(commands):\n"
        "    return sum(range(10**15)) if commands[0].left_duty else STOP\n"
    )
    with closing(HookProcess(path)) as hook:
        assert hook.encode_packets(STOP) == [b"stop"]
        assert [hook.encode_packets(MOVE), hook.encode_packets(STOP)] == [None, None]
        monkeypatch.setattr(hook_process, "_HANG_TIMEOUT_S", 0)
        with pytest.raises(FieldsideError, match=r"club\.py has not returned"):
            hook.encode_packets(STOP)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def encode(commands): pass", r"must define encode_packet\(commands\)"),
        ("\ndef encode_packet(commands)", "line 2: SyntaxError"),
        ("def encode_packet(commands): return '<0>'", "non-empty bytes .* got '<0>'"),
    ],
)
def test_invalid_hook_is_rejected(tmp_path, source, cause):
    (path := tmp_path / "club.py").write_text(source)
    with closing(HookProcess(path)) as hook, pytest.raises(FieldsideError, match=cause):
        hook.encode_packets(STOP)
