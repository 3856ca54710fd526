"""Several paragraphs as one text, in which each keeps its own order."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from pairwise_plugins.answers.constraints import Constraints, requirements
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph, Word


def check_mergeable(paragraph: Paragraph) -> None:
    """Refuse a record whose own constraints would be lost."""
    if requirements(paragraph, Constraints()) is not None:
        raise InputError('merging takes no "constraints" from records; give them for the whole text')


def merged(paragraphs: Iterable[Paragraph]) -> Paragraph:
    """One paragraph of all the sentences. Its "merged" field says where each came from.

    A context that all the paragraphs share is kept.
    """
    sentences: list[str] = []
    parses: list[tuple[Word, ...]] = []
    items: list[Mapping[str, Any]] = []
    before: list[tuple[int, int]] = []
    records, contexts = [], set()
    for part in paragraphs:
        check_mergeable(part)
        indices = list(range(len(sentences), len(sentences) + len(part)))
        records.append({"id": part.id, "indices": indices, "fields": dict(part.annotations)})
        contexts.add(part.explicit_context)
        sentences += part.sentences
        items += part.items or ({"text": sentence} for sentence in part.sentences)
        parses += part.parses or ()
        before += pairwise(indices)
        if len(sentences) > MAX_SENTENCES:
            raise InputError(
                f"merging would make a text of more than the limit of {MAX_SENTENCES:,} sentences"
            )
    return Paragraph(
        tuple(sentences),
        "merged",
        {"merged": records},
        tuple(parses) if len(parses) == len(sentences) else None,
        items=tuple(items) if any(len(item) > 1 for item in items) else None,
        before=tuple(before),
        context=contexts.pop() if len(contexts) == 1 else None,
    )
