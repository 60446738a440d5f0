import gymnasium
import numpy as np
import pytest

from fieldside.host.learning import sarsa
from fieldside.host.teams.tilings import build_tilings
from fieldside.robot.policy.tile_coding import find_active_tiles


def create_learner(features, step_size, trace_decay, discount=1.0):
    learner = sarsa.Learner()
    learner.active_count, learner.discount, learner.trace_decay = features, discount, trace_decay
    learner.step_sizes[:features] = [step_size] * features
    return learner


def visit_features(learner, memory, *features):
    for feature in features:
        learner.active_features[0] = feature
        sarsa.learn_transition(learner, memory, 0.0)


def test_reward_propagates_along_replacing_traces():
    learner, memory = create_learner(1, 0.5, 0.5), sarsa.create_weights_and_traces(np.zeros(3))
    visit_features(learner, memory, 0, 1, 2, 2)
    sarsa.finish_episode(learner, memory, 1.0)
    assert memory.tolist() == [[0.0625, 0.125, 0.5], [0, 0, 0]]


def test_cleared_traces_isolate_episodes():
    learner, memory = (
        create_learner(1, 0.5, 1.0),
        sarsa.create_weights_and_traces(np.array([0.25, 0.5])),
    )
    visit_features(learner, memory, 0)
    sarsa.clear_traces(learner, memory)
    visit_features(learner, memory, 1)
    sarsa.finish_episode(learner, memory, -1.0)
    assert memory[sarsa.WEIGHTS].tolist() == [0.25, -0.25]


def test_undecayed_traces_stay_within_capacity():
    learner, memory = create_learner(1, 0.1, 1.0), sarsa.create_weights_and_traces(np.zeros(2200))
    visit_features(learner, memory, *range(2200))
    assert (
        np.count_nonzero(memory[sarsa.TRACES])
        == learner.traced_count
        <= len(learner.traced_features)
    )
    assert memory[sarsa.TRACES, -1] == 0.1


def measure_mountain_car_steps(trace_decay, seed):
    """Return the mean steps of 50 episodes: 8 tilings, step size 1/8, no exploration."""
    car = gymnasium.make("MountainCar-v0").unwrapped
    tiles = build_tilings(4093, 2, [(8, {0: 32, 1: 32})]).build_robot_tiles()
    learner, memory = (
        create_learner(8, 1 / 8, trace_decay),
        sarsa.create_weights_and_traces(np.zeros(4093 * 3)),
    )
    values = memory[sarsa.WEIGHTS].reshape(-1, 3)
    low, span = car.low, car.high - car.low
    cells, steps = [0] * 8, 0
    car.reset(seed=seed)
    for _ in range(50):
        state, done = car.reset()[0], False
        while not done:
            find_active_tiles(tiles, ((state - low) / span * 255).astype(int).tolist(), cells)
            action = int(values[cells].sum(axis=0).argmax())
            for tiling, cell in enumerate(cells):
                learner.active_features[tiling] = 3 * cell + action
            sarsa.learn_transition(learner, memory, -1.0)
            state, _, done, *_ = car.step(action)
            steps += 1
        sarsa.finish_episode(learner, memory, -1.0)
    return steps / 50


@pytest.mark.parametrize(("trace_decay", "published"), [(0.95, 180), (0.0, 236)])
def test_mountain_car_matches_published_learning_speed(trace_decay, published):
    steps = np.mean([measure_mountain_car_steps(trace_decay, seed) for seed in range(8)])
    assert steps == pytest.approx(published, rel=0.07)


def test_accumulating_traces_count_each_visit():
    learner, memory = create_learner(1, 0.5, 0.5), sarsa.create_weights_and_traces(np.zeros(1))
    learner.is_accumulating = 1
    visit_features(learner, memory, 0, 0)
    sarsa.finish_episode(learner, memory, 1.0)
    assert memory[sarsa.WEIGHTS, 0] == 0.75


def test_q_lambda_uses_greedy_value_and_cuts_traces():
    learner, memory = create_learner(1, 0.5, 1.0), sarsa.create_weights_and_traces(np.zeros(2))
    visit_features(learner, memory, 0)
    learner.greedy_value_gap = 0.5
    visit_features(learner, memory, 1)
    sarsa.finish_episode(learner, memory, -1.0)
    assert memory[sarsa.WEIGHTS].tolist() == [0.25, -0.5]


def test_potential_increase_acts_as_reward():
    learner, memory = create_learner(1, 0.5, 0.0), sarsa.create_weights_and_traces(np.zeros(2))
    visit_features(learner, memory, 0)
    learner.potential = 0.25
    visit_features(learner, memory, 1)
    sarsa.finish_episode(learner, memory, 0.0)
    assert memory[sarsa.WEIGHTS].tolist() == [0.125, -0.125]


def test_adaptive_rates_follow_figure_2_13_above_threshold():
    learner, memory = (
        create_learner(1, 0.5, 0.0, 0.9),
        sarsa.create_weights_and_traces(np.array([0.0, 0.8])),
    )
    learner.adaptive_threshold, learner.adaptive_discount, learner.adaptive_gain, learner.trial = (
        0.2,
        0.9,
        3,
        2,
    )
    visit_features(learner, memory, 0, 1)
    error = np.tanh(2 * 0.9) * 0.8
    assert memory[sarsa.WEIGHTS, 0] == pytest.approx(np.tanh(3 * error / 2) * error)
