"""`joint` on BERT, RoBERTa or ALBERT as a quantised ONNX graph that reads one row of tokens."""

from functools import partial
from typing import Any

import numpy as np
import onnx
from torch import Tensor, nn

from pairwise_plugins.backbones.padding_free import Span, first_position, widening
from pairwise_plugins.onnx_backend.convert.graph import FLOAT, INT64, Graph
from pairwise_plugins.onnx_backend.convert.graph_layers import (
    add_layers,
    float_linear,
    graph_layers,
    normalized,
)
from pairwise_plugins.onnx_backend.convert.memory import discard
from pairwise_plugins.onnx_backend.convert.quantization import Floats, Integers, quantize_rows

_TABLE_ROWS = 256


def joint_graph(model: Any, head: nn.Linear, span: Span, rows: list[Tensor]) -> onnx.ModelProto:
    """`input_ids` [T], `segment_ids` [T] and `pooling` [W*P,T] -> `head` of the pooled states, [W,D].

    `span` is all the layers, and `rows` what they were given on sample text. The model's weights are used up.
    """
    # First, as a multilingual table takes a gigabyte.
    words = _quantized_table(model.embeddings.word_embeddings.weight)
    graph, config, layers = Graph(), model.config, graph_layers(model, span, rows, use_up=True)
    states = _embeddings(graph, model.embeddings, *words, first_position(model))
    states = float_linear(graph, states, widening(model, span))
    states = add_layers(graph, states, layers, partial(_attention, heads=config.num_attention_heads))
    pooled = graph.op("MatMul", "pooling", states)
    if head.in_features > config.hidden_size:  # several parts, as `joined_parts` joins them
        joined = graph.op("Reshape", pooled, np.array([-1, head.in_features], np.int64))
        pooled = graph.op("LayerNormalization", joined, np.ones(head.in_features, np.float32))
    features = float_linear(graph, pooled, head)
    return graph.model(
        {"input_ids": (INT64, ["T"]), "segment_ids": (INT64, ["T"]), "pooling": (FLOAT, ["WP", "T"])},
        {features: (FLOAT, ["W", head.out_features])},
    )


def _quantized_table(table: Tensor) -> tuple[Integers, Floats]:
    integers, scales = np.empty(table.shape, np.int8), np.empty((len(table), 1), np.float32)
    for start in range(0, len(table), _TABLE_ROWS):
        block = slice(start, start + _TABLE_ROWS)
        integers[block], scales[block] = quantize_rows(table[block].detach().numpy())
        discard(table[block])
    return integers, scales


def _embeddings(graph: Graph, embeddings: Any, integers: Integers, scales: Floats, first: int) -> str:
    words = graph.op("Cast", graph.op("Gather", integers, "input_ids"), to=FLOAT)
    total = graph.op("Mul", words, graph.op("Gather", scales, "input_ids"))
    segments = embeddings.token_type_embeddings.weight
    segment = graph.op("Gather", segments, "segment_ids") if len(segments) > 1 else segments
    table = embeddings.position_embeddings.weight[first:]
    positions = graph.op("Slice", table, np.zeros(1, np.int64), graph.op("Shape", "input_ids"))
    return normalized(graph, graph.op("Add", total, segment), positions, embeddings.LayerNorm)


def _attention(graph: Graph, projected: str, heads: int) -> str:
    batch = np.zeros(1, np.int64)
    parts = graph.ops("Split", 3, graph.op("Unsqueeze", projected, batch), axis=2, num_outputs=3)
    return graph.op("Squeeze", graph.op(".MultiHeadAttention", *parts, num_heads=heads), batch)
