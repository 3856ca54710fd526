"""Code and markup without a fence, as plain READMEs and reStructuredText have. None of it is prose."""

import re
from collections.abc import Iterator, Sequence

from pairwise_plugins.reading.blocks import Block
from pairwise_plugins.reading.lists import starts_with_marker
from pairwise_plugins.text.stops import is_finished

# A directive of reStructuredText, or a prompt.
_LITERAL_START = re.compile(r"\.\. [\w|\[]|>>> |\$ [A-Za-z./]")
_CODE = re.compile(
    r"[{}]$|\);$|\w\((?!e?s\))"  # a brace or a call, but not "egg(s)"
    r"|^[\w.\[\]]+ ?[-+]?= ?\S|^(?:#include\b|import [\w.]+$|from [\w.]+ import |\[[\w.-]+\]$)"
)
# A lone brace, a table's border or a line of a diagram.
_DRAWING = re.compile(r"[{}];?|[-=+|/\\_ ]{6,}")
_UNDERLINE = re.compile(r"([\^\"'#+.:`~*_=-])\1{2,}")
_WIDEST_MARGIN = 40


def with_unfenced_code(source: str, blocks: Sequence[Block]) -> Iterator[Block]:
    """`blocks`, with the paragraphs that are code as fixed blocks, and underlined titles as headings."""
    lead = None  # the indentation of a paragraph that introduces code
    for block in blocks:
        if block.kind != "text":
            lead = lead if block.kind == "fixed" else None
            yield block
            continue
        texts, indent = block.texts, _indent(source, block.lines[0].start)
        if lead is not None and indent > lead and not _is_text(texts):
            yield Block("fixed")
            continue
        is_literal = _LITERAL_START.match(texts[0]) is not None
        lead = indent if is_literal or texts[-1].endswith(":") else None
        if len(texts) == 2 and _UNDERLINE.fullmatch(texts[1]):
            yield Block("heading", block.lines[:1])
        elif is_code(texts):
            yield Block("fixed")
        else:
            yield block


def _indent(source: str, start: int) -> int:
    before = source[max(start - _WIDEST_MARGIN, 0) : start]
    return len(before[len(before.rstrip(" \t")) :].expandtabs())


def _is_text(lines: Sequence[str]) -> bool:
    """Sentences and lists are indented too."""
    return any(is_finished(line) or starts_with_marker(line) for line in lines)


def is_code(lines: Sequence[str]) -> bool:
    """Whether a paragraph's lines show by themselves that they are code, a directive or a drawing."""
    if _LITERAL_START.match(lines[0]):
        return True
    if _is_text(lines):
        return False
    return any(map(_DRAWING.fullmatch, lines)) or 2 * sum(
        _CODE.search(line) is not None for line in lines
    ) > len(lines)
