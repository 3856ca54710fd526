"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

from pairwise_plugins.data.formats.archives import readable
from pairwise_plugins.data.formats.cells import EMPTY_ROW
from pairwise_plugins.data.formats.table_shape import Cells, find_shape, known_header
from pairwise_plugins.data.formats.tables import named_rows
from pairwise_plugins.data.records import UNSAVED_FORMULA, Reading, Rows, excerpt
from pairwise_plugins.data.rows.columns import listing
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_BLANK_LINES, MAX_COLUMNS, MAX_WORKBOOK_BYTES

_HEAD_ROWS = 100
_STRICT_NAMESPACE = b"purl.oclc.org/ooxml/spreadsheetml"

_StoredRow = tuple[int, list[dict[str, Any]]]


def read(file: IO[bytes], reading: Reading) -> Rows:
    """The sheet that is named; or else the first visible one with a known header, or with any cells."""
    reading = replace(reading, unit="row")
    with readable(reading, "Excel workbook"):
        _check_archive(file, reading)
        sheets = _sheets(file)
    if reading.sheet is None:
        chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        chosen = [sheet for sheet in sheets if sheet.title.casefold() == reading.sheet.casefold()]
        if not chosen:
            titles = listing([sheet.title for sheet in sheets])
            raise InputError(f"{reading.name}: there is no such sheet; the workbook has {titles}")
    filled = []
    for sheet in chosen:
        rows = _rows(sheet, reading)
        if head := list(islice(rows, _HEAD_ROWS)):
            filled.append((sheet.title, head, rows))
    if not filled:
        return Rows([], reading)
    title, head, rows = next((one for one in filled if known_header(one[1], reading)), filled[0])
    if len(filled) > 1:
        reading.warn(f"read only one of {len(filled)} sheets, {excerpt(title)}; name another as FILE:SHEET")
    return named_rows(_with_empty_rows(chain(head, rows), reading), find_shape(head, reading), reading)


def _check_archive(file: IO[bytes], reading: Reading) -> None:
    archive = zipfile.ZipFile(file)
    if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{reading.name} unpacks to more than the limit of 1 GiB; save it as CSV")
    # openpyxl would read such a workbook as empty.
    if "xl/workbook.xml" in archive.namelist() and _STRICT_NAMESPACE in archive.read("xl/workbook.xml"):
        raise InputError(
            f'{reading.name} is a Strict Open XML workbook; save it as an ordinary "Excel Workbook" or as CSV'
        )


def _sheets(file: IO[bytes]) -> list[Any]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and other parts that are not read
        return list(openpyxl.load_workbook(file, read_only=True).worksheets)


def _rows(sheet: Any, reading: Reading) -> Iterator[Cells]:
    """The rows that hold something. The sheet is parsed a second time only if it has formulas."""
    saved: Iterator[_StoredRow] | None = None
    with readable(reading, "Excel workbook"):
        for number, row in _stored_rows(sheet, values=False):
            values = row
            if any(cell["data_type"] == "f" for cell in row):
                saved = saved or _stored_rows(sheet, values=True)
                values = next(found for at, found in saved if at == number)
            texts = zip(row, map(_text, row, values), strict=True)
            filled = {cell["column"]: text for cell, text in texts if text}
            width = max(filled, default=0)
            if width > MAX_COLUMNS:
                raise reading.error(number, f"a cell lies beyond the limit of {MAX_COLUMNS:,} columns")
            if filled:
                yield number, [filled.get(column, "") for column in range(1, width + 1)]


def _stored_rows(sheet: Any, *, values: bool) -> Iterator[_StoredRow]:
    """Only the cells that the file holds. A formula's has its saved value if `values`.

    `sheet.rows` would fill in every gap, and one formatted cell can lie 16,000 columns out.
    """
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    with sheet._get_source() as source:
        yield from WorkSheetParser(
            source, sheet._shared_strings, values, book.epoch, book._date_formats, book._timedelta_formats
        ).parse()


def _text(cell: dict[str, Any], saved: dict[str, Any]) -> str:
    from openpyxl.utils.escape import unescape

    if saved["value"] is None:
        # A formula whose value is the empty text has the type "str".
        return UNSAVED_FORMULA if cell["data_type"] == "f" and saved["data_type"] != "str" else ""
    text: str = unescape(str(saved["value"]))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _with_empty_rows(rows: Iterator[Cells], reading: Reading) -> Iterator[Cells]:
    """Those between the filled ones count, since a row's number is its paragraph's id."""
    previous = None
    for number, cells in rows:
        gap = range(0) if previous is None else range(previous + 1, number)
        if len(gap) > MAX_BLANK_LINES:
            raise reading.error(
                number, f"more than the limit of {MAX_BLANK_LINES:,} empty rows come before it"
            )
        yield from ((empty, EMPTY_ROW) for empty in gap)
        yield number, cells
        previous = number
