"""The blocks of plain text, in which blank lines and rules separate the paragraphs."""

import re
from collections.abc import Iterator

from pairwise_plugins.reading.blocks import Block, cut_where_safe, has_first_line_indents, is_indented
from pairwise_plugins.reading.markdown_syntax import free_cuts
from pairwise_plugins.text.document import Span
from pairwise_plugins.text.limits import MAX_SENTENCES, check_prose
from pairwise_plugins.text.list_markers import INVISIBLE
from pairwise_plugins.text.stops import is_finished

RULE = re.compile(r"\s*([-=*_~\u2014\u2500])( ?\1){2,}\s*")
_LINE = re.compile(r"\ufeff*([^\S\r\n]*)([^\r\n]*)(?:\r\n?|\n|\Z)")
# A plain text may still hold a link, emphasis, code or a formula.
_INLINE_MARKUP = re.compile(r"\]\(|`|~~|</|(?<!\w)[*_$][^\W\d]")


def plain_blocks(source: str) -> Iterator[Block]:
    """The paragraphs and rules of `source`."""
    lines = [_trimmed(found) for found in _LINE.finditer(source)]
    breaks_at_indents = has_first_line_indents([line.margin + line.text for line in lines[:100]])
    held: list[Span] = []
    for line in lines:
        is_rule = RULE.fullmatch(line.text) is not None
        starts_paragraph = breaks_at_indents and is_indented(line.margin)
        if held and (not line.text or is_rule or (starts_paragraph and is_finished(held[-1].text))):
            yield _paragraph(held)
            held = []
        if is_rule:
            yield Block("rule")
        elif line.text:
            held.append(line)
    if held:
        yield _paragraph(held)


def _trimmed(line: re.Match[str]) -> Span:
    # Windows' `copy` ends a file with Ctrl-Z.
    text = line[2].rstrip() if line[2].strip().strip(INVISIBLE + "\x1a") else ""
    return Span(line.start(2), line.start(2) + len(text), text, line[1])


def _paragraph(lines: list[Span]) -> Block:
    if len(lines) > MAX_SENTENCES:  # too many to be a unit each
        check_prose([line.text for line in lines])
    return Block("text", lines, _keeping_markup_whole)


def _keeping_markup_whole(spans: list[Span]) -> list[Span]:
    if len(spans) < 2 or not any(_INLINE_MARKUP.search(span.text) for span in spans):
        return spans
    return cut_where_safe(spans, [True, *free_cuts([span.text for span in spans]), True])
