"""`train --method ppo`, with a short schedule, and the options that all methods share."""

import sys
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.errors import FieldsideError
from fieldside.host.teams.team_file import read_team_file, serialise_team
from fieldside.sim import api
from fieldside.sim.evaluation.series import play_series
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.training import training_run
from fieldside.sim.training.ppo import trainer
from fieldside.sim.training.ppo.rollouts import RolloutTask
from fieldside.sim.training.ppo.start import start_ppo
from fieldside.tools.commands.simulation.train import run_command
from fieldside.tools.terminal import tables
from support.networks import create_test_team

VSSS = PITCHES["vsss-3v3"]
OPPONENTS = ["self", "chasers"]


@pytest.fixture(autouse=True)
def shorten_schedule(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training_run, "PPO_SCHEDULE", trainer.Schedule(2, 24, 2, 1))
    monkeypatch.setattr(trainer, "_SNAPSHOT_PERIOD", 2)
    monkeypatch.setattr(tables, "play_series", lambda factory, *_, **__: play_series(factory, 1))


def run_train(line):
    run_command(line.split(), standalone_mode=False)


@pytest.fixture
def unoptimised_jax():
    """Shorten the time that JAX takes to compile."""
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.mark.usefixtures("unoptimised_jax")
def test_resumes_exactly_while_cloning_and_after_for_any_jobs(tmp_path, capsys):
    teacher, path = api.load_team("skilled"), tmp_path / "team.json"
    expected = api.train(teacher, against=OPPONENTS, method="ppo", updates=4, jobs=1)
    api.save_team(api.train(teacher, against=OPPONENTS, method="ppo", updates=1), path)
    api.save_team(api.train(api.load_team(path), updates=2, jobs=3), path, overwrite=True)
    run_train("--updates 1 --jobs 2")
    assert path.read_text("utf-8") == serialise_team(expected)
    assert expected.ppo_state.updates == 4 and not expected.ppo_state.teacher_json
    assert "after - rule" in capsys.readouterr().out and (tmp_path / "team-curve.png").exists()
    with pytest.raises(FieldsideError, match="trained by ppo"):
        run_train("--method sarsa")
    assert path.read_text("utf-8") == serialise_team(expected)


def test_network_team_starts_from_its_weights():
    team = create_test_team(VSSS)
    ppo_trainer, _ = start_ppo(team, "team", ["idle"], 0)
    assert not ppo_trainer.is_cloning
    for layer, expected in zip(
        ppo_trainer.team.network.convert_to_floats(), team.network.convert_to_floats(), strict=True
    ):
        assert layer.weights == pytest.approx(expected.weights, abs=0.005)


def test_teacher_assigns_its_own_formations_while_cloning():
    teacher = api.load_team("champion")
    ppo_trainer, _ = start_ppo(teacher, "champion", ["idle"], 0)
    factory = ppo_trainer._create_factory("idle", ppo_trainer.team.network)
    actual, expected = (
        source.create_state_array()[0].sides[0].playbook.policy.formations
        for source in (factory, MatchFactory(VSSS, teacher, "idle"))
    )
    assert list(actual) == list(expected)


def test_portable_engine_gives_same_rollout():
    def run_rollout(engine):
        factory = MatchFactory(VSSS, create_test_team(VSSS), "chasers", engine=engine)
        return RolloutTask([factory], np.full(3, 0.3, np.float32), 12, False)((0, 5))[0]

    portable, compiled = run_rollout("portable"), run_rollout("compiled")
    assert compiled.is_active.any() and compiled.rewards.any()
    for actual, expected in zip(portable, compiled, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--method ppo --matches 5", "matches does not apply"),
        ("--method ppo --seconds 5", "seconds does not apply"),
        ("--method ppo --state thesis", "state does not apply"),
        ("--method ppo --updates 1 --minutes 1", "minutes or updates, not both"),
        ("--updates 1", "updates applies only"),
        ("--method q --scheduler tcp://127.0.0.1:1", "scheduler applies only"),
    ],
)
def test_inapplicable_option_is_rejected(line, expected, tmp_path):
    with pytest.raises(FieldsideError, match=expected):
        run_train(line)
    assert not (tmp_path / "team.json").exists()


def test_missing_extra_gives_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fieldside.sim.training.ppo.learner", None)
    with pytest.raises(FieldsideError, match=r"fieldside\[ppo\]"):
        run_train("--method ppo")


def test_minutes_limit_role_learning_and_method_is_saved(tmp_path, monkeypatch):
    clock = type("Clock", (), {"monotonic": count(0, 20).__next__})
    monkeypatch.setattr(training_run, "time", clock)
    run_train("--method q --minutes 1 --seconds 1 --against idle")
    team = read_team_file(tmp_path / "team.json")
    assert (team.learner_state.matches, team.learner_state.spec.method) == (3 * 8, "q")
    with pytest.raises(FieldsideError, match="not trained by ppo"):
        run_train("--method ppo")
    with pytest.raises(FieldsideError, match="evolved team"):
        api.train(replace(team, programs=object()), method="ppo")
