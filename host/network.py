"""The `policy` role's network: its validated integer form, and conversion to and from floats."""

import base64
import math
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StrictInt, model_validator

from ..robot import playbook
from ..robot.network.inference import MAX_ACTIVATION, MAX_MULTIPLIER, SUM_SHIFT, WEIGHT_ZERO
from ..robot.network.observation import INPUT_COUNT
from ..robot.network.policy_role import OUTPUT_COUNT
from ..robot.numeric.fixed_point import ONE
from ..robot.playbook import MAX_LAYER_WIDTH, MAX_LAYERS, MAX_WEIGHTS
from .specs import Spec

Activation = Literal["linear", "relu", "tanh"]
Floats = NDArray[np.float32]

MAX_FLOAT_ACTIVATION = MAX_ACTIVATION / ONE
_ACTIVATION_CODES = {
    "linear": playbook.LINEAR,
    "relu": playbook.RELU,
    "tanh": playbook.TANH_ACTIVATION,
}
_MAX_WEIGHT = 127
_MAX_SHIFT = 24
_MAX_BIAS = 1 << 20
_RELU_PEAK = MAX_FLOAT_ACTIVATION / 4  # the headroom is for states that calibration did not see
_MAX_RELU_WEIGHT = 64
_MIN_DIVISOR = 1e-6


class FloatLayer(NamedTuple):
    """A dense layer. `weights` has a row for each output."""

    weights: Floats
    biases: Floats
    activation: Activation


class LayerSpec(Spec):
    """A dense layer. A unit's value is its weighted sum times multiplier / 2^(8 + shift)."""

    activation: Activation
    """The function applied to each unit's value."""
    shift: StrictInt = Field(ge=0, le=_MAX_SHIFT)
    """The power of two that divides the multipliers."""
    multipliers: tuple[Annotated[StrictInt, Field(ge=0, le=MAX_MULTIPLIER)], ...] = Field(
        min_length=1, max_length=MAX_LAYER_WIDTH
    )
    """Each unit's scale."""
    biases: tuple[Annotated[StrictInt, Field(ge=-_MAX_BIAS, le=_MAX_BIAS)], ...]
    """Each unit's bias, in 1024ths."""
    weights: str = Field(max_length=2 * MAX_WEIGHTS)
    """Base64 of signed bytes from -127 to 127: a row for each unit."""

    def decode_weights(self) -> NDArray[np.int8]:
        """Return the weights, with a row for each unit."""
        weights = np.frombuffer(base64.b64decode(self.weights, validate=True), np.int8)
        unit_count = len(self.multipliers)
        if not weights.size or weights.size % unit_count:
            raise ValueError(f"{weights.size} weights do not make rows for {unit_count} units")
        return weights.reshape(unit_count, -1)

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if len(self.biases) != len(self.multipliers):
            raise ValueError(f"{len(self.biases)} biases for {len(self.multipliers)} multipliers")
        if self.decode_weights().min() < -_MAX_WEIGHT:
            raise ValueError(f"a weight is below {-_MAX_WEIGHT}")
        return self


def get_output_slice(layer_count: int) -> slice:
    """Return where a network of `layer_count` layers leaves its outputs in `PolicyState.values`."""
    offset = MAX_LAYER_WIDTH * (layer_count % 2)
    return slice(offset, offset + OUTPUT_COUNT)


