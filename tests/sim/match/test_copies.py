"""A copy of a running environment, match or pilot is independent, and continues identically."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from fieldside.host.config.pitches import PITCHES
from fieldside.sim.api import Body, Pilot, State, load_team
from fieldside.sim.envs import RolesEnv, TeamsEnv, WheelsEnv
from fieldside.sim.match.match import Match
from fieldside.sim.match.match_factory import MatchFactory
from fieldside.sim.scenario import capture_scene_snapshot

VSSS = PITCHES["vsss-3v3"]
COUNTING_OPPONENT = """
tick_count = 0
def play(state):
    global tick_count
    tick_count += 1
    return [(0.5, tick_count % 50 / 100)] * len(state.ours)
"""
TIMED_ROLE = """
def pacer(player, world, chassis, playbook):
    player.own_timer_ms += player.step_ms
    player.spin = player.own_timer_ms // 200 % 3 - 1
"""


def copy_by_pickle(value):
    return pickle.loads(pickle.dumps(value))


def run_steps(env, step_count):
    results = []
    for index in range(step_count):
        wheels = np.array([0.8, np.cos(index / 9)], np.float32)
        if isinstance(env, TeamsEnv):
            action = dict.fromkeys(env.possible_agents, wheels)
        elif isinstance(env.unwrapped, RolesEnv):
            action = index % 3
        else:
            action = np.broadcast_to(wheels, env.action_space.shape)
        results.append(env.step(action))
    return tuple(results)


@pytest.mark.parametrize("make_copy", [copy.deepcopy, copy.copy, copy_by_pickle])
@pytest.mark.parametrize(
    ("make_env", "step_count"),
    [
        (RolesEnv, 6),
        (WheelsEnv, 60),
        (TeamsEnv, 60),
        (lambda: gymnasium.make_vec("Fieldside/Wheels-v0", 3, seconds=2), 60),
    ],
    ids=["roles", "wheels", "teams", "vector"],
)
def test_environment_copy_continues_identically(make_copy, make_env, step_count):
    original, reference = make_env(), make_env()
    for env in (original, reference):
        env.reset(seed=4)
        run_steps(env, step_count)
    expected, duplicate = run_steps(reference, step_count), make_copy(original)
    assert data_equivalence(run_steps(duplicate, step_count), expected, exact=True)
    assert data_equivalence(run_steps(original, step_count), expected, exact=True)


@pytest.mark.parametrize("make_copy", [copy.deepcopy, copy_by_pickle])
def test_copy_has_its_own_script_state_and_outlives_the_original(make_copy, tmp_path):
    (tmp_path / "counter.py").write_text(COUNTING_OPPONENT)
    original = gymnasium.make("Fieldside/Wheels-v0", opponent=tmp_path / "counter.py")
    original.reset(seed=1)
    run_steps(original, 20)
    duplicate, expected = make_copy(original), run_steps(original, 30)
    del original
    assert data_equivalence(run_steps(duplicate, 30), expected, exact=True)


def test_match_copies_are_exact_during_contacts():
    factory = MatchFactory(VSSS, "champion", "positional")
    match, copies = Match(factory, 39, exact_copies=True), []
    match.run_ticks(100)
    for _ in range(100):
        match.run_ticks(1)
        copies.append(copy.deepcopy(match))
    match.run_ticks(40)
    for duplicate in copies:
        duplicate.run_ticks(int(match.state.ticks - duplicate.state.ticks))
        assert capture_scene_snapshot(duplicate) == capture_scene_snapshot(match)


@pytest.fixture
def team(tmp_path):
    (tmp_path / "pacer.py").write_text(TIMED_ROLE)
    return load_team(tmp_path / "pacer.py")


@pytest.mark.parametrize("engine", ["compiled", "python"])
def test_match_with_own_roles_survives_pickle(team, engine):
    match = Match(MatchFactory(VSSS, team, "idle", engine=engine), 0, exact_copies=True)
    match.run_ticks(20)
    duplicate = copy_by_pickle(match)
    match.run_ticks(10)
    duplicate.run_ticks(10)
    assert capture_scene_snapshot(duplicate) == capture_scene_snapshot(match)


@pytest.mark.parametrize("make_copy", [copy.deepcopy, copy.copy, copy_by_pickle])
def test_pilot_copy_continues_identically(team, make_copy):
    def run_pilot(pilot, ticks):
        return [pilot.step(State(tick / 40, Body(0.2, 0), [Body(0, 0.3)])) for tick in ticks]

    pilot = Pilot(team)
    run_pilot(pilot, range(15))
    duplicate, expected = make_copy(pilot), run_pilot(pilot, range(15, 40))
    assert len(set(map(tuple, expected))) > 3
    assert run_pilot(duplicate, range(15, 40)) == expected
