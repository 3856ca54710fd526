"""Where units stand in their text, so that it can be put together again in another order."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

UNITS = ("sentence", "line", "paragraph", "section")


class Span(NamedTuple):
    """A unit's place in its source. `text` is the unit as it is shown, which may be unwrapped."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Layout:
    """N `pieces` that may change places, and the N + 1 `gaps` around them, which stay.

    `encoding` is that of the file, if the text is a part of one.
    """

    pieces: tuple[str, ...]
    gaps: tuple[str, ...]
    unit: str = "sentence"
    encoding: str | None = None

    @classmethod
    def of(
        cls,
        source: str,
        spans: Sequence[Span],
        unit: str = "sentence",
        start: int = 0,
        end: int | None = None,
    ) -> Self:
        """The layout of `source[start:end]`."""
        edges = zip(
            [start, *(span.end for span in spans)], [*(span.start for span in spans), end], strict=True
        )
        pieces = tuple(source[span.start : span.end] for span in spans)
        return cls(pieces, tuple(source[left:right] for left, right in edges), unit)

    def joined(self, indices: Sequence[int]) -> str:
        """The text with its pieces in this order."""
        pieces = (self.pieces[index] for index in indices)
        return self.gaps[0] + "".join(chain.from_iterable(zip(pieces, self.gaps[1:], strict=True)))
