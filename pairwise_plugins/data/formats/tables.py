"""CSV and TSV, with or without a header."""

import itertools
import math
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, dropwhile, pairwise

from pairwise_plugins.data.formats.cells import EMPTY_ROW, CellRow, cell_rows, join_cells
from pairwise_plugins.data.formats.plain_text import read_text
from pairwise_plugins.data.formats.table_shape import find_shape, looks_like_table, odd_column
from pairwise_plugins.data.lines import BadLine, Line, Lines, take_head
from pairwise_plugins.data.pipes import first_items
from pairwise_plugins.data.records import LineError, Reading, Records, Row, excerpt, to_records
from pairwise_plugins.data.rows import columns
from pairwise_plugins.data.rows.layouts import from_rows, holds_a_list
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_COLUMNS
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.splitting import has_several_sentences, is_finished

_ROWS_TO_DETECT = 100
#: What R, spreadsheets, NumPy and databases write for an empty cell.
_MISSING = {"NA", "#N/A", "NaN", "nan", "NULL"}
_MARKDOWN_RULE = re.compile(r"[ :|]*+-[-:| ]*+")
_STRAY_DELIMITER = "put quotation marks around a cell that holds the delimiter"


def detect(head: list[Line], reading: Reading) -> bool:
    """Whether the options, the file's suffix or its content show a table."""
    return reading.describes_table or reading.suffix in (".csv", ".tsv") or looks_like_table(head, reading)


def read_tsv(lines: Lines, reading: Reading) -> Records:
    """A table with tabs."""
    reading.delimiter = reading.delimiter or "\t"
    return read_csv(lines, reading)


def read_literal_tsv(lines: Lines, reading: Reading) -> Records:
    """A table with tabs, in which a quotation mark is just a character."""
    quoted = (
        (number, line if isinstance(line, BadLine) or not line else join_cells(line.split("\t"), "\t"))
        for number, line in lines
    )
    return read_tsv(quoted, reading)


def read_csv(lines: Lines, reading: Reading) -> Records:
    """A table with commas, or with whatever delimiter it shows."""
    head, lines = take_head(lines, reading, lambda head: len(head) > (reading.header is not False))
    if not head:
        return
    shape = find_shape(head, reading)
    lines = dropwhile(lambda line: line[0] < shape.start, lines)
    if shape.delimiter == "|":
        lines = (line for line in lines if not _MARKDOWN_RULE.fullmatch(line[1]))
    empty: deque[int] = deque()
    rows = _noting_empty(cell_rows(lines, shape.delimiter, reading), empty)
    if not shape.has_header:
        yield from _without_header(rows, empty, reading)
        return
    _, header = next(rows, (shape.start, []))
    if isinstance(header, InputError):
        raise reading.error(shape.start, header)
    if len(header) > MAX_COLUMNS:
        raise reading.error(shape.start, f"the header has more than the limit of {MAX_COLUMNS:,} columns")
    first, rows = first_items(rows, _ROWS_TO_DETECT, reading.pipe)
    rows = chain(first, rows)
    is_named = len(header) == 1 and columns.key(header[0]) in ("sentence", "sent")
    if len(header) == 1 and not reading.names_columns and (is_named or _is_list(first, reading)):
        if not columns.is_known(header[0]) and not reading.header:
            reading.warn(f"took {excerpt(header[0])} for a header; --no-header reads it too")
        yield from _one_column(rows, reading)
    else:
        named = _named_rows(rows, header, reading)
        yield from _with_sentences(_numbered(from_rows(named, reading, shape.start), empty, reading), reading)


def _noting_empty(rows: Iterator[CellRow], empty: deque[int]) -> Iterator[CellRow]:
    for row in rows:
        if row[1] is EMPTY_ROW:
            empty.append(row[0])
        yield row


def _numbered(records: Records, empty: deque[int], reading: Reading) -> Records:
    """Give a paragraph without an id the number of its row. `empty` has the lines of the empty rows."""
    numbers = itertools.count(1)

    def passed(before: float) -> Records:
        while empty and empty[0] < before:
            row = empty.popleft(), reading.with_id(Paragraph(()), next(numbers))
            if reading.keeps_empty:
                yield row

    for line, content in records:
        yield from passed(line)
        number = next(numbers)
        yield line, reading.with_id(content, number) if isinstance(content, Paragraph) else content
    yield from passed(math.inf)


def _is_list(rows: list[CellRow], reading: Reading) -> bool:
    """Whether the rows are single cells, nearly all of one sentence."""
    filled = [list(filter(None, cells)) for _, cells in rows if isinstance(cells, list) and cells]
    if any(len(cells) > 1 or holds_a_list(cells[0]) or "\n" in cells[0] for cells in filled):
        return False
    return 2 * sum(has_several_sentences(cells[0], reading.language) for cells in filled) < len(filled)


