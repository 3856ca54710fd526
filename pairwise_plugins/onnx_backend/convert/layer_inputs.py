"""What a transformer's layers are given on sample text."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.backbones.int8 import Int8Weights
from pairwise_plugins.backbones.padding_free import Layer, Projection, Span
from pairwise_plugins.onnx_backend.convert.quantization import InputStatistics

#: By span: the states [L,H] of each row that entered it.
SpanInputs = dict[Span, list[Tensor]]

# Pair encoders read each sentence many times, and their measurements settle long before that.
_MOST_TOKENS = 4096


@contextmanager
def recorded_inputs(backbone: Backbone) -> Iterator[SpanInputs]:
    """The rows that the backbone is given in the block. Its last states are zeros meanwhile, to save time."""
    found: SpanInputs = defaultdict(list)

    def record(span: Span, states: Tensor, lengths: NDArray[np.int64], first_only: bool) -> Tensor | None:
        found[span] += states.clone().split(lengths.tolist())
        if span.stop is not None:  # later layers will be given the result
            return None
        return states.new_zeros(len(lengths) if first_only else len(states), backbone.hidden_size)

    backbone.span_runner = record
    try:
        yield found
    finally:
        backbone.span_runner = None


def chosen_rows(rows: list[Tensor]) -> list[Tensor]:
    """A seeded choice of enough rows to measure, longest first."""
    shuffled = random.Random(0).sample(rows, len(rows))
    count = np.searchsorted(np.cumsum([len(row) for row in shuffled]), _MOST_TOKENS) + 1
    return sorted(shuffled[:count], key=len, reverse=True)


class MeasuredLayer(Layer):
    """A layer that keeps the `statistics` of what its four products are given, by the product's name."""

    def __init__(self, stock: Any, config: Any, int8: Int8Weights | None) -> None:
        super().__init__(stock, config, int8)
        self.statistics: dict[str, InputStatistics] = {}
        self.products: dict[str, list[torch.nn.Linear]] = {
            "query_key_value": [self.attention.query, self.attention.key, self.attention.value],
            "mix": [self.linears[0]],
            "expand": [self.linears[1]],
            "contract": [self.linears[2]],
        }
        for name, linears in self.products.items():
            setattr(self, name, partial(_measured, self.statistics, name, partial(self.fused, *linears)))


def _measured(
    statistics: dict[str, InputStatistics], name: str, fuse: Callable[[], Projection], inputs: Tensor
) -> Tensor:
    """Both the statistics and the fused weights are made only now, so that one layer's are held at a time."""
    if name not in statistics:
        statistics[name] = InputStatistics(inputs.shape[1])
    statistics[name].add(inputs.numpy())
    return fuse()(inputs)
