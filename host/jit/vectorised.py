"""Numba's replacements for firmware loops that are unrolled for viper, which stops LLVM's SIMD."""

from ...robot.network import inference
from ...robot.numeric.arrays import IntArray
from ...robot.playbook import MAX_LAYER_WIDTH, MAX_WEIGHTS

_MAX_SUM = 1 << 29


def _compute_weighted_sum(
    weights: bytearray, weight_offset: int, values: IntArray, value_offset: int, count: int
) -> int:
    # The masks keep the indices within the padded arrays, so they need no bounds check.
    weight_offset &= MAX_WEIGHTS - 1
    value_offset &= MAX_LAYER_WIDTH
    total = 0
    for index in range(min(count, MAX_LAYER_WIDTH)):
        total += weights[weight_offset + index] * values[value_offset + index]
    return ((total + _MAX_SUM) & (2 * _MAX_SUM - 1)) - _MAX_SUM  # so that 32-bit lanes suffice


UNCHECKED_OVERRIDES: dict[object, object] = {inference.compute_weighted_sum: _compute_weighted_sum}
