"""Our speed against the usual methods, on the same text and weights; docs/performance.md says how."""

import itertools
import logging
import random
import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairwise_plugins.backbones.devices import choose_device, fast_dtype, speed_up_inference
from pairwise_plugins.benchmark import measures
from pairwise_plugins.benchmark.accuracy import measure_accuracy
from pairwise_plugins.benchmark.baselines import Pair, StockModel, untrained_host
from pairwise_plugins.benchmark.exported import exported_models, measure_exported
from pairwise_plugins.benchmark.lora_step import measure_lora_step
from pairwise_plugins.benchmark.measures import Work
from pairwise_plugins.benchmark.ordering import ClockedOrderer, Contender, measure_ordering
from pairwise_plugins.benchmark.peers import Peer, PeerTrial
from pairwise_plugins.benchmark.settings import CPU_PARTS, CROSS_ENCODER, LIMIT, OURS, Settings
from pairwise_plugins.benchmark.startup import measure_startup
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import prediction_batches
from pairwise_plugins.encoders import LocalPair
from pairwise_plugins.errors import InputError, OptionError, import_extra
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.spelling import spell

logger = logging.getLogger(__name__)
Record = dict[str, Any]

#: B-TSort's code pads every pair to the first, and Manku and Paul's to the second.
_PADDED_LENGTHS = (105, 250)
# On a CPU and on a GPU: the words in the default sample's pairs; the tokens in a training step and in a
# padded batch; and the batch sizes that CrossEncoder may choose from.
_SAMPLE_WORDS = (1_000, 80_000)
_STEP_TOKENS = (300, 16_000)
_PADDED_TOKENS = (500, 32_000)
_ORDERED_PARAGRAPHS, _ACCURACY_PARAGRAPHS = 32, 1000
_BATCH_SIZES = ((4, 8, 16, 32), (128, 512, 2048))


class _Method(NamedTuple):
    """Something to time, and the share of the sample that one call covers."""

    work: Work
    share: float = 1.0


def run_benchmark(corpus: Iterable[Paragraph], settings: Settings) -> Record:
    """Measure a sample of the corpus on each device, and give the report."""
    libraries, on_cpu = ["torch", "transformers", "onnxruntime"], set(settings.parts) & set(CPU_PARTS)
    if against_stock := bool(set(settings.parts) - on_cpu):
        import_extra("sentence_transformers", "the benchmark")
        libraries.append("sentence-transformers")
    names = settings.devices or dict.fromkeys(["cpu", choose_device(None).type])
    devices = [choose_device(name) for name in names]
    if all(device.type != "cpu" for device in devices):
        if set(settings.parts) <= {"exported", *CPU_PARTS}:
            raise OptionError(
                f"the {min(settings.parts)} part measures the CPU; add cpu to {spell('devices')}"
            )
        on_cpu = set()
    # Never advanced itself: each measurement reads a copy, as far as it needs.
    [usable] = itertools.tee((one for one in corpus if len(one) > 1), 1)
    first = _sample(copy(usable), choose_device("cpu"), 1)[0]
    runs, usual_threads, models = [], torch.get_num_threads(), settings.models
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            for device in devices if against_stock else []:
                for threads in (settings.threads if device.type == "cpu" else None) or [usual_threads]:
                    torch.set_num_threads(threads)
                    runs.append(_Run(usable, device, settings, Path(scratch)).report())
    finally:
        torch.set_num_threads(usual_threads)
    report = {
        "format_version": 1,
        "repeats": settings.repeats,
        "backbone": settings.backbone,
        "versions": {library: version(library) for library in libraries},
        "runs": runs,
        "lora": measure_lora_step(copy(usable), settings) if "lora" in on_cpu else None,
    }
    if "startup" in on_cpu:
        report["startup"] = [measure_startup(first, model, settings.repeats) for model in models]
    if "accuracy" in on_cpu:
        sample = list(itertools.islice(copy(usable), settings.paragraphs or _ACCURACY_PARAGRAPHS))
        report["accuracy"] = [measure_accuracy(sample, model) for model in models]
    return report


