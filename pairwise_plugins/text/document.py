"""Running text with the places of its units, so that it can be written back in another order."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

from pairwise_plugins.text.list_markers import marker_of, next_marker, without_markers
from pairwise_plugins.text.stops import missing_stop

UNITS = ("sentence", "line", "paragraph", "section")
_LINE = re.compile(r"[^\r\n]+")
_UNSPACED_END = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5f]")


class Span(NamedTuple):
    """A stretch of a source.

    Attributes:
        start: Its first character. A list item starts after its number, which stays in place.
        end: The character after its last.
        text: What is shown and scored: unwrapped, and with any list number.
        margin: The indentation of its lines.
        number_above: How far before `start` its number begins, if that has a line of its own.
        stop: The full stop that a sentence lacks. It gets it in another's place, or it would run on.
    """

    start: int
    end: int
    text: str
    margin: str = ""
    number_above: int = 0
    stop: str = ""


class Offer(NamedTuple):
    """A choice of an exercise: its own `label`, if it has one, and the sentences' `labels` in its order."""

    label: str | None
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Group:
    """Units that are ordered among themselves.

    Attributes:
        spans: The units, in the order of the source.
        unit: What they are: one of `UNITS`, or "item".
        context: The heading, greeting or instruction above them.
        has_sequel: Whether the next group is the next paragraph of the same section.
        choices: The orders on offer, if the group is a multiple-choice exercise.
    """

    spans: tuple[Span, ...]
    unit: str
    context: str | None = None
    has_sequel: bool = False
    choices: tuple[Offer, ...] = ()


@dataclass(frozen=True)
class Document:
    """A text, its units, and the groups within which they may move. Indices count units through the text.

    Attributes:
        source: The text, exactly as it was given.
        groups: The groups, in the order of the source.
        encoding: The file's encoding, if the text is a file or a part of one.
    """

    source: str
    groups: tuple[Group, ...]
    encoding: str | None = None

    @property
    def spans(self) -> list[Span]:
        """The units of all the groups."""
        return [span for group in self.groups for span in group.spans]

    @property
    def ranges(self) -> list[range]:
        """The indices of each group's units."""
        found, start = [], 0
        for group in self.groups:
            found.append(range(start, start + len(group.spans)))
            start += len(group.spans)
        return found

    def allows(self, indices: Sequence[int]) -> bool:
        """Whether `indices` is an order of the units that leaves each in its group."""
        return len(indices) == len(self.spans) and all(
            sorted(indices[places.start : places.stop]) == list(places) for places in self.ranges
        )

    def write(self, indices: Sequence[int]) -> str:
        """The source with its units in this order, less any that are not listed. All else stays as it was."""
        ranks = {index: rank for rank, index in enumerate(sorted(indices))}
        rest = self.without(set(range(len(self.spans))) - ranks.keys())
        return rest.reordered([ranks[index] for index in indices]).source

    def without(self, dropped: Collection[int]) -> Self:
        """The document less these units, each with the space that set it apart. Every group must keep one."""
        if not dropped:
            return self
        order: list[int] = []
        for group, places in zip(self.groups, self.ranges, strict=True):
            # A list closes up, so that it is its last numbers that go.
            order += sorted(places, key=dropped.__contains__) if group.unit == "item" else places
        closed_up = self.reordered(order)
        source, spans = closed_up.source, closed_up.spans
        pieces, groups = [], []
        copied = removed = 0
        for group, places in zip(self.groups, self.ranges, strict=True):
            kept: list[Span] = []
            for place in places:
                span = spans[place]
                if order[place] not in dropped:
                    kept.append(span._replace(start=span.start - removed, end=span.end - removed))
                    continue
                if kept:
                    start, end = _fixed_between(source, spans[place - 1], span)[1], span.end
                else:
                    start, end = span.start, _fixed_between(source, span, spans[place + 1])[0]
                pieces.append(source[copied:start])
                copied, removed = end, removed + end - start
            groups.append(replace(group, spans=tuple(kept)))
        return replace(self, source="".join(pieces) + source[copied:], groups=tuple(groups))

    def reordered(self, indices: Sequence[int]) -> Self:
        """The document with its units in this order."""
        spans = self.spans
        pieces: list[str] = []
        moved: list[Span] = []
        copied = length = 0
        for place, index in zip(spans, indices, strict=True):
            unit = spans[index]
            gap, piece = self.source[copied : place.start], self.source[unit.start : unit.end]
            if unit.margin != place.margin:  # item 9 has become item 10
                piece = re.sub(rf"(?<=[\r\n]){re.escape(unit.margin)}(?=[^\r\n])", place.margin, piece)
            stop = unit.stop
            if not place.stop:
                piece, stop = piece + stop, ""
            pieces += [gap, piece]
            copied, length = place.end, length + len(gap) + len(piece)
            moved.append(place._replace(start=length - len(piece), end=length, text=unit.text, stop=stop))
        groups = tuple(
            replace(group, spans=tuple(moved[places.start : places.stop]))
            for group, places in zip(self.groups, self.ranges, strict=True)
        )
        return replace(self, source="".join(pieces) + self.source[copied:], groups=groups)

    def with_insertion(self, position: int, sentence: str) -> str:
        """The source with `sentence` after the first `position` units. In a list, it becomes an item."""
        placed = [(group, span) for group in self.groups for span in group.spans]
        if not placed:
            return f"{self.source}{sentence}{_newline(self.source)}"
        group, neighbour = placed[max(position - 1, 0)]
        if group.unit == "item":
            rank = group.spans.index(neighbour) + 1 if position > 0 else 0
            return _with_item(self.source, group.spans, rank, sentence)
        gap = gap_between(self, group)
        if group.unit == "sentence" and (position == 0 or neighbour is not group.spans[-1]):
            sentence += missing_stop(sentence, [span.text for span in group.spans])
        if position == 0:
            return self.source[: neighbour.start] + sentence + gap + self.source[neighbour.start :]
        return self.source[: neighbour.end] + neighbour.stop + gap + sentence + self.source[neighbour.end :]

    def parts(self) -> Iterator[Self]:
        """A document for each group, with the text above it. Their sources add up to this one's."""
        if not self.groups:
            yield self
        start = 0
        for group in self.groups:
            end = len(self.source) if group is self.groups[-1] else group.spans[-1].end
            spans = tuple(one._replace(start=one.start - start, end=one.end - start) for one in group.spans)
            yield replace(self, source=self.source[start:end], groups=(replace(group, spans=spans),))
            start = end


