"""Lines to rows of cells, with the quoting of CSV."""

import csv
import re
from collections.abc import Iterator

from pairwise_plugins.data.lines import Line, Lines, line_fault
from pairwise_plugins.data.records import Reading
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_LINE_BYTES

CellRow = tuple[int, list[str] | InputError]
#: The cells of a row that has only delimiters. Unlike a blank line, it counts as a row of the table.
EMPTY_ROW: list[str] = []

_QUOTING = 'put the whole cell in quotation marks, and double those inside it ("")'


def split_line(line: str, delimiter: str) -> list[str]:
    """The trimmed cells of one line, read leniently, less the empty ones at its end."""
    try:
        return trimmed(_parse(line, delimiter, strict=False))
    except csv.Error:
        return trimmed(line.split(delimiter))


def literal_rows(lines: Lines) -> Iterator[CellRow]:
    """Each line, split at its tabs."""
    for number, line in lines:
        cells = trimmed(line.split("\t")) or (EMPTY_ROW if line.strip() else [])
        yield number, line_fault((number, line)) or cells


def cell_rows(lines: Lines, delimiter: str, reading: Reading) -> Iterator[CellRow]:
    """Each row, an empty one too, with the line on which it starts."""
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        size = 0
        for line in lines:
            if not taken:  # a new row starts
                size = 0
            size += len(line[1])
            if taken and size > MAX_LINE_BYTES:
                raise reading.error(taken[0][0], f"a quotation mark is never closed; {_QUOTING}")
            taken.append(line)
            yield line[1] + "\n"

    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        taken.clear()
        row: list[str] | InputError
        try:
            row = trimmed(next(reader)) or (EMPTY_ROW if taken[0][1].strip() else [])
            if delimiter == "\t" and any("\t" in cell for cell in row):
                reading.warn(f"a quotation mark makes one cell of several; {_QUOTING}", taken[0][0])
        except StopIteration:
            return
        except csv.Error as error:
            if len(taken) > 1:
                # There is no telling where the next row starts.
                cause = f"a quotation mark is not closed properly by line {taken[-1][0]}; {_QUOTING}"
                raise reading.error(taken[0][0], cause) from None
            row = _lenient_row(taken[0][1], delimiter, error)
        bad = [*filter(None, map(line_fault, taken))]
        yield (bad[0].line, bad[0]) if bad else (taken[0][0], row)


def _lenient_row(line: str, delimiter: str, error: csv.Error) -> list[str] | InputError:
    if "field limit" in str(error):
        return InputError(f"a cell is longer than the limit of {csv.field_size_limit():,} characters")
    try:
        # Spaces after a closing quotation mark are harmless.
        _parse(re.sub(f'" +(?={re.escape(delimiter)}|$)', '"', line), delimiter, strict=True)
        return split_line(line, delimiter)
    except csv.Error:
        # Tab-separated files are often written with no quoting at all.
        if delimiter == "\t":
            return trimmed(line.split(delimiter))
        return InputError(f"a quotation mark is out of place; {_QUOTING}")


def _parse(line: str, delimiter: str, *, strict: bool) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=strict), [])


def trimmed(cells: list[str]) -> list[str]:
    """The cells without the spaces around them, less the empty ones at the end."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
