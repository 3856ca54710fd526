"""The entries of a chat, a log or a diary. Each opens with its date or time, and moves whole."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from pairwise_plugins.reading.blocks import Block, Line, Stretch
from pairwise_plugins.text.document import joined

_EARLY_DIGIT = re.compile(r".{0,40}\d")
# "March 2020 was a bad month" is prose, and so is "In 1969, they landed".
_PROSE = re.compile(r",? [a-z]")


def find_entries(lines: Sequence[Line]) -> Iterator[Stretch]:
    """Each paragraph of several entries, and each run of paragraphs that are one entry each."""
    paragraphs = [list(run) for _, run in groupby(range(len(lines)), key=lambda at: lines[at].paragraph)]
    found = [(own, [at for at in own if _opens_an_entry(lines[at].span.text)]) for own in paragraphs]
    for is_one_entry, run in groupby(found, key=lambda one: one[1] == one[0][:1]):
        if is_one_entry:
            wholes = [own for own, _ in run]
            yield from _stretch(lines, [own[0] for own in wholes], wholes[-1][-1] + 1)
            continue
        for own, starts in run:
            # A title may stand above them. In wrapped prose, few lines start with a date.
            if starts and starts[0] - own[0] <= 1 and 2 * len(starts) >= len(own):
                yield from _stretch(lines, starts, own[-1] + 1)


def _opens_an_entry(line: str) -> bool:
    if not _EARLY_DIGIT.match(line) or line.startswith(("On ", "In ", "At ")):
        return False
    from pairwise_plugins.text.stamps import opening_stamp  # most text is spared its import

    stamp = opening_stamp(line)
    return stamp is not None and not _PROSE.match(line, max(part.end() for part in stamp if part))


def _stretch(lines: Sequence[Line], starts: list[int], end: int) -> Iterator[Stretch]:
    texts = [lines[start].span.text for start in starts]
    # "1. March 2024" above "2. May 2024" is a numbered list.
    if len(texts) > 1 and not all(text.startswith(f"{at}. ") for at, text in enumerate(texts, 1)):
        entries = [joined([line.span for line in lines[a:b]]) for a, b in pairwise([*starts, end])]
        yield Stretch(starts[0], end, Block("list", entries))
