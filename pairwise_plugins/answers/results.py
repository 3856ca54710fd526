"""What `Orderer` returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pairwise_plugins.answers.display import notebook_table, percent
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.host import Scores
from pairwise_plugins.support.json_values import json_value
from pairwise_plugins.text.document import Document, as_prose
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
_PAIRED_FIELDS = (("dropped", "drops"), ("by_date", "date_note"))
_COHERENCE_FIELDS = (
    "id",
    "score",
    "log_probability",
    "sentences",
    "sentence_fit",
    "most_out_of_place",
    "better_position",
    "confidence_kind",
    "calibrated",
    "truncated",
    "move_probability",
    "unrelated",
    "unrelated_probabilities",
    "unrelated_calibrated",
    "is_scattered",
)


@dataclass(frozen=True)
class Alternative:
    """One order of a paragraph, with its probability."""

    indices: list[int]
    sentences: list[str]
    probability: float


@dataclass(frozen=True)
class Choice:
    """One of the orders that a multiple-choice exercise offers.

    label:       what the sheet calls it, such as "B"; None if it has no label
    label_order: the order in the sentences' labels, such as "QSPR"
    indices:     the same as positions in the input
    probability: that it is right, given that one of the choices is
    """

    label: str | None
    label_order: str
    indices: list[int]
    probability: float

    def __str__(self) -> str:
        return self.label_order if self.label is None else f"({self.label}) {self.label_order}"


@dataclass(frozen=True)
class Drop:
    """A sentence that was left out, and why.

    index:        its position in the input
    sentence:     its text
    reason:       "unrelated" or "duplicate"
    probability:  that it does not belong, if it is unrelated
    duplicate_of: the index of the sentence that was kept instead, if it is a duplicate
    """

    index: int
    sentence: str
    reason: Literal["unrelated", "duplicate"]
    probability: float | None = None
    duplicate_of: int | None = None

    @property
    def why(self) -> str:
        """The reason in words. Indices count from 0."""
        if self.probability is None:
            return f"duplicate of {self.duplicate_of}"
        return f"unrelated (probability {percent(self.probability)})"


@dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """What every result has.

    truncated:      how many sentences the model read only in part
    mostly_unknown: whether most of the text is unknown to the model's tokenizer
    other_language: the text's language, if the model knows only English and the text is not English
    by_date:        whether dates, and not the model alone, decided the order or the advice
    date_note:      what was assumed of the dates, or why they were not followed
    unread_context: whether a context was given to a model that reads none
    is_scattered:   whether so many of a paragraph's sentences look unrelated that none was singled out
    annotations:    the record's other fields
    given:          the input, as it was read
    """

    truncated: int = 0
    mostly_unknown: bool = False
    other_language: str | None = None
    by_date: bool = False
    date_note: str | None = None
    unread_context: bool = False
    is_scattered: bool = False
    annotations: Mapping[str, Any] = field(default_factory=dict)
    given: Paragraph | None = field(default=None, repr=False, compare=False)

    @property
    def document(self) -> Document | None:
        """The input's `Document`, if it was running text."""
        return None if self.given is None else self.given.document

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """`to_dict`, with the input's other fields in their own types."""

    def to_dict(self) -> dict[str, Any]:
        """The record that the command prints with `--json`, in JSON's own types."""
        return dict(json_value(self.record()))

    def _date_fields(self) -> dict[str, Any]:
        is_dated = self.by_date or self.date_note is not None
        return {"by_date": self.by_date, "date_note": self.date_note} if is_dated else {}


def result_fields(given: Paragraph, scores: Scores) -> dict[str, Any]:
    """The fields of `Result` for a paragraph that got these scores."""
    return {
        "truncated": scores.truncated,
        "mostly_unknown": scores.mostly_unknown,
        "other_language": scores.other_language,
        "annotations": given.annotations,
        "given": given,
    }


