"""Corpora in plain text, which are read a paragraph at a time: a sentence a line, or prose."""

from collections.abc import Iterator
from itertools import groupby

from pairwise_plugins.data.lines import Line, Lines, checked, ends_in_blank, line_fault, non_blank, take_head
from pairwise_plugins.data.records import Reading, Records, to_records
from pairwise_plugins.errors import InputError
from pairwise_plugins.reading.blocks import has_first_line_indents, is_indented
from pairwise_plugins.reading.plain_blocks import RULE
from pairwise_plugins.reading.splitting import has_several_sentences, split_prose
from pairwise_plugins.reading.units import holds_line_corpus, split_text
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.limits import MAX_LINE_BYTES, MAX_PROSE_PIECES, MAX_SENTENCES, too_many_sentences
from pairwise_plugins.text.list_markers import marker_length, without_markers
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.stops import is_finished


def read_text(lines: Lines, reading: Reading) -> Records:
    """A sentence a line, and blank lines between paragraphs."""

    def build(block: list[Line]) -> Paragraph:
        is_lone = reading.detected and len(block) == 1
        if is_lone and has_several_sentences(checked(block[0]), reading.language):
            reading.warn(
                f"some paragraphs are one line of several sentences; {spell('format', 'prose')} splits them"
            )
        return Paragraph(tuple(map(checked, block)))

    return to_records(_blocks(_without_rules(lines) if reading.detected else lines, MAX_SENTENCES), build)


def read_each_as_document(lines: Lines, reading: Reading) -> Records:
    """Running text that cannot be held whole. Each paragraph is read as a string would be."""

    def build(block: list[Line]) -> Paragraph:
        return split_text("\n".join(map(checked, block)), None, reading.language)

    return to_records(_blocks(lines, MAX_PROSE_PIECES), build)


def read_prose(lines: Lines, reading: Reading) -> Records:
    """Running text, wrapped or not, and blank lines between paragraphs."""
    head, lines = take_head(_without_rules(lines), reading, ends_in_blank)
    if has_first_line_indents([line for _, line in head]):
        lines = _with_breaks_at_indents(lines)
    return to_records(_blocks(lines, MAX_PROSE_PIECES), lambda block: _prose(block, reading))


def read_prose_lines(lines: Lines, reading: Reading) -> Records:
    """Running text, a paragraph a line."""
    blocks = ((line[0], [line]) for line in non_blank(_without_rules(lines)))
    return to_records(blocks, lambda block: _prose(block, reading))


def _prose(block: list[Line], reading: Reading) -> Paragraph:
    return Paragraph(tuple(split_prose(list(map(checked, block)), reading.language)))


def _without_rules(lines: Lines) -> Iterator[Line]:
    """A rule such as `---` or `* * *` ends a paragraph, as a blank line does."""
    return ((number, "" if RULE.fullmatch(line) else line) for number, line in lines)


def _with_breaks_at_indents(lines: Lines) -> Iterator[Line]:
    previous = ""
    for number, line in lines:
        if is_indented(line) and is_finished(previous):
            yield number, ""
        yield number, line
        previous = line


def _blocks(lines: Lines, most: int) -> Iterator[tuple[int, list[Line] | InputError]]:
    """Each run of lines and its first number. One that is too long is refused before its end is read."""
    for blank, group in groupby(lines, key=lambda item: not item[1].strip()):
        if blank:
            continue
        block: list[Line] = []
        size = 0
        for line in group:
            block.append(line)
            size += len(line[1])
            if len(block) > most or size > MAX_LINE_BYTES:
                break
        content: list[Line] | InputError = block
        if len(block) > most:
            content = InputError(f"{too_many_sentences()}, with blank lines between")
        elif size > MAX_LINE_BYTES and not line_fault(block[-1]):
            content = InputError("the paragraph is above 16 MiB, with blank lines between")
        yield block[0][0], content


def unmarked(head: list[Line]) -> list[Line]:
    """The lines, trimmed, less their bullets and list numbers."""
    found: list[Line] = []
    # Within a run of lines, a line's number is a constant away from its place among the filled ones.
    filled = enumerate((number, line.strip()) for number, line in head if line.strip())
    for _, run in groupby(filled, key=lambda item: item[1][0] - item[0]):
        numbers, lines = zip(*(line for _, line in run), strict=True)
        bare = (line[marker_length(line) :] or line for line in without_markers(lines))
        found += zip(numbers, bare, strict=True)
    return found


def sound_text(head: list[Line]) -> str:
    """The lines as one text to judge a file by. Those with a fault are reported when they are read."""
    return "\n".join(line[1].encode(errors="replace").decode() for line in head)


def detect_text(head: list[Line], reading: Reading) -> bool:
    """Whether the file is a corpus of a sentence a line. One without words was probably given by mistake."""
    if not any(character.isalpha() for _, line in head for character in line):
        reading.warn("the first lines have no letters; is this a file of sentences?")
    return holds_line_corpus(sound_text(head), is_gold=reading.is_gold)
