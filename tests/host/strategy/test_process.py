import logging
from contextlib import closing

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.strategy.messages import Reply
from fieldside.host.strategy.process import StrategyProcess
from fieldside.host.strategy.script import Script
from fieldside.host.strategy.state import State

SOURCE = """import os, re, sys, planner
def play(state):
    print("input:", repr(sys.stdin.read()))
    if state.time_s == 1:
        planner.wait_for_file("resume")
    if state.time_s == 2:
        re.match("(a*)*b", "a" * 99)  # holds the GIL
    if state.time_s == 3:
        os.abort()
    return [(state.time_s, planner.SPEED_M_S)]
"""
PLANNER = """import os, time
SPEED_M_S = 0.5
def wait_for_file(name):
    while not os.path.exists(name): time.sleep(0.01)
"""


@pytest.fixture
def process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (directory := tmp_path / "équipe").mkdir()
    (directory / "planner.py").write_text(PLANNER)
    with closing(StrategyProcess(Script.from_source(SOURCE, "équipe/mine.py"), ())) as process:
        process.wait_until_loaded(lambda: False)
        yield process


def wait_for_reply(process, expected):
    while (reply := process.receive_reply(60)) != expected:
        assert reply


def test_late_call_and_hang_name_their_lines(process, tmp_path, caplog):
    caplog.set_level(logging.INFO, "fieldside")
    process.send_state(State(0, None, [None]), 60)
    wait_for_reply(process, (Reply.COMMANDS, [(0, 0.5, False)]))
    process.send_state(State(1, None, [None]), 60)
    wait_for_reply(process, (Reply.LATE, "équipe/mine.py, line 5, in planner.py, line 4"))
    (tmp_path / "resume").touch()
    wait_for_reply(process, (Reply.COMMANDS, [(1, 0.5, False)]))
    process.send_state(State(2, None, [None]), 0.5)
    with pytest.raises(FieldsideError, match=r"^équipe/mine.py, line 7: the strategy hung here"):
        wait_for_reply(process, ())
    process.close()
    assert "équipe/mine.py: input: ''" in caplog.messages


def test_crash_names_line(process):
    process.send_state(State(3, None, [None]), 60)
    with pytest.raises(FieldsideError, match=r"mine.py, line 9: the strategy's process ended"):
        wait_for_reply(process, ())
