"""Whole models, from text to orders, against CrossEncoder scoring all pairs."""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, cast
from unittest import mock

import numpy as np
import torch

from pairwise_plugins.answers.request import Request
from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.benchmark import measures
from pairwise_plugins.benchmark.peers import Peer
from pairwise_plugins.benchmark.settings import CROSS_ENCODER, OURS
from pairwise_plugins.data import Paragraph
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import Paragraphs
from pairwise_plugins.encoders.joint import JointEncoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.onnx_backend.convert.graph import FLOAT, Graph
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.onnx_backend.session import Session, map_in_threads
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.text.windows import Windows

Record = dict[str, Any]
_STUBBED_PARAGRAPHS = 1024


class Contender:
    """A model as a user gets it on `device`, and in torch. The two are one unless it runs in ONNX Runtime."""

    def __init__(self, model: str | None, device: torch.device) -> None:
        self.model, self.usual = model, Orderer.from_pretrained(model, device=device)
        self.is_onnx = isinstance(self.usual.scorer, OnnxModel)
        in_torch = partial(Orderer.from_pretrained, model, device=device, backend="torch")
        self.in_torch = in_torch() if self.is_onnx else self.usual
        if not isinstance(self.in_torch.host, NeuralHost):
            raise OptionError(f"the benchmark needs a neural model, and {model} is not one")
        self.encoder: Any = self.in_torch.host.encoder

    def operations(self, sample: Sequence[Paragraph]) -> int:
        """Those of a `joint` encoder's linear layers, on the sample."""
        encoder, texts = self.encoder, [paragraph.sentences for paragraph in sample]
        rows = Windows(encoder.backbone.rows, texts, encoder.layout)
        return sum(map(len, rows.rows)) * measures.operations_per_token(encoder.backbone.model.config)


def measure_ordering(
    contenders: Sequence[Contender], sample: list[Paragraph], peer: Peer, device: torch.device, repeats: int
) -> Record:
    """The table of the `ordering` part."""
    first = contenders[0]
    named = {OURS if one is first else f"{OURS}, {one.model}": one for one in contenders}
    clock = ClockedOrderer(first.in_torch, sample, device)
    works: dict[str, measures.Work] = {
        name: partial(order_all, one.usual, sample) for name, one in named.items()
    }
    works[f"{OURS}, in torch" if first.is_onnx else OURS] = clock
    quantized = {
        name: one for name, one in named.items() if one.is_onnx and type(one.encoder) is JointEncoder
    }
    if quantized:
        works["int8"], int8_operations = _int8_products(
            next(iter(quantized.values())).encoder.backbone.model.config
        )
    table = against_peer(works, sample, peer, device, repeats)
    rows = {row["way"]: row for row in table["rows"]}
    int8_rate = int8_operations / rows.pop("int8")["median"] if quantized else None
    for name, one in quantized.items():
        rows[name]["share_of_int8_rate"] = one.operations(sample) / rows[name]["median"] / int8_rate
    return table | {
        "model": first.model,
        "backend": "onnx" if first.is_onnx else "torch",
        "paragraphs": len(sample),
        "int8_rate": int8_rate,
        **clock.shares(),
        "outside_encoder_seconds": _seconds_with_stub(first.in_torch, sample, device, repeats),
        "rows": list(rows.values()),
    }


