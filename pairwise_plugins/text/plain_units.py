"""The units of plain text, in which blank lines and rules part the paragraphs."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from pairwise_plugins.text.labels import labels_of
from pairwise_plugins.text.layout import Span
from pairwise_plugins.text.limits import MAX_SENTENCES, check_prose
from pairwise_plugins.text.splitting import has_several_sentences, split_prose

#: Programs wrap lines at this many characters or more, and the items of a list are mostly shorter.
WRAPPED = 60
RULE = re.compile(r"\s*([-=*_~\u2014\u2500])( ?\1){2,}\s*")
_LINE = re.compile(r"[^\s\ufeff\x1a](?:[^\r\n]*\S)?")
_BREAK = re.compile(r"\r\n?|\n")


def plain_parts(source: str, unit: str, language: str | None) -> Iterable[list[Span]]:
    """The sets of units that are ordered among themselves. Sentences are split as they are asked for."""
    blocks: list[list[Span]] = []
    for line in (line for line in filled_lines(source) if not RULE.fullmatch(line.text)):
        if not blocks or len(_BREAK.findall(source, blocks[-1][-1].end, line.start)) > 1:
            blocks.append([])
        blocks[-1].append(line)
    if unit == "sentence":
        return (sentence_spans(block, language) for block in blocks)
    # A word processor puts no blank line between paragraphs, and a list may have one after every line.
    if len(blocks) == 1 or (unit == "line" and any(len(block) > 1 for block in blocks)):
        return blocks
    return [[Span(block[0].start, block[-1].end, " ".join(one.text for one in block)) for block in blocks]]


def filled_lines(text: str, start: int = 0) -> list[Span]:
    """The lines from `start` on that are not blank, trimmed."""
    return [Span(*found.span(), found[0]) for found in _LINE.finditer(text, start)]


def sentences_of(lines: list[str], language: str | None) -> list[str]:
    """The sentences of prose; or the lines, if they were written as a unit each and not wrapped."""
    _check_size(lines)
    starts = {line[:1].islower() for line in lines}
    is_listed = starts == {True} or (starts == {False} and max(map(len, lines)) < WRAPPED)
    if len(lines) > 1 and is_listed and not any(has_several_sentences(line, language) for line in lines):
        return lines
    return split_prose(lines, language)


def sentence_spans(lines: Sequence[Span], language: str | None) -> list[Span]:
    """The sentences of one paragraph's lines. What has a label is one unit, however many it holds."""
    texts = [line.text for line in lines]
    _check_size(texts)
    if len(texts) > 1 and labels_of(texts):
        return list(lines)
    sentences = sentences_of(texts, language)
    # Splitting changes only white space, so the other characters can be counted off.
    places = [at for line in lines for at, one in enumerate(line.text, line.start) if not one.isspace()]
    counts = pairwise(accumulate((len("".join(one.split())) for one in sentences), initial=0))
    return [Span(places[a], places[b - 1] + 1, one) for (a, b), one in zip(counts, sentences, strict=True)]


def _check_size(lines: list[str]) -> None:
    """So many lines cannot be a unit each, so the limits of prose apply before any of them is judged."""
    if len(lines) > MAX_SENTENCES:
        check_prose(lines)
