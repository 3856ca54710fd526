"""Excel workbooks. A sheet is read as the CSV file that Excel would save from it."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from pairwise_plugins.data.formats.cells import join_cells
from pairwise_plugins.data.formats.tables import read_csv
from pairwise_plugins.data.lines import Line
from pairwise_plugins.data.records import Reading, Records, excerpt
from pairwise_plugins.data.rows.columns import is_known
from pairwise_plugins.errors import InputError, first_line
from pairwise_plugins.text.limits import MAX_WORKBOOK_BYTES


def read(file: IO[bytes], reading: Reading) -> Records:
    """The first visible sheet that names a column of sentences, or else the first with any cells."""
    reading.unit, reading.delimiter = "row", ","
    return read_csv(sheet_lines(file, reading), reading)


def sheet_lines(file: IO[bytes], reading: Reading) -> Iterator[Line]:
    """The rows of that sheet, as lines of CSV."""
    import openpyxl

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
            raise ValueError("unpacked, it is above the limit of 1 GiB")
        with warnings.catch_warnings(action="ignore"):  # about styles and other parts that are not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        filled = [sheet for sheet in visible if any(map(any, sheet.values))]
        filled.sort(key=_names_sentences, reverse=True)
        if len(filled) > 1:
            reading.warn(f"read only one of {len(filled)} sheets, {excerpt(filled[0].title)}")
        for number, row in enumerate(filled[0].values if filled else (), 1):
            yield number, join_cells(["" if cell is None else str(cell) for cell in row or [None]], ",")
    except Exception as error:  # openpyxl passes on the errors of its zip and XML libraries
        raise InputError(
            f"{reading.name} is a zip archive, but not a readable Excel workbook ({first_line(error)}); "
            "unpack it, or save it as CSV or plain text"
        ) from error


def _names_sentences(sheet: Any) -> bool:
    return any(is_known(str(cell)) for row in islice(sheet.values, 20) for cell in row)
