"""From paragraphs to their scores: checks, batches, and one pass of the host."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Protocol, TypeVar

import numpy as np

from pairwise_plugins.answers.constraints import Constraints, Requirements, requirements
from pairwise_plugins.answers.results import Result
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.answers.unrelated import Verdict, raw_probabilities, verdict
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoints.catalog import PretrainedModel
from pairwise_plugins.data.batches import prediction_batches
from pairwise_plugins.decoders.base import Decoder
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Scorer, Scores, capabilities_of
from pairwise_plugins.reading.units import check_many
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.language import other_language
from pairwise_plugins.text.limits import check_limits
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike, as_paragraph

# Enough to fill a GPU; `prediction_batches` cuts a batch of long paragraphs short.
BATCH_SIZE = 256
OnBatch = Callable[[list[Scores]], None] | None
AnySlots = TypeVar("AnySlots", bound=Slots)
Answer = TypeVar("Answer", bound=Result)


class Model(Protocol):
    """What this layer needs of an `Orderer`."""

    decoder: Decoder

    @property
    def scorer(self) -> Scorer: ...

    @property
    def calibration(self) -> Calibration | None: ...

    @property
    def signature_name(self) -> str | None: ...

    @property
    def catalog_entry(self) -> PretrainedModel | None: ...


def scored(
    model: Model,
    paragraphs: Iterable[ParagraphLike],
    decoder: Decoder | None,
    constraints: Constraints | None = None,
    batch_size: int = BATCH_SIZE,
    on_batch: OnBatch = None,
) -> Iterator[tuple[Slots, Scores]]:
    """Each paragraph's scores, lazily, once it is known that `decoder` can search them.

    `decoder` is None if there is no search. With `constraints` at None, those of records are ignored too.
    """
    check_many(paragraphs)
    slots = (Slots(one, check_paragraph(one, decoder, constraints)) for one in map(as_paragraph, paragraphs))
    return chain.from_iterable(scored_batches(model, slots, decoder, batch_size, on_batch))


def scored_batches(
    model: Model,
    paragraphs: Iterable[AnySlots],
    decoder: Decoder | None,
    batch_size: int,
    on_batch: OnBatch,
) -> Iterator[list[tuple[AnySlots, Scores]]]:
    """`scored`, a batch at a time, for paragraphs that have been checked."""
    check_count("batch_size", batch_size)
    if decoder is not None:
        decoder.check_model(has_pair_probabilities=capabilities_of(model.scorer).pair_probabilities)
    only_english = model.catalog_entry is not None and model.catalog_entry.languages == ("en",)
    waiting: deque[AnySlots] = deque()

    def given() -> Iterator[Paragraph]:
        for slots in paragraphs:
            waiting.append(slots)
            yield slots.given

    def results() -> Iterator[list[tuple[AnySlots, Scores]]]:
        for batch in prediction_batches(given(), batch_size):
            group = [waiting.popleft() for _ in batch]
            shown = [slots.shown for slots in group if len(slots.shown) > 1]
            if not reads_context(model.scorer):
                shown = [text if text.context is None else replace(text, context=None) for text in shown]
            read = model.scorer.score_paragraphs(shown) if shown else []
            if only_english:
                languages = (other_language(text.sentences) for text in shown)
                read = [
                    replace(one, other_language=language) if language else one
                    for one, language in zip(read, languages, strict=True)
                ]
            found = iter(read)
            scores = [next(found) if len(slots.shown) > 1 else _trivial(len(slots.shown)) for slots in group]
            if on_batch is not None:
                on_batch(scores)
            yield list(zip(group, scores, strict=True))

    return results()


def reads_context(scorer: Scorer) -> bool:
    """What the scorer declares; False if it declares nothing."""
    return bool(getattr(scorer, "reads_context", False))


def is_unread(model: Model, text: Paragraph | None) -> bool:
    """Whether `text` was given a context that the model does not read. A mere heading does not count."""
    return text is not None and bool(text.explicit_context) and not reads_context(model.scorer)


def noting_context(model: Model, results: Iterator[Answer]) -> Iterator[Answer]:
    """`results`, each with `unread_context` set if it was given a context in vain."""
    for result in results:
        yield replace(result, unread_context=True) if is_unread(model, result.given) else result


def verdict_of(model: Model, scores: Scores, slots: Slots) -> Verdict | None:
    """Which of a paragraph's sentences do not belong; None if the model has not judged that."""
    raw = raw_probabilities(scores, slots)
    has_context = bool(slots.shown.context) and reads_context(model.scorer)
    return None if raw is None else verdict(raw, model.calibration, has_context=has_context)


def check_paragraph(
    paragraph: Paragraph, decoder: Decoder | None = None, constraints: Constraints | None = None
) -> Requirements | None:
    """Refuse what cannot be answered, by the paragraph's id, or else return what its constraints demand."""
    try:
        check_limits(paragraph)
        if decoder is not None:
            decoder.check_size(len(paragraph))
        demands = None if constraints is None else requirements(paragraph, constraints)
        if demands is not None and decoder is not None:
            check_takes_constraints(decoder)
    except (InputError, OptionError) as error:
        if paragraph.id is None:
            raise
        raise type(error)(f"paragraph {paragraph.id!r}: {error}") from None
    return demands


def check_takes_constraints(decoder: Decoder) -> None:
    """Refuse a decoder that would ignore constraints."""
    if not decoder.takes_constraints:
        raise OptionError(f"{decoder.label} takes no constraints; use auto")


def _trivial(count: int) -> Scores:
    return Scores(np.full((count, count), 0.5), OrderScores(first=np.zeros(count)))
