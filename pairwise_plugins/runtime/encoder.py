"""The `joint` encoder's sentence vectors, from ONNX Runtime."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pairwise_plugins.runtime.format import GRAPH_FILE, TOKENIZER_FILE, OnnxSettings, check_files
from pairwise_plugins.text.tokens import RowBuilder, TokenRow
from pairwise_plugins.text.windows import RowLayout, Windows, pooling_weights


class Features(NamedTuple):
    """For the S sentences of a batch: the graph's `values` [S,D], and whether each was `truncated` [S]."""

    values: NDArray[np.float32]
    truncated: NDArray[np.bool_]


class OnnxEncoder:
    """Reads each window in a call of its own, so that no quantisation scale depends on its batch mates."""

    def __init__(self, folder: Path, settings: OnnxSettings) -> None:
        check_files(folder, settings)
        self.folder, self.settings = folder.resolve(), settings
        self.rows = RowBuilder(Tokenizer.from_file(str(folder / TOKENIZER_FILE)), **settings.tokens)
        self._session = single_threaded_session(str(folder / GRAPH_FILE), optimize=not settings.quantized)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._layout = RowLayout(**settings.windows)

    def __call__(
        self, paragraphs: Sequence[Sequence[str]], contexts: Sequence[str | None] | None = None
    ) -> Features:
        """Each sentence's features: its mean over the windows that hold it."""
        windows = Windows(self.rows, paragraphs, self._layout, contexts)
        with ThreadPoolExecutor(thread_count()) as pool:
            # Long rows go first, so that no thread is left with one at the end.
            rows = sorted(enumerate(windows.rows), key=lambda item: -len(item[1]))
            found = dict(pool.map(lambda item: (item[0], self._read(item[1])), rows))
        values = np.concatenate([found[index] for index in range(len(rows))])
        if len(values) > len(windows.truncated):
            parts, values = values * windows.weights[:, None], np.zeros_like(values[: len(windows.truncated)])
            np.add.at(values, windows.owners, parts)
        return Features(values, windows.truncated)

    def _read(self, row: TokenRow) -> NDArray[np.float32]:
        """The features [W,D] of a row's W sentences."""
        inputs = graph_inputs(row, self._layout.pooling)
        features: NDArray[np.float32] = self._session.run(None, {key: inputs[key] for key in self._inputs})[0]
        return features

    def __reduce__(self) -> tuple[Any, ...]:
        # A session can be neither copied nor sent to another process.
        return type(self), (self.folder, self.settings)


def graph_inputs(row: TokenRow, pooling: str) -> dict[str, NDArray[Any]]:
    """`input_ids` [T], `segment_ids` [T], and `pooling` [W*P,T]: the P parts of each sentence in turn."""
    numbers = np.arange(row.sentence_ids[-1] + 1)
    parts = pooling_weights(np.array([row.sentence_ids]), np.array([row.is_word]), numbers, pooling)
    return {
        "input_ids": np.array(row.input_ids, np.int64),
        "segment_ids": np.array(row.segment_ids, np.int64),
        "pooling": np.stack(parts, axis=2).reshape(-1, len(row)).astype(np.float32),
    }


def single_threaded_session(graph: str | bytes, *, optimize: bool = False) -> Any:
    """A session that several threads may call at once. Our own graphs are written already fused."""
    # For a program that imported ONNX Runtime before this package, too early for the environment variable.
    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def thread_count() -> int:
    """As many as torch uses or would: its setting, else `OMP_NUM_THREADS`, else this process's cores."""
    if get_num_threads := getattr(sys.modules.get("torch"), "get_num_threads", None):
        return int(get_num_threads())
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
