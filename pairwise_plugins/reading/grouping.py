"""From a text's blocks to its groups: what is fixed, what the units are, and which are ordered together."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from pairwise_plugins.reading.blocks import (
    Block,
    Line,
    carved,
    has_a_paragraph_a_line,
    is_wrapped,
    sentence_spans,
)
from pairwise_plugins.reading.entries import find_entries
from pairwise_plugins.reading.fixed_lines import is_opening, is_title
from pairwise_plugins.reading.headings import find_headings, find_steps
from pairwise_plugins.reading.letters import POSTSCRIPT, find_frames, is_closing
from pairwise_plugins.reading.lists import (
    cut_at_labels,
    find_lists,
    has_lettered_lines,
    is_numbered,
    starts_with_marker,
)
from pairwise_plugins.reading.splitting import has_several_sentences, is_heading
from pairwise_plugins.reading.unfenced import is_code
from pairwise_plugins.text.document import Group, Span, joined
from pairwise_plugins.text.labels import labels_of
from pairwise_plugins.text.stops import is_finished, missing_stop

# The first few paragraphs show whether each holds one sentence.
_PARAGRAPHS_TO_JUDGE = 12
# "**Note:**", an answer's "**A:**" or "P.S." opens its paragraph, whichever sentence comes first.
_LEAD = re.compile(rf"(?:\*\*[^*]{{1,20}}(?::\*\*|\*\*:) +|(?:拝啓|謹啓|前略)\s+)(?=\S)|{POSTSCRIPT.pattern}")


def is_line_corpus(blocks: Sequence[Block], *, is_gold: bool = False) -> bool:
    """Whether nine in ten of these paragraphs are plain lists of a sentence a line.

    In gold, a line that looks like an opening or a signature is one of the sentences.
    """
    paragraphs = [block for block in blocks if block.kind == "text"]
    # Further down, a lone sentence is a short paragraph and says nothing. At the top it may be a title.
    judged = paragraphs[:1] + [block for block in paragraphs[1:] if not _is_lone_sentence(block.texts)]
    whole = {id(block) for block in _with_frames(blocks, None)}
    plain = sum(_is_plain_lines(block, is_gold, is_framed=id(block) not in whole) for block in judged)
    return bool(judged) and 10 * plain >= 9 * len(judged)


def _is_lone_sentence(lines: Sequence[str]) -> bool:
    """An item is none, since a list may have blank lines between its items."""
    return len(lines) == 1 and not starts_with_marker(lines[0]) and not has_several_sentences(lines[0], None)


def _is_plain_lines(block: Block, is_gold: bool, *, is_framed: bool) -> bool:
    texts = block.texts
    keeps_every_line = is_gold and not any(has_several_sentences(text, None) for text in texts)
    return (
        len(texts) > 1
        and (keeps_every_line or not (is_framed or _has_opening(texts, None, is_above_task=False)))
        and not is_wrapped(texts, None)
        and not is_code(texts)
        and not _is_item_with_notes(block.lines)
        and not has_a_paragraph_a_line(texts, None)
        and not any(find_lists([Line(span, 0) for line in block.lines for span in cut_at_labels(line)]))
    )


def _is_item_with_notes(lines: Sequence[Span]) -> bool:
    first, *others = lines
    return starts_with_marker(first.text) and all(len(line.margin) > len(first.margin) for line in others)


def find_groups(blocks: Sequence[Block], unit: str | None, language: str | None) -> Iterator[Group]:
    """The groups of a text, lazily. Without a `unit`, each part of the text shows its own."""
    if unit == "paragraph" and len(blocks) == 1:  # a word processor puts no blank line between paragraphs
        unit = "line"
    framed = list(_framed(list(_with_lists(_with_frames(blocks, unit), unit)), unit, language))
    heading: list[str] = []
    lead: list[str] = []
    for is_body, run in groupby(framed, key=lambda block: _is_body(block, unit)):
        if is_body:
            yield from _text_groups(list(run), unit, language, " ".join(heading + lead) or None)
            lead = []
            continue
        for block in run:
            if block.kind == "list":
                yield Group(tuple(block.lines), "item", " ".join(heading + lead) or None)
            if block.kind == "heading":
                heading = block.texts
            lead = lead + block.texts if block.kind == "fixed" and block.lines else []


def _is_body(block: Block, unit: str | None) -> bool:
    """Paragraphs that are asked to move may pass the code and tables between them."""
    return block.kind == "text" or (unit == "paragraph" and block.kind == "fixed" and not block.lines)


def _with_frames(blocks: Sequence[Block], unit: str | None) -> Sequence[Block]:
    """`blocks`, with the frames of letters, the steps under numbers, and plain headings set apart."""
    finders = (
        [find_frames, find_steps, find_headings] if unit in (None, "line") else [find_frames, find_headings]
    )
    if unit is None:
        finders.insert(0, find_entries)
    for find in finders:
        blocks = list(carved(blocks, find, pins_rest=unit == "paragraph"))
    return blocks


def _with_lists(blocks: Sequence[Block], unit: str | None) -> Iterator[Block]:
    """`blocks`, with the lists and exercises that stand in their paragraphs as blocks of their own."""
    for kind, run in groupby(blocks, key=lambda block: block.kind):
        if kind == "text":
            yield from _paragraphs_and_lists(list(run), unit)
        else:
            yield from run


def _paragraphs_and_lists(paragraphs: list[Block], unit: str | None) -> Iterator[Block]:
    lines = [
        Line(span, number)
        for number, paragraph in enumerate(paragraphs)
        for line in paragraph.lines
        for span in cut_at_labels(line)
    ]
    done = 0
    items: list[Span] = []
    for found in [*find_lists(lines), None]:
        end = len(lines) if found is None else found.start
        for number, run in groupby(lines[done:end], key=lambda line: line.paragraph):
            spans = [line.span for line in run]
            is_above_list = found is not None and number == lines[end].paragraph
            is_below_list = done > 0 and number == lines[done - 1].paragraph
            is_below_exercise = is_below_list and has_lettered_lines([item.text for item in items])
            may_be_prose = (is_above_list or is_below_list) and not is_below_exercise
            if may_be_prose and unit != "paragraph" and _is_passage(spans):
                yield replace(paragraphs[number], lines=spans, is_pinned=True)
            elif is_above_list:
                yield Block("fixed", spans)
            elif is_below_list:
                yield Block("fixed")
            else:
                yield paragraphs[number]
        if found is not None:
            is_one_paragraph = lines[found.start].paragraph == lines[found.end - 1].paragraph
            yield Block("fixed") if unit == "paragraph" and is_one_paragraph else Block("list", found.items)
            done, items = found.end, found.items


def _is_passage(lines: Sequence[Span]) -> bool:
    """Whether lines that touch a list have an order of their own, unlike a lead-in or a closing remark."""
    return has_several_sentences(joined(lines).text, None)


def _framed(blocks: list[Block], unit: str | None, language: str | None) -> Iterator[Block]:
    """`blocks`, with titles as headings, and with greetings, instructions and questions fixed."""
    edge = Block("rule")
    padded = [edge, *blocks, edge, edge]
    for above, block, below, further in zip(padded, blocks, padded[2:], padded[3:], strict=False):
        texts = block.texts
        if _is_question(block, below):
            yield Block("fixed", block.lines)
        elif block.kind != "text" or (unit == "paragraph" and block.is_pinned):
            yield block
        elif len(texts) == 1 and _is_lone_title(texts[0], above, below, language):
            yield Block("heading", block.lines)
        elif _is_lone_name(block, above, below) or _introduces(block, below, language):
            yield Block("fixed", block.lines)
        else:
            lines = block.lines
            # A part of a paragraph cannot stay behind.
            may_open = unit != "paragraph" or len(lines) == 1
            if may_open and _has_opening(texts, language, _is_task(below, further, language)):
                yield Block("fixed", lines[:1])
                lines = lines[1:]
            # A paragraph right above code or a picture is about that.
            is_pinned = block.is_pinned or (unit is None and below.kind in ("fixed", "list"))
            is_pinned = is_pinned or POSTSCRIPT.match(texts[0]) is not None
            if unit is None and has_a_paragraph_a_line([line.text for line in lines], language):
                yield from _framed([replace(block, lines=[line]) for line in lines], unit, language)
            elif lines:
                yield replace(block, lines=lines, is_pinned=is_pinned)


def _is_question(block: Block, below: Block) -> bool:
    """Whether `block` is the numbered line above an exercise. Unlike a title, it covers only that one."""
    if len(block.lines) != 1 or block.kind not in ("text", "list") or below.kind != "list":
        return False
    return (
        is_numbered(block.texts[0]) and labels_of(below.texts) is not None and not is_numbered(below.texts[0])
    )


def _is_lone_title(line: str, above: Block, below: Block, language: str | None) -> bool:
    if not is_title(line, 12) or line.endswith(":") or not below.lines:
        return False
    if below.kind == "heading":
        return above.kind == "rule"
    if below.kind != "text" or not _is_one_sentence(below, language):
        return True
    # Among lone sentences, one may just lack its full stop.
    is_unlike = is_finished(below.texts[-1]) or (is_numbered(below.texts[0]) and not is_numbered(line))
    return above.kind == "rule" and is_unlike and is_title(line, 6)


def _is_lone_name(block: Block, above: Block, below: Block) -> bool:
    """Whether a text ends in a name after its last sentence or a salutation."""
    if len(block.lines) > 1 or above.kind != "text" or below.kind != "rule":
        return False
    return is_title(block.texts[0], 2) and (is_finished(above.texts[-1]) or above.texts[-1].endswith(","))


def _introduces(block: Block, below: Block, language: str | None) -> bool:
    """Whether `block` is the instruction of an exercise, or one sentence that leads to a list."""
    if below.kind != "list":
        return False
    return has_lettered_lines(below.texts) or _is_one_sentence(block, language)


def _is_task(block: Block, below: Block, language: str | None) -> bool:
    """Whether `block` has something to order, or is the first of several paragraphs."""
    if block.kind != "text":
        return block.kind == "list"
    return below.kind in ("text", "list") or not _is_one_sentence(block, language)


def _has_opening(lines: Sequence[str], language: str | None, is_above_task: bool) -> bool:
    first, *rest = lines
    has_task = is_above_task or len(rest) > 1 or any(has_several_sentences(line, language) for line in rest)
    if is_opening(first, rest[0] if rest else "", has_task=has_task):
        # Prose may end in a colon too.
        return not (first.endswith(":") and has_several_sentences(first, language))
    if not rest or not is_heading(first, rest[0], max(map(len, lines))):
        return False
    # Above a sentence a line, it is just one of them that lacks its full stop.
    return is_wrapped(rest, language) or (len(rest) == 1 and has_several_sentences(rest[0], language))


def _is_one_sentence(block: Block, language: str | None) -> bool:
    texts = block.texts
    is_running = len(texts) == 1 or is_wrapped(texts, language)
    return is_running and not has_several_sentences(" ".join(texts), language)


def _text_groups(
    run: list[Block], unit: str | None, language: str | None, context: str | None
) -> Iterator[Group]:
    """The groups of consecutive paragraphs."""
    paragraphs = [block for block in run if block.kind == "text"]
    if _moves_whole_paragraphs(paragraphs, unit, language):
        # A pinned paragraph is no unit, so the others pass it.
        if spans := tuple(joined(block.lines) for block in paragraphs if not block.is_pinned):
            yield Group(spans, unit or "paragraph", context)
        return
    groups = (_inner_group(block, unit, language, context) for block in paragraphs)
    yield from _with_sequels(group for group in groups if group.spans)


def _moves_whole_paragraphs(paragraphs: list[Block], unit: str | None, language: str | None) -> bool:
    if unit == "line":  # a list may have a blank line after every line
        return all(len(block.lines) == 1 for block in paragraphs)
    if unit is not None:
        return unit == "paragraph"
    sample = [block for block in paragraphs[:_PARAGRAPHS_TO_JUDGE] if not block.is_pinned]
    if len(sample) < 2 or not all(_is_prose(block, language) for block in sample):
        return False
    lone = sum(_is_one_sentence(block, language) for block in sample)
    if 2 * lone <= len(sample):
        return False
    # A step may have a second sentence, but a longer paragraph is soon prose: each weighs as its pairs do.
    counts = (len(sentence_spans(block.lines, language)) for block in paragraphs[:_PARAGRAPHS_TO_JUDGE])
    return lone > sum(count * (count - 1) for count in counts)


def _is_prose(block: Block, language: str | None) -> bool:
    return len(block.lines) == 1 or is_wrapped(block.texts, language)


def _inner_group(block: Block, unit: str | None, language: str | None, context: str | None) -> Group:
    if unit is None:
        unit = "sentence" if _is_prose(block, language) else "line"
    spans: list[Span] = sentence_spans(block.lines, language) if unit == "sentence" else list(block.lines)
    if unit == "sentence" and len(spans) > 1 and (lead := _LEAD.match(block.lines[0].text)):
        first = spans[0]
        if first.text.startswith(lead[0]):
            spans[0] = Span(first.start + lead.end(), first.end, first.text[lead.end() :])
    spans = block.guard(spans)
    if block.is_pinned and spans and _leads_on(spans, unit):
        spans = spans[:-1]
    if unit == "sentence" and len(spans) > 1:
        if is_closing(spans[-1].text) and not is_finished(spans[-1].text):
            spans = spans[:-1]
        # Lines that all lack a stop are apart as they are.
        finished = [span.text for span in spans if is_finished(span.text)]
        if finished:
            spans = [span._replace(stop=missing_stop(span.text, finished)) for span in spans]
    return Group(tuple(spans), unit, context)


def _leads_on(spans: Sequence[Span], unit: str) -> bool:
    """Whether the list or code below completes a paragraph's last unit. A line may just lack its stop."""
    breaks_off = unit == "sentence" and len(spans) > 1 and spans[-1].text[-1:].isalpha()
    return breaks_off or spans[-1].text.endswith((":", "\uff1a"))


def _with_sequels(groups: Iterable[Group]) -> Iterator[Group]:
    """`groups`, in which each paragraph of prose says whether another follows."""
    held = None
    for group in groups:
        if held is not None:
            yield replace(held, has_sequel=held.unit == group.unit == "sentence")
        held = group
    if held is not None:
        yield held
