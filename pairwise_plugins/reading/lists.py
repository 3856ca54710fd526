"""Finding lists and exercises among the lines of some paragraphs, wherever their blank lines fall."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pairwise_plugins.reading.blocks import Line
from pairwise_plugins.reading.splitting import has_several_sentences
from pairwise_plugins.text.document import Span, joined
from pairwise_plugins.text.labels import labels_of
from pairwise_plugins.text.list_markers import (
    OTHER_LABEL,
    marker_length,
    marker_of,
    next_label,
    without_markers,
)
from pairwise_plugins.text.stops import is_finished

# These only find candidates. `without_markers` decides, so that a marker here is one that no model reads.
_LETTER = re.compile(r"[\W_]{0,4}([A-Za-z]|[ivx]{2,6}|[IVX]{2,6}) ?[.:)\]]")
_NUMBER = re.compile(r"[\W_]{0,4}(?:[^\W\d_]{1,15} ?)?(?:\d{1,2}\.)*(\d{1,3})(?!\d)(?: ?[-.:)\]]|(?=\s))")
_INLINE_LABEL = re.compile(r"(?<!\S)\(?[A-Za-z0-9][.):](?=\s)")
_QUESTION = re.compile(r"(?i)\?$|\b(?:(?:re-?)?(?:arrange|order)|sort|sequence|sentences)\b(?! the (?!sen))")
_MOST_LETTERS = 26
_CITATION = re.compile(r"\s*\[\d+\]")
_TASK_BOX = re.compile(r"\[[ xX]\]\s*$")


class FoundList(NamedTuple):
    """The `items` that `lines[start:end]` make up."""

    start: int
    end: int
    items: list[Span]


class _Marker(NamedTuple):
    """How a marker is written, such as "(A)" for any capital in brackets, and its letter or number."""

    shape: str
    label: str

    @property
    def may_be_speaker(self) -> bool:
        """Whether it is like "A:"."""
        return self.label.isalpha() and self.shape.endswith(":")


def find_lists(lines: Sequence[Line]) -> Iterator[FoundList]:
    """Each run of two or more items. A new one begins where the labels start again."""
    markers = [_marker(line.span.text) for line in lines]
    at = 0
    while at < len(lines):
        if markers[at] is None:
            at += 1
            continue
        starts, limit = _item_starts(lines, markers, at)
        if len(starts) > 1 and _numbers_questions(lines, markers, starts, limit):
            at += 1  # it numbers a question, whose own sentences are what is ordered
            continue
        texts = [lines[start].span.text for start in starts]
        bare = without_markers(texts)
        if len(starts) < 2 or not _are_items(texts, bare, [markers[start] for start in starts]):
            at = starts[-1] + 1
            continue
        end = _last_item_end(lines, markers, starts, limit)
        items = [
            _item([line.span for line in lines[start:stop]], marker_of(text, one))
            for start, stop, text, one in zip(starts, [*starts[1:], end], texts, bare, strict=True)
        ]
        yield FoundList(at, end, items)
        at = end


def _numbers_questions(
    lines: Sequence[Line], markers: Sequence[_Marker | None], starts: list[int], limit: int
) -> bool:
    """Whether the items at `starts` are questions, whose own sentences are what is ordered, and not steps."""
    if has_lettered_lines([line.span.text for line in lines[starts[0] + 1 : starts[1]]]):
        return True
    # Small letters also count the parts of a step.
    parts = [
        sum(
            _is_part(markers[start], markers[at]) for at in range(start + 1, end) if not lines[at].span.margin
        )
        for start, end in pairwise([*starts, limit])
    ]
    if parts[0] < 2:
        return False
    heads = without_markers([lines[start].span.text for start in starts])
    are_titles = min(parts) > 2 and not any(head.endswith((".", ":")) for head in heads)
    return are_titles or heads[0] == heads[1] or _QUESTION.search(heads[0]) is not None


def _is_part(step: _Marker | None, marker: _Marker | None) -> bool:
    """Whether `marker` is like "a)" under a numbered step."""
    return step is not None and marker is not None and step.label.isdecimal() and marker.label.islower()


def _are_items(texts: list[str], bare: list[str], markers: list[_Marker | None]) -> bool:
    """Whether each of `texts` has a true marker. Speakers recur, so one turn of each is judged."""
    turns = {one.label: text for one, text in zip(markers, texts, strict=True) if one and one.may_be_speaker}
    if 1 < len(turns) < len(texts) and all(one and one.may_be_speaker for one in markers):
        return labels_of(list(turns.values())) is not None
    return all(len(one) < len(text) for one, text in zip(bare, texts, strict=True))


def has_lettered_lines(lines: Sequence[str]) -> bool:
    """Whether some of these lines are the sentences of an exercise."""
    lettered = [line for line in lines if (found := _letter(line)) and not found[1].islower()]
    return labels_of(lettered) is not None


def cut_at_labels(line: Span) -> list[Span]:
    """The items of `line` if it holds a whole exercise, as "A. He ate. B. Tom baked." does."""
    labels = [found.start() for found in _INLINE_LABEL.finditer(line.text)]
    # Prose counts things off as (a) or (A), but only an exercise letters the parts of a sentence from P.
    has_parts = "PQR" in "".join(line.text[at : at + 2].strip("().:") for at in labels)
    cuts = [at for at in labels if at > 0 and (has_parts or _ends_a_clause(line.text[max(at - 12, 0) : at]))]
    if not cuts:
        return [line]
    pieces = []
    for start, end in pairwise([0, *cuts, len(line.text)]):
        text = line.text[start:end].rstrip().removesuffix(" /")
        pieces.append(Span(line.start + start, line.start + start + len(text), text, line.margin))
    labelled = [piece.text for piece in pieces if _INLINE_LABEL.match(piece.text)]
    return pieces if labels_of(labelled) else [line]


def starts_with_marker(line: str) -> bool:
    """Whether `line` may be an item of a list."""
    return marker_length(line) > 0 or _letter(line) is not None


def is_numbered(line: str) -> bool:
    """Whether `line` starts like "2.", "Q2)" or "Question 2"."""
    return _NUMBER.match(line + " ") is not None


def _letter(line: str) -> re.Match[str] | None:
    return _LETTER.match(line) or OTHER_LABEL.match(line)


def _ends_a_clause(text: str) -> bool:
    return is_finished(text) or text.rstrip().endswith(":")


def _marker(text: str) -> _Marker | None:
    if found := _letter(text) or _NUMBER.match(text):
        kind = "1" if found[1].isdigit() else "a" if found[1].islower() else "A"
        return _Marker(text[: found.start(1)] + kind + text[found.end(1) : found.end()], found[1])
    if not marker_length(text) or text[0] in "\u2013\u2014":  # a dash opens a line of dialogue
        return None
    return _Marker("numeral", text[0]) if text[0].isnumeric() else _Marker("bullet", "")


def _item_starts(
    lines: Sequence[Line], markers: Sequence[_Marker | None], first: int
) -> tuple[list[int], int]:
    """The lines that start the items of the list at `first`, and the first line that cannot be part of it."""
    previous = markers[first] or _Marker("", "")
    shape, margin = previous.shape, len(lines[first].span.margin)
    starts, seen = [first], {previous.label}
    for at in range(first + 1, len(lines)):
        marker = markers[at]
        is_nested = len(lines[at].span.margin) > margin + 1
        # The next label in turn is an item even if it is mistyped, or indented by mistake.
        if marker and (_follows(previous, marker) or (marker.shape == shape and not is_nested)):
            if marker.label in seen and len(seen) > 1 and not _is_turn(lines, markers, starts, at):
                return starts, at
            starts.append(at)
            seen.add(marker.label)
            previous = marker
        elif not is_nested and (
            (_is_label(marker, lines[at]) and not _is_part(previous, marker))
            or lines[at].paragraph != lines[at - 1].paragraph
        ):
            return starts, at
    return starts, len(lines)


def _is_turn(lines: Sequence[Line], markers: Sequence[_Marker | None], starts: list[int], at: int) -> bool:
    """Whether the label that recurs at `at` is a speaker's, and does not begin another exercise."""
    marker = markers[at]
    is_spaced = lines[starts[0]].paragraph != lines[starts[1]].paragraph
    is_set_apart = not is_spaced and lines[at].paragraph != lines[at - 1].paragraph
    if marker is None or not marker.may_be_speaker or is_set_apart:
        return False
    # Exercises use three labels or more, once each.
    above = {markers[start] for start in starts[:_MOST_LETTERS]}
    below = [one for one in markers[at : at + _MOST_LETTERS] if one][:3]
    return not (len(above) == len(starts) > 2 and len(set(below)) == 3)


