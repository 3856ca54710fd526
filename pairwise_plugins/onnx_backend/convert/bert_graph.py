"""BERT, RoBERTa and ALBERT as a quantised ONNX graph that reads one row of tokens, with no padding."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn
from tqdm.auto import tqdm

from pairwise_plugins.backbones.padding_free import first_position
from pairwise_plugins.onnx_backend.convert.graph import BOOL, FLOAT, INT64, Graph
from pairwise_plugins.onnx_backend.convert.layer_inputs import Call, input_statistics
from pairwise_plugins.onnx_backend.convert.quantization import quantize_linear, quantize_rows

_ARCHITECTURES = ("albert", "bert", "camembert", "roberta", "xlm-roberta")
_ACTIVATIONS = {"gelu": ".Gelu", "gelu_pytorch_tanh": ".FastGelu"}
# How many input channels stay in float32, for each of a layer's four products. More gained nothing.
_FLOAT_CHANNELS = {"query_key_value": 4, "mix": 0, "expand": 4, "contract": 16}
# How far below zero GELU goes.
_GELU_DIP = 0.17


def has_quantized_form(config: Any) -> bool:
    """Whether `bert_graph` computes what a model with this config does."""
    return (
        config.model_type in _ARCHITECTURES
        and config.hidden_act in _ACTIVATIONS
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and getattr(config, "num_hidden_groups", 1) == 1
    )


def transformer_layers(model: Any) -> list[nn.Module]:
    """The layers of a model that `has_quantized_form`. Those that ALBERT repeats come once."""
    if model.config.model_type == "albert":
        return list(model.encoder.albert_layer_groups[0].albert_layers)
    return list(model.encoder.layer)


def bert_graph(model: Any, head: nn.Linear, calls: Mapping[nn.Module, Sequence[Call]]) -> onnx.ModelProto:
    """`input_ids` [T], `segment_ids` [T] and `pooling` [W*P,T] -> `head` of the pooled states, [W,D].

    `calls` has what the `transformer_layers` were given on sample text. Gradients and dropout must be off.
    """
    graph, config = Graph(), model.config
    states = _embeddings(graph, model.embeddings, first_position(model))
    if config.model_type == "albert":
        states = _float_linear(graph, states, model.encoder.embedding_hidden_mapping_in)
        states = _repeated(graph, states, model, calls)
    else:
        for layer in tqdm(transformer_layers(model), "converting", unit="layer", leave=False, disable=None):
            states = _Layer(graph, config, layer, calls[layer])(states)
    pooled = graph.op("MatMul", "pooling", states)
    if head.in_features > config.hidden_size:  # several parts, as `joined_parts` joins them
        joined = graph.op("Reshape", pooled, np.array([-1, head.in_features], np.int64))
        pooled = graph.op("LayerNormalization", joined, np.ones(head.in_features, np.float32))
    features = _float_linear(graph, pooled, head)
    return graph.model(
        {"input_ids": (INT64, ["T"]), "segment_ids": (INT64, ["T"]), "pooling": (FLOAT, ["WP", "T"])},
        {features: (FLOAT, ["W", head.out_features])},
    )


def _embeddings(graph: Graph, embeddings: Any, first: int) -> str:
    integers, scales = quantize_rows(embeddings.word_embeddings.weight)
    words = graph.op("Cast", graph.op("Gather", integers, "input_ids"), to=FLOAT)
    total = graph.op("Mul", words, graph.op("Gather", scales, "input_ids"))
    segments = embeddings.token_type_embeddings.weight
    segment = graph.op("Gather", segments, "segment_ids") if len(segments) > 1 else segments
    table = embeddings.position_embeddings.weight[first:]
    positions = graph.op("Slice", table, np.zeros(1, np.int64), graph.op("Shape", "input_ids"))
    return _normalized(graph, graph.op("Add", total, segment), positions, embeddings.LayerNorm)


def _repeated(graph: Graph, states: str, model: Any, calls: Mapping[nn.Module, Sequence[Call]]) -> str:
    """ALBERT's shared layers as a loop, so that the runtime packs and caches one copy of their weights."""
    body = Graph(graph)
    turn, going, before = map(graph.name, ("turn", "going", "states"))
    after = before
    for layer in transformer_layers(model):
        after = _Layer(body, model.config, layer, calls[layer])(after)
    kind: Any = FLOAT, ["T", model.config.hidden_size]
    outputs = {body.op("Identity", going): (BOOL, []), after: kind}
    proto = body.proto({turn: (INT64, []), going: (BOOL, []), before: kind}, outputs)
    return graph.op("Loop", np.int64(model.config.num_hidden_layers), np.True_, states, body=proto)


