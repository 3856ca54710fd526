"""Making items: a seeded shuffle of each paragraph, with its key."""

import json
import random
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.data.rows.answer_keys import ITEM_FIELDS, ITEM_FORMAT_VERSION, SHUFFLED
from pairwise_plugins.data.rows.items import renumbered
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.list_markers import INVISIBLE, without_markers
from pairwise_plugins.text.paragraph import Paragraph, PerSentence
from pairwise_plugins.text.presentation import clean

# These count sentences, or would make the record pass for an answer.
_NOT_CARRIED = (*ITEM_FIELDS, SHUFFLED, "constraints", "indices")


def check_labels(labels: str) -> None:
    """Refuse labels that an answer could not tell apart."""
    is_one_kind = labels.isalpha() or (labels and "123456789".startswith(labels))
    if not is_one_kind or len(set(labels.casefold())) < len(labels):
        raise OptionError(
            f"{spell('labels')} takes different letters, such as ABCD or PQRS, or 1234, not {labels!r}"
        )


def labels_for(count: int, labels: str) -> list[str]:
    """`count` labels. A run of the alphabet or of numbers goes on as far as is needed."""
    if labels.isdecimal():
        return [str(number + 1) for number in range(count)]
    for alphabet in (string.ascii_uppercase, string.ascii_lowercase):
        labels = alphabet[alphabet.index(labels) :] if labels in alphabet else labels
    if len(labels) < count:
        raise InputError(
            f"{count} sentences are too many for the labels {labels}; use {spell('labels', '1234')}"
        )
    return list(labels[:count])


def numbered(paragraphs: Iterable[Paragraph]) -> list[Paragraph]:
    """`paragraphs`, where one without an id gets its number, as it would in a file."""
    return [replace(one, id=str(at)) if one.id is None else one for at, one in enumerate(paragraphs, 1)]


def check_ids(paragraphs: Iterable[Paragraph]) -> None:
    """Refuse paragraphs that answers could not name."""
    for identifier, count in Counter(str(paragraph.id) for paragraph in paragraphs).most_common(1):
        if count > 1:
            raise InputError(f"{count} paragraphs have the id {identifier!r}; give each an id of its own")


def unmarked(paragraph: Paragraph) -> list[str]:
    """The sentences without list numbers and the spaces around them, which would give the order away."""
    trimmed = [sentence.strip().strip(INVISIBLE).strip() for sentence in paragraph.sentences]
    cleaned = [*map(clean, trimmed)]
    versions = zip(trimmed, cleaned, without_markers(cleaned), strict=True)
    return [given if bare == plain else bare for given, plain, bare in versions]


def has_one_order(paragraph: Paragraph) -> bool:
    """Whether every shuffle reads the same."""
    return len(set(unmarked(paragraph))) < 2


def is_clear(paragraph: Paragraph, ordering: Ordering, min_confidence: float) -> bool:
    """Whether the model's order is the true one, with at least this probability."""
    if ordering.probability is None:
        raise OptionError(
            f"{spell('min_confidence')} needs a model that gives probabilities, and this one does not"
        )
    return tuple(ordering.sentences) == paragraph.sentences and ordering.probability >= min_confidence


def item_record(
    paragraph: Paragraph, seed: int, labels: str | None = None, *, never_in_order: bool = False
) -> dict[str, Any]:
    """One item. Its shuffle depends on the seed and the paragraph alone, not on its place in the file."""
    texts, shown = unmarked(paragraph), list(range(len(paragraph)))
    # Python promises the sequence of `random()` in every version, but not that of `shuffle`.
    rng = random.Random(json.dumps([seed, str(paragraph.id), paragraph.sentences]))
    shown.sort(key=lambda _: rng.random())
    while never_in_order and len(set(texts)) > 1 and [texts[place] for place in shown] == texts:
        shown.sort(key=lambda _: rng.random())
    key = sorted(range(len(shown)), key=shown.__getitem__)
    record: dict[str, Any] = {"id": paragraph.id}
    if labels is not None:
        names = labels_for(len(shown), labels)
        record |= {"solution": spelt([names[index] for index in key]), "labels": names}
    record |= {"sentences": [texts[place] for place in shown], "key": key}
    if tuple(texts) != paragraph.sentences:
        record["originals"] = [paragraph.sentences[place] for place in shown]
    others = {
        name: value
        for name, value in paragraph.annotations.items()
        if name not in _NOT_CARRIED and not isinstance(value, PerSentence)
    }
    if paragraph.explicit_context is not None:
        others["context"] = paragraph.explicit_context
    return record | {"format_version": ITEM_FORMAT_VERSION} | renumbered(others, shown)


def question_record(item: dict[str, Any]) -> dict[str, Any]:
    """An item with its context, but without its key or other fields, which could give the order away."""
    question: dict[str, Any] = {name: item[name] for name in ("id", "sentences", "labels") if name in item}
    if isinstance(item.get("context"), str):
        question["context"] = item["context"]
    return question | {SHUFFLED: True}


def spelt(labels: Sequence[str]) -> str:
    """An order as people write it: BDAC, or 2 4 1 3."""
    return ("" if all(map(str.isalpha, labels)) else " ").join(labels)
