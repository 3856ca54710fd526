"""The labels of an exercise's sentences, such as `A.`, `(1)` or `P:`."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pairwise_plugins.text.list_markers import without_markers
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import clean
from pairwise_plugins.text.splitting import is_finished

# The last word of a marker: "Step 2:" is 2, and "2/5" too.
_LABEL = re.compile(r"([^\W_]+(?:\.\d+)*)(?:/\d+)?[\W_]*$")
_LIKE_A_LABEL = re.compile(r"[\W_]{0,4}(?:[A-Za-z]|[ivx]{2,6}|[IVX]{2,6}|[0-9]{1,3}) ?[.:)\]]")


def labels_of(sentences: Sequence[str]) -> list[str] | None:
    """Each sentence's label, if all have one of their own. These are the markers that no model reads."""
    texts = list(map(clean, sentences))
    markers = (text.removesuffix(bare) for text, bare in zip(texts, without_markers(texts), strict=True))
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


def as_exercise(paragraph: Paragraph) -> Paragraph:
    """Only the labelled sentences, with wrapped lines joined. What stands above them is its "question"."""
    if paragraph.items is not None or own_labels(paragraph) is not None:
        return paragraph
    # A question's number, or a choice of answers, is written unlike the labels.
    shapes = [_shape(line) for line in paragraph.sentences]
    commonest = Counter(filter(None, shapes)).most_common(1)
    above: list[str] = []
    labelled: list[str] = []
    for line, shape in zip(map(str.strip, paragraph.sentences), shapes, strict=True):
        if commonest and shape == commonest[0][0]:
            labelled.append(line)
        elif not labelled:
            above.append(line)
        elif shape is None and (line[:1].islower() or (not is_finished(labelled[-1]) and is_finished(line))):
            labelled[-1] += f" {line}"
    if labels_of(labelled) is None:
        return paragraph
    fields = {"question": " ".join(above)} if above else {}
    return Paragraph(tuple(labelled), paragraph.id, {**fields, **paragraph.annotations})


def _shape(line: str) -> str | None:
    found = _LIKE_A_LABEL.match(line.strip())
    return found and re.sub("[0-9]+", "1", re.sub("[A-Z]+", "A", re.sub("[a-z]+", "a", found[0])))
