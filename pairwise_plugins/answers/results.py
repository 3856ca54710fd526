"""What `Orderer` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from pairwise_plugins.answers.display import notebook_table, percent
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.support.json_values import json_value
from pairwise_plugins.text.labels import letters, own_labels, spelt
from pairwise_plugins.text.paragraph import Paragraph

RECORD_FORMAT_VERSION = 1
ConfidenceKind = Literal["exact", "approximate"]
#: A feature of one sentence, a feature of the next, and their share of the transition's score.
Link = tuple[str, str, float]

_CONFIDENCE_FIELDS = ("probability", "sentence_confidence", "confidence_kind", "calibrated")
# A field is renamed whatever the options, so that its name in the output can be relied on. "constraints"
# counts positions in the input, and would be misread beside the reordered sentences.
_ORDERING_FIELDS = ("indices", "truncated", *_CONFIDENCE_FIELDS, "alternatives", "constraints", "metrics")


@dataclass(frozen=True)
class Alternative:
    """One order of a paragraph, with its probability."""

    indices: list[int]
    sentences: list[str]
    probability: float


@dataclass(frozen=True)
class Ordering:
    """One paragraph, put in order. The fields from `probability` to `calibrated` are filled on request.

    indices:             positions in the input, first sentence first
    sentences:           the input's sentences, unchanged, in that order
    id:                  the paragraph's id, if it had one
    truncated:           how many sentences the model read only in part
    pair_probabilities:  [N,N], P(i precedes j) by input position, 0.5 on the diagonal; a host may give None
    probability:         that this whole order is right, given the constraints
    sentence_confidence: for each of `sentences`, the probability that it stands at its right position
    alternatives:        `top_k` orders: this one, and then the most probable others
    confidence_kind:     "exact" or "approximate"; None if not asked for, or if the model has no probabilities
    calibrated:          whether the probabilities were fitted to validation paragraphs
    annotations:         the record's other fields
    mostly_unknown:      whether most of the text is unknown to the model's tokenizer
    other_language:      the text's language, if the model is the English one and the text is not English
    abstained:           whether the input order was kept, because the model's fell short of `min_confidence`
    declined:            the model's own order and its probability, if it abstained
    min_confidence:      the threshold, if one was given
    given:               the input, as it was read
    """

    indices: list[int]
    sentences: list[str]
    id: str | int | None = None
    truncated: int = 0
    pair_probabilities: Floats | None = field(default=None, repr=False, compare=False)
    probability: float | None = None
    sentence_confidence: list[float] | None = None
    alternatives: list[Alternative] = field(default_factory=list)
    confidence_kind: ConfidenceKind | None = None
    calibrated: bool = False
    annotations: Mapping[str, Any] = field(default_factory=dict)
    mostly_unknown: bool = False
    other_language: str | None = None
    abstained: bool = False
    declined: Alternative | None = None
    min_confidence: float | None = None
    given: Paragraph | None = field(default=None, repr=False, compare=False)

    @property
    def items(self) -> list[dict[str, Any]]:
        """The input's records in the new order. A sentence that came as a string has only its "text"."""
        given = (self.given and self.given.items) or ()
        pairs = zip(self.indices, self.sentences, strict=True)
        return [dict(given[index]) if index < len(given) else {"text": text} for index, text in pairs]

    @property
    def labels(self) -> list[str] | None:
        """The sentences' labels in the new order, such as ["B", "A"]; None unless each has its own."""
        labels = self.given and own_labels(self.given)
        return [labels[at] for at in self.indices] if labels and len(labels) == len(self.indices) else None

    @property
    def text(self) -> str:
        """Running text with only its units moved; for a list, the sentences joined by spaces."""
        layout = None if self.given is None else self.given.layout
        if layout is None or len(layout.pieces) != len(self.indices):
            return " ".join(self.sentences)
        return layout.joined(self.indices)

    def to_dict(self) -> dict[str, Any]:
        """The record that `pairwise order --json` prints."""
        return dict(json_value(Answer(self).record(self.confidence_kind is not None)))

    def _repr_html_(self) -> str:
        caption = (
            "" if self.probability is None else f"Probability of this order: {percent(self.probability)}"
        )
        if self.declined is not None:
            caption = (
                f"Abstained: the model's own order has a probability of {percent(self.declined.probability)}"
            )
        columns: dict[str, Sequence[object]] = {"from": self.labels or self.indices, "text": self.sentences}
        if self.sentence_confidence is not None:
            columns["confidence"] = list(map(percent, self.sentence_confidence))
        items = self.items
        for name in dict.fromkeys(name for item in items for name in item if name != "text"):
            columns[f"input_{name}" if name in columns else name] = [item.get(name, "") for item in items]
        return notebook_table(caption, list(columns), zip(*columns.values(), strict=True))


