"""A `Document` as the page shows it, with all that the page needs to write it back in any order.

The text in an order is, for each place, its `gap` and then its unit's `lines` joined by the place's `margin`,
with the unit's `stop` unless the place has one too; and after the last place, the `end`.
"""

from dataclasses import dataclass

import langcodes

from pairwise_plugins.text.document import Document, Group, Span
from pairwise_plugins.text.labels import labels_of, spelt
from pairwise_plugins.text.language import detect_language

_RIGHT_TO_LEFT = ("Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa")
_KINDS = {"sentence": "Paragraph", "item": "List"}
_NAME_LENGTH, _LONGEST_WORD = 28, 12
_LONGEST_MARKER = 40
# What may stand between two units and is not worth a row: space, and Markdown's quotes and line breaks.
_FILLER = " \t\r\n\xa0\u3000\ufeff>\\"
# No document holds half of a surrogate pair.
_CUT = "\ud800"


@dataclass(frozen=True)
class Unit:
    """What moves: its `lines` in the source, the `words` to show, a short `name`, and any `label`."""

    lines: list[str]
    words: str
    name: str
    label: str | None
    #: The full stop that it lacks.
    stop: str


@dataclass(frozen=True)
class Place:
    """Where a unit may stand. Of the `gap` before it, the page shows the `fixed` text and the `number`."""

    gap: str
    margin: str
    fixed: str
    number: str
    #: The full stop that its first unit lacks.
    stop: str


@dataclass(frozen=True)
class Part:
    """A group. If its units have labels, the answer is these in their order, joined by `label_gap`."""

    title: str
    answer_title: str | None
    label_gap: str


@dataclass(frozen=True)
class Layout:
    """A text, as the library reads it. `parts` has the index in `groups` of each unit, and of each place."""

    text: str
    language: str | None
    direction: str
    units: list[Unit]
    places: list[Place]
    parts: list[int]
    groups: list[Part]
    end: str
    fixed_end: str


def layout_of(document: Document) -> Layout:
    """The page's view of `document`."""
    source, copied = document.source, 0
    units, places, parts, groups = [], [], [], []
    for number, group in enumerate(document.groups):
        labels = labels_of([span.text for span in group.spans])
        markers = []
        for at, span in enumerate(group.spans):
            gap, copied = source[copied : span.start], span.end
            above, marker = _cut_at_marker(gap, span)
            shown_number = marker if any(map(str.isnumeric, marker)) else str(at + 1)
            places.append(Place(gap, span.margin, _shown(above), shown_number, span.stop))
            units.append(_unit(source, span, group, labels[at] if labels else None))
            parts.append(number)
            markers.append(marker)
        groups.append(_part(group, labels, keeps_numbers=any(map(str.isnumeric, "".join(markers)))))
    language = detect_language(" ".join(span.text for span in document.spans) or source)
    end = source[copied:]
    return Layout(source, language, _direction(language), units, places, parts, groups, end, _shown(end))


def short_name(words: str) -> str:
    """The start of a unit, by which the page speaks of it."""
    words = " ".join(words.split())
    if len(words) <= _NAME_LENGTH:
        return words
    space = words.rfind(" ", _NAME_LENGTH - _LONGEST_WORD, _NAME_LENGTH + 1)
    return words[: space if space > 0 else _NAME_LENGTH].rstrip(",;:.") + "\u2026"


def _unit(source: str, span: Span, group: Group, label: str | None) -> Unit:
    # `write` itself shows where the margins are, by moving the unit to a place whose margin is `_CUT`.
    piece = source[span.start : span.end]
    spans = (Span(0, len(piece), "", span.margin), Span(len(piece), len(piece), "", _CUT))
    lines = Document(piece, (Group(spans, group.unit),)).write([1, 0]).split(_CUT)
    # An item's `text` has its old number, and lacks what is nested in it.
    words = "".join(lines) if group.unit == "item" else span.text
    return Unit(lines, words, short_name(words), label, span.stop)


def _cut_at_marker(gap: str, span: Span) -> tuple[str, str]:
    """The text before a unit, and apart from it the number or bullet of the unit's place."""
    line = gap[max(gap.rfind("\n"), gap.rfind("\r")) + 1 :]
    tail = line.rstrip()
    for length in range(min(len(tail), _LONGEST_MARKER), 0, -1):
        if span.text.startswith(tail[-length:]) and not tail[:-length][-1:].isalnum():
            return gap[: len(gap) - len(line)] + tail[:-length], tail[-length:]
    return gap, ""


def _shown(gap: str) -> str:
    if not gap.strip(_FILLER):
        return ""
    return gap.strip().removeprefix("\ufeff").strip()


def _part(group: Group, labels: list[str] | None, *, keeps_numbers: bool) -> Part:
    title = _KINDS.get(group.unit, f"{group.unit.capitalize()}s")
    if labels is None:
        return Part(title, None, "")
    answer_title = "Answer, in the original numbers" if keeps_numbers else "Answer"
    return Part(title, answer_title, " " if " " in spelt(labels) else "")


def _direction(language: str | None) -> str:
    if language is None:
        return "auto"
    return "rtl" if langcodes.Language.get(language).maximize().script in _RIGHT_TO_LEFT else "ltr"
