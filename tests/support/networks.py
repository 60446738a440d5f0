"""Small generated networks, and teams that play them."""

import base64
from itertools import pairwise

import numpy as np

from fieldside.host.gains import DEFAULT_GAINS
from fieldside.host.network import FloatLayer, LayerSpec, NetworkSpec, quantise_network
from fieldside.host.teams.team import create_network_team
from fieldside.robot.network.inference import MAX_MULTIPLIER
from fieldside.robot.network.observation import INPUT_COUNT


def generate_layers(hidden_widths=(6,), activation="relu", seed=0):
    """Return random float layers whose outputs are of the order of 1."""
    rng, widths = np.random.default_rng(seed), (INPUT_COUNT, *hidden_widths, 3)
    return [
        FloatLayer(
            rng.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32),
            rng.normal(0, 0.1, outputs).astype(np.float32),
            activation if index < len(hidden_widths) else "linear",
        )
        for index, (inputs, outputs) in enumerate(pairwise(widths))
    ]


def generate_network(*arguments, **options):
    """Return the integer form of `generate_layers`."""
    return quantise_network(generate_layers(*arguments, **options))


def create_extreme_network():
    """Return a network whose 128 saturated units feed the largest sums of both signs."""

    def create_layer(weights, activation, bias):
        return LayerSpec(
            activation=activation,
            shift=0,
            multipliers=(MAX_MULTIPLIER,) * len(weights),
            biases=(bias,) * len(weights),
            weights=base64.b64encode(np.array(weights, np.int8).tobytes()).decode(),
        )

    signs = np.random.default_rng(0).choice((-127, 127), (4, INPUT_COUNT))
    return NetworkSpec(
        layers=(
            create_layer(signs, "linear", 0),
            create_layer([[127, 0, 0, 0]] * 128, "linear", 0),
            create_layer([[127] * 128, [-127] * 128, [127] * 128], "linear", 1 << 20),
        )
    )


def create_constant_network(forward, turn, kick=0):
    """Return a network with these outputs, whatever its inputs."""
    biases = np.array([forward, turn, kick], np.float32)
    return quantise_network([FloatLayer(np.zeros((3, INPUT_COUNT), np.float32), biases, "linear")])


def create_test_team(setup, network=None):
    """Return a team with default gains whose robots all play `network`."""
    return create_network_team(setup, network or generate_network(), dict(DEFAULT_GAINS))
