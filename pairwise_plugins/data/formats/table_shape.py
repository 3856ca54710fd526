"""Whether a file is a table, what separates its cells and where its header is, by its first lines."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pairwise_plugins.data.formats.cells import split_line
from pairwise_plugins.data.formats.plain_text import unmarked
from pairwise_plugins.data.lines import Line
from pairwise_plugins.data.records import Reading
from pairwise_plugins.data.rows import columns
from pairwise_plugins.text.splitting import has_several_sentences, is_finished

_STOPS = ".!?\u3002\uff01\uff1f\u0964\u061f"
_DELIMITERS = "\t,;|"
_MOST_TITLE_LINES = 20
_LIST_NUMBER = re.compile(r"([0-9]+\.)+|[A-Za-z]\.")
# A tab after a speaker's name or in mid-sentence, and an opening word whose comma lacks its space.
_NOT_A_DELIMITER = re.compile(
    r"[^\t]*:\s*\t[^\t]*$|[A-Z][a-z]* [^\t]*[\w,] ?\t[a-z][^\t]*[.!?]$"
    r"|[A-Z][a-z]+,(?:[a-z]|I )[^,;|\t]*$|[\u3040-\u9fff]+,[^;|\t]*$"
)
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*$', re.IGNORECASE)


class Shape(NamedTuple):
    """`start` is the number of the table's first line, which is its header if it has one."""

    delimiter: str
    start: int
    has_header: bool


def looks_like_table(head: list[Line], reading: Reading) -> bool:
    """Whether the content alone shows a table."""
    lines = _filled(head)
    return bool(_known_header(lines, _DELIMITERS, reading, strict=True) or _evident_delimiter(lines))


def find_shape(head: list[Line], reading: Reading) -> Shape:
    """The shape of a file that is known to be a table."""
    lines = _filled(head)
    delimiter = reading.delimiter
    if len(lines) > 1 and (hint := _EXCEL_HINT.match(lines[0][1])):
        delimiter, lines = delimiter or hint[1], lines[1:]
    if reading.header is not False:
        found = _known_header(lines, delimiter or "," + _DELIMITERS, reading, strict=False)
        if found is not None:
            return found
    if not (delimiter := delimiter or _evident_delimiter(lines)):
        delimiter = _steady_delimiter(lines) or _padding(lines) or ","
        delimiter = "\t" if _is_punctuation(delimiter, lines) else delimiter
    rows = [(number, cells) for number, line in lines if (cells := split_line(line, delimiter))]
    if not rows:
        return Shape(delimiter, head[0][0], False)
    first = next((at for at, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1), 0)
    has_header = reading.header
    if has_header is None:
        has_header = _is_header(rows[first][1], [cells for _, cells in rows[first + 1 :]])
    if not has_header and first:
        # Above rows of sentences, a lone cell that is no sentence is a title.
        is_title = not any(is_finished(cells[-1]) for _, cells in rows[:first])
        if reading.header is None and is_title and is_finished(rows[first][1][-1]):
            reading.warn(f"took what is above line {rows[first][0]} for a title; --no-header reads it too")
        else:
            first = 0
    return Shape(delimiter, rows[first][0], has_header)


def odd_column(rows: Sequence[list[str]]) -> int | None:
    """The first column, from 0, that holds ids, numbers or titles where the others hold sentences."""
    finished = [is_finished(cell) for row in rows for cell in row if cell]
    for column in range(max(map(len, rows), default=0)):
        cells = [row[column] for row in rows if column < len(row) and row[column]]
        if not cells or 2 * len(cells) < len(rows):
            continue
        unfinished = [cell for cell in cells if not is_finished(cell) or _LIST_NUMBER.fullmatch(cell)]
        words = sum(" " not in cell and cell.isascii() for cell in unfinished)
        are_titles = (
            len(cells) > 1 and 5 * len(unfinished) > 4 * len(cells) and 3 * sum(finished) > len(finished)
        )
        if 2 * words > len(cells) or are_titles:
            return column
    return None


def _filled(head: list[Line]) -> list[Line]:
    return [(number, line) for number, line in head if line.strip(_DELIMITERS + ' "')]


def _is_label(cell: str) -> bool:
    return len(cell) <= 40 and cell.count(" ") < 4 and not is_finished(cell)


