"""One LoRA training step of the shipped models' architecture on the CPU, in each precision that it has."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch

from pairwise_plugins.backbones.backbone import Backbone, named_backbones
from pairwise_plugins.backbones.int8 import int8_applies
from pairwise_plugins.benchmark import measures
from pairwise_plugins.benchmark.settings import Settings
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import TrainingExample, training_example
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.model import build_host, build_optimizer

_CPU = torch.device("cpu")
_RANK, _MAX_SENTENCES, _BATCH_WORDS = 16, 20, 400
#: Each method's floating-point type, which is also that of the plain products that it is compared with.
_DTYPES = {
    "float32": torch.float32,
    "int8": torch.float32,
    "bfloat16": torch.bfloat16,
    "int8+bfloat16": torch.bfloat16,
}
# Frozen weights get no gradient, so the backward pass has only one product for each one forward.
# Integer products are compared with a floating-point rate, so their share of it can exceed 100%.
_PASSES = 2


def measure_lora_step(paragraphs: Iterable[Paragraph], settings: Settings) -> dict[str, Any]:
    """Time the same step by each method, taking turns with plain matrix products."""
    batch = _batch(paragraphs, settings.paragraphs)
    steps = {method: _Step(method, batch, settings.backbone) for method in _methods()}
    tokens, config = steps["float32"].count_tokens(), steps["float32"].backbone.model.config
    dtypes = dict.fromkeys(_DTYPES[method] for method in steps)
    products = {str(dtype): measures.matrix_products(config, _CPU, dtype) for dtype in dtypes}
    works: dict[str, measures.Work] = {**steps, **{name: work for name, (work, _) in products.items()}}
    for work in works.values():
        work()  # a warm-up, in which int8 also rounds its weights
    found = measures.take_turns(works, _CPU, settings.repeats)
    rows = []
    for method in steps:
        rate, reference = tokens / found[method]["median"], str(_DTYPES[method])
        matrix_rate = products[reference][1] / found[reference]["median"]
        rows.append(
            {
                "method": method,
                "tokens_per_second": rate,
                "ratio": found["float32"]["median"] / found[method]["median"],
                "matrix_rate": matrix_rate,
                "share_of_matrix_rate": rate * _PASSES * measures.operations_per_token(config) / matrix_rate,
                **found[method],
            }
        )
    return {
        "hardware": hardware(_CPU),
        "threads": torch.get_num_threads(),
        "backbone": steps["float32"].backbone.name,
        "rank": _RANK,
        "paragraphs": len(batch),
        "tokens": tokens,
        "rows": rows,
    }


def _methods() -> list[str]:
    """Those that this CPU has instructions for."""
    usable = {"float32": True, "int8": int8_applies("cpu"), "bfloat16": measures.has_bfloat16(_CPU)}
    return [method for method in _DTYPES if all(usable[part] for part in method.split("+"))]


def _batch(paragraphs: Iterable[Paragraph], count: int | None) -> list[TrainingExample]:
    batch, words = [], 0
    for index, paragraph in enumerate(paragraphs):
        batch.append(training_example(paragraph, max_sentences=_MAX_SENTENCES, seed=0, epoch=0, index=index))
        words += len(" ".join(batch[-1].sentences).split())
        if len(batch) == count or (count is None and words >= _BATCH_WORDS):
            break
    if not batch:
        raise InputError("the benchmark needs a paragraph of at least two sentences")
    return batch


class _Step:
    """A model and its optimiser as `pairwise train` builds them. Each call makes one update."""

    def __init__(self, method: str, batch: list[TrainingExample], backbone: str | None) -> None:
        model: dict[str, Any] = {"host": "crf", "encoder": "joint", "backbone": backbone, "lora_rank": _RANK}
        config = TrainingConfig(train="unread", output="unwritten", int8="int8" in method, **model)
        self.host, self.batch = build_host(config), batch
        self.optimizer = build_optimizer(self.host, config)
        self.autocast = partial(torch.autocast, "cpu", torch.bfloat16, enabled="bfloat16" in method)
        self.backbone: Backbone = named_backbones(self.host)[0][1]
        if self.backbone.model.config.model_type not in ("bert", "albert"):
            raise OptionError(f"the benchmark needs a BERT or an ALBERT, and {self.backbone.name} is neither")

    def __call__(self) -> None:
        with self.autocast():
            losses, _ = self.host(self.batch)
        losses.mean().backward()
        torch.nn.utils.clip_grad_norm_(self.host.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()

    def count_tokens(self) -> int:
        """How many tokens the backbone reads in a step, without padding."""
        counts = []

        def count(_: object, inputs: Any) -> None:
            counts.append(int(inputs[0].attention_mask.sum()))

        with self.backbone.register_forward_pre_hook(count), torch.no_grad():
            self.host(self.batch)
        return sum(counts)