class _Layer:
    """Adds one transformer layer over states [T,H] to a graph."""

    def __init__(self, graph: Graph, config: Any, layer: Any, calls: Sequence[Call]) -> None:
        if config.model_type == "albert":
            attention = mixed = layer.attention
            expand, contract, norm = layer.ffn, layer.ffn_output, layer.full_layer_layer_norm
        else:
            attention, mixed = layer.attention.self, layer.attention.output
            expand, contract, norm = layer.intermediate.dense, layer.output.dense, layer.output.LayerNorm
        self._graph, self._config, self._norms = graph, config, (mixed.LayerNorm, norm)
        self._products = {
            "query_key_value": [attention.query, attention.key, attention.value],
            "mix": [mixed.dense],
            "expand": [expand],
            "contract": [contract],
        }
        self._statistics = input_statistics(layer, calls, (first for first, *_ in self._products.values()))

    def __call__(self, states: str) -> str:
        graph, batch = self._graph, np.zeros(1, np.int64)
        projected = self._linear("query_key_value", states)
        parts = graph.ops("Split", 3, graph.op("Unsqueeze", projected, batch), axis=2, num_outputs=3)
        gathered = graph.op(".MultiHeadAttention", *parts, num_heads=self._config.num_attention_heads)
        change = self._linear("mix", graph.op("Squeeze", gathered, batch))
        states = _normalized(graph, change, states, self._norms[0])
        hidden = graph.op(_ACTIVATIONS[self._config.hidden_act], self._linear("expand", states))
        return _normalized(graph, self._linear("contract", hidden), states, self._norms[1])

    def _linear(self, role: str, inputs: str) -> str:
        """Linear layers of one input [T,I] as one product, with their outputs side by side."""
        graph, linears = self._graph, self._products[role]
        weight = torch.cat([linear.weight for linear in linears]).T.contiguous()
        bias = torch.cat([linear.bias for linear in linears])
        count = min(_FLOAT_CHANNELS[role], len(weight) // 8)
        found = quantize_linear(weight, self._statistics[linears[0]], count)
        smoothed, constants = graph.op("Mul", inputs, found.input_scales), (found.integers, found.scales)
        if role == "contract":
            # Here tokens differ most in size, so each gets a scale of its own.
            least = _GELU_DIP * found.input_scales.max()
            sizes = graph.op("Max", graph.op("ReduceMax", smoothed, np.ones(1, np.int64)), least)
            product = graph.op(".DynamicQuantizeMatMul", graph.op("Div", smoothed, sizes), *constants)
            product = graph.op("Add", graph.op("Mul", product, sizes), bias)
        else:
            product = graph.op(".DynamicQuantizeMatMul", smoothed, *constants, "", bias)
        if not count:
            return product
        outliers = graph.op("Gather", inputs, found.outliers, axis=1)
        return graph.op("Gemm", outliers, found.outlier_weights, product)


def _float_linear(graph: Graph, inputs: str, linear: nn.Linear) -> str:
    return graph.op("Gemm", inputs, linear.weight.T, linear.bias)


def _normalized(graph: Graph, change: str, states: str, norm: nn.LayerNorm) -> str:
    # These two take a quarter of the time of the fused SkipLayerNormalization.
    total = graph.op("Add", change, states)
    return graph.op("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)
