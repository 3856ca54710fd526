"""Headings that have no markup: a title with its byline, a section's name, and the number above a step."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from pairwise_plugins.reading.blocks import Block, Line, Stretch, is_wrapped
from pairwise_plugins.reading.fixed_lines import is_instruction, is_name, is_title
from pairwise_plugins.reading.lists import has_lettered_lines, starts_with_marker
from pairwise_plugins.reading.splitting import has_several_sentences
from pairwise_plugins.text.document import Span, joined
from pairwise_plugins.text.stops import is_finished

_MOST_TITLE_LINES = 4
# Above lines without full stops, only its words tell a heading from one more line.
_SECTION = re.compile(
    r"(?=[^a-z])(?i:[*_【■]*(?:ingredients|method|directions|instructions|preparation|equipment|materials|steps"
    r"|procedure|references|bibliography|sources|works cited|further reading|see also|notes|tips|agenda"
    r"|requirements|what you(?:'ll| will)? need|zutaten|zubereitung|quellen|literatur|ingr[ée]dient(?:s|es|i)"
    r"|préparation|références|preparaci[óo]n|preparazione|referencias|ингредиенты|приготовление"
    r"|材料|作り方|手順|参考文献|做法|食材)(?: ?[(\uff08][^()]{1,20}[)\uff09])?[*_】:\uff1a]*)"
)
_BYLINE = re.compile(
    r"[*_]*(?i:(?:\w+ )?by|von|par|por|door|author:) (?P<name>[^,|]+?)(?:(?:,| \|) .+)?[*_]*"
)
_BLANK_TO_FILL = re.compile(r".*: ?[_.]{3,}")
_NUMBERED = re.compile(
    r"[*_]*(?P<label>(?P<word>[^\W\d_]{0,15}) ?(?P<count>\d{1,3})(?P<suffix>步?))[.:)\uff1a]?[*_]*:?"
)
_STEP = re.compile(r"(?i)step|schritt|[ée]tape|pass?o|stap|шаг|ステップ|手順|步骤|第步")


def find_steps(lines: Sequence[Line]) -> Iterator[Stretch]:
    """Each list whose numbers have lines of their own, such as "Step 1". These stay in place."""
    labels = [(at, found) for at, line in enumerate(lines) if (found := _NUMBERED.fullmatch(line.span.text))]
    run: list[int] = []
    word, counts = "", set[int]()
    for at, label in labels:
        own, count = (label["word"] + label["suffix"]).casefold(), int(label["count"])
        if run and (
            own != word or count in counts or not all(line.span.text for line in lines[run[-1] : at])
        ):
            yield from _steps(lines, run, at, word, counts)
            run, counts = [], set()
        run.append(at)
        counts.add(count)
        word = own
    yield from _steps(lines, run, len(lines), word, counts)


def _steps(
    lines: Sequence[Line], labels: list[int], limit: int, word: str, counts: set[int]
) -> Iterator[Stretch]:
    """The list with its numbers at `labels`, if it is one. It ends before line `limit`."""
    if len(labels) < 2 or min(counts) > 1 or max(counts) > len(labels) + 1:
        return
    bodies = [lines[start + 1 : end] for start, end in pairwise(labels)]
    # Nothing ends the last step, so it gets no more paragraphs than each of the others has.
    paragraphs = min(len({line.paragraph for line in body}) for body in bodies)
    rest = lines[labels[-1] + 1 : limit]
    bodies.append([line for line in rest if line.paragraph < rest[0].paragraph + paragraphs])
    texts = [[line.span.text for line in body] for body in bodies]
    if not all(body and all(body) and not has_lettered_lines(body) for body in texts):
        return
    # Under "Chapter 1" or "Story 1", it is the sentences that are ordered.
    if not _STEP.fullmatch(word) and not all(map(_is_one_sentence, texts)):
        return
    items = [_step(lines[at].span, body) for at, body in zip(labels, bodies, strict=True)]
    yield Stretch(labels[0], labels[-1] + 1 + len(bodies[-1]), Block("list", items))


def _step(label: Span, body: Sequence[Line]) -> Span:
    step = joined([line.span for line in body])
    number = _NUMBERED.sub(r"\g<label>", label.text)
    return step._replace(text=f"{number}: {step.text}", number_above=step.start - label.start)


def _is_one_sentence(lines: Sequence[str]) -> bool:
    return (len(lines) == 1 or is_wrapped(lines, None)) and not has_several_sentences(" ".join(lines), None)


def find_headings(lines: Sequence[Line]) -> Iterator[Stretch]:
    """The lines that are headings, though they touch their text or stand among single lines."""
    texts = [line.span.text for line in lines]
    title_end = _title_end(lines)
    if title_end > 0:
        kept = [line.span for line in lines[:title_end] if not _is_about_the_author(line.span.text)]
        yield Stretch(0, title_end, Block("heading", kept))
    for _, places in groupby(range(title_end, len(lines)), key=lambda at: lines[at].paragraph):
        own = list(places)
        first, end = own[0], own[-1] + 1
        if first > 0 and not texts[first - 1] and _is_byline(texts[first]):
            yield Stretch(first, first + 1, Block("rule"))
            continue
        for at in own:
            is_lead = texts[at].endswith((":", "\uff1a")) or starts_with_marker(
                "".join(texts[at + 1 : at + 2])
            )
            if at == first and is_lead:
                continue  # it adds to the heading above, and does not replace it
            if _names_a_section(texts, at) or (at == first and _heads_sentences(texts, at, end)):
                yield Stretch(at, at + 1, Block("heading", [lines[at].span]))


def _title_end(lines: Sequence[Line]) -> int:
    """How many lines at the top are a title with a subtitle, byline or instruction. A lone title is none."""
    texts = [line.span.text for line in lines[: _MOST_TITLE_LINES + 1]]
    if (
        len(texts) < 3
        or not is_title(texts[0], 12)
        or starts_with_marker(texts[0])
        or _SECTION.fullmatch(texts[0])
    ):
        return 0
    for at in reversed(range(1, len(texts) - 1)):
        is_whole = lines[at].paragraph == lines[0].paragraph != lines[at + 1].paragraph
        is_subtitled = (
            is_whole and is_name(texts[0]) and is_title(texts[at], 12) and _has_prose(lines, at + 1)
        )
        is_known = _is_about_the_author(texts[at]) or (is_whole and is_instruction(texts[at]))
        between = texts[1:at]
        if (is_known or is_subtitled) and all(
            is_title(one, 12) or _is_about_the_author(one) for one in between
        ):
            return 0 if any(map(starts_with_marker, texts[1 : at + 1])) else at + 1
    return 0


def _has_prose(lines: Sequence[Line], start: int) -> bool:
    """Whether the paragraph at `start` opens with several sentences, or with one that is wrapped."""
    texts = [line.span.text for line in lines[start : start + 8] if line.paragraph == lines[start].paragraph]
    return has_several_sentences(texts[0], None) or is_wrapped(texts, None)


def _is_about_the_author(line: str) -> bool:
    return _is_byline(line) or _BLANK_TO_FILL.fullmatch(line[:200]) is not None


def _is_byline(line: str) -> bool:
    found = _BYLINE.fullmatch(line) if len(line) <= 80 and not is_finished(line) else None
    return found is not None and is_name(found["name"]) and len(found["name"].split()) > 1


def _names_a_section(texts: Sequence[str], at: int) -> bool:
    """Whether line `at` is like "Ingredients". Such names in a row are a table of contents."""
    if not _SECTION.fullmatch(texts[at]) or at + 1 == len(texts):
        return False
    return not any(_SECTION.fullmatch(text) for text in [*texts[max(at - 1, 0) : at], texts[at + 1]])


def _heads_sentences(texts: Sequence[str], at: int, end: int) -> bool:
    """Whether line `at` is written as a name is, above sentences. Its paragraph stops before line `end`."""
    line = texts[at]
    if not is_title(line, 8) or starts_with_marker(line):
        return False
    below = texts[at + 1 : max(end, at + 2)]
    has_quantity = any(map(str.isdecimal, line.rstrip("*_0123456789")))  # as "Store at 4 °C" has
    is_set_off = (is_name(line.strip("*_")) and not has_quantity) or line.startswith("How to ")
    return is_set_off and bool(below) and all(map(is_finished, below)) and not below[0][0].islower()