def _follows(previous: _Marker, marker: _Marker) -> bool:
    if previous.label.isdecimal() and marker.label.isdecimal():
        return marker.shape == previous.shape and int(marker.label) == int(previous.label) + 1
    is_letter = len(previous.label) == 1 and previous.label.isalpha()
    return is_letter and next_label([previous.label.lower()]) == marker.label.lower()


def _is_label(marker: _Marker | None, line: Line) -> bool:
    """Unlike a bullet under a step, or a wrapped line that happens to hold an early number."""
    if marker is None or marker.shape == "bullet":
        return False
    return not marker.shape.endswith("1") or len(line.span.text) <= len(marker.shape) + 2


def _last_item_end(
    lines: Sequence[Line], markers: Sequence[_Marker | None], starts: list[int], limit: int
) -> int:
    """No label ends the last item, so a line below it must show that it is no closing line or question."""
    others_go_on = starts[-1] - starts[0] >= len(starts)
    has_stops = is_finished(lines[starts[1] - 1].span.text)
    margin = len(lines[starts[0]].span.margin)
    for at in range(starts[-1] + 1, limit):
        above, line = lines[at - 1].span.text, lines[at].span
        is_sentence = is_finished(line.text) and not line.text.endswith("?")
        # Where items have no full stops, the lack of one does not show that the last goes on.
        is_prose = not has_stops and has_several_sentences(line.text, None)
        is_wrapped = line.text[0].islower() or (is_sentence and not is_finished(above) and not is_prose)
        is_note = others_go_on and (is_sentence or markers[at] is not None)
        is_part = _is_part(markers[starts[0]], markers[at])
        if not (len(line.margin) > margin or is_wrapped or is_note or is_part):
            return at
    return limit


def _item(lines: list[Span], marker: str) -> Span:
    """A number stays in place, so that the list still counts up.

    A letter names its sentence, and moves. So does `[2]`, which other text may cite.
    """
    item = joined(lines)
    if not any(map(str.isnumeric, marker)) or _CITATION.match(marker):
        return item
    return item._replace(start=item.start + len(_TASK_BOX.sub("", marker)))
