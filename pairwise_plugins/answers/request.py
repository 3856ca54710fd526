"""What can be asked about each paragraph, and the answer. `Orderer` and the commands pass requests on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import tee
from numbers import Real
from typing import Any

from pairwise_plugins.answers.abstention import least_changed
from pairwise_plugins.answers.coherence import coherence, insertion
from pairwise_plugins.answers.confidence import Confidence
from pairwise_plugins.answers.constraints import Constraints, requirements
from pairwise_plugins.answers.objectives import objective_of
from pairwise_plugins.answers.results import Alternative, Answer, Coherence, Link, Ordering, inserted
from pairwise_plugins.answers.scoring import (
    BATCH_SIZE,
    Model,
    OnBatch,
    check_paragraph,
    scored,
    scored_batches,
)
from pairwise_plugins.answers.search import search_batch
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.data.rows.sources import with_sources
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.decoders.base import check_width
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Scorer, Scores, capabilities_of
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.text.labels import as_exercise
from pairwise_plugins.text.limits import MAX_ALTERNATIVE_SENTENCES, MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike, Word
from pairwise_plugins.text.units import read_texts


@dataclass(frozen=True)
class Request:
    """What to find out about every paragraph. `Orderer.order` and `Orderer.insert` describe the fields.

    With `constraints` at None, those of records are ignored too. `source_field` and `position_field` name
    fields of the items. With `exercise`, only labelled sentences count, and every answer has labels.
    """

    constraints: Constraints | None = field(default_factory=Constraints)
    decoder: Decoder | None = None
    confidence: bool = False
    top_k: int = 1
    new_sentence: str | None = None
    explain: bool = False
    pair_probabilities: bool = True
    batch_size: int = BATCH_SIZE
    min_confidence: float | None = None
    unit: str = "sentence"
    language: str | None = None
    source_field: str | None = None
    position_field: str | None = None
    exercise: bool = False

    def __post_init__(self) -> None:
        check_width("top_k", self.top_k)
        least: object = self.min_confidence
        if least is not None and (
            isinstance(least, bool) or not isinstance(least, Real) or not 0 <= float(least) <= 1
        ):
            raise OptionError(f"min_confidence must be a probability from 0 to 1, not {least!r:.40}")
        if least is not None and self.new_sentence is not None:
            raise OptionError("an insertion has no order to keep, so it takes no min_confidence")
        if self.position_field is not None and self.source_field is None:
            raise OptionError("positions count within a source, so name the field of the sources too")

    def check(self, paragraph: Paragraph, decoder: Decoder) -> None:
        """Refuse, with no model, a paragraph that cannot be answered."""
        paragraph = self._prepared(paragraph)
        check_paragraph(self._extended(paragraph), decoder, self.constraints)
        if self.new_sentence is None:
            self._check_top_k(len(paragraph))

    def answers(
        self, model: Model, paragraphs: Iterable[ParagraphLike], on_batch: OnBatch = None
    ) -> Iterator[Answer]:
        """Answer lazily, in input order. Each paragraph is scored once, and searched at most once."""
        read = map(self._prepared, read_texts(paragraphs, self.unit, self.language))
        if self.new_sentence is None:
            decoder = self.decoder or model.decoder
            batches = scored_batches(model, read, decoder, self.constraints, self.batch_size, on_batch)
            return (
                self._ordered(model, *pair, order)
                for batch in batches
                for pair, order in zip(batch, search_batch(batch, decoder), strict=True)
            )
        asked, texts = tee(read)
        found = scored(model, map(self._extended, asked), None, None, self.batch_size, on_batch)
        return (self._inserted(model, *pair, text) for pair, text in zip(found, texts, strict=True))

    def orderings(
        self, model: Model, paragraphs: Iterable[ParagraphLike], on_batch: OnBatch = None
    ) -> Iterator[Ordering]:
        """The ordering of each of `answers`."""
        return (answer.ordering for answer in self.answers(model, paragraphs, on_batch))

    def _check_top_k(self, sentences: int) -> None:
        if self.top_k * sentences > MAX_ALTERNATIVE_SENTENCES:
            raise InputError(
                f"top_k is {self.top_k:,}, and the limit for a paragraph of {sentences:,} sentences is "
                f"{MAX_ALTERNATIVE_SENTENCES // sentences:,}"
            )

    def _prepared(self, paragraph: Paragraph) -> Paragraph:
        if self.source_field is not None:
            paragraph = with_sources(paragraph, self.source_field, self.position_field)
        return as_exercise(paragraph, self.language) if self.exercise else paragraph

    def _extended(self, paragraph: Paragraph) -> Paragraph:
        if self.new_sentence is None:
            return paragraph
        return Paragraph((*paragraph.sentences, self.new_sentence), paragraph.id)

    def _ordered(self, model: Model, slots: Slots, scores: Scores, order: list[int]) -> Answer:
        self._check_top_k(len(slots.given))
        ordering = self._ordering(slots, scores, slots.restore(order))
        least = self.min_confidence
        is_rated = self.confidence or self.top_k > 1 or least is not None
        objective = objective_of(scores, slots) if is_rated else None
        if objective is not None:
            confidence = Confidence(objective, slots, order, temperature(model, slots))
            if least is not None and confidence.probability < least and slots.texts.any():
                declined = _alternative(slots, ordering.indices, confidence.probability)
                kept = least_changed(slots, self.constraints)
                ordering = replace(self._ordering(slots, scores, kept), abstained=True, declined=declined)
                # The figures are always of the order that is returned.
                confidence = Confidence(
                    objective, slots, slots.given_order()[kept].tolist(), temperature(model, slots)
                )
            others = [(slots.restore(other), chance) for other, chance in confidence.others(self.top_k - 1)]
            ranked = [(ordering.indices, confidence.probability), *others]
            ordering = replace(
                ordering,
                probability=confidence.probability,
                sentence_confidence=confidence.by_position(),
                alternatives=[_alternative(slots, *one) for one in ranked],
                confidence_kind=confidence.kind,
                calibrated=model.calibration is not None,
            )
        elif least is not None:
            raise OptionError("this model gives only an order and no probability, so it cannot abstain")
        return Answer(ordering, self._explanation(model, slots.given, ordering), lettered=self.exercise)

    def _inserted(self, model: Model, slots: Slots, scores: Scores, text: Paragraph) -> Answer:
        found = insertion(scores, slots, temperature(model, slots), model.calibration is not None)
        found = replace(found, given=text)
        ordering = replace(inserted(found, self.top_k), pair_probabilities=self._matrix(slots, scores))
        return Answer(ordering, self._explanation(model, slots.given, ordering), found)

    def _matrix(self, slots: Slots, scores: Scores) -> Floats | None:
        return slots.restore_matrix(scores.pair_probabilities) if self.pair_probabilities else None

    def _ordering(self, slots: Slots, scores: Scores, indices: list[int]) -> Ordering:
        given = slots.given
        return Ordering(
            indices,
            [given.sentences[index] for index in indices],
            given.id,
            scores.truncated,
            self._matrix(slots, scores),
            annotations=given.annotations,
            mostly_unknown=scores.mostly_unknown,
            other_language=scores.other_language,
            min_confidence=self.min_confidence,
            given=given,
        )

    def _explanation(self, model: Model, given: Paragraph, ordering: Ordering) -> list[list[Link]] | None:
        return explanation(model.scorer, _rearranged(given, ordering.indices), 3) if self.explain else None


def ratings(
    model: Model,
    paragraphs: Iterable[ParagraphLike],
    batch_size: int = BATCH_SIZE,
    on_batch: OnBatch = None,
    *,
    unit: str = "sentence",
    language: str | None = None,
) -> Iterator[Coherence]:
    """Rate each paragraph in its given order, lazily."""
    decoder, read = create_decoder("auto"), read_texts(paragraphs, unit, language)
    return (
        replace(
            coherence(scores, slots, decoder, temperature(model, slots), model.calibration is not None),
            given=slots.given,
        )
        for slots, scores in scored(model, read, decoder, None, batch_size, on_batch)
    )


def explanation(host: Scorer, paragraph: Paragraph, top: int) -> list[list[Link]]:
    """For each sentence in the given order, the `top` pairs of features that link it to the one before."""
    if not capabilities_of(host).explanations:
        raise OptionError("this model cannot explain an order; one trained with --host lapata can")
    slots = Slots(paragraph)
    shown = _rearranged(slots.shown, slots.given_order())
    return list(host.explain(shown, top)) if len(paragraph) else []  # type: ignore[attr-defined]


def _rearranged(paragraph: Paragraph, order: Sequence[int] | Indices) -> Paragraph:
    parses = paragraph.parses and tuple(paragraph.parses[index] for index in order)
    return Paragraph(tuple(paragraph.sentences[index] for index in order), paragraph.id, parses=parses)


def temperature(model: Model, slots: Slots) -> float:
    """What the model's calibration divides this paragraph's log-weights by."""
    return 1.0 if model.calibration is None else model.calibration.temperature(len(slots.shown))


def _alternative(slots: Slots, indices: list[int], probability: float) -> Alternative:
    return Alternative(indices, [slots.given.sentences[index] for index in indices], probability)


def check_mergeable(paragraph: Paragraph) -> None:
    """Refuse a record whose own constraints would be lost."""
    if requirements(paragraph, Constraints()) is not None:
        raise InputError('--merge takes no "constraints" from records; give them as flags')


def merged(paragraphs: Iterable[Paragraph]) -> tuple[Paragraph, list[int]]:
    """One paragraph of all the sentences, and the number of each one's source."""
    sentences: list[str] = []
    parses: list[tuple[Word, ...]] = []
    sources: list[int] = []
    records = []
    items: list[Mapping[str, Any]] = []
    for number, part in enumerate(paragraphs):
        indices = list(range(len(sources), len(sources) + len(part)))
        records.append({"id": part.id, "indices": indices, "fields": dict(part.annotations)})
        sentences += part.sentences
        items += part.items or ({"text": sentence} for sentence in part.sentences)
        parses += part.parses or ()
        sources += [number] * len(part)
        if len(sources) > MAX_SENTENCES:
            raise InputError(
                f"--merge would make a text of more than the limit of {MAX_SENTENCES:,} sentences"
            )
    complete = tuple(parses) if len(parses) == len(sentences) else None
    own = tuple(items) if any(len(item) > 1 for item in items) else None
    return Paragraph(tuple(sentences), "merged", {"merged": records}, complete, items=own), sources
