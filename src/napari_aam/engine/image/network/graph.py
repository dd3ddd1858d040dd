"""The vision transformer's blocks as an ONNX graph, with 8-bit products."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEADS = 384, 6
_LARGEST_WEIGHT = 63  # 7 bits: with 8, sums overflow on processors without VNNI, and results would differ
_GELU_DIP = 0.2  # GELU never goes below minus this
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's fused operators

Weights = dict[str, np.ndarray]


def build_graph(weights: Weights, layers: tuple[int, ...]) -> bytes:
    """From embedded tokens (1, n, 384) to the normalised outputs of these layers, in float16."""
    graph, tokens, outputs = _Graph(), "tokens", []
    for layer in range(max(layers)):
        prefix = f"encoder.layer.{layer}."
        own = {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}
        tokens = graph.add("Add", tokens, _attention(graph, tokens, own))
        tokens = graph.add("Add", tokens, _perceptron(graph, tokens, own))
        if layer + 1 in layers:
            outputs.append(graph.norm(tokens, weights["layernorm.weight"], weights["layernorm.bias"]))
    joined = graph.add("Concat", *outputs, axis=2)
    return graph.finished("tokens", graph.add("Cast", joined, to=TensorProto.FLOAT16))


class _Graph:
    """Collects nodes. Each method returns the name of its result."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"value{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def norm(self, values: str, gain: np.ndarray, offset: np.ndarray) -> str:
        return self.add("LayerNormalization", values, gain, offset, epsilon=1e-6)

    def linear(self, values: str, matrix: np.ndarray, *bias: np.ndarray) -> str:
        """`values` @ `matrix`.T + `bias`, in integers."""
        scales = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT + np.float32(1e-12)
        rounded, zeros = np.rint(matrix.T / scales).astype(np.int8), np.zeros(len(scales), np.int8)
        return self.add("DynamicQuantizeMatMul", values, rounded, scales, zeros, *bias, domain=_RUNTIME)

    def finished(self, source: str, result: str) -> bytes:
        inputs = [helper.make_tensor_value_info(source, TensorProto.FLOAT, None)]
        outputs = [helper.make_tensor_value_info(result, TensorProto.FLOAT16, None)]
        graph = helper.make_graph(self._nodes, "dinov2", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name


def _attention(graph: _Graph, tokens: str, weights: Weights) -> str:
    names = [f"attention.attention.{part}" for part in ("query", "key", "value")]
    parts = _normalised_linear(graph, tokens, weights, "norm1", names)
    attended = graph.add("MultiHeadAttention", *parts, num_heads=HEADS, domain=_RUNTIME)
    return graph.linear(attended, *_scaled(weights, "attention.output.dense", "layer_scale1"))


def _perceptron(graph: _Graph, tokens: str, weights: Weights) -> str:
    [hidden] = _normalised_linear(graph, tokens, weights, "norm2", ["mlp.fc1"])
    hidden = graph.add("Gelu", hidden, domain=_RUNTIME)
    # A few tokens have huge values here. Scaling each token first keeps the others from rounding to zero.
    largest = graph.add("Add", graph.add("ReduceMax", hidden, axes=[2]), np.array([_GELU_DIP], np.float32))
    matrix, bias = _scaled(weights, "mlp.fc2", "layer_scale2")
    product = graph.linear(graph.add("Mul", hidden, graph.add("Reciprocal", largest)), matrix)
    return graph.add("Add", graph.add("Mul", product, largest), bias)


def _normalised_linear(
    graph: _Graph, tokens: str, weights: Weights, norm: str, names: list[str]
) -> list[str]:
    """A layer norm, then linear layers. They share the norm's uneven gain, which lowers rounding error."""
    gain, offset = weights[f"{norm}.weight"], weights[f"{norm}.bias"]
    kept = np.sqrt(np.abs(gain)) + np.float32(1e-3)
    normalised = graph.norm(tokens, kept, np.zeros_like(offset))
    layers = [(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in names]
    return [
        graph.linear(normalised, matrix * (gain / kept), bias + matrix @ offset) for matrix, bias in layers
    ]


def _scaled(weights: Weights, layer: str, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """A linear layer's matrix and bias, times the layer scale that follows it."""
    factors = weights[f"{scale}.lambda1"]
    return weights[f"{layer}.weight"] * factors[:, None], weights[f"{layer}.bias"] * factors
