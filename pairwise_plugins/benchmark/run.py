"""Our speed against the usual ways, on the same text and weights; docs/performance.md has the method."""

import itertools
import logging
import random
import statistics
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from importlib.metadata import version
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairwise_plugins.backbones.devices import choose_device, fast_dtype, speed_up_inference
from pairwise_plugins.benchmark import measures
from pairwise_plugins.benchmark.baselines import Pair, Rivals
from pairwise_plugins.benchmark.measures import Work
from pairwise_plugins.benchmark.settings import CROSS_ENCODER, LIMIT, OURS, Settings
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import prediction_batches
from pairwise_plugins.encoders import LocalPair
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.errors import InputError, OptionError, TruncationWarning, import_extra
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.hosts.warm_start import neural_host_class
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.registry import create_encoder, create_host

logger = logging.getLogger(__name__)
Record = dict[str, Any]

#: B-TSort's code pads every pair to the first, and Manku and Paul's to the second.
_PADDED_LENGTHS = (105, 250)
# On a CPU and on a GPU: the words in the default sample's pairs; the tokens in a training step and in a
# padded batch; and the batch sizes that CrossEncoder may choose from.
_SAMPLE_WORDS = (1_000, 80_000)
_STEP_TOKENS = (300, 16_000)
_PADDED_TOKENS = (500, 32_000)
_BATCH_SIZES = ((4, 8, 16, 32), (128, 512, 2048))


def run_benchmark(corpus: Iterable[Paragraph], settings: Settings) -> Record:
    """Measure a sample of the corpus on each device, and give the report."""
    import_extra("sentence_transformers", "the benchmark")
    names = settings.devices or dict.fromkeys(["cpu", choose_device(None).type])
    devices = [choose_device(name) for name in names]
    usable = itertools.tee((paragraph for paragraph in corpus if len(paragraph) > 1), len(devices))
    samples = [_sample(*pair, settings.paragraphs) for pair in zip(usable, devices, strict=True)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TruncationWarning)
        runs = [_Run(*pair, settings).report() for pair in zip(samples, devices, strict=True)]
    libraries = ("torch", "transformers", "sentence-transformers")
    return {
        "format_version": 1,
        "repeats": settings.repeats,
        "backbone": settings.backbone,
        "versions": {library: version(library) for library in libraries},
        "runs": runs,
    }


def _sample(paragraphs: Iterator[Paragraph], device: torch.device, count: int | None) -> list[Paragraph]:
    if count is None and device.type == "cpu":
        # There is time for so few that they must be typical: the ratios depend on the number of sentences.
        candidates = list(itertools.islice(paragraphs, 1000))
        typical = statistics.median_low([*map(len, candidates)] or [0])
        paragraphs = (paragraph for paragraph in candidates if len(paragraph) == typical)
    sample, words = [], 0
    for paragraph in paragraphs:
        sample.append(paragraph)
        words += 2 * (len(paragraph) - 1) * len(" ".join(paragraph.sentences).split())
        if len(sample) == count or (count is None and words >= _SAMPLE_WORDS[device.type != "cpu"]):
            break
    if not sample:
        raise InputError("the benchmark needs a paragraph of at least two sentences")
    return sample