def gap_between(document: Document, group: Group) -> str:
    """What the text puts between two units like those of `group`: a space, in Japanese none, or a break."""
    is_prose = group.unit == "sentence"
    alike = [one for one in document.groups if one.unit == "sentence"] if is_prose else []
    for one in (group, *alike):
        for left, right in pairwise(one.spans):
            gap = document.source[left.end : right.start]
            if not gap.strip().strip(" \t\r\n>\\") and not (is_prose and re.search("[\r\n]", gap)):
                return gap
    if is_prose:
        return _space_after(group.spans[0].text)
    newline = _newline(document.source)
    return newline if group.unit == "line" else newline + newline


def as_prose(sentences: Sequence[str]) -> str:
    """Sentences joined by a space, or in Chinese and Japanese by none."""
    return "".join([*(sentence + _space_after(sentence) for sentence in sentences[:-1]), *sentences[-1:]])


def _space_after(sentence: str) -> str:
    return "" if _UNSPACED_END.search(sentence[-3:]) else " "


def _newline(source: str) -> str:
    found = re.search(r"\r\n?|\n", source)
    return found[0] if found else "\n"


def _with_item(source: str, items: Sequence[Span], rank: int, sentence: str) -> str:
    """`source` with `sentence` after the first `rank` of a list's items.

    It is added at the end, under the next number, and then moved. So the list still counts up.
    """
    last, texts = items[-1], [item.text for item in items]
    markers = list(map(marker_of, texts, without_markers(texts)))
    if len(items) > 1:
        above = source[_fixed_between(source, items[-2], last)[1] : last.start]
    else:
        line_start = max(source.rfind(end, 0, last.start) for end in "\r\n\ufeff") + 1
        above = _newline(source) + source[line_start : last.start]
    # A letter, a task's box or a plain bullet is a part of its item, and moves with it.
    endings = (markers[-1][at:] for at in range(len(markers[-1]) + 1))
    own = next(ending for ending in endings if source.startswith(ending, last.start))
    if any(map(str.isalnum, above)):
        place, own_marker = next_marker(above, markers) or above, next_marker(own, [own, own])
    else:
        place, own_marker = above, next_marker(own, markers)
    if own_marker is not None:
        sentence = own_marker + without_markers([*texts, sentence])[-1]
    start = last.end + len(place)
    margin = last.margin and last.margin + " " * (len(place) - len(above))
    spans = (*items, Span(start, start + len(sentence), sentence, margin))
    longer = Document(source[: last.end] + place + sentence + source[last.end :], (Group(spans, "item"),))
    return longer.write([*range(rank), len(items), *range(rank, len(items))])


def _fixed_between(source: str, one: Span, other: Span) -> tuple[int, int]:
    """Where the lines between two units, such as code, start and end; if there are none, the reversed gap."""
    # What stands on the second unit's own line is its number or its indentation.
    lines = [
        line
        for line in _LINE.finditer(source, one.end, other.start - other.number_above)
        if line.end() < other.start and line[0].strip(" \t>")
    ]
    return (lines[0].start(), lines[-1].end()) if lines else (other.start, one.end)


def joined(spans: Sequence[Span]) -> Span:
    """One span from the first of `spans` to the last."""
    return Span(spans[0].start, spans[-1].end, " ".join(span.text for span in spans))


def lines_outside_units(document: Document) -> Iterator[str]:
    """The lines, or parts of lines, that have letters and belong to no unit."""
    start = 0
    for span in [*document.spans, Span(len(document.source), len(document.source), "")]:
        *lines, last = map(
            str.strip, re.split(r"[\r\n]", document.source[start : span.start - span.number_above])
        )
        if not span.text.startswith(last.lstrip("\ufeff> ")):  # or else it is the item's own "Step 1:"
            lines.append(last)
        yield from (line for line in lines if any(map(str.isalpha, line)))
        start = span.end
