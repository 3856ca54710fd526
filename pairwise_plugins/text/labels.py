"""The labels of an exercise's sentences, such as `A.`, `(1)` or `P:`."""

import re
import string
import unicodedata
from collections.abc import Sequence
from typing import Any

from pairwise_plugins.text.list_markers import marker_of, without_markers
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import clean

# The last word of a marker: "Step 2:" is 2, and "2/5" too.
_LABEL = re.compile(r"([^\W_]+(?:\.\d+)*)(?:/\d+)?[\W_]*$")


def labels_of(sentences: Sequence[str]) -> list[str] | None:
    """Each sentence's label, if all have one of their own. These are the markers that no model reads."""
    texts = list(map(clean, sentences))
    markers = map(marker_of, texts, without_markers(texts))
    labels = [found[1] for one in markers if (found := _LABEL.search(unicodedata.normalize("NFKC", one)))]
    return labels if len(set(labels)) == len(texts) > 1 else None


def own_labels(paragraph: Paragraph) -> list[str] | None:
    """The labels in a record's "labels" field, as `pairwise shuffle` writes it, or else in its sentences."""
    given: Any = paragraph.annotations.get("labels")
    # An earlier answer carries the labels along, but in the order of its question.
    is_listed = isinstance(given, list) and "indices" not in paragraph.annotations
    if is_listed and {*map(type, given)} == {str} and len(set(given)) == len(given) == len(paragraph):
        return list(given)
    return labels_of(paragraph.sentences)


def letters(count: int) -> list[str]:
    """Labels for sentences that have none: the alphabet, or numbers from 1 if that is too short."""
    return list(string.ascii_uppercase[:count]) if count <= 26 else [str(at + 1) for at in range(count)]


def spelt(labels: Sequence[str]) -> str:
    """An order as people write it: BDAC, or 2 4 1 3."""
    return ("" if all(len(label) == 1 and label.isalpha() for label in labels) else " ").join(labels)
