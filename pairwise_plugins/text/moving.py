"""Following the advice of `score`: one unit moves, perhaps to another paragraph, and nothing else does."""

import re

from pairwise_plugins.text.document import Document, gap_between

# White space, and the marks with which the lines of a Markdown quotation begin.
_GAP = re.compile(r"(?:[^\S\r\n]|[\r\n][ \t>]*)*")


def with_move(document: Document, index: int, position: int, group: int) -> str:
    """The text in which the unit at `index` stands at `position`, as a member of the group of that index."""
    members, spans, source = document.ranges[group], document.spans, document.source
    others = [at for at in range(len(spans)) if at != index]
    if index in members:
        return document.write([*others[:position], index, *others[position:]])
    start, end = _removed(document, index)
    piece, gap = source[spans[index].start : spans[index].end], gap_between(document, document.groups[group])
    piece += spans[index].stop
    rank = position - others.index(members.start)
    if rank == 0:
        at, added = spans[members.start].start, piece + gap
    else:
        previous = spans[members[rank - 1]]
        at, added = previous.end, previous.stop + gap + piece
    if at <= start:
        return source[:at] + added + source[at:start] + source[end:]
    return source[:start] + source[end:at] + added + source[at:]


def _removed(document: Document, index: int) -> tuple[int, int]:
    """A sentence's extent, with the gap on one side. The other gap stays, as it may part two paragraphs."""
    source, spans = document.source, document.spans
    span, own = spans[index], next(members for members in document.ranges if index in members)
    previous_end = spans[index - 1].end if index else 0
    gaps = (found for found in _GAP.finditer(source, previous_end, span.start) if found.end() == span.start)
    before, after = next(gaps)[0], next(_GAP.finditer(source, span.end))[0]
    if len(own) > 1:
        takes_before = index == own[-1]
    else:  # its whole paragraph goes
        is_first, is_last = index == 0, index == len(spans) - 1
        takes_before = is_last or (not is_first and _breaks(before) < _breaks(after))
    return (span.start - len(before), span.end) if takes_before else (span.start, span.end + len(after))


def _breaks(gap: str) -> int:
    return len(re.findall(r"\r\n?|\n", gap))