def _one_column(rows: Iterator[CellRow], reading: Reading) -> Records:
    for count, record in enumerate(read_text(map(_as_line, rows), reading)):
        if count:
            reading.warn(
                "took the empty rows for ends of paragraphs; --columns 1 --group-by none ignores them"
            )
        yield record


def _with_sentences(records: Records, reading: Reading) -> Records:
    """Totals and rows that were never filled in are not paragraphs."""
    count, first = 0, 0
    for line, content in records:
        if isinstance(content, Paragraph) and not content.sentences and not reading.keeps_empty:
            count, first = count + 1, first or line
        else:
            yield line, content
    if count:
        reading.warn(f"rows left out for having no sentence: {count}, the first on {reading.unit} {first}")


def _as_line(row: CellRow) -> tuple[int, str]:
    number, cells = row
    if isinstance(cells, list) and sum(map(bool, cells)) < 2:
        return number, "".join(cells)
    cause = str(cells) if isinstance(cells, InputError) else f"the row has several cells; {_STRAY_DELIMITER}"
    return number, BadLine("?", LineError(cause, number))


def _named_rows(rows: Iterator[CellRow], header: list[str], reading: Reading) -> Iterator[Row]:
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        # A name that differs by spaces alone keeps both columns, and still shows the clash to the layouts.
        name = name or f"column {number}"
        while name in names:
            name += " "
        names[name] = None
    keys = list(map(columns.key, header))
    known = [at for at, name in enumerate(header) if columns.is_known(name)]
    needed = min(known, default=0) + 1
    for line, cells in rows:
        if isinstance(cells, InputError):
            yield line, cells
        elif not cells or (columns.key(cells[-1]) == keys[-1] and list(map(columns.key, cells)) == keys):
            continue  # an empty row, or the header again where two files were joined
        elif len(cells) > len(header):
            cause = f"the row has {len(cells)} cells and the header {len(header)}"
            yield line, InputError(f"{cause}; {_STRAY_DELIMITER}")
        elif len(cells) == 1 < needed and " " in cells[0]:
            cause = f"the row has only the cell {excerpt(cells[0])}"
            yield line, InputError(f"{cause}; remove any notes and totals")
        else:
            cells = cells + [""] * (len(header) - len(cells))
            for at in known:
                cells[at] = _unless_missing(cells[at], reading)
            if any(_is_cut(*two) for at, two in enumerate(pairwise(cells)) if at in known):
                reading.warn(f"a sentence seems to run over two cells; {_STRAY_DELIMITER}", line)
            yield line, dict(zip(names, cells, strict=True))


def _unless_missing(cell: str, reading: Reading) -> str:
    if cell not in _MISSING:
        return cell
    reading.warn(f"took {cell} for an empty cell")
    return ""


def _is_cut(left: str, right: str) -> bool:
    return left[:1].isupper() and right[:1].islower() and not is_finished(left) and is_finished(right)


def _without_header(rows: Iterator[CellRow], empty: deque[int], reading: Reading) -> Records:
    head, rows = first_items(rows, _ROWS_TO_DETECT, reading.pipe)
    rows = chain(head, rows)
    if not reading.names_columns and _is_list(head, reading):
        yield from _one_column(rows, reading)
        return
    rows = (row for row in rows if row[1] != [])
    sample = [cells for _, cells in head if isinstance(cells, list) and cells]
    if reading.names_columns:
        width = max(map(len, sample), default=0)
        named = ((line, _by_number(cells, width)) for line, cells in rows)
        yield from _numbered(from_rows(named, reading, head[0][0] if head else 1), empty, reading)
        return
    if reading.header is None and sample:
        _check_all_are_sentences(sample, head[0][0], reading)
    records = to_records(
        rows, lambda cells: Paragraph(tuple(c for c in cells if _unless_missing(c, reading)))
    )
    yield from _numbered(records, empty, reading)


def _by_number(cells: list[str] | InputError, width: int) -> dict[str, str] | InputError:
    if isinstance(cells, InputError):
        return cells
    return {str(number): cell for number, cell in enumerate(cells + [""] * (width - len(cells)), 1)}


def _check_all_are_sentences(sample: list[list[str]], line: int, reading: Reading) -> None:
    if (column := odd_column(sample)) is not None:
        raise reading.error(
            line,
            f"the table has no header, and column {column + 1} does not look like sentences; number those "
            "that are with --columns (and --group-by, for a sentence a row), or pass --no-header to take "
            "every cell, or --format text if each line is a sentence",
        )
    widths = [sum(map(bool, cells)) for cells in sample]
    cut = sum(cell[:1].islower() and cells[0][:1].isupper() for cells in sample for cell in cells[1:])
    if max(widths) == 1 or 2 * cut > sum(widths) - len(widths):
        raise reading.error(
            line,
            "the rows do not look like a sentence a cell; pass --columns 1 if each row is a paragraph, and "
            "--group-by none too if each is a unit to order; --format text if this is not a table; "
            "or --delimiter if the cells were not told apart",
        )