def against_peer(
    works: Mapping[str, measures.Work],
    sample: list[Paragraph],
    peer: Peer,
    device: torch.device,
    repeats: int,
) -> Record:
    """Time `works`, which each cover the sample. CrossEncoder reads its pairs once, a slice in each turn."""
    pairs = [pair for paragraph in sample for pair in itertools.permutations(paragraph.sentences, 2)]
    # Sorted by length and cut at whole batches, the slices cost what one call would.
    pairs.sort(key=lambda pair: -len("".join(pair)))
    step = -(-len(pairs) // (peer.batch_size * repeats)) * peer.batch_size
    slices = (pairs[start : start + step] for start in itertools.count(0, step))
    for work in works.values():
        work()
    peer.predict(pairs if device.type != "cpu" else pairs[-2:])
    turns = {**works, CROSS_ENCODER: lambda: (part := next(slices)) and peer.predict(part)}
    found = measures.take_turns(turns, device, repeats)
    total = sum(found[CROSS_ENCODER]["seconds"])
    found[CROSS_ENCODER] = {"seconds": [total], "median": total}
    rows = [
        {"way": name, "ratio": total / found[name]["median"], "share_of_sample": 1.0, "peak_bytes": None}
        | {"paragraphs_per_second": len(sample) / found[name]["median"], **found[name]}
        for name in dict.fromkeys([OURS, CROSS_ENCODER, *found])
    ]
    return {"baseline": CROSS_ENCODER, "rows": rows}


class ClockedOrderer:
    """Orders the sample in torch when called, and notes the time that is spent outside the encoder."""

    def __init__(self, orderer: Orderer, sample: list[Paragraph], device: torch.device) -> None:
        self.orderer, self.sample, self.device = orderer, sample, device
        #: For each call after the warm-up: the seconds outside the encoder, and in all.
        self.times: list[tuple[float, float]] = []
        self._is_warm = False

    def __call__(self) -> None:
        encoder, marks = cast(NeuralHost, self.orderer.host).encoder, []

        def mark(*_: object) -> None:
            marks.append(measures.now(self.device))

        with encoder.register_forward_pre_hook(mark), encoder.register_forward_hook(mark):
            total = measures.seconds(partial(order_all, self.orderer, self.sample), self.device)
        if self._is_warm:  # the first call is a warm-up
            in_encoder = sum(marks[1::2]) - sum(marks[::2])
            self.times.append((total - in_encoder, total))
        self._is_warm = True

    def shares(self) -> dict[str, float]:
        """The median share of the time outside the encoder."""
        share = statistics.median(outside / total for outside, total in self.times)
        return {"outside_encoder_share": share}


def order_all(orderer: Orderer, sample: list[Paragraph]) -> None:
    """The work of `order_many`, without its warnings."""
    list(Request().orderings(orderer, sample))


def _seconds_with_stub(
    orderer: Orderer, sample: list[Paragraph], device: torch.device, repeats: int
) -> float:
    """A paragraph's time outside an encoder that only tokenises, as a GPU's host sees it on full batches."""
    encoder = cast(NeuralHost, orderer.host).encoder
    many = list(itertools.islice(itertools.cycle(sample), _STUBBED_PARAGRAPHS))
    clock = ClockedOrderer(orderer, many, device)
    with mock.patch.object(encoder, "forward", partial(_random_encoding, encoder)):
        for _ in range(1 + repeats):
            clock()
    return statistics.median(outside for outside, _ in clock.times) / len(many)


def _random_encoding(encoder: PairEncoder, paragraphs: Paragraphs) -> PairEncoding:
    for _, backbone in named_backbones(encoder):
        backbone.rows.tokenize_paragraphs(paragraphs)
    mask = encoder.sentence_mask(paragraphs)
    shapes = {"pairs": (*mask.shape, mask.shape[1]), "sentences": mask.shape}
    vectors: dict[str, Any] = {
        name: torch.randn(*shapes[name], encoder.hidden_size, device=mask.device) for name in encoder.outputs
    }
    return PairEncoding(torch.randn(shapes["pairs"], device=mask.device), mask, **vectors)


def _int8_products(config: Any) -> tuple[measures.Work, int]:
    """Plain 8-bit products in the feed-forward layer's shape, on each thread, and their operations."""
    graph, rng = Graph(), np.random.default_rng(0)
    threads, count = torch.get_num_threads(), 16
    left = rng.standard_normal((512, config.hidden_size), dtype=np.float32)
    right = rng.integers(-63, 64, (config.hidden_size, config.intermediate_size), dtype=np.int8)
    product = graph.op(".DynamicQuantizeMatMul", "left", right, np.float32(1))
    model = graph.model({"left": (FLOAT, list(left.shape))}, {product: (FLOAT, [len(left), right.shape[1]])})
    session = Session(model.SerializeToString())

    def multiply() -> None:
        map_in_threads(lambda _: len(session({"left": left})), range(count * threads))

    return multiply, 2 * count * threads * len(left) * right.size
