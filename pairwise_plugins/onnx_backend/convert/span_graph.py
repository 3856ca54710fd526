"""Some of a backbone's layers as an ONNX graph that reads R rows, packed end to end into T tokens."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from torch import Tensor

from pairwise_plugins.backbones.padding_free import Span, widening
from pairwise_plugins.onnx_backend.convert.graph import BOOL, FLOAT, INT64, Graph
from pairwise_plugins.onnx_backend.convert.graph_layers import add_layers, float_linear, graph_layers


def span_graph(model: Any, span: Span, rows: list[Tensor] | None) -> onnx.ModelProto:
    """`states` [T,E], `mask` [R,L] and `wanted` [R,Q] -> the last states of the K wanted tokens, [K,H].

    `mask` marks each row's tokens, and `wanted` some of its first Q. `rows` are as for `graph_layers`.
    """
    graph, config = Graph(), model.config
    *lower, last = graph_layers(model, span, rows)
    states = float_linear(graph, "states", widening(model, span))
    states = add_layers(graph, states, lower, _RowAttention(graph, config, "mask"))
    attention = _RowAttention(graph, config, "wanted")
    states = last.add(graph, states, attention, attention.kept)
    return graph.model(
        {"states": (FLOAT, ["T", "E"]), "mask": (BOOL, ["R", "L"]), "wanted": (BOOL, ["R", "Q"])},
        {states: (FLOAT, ["K", config.hidden_size])},
    )


class _RowAttention:
    """Attention within each row, by N heads of width D, for the tokens that `asking` [R,Q] marks.

    Only here are the rows padded. The places to gather from are computed once, for all layers.
    """

    def __init__(self, graph: Graph, config: Any, asking: str) -> None:
        heads = config.num_attention_heads
        self._width, self._head_width = config.hidden_size, config.hidden_size // heads
        self._bias = graph.op("Where", "mask", np.float32(0), np.float32(-1e30))
        self._bias = graph.op("Unsqueeze", self._bias, _ints(1, 2))
        # Each place's token, [R,L]. Padding repeats the last one of its row.
        flat = graph.op("Reshape", graph.op("Cast", "mask", to=INT64), _ints(-1))
        numbers = graph.op("Sub", graph.op("CumSum", flat, np.int64(0)), np.int64(1))
        tokens = graph.op("Reshape", numbers, graph.op("Shape", "mask"))
        askers = graph.op("Slice", tokens, _ints(0, 0), graph.op("Shape", asking))
        is_asking = graph.op("Reshape", asking, _ints(-1))
        #: The K asking tokens.
        self.kept = graph.op("Compress", askers, is_asking)
        # Where the queries [R,N,Q], keys and values [R,N,L] lie, in the projections taken as [T*3*N,D].
        self._places = []
        for part, grid in enumerate((askers, tokens, tokens)):
            starts = graph.op("Unsqueeze", graph.op("Mul", grid, np.int64(3 * heads)), _ints(1))
            offsets = np.arange(part * heads, (part + 1) * heads, dtype=np.int64)
            self._places.append(graph.op("Add", starts, offsets[:, None]))
        # Where the asking tokens' results [K,N] lie, in those of all queries taken as [R*N*Q,D].
        slots = graph.op("Range", np.int64(0), graph.op("Size", self._places[0]), np.int64(1))
        slots = graph.op("Reshape", slots, graph.op("Shape", self._places[0]))
        slots = graph.op("Reshape", graph.op("Transpose", slots, perm=[0, 2, 1]), _ints(-1, heads))
        self._results = graph.op("Compress", slots, is_asking, axis=0)

    def __call__(self, graph: Graph, projected: str) -> str:
        """[T,3H] -> [K,H]."""
        by_head = graph.op("Reshape", projected, _ints(-1, self._head_width))
        queries, keys, values = (graph.op("Gather", by_head, places) for places in self._places)
        scores = graph.op(".FusedMatMul", queries, keys, transB=1, alpha=self._head_width**-0.5)
        weights = graph.op("Softmax", graph.op("Add", scores, self._bias))
        gathered = graph.op("Reshape", graph.op("MatMul", weights, values), _ints(-1, self._head_width))
        return graph.op("Reshape", graph.op("Gather", gathered, self._results), _ints(-1, self._width))


def _ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
