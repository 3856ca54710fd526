"""How long a run would take on this machine, from a few timed steps. Nothing is written."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TypeVar

from pairwise_plugins import registry
from pairwise_plugins.answers.request import Request
from pairwise_plugins.data import Paragraph
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.corpora import load_split
from pairwise_plugins.training.loop import Trainer, Window
from pairwise_plugins.training.processes import accelerated
from pairwise_plugins.training.validation import validate

# A measurement ends with whichever of these comes first.
_ENOUGH_SECONDS = 4
_ENOUGH_BATCHES = 8
_CANDIDATE_STEPS = 250
_PARAGRAPHS_A_BATCH = 4

Batch = TypeVar("Batch")


def estimate_seconds(config: TrainingConfig, test: Sequence[Paragraph]) -> tuple[float, float]:
    """The seconds for what is left of a neural run, and those for then ordering one paragraph of `test`.

    The run is taken to spend its whole budget. Loading and saving are not counted.
    """
    training, validation = load_split(config, "train"), load_split(config, "validation")
    with accelerated(config) as accelerator:
        trainer = Trainer(config, accelerator, training, validation, registry.create_decoder(config.decoder))
        schedule, done, spent = trainer.schedule, trainer.progress.step, trainer.progress.seconds
        steps = 0.0
        seconds = 0.0
        if not trainer.is_finished():
            windows = list(islice(trainer.windows(), _CANDIDATE_STEPS))
            a_step = _seconds_a_batch(trainer.trial_step, windows, _window_size)
            steps = (schedule.total_steps or math.inf) - done
            if config.max_minutes:
                steps = min(steps, (60 * config.max_minutes - spent) / a_step)
            seconds = steps * a_step
        if steps and validation.paragraphs:
            a_paragraph = _seconds_a_paragraph(
                lambda batch: validate(trainer.orderer, batch, accelerator), validation.paragraphs
            )
            seconds += math.ceil(steps / schedule.validate_every) * len(validation.paragraphs) * a_paragraph
        request = Request(constraints=None)
        return seconds, _seconds_a_paragraph(lambda batch: [*request.orderings(trainer.orderer, batch)], test)


def _seconds_a_paragraph(work: Callable[[list[Paragraph]], object], paragraphs: Sequence[Paragraph]) -> float:
    size = min(_PARAGRAPHS_A_BATCH, len(paragraphs))
    batches = [list(paragraphs[at : at + size]) for at in range(0, len(paragraphs) - size + 1, size)]
    return _seconds_a_batch(work, batches, lambda batch: sum(_size(one.sentences) for one in batch)) / size


def _seconds_a_batch(
    work: Callable[[Batch], object], batches: Sequence[Batch], size: Callable[[Batch], int]
) -> float:
    """The mean time of `work`. A few random batches would be far off, so those of average size are timed."""
    work(min(batches, key=size))  # the first call also allocates memory and chooses kernels
    mean = sum(map(size, batches)) / len(batches)
    started, count = time.perf_counter(), 0
    for batch in sorted(batches, key=lambda batch: abs(size(batch) - mean))[:_ENOUGH_BATCHES]:
        work(batch)
        count += 1
        if time.perf_counter() - started >= _ENOUGH_SECONDS:
            break
    return (time.perf_counter() - started) / count


def _window_size(window: Window) -> int:
    return sum(_size(example.sentences) for batch in window for example in batch)


def _size(sentences: Sequence[str]) -> int:
    """A pair encoder reads each sentence once for every other."""
    return len(sentences) * sum(map(len, sentences))
