"""The layers of BERT, RoBERTa and ALBERT as nodes of an ONNX graph, over packed states [T,H]."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from pairwise_plugins.backbones.packing import Packing
from pairwise_plugins.backbones.padding_free import Span, is_supported, layer_stack, widening
from pairwise_plugins.onnx_backend.convert.graph import BOOL, FLOAT, INT64, Graph
from pairwise_plugins.onnx_backend.convert.layer_inputs import MeasuredLayer, chosen_rows
from pairwise_plugins.onnx_backend.convert.memory import discard
from pairwise_plugins.onnx_backend.convert.quantization import Floats, QuantizedLinear, quantize_linear

#: Adds the nodes from queries, keys and values side by side [T,3H] to what the tokens gather [T,H].
Attention = Callable[[Graph, str], str]

_ACTIVATIONS = {"gelu": ".Gelu", "gelu_pytorch_tanh": ".FastGelu"}
# How many input channels stay in float32, for each of a layer's four products. More gained nothing.
_FLOAT_CHANNELS = {"query_key_value": 4, "mix": 0, "expand": 4, "contract": 16}
# How far below zero GELU goes.
_GELU_DIP = 0.17


def has_graph_layers(model: Any) -> bool:
    """Whether `GraphLayer` computes what this model's layers do."""
    return (
        is_supported(model)
        and model.config.hidden_act in _ACTIVATIONS
        and getattr(model.config, "num_hidden_groups", 1) == 1
    )


class GraphLayer:
    """One layer: in 8-bit integers if its inputs have been measured, and else in float32."""

    def __init__(self, layer: MeasuredLayer) -> None:
        self._layer, self._quantized = layer, {}
        # Taken out, since a large layer's statistics hold 80 MB.
        for name in list(layer.statistics):
            weight = self._weight(name)
            count = min(_FLOAT_CHANNELS[name], len(weight) // 8)
            self._quantized[name] = quantize_linear(weight, layer.statistics.pop(name), count)

    def add(self, graph: Graph, states: str, attention: Attention, kept: str | None = None) -> str:
        """Add its nodes. If `attention` serves only the tokens at `kept` [K], only theirs come out, [K,H]."""
        gathered = attention(graph, self._linear(graph, "query_key_value", states))
        if kept is not None:
            states = graph.op("Gather", states, kept)
        states = normalized(graph, self._linear(graph, "mix", gathered), states, self._layer.norms[0])
        hidden = graph.op(_ACTIVATIONS[self._layer.activation_name], self._linear(graph, "expand", states))
        return normalized(graph, self._linear(graph, "contract", hidden), states, self._layer.norms[1])

    def _weight(self, name: str) -> Floats:
        """[I,O], of linear layers of one input, with their outputs side by side."""
        return torch.cat([linear.weight for linear in self._layer.products[name]]).T.contiguous().numpy()

    def _linear(self, graph: Graph, name: str, inputs: str) -> str:
        bias = torch.cat([linear.bias for linear in self._layer.products[name]])
        if name not in self._quantized:
            return graph.op("Gemm", inputs, self._weight(name), bias)
        # After GELU tokens differ most in size, so there each gets a scale of its own.
        return _quantized_linear(graph, inputs, self._quantized[name], bias, by_token=name == "contract")


def graph_layers(
    model: Any, span: Span, rows: list[Tensor] | None, *, use_up: bool = False
) -> list[GraphLayer]:
    """The span's layers, quantised for inputs like `rows`, or else in float32. Dropout must be off.

    With `use_up`, the model's weights are discarded as they are quantised.
    """
    stack = layer_stack(model, MeasuredLayer)[span.start : span.stop]
    if rows is None:
        converted = {layer: GraphLayer(layer) for layer in stack}
        return [converted[layer] for layer in stack]
    rows, converted = chosen_rows(rows), {}
    packing, states = Packing(np.array([len(row) for row in rows]), 0, rows[0].device), torch.cat(rows)
    if widen := widening(model, span):
        states = widen(states)
    for depth, layer in enumerate(tqdm(stack, "converting", unit="layer", leave=False, disable=None)):
        states = layer.every_token(states, packing)
        if layer not in stack[depth + 1 :]:
            converted[layer] = GraphLayer(layer)
            for linear in chain(*layer.products.values()) if use_up else ():
                discard(linear.weight)
    return [converted[layer] for layer in stack]


def add_layers(graph: Graph, states: str, layers: Sequence[GraphLayer], attention: Attention) -> str:
    """Add them in turn. Those that ALBERT repeats become a loop, so that the runtime holds one copy."""
    period = len(set(layers))
    if layers and (turns := len(layers) // period) > 1:
        body = Graph(graph)
        turn, going, before = map(graph.name, ("turn", "going", "states"))
        after = add_layers(body, before, layers[:period], attention)
        kind: Any = FLOAT, ["T", "H"]
        outputs = {body.op("Identity", going): (BOOL, []), after: kind}
        proto = body.proto({turn: (INT64, []), going: (BOOL, []), before: kind}, outputs)
        states = graph.op("Loop", np.int64(turns), np.True_, states, body=proto)
        layers = layers[turns * period :]
    for layer in layers:
        states = layer.add(graph, states, attention)
    return states


def float_linear(graph: Graph, inputs: str, linear: nn.Linear | None) -> str:
    """Add a linear layer, if there is one."""
    return inputs if linear is None else graph.op("Gemm", inputs, linear.weight.T, linear.bias)


def normalized(graph: Graph, change: str, states: str, norm: nn.LayerNorm) -> str:
    """Add `norm` of the sum."""
    # These two take a quarter of the time of the fused SkipLayerNormalization.
    total = graph.op("Add", change, states)
    return graph.op("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)


def _quantized_linear(
    graph: Graph, inputs: str, found: QuantizedLinear, bias: Tensor, *, by_token: bool
) -> str:
    smoothed, constants = graph.op("Mul", inputs, found.input_scales), (found.integers, found.scales)
    if by_token:
        least = _GELU_DIP * found.input_scales.max()
        sizes = graph.op("Max", graph.op("ReduceMax", smoothed, np.ones(1, np.int64)), least)
        scaled = graph.op("Mul", smoothed, graph.op("Reciprocal", sizes))  # Div takes twice as long
        product = graph.op(".DynamicQuantizeMatMul", scaled, *constants)
        product = graph.op("Add", graph.op("Mul", product, sizes), bias)
    else:
        product = graph.op(".DynamicQuantizeMatMul", smoothed, *constants, "", bias)
    if not len(found.outliers):
        return product
    outliers = graph.op("Gather", inputs, found.outliers, axis=1)
    return graph.op("Gemm", outliers, found.outlier_weights, product)
