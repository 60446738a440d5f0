"""Reads the dense layers of a multilayer perceptron from an ONNX file.

Each operator is evaluated by ONNX's reference implementation. An affine one is evaluated on basis
vectors, which gives its matrix whatever the exporter's choice of attributes and layout.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..robot.network.observation import INPUT_COUNT
from ..robot.network.policy_role import KICK, OUTPUT_COUNT
from ..robot.playbook import MAX_LAYER_WIDTH
from .errors import FieldsideError, require_extra
from .files import read_file_with_limit
from .network import Activation, FloatLayer, Floats

with require_extra("ONNX", "onnx"):
    import onnx
    from onnx.reference import ReferenceEvaluator

Tensor = NDArray[Any]

MAX_MODEL_BYTES = 16 << 20
MAX_NODES = 256
_MAX_TENSOR_SIZE = 1 << 20
_PROBE_SCALE = 64  # so that a bias does not round a small weight away

_ACTIVATIONS: dict[str, Activation] = {"Relu": "relu", "Tanh": "tanh"}
_LIMITERS = {"Clip", "Max", "Min"}
_BINARY_OPERATORS = {"Add", "Sub", "Mul", "Div", "Max", "Min", "Equal", "Where"}
# Affine in any one operand, and affine in the first operand only.
_MULTILINEAR_OPERATORS = {"Gemm", "MatMul", "Add", "Sub", "Mul", "Concat"}
_AFFINE_OPERATORS = {
    *("BatchNormalization", "Cast", "CastLike", "Div", "Expand", "Flatten", "Gather", "Identity"),
    *("Neg", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"),
}
_CONSTANT_OPERATORS = {
    *("Constant", "ConstantOfShape", "Equal", "Exp", "Reciprocal", "Shape", "Sqrt", "Where"),
}
_OPERATORS = {
    *_ACTIVATIONS,
    *_LIMITERS,
    *_MULTILINEAR_OPERATORS,
    *_AFFINE_OPERATORS,
    *_CONSTANT_OPERATORS,
}


class _Features(NamedTuple):
    """A tensor that depends on the observation: an affine function of the output of `layers`."""

    layers: tuple[FloatLayer, ...]
    weights: Tensor
    biases: Tensor

    def append_layer(self, activation: Activation) -> _Features:
        """Return the features after `activation`."""
        layer = FloatLayer(
            self.weights.astype(np.float32), self.biases.astype(np.float32), activation
        )
        return _create_identity((*self.layers, layer), len(self.biases))


def _create_identity(layers: tuple[FloatLayer, ...], width: int) -> _Features:
    return _Features(layers, np.eye(width), np.zeros(width))


def _create_operator_error(node: onnx.NodeProto, condition: str = "") -> ValueError:
    if node.op_type.startswith("Random"):
        return ValueError(f"{node.op_type} samples actions; export the deterministic policy")
    return ValueError(
        f"operator {node.op_type:.40}{condition} is not supported; the limit is a chain of dense "
        "layers (Gemm, or MatMul and Add) with Relu or Tanh"
    )


def _list_dimensions(value: onnx.ValueInfoProto) -> list[int]:
    """Return the declared shape, with 0 for a dynamic dimension."""
    return [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]


def _select_nodes(graph: onnx.GraphProto, output_name: str) -> list[onnx.NodeProto]:
    """Return the nodes that `output_name` depends on, in order. A value head is left out."""
    required_names, nodes = {output_name}, []
    for node in reversed(graph.node):
        if required_names.intersection(node.output):
            if node.op_type not in _OPERATORS or node.domain not in ("", "ai.onnx"):
                raise _create_operator_error(node)
            required_names.update(filter(None, node.input))
            nodes.append(node)
    if len(nodes) > MAX_NODES:
        raise ValueError(f"the policy has {len(nodes)} nodes; the limit is {MAX_NODES}")
    return nodes[::-1]


def _find_value_dependencies(nodes: Sequence[onnx.NodeProto], output_name: str) -> set[str]:
    """Return the tensors whose values, and not only shapes or types, affect `output_name`."""
    names = {output_name}
    for node in reversed(nodes):
        if names.intersection(node.output) and node.op_type != "Shape":
            names.update(node.input[:1] if node.op_type == "CastLike" else node.input)
    return names


def _check_tensor_size(name: str, size: int) -> None:
    if size > _MAX_TENSOR_SIZE:
        raise ValueError(f"tensor {name!r:.60} has {size} values; the limit is {_MAX_TENSOR_SIZE}")


def _load_tensor_data(tensor: onnx.TensorProto, directory: Path) -> None:
    """Check `tensor`'s size, and read its external data, if any, from within `directory`."""
    _check_tensor_size(tensor.name, math.prod(tensor.dims))
    if onnx.external_data_helper.uses_external_data(tensor):
        location = {entry.key: entry.value for entry in tensor.external_data}.get("location", "")
        path = (directory / location).resolve()
        if not path.is_relative_to(directory.resolve()):
            raise ValueError(f"external data {location!r:.80} is outside the model's directory")
        if not path.is_file():
            raise ValueError(f"external data {location!r:.80} is missing from {directory}")
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ValueError(f"{path.name} is over the limit of {MAX_MODEL_BYTES // 1024} KB")
        onnx.external_data_helper.load_external_data_for_tensor(tensor, str(directory))


