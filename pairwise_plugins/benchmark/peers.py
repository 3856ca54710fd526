"""CrossEncoder in each of its settings, and the fastest of them that keeps the model's scores."""

import logging
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pairwise_plugins.backbones.loading import quiet_transformers
from pairwise_plugins.benchmark import measures
from pairwise_plugins.benchmark.baselines import Pair, StockModel
from pairwise_plugins.benchmark.settings import CROSS_ENCODER, LEAST_CORRELATION
from pairwise_plugins.errors import first_line, is_out_of_memory

Record = dict[str, Any]

# Batch sizes are tried on at most this many pairs, on a CPU.
_TRIAL_PAIRS = 96


class Peer(NamedTuple):
    """A `CrossEncoder` in one `setting`."""

    setting: str
    model: Any
    batch_size: int

    def predict(self, pairs: Sequence[Pair]) -> Tensor:
        """The logits [P] by `CrossEncoder.predict`."""
        logits: Tensor = self.model.predict(
            pairs,
            batch_size=self.batch_size,
            activation_fn=torch.nn.Identity(),
            show_progress_bar=False,
            convert_to_tensor=True,
        )
        return logits.float().cpu()


class PeerTrial:
    """Times every setting on `pairs`, at its best batch size. `exact` has their logits [P] in float32."""

    def __init__(self, stock: StockModel, pairs: Sequence[Pair], batch_sizes: Sequence[int], repeats: int):
        self._pairs, self._device = pairs, stock.device
        self._peers, self._missing = {}, {}
        for setting, load in _loaders(stock).items():
            try:
                peer = Peer(setting, load(), batch_sizes[0])
                peer.predict(pairs[:2])
            except Exception as error:  # sentence-transformers raises the plain kind for a missing backend
                if setting == "float32" or is_out_of_memory(error):
                    raise
                self._missing[setting] = first_line(error).split(". ")[0]
            else:
                sized = [peer._replace(batch_size=size) for size in batch_sizes]
                self._peers[setting] = min(sized, key=self._trial_seconds) if len(sized) > 1 else peer
        logits: dict[str, Tensor] = {}

        def score(peer: Peer) -> None:
            logits[peer.setting] = peer.predict(pairs)

        works = {setting: partial(score, peer) for setting, peer in self._peers.items()}
        self._found = measures.take_turns(works, self._device, repeats)
        self.exact = logits["float32"]
        for setting, row in self._found.items():
            row["correlation"] = correlation(logits[setting], self.exact)
            row["counts"] = row["correlation"] >= LEAST_CORRELATION
        counted = [setting for setting, row in self._found.items() if row["counts"]]
        self.fastest = self._peers[min(counted, key=lambda setting: self._found[setting]["median"])]

    def table(self, paragraphs: int) -> Record:
        """A row for each setting, given how many paragraphs the pairs come from."""
        best = self._found[self.fastest.setting]["median"]
        rows = [
            {
                "way": f"{CROSS_ENCODER}, {setting}",
                "batch_size": self._peers[setting].batch_size,
                "ratio": best / row["median"],
                "paragraphs_per_second": paragraphs / row["median"],
                "share_of_sample": 1.0,
                **row,
            }
            for setting, row in self._found.items()
        ]
        return {
            "baseline": f"{CROSS_ENCODER}, {self.fastest.setting}",
            "rows": rows,
            "not_timed": self._missing,
        }

    def _trial_seconds(self, peer: Peer) -> float:
        """A GPU runs twice, as it is slow on shapes that are new."""
        on_gpu = self._device.type != "cpu"
        work = partial(peer.predict, self._pairs[: None if on_gpu else _TRIAL_PAIRS])
        return min(measures.seconds(work, self._device) for _ in range(1 + on_gpu))


def correlation(logits: Tensor, exact: Tensor) -> float:
    """Pearson's, of two sets of logits [P]; 0 if they differ and either is constant or not finite."""
    if torch.equal(logits, exact):
        return 1.0
    return float(torch.corrcoef(torch.stack([logits.double(), exact.double()]))[0, 1].nan_to_num(0))


def _loaders(stock: StockModel) -> dict[str, Callable[[], Any]]:
    """The settings that the device has instructions for. The other runtimes get as many threads as torch."""
    loaders: dict[str, Callable[[], Any]] = {"float32": partial(stock.cross_encoder, use_kernels=False)}
    if measures.has_bfloat16(stock.device):
        loaders["bfloat16"] = partial(stock.cross_encoder, use_kernels=False, dtype=torch.bfloat16)
    if stock.device.type == "cpu":
        import onnxruntime

        threads, options = torch.get_num_threads(), onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        loaders["ONNX"] = partial(
            _converted, stock, "onnx", provider="CPUExecutionProvider", session_options=options
        )
        loaders["OpenVINO"] = partial(
            _converted, stock, "openvino", ov_config={"INFERENCE_NUM_THREADS": threads}
        )
    return loaders


def _converted(stock: StockModel, backend: str, **options: Any) -> Any:
    """Without the converter's warnings, and its advice to save the result."""
    library = logging.getLogger("sentence_transformers")
    level = library.level
    library.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), quiet_transformers():
            return stock.cross_encoder(backend, **options)
    finally:
        library.setLevel(level)
