"""The float actor and critic, and their updates by cloning and by PPO, in JAX."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from ....host.network import MAX_FLOAT_ACTIVATION, Activation, FloatLayer, Floats
from ....robot.network.observation import INPUT_COUNT
from ....robot.network.policy_role import OUTPUT_COUNT
from ....robot.numeric.fixed_point import ONE
from .rollout_kernel import Rollout

_ACTOR_WIDTHS = (INPUT_COUNT, 64, 64, OUTPUT_COUNT)
_CRITIC_HIDDEN_WIDTHS = (128, 96)
_DISCOUNT = 0.99
_TRACE_DECAY = 0.93
_CLIP_RANGE = 0.2
_ENTROPY_WEIGHT = 0.004
_SATURATION_WEIGHT = 0.05  # for outputs beyond top speed, which exploration could not bring back
_SMOOTHNESS_WEIGHT = 0.02  # for the outputs' change from one step to the next
# Without these limits, noise on the turn collapses and noise on the speed grows without bound.
_MIN_NOISE, _INITIAL_NOISE, _MAX_NOISE = (0.15, 0.045, 0.3), (0.25, 0.08, 0.4), (0.6, 0.4, 0.6)
_EPOCH_COUNT = 2
_MINIBATCH_COUNT, _CLONING_MINIBATCH_COUNT = 24, 128
_AVERAGE_WEIGHT = 0.05  # of each update, in the averaged actor that is flashed
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())

Layers = list[tuple[Any, Any]]  # weights by output and input, and biases


class Parameters(NamedTuple):
    """All that an update changes."""

    actor: tuple[Layers, Any]  # with the logarithms of the noise's standard deviations
    critic: Layers
    actor_optimiser: Any
    critic_optimiser: Any
    averaged_actor: Layers


def _create_layers(widths: Sequence[int], rng: np.random.Generator) -> Layers:
    layers = []
    for index, (inputs, outputs) in enumerate(pairwise(widths)):
        scale = (0.02 if index == len(widths) - 2 else 2) / inputs
        weights = rng.normal(0, scale**0.5, (outputs, inputs)).astype(np.float32)
        layers.append((weights, np.zeros(outputs, np.float32)))
    return layers


def _apply_layers(layers: Layers, activations: Sequence[Activation], values: Any) -> Any:
    for (weights, biases), activation in zip(layers, activations, strict=True):
        values = values @ weights.T + biases
        if activation == "relu":
            values = jnp.clip(values, 0, MAX_FLOAT_ACTIVATION)
        elif activation == "tanh":
            values = jnp.tanh(values)
    return values


def _compute_values(critic: Layers, states: Any) -> Any:
    return _apply_layers(critic, ("relu", "relu", "linear"), states)[..., 0]


def _compute_advantages(rollouts: Rollout, values: Any) -> Any:
    """Return generalised advantage estimates, by match and step. A team shares one."""
    discounts = _DISCOUNT * (1 - rollouts.is_terminal)
    errors = rollouts.rewards + discounts * values[:, 1:] - values[:, :-1]

    def accumulate(later: Any, step: Any) -> tuple[Any, Any]:
        advantage = step[0] + _TRACE_DECAY * step[1] * later
        return advantage, advantage

    initial = jnp.zeros(len(values))
    return jax.lax.scan(accumulate, initial, (errors.T, discounts.T), reverse=True)[1].T


def _compute_log_density(deviations: Any, log_noise: Any, output_mask: Any) -> Any:
    return jnp.sum(output_mask * (-0.5 * (deviations / jnp.exp(log_noise)) ** 2 - log_noise), -1)


def _compute_actor_loss(
    actor: tuple[Layers, Any],
    batch: dict[str, Any],
    activations: Sequence[Activation],
    output_mask: Any,
    is_cloning: bool,
) -> Any:
    layers, log_noise = actor
    means = _apply_layers(layers, activations, batch["observations"] / ONE)
    if is_cloning:
        losses = jnp.sum(optax.huber_loss(means, batch["labels"], delta=0.2), -1)
    else:
        log_density = _compute_log_density(batch["actions"] - means, log_noise, output_mask)
        ratios, advantages = (
            jnp.exp(log_density - batch["log_density"]),
            batch["advantages"][:, None],
        )
        clipped = jnp.clip(ratios, 1 - _CLIP_RANGE, 1 + _CLIP_RANGE)
        losses = -jnp.minimum(ratios * advantages, clipped * advantages)
        losses -= _ENTROPY_WEIGHT * jnp.sum(output_mask * log_noise)
        losses += _SATURATION_WEIGHT * jnp.sum(jnp.maximum(abs(means) - 1.1, 0) ** 2, -1)
        losses += _SMOOTHNESS_WEIGHT * jnp.sum(
            optax.huber_loss(means, batch["previous_means"], delta=0.3)[..., :2], -1
        )
    return jnp.sum(losses * batch["is_active"]) / jnp.maximum(jnp.sum(batch["is_active"]), 1)


def _descend(parameters: Any, gradients: Any, optimiser: Any, rate: Any) -> tuple[Any, Any]:
    steps, optimiser = _OPTIMISER.update(gradients, optimiser)
    return jax.tree.map(lambda value, step: value - rate * step, parameters, steps), optimiser


@partial(jax.jit, static_argnames=("activations", "is_cloning"))
def _run_update(
    parameters: Parameters,
    rollouts: Rollout,
    minibatches: Any,
    rates: Any,
    output_mask: Any,
    activations: tuple[Activation, ...],
    is_cloning: bool,
) -> Parameters:
    values = _compute_values(parameters.critic, rollouts.states)
    advantages = _compute_advantages(rollouts, values)
    layers, log_noise = parameters.actor
    # The float actor's outputs stand in for the integer one's, whose error is part of the physics.
    means = _apply_layers(layers, activations, rollouts.observations / ONE)
    samples = {
        "observations": rollouts.observations,
        "is_active": rollouts.is_active,
        "labels": rollouts.labels,
        "actions": means + rollouts.noise,
        "previous_means": jnp.concatenate([means[:, :1], means[:, :-1]], 1),
        "log_density": _compute_log_density(rollouts.noise, log_noise, output_mask),
        "advantages": (advantages - advantages.mean()) / (advantages.std() + 1e-8),
        "states": rollouts.states[:, :-1],
        "returns": advantages + values[:, :-1],
    }
    samples = {name: array.reshape(-1, *array.shape[2:]) for name, array in samples.items()}

    def run_minibatch(current: Parameters, indices: Any) -> tuple[Parameters, None]:
        batch = {name: array[indices] for name, array in samples.items()}
        gradients = jax.grad(_compute_actor_loss)(
            current.actor, batch, activations, output_mask, is_cloning
        )
        (layers, log_noise), actor_optimiser = _descend(
            current.actor, gradients, current.actor_optimiser, rates[0]
        )
        log_noise = jnp.clip(
            log_noise, jnp.log(jnp.array(_MIN_NOISE)), jnp.log(jnp.array(_MAX_NOISE))
        )
        gradients = jax.grad(
            lambda critic: jnp.mean(
                (_compute_values(critic, batch["states"]) - batch["returns"]) ** 2
            )
        )(current.critic)
        critic, critic_optimiser = _descend(
            current.critic, gradients, current.critic_optimiser, rates[1]
        )
        return Parameters(
            (layers, log_noise), critic, actor_optimiser, critic_optimiser, current.averaged_actor
        ), None

    updated: Parameters = jax.lax.scan(run_minibatch, parameters, minibatches)[0]
    weight = 1.0 if is_cloning else _AVERAGE_WEIGHT
    averaged = optax.incremental_update(updated.actor[0], updated.averaged_actor, weight)
    return updated._replace(averaged_actor=averaged)


class Learner:
    """An actor, which starts as `layers` or at random, and a critic over the true state."""

    def __init__(
        self, layers: Sequence[FloatLayer] | None, state_width: int, has_kicker: bool, seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        weights = [layer[:2] for layer in layers] if layers else _create_layers(_ACTOR_WIDTHS, rng)
        self._activations: tuple[Activation, ...] = (
            tuple(layer.activation for layer in layers) if layers else ("relu", "relu", "linear")
        )
        self._output_mask = np.array([1, 1, has_kicker], np.float32)
        actor = weights, np.log(np.array(_INITIAL_NOISE, np.float32))
        critic = _create_layers((state_width, *_CRITIC_HIDDEN_WIDTHS, 1), rng)
        self._parameters = Parameters(
            actor, critic, _OPTIMISER.init(actor), _OPTIMISER.init(critic), weights
        )

    def serialise_parameters(self) -> Floats:
        """Return every parameter and the optimisers' state as one vector."""
        return np.asarray(ravel_pytree(self._parameters)[0], np.float32)

    def load_parameters(self, vector: Floats) -> None:
        """Restore what `serialise_parameters` returned."""
        self._parameters = ravel_pytree(self._parameters)[1](vector)

    def get_noise_scales(self) -> Floats:
        """Return each output's standard deviation of exploration."""
        return np.exp(np.asarray(self._parameters.actor[1]))

    def get_layers(self, is_averaged: bool) -> list[FloatLayer]:
        """Return the actor, or its running average, which plays better."""
        layers = self._parameters.averaged_actor if is_averaged else self._parameters.actor[0]
        return [
            FloatLayer(np.asarray(weights), np.asarray(biases), activation)
            for (weights, biases), activation in zip(layers, self._activations, strict=True)
        ]

    def run_update(
        self, rollouts: Rollout, rates: tuple[float, float], is_cloning: bool, seed: int
    ) -> None:
        """Learn from `rollouts`, stacked by match, at the actor's and the critic's `rates`."""
        rng, sample_count = np.random.default_rng(seed), rollouts.rewards.size
        minibatch_count = _CLONING_MINIBATCH_COUNT if is_cloning else _MINIBATCH_COUNT
        size = max(sample_count // minibatch_count, 1)
        orders = [
            rng.permutation(sample_count)[: size * minibatch_count] for _ in range(_EPOCH_COUNT)
        ]
        self._parameters = _run_update(
            self._parameters,
            rollouts,
            np.array(orders, np.int32).reshape(-1, size),
            np.array(rates, np.float32),
            self._output_mask,
            self._activations,
            is_cloning,
        )
