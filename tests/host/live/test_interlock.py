"""The conditions that start and stop the robots."""

from dataclasses import replace

import pytest

from fieldside.host.errors import FieldsideError
from fieldside.host.live.status import format_status_line
from fieldside.host.radio.rate_limiter import RateLimiter
from fieldside.host.specs import RadioSpec
from fieldside.robot.safety import HALTED, NOT_SEEN, RUNNING
from support.controller_harness import VSSS
from support.live_harness import FakeRadio, LiveHarness, encode_ssl_command
from support.runtimes.frame_sequences import create_random_policy_team

RADIOS = {
    "hc-12": ({"air_bps": 9600, "delay_ms": 10, "burst_ms": 40}, 9600),
    "sik": ({"air_bps": 32_000, "window_ms": 131, "burst_ms": 25}, 57_600),
    "fast": ({"air_bps": 115_200, "delay_ms": 5, "burst_ms": 60}, 115_200),
}


def start_play(**options):
    harness = LiveHarness(**options)
    assert harness.run_for_ms(1200)[-1] == RUNNING
    return harness


def test_play_starts_halted_until_go_command():
    harness = LiveHarness(start=False)
    assert RUNNING not in harness.run_for_ms(1500)
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


def test_start_flag_and_operator_cannot_override_referee():
    harness = LiveHarness(start=True, referee="vss")
    assert RUNNING not in harness.run_for_ms(1500)
    harness.send_referee_command(foul="STOP")
    harness.send_operator_command("go")
    assert RUNNING not in harness.run_for_ms(200)
    harness.send_referee_command(foul="GAME_ON")  # sent once, and valid from then on
    assert set(harness.run_for_ms(5000)[100:]) == {RUNNING}


def test_operator_starts_play_after_missed_game_on():
    harness = LiveHarness(start=False, referee="vss")
    harness.run_for_ms(600)
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


@pytest.mark.parametrize("command", ["halt", "unknown_command"])
def test_referee_cannot_clear_operator_halt(command):
    harness = LiveHarness(referee="vss")
    harness.send_referee_command(foul="GAME_ON")
    assert harness.run_for_ms(1000)[-1] == RUNNING
    harness.send_operator_command(command)
    assert harness.run_for_ms(40)[-1] == HALTED
    for foul in ("KICKOFF", "STOP", "GAME_ON"):
        harness.send_referee_command(foul=foul)
        assert RUNNING not in harness.run_for_ms(200)
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


@pytest.mark.parametrize("fault", ["off", "frozen", "no timestamp"])
@pytest.mark.parametrize(("duration_ms", "resumes"), [(1000, True), (4000, False)])
def test_vision_fault_halts_and_long_fault_requires_operator(fault, duration_ms, resumes):
    harness = start_play()
    harness.camera = fault
    assert set(harness.run_for_ms(duration_ms)[450:]) == {HALTED}
    harness.camera = "live"
    assert (harness.run_for_ms(1000)[-1] == RUNNING) == resumes
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


def test_suspended_host_stays_halted_after_resume():
    harness = start_play()
    harness.radio.now_ms += 10_000
    assert RUNNING not in harness.run_for_ms(1000)[1:]


@pytest.mark.parametrize(("duration_ms", "resumes"), [(500, True), (4000, False)])
def test_unplugged_radio_is_reopened(duration_ms, resumes):
    harness = start_play()
    harness.radio.is_plugged_in = False
    assert RUNNING not in harness.run_for_ms(duration_ms)[200:]
    assert "losing the radio fake" in format_status_line(harness.session, 50, harness.now_s)
    harness.radio.is_plugged_in = True
    assert harness.run_for_ms(1000)[-1] == (RUNNING if resumes else HALTED)


def test_robot_is_held_after_long_detection_loss():
    harness = start_play()
    lifted_robot = harness.robots.pop(0)
    harness.run_for_ms(4000)
    harness.robots.append(lifted_robot)
    assert set(harness.run_for_ms(500)) == {NOT_SEEN}
    assert "held, press g" in format_status_line(harness.session, 50, harness.now_s)
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


@pytest.mark.parametrize("name", RADIOS)
def test_lossy_radio_delivers_halts_without_false_stops(name):
    radio, baud = RADIOS[name]
    harness = LiveHarness(radio=FakeRadio(**radio), baud=baud)
    harness.run_for_ms(3000)
    for round_ms in range(4000, 4900, 70):
        assert set(harness.run_for_ms(round_ms)) == {RUNNING}
        harness.send_operator_command("halt")
        assert harness.run_for_ms(200)[-1] == HALTED
        harness.run_for_ms(600)
        harness.send_operator_command("go")
        harness.run_for_ms(400)
    assert harness.radio.max_queued_ms == 0
    assert harness.now_s - harness.side.statuses[0][0] < 20


@pytest.mark.parametrize(("baud", "packet_bytes"), [(4800, 45), (9600, 90)])
def test_insufficient_radio_capacity_is_rejected(baud, packet_bytes):
    with pytest.raises(FieldsideError, match="raise baud"):
        RateLimiter(RadioSpec(baud=baud), packet_bytes)


def test_gain_mismatch_logs_flash_command_once_before_play(caplog):
    team = create_random_policy_team(VSSS, "compact")
    harness = LiveHarness(team=replace(team, gains=team.gains | {"turn_ms": 77}))
    while not caplog.messages:
        assert harness.run_for_ms(1) != [RUNNING]
    harness.run_for_ms(3000)
    (notice,) = caplog.messages
    assert "gains or pitch" in notice
    assert notice.endswith("fieldside flash auto --board pico --id 0 --team ours.json")
    caplog.clear()
    start_play()
    assert not caplog.messages


def test_attack_direction_changes_on_referee_command_or_setting():
    harness = LiveHarness(referee="ssl")
    harness.send_referee_command(encode_ssl_command("HALT", blue_team_on_positive_half=True))
    harness.run_for_ms(600)
    assert harness.robot_firmware.controller.world.x_mm[0] == 300
    for change_ends, x_mm in ((True, 300), (False, -300)):
        harness = LiveHarness(referee="vss", match={"change_ends": change_ends})
        harness.send_referee_command(foul="STOP", gameHalf=1)
        harness.send_referee_command(foul="KICKOFF", gameHalf=2)
        harness.run_for_ms(600)
        assert harness.robot_firmware.controller.world.x_mm[0] == x_mm


def test_robots_halt_until_opponent_kick_off():
    harness = LiveHarness(referee="ssl")
    harness.run_for_ms(600)
    for command in ("PREPARE_KICKOFF_YELLOW", "NORMAL_START", "NORMAL_START"):
        harness.send_referee_command(encode_ssl_command(command))
    assert set(harness.run_for_ms(1000)[50:]) == {HALTED}
    harness.ball_m_s = 0.5
    assert harness.run_for_ms(250)[-1] == RUNNING
