import json
import math
from dataclasses import replace

import pytest

from fieldside.host.teams.team_file import serialise_team
from fieldside.sim import api
from fieldside.sim.api import Body, FieldsideError, Pilot, State, Wheels
from support.cli import run_fieldside

OPPONENT_SOURCE = """
import random
rng = random.Random(1)

def play(state):
    return [(rng.uniform(0, 1), 1.0) for _ in state.ours]
"""


def test_pilot_scores_in_external_simulator():
    """Unicycle kinematics, and a ball that is pushed out of the robot's way."""
    pilot, step_s = Pilot(api.load_team("champion")), 1 / 60
    robot, heading, ball, ball_velocity = -0.4 + 0.3j, 2.0, 0.1 - 0.1j, 0j
    for step in range(600):
        body = Body(robot.real, robot.imag, heading)
        (wheels,) = pilot.step(State(1e6 + step * step_s, Body(ball.real, ball.imag), [body]))
        heading += (wheels.right_m_s - wheels.left_m_s) / 0.065 * step_s
        velocity = (wheels.left_m_s + wheels.right_m_s) / 2 * math.e ** (1j * heading)
        robot += velocity * step_s
        if abs(ball - robot) < 0.06:
            ball_velocity = (ball - robot) / abs(ball - robot) * max(abs(velocity), 0.1)
        ball += ball_velocity * step_s
        ball_velocity *= 0.99
        if abs(ball.real) > 0.75 or abs(ball.imag) > 0.65:
            break
    assert ball.real > 0.75
    assert abs(ball.imag) < 0.2


def test_pilot_stops_undetected_robot_and_rejects_millimetres():
    pilot = Pilot(api.load_team("rule"))
    for step in range(20):
        wheels = pilot.step(State(step / 40, Body(0.3, 0), [None, Body(0, 0)]))
    assert wheels[0] == Wheels(0, 0)
    assert wheels[1] != Wheels(0, 0)
    with pytest.raises(FieldsideError, match="metres"):
        pilot.step(State(1, Body(300, 0), []))


def test_pilot_accepts_team_name_and_follows_referee():
    pilots = Pilot("rule", pitch="vsss-5v5"), Pilot(api.load_team("rule", "vsss-5v5"))
    for step in range(10):
        state = State(step / 40, Body(1.0, 0), [Body(0, 0)])
        by_name, by_team = (pilot.step(state) for pilot in pilots)
    assert by_name == by_team != [Wheels(0, 0)]
    assert pilots[0].step(state._replace(time_s=0.25, referee="halt")) == [Wheels(0, 0)]


@pytest.mark.parametrize(
    ("latency_ms", "step_s", "ball", "message"),
    [
        (0, 16, Body(0, 0), "give seconds, not milliseconds"),
        (0, 0.016, Body(1.05, 0), "outside the team's pitch, vsss-3v3"),
        (0, 0.016, 0.3, "expected Body"),
        (0.05, 0.016, Body(0, 0), "latency_ms = 0.05.*whole milliseconds"),
    ],
)
def test_pilot_rejects_wrong_unit_or_pitch(latency_ms, step_s, ball, message):
    with pytest.raises(FieldsideError, match=message):
        pilot = Pilot("rule", latency_ms)
        for step in range(4):
            pilot.step(State(step * step_s, ball, [Body(-0.3, 0)]))


def test_pilot_step_plays_as_script():
    scores = api.play_matches(Pilot(api.load_team(), 25).step, "idle", 1, seconds=20)
    assert scores.totals()["goals_for"] > scores.totals()["goals_against"]


def test_script_state_resets_each_match(tmp_path):
    (path := tmp_path / "opponent.py").write_text(OPPONENT_SOURCE)
    series = [api.play_matches("champion", path, 3, seconds=10, jobs=jobs).goals for jobs in (1, 2)]
    assert (series[0] == series[1]).all()
    assert series[0].any()


