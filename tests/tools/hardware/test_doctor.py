"""`doctor --drive` in process, against simulated robots."""

import signal
from contextlib import ExitStack
from functools import partial

import pytest
import serial
from click.testing import CliRunner

from fieldside.host.config.settings import load_settings
from fieldside.host.diagnostics import runner
from fieldside.host.diagnostics.robot_session import RobotSession
from fieldside.tools.commands.hardware import doctor
from support.controller_harness import TEAM_NUMBER
from support.diagnostics_harness import DiagnosticsHarness

SETTINGS = f"[radio]\nteam_number = {TEAM_NUMBER}\n"
ARGUMENTS = "--drive --team rule --id 1 --vision camera:fake --radio fake"


@pytest.fixture
def harness(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fieldside.toml").write_text(SETTINGS)
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        harness = DiagnosticsHarness(stack, right_reversed=True, top_speed_m_s=0.9)
        create_session = partial(
            RobotSession, clock=lambda: harness.now_s, sleep=harness.advance_tick
        )
        monkeypatch.setattr(runner, "RobotSession", create_session)
        monkeypatch.setattr(runner, "open_source", lambda *_: harness)
        monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: harness)
        yield harness


def test_confirmed_drive_saves_calibration(harness):
    result = CliRunner().invoke(doctor.run_command, ARGUMENTS, input="y\n", catch_exceptions=False)
    assert "Robots [1] will move" in result.output and "Flash [1] again" in result.output
    robot = load_settings(None).get_setup().get_robot(1)
    assert (robot.left_reversed, robot.right_reversed, robot.full_speed) == (False, True, True)
    assert robot.top_speed_m_s == pytest.approx(0.9, rel=0.05)
    assert 0.1 < harness.max_speed_m_s < 0.45


def test_declined_drive_moves_and_saves_nothing(harness, tmp_path):
    result = CliRunner().invoke(doctor.run_command, ARGUMENTS, input="\n", catch_exceptions=False)
    assert "Robots [1] will move" in result.output
    assert harness.max_speed_m_s == 0
    assert (tmp_path / "fieldside.toml").read_text() == SETTINGS
