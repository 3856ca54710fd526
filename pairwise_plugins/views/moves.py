"""An answer laid out for a terminal: the new order, each sentence's move, and its confidence."""

from dataclasses import dataclass
from functools import partial
from typing import Self, TextIO

from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.views.answer import choices_heading, drops_of, in_words, rows_of, summary, title, trust
from pairwise_plugins.views.terminal import Cell, table
from pairwise_plugins.views.wording import percent

_ASCII_SIGNS = str.maketrans("↑↓█░", "^v#.")
_BAR_CELLS = 5
_LEAST_WIDTH, _LEAST_WIDTH_WITH_BARS = 24, 60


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
        from rich.console import Console

        console = Console(file=stream)
        colour = console.color_system is not None and not (console.no_color or console.legacy_windows)
        return cls(max(console.width, _LEAST_WIDTH), colour, console.options.ascii_only)

    def draw(self, ordering: Ordering) -> str:
        """One paragraph's lines."""
        rows = list(rows_of(ordering))
        has_bars = self.width is None or self.width >= _LEAST_WIDTH_WITH_BARS
        rated = any(row.confidence is not None for row in rows)
        headings = ["from", "move", ("confidence " if has_bars else "sure ") if rated else ""]
        lines: list[list[Cell]] = [[[(name, "dim")] for name in headings]] if rows else []
        for row in rows:
            move = [(self._signs(row.move), "dim" if row.move == "=" else "bold")]
            confidence = "" if row.confidence is None else self._confidence(row.confidence, has_bars)
            lines.append([row.name, move, confidence, " ".join(row.sentence.split())])
            lines += (["", "", "", [(f"  {reason}", "dim")]] for reason in row.reasons)
        layout = partial(table, gap=1, width=self.width, colour=self.colour)
        heading = f"{title(ordering)} {ordering.id}: {summary(ordering)}; {trust(ordering)}"
        parts = [layout([[[(heading, "bold")]]], "<"), layout(lines, "><<<")]
        if ordering.drops:
            drops = (
                [name.rjust(4), why, " ".join(text.split())] for _, name, text, why in drops_of(ordering)
            )
            parts += [layout([[[("dropped", "dim")]]], "<"), layout(drops, "><<", gap=2)]
        for exercise in ordering.exercises:
            choices = (
                [percent(one.probability).rjust(4), f"{one}  chosen" if one is exercise.choice else str(one)]
                for one in exercise.choices
            )
            parts += [
                layout([[[(choices_heading(exercise, ordering), "dim")]]], "<"),
                layout(choices, "><", gap=2),
            ]
        if others := ordering.alternatives[1:]:
            orders = ([percent(one.probability).rjust(4), in_words(one, ordering)] for one in others)
            parts += [layout([[[("other orders", "dim")]]], "<"), layout(orders, "><", gap=2)]
        return "\n".join(filter(None, parts))

    def _confidence(self, confidence: float, has_bar: bool) -> Cell:
        bar = ("█" * round(_BAR_CELLS * confidence)).ljust(_BAR_CELLS, "░") + " " if has_bar else ""
        colour = "green" if confidence >= 0.8 else "yellow" if confidence >= 0.5 else "red"
        return [(self._signs(bar), colour), (percent(confidence).rjust(4), "")]

    def _signs(self, text: str) -> str:
        return text.translate(_ASCII_SIGNS) if self.ascii_only else text