@dataclass(frozen=True)
class Insertion:
    """Where a new sentence belongs.

    position:      how many of the old sentences come before it
    sentences:     the text with the new sentence in place
    probabilities: for each position from 0 to N; of positions that give the same text, the first has it all
    """

    position: int
    sentences: list[str]
    probabilities: list[float]
    confidence_kind: ConfidenceKind
    calibrated: bool
    truncated: int = 0
    mostly_unknown: bool = False
    other_language: str | None = None
    given: Paragraph | None = field(default=None, repr=False, compare=False)

    @property
    def probability(self) -> float:
        """That `position` is right, if the old sentences are in the right order."""
        return self.probabilities[self.position]

    def to_dict(self) -> dict[str, Any]:
        """The record that `pairwise order --insert --json` prints."""
        return dict(json_value(Answer(inserted(self, 1), insertion=self).record(True)))

    def _repr_html_(self) -> str:
        rows = (("new" * (at == self.position), text) for at, text in enumerate(self.sentences))
        return notebook_table(f"Probability of this place: {percent(self.probability)}", ["", "text"], rows)


def inserted(found: Insertion, top_k: int) -> Ordering:
    """An insertion as an ordering, in which the new sentence has the last index."""
    chances, given = found.probabilities, found.given
    old, new = list(found.sentences), len(chances) - 1
    sentence = old.pop(found.position)
    alternatives = [
        Alternative([*range(at), new, *range(at, new)], [*old[:at], sentence, *old[at:]], chances[at])
        for at in sorted(range(new + 1), key=lambda position: -chances[position])[:top_k]
        if chances[at]
    ]
    return Ordering(
        alternatives[0].indices,
        found.sentences,
        None if given is None else given.id,
        found.truncated,
        probability=found.probability,
        alternatives=alternatives,
        confidence_kind=found.confidence_kind,
        calibrated=found.calibrated,
        annotations={} if given is None else given.annotations,
        mostly_unknown=found.mostly_unknown,
        other_language=found.other_language,
        given=given,
    )


