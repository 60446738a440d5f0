"""Builds ONNX models of the kinds that exporters write."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fieldside.robot.network.observation import INPUT_COUNT


class ModelBuilder:
    """Appends nodes to a chain. `head` names the latest tensor."""

    def __init__(self, input_shape=("batch", INPUT_COUNT)):
        self.input = helper.make_tensor_value_info("observation", TensorProto.FLOAT, input_shape)
        self.nodes, self.initialisers, self.head = [], [], "observation"
        self.width, self.rng = input_shape[-1], np.random.default_rng(0)

    def add_constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.initialisers.append(numpy_helper.from_array(array, f"c{len(self.initialisers)}"))
        return self.initialisers[-1].name

    def add_node(self, operator, *operands, **attributes):
        names = [name if isinstance(name, str) else self.add_constant(name) for name in operands]
        inputs, self.head = [self.head, *names], f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [self.head], **attributes))
        return self

    def add_dense(self, width, activation=None, scale=1.0, uses_gemm=True):
        weights = self.rng.normal(0, scale / self.width**0.5, (width, self.width))
        biases, self.width = self.rng.normal(0, 0.1, width), width
        if uses_gemm:
            self.add_node("Gemm", weights, biases, transB=1)
        else:
            self.add_node("MatMul", weights.T).add_node("Add", biases)
        return self.add_node(activation) if activation else self

    def save_model(self, path, other_outputs=(), **options):
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ("batch", width))
            for name, width in (*other_outputs, (self.head, self.width))
        ]
        graph = helper.make_graph(self.nodes, "policy", [self.input], outputs, self.initialisers)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
        onnx.save(model, path, **options)
        return path
