"""A backbone's layers in ONNX Runtime, for any encoder that is built on them."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pairwise_plugins.backbones.padding_free import Span
from pairwise_plugins.onnx_backend.format import OnnxSettings
from pairwise_plugins.onnx_backend.runner import GraphRunner

# A call reads all the weights, so a small one is slow; the states of a large one overflow the cache.
_LEAST_TOKENS, _MOST_TOKENS = 64, 320


class SpanGraphs:
    """The `SpanRunner` of the backbone at `path` in its host. It declines a span that was not exported."""

    def __init__(self, folder: Path, settings: OnnxSettings, path: str) -> None:
        self._graphs = {
            Span(entry["start"], entry["stop"], entry["from_embeddings"]): GraphRunner(
                folder / name, settings
            )
            for entry, name in zip(settings.spans or [], settings.files, strict=True)
            if entry["backbone"] == path
        }

    def __call__(
        self, span: Span, states: Tensor, lengths: NDArray[np.int64], first_only: bool
    ) -> Tensor | None:
        """Packed `states` [T,H] of rows of `lengths` [R] -> [T,H], or [R,H] if `first_only`."""
        if span not in self._graphs:
            return None
        cuts = _cuts(lengths)
        parts = np.split(states.numpy(), lengths.cumsum()[cuts - 1])

        def inputs_of(call: tuple[NDArray[Any], NDArray[Any]]) -> dict[str, NDArray[Any]]:
            packed, row_lengths = call
            mask = np.arange(row_lengths.max()) < row_lengths[:, None]
            return {"states": packed, "mask": mask, "wanted": mask[:, :1].copy() if first_only else mask}

        calls = list(zip(parts, np.split(lengths, cuts), strict=True))
        return torch.from_numpy(np.concatenate(self._graphs[span].map(inputs_of, calls)))


def _cuts(lengths: NDArray[np.int64]) -> NDArray[np.intp]:
    """The rows at which a new call starts, so that an even number of calls have equal shares of the tokens.

    A call's rows share a quantisation scale, so this must not depend on the number of threads.
    """
    total = int(lengths.sum())
    count = 1 if total < 2 * _LEAST_TOKENS else 2 * math.ceil(total / (2 * _MOST_TOKENS))
    middles = lengths.cumsum() - lengths / 2
    return np.flatnonzero(np.diff(middles * count // total)) + 1