@dataclass(frozen=True)
class Coherence:
    """How well a text reads in its given order. The optional fields are None if it has no other order.

    score:             from 0 to 1, where 0.5 is what a model with no opinion gives at any length
    log_probability:   of this order among all orders
    sentence_fit:      for each sentence, the probability of its position if the others keep their order
    most_out_of_place: the index of the sentence that fits worst
    better_position:   the index to move that sentence to, or None unless that move is probably right
    move_probability:  that this move is right; None if none is advised
    """

    score: float | None
    log_probability: float
    sentences: list[str]
    sentence_fit: list[float]
    most_out_of_place: int | None
    better_position: int | None
    confidence_kind: ConfidenceKind
    calibrated: bool
    id: str | int | None = None
    truncated: int = 0
    annotations: Mapping[str, Any] = field(default_factory=dict)
    mostly_unknown: bool = False
    other_language: str | None = None
    given: Paragraph | None = field(default=None, repr=False, compare=False, kw_only=True)
    move_probability: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The record that `pairwise score --json` prints."""
        return dict(json_value(coherence_record(self)))

    def _repr_html_(self) -> str:
        score = "" if self.score is None else f"Score {self.score:.3f}; "
        rows = zip(
            range(1, len(self.sentences) + 1), self.sentences, map(percent, self.sentence_fit), strict=True
        )
        return notebook_table(score + advice(self), ["", "text", "fit"], rows)


def advice(rating: Coherence) -> str:
    """What to do about a text. Sentences are numbered from 1, as in messages."""
    if rating.score is None or rating.most_out_of_place is None:
        return "only one order is possible"
    number = rating.most_out_of_place + 1
    if rating.better_position is None:
        # Below chance, the text is not fine just because no single move mends it.
        verdict = "nothing out of place" if rating.score >= 0.5 else "no single move is clearly right"
        return f"{verdict}; least sure of sentence {number}"
    chance = "" if rating.move_probability is None else f" (probability {percent(rating.move_probability)})"
    return f"sentence {number} fits better as number {rating.better_position + 1}{chance}"


@dataclass(frozen=True)
class Answer:
    """The answer to a request: an ordering, with its explanation and the insertion that made it, if any."""

    ordering: Ordering
    explanation: list[list[Link]] | None = None
    insertion: Insertion | None = None
    #: Whether sentences without labels are lettered as they stood.
    lettered: bool = False

    @property
    def labels(self) -> list[str] | None:
        """The labels in the new order."""
        indices = self.ordering.indices
        if (labels := self.ordering.labels) is not None or not self.lettered:
            return labels
        alphabet = letters(len(indices))
        return [alphabet[index] for index in indices]

    def record(self, with_confidence: bool) -> dict[str, Any]:
        """As a JSON object, whose fields depend on the request alone and not on what the model can give."""
        ordering = self.ordering
        extra: dict[str, Any] = {}
        if self.insertion is not None:
            extra["position"] = self.insertion.position
            extra["position_probabilities"] = self.insertion.probabilities
        elif not with_confidence:
            ordering = replace(ordering, confidence_kind=None, alternatives=[])
        elif ordering.probability is None:
            extra |= {name: getattr(ordering, name) for name in (*_CONFIDENCE_FIELDS, "alternatives")}
        if self.explanation is not None:
            extra["explanation"] = self.explanation
        if ordering.min_confidence is not None:
            extra |= {
                "abstained": ordering.abstained,
                "declined": ordering.declined and asdict(ordering.declined),
            }
        if (labels := self.labels) is not None:
            extra["label_order"] = spelt(labels)
        # A layout has no place for a new sentence, and the text without it would lose its other blocks.
        if self.insertion is None and ordering.given is not None and ordering.given.layout is not None:
            extra["text"] = ordering.text
        return ordering_record(ordering, **extra)


def ordering_record(ordering: Ordering, **extra: Any) -> dict[str, Any]:
    """An ordering as the JSON object that the command line writes, with any `extra` fields of ours."""
    ours: dict[str, Any] = {
        "id": ordering.id,
        "indices": ordering.indices,
        "sentences": ordering.sentences,
        "truncated": ordering.truncated,
    }
    if ordering.confidence_kind is not None:
        ours |= {name: getattr(ordering, name) for name in _CONFIDENCE_FIELDS}
    if ordering.alternatives:
        ours["alternatives"] = [asdict(alternative) for alternative in ordering.alternatives]
    if ordering.given is not None and ordering.given.items is not None:
        ours["items"] = ordering.items
    return with_fields(ours | extra, ordering.annotations, _ORDERING_FIELDS)


def coherence_record(coherence: Coherence) -> dict[str, Any]:
    """A rating as the JSON object that `pairwise score` writes."""
    ours = {"id": coherence.id, **vars(coherence)}
    del ours["annotations"], ours["mostly_unknown"], ours["other_language"], ours["given"]
    if coherence.given is not None and coherence.given.items is not None:
        ours["items"] = list(map(dict, coherence.given.items))
    return with_fields(ours, coherence.annotations, ())


def with_fields(ours: dict[str, Any], others: Mapping[str, Any], reserved: tuple[str, ...]) -> dict[str, Any]:
    """`ours`, then the input's other fields. One that has a name of ours gets the prefix `input_`."""
    record = ours | {"format_version": RECORD_FORMAT_VERSION}
    taken = {*record, *reserved}
    for name, value in others.items():
        key = name
        while key in taken or (key != name and key in others):
            key = f"input_{key}"
        record[key] = value
        taken.add(key)
    return record