def _estimate_output_size(node: onnx.NodeProto, operands: Sequence[Tensor]) -> int:
    """Return about how many values `node` would allocate, if that can exceed its operands'."""
    if node.op_type in _BINARY_OPERATORS:
        return math.prod(np.broadcast_shapes(*(operand.shape for operand in operands)))
    if node.op_type == "ConstantOfShape":
        return math.prod(operands[0].tolist())
    if node.op_type == "Expand":
        return math.prod(np.broadcast_shapes(operands[0].shape, operands[1].tolist()))
    if node.op_type in ("Gemm", "MatMul", "Gather"):
        return operands[0].size * operands[1].size // max((*operands[0].shape, 1))
    return sum(operand.size for operand in operands) if node.op_type == "Concat" else 0


class OnnxPolicy:
    """The part of a model that computes the action. `layers` are its dense layers.

    A Clip that is not a ReLU is left out of `layers`. Compare them with `compute_actions` to find
    whether that matters.
    """

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise FieldsideError(f"{path} is not a file")
        data = read_file_with_limit(path, MAX_MODEL_BYTES)
        try:
            with np.errstate(all="ignore"):
                self._read_graph(onnx.load_model_from_string(data), path.parent)
                self.layers = self._trace_layers()
        except ValueError as error:
            raise FieldsideError(f"{path}: {error!s:.300}") from None
        except Exception as error:  # protobuf and the reference operators raise many types
            raise FieldsideError(f"{path} is not a valid ONNX model: {error!r:.200}") from None

    def _read_graph(self, model: onnx.ModelProto, directory: Path) -> None:
        graph = model.graph
        initialisers = {tensor.name: tensor for tensor in graph.initializer}
        inputs = [value for value in graph.input if value.name not in initialisers]
        if len(inputs) != 1 or not graph.output:
            raise ValueError(
                f"the model has {len(inputs)} inputs and {len(graph.output)} outputs; "
                "expected 1 input and at least 1 output"
            )
        *batch_shape, width = _list_dimensions(inputs[0]) or [0, 0]
        shape = [*(size or 1 for size in batch_shape), width or INPUT_COUNT]
        if math.prod(shape) != INPUT_COUNT:
            raise ValueError(
                f"the input has shape {shape}; expected [1, {INPUT_COUNT}], "
                "an observation of Fieldside/Policy-v0"
            )
        dtype = onnx.helper.tensor_dtype_to_np_dtype(inputs[0].type.tensor_type.elem_type)
        if dtype.kind != "f":
            raise ValueError(f"the input has type {dtype}; expected a floating-point type")
        self._input_name, self._zero_input = inputs[0].name, np.zeros(shape, dtype)
        self._output_name = max(
            graph.output, key=lambda value: _list_dimensions(value)[-1:] in ([KICK], [OUTPUT_COUNT])
        ).name
        nodes = _select_nodes(graph, self._output_name)
        self._constants: dict[str, Tensor] = {}
        for name in {name for node in nodes for name in node.input} & initialisers.keys():
            _load_tensor_data(initialisers[name], directory)
            self._constants[name] = onnx.numpy_helper.to_array(initialisers[name])
        for node in nodes:
            for attribute in node.attribute:
                _load_tensor_data(attribute.t, directory)
        opsets = {"": max(o.version for o in model.opset_import if o.domain in ("", "ai.onnx"))}
        self._steps = [(node, _create_evaluator(node, opsets)) for node in nodes]

    def _trace_layers(self) -> list[FloatLayer]:
        values = self._constants | {self._input_name: self._zero_input}
        features = {self._input_name: _create_identity((), INPUT_COUNT)}
        traced_names = _find_value_dependencies(
            [node for node, _ in self._steps], self._output_name
        )
        for node, evaluator in self._steps:
            names = [name for name in node.input if name]
            _check_tensor_size(
                node.output[0], _estimate_output_size(node, [values[name] for name in names])
            )
            values |= _evaluate_node(node, evaluator, values)
            if node.op_type == "Shape" or traced_names.isdisjoint(node.output):
                continue
            if node.op_type == "CastLike":  # the second operand gives only a type
                names = names[:1]
            variable_names = [name for name in names if name in features]
            if len(variable_names) > 1:
                raise _create_operator_error(node, " of two computed tensors")
            if variable_names:
                (name,) = variable_names
                features |= _trace_node(node, evaluator, values, name, features[name])
        if self._output_name not in features:
            raise ValueError(f"output {self._output_name!r:.60} does not depend on the input")
        result = features[self._output_name]
        is_identity = np.array_equal(result.weights, np.eye(len(result.biases)))
        if not result.layers or not is_identity or result.biases.any():
            result = result.append_layer("linear")
        for index, layer in enumerate(result.layers):
            if not (np.isfinite(layer.weights).all() and np.isfinite(layer.biases).all()):
                raise ValueError(f"layer {index} has a weight or bias that is NaN or infinite")
        return list(result.layers)

    def compute_actions(self, observations: Floats) -> Floats:
        """Return the model's own output for each row of `observations`."""
        actions, zero_input = [], self._zero_input
        for row in observations:  # an exporter may have fixed the batch size at 1
            observation = row.astype(zero_input.dtype).reshape(zero_input.shape)
            values = self._constants | {self._input_name: observation}
            for node, evaluator in self._steps:
                values |= _evaluate_node(node, evaluator, values)
            actions.append(values[self._output_name].ravel())
        return np.array(actions, np.float32)


