"""Goals, the operator's corrections, and the weight updates that they cause."""

import errno
from contextlib import ExitStack

import numpy as np
import pytest

from fieldside.host.background_worker import BackgroundWorker
from fieldside.host.errors import FieldsideError
from fieldside.host.live.online_learning import OnlineLearner
from fieldside.host.teams.team_file import read_team_file
from fieldside.host.teams.team_store import TeamStore, open_store
from fieldside.robot.world import HALT, PLACE, PLAY
from support.live_harness import LiveHarness, encode_ssl_command


@pytest.fixture
def start_learning(tmp_path):
    with ExitStack() as stack:

        def start_harness(referee=None):
            harness = LiveHarness(referee=referee)
            store = stack.enter_context(open_store(tmp_path / "team.json"))
            saver = stack.enter_context(BackgroundWorker("saving"))
            harness.match_state.learning = OnlineLearner(harness.side, store, saver)
            if referee:
                harness.send_referee_command(
                    encode_ssl_command("FORCE_START") if referee == "ssl" else None, foul=6
                )
            harness.run_for_ms(1500)
            harness.close = stack.close
            return harness

        yield start_harness


def get_weight_sign(harness):
    return np.sign(harness.side.memory[0].sum())


def shoot_ball(harness, speed_m_s=1.0, duration_ms=1200):
    harness.ball_m_s = speed_m_s
    harness.run_for_ms(duration_ms)
    harness.ball_m_s = 0


def move_ball_to_centre(harness):
    harness.ball = (0, 0)
    harness.run_for_ms(2500)


@pytest.mark.parametrize(("speed_m_s", "goals", "sign"), [(1, [1, 0], 1), (-1, [0, 1], -1)])
def test_tracked_goal_counts_once_and_updates_weights_on_resume(
    start_learning, speed_m_s, goals, sign
):
    harness = start_learning()
    shoot_ball(harness, speed_m_s)
    for x_m in (0.74, 0.8, 0.74, 0.8):  # the ball bounces across the goal line
        harness.ball = (x_m * sign, 0)
        harness.run_for_ms(300)
    assert (
        harness.match_state.scorekeeper.goals,
        harness.match_state.state,
        get_weight_sign(harness),
    ) == (
        goals,
        PLACE,
        0,
    )
    move_ball_to_centre(harness)
    assert (
        harness.match_state.scorekeeper.goals,
        harness.match_state.state,
        get_weight_sign(harness),
    ) == (
        goals,
        PLAY,
        sign,
    )


@pytest.mark.parametrize(
    ("command", "goals", "sign"), [("nobody_scored", [0, 0], 0), ("yellow_scored", [0, 1], -1)]
)
def test_operator_correction_precedes_weight_update(start_learning, command, goals, sign):
    harness = start_learning()
    shoot_ball(harness)
    harness.send_operator_command(command)
    move_ball_to_centre(harness)
    assert (harness.match_state.scorekeeper.goals, get_weight_sign(harness)) == (goals, sign)


@pytest.mark.parametrize(
    ("shot_ms", "foul", "goals"),
    [
        (1200, "KICKOFF", [1, 0]),
        (740, "KICKOFF", [1, 0]),  # the command precedes the camera frame of the goal
        (300, "KICKOFF", [0, 0]),
        (1200, "GOAL_KICK", [0, 0]),
    ],
    ids=["goal", "late camera", "kick-off only", "annulled"],
)
def test_vssreferee_goal_requires_ball_entry_and_kick_off(start_learning, shot_ms, foul, goals):
    harness = start_learning("vss")
    shoot_ball(harness, duration_ms=shot_ms)
    for restart in (foul, "STOP"):
        harness.send_referee_command(foul=restart, teamcolor="YELLOW")
        move_ball_to_centre(harness)
    assert get_weight_sign(harness) == 0
    harness.send_referee_command(foul="GAME_ON")
    assert (harness.match_state.scorekeeper.goals, get_weight_sign(harness)) == (goals, goals[0])


