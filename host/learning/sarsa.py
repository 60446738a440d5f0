"""Linear Sarsa(λ) over binary features with sparse traces, and the thesis's variations on it.

Numba compiles this module. `memory` is a large array with two rows, the weights and their traces.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...robot.numeric.arrays import zeros
from ...robot.playbook import MAX_TILINGS

WeightsAndTraces = NDArray[np.float64]
WEIGHTS = 0
TRACES = 1

_MIN_TRACE_FRACTION = 0.01
_MAX_TRACES = 2048


class Learner:
    """The learner's parameters and its state other than the weights and traces."""

    def __init__(self) -> None:
        self.discount = 1.0
        self.trace_decay = 0.0
        # The features of the current state and action, with the step size of each.
        self.active_features = zeros(2 * MAX_TILINGS)
        self.step_sizes = [0.0] * (2 * MAX_TILINGS)
        self.active_count = 0
        self.last_value = 0.0
        # The features whose trace is not zero. A trace includes its feature's step size.
        self.traced_features = zeros(_MAX_TRACES)
        self.traced_count = 0
        self.is_accumulating = 0  # a revisit adds to a trace, and does not replace it
        # For Q(λ): the greedy action's value minus the current action's.
        self.greedy_value_gap = 0.0
        # Adding a potential to every value is the same as shaping the reward with its changes.
        self.potential = 0.0
        # For Figure 2-13: above this absolute value, the discount and the step size adapt.
        self.adaptive_threshold = math.inf
        self.adaptive_gain = 0.0
        self.adaptive_discount = 1.0
        self.trial = 1


def create_weights_and_traces(weights: NDArray[np.float64]) -> WeightsAndTraces:
    """Return a copy of `weights`, stacked with zero traces."""
    return np.stack([weights, np.zeros_like(weights)])


def compute_active_value(learner: Learner, memory: WeightsAndTraces) -> float:
    """Return the value of the active features, including the shaping potential."""
    value = learner.potential
    for index in range(learner.active_count):
        value += memory[WEIGHTS, learner.active_features[index]]
    return value


def _update_weights(learner: Learner, memory: WeightsAndTraces, error: float, decay: float) -> None:
    """Update each traced weight, decay the traces, and drop the negligible ones."""
    # Reserve capacity for the next step's features by dropping the oldest traces.
    excess_count = learner.traced_count + 2 * MAX_TILINGS - _MAX_TRACES
    min_trace = _MIN_TRACE_FRACTION * learner.step_sizes[0]
    retained_count = 0
    for index in range(learner.traced_count):
        feature = learner.traced_features[index]
        memory[WEIGHTS, feature] += error * memory[TRACES, feature]
        memory[TRACES, feature] *= decay
        if memory[TRACES, feature] <= min_trace or index < excess_count:
            memory[TRACES, feature] = 0.0
        else:
            learner.traced_features[retained_count] = feature
            retained_count += 1
    learner.traced_count = retained_count


def _compute_td_error(learner: Learner, reward: float, next_value: float) -> float:
    if not abs(next_value) > learner.adaptive_threshold:
        return reward + learner.discount * next_value - learner.last_value
    learner.adaptive_discount = math.tanh(learner.trial * learner.adaptive_discount)
    error = reward + learner.adaptive_discount * next_value - learner.last_value
    base_step_size = 0.0  # which the traces already hold
    for index in range(learner.active_count):
        base_step_size += learner.step_sizes[index]
    return error * math.tanh(learner.adaptive_gain * abs(error) / learner.trial) / base_step_size


def learn_transition(learner: Learner, memory: WeightsAndTraces, reward: float) -> None:
    """Update the weights and traces for a transition to `learner.active_features`."""
    error = _compute_td_error(
        learner, reward, compute_active_value(learner, memory) + learner.greedy_value_gap
    )
    # Watkins's Q(λ) cuts the traces after an exploratory action.
    decay = 0.0 if learner.greedy_value_gap > 0 else learner.discount * learner.trace_decay
    _update_weights(learner, memory, error, decay)
    for index in range(learner.active_count):
        feature = learner.active_features[index]
        if memory[TRACES, feature] == 0.0:
            learner.traced_features[learner.traced_count] = feature
            learner.traced_count += 1
        previous_trace = memory[TRACES, feature] if learner.is_accumulating else 0.0
        memory[TRACES, feature] = previous_trace + learner.step_sizes[index]
    learner.last_value = compute_active_value(learner, memory)


def finish_episode(learner: Learner, memory: WeightsAndTraces, reward: float) -> None:
    """Update the weights with the terminal `reward`, and clear the traces."""
    _update_weights(learner, memory, reward - learner.last_value, 0.0)


def clear_traces(learner: Learner, memory: WeightsAndTraces) -> None:
    """End the episode without updating the weights."""
    _update_weights(learner, memory, 0.0, 0.0)