def _round_up_width(width: int) -> int:
    """The firmware's inner loop takes four inputs at a time."""
    return -(-width // 4) * 4


def check_layer_shapes(shapes: Sequence[Sequence[int]]) -> None:
    """Raise ValueError, naming the limit, unless layers of these (outputs, inputs) fit a robot."""
    if not 1 <= len(shapes) <= MAX_LAYERS:
        raise ValueError(f"the network has {len(shapes)} layers; the limit is 1 to {MAX_LAYERS}")
    expected_count = INPUT_COUNT
    for index, (output_count, input_count) in enumerate(shapes):
        if input_count != expected_count:
            raise ValueError(f"layer {index} has {input_count} inputs; expected {expected_count}")
        if output_count > MAX_LAYER_WIDTH:
            raise ValueError(
                f"layer {index} has {output_count} units; the limit is {MAX_LAYER_WIDTH}"
            )
        expected_count = output_count
    if expected_count != OUTPUT_COUNT:
        raise ValueError(f"the network has {expected_count} outputs; expected {OUTPUT_COUNT}")
    weight_count = sum(_round_up_width(rows) * _round_up_width(columns) for rows, columns in shapes)
    if weight_count > MAX_WEIGHTS:
        raise ValueError(f"the network has {weight_count} weights; the limit is {MAX_WEIGHTS}")


class NetworkSpec(Spec):
    """A multilayer perceptron from the firmware's observation to forward, turn and kick."""

    layers: tuple[LayerSpec, ...] = Field(max_length=MAX_LAYERS)
    """The layers, in order."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        check_layer_shapes([layer.decode_weights().shape for layer in self.layers])
        return self

    def build_robot_network(self) -> playbook.Network:
        """Return the flashed form. Each width is padded to a multiple of 4 with zero units."""
        network = playbook.Network()
        network.layer_count, network.widths[0] = len(self.layers), INPUT_COUNT
        network.weights, first_unit = bytearray(), 0
        for index, layer in enumerate(self.layers):
            weights = layer.decode_weights().astype(np.int16)
            padding = [(0, _round_up_width(size) - size) for size in weights.shape]
            network.weights += (np.pad(weights, padding) + WEIGHT_ZERO).astype(np.uint8).tobytes()
            network.widths[index + 1] = _round_up_width(len(weights))
            network.shifts[index] = layer.shift
            network.activations[index] = _ACTIVATION_CODES[layer.activation]
            for unit, pair in enumerate(
                zip(layer.multipliers, layer.biases, strict=True), first_unit
            ):
                network.multipliers[unit], network.biases[unit] = pair
            first_unit += network.widths[index + 1]
        return network

    def convert_to_floats(self) -> list[FloatLayer]:
        """Return the layers that the integers stand for."""
        return [
            FloatLayer(
                np.float32(2.0 ** -(SUM_SHIFT + layer.shift))
                * np.array(layer.multipliers, np.float32)[:, None]
                * layer.decode_weights(),
                np.array(layer.biases, np.float32) / np.float32(ONE),
                layer.activation,
            )
            for layer in self.layers
        ]


def _quantise_layer(layer: FloatLayer) -> LayerSpec:
    weights = np.asarray(layer.weights, np.float64)
    steps = abs(weights).max(axis=1) / _MAX_WEIGHT * 2**SUM_SHIFT
    if not (steps.max() <= MAX_MULTIPLIER and abs(layer.biases).max() <= _MAX_BIAS / ONE):
        limit = MAX_MULTIPLIER * _MAX_WEIGHT >> SUM_SHIFT
        raise ValueError(f"weights must be within ±{limit}, and biases within ±{_MAX_BIAS // ONE}")
    shift = min(math.floor(math.log2(MAX_MULTIPLIER / max(steps.max(), 1e-9))), _MAX_SHIFT)
    multipliers = np.maximum(np.ceil(steps * 2**shift), 1).clip(max=MAX_MULTIPLIER)
    integers = np.rint(weights * 2.0 ** (SUM_SHIFT + shift) / multipliers[:, None])
    return LayerSpec(
        activation=layer.activation,
        shift=shift,
        multipliers=tuple(map(int, multipliers)),
        biases=tuple(map(int, np.rint(ONE * np.asarray(layer.biases, np.float64)))),
        weights=base64.b64encode(integers.astype(np.int8).tobytes()).decode(),
    )


def quantise_network(layers: Sequence[FloatLayer]) -> NetworkSpec:
    """Return the integer form of `layers`, or raise ValueError with the limit that they exceed.

    Every activation saturates at MAX_FLOAT_ACTIVATION.
    """
    check_layer_shapes([layer.weights.shape for layer in layers])
    return NetworkSpec(layers=tuple(map(_quantise_layer, layers)))


def run_float_layers(layers: Sequence[FloatLayer], inputs: Floats) -> Floats:
    """Return the outputs of `layers` for each row of `inputs`, with no saturation."""
    for weights, biases, activation in layers:
        inputs = inputs @ weights.T + biases
        if activation != "linear":
            inputs = np.maximum(inputs, 0) if activation == "relu" else np.tanh(inputs)
    return inputs


def rescale_layers(layers: Sequence[FloatLayer], inputs: Floats) -> list[FloatLayer]:
    """Return layers that compute the same from the rows of `inputs`, and quantise accurately.

    A ReLU commutes with a positive factor, so each hidden ReLU unit is scaled to a peak of
    _RELU_PEAK, and the next layer's weights are scaled inversely.
    """
    rescaled = []
    scales: Floats = np.ones(INPUT_COUNT, np.float32)
    for index, (weights, biases, activation) in enumerate(layers):
        weights = weights / scales
        # Normalisation gives a huge weight to an input that is always 0, such as an absent robot's.
        if (is_used := inputs.any(axis=0)).any():
            limits = abs(weights[:, is_used]).max(axis=1, keepdims=True)
            weights = weights.clip(-limits, limits)
        scales = np.ones(len(biases), np.float32)
        if activation == "relu" and index < len(layers) - 1:
            peaks = abs(inputs @ weights.T + biases).max(axis=0)
            divisors = np.maximum(peaks / _RELU_PEAK, abs(weights).max(axis=1) / _MAX_RELU_WEIGHT)
            scales /= np.maximum(divisors, _MIN_DIVISOR)
        rescaled.append(FloatLayer(weights * scales[:, None], biases * scales, activation))
        inputs = run_float_layers(rescaled[-1:], inputs)
    return rescaled
