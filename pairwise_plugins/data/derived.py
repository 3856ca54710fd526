"""Further ordering tasks, drawn from a text whose true order is known."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pairwise_plugins.text.paragraph import Paragraph

_MOST_UNITS = 8
_MONTHS = "January February March April May June July August September October November December"
# A layout, and the least and the most minutes between two of its stamps.
_HOUR, _DAY, _YEAR = 60, 24 * 60, 366 * 24 * 60
_STAMPS = (
    ("{0:%Y}: ", _YEAR, 9 * _YEAR),
    ("{0:%Y} - ", _YEAR, 9 * _YEAR),
    ("({0:%Y}) ", _YEAR, 20 * _YEAR),
    ("{1} {0:%Y}: ", 31 * _DAY, _YEAR),
    ("{1} {0.day}, {0:%Y}: ", _DAY, 90 * _DAY),
    ("{0.day} {1} {0:%Y}: ", _DAY, 90 * _DAY),
    ("{0:%Y-%m-%d}: ", _DAY, 60 * _DAY),
    ("[{0:%H:%M}] ", 1, _HOUR),
    ("{0:%H:%M} ", 1, _HOUR),
)


def _extract(sentences: Sequence[str], rng: np.random.Generator) -> list[str]:
    """3 to 8 sentences, no two of them neighbours, as a summariser might pick."""
    count = rng.integers(3, min(_MOST_UNITS, (len(sentences) + 1) // 2) + 1)
    places = np.sort(rng.choice(len(sentences) - count + 1, count, replace=False)) + np.arange(count)
    return [sentences[place] for place in places]


def _paragraphs(sentences: Sequence[str], rng: np.random.Generator) -> list[str]:
    """Up to 8 consecutive runs of 2 to 5 sentences."""
    sizes = rng.integers(2, min(5, len(sentences) // 2) + 1, _MOST_UNITS)
    ends = [0, *(end for end in sizes.cumsum() if end <= len(sentences))]
    offset = int(rng.integers(len(sentences) - ends[-1] + 1))
    return [" ".join(sentences[offset + start : offset + end]) for start, end in pairwise(ends)]


def _chunks(sentences: Sequence[str], rng: np.random.Generator) -> list[str]:
    """Up to 8 pieces that overlap and ignore sentences, as a text splitter cuts them by length."""
    text = " ".join(sentences)
    # A script without spaces is cut between characters.
    glue = " " if 15 * text.count(" ") > len(text) else ""
    pieces = text.split(" ") if glue else list(text)
    size = max(min(int(rng.integers(20, 80)), len(pieces) // 3), 2)
    stride = size - max(round(size * rng.uniform(0.1, 0.4)), 1)
    starts = range(0, len(pieces) - size + stride, stride)
    first = rng.integers(max(len(starts) - _MOST_UNITS, 0) + 1)
    return [glue.join(pieces[start : start + size]) for start in starts[first : first + _MOST_UNITS]]


def _dated(sentences: Sequence[str], rng: np.random.Generator) -> list[str]:
    """3 to 6 sentences, each behind an invented date or time. The stamps rise."""
    places = rng.choice(len(sentences), rng.integers(3, min(6, len(sentences)) + 1), replace=False)
    # Half of the time the text's own order is dropped, so that only the stamps give the answer.
    if rng.random() < 0.5:
        places.sort()
    layout, least, most = _STAMPS[rng.integers(len(_STAMPS))]
    # At the latest 18:00, so that times do not pass midnight.
    start = datetime(2024, 1, 1) - timedelta(
        days=int(rng.exponential(40 * 365)) % (500 * 365), minutes=-int(rng.integers(18 * _HOUR))
    )
    gaps = rng.integers(least, most, len(places)).cumsum()
    moments = [start + timedelta(minutes=int(gap)) for gap in gaps]
    return [
        layout.format(moment, _MONTHS.split()[moment.month - 1]) + sentences[place]
        for moment, place in zip(moments, places, strict=True)
    ]


class Derivation(NamedTuple):
    """`draw` gives the units of one example, from a text of at least `fewest` sentences."""

    draw: Callable[[Sequence[str], np.random.Generator], list[str]]
    fewest: int

    def __call__(self, source: Paragraph, rng: np.random.Generator) -> Paragraph:
        """One example, in its true order. It belongs to its source's document."""
        known = {
            name: source.annotations[name] for name in ("document", "language") if name in source.annotations
        }
        document = {} if source.id is None else {"document": source.id}
        return Paragraph(tuple(self.draw(source.sentences, rng)), source.id, document | known)


DERIVATIONS = {
    "extracts": Derivation(_extract, 5),
    "paragraphs": Derivation(_paragraphs, 4),
    "chunks": Derivation(_chunks, 3),
    "dated": Derivation(_dated, 3),
}
