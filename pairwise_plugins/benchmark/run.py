"""Our speed against the usual methods, on the same text and weights; docs/performance.md says how."""

import itertools
import logging
import random
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairwise_plugins.answers.request import Request
from pairwise_plugins.backbones.devices import choose_device, fast_dtype, speed_up_inference
from pairwise_plugins.benchmark import measures
from pairwise_plugins.benchmark.baselines import Pair, StockModel
from pairwise_plugins.benchmark.lora_step import measure_lora_step
from pairwise_plugins.benchmark.measures import Work
from pairwise_plugins.benchmark.settings import CROSS_ENCODER, LIMIT, OURS, Settings
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import prediction_batches
from pairwise_plugins.encoders import LocalPair
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.errors import InputError, OptionError, import_extra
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


class _Method(NamedTuple):
    """Something to time, and the share of the sample that one call covers."""

    work: Work
    share: float = 1.0


def run_benchmark(corpus: Iterable[Paragraph], settings: Settings) -> Record:
    """Measure a sample of the corpus on each device, and give the report."""
    libraries = ["torch", "transformers"]
    if against_stock := bool(set(settings.parts) - {"lora"}):
        import_extra("sentence_transformers", "the benchmark")
        libraries.append("sentence-transformers")
    names = settings.devices or dict.fromkeys(["cpu", choose_device(None).type])
    devices = [choose_device(name) for name in names]
    with_lora = "lora" in settings.parts and any(device.type == "cpu" for device in devices)
    if not (against_stock or with_lora):
        raise OptionError("the lora part measures the CPU; add cpu to --devices")
    devices = devices if against_stock else []
    for_lora, *usable = itertools.tee((one for one in corpus if len(one) > 1), 1 + len(devices))
    samples = [_sample(*pair, settings.paragraphs) for pair in zip(usable, devices, strict=True)]
    runs = [_Run(*pair, settings).report() for pair in zip(samples, devices, strict=True)]
    return {
        "format_version": 1,
        "repeats": settings.repeats,
        "backbone": settings.backbone,
        "versions": {library: version(library) for library in libraries},
        "runs": runs,
        "lora": measure_lora_step(for_lora, settings) if with_lora else None,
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
        stock = StockModel(encoder, self.device)
        speed_up_inference(encoder.to(self.device), self.device)
        if "training" in parts:
            logger.info("%s on %s: training", name, self.device)
            tables.append({"part": "training", **self._training(encoder.train(), stock)})
        # Weights in bfloat16 are CrossEncoder's fastest form; in training they had to stay in float32.
        stock.classifier.to(self.dtype).eval()
        orderers = {"ordering": orderer} if orderer else {}
        if berson:
            orderers["berson"] = self._berson(name, options)
        if orderers or "inference" in parts:
            logger.info("%s on %s: inference", name, self.device)
            tables = self._inference(encoder.eval(), stock, orderers) + tables
        return [{"encoder": name, **table} for table in tables]

    def _inference(self, encoder: LocalPair, stock: StockModel, orderers: dict[str, Orderer]) -> list[Record]:
        """The tables of pair scoring and of whole models, which take turns with one CrossEncoder."""
        batch_size = self._best_batch_size(stock)
        ours, theirs = partial(self._our_logits, encoder), partial(stock.predict, self.pairs, batch_size)
        methods, tables = {CROSS_ENCODER: _Method(theirs)}, []
        if scoring := "inference" in self.settings.parts:
            padded = self._padded(self.pairs, stock, _PADDED_TOKENS, lambda forward: forward())
            methods = {OURS: _Method(ours), **methods, **padded, LIMIT: self._limit(encoder, stock, passes=1)}
        clocks = {part: _ClockedOrderer(one, self.sample, self.device) for part, one in orderers.items()}
        with torch.no_grad():
            found = self._measure(methods | {part: _Method(clock) for part, clock in clocks.items()})
            if scoring:
                difference = (ours() - theirs()).abs().max().item()
                table = _table({name: found[name] for name in methods}, CROSS_ENCODER)
                tables.append({"part": "inference", "largest_logit_difference": difference, **table})
        for part, clock in clocks.items():
            table = _table({OURS: found[part], CROSS_ENCODER: found[CROSS_ENCODER]}, CROSS_ENCODER)
            model = {"model": self.settings.model} if part == "ordering" else {}
            tables.append({"part": part, **model, "decoding_share": clock.decoding_share(), **table})
        return [{"cross_encoder_batch_size": batch_size, **table} for table in tables]

    def _training(self, encoder: LocalPair, stock: StockModel) -> Record:
        """Forward and backward passes over a seeded choice of the pairs, so that a step has a fixed size."""
        count = _STEP_TOKENS[self.on_gpu] * len(self.pairs) // stock.token_count(self.pairs)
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
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
                logits = forward().float()
            loss: Any = functional.binary_cross_entropy_with_logits(logits, torch.ones_like(logits))
            loss.backward()
            model.zero_grad()

        ours = partial(step, encoder, lambda: encoder.selected_logits(paragraphs, selected).logits[selected])
        stock_step, longest = partial(step, stock.classifier.train()), "padded to the longest"
        share = stock.token_count(pairs) / stock.token_count(self.pairs)
        methods = {
            OURS: _Method(ours, share),
            longest: _Method(partial(stock_step, partial(stock.padded_logits, pairs, None)), share),
            **self._padded(pairs, stock, _STEP_TOKENS, stock_step),
            # The backward pass has two products for each one forward.
            LIMIT: self._limit(encoder, stock, passes=3),
        }
        return {"pairs_in_a_step": len(pairs), **_table(self._measure(methods), longest)}

    def _texts(self, places: Sequence[tuple[int, ...]]) -> list[Pair]:
        return [(self.sample[at].sentences[i], self.sample[at].sentences[j]) for at, i, j in places]

    def _our_logits(self, encoder: LocalPair) -> Tensor:
        batches = prediction_batches(self.sample, len(self.sample))
        encodings = (encoder([paragraph.sentences for paragraph in batch]) for batch in batches)
        return torch.cat([encoding.logits[encoding.pair_mask] for encoding in encodings]).cpu()

    def _best_batch_size(self, stock: StockModel) -> int:
        """The fastest on the sample itself. A GPU runs each twice, as it is slow on shapes that are new."""
        stock.predict(self.pairs[:2], 2)

        def time_of(size: int) -> float:
            work = partial(stock.predict, self.pairs, size)
            return min(measures.seconds(work, self.device) for _ in range(1 + self.on_gpu))

        sizes = self.settings.batch_sizes or _BATCH_SIZES[self.on_gpu]
        return sizes[0] if len(sizes) == 1 else min(sizes, key=time_of)

    def _padded(
        self, pairs: list[Pair], stock: StockModel, tokens: tuple[int, int], run: Callable[[Any], object]
    ) -> dict[str, _Method]:
        """One batch of each length is enough: a padded pair costs the same whatever it says."""
        methods = {}
        for length in (length for length in _PADDED_LENGTHS if length <= stock.max_length):
            batch = pairs[: max(tokens[self.on_gpu] // length, 2)]
            work = partial(run, partial(stock.padded_logits, batch, length))
            methods[f"padded to {length}"] = _Method(work, len(batch) / len(self.pairs))
        return methods

    def _limit(self, encoder: LocalPair, stock: StockModel, *, passes: int) -> _Method:
        """Plain products, as a share of those that the sample's real tokens need."""
        config = encoder.backbone.model.config
        work, operations = measures.matrix_products(config, self.device, self.dtype)
        needed = passes * stock.token_count(self.pairs) * measures.operations_per_token(config)
        return _Method(work, operations / needed)

    def _measure(self, methods: dict[str, _Method]) -> dict[str, Record]:
        works = {name: method.work for name, method in methods.items()}
        found = measures.measure(works, self.device, self.settings.repeats)
        for name, row in found.items():
            row["share_of_sample"] = methods[name].share
            row["paragraphs_per_second"] = len(self.sample) * methods[name].share / row["median"]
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
            total = measures.seconds(
                lambda: list(Request().orderings(self.orderer, self.sample)), self.device
            )
        self.shares.append(1 - (sum(marks[1::2]) - sum(marks[::2])) / total)

    def decoding_share(self) -> float:
        return statistics.median(self.shares[1:])  # the first call was the warm-up


def _table(found: dict[str, Record], baseline: str) -> Record:
    rate = found[baseline]["paragraphs_per_second"]
    rows = [{"way": key, "ratio": row["paragraphs_per_second"] / rate, **row} for key, row in found.items()]
    return {"baseline": baseline, "rows": rows}
