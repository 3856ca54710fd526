"""The blocks that plain text and Markdown are both made of, and the ways to cut one into units."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

from pairwise_plugins.reading.splitting import has_several_sentences, split_prose
from pairwise_plugins.text.document import Span, joined
from pairwise_plugins.text.list_markers import marker_length
from pairwise_plugins.text.stops import is_finished

#: Programs wrap lines at a width between these.
_NARROWEST, _WIDEST = 60, 120
_INDENT = re.compile(r"[ \xa0]{2}|[\t\u3000\u2003]")
_NEEDS_A_WORD = frozenset(("a", "an", "and", "or", "the"))
_ADDRESS = re.compile(r"<?(?:https?|ftp)://|/[a-z]+/|\[[^\]]*\]\(")
_LIKELY_STOP = re.compile(r"[^\W\d_]{3}[.!?][\"\u201d]? +\S|[\u3002\uff01\uff1f].")


@dataclass(frozen=True)
class Block:
    """A paragraph, a list, a heading, a rule, or something that never moves, such as code.

    Attributes:
        kind: Which of these it is.
        lines: A paragraph's trimmed lines, a list's items, or a heading's text.
        guard: Joins or drops those units of a paragraph that could not move without breaking its markup.
        is_pinned: Whether a paragraph has to keep its place as a whole.
    """

    kind: Literal["text", "list", "heading", "rule", "fixed"]
    lines: Sequence[Span] = ()
    guard: Callable[[list[Span]], list[Span]] = list
    is_pinned: bool = False

    @property
    def texts(self) -> list[str]:
        """The text of each line."""
        return [line.text for line in self.lines]


class Line(NamedTuple):
    """A line, and the number of its paragraph."""

    span: Span
    paragraph: int


class Stretch(NamedTuple):
    """The `block` that `lines[start:end]` make up."""

    start: int
    end: int
    block: Block


def carved(
    blocks: Sequence[Block], find: Callable[[Sequence[Line]], Iterable[Stretch]], *, pins_rest: bool = False
) -> Iterator[Block]:
    """`blocks`, with each stretch that `find` sees in their lines as a block of its own.

    A block that is no paragraph is one empty line. `pins_rest` pins what is left of a paragraph.
    """
    lines = [
        Line(span, number)
        for number, block in enumerate(blocks)
        for span in (block.lines if block.kind == "text" else [Span(0, 0, "")])
    ]
    done = 0
    for found in [*find(lines), None]:
        rest = lines[done : None if found is None else found.start]
        for number, run in groupby(rest, key=lambda line: line.paragraph):
            block, spans = blocks[number], [line.span for line in run]
            if block.kind == "text" and len(spans) < len(block.lines):
                block = replace(block, lines=spans, is_pinned=block.is_pinned or pins_rest)
            yield block
        if found is not None:
            yield found.block
            done = found.end


def is_wrapped(lines: Sequence[str], language: str | None) -> bool:
    """Whether these lines are running text that was wrapped, and not a unit each."""
    if len(lines) < 2:
        return False
    breaks = list(pairwise(lines))
    width = max(map(len, lines))
    is_filled = all(len(a) + 1 + len(b.split()[0]) >= 0.75 * width for a, b in breaks)
    unfinished = [(a, b) for a, b in breaks if not is_finished(a) and not a.endswith((";", "\\"))]
    if not unfinished:
        # Only a single break is likely to fall between two sentences by chance.
        is_plausible = len(lines) == 2 and is_filled and _NARROWEST <= width <= _WIDEST
        return is_plausible and all(has_several_sentences(line, language) for line in lines)
    if 4 * sum(_breaks_off(a, b) for a, b in unfinished) >= len(breaks):
        return True
    # A list may lack full stops, or capitals, but then it lacks them throughout.
    is_punctuated = any(map(is_finished, lines)) or lines[-1].endswith(":")
    is_cased = any(line != line.lower() for line in lines)
    is_wide = width >= _NARROWEST
    continued = sum(_goes_on(a, b, lines[0]) for a, b in unfinished)
    if is_cased and (is_punctuated or (is_wide and is_filled)) and 4 * continued >= len(breaks):
        return True
    if not is_filled or 2 * len(unfinished) < len(breaks):
        return False
    if is_wide and is_finished(lines[-1]) and len(unfinished) == len(breaks):
        return True
    return (is_punctuated or is_wide) and any(has_several_sentences(a, language) for a, _ in unfinished)


def _breaks_off(unfinished: str, line: str) -> bool:
    """Whether a line of any width stops before a word that it needs, or before the address that it names."""
    words = unfinished.rsplit(maxsplit=2)
    if _ADDRESS.match(line):
        return len(words) > 2 or unfinished.endswith(":")
    return len(words) > 2 and words[-1] in _NEEDS_A_WORD


def _goes_on(unfinished: str, line: str, first: str) -> bool:
    """Whether `line` is the rest of a sentence. `first` shows how the paragraph's sentences start."""
    if line[0].isupper() or line[1:2].isupper():  # the second as in "iPhone"
        return False
    if len(unfinished) >= _NARROWEST:
        return True
    return line[0].islower() and not first[0].islower()


def has_a_paragraph_a_line(lines: Sequence[str], language: str | None) -> bool:
    """Whether half the lines hold three sentences or more, as when a word processor saved them."""
    long = sum(len(_LIKELY_STOP.findall(line)) > 1 for line in lines)
    return len(lines) > 1 and 2 * long >= len(lines) and not is_wrapped(lines, language)


def has_first_line_indents(lines: Sequence[str]) -> bool:
    """Whether indented lines start paragraphs, unlike those of a list or of a hanging indent."""
    breaks = [(a, b) for a, b in pairwise(lines) if a.strip() and b.strip()]
    starts = (
        is_finished(a) and not marker_length(a) and not marker_length(b) for a, b in breaks if is_indented(b)
    )
    return all(starts) and any(
        is_indented(a) and not is_indented(b) and not is_finished(a) for a, b in breaks
    )


def is_indented(line: str) -> bool:
    """Whether `line` starts with a tab, or more than one space."""
    return _INDENT.match(line) is not None


def sentence_spans(lines: Sequence[Span], language: str | None) -> list[Span]:
    """The sentences of one paragraph's lines."""
    texts = [line.text for line in lines]
    if len(lines) > 1 and not is_wrapped(texts, language):
        return [span for line in lines for span in sentence_spans([line], language)]
    sentences = split_prose(texts, language)
    # Splitting changes only white space, so the other characters can be counted off.
    places = [at for line in lines for at, one in enumerate(line.text, line.start) if not one.isspace()]
    counts = pairwise(accumulate((len("".join(one.split())) for one in sentences), initial=0))
    return [Span(places[a], places[b - 1] + 1, one) for (a, b), one in zip(counts, sentences, strict=True)]


def cut_where_safe(spans: Sequence[Span], safe: Sequence[bool]) -> list[Span]:
    """What lies between the safe ones of the N + 1 boundaries of `spans`."""
    cuts = (at for at, is_safe in enumerate(safe) if is_safe)
    return [joined(spans[left:right]) for left, right in pairwise(cuts)]
