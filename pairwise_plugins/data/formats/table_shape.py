"""Whether a file is a table, what separates its cells and where its header is, by its first lines."""

import re
from typing import NamedTuple

from pairwise_plugins.data.formats.cells import split_line
from pairwise_plugins.data.formats.plain_text import unmarked
from pairwise_plugins.data.lines import Line
from pairwise_plugins.data.records import Reading
from pairwise_plugins.data.rows import columns
from pairwise_plugins.reading.splitting import has_several_sentences
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.stops import is_finished

_STOPS = ".!?\u3002\uff01\uff1f\u0964\u061f"
_DELIMITERS = "\t,;|"
_MOST_TITLE_LINES, _MOST_LONE_TITLE_LINES = 20, 3
# A tab after a speaker's name or in mid-sentence, and an opening word whose comma lacks its space.
_NOT_A_DELIMITER = re.compile(
    r"[^\t]*:\s*\t[^\t]*$|[A-Z][a-z]* [^\t]*[\w,] ?\t[a-z][^\t]*[.!?]$"
    r"|[A-Z][a-z]+,(?:[a-z]|I )[^,;|\t]*$|[\u3040-\u9fff]+,[^;|\t]*$"
)

#: A row's number, and its cells.
Cells = tuple[int, list[str]]


class Shape(NamedTuple):
    """`start` is the number of the table's first row, which is its header if it has one."""

    start: int
    has_header: bool


def looks_like_table(head: list[Line], reading: Reading) -> bool:
    """Whether the content alone shows a table."""
    lines = _filled(head)
    if _evident_delimiter(lines) or (lines and lines[0][1].strip(_DELIMITERS + ' "').lower() == "sentence"):
        return True
    for delimiter in _DELIMITERS:
        rows = _split(lines, delimiter)
        at = _header_place(rows, reading)
        if at is None:
            continue
        if delimiter == "\t" or delimiter + " " not in lines[at][1]:
            return True
        # Prose can list "word, sentence, and document", but the lines below do not have the same commas.
        header, below = rows[at][1], [len(cells) for _, cells in rows[at + 1 :]]
        is_steady = 4 * below.count(len(header)) > 3 * len(below) > 3
        is_steady = is_steady and not _is_punctuation(delimiter, lines[at + 1 :])
        if _are_labels(header) and (is_steady or _is_series(_known_cells(header, reading))):
            return True
    return False


def find_delimiter(head: list[Line], reading: Reading) -> str:
    """The delimiter of a file that is known to be a table."""
    lines = _filled(head)
    tables = (
        {delimiter: _split(lines, delimiter) for delimiter in ",\t;|"} if reading.header is not False else {}
    )
    # The one that gives the earliest header, and then the widest.
    headers = {
        delimiter: (at, -len(rows[at][1]))
        for delimiter, rows in tables.items()
        if (at := _header_place(rows, reading)) is not None
    }
    if headers:
        return min(headers, key=headers.__getitem__)
    if evident := _evident_delimiter(lines):
        return evident
    for at, (_, line) in enumerate(lines[:_MOST_LONE_TITLE_LINES]):
        for delimiter, rows in tables.items():
            if _is_lone_header(rows[at][1], reading):
                # With no delimiter in the header, a comma below it is part of the sentence.
                return delimiter if delimiter in line else "\t"
    delimiter = _steady_delimiter(lines) or _padding(lines) or ","
    return "\t" if _is_punctuation(delimiter, lines) else delimiter


def find_shape(head: list[Cells], reading: Reading) -> Shape:
    """Where a table starts and whether it has a header, by the cells of its first rows."""
    rows = [row for row in head if row[1]]
    if not rows:
        return Shape(head[0][0] if head else 1, False)
    if reading.header is not False and (start := known_header(rows, reading)):
        return Shape(start, True)
    if reading.is_header is not None:
        return Shape(rows[0][0], False)
    first = next((at for at, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1), 0)
    has_header = reading.header
    if has_header is None:
        has_header = _is_header(rows[first][1], [cells for _, cells in rows[first + 1 :]])
    if not has_header and first:
        # Above rows of sentences, a lone cell that is no sentence is a title.
        is_title = not any(is_finished(cells[-1]) for _, cells in rows[:first])
        if reading.header is None and is_title and is_finished(rows[first][1][-1]):
            place = f"{reading.unit} {rows[first][0]}"
            reading.warn(f"took what is above {place} for a title; {spell('header', False)} reads it too")
        else:
            first = 0
    return Shape(rows[first][0], has_header)


def known_header(rows: list[Cells], reading: Reading) -> int | None:
    """The number of the first of these filled rows that names a column which is looked for."""
    if (at := _header_place(rows, reading)) is not None:
        return rows[at][0]
    if 2 * sum(len(cells) > 1 for _, cells in rows) >= len(rows):
        return None  # a lone "Story" is then a title
    return next((at for at, cells in rows[:_MOST_LONE_TITLE_LINES] if _is_lone_header(cells, reading)), None)


def _header_place(rows: list[Cells], reading: Reading) -> int | None:
    widths = [len(cells) for _, cells in rows]
    for at, (_, cells) in enumerate(rows[:_MOST_TITLE_LINES]):
        below = widths[at + 1 :]
        if reading.is_header is not None:
            if cells and reading.is_header(cells, below):
                return at
            continue
        known = _known_cells(cells, reading)
        is_wide = len(known) > 1 or 2 * sum(width > 1 for width in below) >= len(below)
        if known and len(cells) > 1 and is_wide and (_is_series(known) or _are_labels(cells)):
            return at
        if sum(map(is_finished, cells)) > 1:
            break  # this row holds sentences, so no header follows
    return None


def _is_lone_header(cells: list[str], reading: Reading) -> bool:
    return len(cells) == 1 and reading.is_header is None and bool(_known_cells(cells, reading))


def _known_cells(cells: list[str], reading: Reading) -> list[str]:
    """Those that name a column of sentences."""
    wanted = {columns.key(name) for name in reading.columns or () if not str(name).strip().isdecimal()}
    known = (cell for cell in cells if cell and (columns.key(cell) in wanted or columns.is_known(cell)))
    return [cell for cell in known if _is_label(cell) and not set(cell) & set(_DELIMITERS)]


def _is_series(names: list[str]) -> bool:
    return sum(name[-1].isdecimal() for name in names) > 1


def _are_labels(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 4 * sum(map(_is_label, filled)) >= 3 * len(filled)


def _is_label(cell: str) -> bool:
    return len(cell) <= 40 and cell.count(" ") < 4 and not is_finished(cell)


def _filled(head: list[Line]) -> list[Line]:
    return [(number, line) for number, line in head if line.strip(_DELIMITERS + ' "')]


def _split(lines: list[Line], delimiter: str) -> list[Cells]:
    return [(number, split_line(line, delimiter)) for number, line in lines]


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
