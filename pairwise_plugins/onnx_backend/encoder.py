"""The `joint` encoder's sentence vectors, from ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pairwise_plugins.onnx_backend.format import GRAPH_FILE, TOKENIZER_FILE, OnnxSettings, check_file
from pairwise_plugins.onnx_backend.runner import GraphRunner
from pairwise_plugins.text.tokens import RowBuilder, TokenRow
from pairwise_plugins.text.windows import RowLayout, Windows, pooling_weights


class Features(NamedTuple):
    """For the S sentences of a batch: the graph's `values` [S,D], and whether each was `truncated` [S]."""

    values: NDArray[np.float32]
    truncated: NDArray[np.bool_]


class OnnxEncoder:
    """Reads each window in a call of its own, so that no quantisation scale depends on other windows."""

    def __init__(self, folder: Path, settings: OnnxSettings) -> None:
        check_file(folder / TOKENIZER_FILE, settings)
        self.settings = settings
        self.rows = RowBuilder(Tokenizer.from_file(str(folder / TOKENIZER_FILE)), **settings.tokens)
        self._graph = GraphRunner(folder / GRAPH_FILE, settings, traced=not settings.quantized)
        self._layout = RowLayout(**settings.windows)

    def __call__(
        self, paragraphs: Sequence[Sequence[str]], contexts: Sequence[str | None] | None = None
    ) -> Features:
        """Each sentence's features: its mean over the windows that hold it."""
        windows = Windows(self.rows, paragraphs, self._layout, contexts)
        rows = windows.rows
        # Long rows go first, so that no thread is left with one at the end.
        by_length = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        features = self._graph.map(lambda index: graph_inputs(rows[index], self._layout.pooling), by_length)
        found = dict(zip(by_length, features, strict=True))
        values = np.concatenate([found[index] for index in range(len(rows))])
        if len(values) > len(windows.truncated):
            parts, values = values * windows.weights[:, None], np.zeros_like(values[: len(windows.truncated)])
            np.add.at(values, windows.owners, parts)
        return Features(values, windows.truncated)


def graph_inputs(row: TokenRow, pooling: str) -> dict[str, NDArray[Any]]:
    """`input_ids` [T], `segment_ids` [T], and `pooling` [W*P,T]: the P parts of each sentence in turn."""
    numbers = np.arange(row.sentence_ids[-1] + 1)
    parts = pooling_weights(np.array([row.sentence_ids]), np.array([row.is_word]), numbers, pooling)
    return {
        "input_ids": np.array(row.input_ids, np.int64),
        "segment_ids": np.array(row.segment_ids, np.int64),
        "pooling": np.stack(parts, axis=2).reshape(-1, len(row)).astype(np.float32),
    }
