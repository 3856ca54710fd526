"""Plain text: a sentence a line, running prose, or `<eos>` lines."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from pairwise_plugins.data.limits import MAX_LINE_BYTES, MAX_SENTENCES, too_many_sentences
from pairwise_plugins.data.lines import Line, Lines, sound
from pairwise_plugins.data.markers import marker_length
from pairwise_plugins.data.paragraph import Paragraph
from pairwise_plugins.data.prose import has_several_sentences, is_finished, split_prose
from pairwise_plugins.data.reading import Reading, Record, Records, attempt
from pairwise_plugins.errors import InputError

EOS = re.compile("<eos>|<EOS>")
_MAX_WRAPPED_LINES = 20 * MAX_SENTENCES
_CHOICES = (
    "pass --format text if each line is a unit to order, --format prose if blank lines end the paragraphs, "
    "or --format prose-lines if each line is a paragraph"
)


def read_text(lines: Lines, reading: Reading) -> Records:
    """A sentence a line, and blank lines between paragraphs."""
    for number, block in _blocks(lines, MAX_SENTENCES):
        if isinstance(block, InputError):
            yield Record(number, block)
            continue
        if reading.detected and len(block) == 1 and has_several_sentences(block[0][1], reading.language):
            reading.warn("some paragraphs are one line of several sentences; --format prose splits them")
        yield attempt(number, lambda block: Paragraph(tuple(sound(*line) for line in block)), block)


def read_prose(lines: Lines, reading: Reading) -> Records:
    """Running text, wrapped or not, and blank lines between paragraphs."""
    for number, block in _blocks(lines, _MAX_WRAPPED_LINES):
        yield (
            Record(number, block)
            if isinstance(block, InputError)
            else attempt(number, _prose, block, reading)
        )


def read_prose_lines(lines: Lines, reading: Reading) -> Records:
    """Running text, a paragraph a line."""
    return (attempt(number, _prose, [(number, line)], reading) for number, line in lines if line.strip())


def read_eos_lines(lines: Lines, reading: Reading) -> Records:
    """A paragraph a line, with `<eos>` between its sentences."""
    return (attempt(number, _eos_line, number, line) for number, line in lines if line.strip())


def split_at_markers(text: str) -> tuple[str, ...]:
    """What stands between the `<eos>` markers."""
    return tuple(filter(None, map(str.strip, EOS.split(text))))


def _eos_line(number: int, line: str) -> Paragraph:
    return Paragraph(split_at_markers(sound(number, line)))


def _prose(block: list[Line], reading: Reading) -> Paragraph:
    return Paragraph(tuple(split_prose([sound(*line) for line in block], reading.language)))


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
        is_cut = len(block) > most or (size > MAX_LINE_BYTES and type(block[-1][1]) is str)
        fault = too_many_sentences() if len(block) > most else InputError("the paragraph is above 16 MiB")
        yield block[0][0], InputError(f"{fault}, with blank lines between") if is_cut else block


def text_format(head: list[Line], reading: Reading) -> str:
    """Whether plain text is "text" or "prose". Where it could be either, the error names the options."""
    usable = [(number, line.strip()) for number, line in head if type(line) is str]
    lines = [(number, line) for number, line in usable if line]
    crowded = [(number, line) for number, line in lines if has_several_sentences(line, reading.language)]
    breaks = [(number, a, b) for (number, a), (_, b) in pairwise(usable) if a and b]
    if not breaks:
        return "prose" if crowded else "text"
    # A list, or text without punctuation, has unfinished lines too; wrapping also leaves lower-case starts.
    unfinished = [(number, a, b) for number, a, b in breaks if not is_finished(a) and not marker_length(b)]
    continued = [number for number, a, b in unfinished if b[0].islower() and len(a) > 20]
    is_cased = lines[0][1] != lines[0][1].lower()
    width = max(len(a) for _, a, _ in breaks)
    is_filled = width > 30 and all(len(a) + len(b.split()[0]) >= 0.9 * width for _, a, b in breaks)
    is_mostly_open = 2 * len(unfinished) > len(breaks)
    if (
        continued
        and crowded
        and ((is_cased and (is_mostly_open or is_filled)) or (is_mostly_open and is_filled))
    ):
        return "prose"
    if is_cased and 4 * len(continued) >= len(breaks) and any(is_finished(line) for _, line in lines):
        raise reading.error(continued[0], f"this sentence seems to go on in the next line; {_CHOICES}")
    long = sum(len(line) for _, line in crowded if len(split_prose([line], reading.language)) > 2)
    if 2 * len(crowded) > len(lines) or 3 * long > 2 * sum(len(line) for _, line in lines):
        raise reading.error(crowded[0][0], f"this line holds several sentences; {_CHOICES}")
    return "text"
