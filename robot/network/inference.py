"""A multilayer perceptron in integers. Activations are in 1024ths, and weights are bytes.

Compiled by numba and the transpiler.
"""

from ..numeric.arrays import IntArray
from ..numeric.fixed_point import clamp
from ..numeric.lookup_tables import TANH
from ..playbook import MAX_LAYER_WIDTH, RELU, TANH_ACTIVATION, Network

# With 128 inputs, these keep a weighted sum, and its product with a multiplier, under 2^30.
MAX_ACTIVATION = 16383
MAX_MULTIPLIER = 1023
SUM_SHIFT = 8
WEIGHT_ZERO = 128  # the byte that stands for a weight of 0, since viper reads bytes unsigned


def compute_tanh(value: int) -> int:
    """Return tanh of `value`, both in 1024ths."""
    magnitude = min(abs(value), 4096)
    low = TANH[magnitude >> 6]
    result = low + (((TANH[(magnitude >> 6) + 1] - low) * (magnitude & 63) + 32) >> 6)
    return result if value >= 0 else -result


def compute_weighted_sum(
    weights: bytearray, weight_offset: int, values: IntArray, value_offset: int, count: int
) -> int:
    """Return the dot product of `count` items, which is a multiple of 4."""
    total = 0
    for index in range(0, count, 4):  # unrolled for viper; host/jit/vectorised.py has numba's
        weight_index = weight_offset + index
        value_index = value_offset + index
        total += (
            weights[weight_index] * values[value_index]
            + weights[weight_index + 1] * values[value_index + 1]
            + weights[weight_index + 2] * values[value_index + 2]
            + weights[weight_index + 3] * values[value_index + 3]
        )
    return total


def run_network(network: Network, values: IntArray) -> int:
    """Run `network` on the inputs at the start of `values`, and return the outputs' offset.

    The two halves of `values` hold a layer's inputs and outputs in turn.
    """
    source = weight_offset = unit = 0
    for layer in range(network.layer_count):
        input_count = network.widths[layer]
        zero_sum = 0
        for index in range(input_count):
            zero_sum += values[source + index]
        zero_sum = WEIGHT_ZERO * zero_sum - (1 << (SUM_SHIFT - 1))
        shift = network.shifts[layer]
        activation = network.activations[layer]
        target = MAX_LAYER_WIDTH - source
        for index in range(network.widths[layer + 1]):
            total = compute_weighted_sum(
                network.weights, weight_offset, values, source, input_count
            )
            value = (((total - zero_sum) >> SUM_SHIFT) * network.multipliers[unit]) >> shift
            value = clamp(value + network.biases[unit], MAX_ACTIVATION)
            if activation == RELU:
                value = max(value, 0)
            elif activation == TANH_ACTIVATION:
                value = compute_tanh(value)
            values[target + index] = value
            weight_offset += input_count
            unit += 1
        source = target
    return source
