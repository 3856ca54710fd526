"""The labels of an exercise's sentences, such as `A.`, `(1)` or `P:`."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from pairwise_plugins.text.list_markers import marker_of, without_markers
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import clean
from pairwise_plugins.text.splitting import has_several_sentences, is_finished, split_prose

# The last word of a marker: "Step 2:" is 2, and "2/5" too.
_LABEL = re.compile(r"([^\W_]+(?:\.\d+)*)(?:/\d+)?[\W_]*$")
_LIKE_A_LABEL = re.compile(r"[\W_]{0,4}(?:[A-Za-z]|[ivx]{2,6}|[IVX]{2,6}|[0-9]{1,3}) ?[.:)\]]")
#: A line of answers to choose from, such as "(a) PQRS (b) QSPR".
_CHOICE = re.compile(rf"\s*{_LIKE_A_LABEL.pattern}(?:[\sA-Z0-9,>-]|(?<=\s)\(?[a-z][.)])+$")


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


def whole_exercises(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """An exercise for each run of labels with its heading, wherever the blank lines fall."""
    held = None
    for paragraph in chain.from_iterable(map(_parted, paragraphs)):
        if held is not None and _goes_on(held, paragraph):
            held = Paragraph((*held.sentences, *paragraph.sentences), held.id)
            continue
        if held is not None:
            yield held
        held = paragraph
    if held is not None:
        yield held


def _parted(paragraph: Paragraph) -> list[Paragraph]:
    """The exercises that follow each other with no blank line. The labels start again in each."""
    lines = [line.strip() for line in paragraph.sentences]
    shape = _label_shape(lines) if _is_plain(paragraph) else None
    places = [
        at for at, line in enumerate(lines) if shape and _shape(line) == shape and not _CHOICE.match(line)
    ]
    cuts = [0]
    for last, start in pairwise(places):
        if _marker(lines[start]) == _marker(lines[places[0]]):
            below = range(last + 1, start)
            cuts.append(next((at for at in below if not _ends_item(lines[at - 1], lines[at])), start))
    if len(cuts) == 1:
        return [paragraph]
    parts = enumerate(pairwise([*cuts, len(lines)]), 1)
    return [Paragraph(paragraph.sentences[a:b], f"{paragraph.id}.{number}") for number, (a, b) in parts]


def _ends_item(above: str, line: str) -> bool:
    """Whether `line` is a choice, or the rest of a wrapped sentence, and so not the next heading."""
    is_wrapped = line[:1].islower() or (
        is_finished(line) and not is_finished(above) and not _CHOICE.match(above)
    )
    return bool(_CHOICE.match(line)) or (is_wrapped and _marker(line) is None)


def _is_plain(paragraph: Paragraph) -> bool:
    return len(paragraph) > 0 and not (paragraph.annotations or paragraph.items or paragraph.layout)


def _goes_on(exercise: Paragraph, more: Paragraph) -> bool:
    if not _is_plain(exercise) or not _is_plain(more):
        return False
    old, new = ([*filter(None, map(_marker, one.sentences))] for one in (exercise, more))
    if _marker(more.sentences[0]) is None or new[0] in old:
        return False
    if old and _shape(old[-1]) == _shape(new[0]):
        return len(new) == 1
    return len(exercise) == 1 and not has_several_sentences(exercise.sentences[0], None)


def as_exercise(paragraph: Paragraph, language: str | None = None) -> Paragraph:
    """Only the labelled sentences, with wrapped lines joined. What stands above them is its "question"."""
    # A question's number and its choices also look like labels, but each kind is written in its own way.
    is_mixed = len(set(map(_shape, paragraph.sentences))) > 1 and "labels" not in paragraph.annotations
    if paragraph.items is not None or (own_labels(paragraph) is not None and not is_mixed):
        return paragraph
    above, labelled = _labelled(paragraph.sentences)
    if labels_of(labelled) is None:  # several labels may stand on one line
        above, labelled = _labelled(
            [one for line in paragraph.sentences for one in split_prose([line], language)]
        )
    # One label that is only mistyped, as in "B)" among "A." and "C.", is still a label.
    if labels_of(labelled) is None or _in_sequence(paragraph.sentences):
        return paragraph
    fields = {"question": " ".join(above)} if above else {}
    return Paragraph(tuple(labelled), paragraph.id, {**fields, **paragraph.annotations})


def _in_sequence(sentences: Sequence[str]) -> bool:
    """Whether all have labels, and these are consecutive."""
    labels = labels_of(sentences) or [""]
    places = sorted(int(one) if one.isdecimal() else ord(one.lower()[:1] or " ") for one in labels)
    return len(places) > 1 and all(later == earlier + 1 for earlier, later in pairwise(places))


def _labelled(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines above the first label, and the text of each label."""
    shapes, commonest = list(map(_shape, lines)), _label_shape(lines)
    starts = {at for at, shape in enumerate(shapes) if shape and shape == commonest}
    last = max(starts, default=0)
    above: list[str] = []
    labelled: list[str] = []
    for at, (line, shape) in enumerate(zip(map(str.strip, lines), shapes, strict=True)):
        if at in starts:
            labelled.append(line)
        elif not labelled:
            above.append(line)
        elif at < last or (shape is None and (line[:1].islower() or (is_finished(line) and line[-1] != "?"))):
            labelled[-1] += f" {line}"
        else:
            break
    return above, labelled


def _label_shape(lines: Sequence[str]) -> str | None:
    """A question's number, or a choice of answers, is written unlike the labels."""
    counted = Counter(shape for line in lines if (shape := _shape(line)) and not _CHOICE.match(line))
    return max(counted, key=counted.__getitem__, default=None)


def _marker(line: str) -> str | None:
    found = _LIKE_A_LABEL.match(line.strip())
    return found and found[0]


def _shape(line: str) -> str | None:
    marker = _marker(line)
    return marker and re.sub("[0-9]+", "1", re.sub("[A-Z]+", "A", re.sub("[a-z]+", "a", marker)))
