"""The unit of work: some sentences that belong together."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.errors import InputError
from pairwise_plugins.text.document import Document, Offer


class Word(NamedTuple):
    """A word of a parsed sentence, in CoNLL-U's columns. `head` counts from 1, and is 0 at a root."""

    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: int
    relation: str
    misc: str = "_"


@dataclass(frozen=True)
class AnswerKey:
    """What a source says of a paragraph's true order. Only evaluation and training apply it.

    Attributes:
        order: Indices of the sentences from first to last; None if they stand in their true order.
        labels: What the key calls the sentences, as they stand.
        fields: The annotations that hold the key.
        fault: Why the true order is unknown, if it is.
    """

    order: tuple[int, ...] | None = None
    labels: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    fault: str | None = None


@dataclass(frozen=True)
class Paragraph:
    """Sentences that belong together, exactly as they were given.

    Attributes:
        sentences: The sentences, in the order of the input.
        id: The record's id, if it has one.
        annotations: The record's other fields.
        parses: A parse for each sentence, if the source was CoNLL-U.
        items: A record for each sentence, with its "text", if the sentences came as records or rows.
        document: The running text whose units the sentences are, if they came from one.
        before: Pairs of indices that the source itself requires to be in this order.
        context: A title or question, for a model that reads one. It is not ordered.
        heading: What stands above the sentences in running text. It is the context unless one was given.
        answer_key: The true order, if a reader found one beside the sentences.
        choices: The orders on offer, if the sentences are a multiple-choice exercise.
        dated: [N,N], whether sentence i is dated earlier than j, if the source had a column of dates.
    """

    sentences: tuple[str, ...]
    id: str | int | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)
    parses: tuple[tuple[Word, ...], ...] | None = field(default=None, repr=False)
    items: tuple[Mapping[str, Any], ...] | None = field(default=None, repr=False, compare=False, kw_only=True)
    document: Document | None = field(default=None, repr=False, compare=False, kw_only=True)
    before: tuple[tuple[int, int], ...] = field(default=(), repr=False, kw_only=True)
    context: str | None = field(default=None, repr=False, kw_only=True)
    heading: str | None = field(default=None, repr=False, kw_only=True)
    answer_key: AnswerKey | None = field(default=None, repr=False, compare=False, kw_only=True)
    choices: tuple[Offer, ...] = field(default=(), repr=False, kw_only=True)
    dated: NDArray[np.bool_] | None = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentences", checked_sentences(self.sentences))
        check_context(self.context)

    @property
    def explicit_context(self) -> str | None:
        """The context, if it was given as one, and is not just the heading."""
        return None if self.context == self.heading else self.context

    def __len__(self) -> int:
        return len(self.sentences)


ParagraphLike = Paragraph | Mapping[str, Any] | Iterable[str | Mapping[str, Any]]


class PerSentence(list[Any]):
    """An annotation with a value for each sentence, in the order of the input."""


def checked_sentences(sentences: object) -> tuple[str, ...]:
    """`sentences` as a tuple, if it is a sequence of strings that can be encoded."""
    checked = _listed(sentences)
    for number, sentence in enumerate(checked, 1):
        if not isinstance(sentence, str):
            raise InputError(f"sentence {number} is {_kind(sentence)}, not a string")
        try:
            sentence.encode()
        except UnicodeEncodeError:
            raise InputError(f"sentence {number} has half of a surrogate pair, which is not text") from None
    return checked


def check_context(context: object) -> None:
    """Refuse a context that is neither None nor a string that can be encoded."""
    if context is None:
        return
    if not isinstance(context, str):
        raise InputError(f"the context is {_kind(context)}, not a string")
    try:
        context.encode()
    except UnicodeEncodeError:
        raise InputError("the context has half of a surrogate pair, which is not text") from None


def with_context(paragraph: Paragraph, context: str | None) -> Paragraph:
    """`paragraph` with this context instead of its own, unless this one is None or blank."""
    check_context(context)
    return replace(paragraph, context=context) if context and context.strip() else paragraph


def as_paragraph(value: ParagraphLike) -> Paragraph:
    """A `Paragraph` from a list of sentences or items, or a record with one in its `sentences` field."""
    if isinstance(value, Paragraph):
        return value
    if not isinstance(value, Mapping):
        return _of_items(value, None, {})
    if "sentences" not in value:
        found = ", ".join(map(repr, list(value)[:8])) or "no fields"
        raise InputError(f'the record has no "sentences" field (it has {found})')
    identifier = value.get("id")
    if isinstance(identifier, Integral) and not isinstance(identifier, bool):
        identifier = int(identifier)  # such as NumPy's, from a data frame
    if isinstance(identifier, bool) or not isinstance(identifier, str | int | None):
        raise InputError(f'"id" is {_kind(identifier)}; it must be a string or a whole number')
    others = {key: item for key, item in value.items() if key not in ("id", "sentences")}
    paragraph, context = _of_items(value["sentences"], identifier, others), others.get("context")
    return with_context(paragraph, context) if isinstance(context, str) else paragraph


def _of_items(given: object, identifier: str | int | None, fields: Mapping[str, Any]) -> Paragraph:
    entries = _listed(given)
    if all(isinstance(entry, str) or not isinstance(entry, Mapping) for entry in entries):
        return Paragraph(entries, identifier, fields)
    items = tuple(entry if isinstance(entry, Mapping) else {"text": entry} for entry in entries)
    for number, item in enumerate(items, 1):
        if "text" not in item:
            raise InputError(f'sentence {number} is an object with no "text" field')
    return Paragraph(tuple(item["text"] for item in items), identifier, fields, items=items)


def _listed(sentences: object) -> tuple[Any, ...]:
    if isinstance(sentences, str | bytes):
        raise InputError("expected a list of sentences but got one string; split it into sentences first")
    # The first test only saves the time of the others.
    if not isinstance(sentences, list | tuple) and (
        isinstance(sentences, Mapping | Set) or not isinstance(sentences, Iterable)
    ):
        raise InputError(f"expected a list of sentences but got {_kind(sentences)}")
    return tuple(sentences)


def _kind(value: object) -> str:
    return "null" if value is None else f"of type {type(value).__name__}"
