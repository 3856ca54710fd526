"""What can be asked about each paragraph, and the answer. `Orderer` and the commands pass requests on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import tee

from pairwise_plugins.answers.coherence import coherence, insertion
from pairwise_plugins.answers.confidence import Confidence
from pairwise_plugins.answers.constraints import Constraints, requirements
from pairwise_plugins.answers.objectives import objective_of
from pairwise_plugins.answers.results import Alternative, Answer, Coherence, Link, Ordering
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
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Indices
from pairwise_plugins.decoders.base import check_width
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Host, Scores, capabilities_of
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.text.limits import MAX_ALTERNATIVE_SENTENCES, MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike, Word, as_paragraph


@dataclass(frozen=True)
class Request:
    """What to find out about every paragraph. `Orderer.order` and `Orderer.insert` describe the fields.

    With `constraints` at None, those of records are ignored too.
    """

    constraints: Constraints | None = field(default_factory=Constraints)
    decoder: Decoder | None = None
    confidence: bool = False
    top_k: int = 1
    new_sentence: str | None = None
    explain: bool = False
    pair_probabilities: bool = True
    batch_size: int = BATCH_SIZE

    def __post_init__(self) -> None:
        check_width("top_k", self.top_k)

    def check(self, paragraph: Paragraph, decoder: Decoder) -> None:
        """Refuse, with no model, a paragraph that cannot be answered."""
        check_paragraph(self._extended(paragraph), decoder, self.constraints)
        if self.new_sentence is None:
            self._check_top_k(len(paragraph))

    def answers(
        self, model: Model, paragraphs: Iterable[ParagraphLike], on_batch: OnBatch = None
    ) -> Iterator[Answer]:
        """Answer lazily, in input order. Each paragraph is scored once, and searched at most once."""
        if self.new_sentence is None:
            decoder = self.decoder or model.decoder
            batches = scored_batches(model, paragraphs, decoder, self.constraints, self.batch_size, on_batch)
            return (
                self._ordered(model, *pair, order)
                for batch in batches
                for pair, order in zip(batch, search_batch(batch, decoder), strict=True)
            )
        asked, texts = tee(map(as_paragraph, paragraphs))
        # Only a host with nothing but `predict` runs this decoder, so it is the cheapest.
        greedy = create_decoder("greedy")
        found = scored(model, map(self._extended, asked), greedy, None, self.batch_size, on_batch)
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

    def _extended(self, paragraph: Paragraph) -> Paragraph:
        if self.new_sentence is None:
            return paragraph
        return Paragraph((*paragraph.sentences, self.new_sentence), paragraph.id)

    def _ordered(self, model: Model, slots: Slots, scores: Scores, order: list[int]) -> Answer:
        self._check_top_k(len(slots.given))
        ordering = self._ordering(slots, scores, slots.restore(order))
        objective = objective_of(scores, slots) if self.confidence or self.top_k > 1 else None
        if objective is not None:
            confidence = Confidence(objective, slots, order, temperature(model, slots))
            ranked: list[tuple[Sequence[int] | Indices, float]] = [(order, confidence.probability)]
            ranked += confidence.others(self.top_k - 1)
            ordering = replace(
                ordering,
                probability=confidence.probability,
                sentence_confidence=confidence.by_position(),
                alternatives=[_alternative(slots, slots.restore(other), chance) for other, chance in ranked],
                confidence_kind=confidence.kind,
                calibrated=model.calibration is not None,
            )
        return Answer(ordering, self._explanation(model, slots.given, ordering))

    def _inserted(self, model: Model, slots: Slots, scores: Scores, text: Paragraph) -> Answer:
        found = insertion(scores, slots, temperature(model, slots), model.calibration is not None)
        chances, new = found.probabilities, len(text)
        alternatives = [
            _alternative(slots, [*range(position), new, *range(position, new)], chances[position])
            for position in sorted(range(new + 1), key=lambda position: -chances[position])[: self.top_k]
            if chances[position]
        ]
        ordering = replace(
            self._ordering(slots, scores, alternatives[0].indices),
            probability=found.probability,
            alternatives=alternatives,
            confidence_kind=found.confidence_kind,
            calibrated=found.calibrated,
            annotations=text.annotations,
        )
        return Answer(ordering, self._explanation(model, slots.given, ordering), found)

    def _ordering(self, slots: Slots, scores: Scores, indices: list[int]) -> Ordering:
        given = slots.given
        return Ordering(
            indices,
            [given.sentences[index] for index in indices],
            given.id,
            scores.truncated,
            slots.restore_matrix(scores.pair_probabilities) if self.pair_probabilities else None,
            annotations=given.annotations,
            mostly_unknown=scores.mostly_unknown,
            other_language=scores.other_language,
        )

    def _explanation(self, model: Model, given: Paragraph, ordering: Ordering) -> list[list[Link]] | None:
        return (
            explanation(model._scoring_host, _rearranged(given, ordering.indices), 3)
            if self.explain
            else None
        )


def ratings(
    model: Model, paragraphs: Iterable[ParagraphLike], batch_size: int = BATCH_SIZE, on_batch: OnBatch = None
) -> Iterator[Coherence]:
    """Rate each paragraph in its given order, lazily."""
    decoder = create_decoder("auto")
    return (
        coherence(scores, slots, decoder, temperature(model, slots), model.calibration is not None)
        for slots, scores in scored(model, paragraphs, decoder, None, batch_size, on_batch)
    )


def explanation(host: Host, paragraph: Paragraph, top: int) -> list[list[Link]]:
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
    for number, part in enumerate(paragraphs):
        indices = list(range(len(sources), len(sources) + len(part)))
        records.append({"id": part.id, "indices": indices, "fields": dict(part.annotations)})
        sentences += part.sentences
        parses += part.parses or ()
        sources += [number] * len(part)
        if len(sources) > MAX_SENTENCES:
            raise InputError(
                f"--merge would make a text of more than the limit of {MAX_SENTENCES:,} sentences"
            )
    complete = tuple(parses) if len(parses) == len(sentences) else None
    return Paragraph(tuple(sentences), "merged", {"merged": records}, complete), sources