def _create_evaluator(node: onnx.NodeProto, opsets: dict[str, int]) -> ReferenceEvaluator:
    inputs, outputs = (
        [onnx.helper.make_empty_tensor_value_info(name) for name in names if name]
        for names in (node.input, node.output)
    )
    return ReferenceEvaluator(onnx.helper.make_graph([node], "node", inputs, outputs), opsets)


def _evaluate_node(
    node: onnx.NodeProto, evaluator: ReferenceEvaluator, values: dict[str, Tensor]
) -> dict[str, Tensor]:
    results = evaluator.run(None, {name: values[name] for name in node.input if name})
    return dict(zip(evaluator.output_names, map(np.asarray, results), strict=True))


def _trace_node(
    node: onnx.NodeProto,
    evaluator: ReferenceEvaluator,
    values: dict[str, Tensor],
    operand_name: str,
    operand: _Features,
) -> dict[str, _Features]:
    """Return `node`'s outputs, given its only operand that depends on the observation."""
    template, operator = values[operand_name], node.op_type

    def probe(vector: Tensor) -> dict[str, Tensor]:
        value = vector.astype(template.dtype).reshape(template.shape)
        results = _evaluate_node(node, evaluator, values | {operand_name: value})
        return {name: result.ravel().astype(float) for name, result in results.items()}

    for name in evaluator.output_names:
        if (width := values[name].size) > MAX_LAYER_WIDTH:
            raise ValueError(
                f"layer {len(operand.layers)} has {width} units; the limit is {MAX_LAYER_WIDTH}"
            )
        if values[name].dtype.kind != "f":
            raise _create_operator_error(node, f" to {values[name].dtype}")
    output_name = node.output[0]
    if operator in _ACTIVATIONS:
        return {output_name: operand.append_layer(_ACTIVATIONS[operator])}
    if operator in _LIMITERS:
        is_relu = not probe(np.full(template.size, -1.0))[output_name].any()
        return {output_name: operand.append_layer("relu") if is_relu else operand}
    is_affine = operator in _AFFINE_OPERATORS and operand_name == node.input[0]
    if not (is_affine or operator in _MULTILINEAR_OPERATORS):
        raise _create_operator_error(node, " of a computed tensor")
    offsets = probe(np.zeros(template.size))
    columns = [probe(vector) for vector in _PROBE_SCALE * np.eye(template.size)]
    outputs = {}
    for name, offset in offsets.items():
        matrix = np.array([column[name] - offset for column in columns]).T / _PROBE_SCALE
        outputs[name] = _Features(
            operand.layers, matrix @ operand.weights, matrix @ operand.biases + offset
        )
    return outputs