def test_game_controller_score_overrides_tracked_goals(start_learning):
    harness = start_learning("ssl")
    shoot_ball(harness)
    for command in ("STOP", "GOAL_BLUE", "PREPARE_KICKOFF_YELLOW", "FORCE_START", "FORCE_START"):
        assert get_weight_sign(harness) == 0 or command == "FORCE_START"
        harness.send_referee_command(encode_ssl_command(command, (1, 0)))
        move_ball_to_centre(harness)
    assert (harness.match_state.scorekeeper.goals, get_weight_sign(harness)) == ([1, 0], 1)


def test_ball_relocated_into_goal_is_ignored(start_learning):
    harness = start_learning()
    harness.ball = (0.8, 0)
    harness.run_for_ms(1000)
    move_ball_to_centre(harness)
    assert (harness.match_state.scorekeeper.goals, get_weight_sign(harness)) == ([0, 0], 0)


@pytest.mark.parametrize("referee", [None, "vss"])
def test_goals_during_operator_halt_count_but_do_not_change_weights(start_learning, referee):
    harness = start_learning(referee)
    harness.send_operator_command("halt")
    for _ in range(2):
        shoot_ball(harness, -1.0)
        if referee:
            harness.send_referee_command(foul="KICKOFF", teamcolor="BLUE")
        move_ball_to_centre(harness)
        if referee:
            harness.send_referee_command(foul="GAME_ON")
    assert harness.match_state.state == HALT
    harness.send_operator_command("go")
    harness.run_for_ms(500)
    assert (harness.match_state.scorekeeper.goals, get_weight_sign(harness)) == ([0, 2], 0)


def test_ball_entering_goal_during_referee_stop_is_ignored(start_learning):
    harness = start_learning("vss")
    harness.send_referee_command(foul="STOP")
    shoot_ball(harness)
    assert harness.match_state.scorekeeper.goals == [0, 0]


@pytest.mark.parametrize(
    ("delay_ms", "scorers", "goals", "sign"),
    [
        (2000, ["nobody"], [0, 0], 0),
        (2000, ["yellow"], [0, 1], -1),
        (16_000, ["nobody", "nobody"], [0, 0], 0),
        (16_000, ["nobody", "yellow"], [0, 1], -1),
        (2000, ["nobody", "blue"], [1, 0], 1),
    ],
)
def test_correction_after_play_resumes_revises_score_and_weights(
    start_learning, delay_ms, scorers, goals, sign
):
    harness = start_learning()
    shoot_ball(harness)
    harness.side.is_learning = False  # isolates the goal's own update
    move_ball_to_centre(harness)
    harness.run_for_ms(delay_ms)
    weight_sum = harness.side.memory[0].sum()
    assert (harness.match_state.state, weight_sum > 0) == (PLAY, True)
    for scorer in scorers:
        harness.send_operator_command(f"{scorer}_scored")
    assert harness.match_state.scorekeeper.goals == goals
    assert harness.side.memory[0].sum() == pytest.approx(sign * weight_sum, abs=1e-9)


def test_full_disk_does_not_end_learning(start_learning, monkeypatch, caplog):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    harness = start_learning()
    monkeypatch.setattr(TeamStore, "save", raise_disk_full)
    for _ in range(2):
        harness.match_state.learning.save_team()
    harness.close()
    assert caplog.text.count("No space left") == 1
    with pytest.raises(FieldsideError, match="No space left"):
        harness.match_state.learning.check_saved()


def test_halt_clears_traces(start_learning):
    harness = start_learning()
    assert harness.side.coach.learner.traced_count > 0
    harness.send_operator_command("halt")
    harness.run_for_ms(100)
    harness.ball = None
    harness.run_for_ms(400)
    harness.send_operator_command("go")
    harness.run_for_ms(100)
    assert harness.side.coach.learner.traced_count == 0


def test_finish_match_saves_provisional_goal(start_learning, tmp_path):
    harness = start_learning()
    shoot_ball(harness)
    harness.match_state.finish_match()
    harness.close()
    team = read_team_file(tmp_path / "team.json")
    assert team.learner_state.weights.sum() > 0 and team.policy.table.any()