def _sample(paragraphs: Iterator[Paragraph], device: torch.device, count: int | None) -> list[Paragraph]:
    if count is None and device.type == "cpu":
        # The sample is small and the ratios depend on the number of sentences, so it must be typical.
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

    def __init__(
        self, usable: Iterator[Paragraph], device: torch.device, settings: Settings, scratch: Path
    ) -> None:
        self.device, self.settings, self.on_gpu = device, settings, device.type != "cpu"
        self.scratch = scratch
        self.sample = sample = _sample(copy(usable), device, settings.paragraphs)
        count = settings.paragraphs or (None if self.on_gpu else _ORDERED_PARAGRAPHS)
        self.ordered_sample = _sample(copy(usable), device, count)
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
        models = settings.models if "ordering" in settings.parts else []
        contenders = [Contender(model, self.device) for model in models]
        for index, name in enumerate(settings.encoders):
            # Whole models are set against the first encoder alone.
            folder = self.scratch / str(index)
            tables += self._encoder_tables(name, folder, [] if index else contenders, berson=not index)
        return {
            "device": str(self.device),
            "hardware": hardware(self.device),
            "threads": torch.get_num_threads(),
            "dtype": str(self.dtype).removeprefix("torch."),
            "paragraphs": len(self.sample),
            "pairs": len(self.pairs),
            "tables": tables,
        }

    def _encoder_tables(
        self, name: str, folder: Path, contenders: list[Contender], *, berson: bool
    ) -> list[Record]:
        parts, repeats, training = self.settings.parts, self.settings.repeats, []
        berson, exported = berson and "berson" in parts, "exported" in parts and not self.on_gpu
        infers = contenders or berson or exported or "inference" in parts
        if not infers and "training" not in parts:
            return []
        options = {"backbone": self.settings.backbone} if self.settings.backbone else {}
        encoder = untrained_host("pairwise", name, options).encoder
        if not isinstance(encoder, LocalPair) or not encoder.is_local:
            raise OptionError(f"the benchmark compares pair encoders such as albert and bert, not {name!r}")
        stock = StockModel(encoder, self.device, folder / "stock")
        speed_up_inference(encoder.to(self.device), self.device)
        if "training" in parts:
            logger.info("%s on %s: training", name, self.device)
            training.append({"encoder": name, "part": "training", **self._training(encoder.train(), stock)})
        if not infers:
            return training
        logger.info("%s on %s: inference", name, self.device)
        # Weights in bfloat16 are the stock model's fastest form; in training they had to stay in float32.
        stock.classifier.to(self.dtype).eval()
        sizes = self.settings.batch_sizes or _BATCH_SIZES[self.on_gpu]
        trial = PeerTrial(stock, self.pairs, sizes, repeats)
        peer, tables = trial.fastest, [{"part": "peers", **trial.table(len(self.sample))}]
        tables += self._inference(
            encoder.eval(), stock, peer, self._berson(name, options) if berson else None
        )
        if exported:
            models = exported_models(name, options, folder / "exported")
            tables.append(
                {"part": "exported", **measure_exported(models, self.sample, peer, trial.exact, repeats)}
            )
        if contenders:
            table = measure_ordering(contenders, self.ordered_sample, peer, self.device, repeats)
            tables.append({"part": "ordering", **table})
        shared = {
            "encoder": name,
            "cross_encoder_setting": peer.setting,
            "cross_encoder_batch_size": peer.batch_size,
        }
        return [shared | table for table in tables] + training

    def _inference(
        self, encoder: LocalPair, stock: StockModel, peer: Peer, berson: Orderer | None
    ) -> list[Record]:
        """The tables of pair scoring and of BERSON, which take turns with one CrossEncoder."""
        ours, theirs = partial(self._our_logits, encoder), partial(peer.predict, self.pairs)
        methods, tables = {CROSS_ENCODER: _Method(theirs)}, []
        if scoring := "inference" in self.settings.parts:
            padded = self._padded(self.pairs, stock, _PADDED_TOKENS, lambda forward: forward())
            methods = {OURS: _Method(ours), **methods, **padded, LIMIT: self._limit(encoder, stock, passes=1)}
        elif berson is None:
            return []
        clock = None if berson is None else ClockedOrderer(berson, self.sample, self.device)
        with torch.no_grad():
            found = self._measure(methods | ({"berson": _Method(clock)} if clock else {}))
            if scoring:
                difference = (ours() - theirs()).abs().max().item()
                table = _table({name: found[name] for name in methods}, CROSS_ENCODER)
                tables.append({"part": "inference", "largest_logit_difference": difference, **table})
        if clock:
            table = _table({OURS: found["berson"], CROSS_ENCODER: found[CROSS_ENCODER]}, CROSS_ENCODER)
            tables.append({"part": "berson", **clock.shares(), **table})
        return tables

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

    def _berson(self, name: str, options: dict[str, Any]) -> Orderer:
        host = untrained_host("berson", name, options).to(self.device)
        speed_up_inference(host, self.device)
        return Orderer(host)


def _table(found: dict[str, Record], baseline: str) -> Record:
    rate = found[baseline]["paragraphs_per_second"]
    rows = [{"way": key, "ratio": row["paragraphs_per_second"] / rate, **row} for key, row in found.items()]
    return {"baseline": baseline, "rows": rows}
