"""An answer laid out for a terminal: the new order, each sentence's move, and its confidence."""

import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, TextIO

from pairwise_plugins.views.answer import Answer, Row
from pairwise_plugins.views.terminal import printable
from pairwise_plugins.views.wording import percent

_BOLD, _FAINT, _RED, _GREEN, _YELLOW = "1", "2", "31", "32", "33"
_SIGNS, _PLAIN_SIGNS = "↑↓█░", "^v#."
_BAR_CELLS = 5
_NARROW, _USUAL_WIDTH = 60, 80
_LEAST_TEXT_WIDTH = 8


@dataclass(frozen=True)
class MovesView:
    """How to draw. A `width` of None leaves lines whole."""

    width: int | None = None
    colour: bool = False
    ascii_only: bool = False

    @classmethod
    def of(cls, stream: TextIO) -> Self:
        """The view that suits `stream`."""
        if not stream.isatty():
            return cls()
        colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        # Windows' old console prints the codes; its terminals that understand them set one of these.
        colour = colour and (sys.platform != "win32" or "WT_SESSION" in os.environ or "TERM" in os.environ)
        drawable = _SIGNS.encode(stream.encoding, "replace").decode(stream.encoding) == _SIGNS
        return cls(_width(stream), colour, not drawable)

    def draw(self, answer: Answer) -> str:
        """One paragraph's lines."""
        ordering, rows = answer.ordering, list(answer.rows())
        title = f"Paragraph {ordering.id}: {answer.summary()}; {answer.trust()}"
        lines = [self._paint(line, _BOLD) for line in self._wrap(title, 0)]
        rated = any(row.confidence is not None for row in rows)
        has_bars = self.width is None or self.width >= _NARROW
        heading = "from move " + rated * ("confidence " if has_bars else "sure ")
        if rows:
            lines.append(self._paint(heading.rstrip(), _FAINT))
        for row in rows:
            move = self._paint(self._signs(f"{row.move:<4}"), _FAINT if row.move == "=" else _BOLD)
            lead = f"{row.origin:>4} {move} " + (self._confidence(row, has_bars) if rated else "")
            lines += self._hang(f"{lead} ", len(heading) + 1, row.sentence)
            for reason in row.reasons:
                indent = len(heading) + 3
                lines += (self._paint(line, _FAINT) for line in self._hang(" " * indent, indent, reason))
        if len(ordering.alternatives) > 1:
            lines.append(self._paint("other orders", _FAINT))
        for other in ordering.alternatives[1:]:
            lines += self._hang(f"{percent(other.probability):>4}  ", 6, " ".join(map(str, other.indices)))
        return "\n".join(lines)

    def _confidence(self, row: Row, has_bar: bool) -> str:
        if row.confidence is None:
            return " " * (5 + has_bar * (_BAR_CELLS + 1))
        filled = round(_BAR_CELLS * row.confidence)
        bar = self._signs("█" * filled + "░" * (_BAR_CELLS - filled) + " ") if has_bar else ""
        colour = _GREEN if row.confidence >= 0.8 else _YELLOW if row.confidence >= 0.5 else _RED
        return f"{self._paint(bar, colour)}{percent(row.confidence):>4} "

    def _hang(self, lead: str, indent: int, text: str) -> list[str]:
        """`text` after `lead`, which takes `indent` cells, with its later lines set in as far."""
        first, *others = self._wrap(text, indent)
        return [(lead + first).rstrip(), *(" " * indent + line for line in others)]

    def _wrap(self, text: str, indent: int) -> list[str]:
        words = printable(" ".join(text.split()))
        if self.width is None:
            return [words]
        return list(wrap(words, max(self.width - indent, _LEAST_TEXT_WIDTH)))

    def _paint(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour and text else text

    def _signs(self, text: str) -> str:
        return text.translate(str.maketrans(_SIGNS, _PLAIN_SIGNS)) if self.ascii_only else text


def _width(stream: TextIO) -> int:
    if (given := os.environ.get("COLUMNS", "")).isdecimal() and int(given):
        return int(given)
    with suppress(OSError):
        return os.get_terminal_size(stream.fileno()).columns or _USUAL_WIDTH
    return _USUAL_WIDTH


def wrap(text: str, width: int) -> Iterator[str]:
    """Lines of at most `width` cells, broken at spaces if possible. `textwrap` would count characters."""
    line, used = "", 0
    for character in text:
        needed = cells(character)
        if character == " " and used >= width:
            yield line
            line, used = "", 0
            continue
        while line and used + needed > width:
            done, space, rest = line.rpartition(" ")
            yield done if space else line
            line = rest if space else ""
            used = sum(map(cells, line))
        line, used = line + character, used + needed
    yield line


def cells(character: str) -> int:
    """How many columns a terminal gives `character`."""
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
