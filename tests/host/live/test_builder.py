"""The assembled host, on a fake serial port and a loopback vision socket."""

import time
from contextlib import ExitStack, nullcontext

import pytest
import serial

from fieldside.host.config.settings import load_settings
from fieldside.host.errors import FieldsideError
from fieldside.host.firmware.provisioning import FlashRecord, provision_robot, save_flash_record
from fieldside.host.live.builder import LiveOptions, build_event_loop
from fieldside.host.live.match.match_state import LiveMatchState
from fieldside.host.recording.mcap_io import Recorder
from fieldside.host.recording.replay_check import check_recording
from fieldside.host.teams.loader import load_team
from fieldside.robot.signals import LEFT_DUTY, RIGHT_DUTY
from support.controller_harness import TEAM_NUMBER
from support.live_harness import LiveHarness
from support.processes import find_free_ports


@pytest.fixture
def harness(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    (tmp_path / "fieldside.toml").write_text(f"[radio]\nteam_number = {TEAM_NUMBER}\n")
    harness = LiveHarness()
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: harness.radio)
    return harness


def flash_robot(harness, robot_id, record):
    """Save `record` as `flash` does, and load robot 0's firmware into `harness`."""
    settings = load_settings(None)
    save_flash_record(settings, robot_id, record)
    if robot_id == 0:
        team = load_team("rule", settings)
        harness.robot, _ = provision_robot(
            settings, team, team.setup, 0, record, pitch_flag=None, team_number=TEAM_NUMBER
        )
        harness.robot_firmware = harness.robot.create_firmware()


def start_host(stack, harness, **options):
    vision = f"ssl://127.0.0.1:{find_free_ports(1)[0]}"
    options = LiveOptions("rule", vision, "fake", start=True, **options)
    harness.session = build_event_loop(stack, options, nullcontext()).session


def test_only_robots_with_tags_are_placed(harness, tmp_path):
    path = tmp_path / "fieldside.toml"
    path.write_text("[match]\nblue_tags = [4, 6]\nkeeper_id = 1\n")
    with ExitStack() as stack:
        start_host(stack, harness)
    (side,) = harness.session.sides
    assert list(side.get_restart_poses(harness.session.match_state.restart)) == [1, 0]
    path.write_text("[match]\nblue_tags = [4, 6]\nkeeper_id = 2\n")
    with ExitStack() as stack, pytest.raises(FieldsideError, match="keeper_id = 2 has no tag"):
        start_host(stack, harness)


@pytest.mark.parametrize("other_board", ["xrp", "pico"])
def test_host_expects_gains_of_flashed_board(harness, caplog, other_board):
    for robot_id, board in enumerate(("xrp", other_board, other_board)):
        flash_robot(harness, robot_id, FlashRecord(board=board))
    with ExitStack() as stack:
        start_host(stack, harness)
        harness.run_for_ms(1000)
    (side,) = harness.session.sides
    assert 0 in side.statuses and "has other" not in caplog.text
    assert side.config.robots[0] == harness.robot.spec
    assert (vars(side.playbook.gains) == vars(harness.robot.playbook.gains)) == (
        other_board == "xrp"
    )


def test_robot_with_unrecorded_board_is_reported(harness, caplog):
    flash_robot(harness, 0, FlashRecord(board="xrp"))
    save_flash_record(load_settings(None), 0, FlashRecord(board="pico"))
    with ExitStack() as stack:
        start_host(stack, harness)
        harness.run_for_ms(1000)
    assert "fieldside flash auto --board xrp --id 0 --team rule" in caplog.text


@pytest.mark.parametrize(
    ("record", "is_served", "speed_cap_mm_s"),
    [
        (FlashRecord(board="pico"), False, 300),
        (FlashRecord(board="pico", full_speed=True), False, 1200),
        (FlashRecord(board="xrp"), False, 200),
        (FlashRecord(board="pico"), True, 300),
    ],
    ids=["capped", "full speed", "xrp", "uncapped robot of serve"],
)
def test_recorded_commands_match_firmware_duty(
    harness, tmp_path, monkeypatch, record, is_served, speed_cap_mm_s
):
    flash_robot(harness, 0, record)
    chassis = harness.robot_firmware.controller.chassis
    if is_served:
        chassis.speed_cap_mm_s = chassis.top_speed_mm_s
    chassis.encoder_pulses_per_m = 0  # the harness has no encoders
    recorded_duties, robot_duties, write_commands = [], [], Recorder.write_commands

    def record_commands(recorder, *arguments, **keywords):
        recorded_duties.extend(arguments[4][0][:2])
        write_commands(recorder, *arguments, **keywords)

    monkeypatch.setattr(Recorder, "write_commands", record_commands)
    signals, harness.ball = harness.robot_firmware.signals, (0.4, 0.3)
    harness.on_iteration = lambda _: robot_duties.extend((signals[LEFT_DUTY], signals[RIGHT_DUTY]))
    with ExitStack() as stack:
        start_host(stack, harness, record=tmp_path / "live.mcap")
        harness.run_for_ms(1500)
    assert harness.session.sides[0].config.speed_caps_mm_s[0] == speed_cap_mm_s
    assert max(map(abs, robot_duties)) > 200
    assert max(map(abs, recorded_duties)) == pytest.approx(max(map(abs, robot_duties)), rel=0.05)
    command_count, difference = check_recording(tmp_path / "live.mcap")
    assert command_count > 50 and difference is None


def test_shutdown_halts_robots_before_closing_radio_and_files(harness, tmp_path, monkeypatch):
    events, close_recorder = [], Recorder.close
    monkeypatch.setattr(harness.radio, "write", lambda _: events.append("halt"))
    monkeypatch.setattr(harness.radio, "close", lambda: events.append("close radio"))
    monkeypatch.setattr(LiveMatchState, "finish_match", lambda _: events.append("finish match"))
    monkeypatch.setattr(
        Recorder, "close", lambda self: (events.append("close recording"), close_recorder(self))
    )
    with pytest.raises(ZeroDivisionError), ExitStack() as stack:
        start_host(stack, harness, record=tmp_path / "live.mcap")
        raise ZeroDivisionError
    assert events == ["halt", "halt", "halt", "close radio", "finish match", "close recording"]


def test_learning_is_rejected_for_strategy(harness, tmp_path):
    (tmp_path / "mine.py").write_text("def play(state):\n    return [None] * 3\n")
    options = LiveOptions("mine.py", "ssl://127.0.0.1:1", "loop://", learn=tmp_path / "new.json")
    with ExitStack() as stack, pytest.raises(FieldsideError, match="--learn credits roles"):
        build_event_loop(stack, options, nullcontext())
    assert not (tmp_path / "new.json").exists()
