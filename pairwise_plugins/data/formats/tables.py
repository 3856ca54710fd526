"""CSV and TSV, and the step from any table's cells to rows with named fields."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile

from pairwise_plugins.data.formats.cells import EMPTY_ROW, CellRow, cell_rows, literal_rows, split_line
from pairwise_plugins.data.formats.table_shape import Shape, find_delimiter, find_shape, looks_like_table
from pairwise_plugins.data.lines import Line, Lines, take_head
from pairwise_plugins.data.records import STRAY_DELIMITER, Reading, Row, Rows
from pairwise_plugins.data.rows import columns
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_COLUMNS

_MARKDOWN_RULE = re.compile(r"[ :|]*+-[-:| ]*+")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*$', re.IGNORECASE)


def detect(head: list[Line], reading: Reading) -> bool:
    """Whether the options, the file's suffix or its content show a table."""
    return reading.describes_table or reading.suffix in (".csv", ".tsv") or looks_like_table(head, reading)


def read_csv(lines: Lines, reading: Reading) -> Rows:
    """A table with commas, or with whatever delimiter it shows."""
    head, lines = _head(lines, reading)
    delimiter, shape = text_shape(head, reading)
    lines = dropwhile(lambda line: line[0] < shape.start, lines)
    if delimiter == "|":
        lines = (line for line in lines if not _MARKDOWN_RULE.fullmatch(line[1]))
    return named_rows(cell_rows(lines, delimiter, reading), shape, reading)


def read_tsv(lines: Lines, reading: Reading) -> Rows:
    """A table with tabs."""
    return read_csv(lines, replace(reading, delimiter=reading.delimiter or "\t"))


def read_literal_tsv(lines: Lines, reading: Reading) -> Rows:
    """A table with tabs, in which a quotation mark is just a character."""
    head, lines = _head(lines, reading)
    shape = find_shape(
        [(number, cells) for number, cells in literal_rows(head) if isinstance(cells, list)], reading
    )
    return named_rows(literal_rows(lines), shape, reading)


def text_shape(head: list[Line], reading: Reading) -> tuple[str, Shape]:
    """The delimiter and the shape of a table, by its first lines."""
    delimiter = reading.delimiter
    if len(head) > 1 and (hint := _EXCEL_HINT.match(head[0][1])):
        delimiter, head = delimiter or hint[1], head[1:]
    delimiter = delimiter or find_delimiter(head, reading)
    return delimiter, find_shape([(number, split_line(line, delimiter)) for number, line in head], reading)


def _head(lines: Lines, reading: Reading) -> tuple[list[Line], Iterator[Line]]:
    return take_head(lines, reading, lambda head: len(head) > (reading.header is not False))


def named_rows(rows: Iterator[CellRow], shape: Shape, reading: Reading) -> Rows:
    """Each row as a dict. Without a header, the columns are called "1", "2" and so on."""
    rows = dropwhile(lambda row: row[0] < shape.start, rows)
    header = next(rows, (shape.start, []))[1] if shape.has_header else []
    if isinstance(header, InputError):
        raise reading.error(shape.start, header)
    if len(header) > MAX_COLUMNS:
        raise reading.error(shape.start, f"the header has more than the limit of {MAX_COLUMNS:,} columns")
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        # A name that differs by spaces alone keeps both columns, and still shows the clash to the layouts.
        name = name or f"column {number}"
        while name in names:
            name += " "
        names[name] = None
    return Rows(_dicts(rows, header, list(names)), reading, shape.start, tuple(names))


def _dicts(rows: Iterator[CellRow], header: list[str], names: list[str]) -> Iterator[Row]:
    keys = list(map(columns.key, header))
    for line, cells in rows:
        if isinstance(cells, InputError):
            yield line, cells
        elif not cells:
            yield line, {} if cells is EMPTY_ROW else None
        elif not header:
            yield line, {str(number): cell for number, cell in enumerate(cells, 1)}
        elif columns.key(cells[-1]) == keys[-1] and list(map(columns.key, cells)) == keys:
            continue  # the header again, where two files were joined
        elif len(cells) > len(header):
            cause = f"the row has {len(cells)} cells and the header {len(header)}"
            yield line, InputError(f"{cause}; {STRAY_DELIMITER}")
        else:
            yield line, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
