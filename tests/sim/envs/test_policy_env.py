import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from fieldside.host.network import FloatLayer, quantise_network
from fieldside.host.teams.team import create_network_team
from fieldside.robot.network.inference import run_network
from fieldside.robot.network.observation import INPUT_COUNT
from fieldside.robot.network.policy_role import PolicyState
from fieldside.sim.api import FieldsideError, load_team
from fieldside.sim.envs import PolicyEnv
from fieldside.sim.match.match import Match, has_goal, run_match
from fieldside.sim.match.match_factory import MatchFactory, SideOptions

pytestmark = pytest.mark.filterwarnings("error")


def create_chasing_team(pitch):
    """Return a team whose network drives at the ball and kicks it when close."""
    weights = np.zeros((3, INPUT_COUNT), np.float32)
    weights[0, 10], weights[1, 11], weights[2, 12] = 0.15, 0.1, 1
    layer = FloatLayer(weights, np.array([0, 0, -1.5], np.float32), "linear")
    rule_team = load_team("rule", pitch)
    return create_network_team(rule_team.setup, quantise_network([layer]), rule_team.gains)


def compute_action(network, observation):
    values = PolicyState().values
    for index, value in enumerate(observation):
        values[index] = int(1024 * value)
    offset = run_network(network, values)
    return np.array(values[offset : offset + 3]) / 1024


def list_poses(match):
    return [(body.x_m, body.y_m, body.heading_rad) for body in match.state.bodies.slots]


@pytest.mark.parametrize("pitch", ["vsss-3v3", "thesis-4v4"])
def test_gymnasium_checker_passes(pitch):
    check_env(gymnasium.make("Fieldside/Policy-v0", pitch=pitch).unwrapped)


@pytest.mark.parametrize(
    ("pitch", "robot_count"), [("vsss-3v3", 1), ("vsss-3v3", 3), ("thesis-4v4", 1)]
)
def test_agent_plays_same_match_as_flashed_network(pitch, robot_count):
    team = create_chasing_team(pitch)
    env = PolicyEnv(
        team=team if robot_count > 1 else "rule",
        opponent="idle",
        pitch=pitch,
        robots=robot_count,
        seconds=15,
        random_starts=False,
        random_physics=False,
    )
    network, action_size = team.network.build_robot_network(), env.action_space.shape[0]
    observation, _ = env.reset(seed=6)
    observations, terminated, truncated = [], False, False
    while not (terminated or truncated):
        observations.append(observation)
        action = compute_action(network, observation)[:action_size]
        observation, _, terminated, truncated, _ = env.step(action)

    def record_observation(match):
        state = match.state.sides[0].controllers[robot_count - 1].policy_state
        if state.last_run_ms == 25 * (match.state.ticks - 1):
            expected_observations.append(np.array(state.observer.inputs) / 1024)

    expected_observations = []
    factory = MatchFactory(team.setup, SideOptions(team, robot_count), "idle", 15)
    match = Match(factory, int(np.random.default_rng(6).integers(2**32)), exact_copies=True)
    run_match(match, record_observation, has_goal)
    assert len(observations) > 50
    assert np.array_equal(observations, expected_observations)
    assert list_poses(env._batch.matches[0]) == list_poses(match)


def test_action_replaces_output_of_teammates_network():
    env = PolicyEnv(team=create_chasing_team("vsss-3v3"), opponents=0)
    env.reset(seed=0)
    for _ in range(20):
        env.step(np.zeros(2))
    controllers = env._batch.matches[0].state.sides[0].controllers
    is_driving = [controller.drive.target_forward_mm_s != 0 for controller in controllers[:3]]
    assert is_driving == [True, True, False]


def test_vector_env_matches_single_env_and_autoresets():
    options = {"seconds": 1, "shaping": 0.5, "approach_shaping": 0.5}
    vector_env, single_env = (
        gymnasium.make_vec("Fieldside/Policy-v0", 3, **options),
        PolicyEnv(**options),
    )
    first_observations, _ = vector_env.reset(seed=5)
    assert (first_observations[0] == single_env.reset(seed=5)[0]).all()
    assert len(np.unique(first_observations[:, 0])) == 3
    actions, is_done = np.array([[0.3, 0.1], [0, 0], [-1, 1]]), False
    while not is_done:
        observations, rewards, *_ = vector_env.step(actions)
        observation, reward, terminated, truncated, _ = single_env.step(actions[0])
        assert (observations[0] == observation).all()
        assert rewards[0] == reward
        is_done = terminated or truncated
    _, rewards, terminated, truncated, _ = vector_env.step(actions)
    assert not (rewards[0] or terminated[0] or truncated[0])


def test_approach_shaping_sums_to_distance_gained():
    env = PolicyEnv(robots=1, opponents=0, approach_shaping=0.75)

    def compute_distance_m():
        poses = list_poses(env._batch.matches[0])
        return np.hypot(*np.subtract(poses[0], poses[-1])[:2])

    env.reset(seed=2)
    start_m = compute_distance_m()
    total_reward = sum(env.step([0.4, 0])[1] for _ in range(15))
    assert total_reward == pytest.approx(start_m - compute_distance_m())
    assert abs(total_reward) > 0.01


@pytest.mark.parametrize("copy_env", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copy_continues_identically(copy_env):
    env = PolicyEnv()
    env.reset(seed=1)
    env_copy = copy_env(env)
    for _ in range(20):
        assert (env.step([0.5, 0.1])[0] == env_copy.step([0.5, 0.1])[0]).all()


def test_invalid_action_or_team_is_rejected():
    env = PolicyEnv()
    env.reset(seed=0)
    for action in ([0, np.nan], [0, 0, 0]):
        with pytest.raises(FieldsideError, match="an action must be"):
            env.step(action)
    with pytest.raises(FieldsideError, match="can be flashed, got 'chasers'"):
        PolicyEnv(team="chasers")
