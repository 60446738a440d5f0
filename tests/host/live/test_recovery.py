"""Joining a match in progress, changing ends, and losing the referee."""

from contextlib import contextmanager

import pytest

from fieldside.host.background_worker import BackgroundWorker
from fieldside.host.live.match.checkpoint import CheckpointStore
from fieldside.host.live.match.recovery import MatchRecovery
from fieldside.host.tracking.detections import Detection
from fieldside.robot.safety import RUNNING
from fieldside.robot.world import PENALTY
from support.live_harness import LiveHarness, encode_ssl_command


@contextmanager
def run_host(directory, start=False, referee="vss", **options):
    """Exiting the block simulates a kill: the checkpoint is not marked as finished."""
    harness = LiveHarness(start=start, referee=referee, **options)
    with BackgroundWorker("saving") as writer:
        store = CheckpointStore(directory / "match.json", writer)
        harness.recovery = MatchRecovery(harness.match_state, store)
        harness.on_iteration = harness.recovery.update_checkpoint
        yield harness


def set_keeper_positions(harness, blue_x_m):
    harness.robots[0] = Detection(0, blue_x_m, 0, 0)
    harness.opponents = [Detection(0, -blue_x_m, 0, 0)]


def play_into_second_half(directory, is_finished=False):
    with run_host(directory) as harness:
        harness.send_referee_command(foul="KICKOFF", gameHalf=1)
        for command in ("blue_scored", "change_ends"):
            harness.send_operator_command(command)
        harness.send_referee_command(foul="GAME_ON", gameHalf=2, timestamp=30)
        harness.run_for_ms(1000)
        if is_finished:
            harness.recovery.close()


@pytest.mark.parametrize("is_finished", [False, True], ids=["killed", "quit"])
@pytest.mark.parametrize("start", [False, True])
def test_restarted_host_recovers_match_and_waits_unless_started(
    tmp_path, start, is_finished, caplog
):
    play_into_second_half(tmp_path, is_finished)
    with run_host(tmp_path, start) as harness:
        harness.send_referee_command(foul="GAME_ON", gameHalf=2, timestamp=40)
        assert (RUNNING in harness.run_for_ms(1500)) == start
        assert "half 2, blue 1:0 yellow, blue defends +x" in caplog.messages[-1]
        harness.send_operator_command("go")
        assert harness.run_for_ms(100)[-1] == RUNNING
        assert harness.robot_firmware.controller.world.x_mm[0] == 300


def test_killed_host_recovers_before_first_referee_command(tmp_path, caplog):
    play_into_second_half(tmp_path)
    with run_host(tmp_path) as harness:
        assert (harness.match_state.scorekeeper.goals, harness.match_state.blue_direction) == (
            [1, 0],
            -1,
        )
        assert "Recovered" in caplog.messages[-1]


@pytest.mark.parametrize(("foul", "timestamp_s"), [("KICKOFF", 0), ("GAME_ON", 5)])
def test_checkpoint_of_another_match_is_discarded(tmp_path, foul, timestamp_s):
    play_into_second_half(tmp_path)
    with run_host(tmp_path) as harness:
        harness.send_referee_command(foul=foul, gameHalf=1, timestamp=timestamp_s)
        assert (harness.match_state.scorekeeper.goals, harness.match_state.blue_direction) == (
            [0, 0],
            1,
        )
        assert (RUNNING in harness.run_for_ms(1500)) == (foul == "KICKOFF")


def test_attack_direction_is_inferred_from_keepers_without_valid_checkpoint(tmp_path, caplog):
    (tmp_path / "match.json").write_text("{")
    with run_host(tmp_path) as harness:
        set_keeper_positions(harness, 0.68)
        harness.send_referee_command(foul="FREE_BALL", gameHalf=1, timestamp=83)
        assert RUNNING not in harness.run_for_ms(1500)
        assert "blue defends +x" in caplog.messages[-1]


@pytest.mark.parametrize("change_ends", [False, True])
@pytest.mark.parametrize("are_keepers_swapped", [False, True])
def test_new_half_halts_if_keepers_contradict_attack_direction(
    change_ends, are_keepers_swapped, caplog
):
    harness = LiveHarness(referee="vss", match={"change_ends": change_ends})
    harness.send_referee_command(foul="GAME_ON", gameHalf=1)
    harness.send_referee_command(foul="KICKOFF", gameHalf=2)
    set_keeper_positions(harness, 0.68 if are_keepers_swapped else -0.68)
    harness.send_referee_command(foul="STOP", gameHalf=2)
    harness.run_for_ms(1000)
    harness.send_referee_command(foul="GAME_ON", gameHalf=2)
    is_consistent = change_ends == are_keepers_swapped
    assert (RUNNING in harness.run_for_ms(300)) == is_consistent
    assert ("Press x" in caplog.text) != is_consistent
    for command in () if is_consistent else ("change_ends", "go"):
        harness.send_operator_command(command)
    assert harness.run_for_ms(100)[-1] == RUNNING
    assert harness.robot_firmware.controller.world.x_mm[0] == -680


def test_game_controller_timeout_halts_until_go_command():
    harness = LiveHarness(referee="ssl")
    for _ in range(15):
        harness.send_referee_command(encode_ssl_command("FORCE_START"))
        harness.run_for_ms(100)
    assert harness.stopped_by == RUNNING
    assert RUNNING not in harness.run_for_ms(3000)[2000:]
    assert "losing the referee" in harness.interlock.describe_state()
    harness.send_operator_command("go")
    assert harness.run_for_ms(100)[-1] == RUNNING


@pytest.mark.parametrize(("taker", "is_ours"), [("BLUE", 1), ("YELLOW", 0)])
def test_restart_and_taker_reach_robots_in_live_play(taker, is_ours):
    harness = LiveHarness(referee="vss")
    harness.send_referee_command(foul="PENALTY_KICK", teamcolor=taker)
    harness.send_referee_command(foul="GAME_ON")
    harness.run_for_ms(1000)
    world = harness.robot_firmware.controller.world
    assert (world.restart_type, world.restart_is_ours) == (PENALTY, is_ours)


def test_no_placement_is_requested_while_attack_direction_is_unverified():
    harness, requests = LiveHarness(referee="vss", match={"change_ends": True}), []
    harness.session.on_restart.append(lambda: requests.append(harness.match_state.half))
    for half in (1, 2):
        harness.send_referee_command(foul="KICKOFF", gameHalf=half)
    assert requests == [1]