class _Run:
    """Every measurement on one device."""

    def __init__(self, sample: list[Paragraph], device: torch.device, settings: Settings) -> None:
        self.sample, self.device, self.settings = sample, device, settings
        self.on_gpu = device.type != "cpu"
        self.dtype = fast_dtype(device) or torch.float32
        #: Every ordered pair, as (paragraph, i, j).
        self.places = [
            (index, *pair)
            for index, paragraph in enumerate(sample)
            for pair in itertools.permutations(range(len(paragraph)), 2)
        ]
        self.pairs = self._texts(self.places)

    def report(self) -> Record:
        settings, tables = self.settings, []
        # Loaded first, so that a wrong name is refused before any time is spent.
        orderer = self._orderer() if "ordering" in settings.parts else None
        for index, name in enumerate(settings.encoders):
            # Whole models are set against the first encoder alone.
            tables += self._encoder_tables(name, None if index else orderer, berson=not index)
        return {
            "device": str(self.device),
            "hardware": hardware(self.device),
            "threads": torch.get_num_threads(),
            "dtype": str(self.dtype).removeprefix("torch."),
            "paragraphs": len(self.sample),
            "pairs": len(self.pairs),
            "tables": tables,
        }

    def _encoder_tables(self, name: str, orderer: Orderer | None, *, berson: bool) -> list[Record]:
        parts, tables = self.settings.parts, []
        berson = berson and "berson" in parts
        if not (orderer or berson or {"inference", "training"} & set(parts)):
            return []
        options = {"backbone": self.settings.backbone} if self.settings.backbone else {}
        encoder = create_encoder(name, **options)
        if not isinstance(encoder, LocalPair) or not encoder.is_local:
            raise OptionError(f"the benchmark compares pair encoders such as albert and bert, not {name!r}")
        rivals = Rivals(encoder, self.device)
        speed_up_inference(encoder.to(self.device), self.device)
        if "training" in parts:
            logger.info("%s on %s: training", name, self.device)
            tables.append({"part": "training", **self._training(encoder.train(), rivals)})
        # Weights in bfloat16 are CrossEncoder's fastest form; in training they had to stay in float32.
        rivals.classifier.to(self.dtype).eval()
        orderers = {"ordering": orderer} if orderer else {}
        if berson:
            orderers["berson"] = self._berson(name, options)
        if orderers or "inference" in parts:
            logger.info("%s on %s: inference", name, self.device)
            tables = self._inference(encoder.eval(), rivals, orderers) + tables
        return [{"encoder": name, **table} for table in tables]

    def _inference(self, encoder: LocalPair, rivals: Rivals, orderers: dict[str, Orderer]) -> list[Record]:
        """The tables of pair scoring and of whole models, which take turns with one CrossEncoder."""
        batch_size = self._best_batch_size(rivals)
        works: dict[str, Work] = {CROSS_ENCODER: partial(rivals.predict, self.pairs, batch_size)}
        shares: dict[str, float] = {}  # of the sample, in each work
        logits: dict[str, Tensor] = {}

        def keeping(name: str, work: Callable[[], Tensor]) -> Work:
            return lambda: logits.update({name: work()})

        scoring = "inference" in self.settings.parts
        if scoring:
            works = {
                OURS: keeping(OURS, partial(self._our_logits, encoder)),
                CROSS_ENCODER: keeping(CROSS_ENCODER, partial(rivals.predict, self.pairs, batch_size)),
            }
            for name, length, pairs in self._padded_batches(self.pairs, rivals, _PADDED_TOKENS):
                works[name] = partial(rivals.padded_logits, pairs, length)
                shares[name] = len(pairs) / len(self.pairs)
            works[LIMIT], shares[LIMIT] = self._limit(encoder, rivals, passes=1)
        ways = list(works)
        clocks = {
            part: _ClockedOrderer(orderer, self.sample, self.device) for part, orderer in orderers.items()
        }
        with torch.no_grad():
            found = self._measure(works | clocks, shares)
        tables = []
        if scoring:
            difference = (logits[OURS] - logits[CROSS_ENCODER]).abs().max().item()
            table = _table({way: found[way] for way in ways}, CROSS_ENCODER)
            tables.append({"part": "inference", "largest_logit_difference": difference, **table})
        for part, clock in clocks.items():
            table = _table({OURS: found[part], CROSS_ENCODER: found[CROSS_ENCODER]}, CROSS_ENCODER)
            model = {"model": self.settings.model} if part == "ordering" else {}
            tables.append({"part": part, **model, "decoding_share": clock.decoding_share(), **table})
        return [{"cross_encoder_batch_size": batch_size, **table} for table in tables]

    def _training(self, encoder: LocalPair, rivals: Rivals) -> Record:
        """Forward and backward passes over a seeded choice of the pairs, so that a step has a fixed size."""
        count = _STEP_TOKENS[self.on_gpu] * len(self.pairs) // rivals.token_count(self.pairs)
        count = min(max(count, 2), len(self.places))
        # From few paragraphs, since the encoder tokenises every sentence that it is given.
        places = sorted(random.Random(0).sample(self.places[: 4 * count], count))
        pairs = self._texts(places)
        paragraphs = [paragraph.sentences for paragraph in self.sample[: places[-1][0] + 1]]
        widest = max(map(len, paragraphs))
        selected = torch.zeros(len(paragraphs), widest, widest, dtype=torch.bool)
        selected[torch.tensor(places).unbind(1)] = True
        selected = selected.to(self.device)

        def step(model: nn.Module, forward: Callable[[], Tensor]) -> None:
            with self._autocast():
                logits = forward().float()
            loss: Any = functional.binary_cross_entropy_with_logits(logits, torch.ones_like(logits))
            loss.backward()
            model.zero_grad()

        stock, longest = rivals.classifier.train(), "padded to the longest"
        works: dict[str, Work] = {
            OURS: partial(
                step, encoder, lambda: encoder.selected_logits(paragraphs, selected).logits[selected]
            ),
            longest: partial(step, stock, partial(rivals.padded_logits, pairs, None)),
        }
        shares = dict.fromkeys(works, rivals.token_count(pairs) / rivals.token_count(self.pairs))
        for name, length, batch in self._padded_batches(pairs, rivals, _STEP_TOKENS):
            works[name] = partial(step, stock, partial(rivals.padded_logits, batch, length))
            shares[name] = len(batch) / len(self.pairs)
        # The backward pass has two products for each one forward.
        works[LIMIT], shares[LIMIT] = self._limit(encoder, rivals, passes=3)
        return {"pairs_in_a_step": len(pairs), **_table(self._measure(works, shares), longest)}

    def _texts(self, places: Sequence[tuple[int, ...]]) -> list[Pair]:
        return [(self.sample[at].sentences[i], self.sample[at].sentences[j]) for at, i, j in places]

    def _autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def _our_logits(self, encoder: LocalPair) -> Tensor:
        batches = prediction_batches(self.sample, len(self.sample))
        encodings = (encoder([paragraph.sentences for paragraph in batch]) for batch in batches)
        return torch.cat([encoding.logits[encoding.pair_mask] for encoding in encodings]).cpu()

    def _best_batch_size(self, rivals: Rivals) -> int:
        """The fastest on the sample itself. A GPU runs each twice, as it is slow on shapes that are new."""
        rivals.predict(self.pairs[:2], 2)

        def time_of(size: int) -> float:
            work = partial(rivals.predict, self.pairs, size)
            return min(measures.seconds(work, self.device) for _ in range(1 + self.on_gpu))

        sizes = self.settings.batch_sizes or _BATCH_SIZES[self.on_gpu]
        return sizes[0] if len(sizes) == 1 else min(sizes, key=time_of)

    def _padded_batches(
        self, pairs: list[Pair], rivals: Rivals, tokens: tuple[int, int]
    ) -> Iterator[tuple[str, int, list[Pair]]]:
        """One batch of each length is enough: a padded pair costs the same whatever it says."""
        for length in _PADDED_LENGTHS:
            if length <= rivals.max_length:
                yield f"padded to {length}", length, pairs[: max(tokens[self.on_gpu] // length, 2)]

    def _limit(self, encoder: LocalPair, rivals: Rivals, *, passes: int) -> tuple[Work, float]:
        """Plain products, and what share they are of those that the sample's real tokens need."""
        config = encoder.backbone.model.config
        work, operations = measures.matrix_products(config, self.device, self.dtype)
        needed = passes * rivals.token_count(self.pairs) * measures.operations_per_token(config)
        return work, operations / needed

    def _measure(self, works: dict[str, Work], shares: dict[str, float]) -> dict[str, Record]:
        found = measures.measure(works, self.device, self.settings.repeats)
        for name, row in found.items():
            row["share_of_sample"] = shares.get(name, 1.0)
            row["paragraphs_per_second"] = len(self.sample) * row["share_of_sample"] / row["median"]
        if LIMIT in found:
            found[LIMIT]["peak_bytes"] = None
        return found

    def _orderer(self) -> Orderer:
        orderer = Orderer.from_pretrained(self.settings.model, device=self.device)
        if not isinstance(orderer.host, NeuralHost):
            raise OptionError(f"the benchmark needs a neural model, and {self.settings.model} is not one")
        speed_up_inference(orderer.host, self.device)
        return orderer

    def _berson(self, name: str, options: dict[str, Any]) -> Orderer:
        """Untrained, which does not change the work of its beam."""
        encoder = create_with_defaults(name, options, neural_host_class("berson").encoder_defaults)
        host = cast(NeuralHost, create_host("berson", encoder=encoder, beam_width=16)).to(self.device).eval()
        speed_up_inference(host, self.device)
        return Orderer(host)


class _ClockedOrderer:
    """Orders the sample when called, and notes how much of the time is spent outside the encoder."""

    def __init__(self, orderer: Orderer, sample: list[Paragraph], device: torch.device) -> None:
        self.orderer, self.sample, self.device = orderer, sample, device
        self.shares: list[float] = []

    def __call__(self) -> None:
        encoder, marks = cast(NeuralHost, self.orderer.host).encoder, []

        def mark(*_: object) -> None:
            marks.append(measures.now(self.device))

        with encoder.register_forward_pre_hook(mark), encoder.register_forward_hook(mark):
            total = measures.seconds(lambda: list(self.orderer.order_many(self.sample)), self.device)
        self.shares.append(1 - (sum(marks[1::2]) - sum(marks[::2])) / total)

    def decoding_share(self) -> float:
        return statistics.median(self.shares[1:])  # the first call was the warm-up


def _table(found: dict[str, Record], baseline: str) -> Record:
    rate = found[baseline]["paragraphs_per_second"]
    rows = [{"way": way, "ratio": row["paragraphs_per_second"] / rate, **row} for way, row in found.items()]
    return {"baseline": baseline, "rows": rows}