def _known_header(lines: list[Line], delimiters: str, reading: Reading, *, strict: bool) -> Shape | None:
    """The first line that names a column of sentences. `strict` also wants proof that it is not prose."""
    wanted = {columns.key(name) for name in reading.columns or () if not str(name).strip().isdecimal()}
    lone = None
    for at, (number, line) in enumerate(lines[:_MOST_TITLE_LINES]):
        for delimiter in delimiters:
            row = split_line(line, delimiter)
            cells = [cell for cell in row if cell]
            known = [cell for cell in cells if columns.key(cell) in wanted or columns.is_known(cell)]
            known = [cell for cell in known if _is_label(cell) and not set(cell) & set(_DELIMITERS)]
            if not known:
                continue
            below = [len(split_line(line, delimiter)) for _, line in lines[at + 1 :]]
            is_wide = 2 * sum(width > 1 for width in below) >= len(below)
            may_stand_alone = (at, row[0].lower()) == (0, "sentence") if strict else at < 3
            if len(row) == 1 and lone is None and may_stand_alone:
                # One column; or a title such as "Story", if a real header follows.
                # With no delimiter in the header, a comma below it is part of the sentence.
                lone = Shape(delimiter if delimiter in line else "\t", number, True)
            if len(row) < 2 or not (is_wide or len(known) > 1):
                continue
            is_labels = 4 * sum(map(_is_label, cells)) >= 3 * len(cells)
            is_series = sum(cell[-1].isdecimal() for cell in known) > 1
            # Prose can list "word, sentence, and document", but the lines below do not have the same commas.
            may_be_prose = strict and delimiter != "\t" and delimiter + " " in line
            is_steady = 4 * below.count(len(row)) > 3 * len(below) > 3
            is_steady = is_steady and not _is_punctuation(delimiter, lines[at + 1 :])
            if (is_series and not may_be_prose) or (
                is_labels and (is_series or is_steady or not may_be_prose)
            ):
                return Shape(delimiter, number, True)
        if any(sum(map(is_finished, split_line(line, each))) > 1 for each in delimiters):
            break  # this line holds sentences, so no header follows
    return None if _evident_delimiter(lines) else lone


def _evident_delimiter(lines: list[Line]) -> str | None:
    """A delimiter that most lines use as prose would not: a tab, or a mark right after a full stop."""
    texts = ["" if _NOT_A_DELIMITER.match(line) else line for _, line in unmarked(lines)]
    numbered = [found[1] for _, line in lines if (found := re.match(r"[0-9]+\t(.*)", line))]
    if 2 * sum(has_several_sentences(text, None) for text in numbered) > len(lines):
        return "\t"  # these are ids and paragraphs, not a numbered list
    for delimiter in _DELIMITERS:
        mark = re.escape(delimiter)
        pattern = re.compile(
            "\t"
            if delimiter == "\t"
            else rf'[{_STOPS}]"*{mark}[^\s{mark}\d"\u201d\u2019\']|[.!?]"*{mark}"+\w|[.!?]"{mark} +"'
            rf'|^"?[\w-]+"?{mark}"?[^\W\d]|\w{{4}}[.!?] ?{mark} +"?[A-Z].*[.!?] ?{mark} +"?[A-Z]'
        )
        count = sum(pattern.search(text) is not None for text in texts)
        cells = [cell for text in texts for cell in text.split("|")]
        if delimiter == "|" and 3 * sum(map(is_finished, cells)) < 2 * len(cells):
            continue  # headlines and bylines have bars too
        if 2 * count > len(texts) or (count and count == len(texts) - 1 > 1):
            return delimiter
    return None


def _is_punctuation(mark: str, lines: list[Line]) -> bool:
    """Whether `mark` stands as it does in sentences: before a space, and mostly after several words."""
    marked = [line.strip() for _, line in lines if len(split_line(line, mark)) > 1]
    if mark not in ",;" or any(
        re.search(rf"{mark}[^\s\d\"]|[.!?]\"?{mark} +\"?[A-Z]", line) for line in marked
    ):
        return False
    count = 0
    for line in marked:
        first, second = line.split(mark)[:2]
        goes_on = second.strip()[:1].islower() or (" " in first and is_finished(line))
        count += goes_on and not first[:1].islower() and not is_finished(first)
    return 2 * count > len(marked)


def _steady_delimiter(lines: list[Line]) -> str | None:
    """The delimiter that gives the most lines one and the same number of cells."""

    def agreement(delimiter: str) -> int:
        widths = [width for _, line in lines if (width := len(split_line(line, delimiter))) > 1]
        return max(map(widths.count, widths), default=0)

    best = max("\t;,|", key=agreement)
    return best if 2 * agreement(best) > len(lines) else None


def _padding(lines: list[Line]) -> str | None:
    """The delimiter that a sheet's empty columns leave at the end of every line."""
    ends = {line.rstrip()[-1:] for _, line in lines}
    return ends.pop() if ends in ({";"}, {","}) else None


def _is_header(first: list[str], rest: list[list[str]]) -> bool:
    if not all(map(_is_label, first)):
        return False
    below = [cell for row in rest for cell in row if cell]
    are_words = not any(" " in cell for cell in first)
    return any(map(is_finished, below)) or (are_words and any(" " in cell for cell in below))