@dataclass(frozen=True)
class Ordering(Result):
    """One text, put in order. The fields from `probability` to `calibrated` are filled on request.

    indices:             positions in the input, first sentence first, less any that were `dropped`
    sentences:           the input's sentences, unchanged, in that order
    id:                  the paragraph's id, if it had one
    pair_probabilities:  [N,N], P(i precedes j) by input position, 0.5 on the diagonal; a host may give None
    probability:         that this whole order is right; None for running text with only one possible order
    sentence_confidence: for each of `sentences`, the probability that it stands at its right position
    alternatives:        `top_k` orders: this one, and then the most probable others
    confidence_kind:     "exact" or "approximate"; None if not asked for, or if the model has no probabilities
    calibrated:          whether the probabilities were fitted to validation paragraphs
    abstained:           whether the input order was kept, because the model's fell short of `min_confidence`
    declined:            the model's own order and its probability, if it abstained
    min_confidence:      the threshold, if one was given
    explanation:         for each of `sentences`, the features that link it to the one before, if asked for
    is_exercise:         whether sentences without labels are lettered from A, as they stood
    groups:              the ordering of each paragraph or list, if the text has several
    choices:             what a multiple-choice exercise offers, in the sheet's order; see also `exercises`
    choice:              the most probable of those, which `indices` follows; None if it abstained
    drops:               what was left out and why, in input order; None unless dropping was asked for
    """

    indices: list[int]
    sentences: list[str]
    id: str | int | None = None
    pair_probabilities: Floats | None = field(default=None, repr=False, compare=False)
    probability: float | None = None
    sentence_confidence: list[float] | None = None
    alternatives: list[Alternative] = field(default_factory=list)
    confidence_kind: ConfidenceKind | None = None
    calibrated: bool = False
    abstained: bool = False
    declined: Alternative | None = None
    min_confidence: float | None = None
    explanation: list[list[Link]] | None = None
    is_exercise: bool = False
    groups: list["Ordering"] = field(default_factory=list, repr=False, compare=False)
    choices: list[Choice] = field(default_factory=list)
    choice: Choice | None = None
    drops: list[Drop] | None = None

    @property
    def dropped(self) -> list[int]:
        """The input positions that were left out. Their `pair_probabilities` are NaN."""
        return [drop.index for drop in self.drops or ()]

    @property
    def items(self) -> list[dict[str, Any]]:
        """The input's records in the new order. A sentence that came as a string has only its "text"."""
        given = (self.given and self.given.items) or ()
        pairs = zip(self.indices, self.sentences, strict=True)
        return [dict(given[index]) if index < len(given) else {"text": text} for index, text in pairs]

    @property
    def labels(self) -> list[str] | None:
        """The sentences' labels in the new order, such as ["B", "A"]; None unless each has its own."""
        labels = None if self.given is None else own_labels(self.given)
        count = len(self.indices) + len(self.dropped)
        if labels is None and self.is_exercise:
            labels = letters(count)
        return [labels[at] for at in self.indices] if labels and len(labels) == count else None

    @property
    def text(self) -> str:
        """Running text with only its units moved or dropped; for a list, the sentences as prose."""
        return as_prose(self.sentences) if self.document is None else self.document.write(self.indices)

    @property
    def has_one_order(self) -> bool:
        """Whether nothing could move, because no paragraph or list has two units."""
        return all(len(group.indices) < 2 for group in self.groups or [self])

    @property
    def exercises(self) -> list["Ordering"]:
        """The text's multiple-choice exercises: itself, or those of its `groups` that have choices."""
        return [group for group in self.groups or [self] if group.choices]

    @property
    def question(self) -> str | None:
        """The record's "question", or else the heading or instruction above the text."""
        question = self.annotations.get("question", self.given and self.given.heading)
        return question if isinstance(question, str) else None

    def record(self, with_confidence: bool | None = None, **extra: Any) -> dict[str, Any]:
        """`to_dict`, with `extra` fields. `with_confidence` keeps those fields even if they are empty."""
        ours: dict[str, Any] = {
            "id": self.id,
            "indices": self.indices,
            "sentences": self.sentences,
            "truncated": self.truncated,
        }
        if with_confidence is None:
            with_confidence = self.confidence_kind is not None
        if with_confidence:
            ours |= {name: getattr(self, name) for name in _CONFIDENCE_FIELDS}
            ours["alternatives"] = [asdict(alternative) for alternative in self.alternatives]
        if self.given is not None and self.given.items is not None:
            ours["items"] = self.items
        ours |= self._date_fields()
        if self.drops is not None:
            ours |= {"dropped": self.dropped, "drops": list(map(self._drop_fields, self.drops))}
        if self.explanation is not None:
            ours["explanation"] = self.explanation
        if self.min_confidence is not None:
            ours["abstained"] = self.abstained
            ours["declined"] = None if self.declined is None else asdict(self.declined)
        if (labels := self.labels) is not None:
            ours["label_order"] = spelt(labels)
        if self.choices:
            ours |= self._choice_fields()
        elif self.exercises:
            ours["exercises"] = [
                {"id": one.id, "question": one.question, **one._choice_fields()} for one in self.exercises
            ]
        if self.document is not None:
            ours["text"] = self.text
        # An earlier answer's account of itself would be taken for this one's.
        stale = [name for names in _PAIRED_FIELDS if self.annotations.keys() >= set(names) for name in names]
        return with_fields(ours | extra, self.annotations, (*_ORDERING_FIELDS, *stale))

    def _drop_fields(self, drop: Drop) -> dict[str, Any]:
        items = self.given and self.given.items
        return asdict(drop) | ({"item": dict(items[drop.index])} if items else {})

    def _choice_fields(self) -> dict[str, Any]:
        return {"choices": list(map(asdict, self.choices)), "choice": self.choice and asdict(self.choice)}

    def _repr_html_(self) -> str:
        caption = (
            "" if self.probability is None else f"Probability of this order: {percent(self.probability)}"
        )
        if self.has_one_order:
            caption = "Only one order is possible"
        elif self.declined is not None:
            caption = (
                f"Abstained: the model's own order has a probability of {percent(self.declined.probability)}"
            )
        columns: dict[str, Sequence[object]] = {"from": self.labels or self.indices, "text": self.sentences}
        if self.sentence_confidence is not None:
            columns["confidence"] = list(map(percent, self.sentence_confidence))
        items = self.items
        for name in dict.fromkeys(name for item in items for name in item if name != "text"):
            columns[f"input_{name}" if name in columns else name] = [item.get(name, "") for item in items]
        table = notebook_table(caption, list(columns), zip(*columns.values(), strict=True))
        if self.drops:
            rows = ((drop.index, drop.sentence, drop.why) for drop in self.drops)
            table += notebook_table("Dropped", ["from", "text", "why"], rows)
        return table + "".join(exercise._choice_table() for exercise in self.exercises)

    def _choice_table(self) -> str:
        rows = (
            (one, percent(one.probability), "chosen" if one is self.choice else "") for one in self.choices
        )
        return notebook_table(self.question or "Choices", ["choice", "probability", ""], rows)


