"""Plain text: a sentence a line, or running prose."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from pairwise_plugins.data.lines import Line, Lines, checked, ends_in_blank, line_fault, non_blank, take_head
from pairwise_plugins.data.records import Reading, Records, to_records
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_LINE_BYTES, MAX_SENTENCES, too_many_sentences
from pairwise_plugins.text.list_markers import marker_length, without_markers
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.plain_units import RULE, WRAPPED
from pairwise_plugins.text.splitting import has_several_sentences, is_finished, is_heading, split_prose

_MAX_WRAPPED_LINES = 20 * MAX_SENTENCES
_INDENT = re.compile(r"[ \xa0]{2}|[\t\u3000\u2003]")
_CHOICES = (
    "pass --format text if each line is a unit to order, --format prose if blank lines end the paragraphs, "
    "or --format prose-lines if each line is a paragraph"
)


def read_text(lines: Lines, reading: Reading) -> Records:
    """A sentence a line, and blank lines between paragraphs."""

    def build(block: list[Line]) -> Paragraph:
        if (
            reading.detected
            and len(block) == 1
            and has_several_sentences(checked(block[0]), reading.language)
        ):
            reading.warn("some paragraphs are one line of several sentences; --format prose splits them")
        return Paragraph(tuple(map(checked, block)))

    return to_records(_blocks(_without_rules(lines) if reading.detected else lines, MAX_SENTENCES), build)


def read_prose(lines: Lines, reading: Reading) -> Records:
    """Running text, wrapped or not, and blank lines between paragraphs."""
    head, lines = take_head(_without_rules(lines), reading, ends_in_blank)
    if _has_first_line_indents(head):
        lines = _with_breaks_at_indents(lines)
    return to_records(_blocks(lines, _MAX_WRAPPED_LINES), lambda block: _prose(block, reading))


def read_prose_lines(lines: Lines, reading: Reading) -> Records:
    """Running text, a paragraph a line."""
    blocks = ((line[0], [line]) for line in non_blank(_without_rules(lines)))
    return to_records(blocks, lambda block: _prose(block, reading))


def _prose(block: list[Line], reading: Reading) -> Paragraph:
    return Paragraph(tuple(split_prose(list(map(checked, block)), reading.language)))


def _without_rules(lines: Lines) -> Iterator[Line]:
    """A rule such as `---` or `* * *` ends a paragraph, as a blank line does."""
    return ((number, "" if RULE.fullmatch(line) else line) for number, line in lines)


def _has_first_line_indents(head: list[Line]) -> bool:
    """Whether indented lines start paragraphs, unlike those of a list or of a hanging indent."""
    breaks = [(a, b) for (_, a), (_, b) in pairwise(head) if a.strip() and b.strip()]
    starts = [
        is_finished(a) and not marker_length(a) and not marker_length(b)
        for a, b in breaks
        if _INDENT.match(b)
    ]
    return all(starts) and any(_INDENT.match(a) and not _INDENT.match(b) for a, b in breaks)


def _with_breaks_at_indents(lines: Lines) -> Iterator[Line]:
    previous = ""
    for number, line in lines:
        if _INDENT.match(line) and is_finished(previous):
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


def detect_text(head: list[Line], reading: Reading) -> bool:
    """Any file can be read as a sentence a line. One without words was probably given by mistake."""
    if not any(character.isalpha() for _, line in head for character in line):
        reading.warn("the first lines have no letters; is this a file of sentences?")
    return True


def detect_prose(head: list[Line], reading: Reading) -> bool:
    """Whether plain text is running prose. Where it could be a list too, a message names the options."""
    lines = {
        number: line.strip()
        for number, line in _without_rules(head)
        if line.strip() and not line_fault((number, line))
    }
    bare = dict(unmarked(list(lines.items())))
    several = {
        number: split_prose([line], reading.language)
        for number, line in bare.items()
        if has_several_sentences(line, reading.language)
    }
    breaks = {number: (line, lines[number + 1]) for number, line in lines.items() if number + 1 in lines}
    if not breaks:
        return bool(several)
    long = [number for number, sentences in several.items() if len(sentences) > 2]
    if all(number + 1 in long and is_heading(a, b, len(b)) for number, (a, b) in breaks.items()):
        return True
    # A list item starts afresh, and so does what follows a semicolon.
    unfinished = {
        number: (a, b)
        for number, (a, b) in breaks.items()
        if not is_finished(a) and a[-1] != ";" and bare[number + 1] == b
    }
    width = max(len(a) for a, _ in breaks.values())
    fullness = {number: (len(a) + len(b.split()[0])) / width for number, (a, b) in breaks.items()}
    is_filled = width > 30 and min(fullness.values()) >= 0.9
    # A list, or text without punctuation, has unfinished lines too; wrapping also leaves lower-case starts.
    continued = [
        number
        for number, (a, b) in unfinished.items()
        if len(a) > 20
        and ((b[0].islower() and b[1:2] == b[1:2].lower()) or (is_filled and number in several))
    ]
    is_cased = any(line != line.lower() for line in lines.values())
    is_mostly_open = 2 * len(unfinished) > len(breaks)
    is_wide = any(len(lines[number]) >= WRAPPED for number in continued)
    signs = is_cased, is_filled, is_mostly_open and (is_wide or is_filled), _has_first_line_indents(head)
    if continued and several and sum(signs) > 1:
        return True
    if continued and is_cased and any(map(is_finished, lines.values())):
        cause = "this sentence seems to go on in the next line"
        _report_ambiguity(
            continued[0], cause, reading, is_strong=is_wide and 4 * len(continued) >= len(breaks)
        )
    elif several and 2 * sum(bare[number] != line for number, line in lines.items()) <= len(lines):
        # "Wow! That was close." is one unit to most people.
        full = [number for number, found in several.items() if sum(" " in one for one in found) > 1]
        is_strong = len(full) == len(lines) or 2 * len(long) >= len(lines)
        if is_strong or long or 2 * len(several) >= len(lines):
            _report_ambiguity(
                min(long or several), "this line holds several sentences", reading, is_strong=is_strong
            )
    return False


def _report_ambiguity(number: int, cause: str, reading: Reading, *, is_strong: bool) -> None:
    if is_strong:
        raise reading.error(number, f"{cause}; {_CHOICES}")
    reading.warn(f"{cause}, but each line was kept as one unit; {_CHOICES}", number)
