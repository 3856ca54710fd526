"""The labels of an exercise's sentences, such as `A.`, `(1)` or `P:`."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pairwise_plugins.text.list_markers import without_markers
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import clean
from pairwise_plugins.text.splitting import has_several_sentences, is_finished, split_prose

# The last word of a marker: "Step 2:" is 2, and "2/5" too.
_LABEL = re.compile(r"([^\W_]+(?:\.\d+)*)(?:/\d+)?[\W_]*$")
_LIKE_A_LABEL = re.compile(r"[\W_]{0,4}(?:[A-Za-z]|[ivx]{2,6}|[IVX]{2,6}|[0-9]{1,3}) ?[.:)\]]")
#: One of the answers to choose from, such as "(b) QSPR".
_CHOICE = re.compile(rf"\s*{_LIKE_A_LABEL.pattern}[\sA-Z0-9,>-]+$")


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


def whole_exercises(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """Join again what blank lines have parted: a heading, and the labelled sentences under it."""
    held = None
    for paragraph in paragraphs:
        if held is not None and _goes_on(held, paragraph):
            held = Paragraph((*held.sentences, *paragraph.sentences), held.id)
            continue
        if held is not None:
            yield held
        held = paragraph
    if held is not None:
        yield held


def _goes_on(exercise: Paragraph, more: Paragraph) -> bool:
    if any(one.annotations or one.items or one.layout or not len(one) for one in (exercise, more)):
        return False
    old, new = ([*filter(None, map(_marker, one.sentences))] for one in (exercise, more))
    if _marker(more.sentences[0]) is None or new[0] in old:
        return False
    if old and _shape(old[-1]) == _shape(new[0]):
        return len(new) == 1
    return len(exercise) == 1 and not has_several_sentences(exercise.sentences[0], None)


def as_exercise(paragraph: Paragraph, language: str | None = None) -> Paragraph:
    """Only the labelled sentences, with wrapped lines joined. What stands above them is its "question"."""
    if paragraph.items is not None or own_labels(paragraph) is not None:
        return paragraph
    above, labelled = _labelled(paragraph.sentences)
    if labels_of(labelled) is None:  # several labels may stand on one line
        above, labelled = _labelled(
            [one for line in paragraph.sentences for one in split_prose([line], language)]
        )
    if labels_of(labelled) is None:
        return paragraph
    fields = {"question": " ".join(above)} if above else {}
    return Paragraph(tuple(labelled), paragraph.id, {**fields, **paragraph.annotations})


def _labelled(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines above the first label, and the text of each label."""
    # A question's number, or a choice of answers, is written unlike the labels.
    shapes = list(map(_shape, lines))
    counted = Counter(
        shape for shape, line in zip(shapes, lines, strict=True) if shape and not _CHOICE.match(line)
    )
    commonest = [shape for shape, _ in counted.most_common(1)]
    last = max((at for at, shape in enumerate(shapes) if shape in commonest), default=0)
    above: list[str] = []
    labelled: list[str] = []
    for at, (line, shape) in enumerate(zip(map(str.strip, lines), shapes, strict=True)):
        if shape in commonest:
            labelled.append(line)
        elif not labelled:
            above.append(line)
        elif at < last or (shape is None and (line[:1].islower() or (is_finished(line) and line[-1] != "?"))):
            labelled[-1] += f" {line}"
        else:
            break
    return above, labelled


def _marker(line: str) -> str | None:
    found = _LIKE_A_LABEL.match(line.strip())
    return found and found[0]


def _shape(line: str) -> str | None:
    marker = _marker(line)
    return marker and re.sub("[0-9]+", "1", re.sub("[A-Z]+", "A", re.sub("[a-z]+", "a", marker)))
