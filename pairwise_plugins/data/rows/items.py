"""Applying an answer key, which only evaluation and training do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pairwise_plugins.data.rows.answer_keys import KeyFinder, is_order, with_answer_keys
from pairwise_plugins.data.rows.key_fields import without_fields
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.paragraph import (
    AnswerKey,
    Paragraph,
    ParagraphLike,
    PerSentence,
    as_paragraph,
    checked_sentences,
)


@dataclass(frozen=True)
class Item(Paragraph):
    """A paragraph in its true order, which remembers the shuffle that was set as a question.

    Attributes:
        key: For each sentence, its place in the shuffle.
        labels: What the shuffle called its sentences, if it had labels.
    """

    key: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()


def gold_paragraphs(records: Iterable[ParagraphLike]) -> list[Paragraph]:
    """The records of one corpus, each in its true order."""
    return [*map(in_true_order, with_answer_keys(map(as_paragraph, records)))]


def in_true_order(paragraph: Paragraph) -> Paragraph:
    """`paragraph` put in order by its answer key. One without a key is in its true order already."""
    key = paragraph.answer_key or KeyFinder([paragraph]).attach(paragraph).answer_key or AnswerKey()
    if key.fault is not None:
        raise InputError(key.fault)
    if key.order is None:
        # A document's groups would give part of the order away.
        return paragraph if paragraph.document is None else replace(paragraph, document=None)
    sentences = paragraph.sentences
    if "originals" in key.fields:
        sentences = checked_sentences(paragraph.annotations.get("originals", sentences))
        if len(sentences) != len(paragraph):
            raise InputError('"originals" must have a text for each sentence')
    fields = without_fields(paragraph.annotations, key.fields)
    return Item(
        tuple(sentences[index] for index in key.order),
        paragraph.id,
        renumbered(fields, key.order),
        paragraph.parses and tuple(paragraph.parses[index] for index in key.order),
        key.order,
        key.labels,
        items=paragraph.items and tuple(paragraph.items[index] for index in key.order),
        context=paragraph.context,
        heading=paragraph.heading,
        answer_key=AnswerKey(),
    )


def renumbered(fields: Mapping[str, Any], order: Sequence[int]) -> dict[str, Any]:
    """A record's fields once its sentences are put in `order`."""
    fields = {
        name: PerSentence(value[index] for index in order) if isinstance(value, PerSentence) else value
        for name, value in fields.items()
    }
    references = fields.get("references")
    if isinstance(references, list) and all(is_order(one, len(order)) for one in references):
        fields["references"] = [[order.index(index) for index in one] for one in references]
    return fields
