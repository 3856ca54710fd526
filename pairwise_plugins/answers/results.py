"""What `Orderer` returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.text.paragraph import sentence_items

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

    @property
    def probability(self) -> float:
        """That `position` is right, if the old sentences are in the right order."""
        return self.probabilities[self.position]


@dataclass(frozen=True)
class Coherence:
    """How well a text reads in its given order. The optional fields are None if it has no other order.

    score:             from 0 to 1, where 0.5 is what a model with no opinion gives at any length
    log_probability:   of this order among all orders
    sentence_fit:      for each sentence, the probability of its position if the others keep their order
    most_out_of_place: the index of the sentence that fits worst
    better_position:   the index to move that sentence to, or None if no other suits it better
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


@dataclass(frozen=True)
class Answer:
    """The answer to a request: an ordering, with its explanation and the insertion that made it, if any."""

    ordering: Ordering
    explanation: list[list[Link]] | None = None
    insertion: Insertion | None = None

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
    if items := sentence_items(ordering.sentences, ordering.indices, ordering.annotations):
        ours["items"] = items
    return _record(ours | extra, ordering.annotations, _ORDERING_FIELDS)


def coherence_record(coherence: Coherence) -> dict[str, Any]:
    """A rating as the JSON object that `pairwise score` writes."""
    ours = {"id": coherence.id, **vars(coherence)}
    del ours["annotations"], ours["mostly_unknown"], ours["other_language"]
    return _record(ours, coherence.annotations, ())


def _record(ours: dict[str, Any], others: Mapping[str, Any], reserved: tuple[str, ...]) -> dict[str, Any]:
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
