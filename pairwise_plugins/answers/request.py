"""What can be asked about each paragraph, and the answer. `Orderer` and the commands pass requests on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import tee
from numbers import Real

import numpy as np

from pairwise_plugins.answers.abstention import least_changed
from pairwise_plugins.answers.choices import Choices, check_choices
from pairwise_plugins.answers.coherence import insertion
from pairwise_plugins.answers.confidence import Confidence
from pairwise_plugins.answers.constraints import Constraints, Requirements
from pairwise_plugins.answers.dates import DATES, dating, following_dates, pairs_mended
from pairwise_plugins.answers.dropping import Rest, without_duplicates, without_unrelated
from pairwise_plugins.answers.groups import by_text, demands_by_group, groups_of, joined_ordering
from pairwise_plugins.answers.objectives import objective_of
from pairwise_plugins.answers.results import Alternative, Insertion, Link, Ordering, result_fields
from pairwise_plugins.answers.scoring import (
    BATCH_SIZE,
    Model,
    OnBatch,
    check_paragraph,
    check_takes_constraints,
    noting_context,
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
from pairwise_plugins.reading.units import as_exercise, read_texts
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.limits import MAX_ALTERNATIVE_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike


@dataclass(frozen=True)
class Request:
    """What to find out about every paragraph. `Orderer.order` and `Orderer.insert` describe the fields.

    With `constraints` at None, those of records are ignored too. `source_field` and `position_field` name
    fields of the items. With `exercise`, only labelled sentences count, and every answer has labels.
    `dates` is off unless it is set, since an evaluation must measure the model alone.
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
    unit: str | None = None
    language: str | None = None
    source_field: str | None = None
    position_field: str | None = None
    exercise: bool = False
    drop_unrelated: bool = False
    drop_duplicates: bool = False
    context: str | None = None
    dates: str = "off"

    def __post_init__(self) -> None:
        check_width("top_k", self.top_k)
        check_choice("dates", self.dates, DATES)
        least: object = self.min_confidence
        if least is not None and (
            isinstance(least, bool) or not isinstance(least, Real) or not 0 <= float(least) <= 1
        ):
            raise OptionError(f"min_confidence must be a probability from 0 to 1, not {least!r:.40}")
        if least is not None and self.new_sentence is not None:
            raise OptionError("an insertion has no order to keep, so it takes no min_confidence")
        if self._may_drop and self.new_sentence is not None:
            raise OptionError("an insertion keeps the text as it is, so it drops nothing")
        if self.position_field is not None and self.source_field is None:
            raise OptionError("positions count within a source, so name the field of the sources too")

    def check(self, paragraph: Paragraph, decoder: Decoder) -> None:
        """Refuse, with no model, a paragraph that cannot be answered."""
        paragraph = self._prepared(paragraph)
        if self.new_sentence is None:
            self._checked_groups(paragraph, decoder)
        else:
            check_paragraph(self._extended(paragraph), decoder, self.constraints)

    def orderings(
        self, model: Model, paragraphs: Iterable[ParagraphLike], on_batch: OnBatch = None
    ) -> Iterator[Ordering]:
        """Answer lazily, in input order. A paragraph or list is scored again only if it loses a sentence."""
        texts = map(self._prepared, read_texts(paragraphs, self.unit, self.language, self.context))
        if self.new_sentence is not None:
            asked, given = tee(texts)
            found = scored(model, map(self._extended, asked), None, None, self.batch_size, on_batch)
            placed = (self._inserted(model, *pair, text) for pair, text in zip(found, given, strict=True))
            return noting_context(model, placed)
        decoder = self.decoder or model.decoder

        def split(text: Paragraph) -> list[Slots]:
            return [Slots(group, demands) for group, demands in self._checked_groups(text, decoder)]

        def order(groups: Iterator[Slots]) -> Iterator[Ordering]:
            batches = scored_batches(model, groups, decoder, self.batch_size, on_batch)
            return (ordering for batch in batches for ordering in self._searched(model, decoder, batch))

        answer = partial(self._order_the_rest, model, decoder, on_batch) if self._may_drop else order
        return noting_context(
            model, by_text(texts, split, answer, partial(joined_ordering, top_k=self.top_k))
        )

    def allowed_by_dates(self, text: Paragraph, order: Sequence[int], decoder: Decoder) -> bool:
        """Whether `order` follows the dates of `text`, as far as the constraints let an answer do so."""
        places, start = np.argsort(order), 0
        for group, demands in self._checked_groups(self._prepared(text), decoder):
            precedes = following_dates(Slots(group, demands), self.dates, decoder)[1].precedes
            own, start = places[start : start + len(group)], start + len(group)
            if precedes is not None and (precedes & (own[:, None] > own)).any():
                return False
        return True

    @property
    def _may_drop(self) -> bool:
        return self.drop_unrelated or self.drop_duplicates

    def _order_the_rest(
        self, model: Model, decoder: Decoder, on_batch: OnBatch, groups: Iterator[Slots]
    ) -> Iterator[Ordering]:
        # Duplicates go first, or two copies of an unrelated sentence would vouch for each other.
        rests = (without_duplicates(one) if self.drop_duplicates else Rest(one, []) for one in groups)
        if self.drop_unrelated:
            batches = scored_batches(model, rests, decoder, self.batch_size, None)
            batches = without_unrelated(model, batches, on_batch)
        else:
            batches = scored_batches(model, rests, decoder, self.batch_size, on_batch)
        return (
            rest.in_whole(ordering)
            for batch in batches
            for (rest, _), ordering in zip(batch, self._searched(model, decoder, batch), strict=True)
        )

    def _searched(
        self, model: Model, decoder: Decoder, batch: Sequence[tuple[Slots, Scores]]
    ) -> Iterator[Ordering]:
        dated = [following_dates(slots, self.dates, decoder) for slots, _ in batch]
        bound = [(slots, scores) for (slots, _), (_, scores) in zip(dated, batch, strict=True)]
        for pair, (_, dates), best in zip(bound, dated, search_batch(bound, decoder), strict=True):
            yield dates.shown_in(self._ordered(model, *pair, best))

    def _checked_groups(
        self, text: Paragraph, decoder: Decoder
    ) -> list[tuple[Paragraph, Requirements | None]]:
        """The groups of `text`, each with what the constraints demand of it."""
        self._check_top_k(len(text))
        if self.exercise and len(text) < 2:  # a note on the sheet, which the constraints are not meant for
            return [(text, check_paragraph(text, decoder))]
        groups = groups_of(text)
        if len(groups) == 1:
            demands = check_paragraph(text, decoder, self.constraints)
        else:
            demands = check_paragraph(text, None, self.constraints)
            for group in groups:
                check_paragraph(group, decoder)
            if demands is not None:
                check_takes_constraints(decoder)
        checked = list(zip(groups, demands_by_group(groups, demands), strict=True))
        for group, own in checked:
            check_choices(group, own)
        return checked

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
        return Paragraph((*paragraph.sentences, self.new_sentence), paragraph.id, context=paragraph.context)

    def _ordered(self, model: Model, slots: Slots, scores: Scores, order: list[int]) -> Ordering:
        ordering = self._ordering(slots, scores, slots.restore(order))
        if slots.given.choices:
            ordering = self._chosen(model, slots, scores)
        # Running text in which nothing could move would otherwise boast of certainty.
        elif self._wants_confidence and (len(order) > 1 or slots.given.document is None):
            ordering = self._rated(model, slots, scores, order, ordering)
        if self.explain:
            ordering = replace(ordering, explanation=self._explanation(model, slots.given, ordering))
        return ordering

    @property
    def _wants_confidence(self) -> bool:
        return self.confidence or self.top_k > 1 or self.min_confidence is not None

    def _chosen(self, model: Model, slots: Slots, scores: Scores) -> Ordering:
        """The answer to a multiple-choice exercise. Its figures assume that one of the choices is right."""
        objective = objective_of(scores, slots)
        if objective is None:
            raise OptionError("this model gives only an order and no probability, so it cannot weigh choices")
        choices = Choices(objective, slots, temperature(model, slots))
        best = choices.ranked[0]
        if self.min_confidence is not None and best.probability < self.min_confidence:
            declined = _alternative(slots, best.indices, best.probability)
            ordering = replace(
                self._ordering(slots, scores, least_changed(slots)), abstained=True, declined=declined
            )
        else:
            ordering = replace(self._ordering(slots, scores, best.indices), choice=best)
        ordering = replace(ordering, choices=choices.rated, calibrated=model.calibration is not None)
        if not self._wants_confidence:
            return ordering
        indices, probability = ordering.indices, choices.probability(ordering.indices)
        ranked = [
            (indices, probability),
            *((one.indices, one.probability) for one in choices.others(indices)),
        ]
        return replace(
            ordering,
            probability=probability,
            sentence_confidence=choices.by_position(indices),
            alternatives=[_alternative(slots, *one) for one in ranked[: self.top_k]],
            confidence_kind="exact" if objective.is_own else "approximate",
        )

    def _rated(
        self, model: Model, slots: Slots, scores: Scores, order: list[int], ordering: Ordering
    ) -> Ordering:
        least, objective = self.min_confidence, objective_of(scores, slots)
        if objective is None:
            if least is not None:
                raise OptionError("this model gives only an order and no probability, so it cannot abstain")
            return ordering
        confidence = Confidence(objective, slots, order, temperature(model, slots))
        if least is not None and confidence.probability < least and slots.texts.any():
            declined = _alternative(slots, ordering.indices, confidence.probability)
            kept = least_changed(slots)
            ordering = replace(self._ordering(slots, scores, kept), abstained=True, declined=declined)
            # The figures are always of the order that is returned.
            order = slots.given_order()[kept].tolist()
            confidence = Confidence(objective, slots, order, temperature(model, slots))
        others = [(slots.restore(other), chance) for other, chance in confidence.others(self.top_k - 1)]
        ranked = [(ordering.indices, confidence.probability), *others]
        return replace(
            ordering,
            probability=confidence.probability,
            sentence_confidence=confidence.by_position(),
            alternatives=[_alternative(slots, *one) for one in ranked],
            confidence_kind=confidence.kind,
            calibrated=model.calibration is not None,
        )

    def _inserted(self, model: Model, slots: Slots, scores: Scores, text: Paragraph) -> Insertion:
        calibrated = model.calibration is not None
        dates, allowed = dating(slots.given, self.dates), None
        if dates.precedes is not None:
            mended = pairs_mended(dates.precedes)[-1]
            allowed = mended == mended.max()
        found = insertion(scores, slots, text, temperature(model, slots), calibrated, self.top_k, allowed)
        found = dates.shown_in(found)
        links = self._explanation(model, slots.given, found)
        return replace(found, pair_probabilities=self._matrix(slots, scores), explanation=links)

    def _matrix(self, slots: Slots, scores: Scores) -> Floats | None:
        return slots.restore_matrix(scores.pair_probabilities) if self.pair_probabilities else None

    def _ordering(self, slots: Slots, scores: Scores, indices: list[int]) -> Ordering:
        given = slots.given
        return Ordering(
            indices,
            [given.sentences[index] for index in indices],
            given.id,
            self._matrix(slots, scores),
            min_confidence=self.min_confidence,
            is_exercise=self.exercise,
            **result_fields(given, scores),
        )

    def _explanation(self, model: Model, given: Paragraph, ordering: Ordering) -> list[list[Link]] | None:
        return explanation(model.scorer, _rearranged(given, ordering.indices), 3) if self.explain else None


def explanation(host: Scorer, paragraph: Paragraph, top: int) -> list[list[Link]]:
    """For each sentence in the given order, the `top` pairs of features that link it to the one before."""
    if not capabilities_of(host).explanations:
        raise OptionError(
            f"this model cannot explain an order; one trained with {spell('host', 'lapata')} can"
        )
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