def test_saved_script_opponent_runs_only_if_given_again(tmp_path):
    (path := tmp_path / "opponent.py").write_text(OPPONENT_SOURCE)
    trained = api.train(api.load_team("rule"), 2, [path], seconds=5)
    assert trained.learner_state.matches == 2
    with pytest.raises(FieldsideError, match="give --against"):
        api.train(trained, 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [("return 1 / 0", "line 2: ZeroDivisionError"), ("return []", "0 Wheels for 3 robots")],
)
def test_script_error_names_cause(tmp_path, line, message):
    (path := tmp_path / "opponent.py").write_text(f"def play(state):\n    {line}\n")
    with pytest.raises(FieldsideError, match=message):
        api.play_matches("rule", path, 1)


def test_training_resumes_exactly_and_saving_requires_overwrite(tmp_path):
    start, path = api.load_team("rule"), tmp_path / "team.json"
    api.save_team(api.train(start, 8, seconds=10, seed=4), path)
    continued = api.train(api.load_team(path), 8, seconds=10)
    uninterrupted = api.train(start, 16, seconds=10, seed=4)
    assert (continued.learner_state.weights == uninterrupted.learner_state.weights).all()
    with pytest.raises(FieldsideError, match="overwrite"):
        api.save_team(uninterrupted, path)
    api.save_team(uninterrupted, path, overwrite=True)
    assert api.load_team(f"{path}.previous").learner_state.matches == 8


def test_play_matches_and_command_use_away_team_setup(tmp_path):
    api.save_team(api.load_team("champion", "thesis-4v4"), path := tmp_path / "away.json")
    line = "match rule away.json --matches 4 --seconds 40 --json"
    printed = json.loads(run_fieldside(tmp_path, line, check=True).stdout)
    totals = api.play_matches("rule", path, 4, seconds=40).totals()
    assert printed["pitch"] == "thesis-4v4"
    assert totals.items() <= printed.items() and totals["goals_against"] > 0


def test_train_keeps_saved_opponents_like_command(tmp_path):
    team = api.train(api.load_team("rule"), 2, ["univector"], seconds=5)
    api.save_team(team, tmp_path / "team.json")
    run_fieldside(tmp_path, "train --matches 2 --seconds 5", check=True)
    resumed = api.train(team, 2, seconds=5)
    assert resumed.learner_state.opponents == ("univector",)
    assert serialise_team(resumed) == (tmp_path / "team.json").read_text()


@pytest.mark.parametrize("search", [api.tune, api.evolve])
def test_resumed_search_matches_command(tmp_path, search):
    line = f"{search.__name__} --from skilled --generations 2 --population 4 --against idle"
    run_fieldside(tmp_path, line, check=True)
    team = search(search(api.load_team("skilled"), 1, "idle", population=4), 1)
    assert serialise_team(team) == (tmp_path / "team.json").read_text()


@pytest.fixture(scope="module")
def tuned_team():
    return api.tune(api.load_team("skilled"), 1, "idle", population=4)


def test_tune_changes_keeper_clearing_angle(tuned_team):
    start_gains = tuned_team.tuning.start_gains
    assert tuned_team.gains["keeper_clearing_angle"] != start_gains["keeper_clearing_angle"]
    assert tuned_team.gains["clearing_angle"] == start_gains["clearing_angle"]


@pytest.mark.parametrize("edit", [{"turn_ms": 300}, {"striker_switch": 0}])
def test_tune_restarts_from_edited_gains(tuned_team, edit):
    edited = replace(tuned_team, gains=tuned_team.gains | edit)
    tuning = api.tune(edited, 1).tuning
    assert (tuning.start_gains, len(tuning.scores), tuning.population) == (edited.gains, 1, 4)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (api.train, {"matches": 0}, "matches must be at least 1, got 0"),
        (api.train, {"matches": 1, "seconds": math.nan}, "seconds must be from 1 to 86400"),
        (api.train, {"matches": 1, "against": []}, "against must have at least one"),
        (api.tune, {"population": 3}, "population must be from 4 to 512, got 3"),
        (api.tune, {"against": "self"}, "only `train`"),
        (api.evolve, {"mode": "teams"}, "did you mean team"),
        (api.evolve, {"mode": "groups"}, "5 robots a side, and this pitch has 3"),
    ],
)
def test_invalid_argument_raises_error(function, arguments, message):
    with pytest.raises(FieldsideError, match=message):
        function(api.load_team("rule"), **arguments)