@dataclass(frozen=True, kw_only=True)
class Insertion(Ordering):
    """Where a new sentence belongs, as an `Ordering` in which it has the last index.

    position:      how many of the old sentences come before it; `probability` is that of this position
    probabilities: for each position from 0 to N; of positions that give the same text, the first has it all
    """

    position: int
    probabilities: list[float]

    @property
    def text(self) -> str:
        """The text with the new sentence in place."""
        if self.document is None:
            return as_prose(self.sentences)
        return self.document.with_insertion(self.position, self.sentences[self.position])

    def record(self, with_confidence: bool | None = None, **extra: Any) -> dict[str, Any]:
        """`to_dict`, which always has the fields of confidence."""
        return super().record(
            True, position=self.position, position_probabilities=self.probabilities, **extra
        )

    def _repr_html_(self) -> str:
        rows = (("new" if at == self.position else "", text) for at, text in enumerate(self.sentences))
        caption = f"Probability of this place: {percent(self.probabilities[self.position])}"
        return notebook_table(caption, ["", "text"], rows)


@dataclass(frozen=True)
class Coherence(Result):
    """How well a text reads in its given order. The optional fields are None if it has no other order.

    score:             from 0 to 1, where 0.5 is what a model with no opinion gives at any length
    log_probability:   of this order among all orders
    sentence_fit:      for each sentence, the probability of its position if the others keep their order
    most_out_of_place: the index of the sentence that fits worst
    better_position:   the index to move that sentence to, or None unless that move is probably right
    move_probability:  that this move is right; None if none is advised, and 1 if the dates call for it
    better_paragraph:  the id of the paragraph to move it to, if that is another one of its section
    groups:            the rating of each paragraph or list, if the text has several
    unrelated:         the indices of the sentences that probably do not belong
    unrelated_probabilities: for each sentence, that it does not belong; None if the model has not judged that
    unrelated_calibrated:    whether those were fitted to validation paragraphs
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
    move_probability: float | None = None
    better_paragraph: str | int | None = None
    groups: list["Coherence"] = field(default_factory=list, repr=False, compare=False)
    unrelated: list[int] = field(default_factory=list)
    unrelated_probabilities: list[float] | None = None
    unrelated_calibrated: bool = False

    @property
    def advice(self) -> str:
        """What to do about the text. Sentences are numbered from 1, as in messages."""
        chances = self.unrelated_probabilities or []
        kind = "probability" if self.unrelated_calibrated else "uncalibrated probability"
        remarks = [
            f"sentence {index + 1} does not belong ({kind} {percent(chances[index])})"
            for index in self.unrelated
        ]
        if self.is_scattered:
            remarks.append("the sentences seem to share no subject")
        if self.better_position is not None or not self.unrelated:
            remarks.append(self._advice_on_order)
        return "; ".join(remarks)

    @property
    def suspect(self) -> int | None:
        """The index of the sentence that `advice` names last."""
        return (
            self.unrelated[-1] if self.unrelated and self.better_position is None else self.most_out_of_place
        )

    @property
    def _advice_on_order(self) -> str:
        if self.most_out_of_place is None:
            return "only one order is possible"
        number = self.most_out_of_place + 1
        if self.better_position is None and self.by_date and not self.groups:
            return f"in order of date; least sure of sentence {number}"
        if self.better_position is None:
            # Below chance, the text is not fine just because no single move mends it.
            verdict = (
                "nothing out of place" if (self.score or 0) >= 0.5 else "no single move is clearly right"
            )
            return f"{verdict}; least sure of sentence {number}"
        words = f"sentence {number} fits better as number {self.better_position + 1}"
        if self.better_paragraph is not None:
            name = str(self.better_paragraph)
            words += ", in " if self.groups else " of "
            words += f"paragraph {name}" if name.isdecimal() else f"the paragraph at {name}"
        if self.by_date and self.move_probability == 1:
            words += " (by date)"
        elif self.move_probability is not None:
            words += f" (probability {percent(self.move_probability)})"
        return words

    def record(self) -> dict[str, Any]:
        """`to_dict`, with the input's other fields in their own types."""
        ours = {name: getattr(self, name) for name in _COHERENCE_FIELDS} | self._date_fields()
        if self.document is not None:
            ours["better_paragraph"] = self.better_paragraph
        if self.given is not None and self.given.items is not None:
            ours["items"] = list(map(dict, self.given.items))
        return with_fields(ours, self.annotations, ())

    def _repr_html_(self) -> str:
        score = "" if self.score is None else f"Score {self.score:.3f}; "
        columns: dict[str, Sequence[object]] = {"": range(1, len(self.sentences) + 1), "text": self.sentences}
        columns["fit"] = list(map(percent, self.sentence_fit))
        if self.unrelated_probabilities is not None:
            columns["unrelated"] = list(map(percent, self.unrelated_probabilities))
        return notebook_table(score + self.advice, list(columns), zip(*columns.values(), strict=True))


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
