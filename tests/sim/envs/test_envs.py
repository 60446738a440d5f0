import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from fieldside.sim.api import FieldsideError
from fieldside.sim.envs import TeamsEnv
from fieldside.sim.match.recording import capture_world_snapshot

pytestmark = pytest.mark.filterwarnings("error")


def steer_towards_ball(observation):
    (_, ball_x, ball_y, *_), (_, x, y, cos, sin, *_) = observation.reshape(-1, 8)[:2]
    error = np.angle(complex(ball_x - x, ball_y - y) * complex(cos, -sin))
    return 0.6 * max(np.cos(error), 0) + 0.2 * error * np.array([-1, 1])


@pytest.mark.parametrize("name", ["Roles", "Wheels"])
@pytest.mark.parametrize("pitch", ["vsss-3v3", "thesis-4v4"])
def test_gymnasium_checker_passes(name, pitch):
    check_env(
        gymnasium.make(f"Fieldside/{name}-v0", pitch=pitch, render_mode="rgb_array").unwrapped
    )


@pytest.mark.parametrize("opponent", [None, "rule"])
def test_pettingzoo_checkers_pass(opponent):
    parallel_api_test(TeamsEnv(opponent=opponent, seconds=2), 200)
    parallel_seed_test(lambda: TeamsEnv(opponent=opponent, seconds=2))


def test_shaping_rewards_sum_to_potential_difference():
    env = gymnasium.make("Fieldside/Wheels-v0", robots=1, opponents=0, shaping=0.5)
    observation, _ = env.reset(seed=0)
    first_potential = 0.5 * observation[1] / 0.75
    rewards, terminated, truncated = [], False, False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, _ = env.step(steer_towards_ball(observation))
        rewards.append(reward)
    assert terminated
    assert np.count_nonzero(rewards) > 10
    assert abs(sum(rewards) + first_potential) == pytest.approx(1, abs=0.01)


def test_vector_env_matches_single_env_and_autoresets():
    vector_env = gymnasium.make_vec("Fieldside/Wheels-v0", 3, seconds=1)
    single_env = gymnasium.make("Fieldside/Wheels-v0", seconds=1)
    assert (vector_env.reset(seed=5)[0][0] == single_env.reset(seed=5)[0]).all()
    actions = np.array([[0.5, 0.4], [0, 0], [-1, 1]])
    for _ in range(40):
        observations, _, _, truncated, _ = vector_env.step(actions)
        assert (observations[0] == single_env.step(actions[0])[0]).all()
    assert observations in vector_env.observation_space
    assert truncated.all()
    _, rewards, terminated, truncated, _ = vector_env.step(actions)
    assert not (rewards.any() or terminated.any() or truncated.any())
    with pytest.raises(FieldsideError, match="an action must be"):
        vector_env.step(np.full((3, 2), np.nan))


def test_action_sets_robot_roles():
    env = gymnasium.make("Fieldside/Roles-v0").unwrapped
    env.reset(seed=1)
    env.step(env.formations.index(("attacker",) * 4 + ("supporter",)))
    (match,) = env._batch.matches.values()
    world = capture_world_snapshot(match.state, match.factory.side_configs)
    assert [robot["role"] for robot in world["blue"]] == ["attacker"] * 3


def test_observations_are_mirrored_for_each_team():
    observations, _ = TeamsEnv().reset(seed=0)
    for keeper in ("blue_0", "yellow_0"):
        assert observations[keeper][9] < -0.5


def test_observation_lists_agent_before_teammates():
    observations, _ = TeamsEnv().reset(seed=0)
    first, middle, last = (observations[f"blue_{robot_id}"].reshape(-1, 8) for robot_id in range(3))
    assert (middle == first[[0, 2, 1, 3, 4, 5, 6]]).all()
    assert (last == first[[0, 3, 1, 2, 4, 5, 6]]).all()
    assert len(np.unique(first, axis=0)) == 7
