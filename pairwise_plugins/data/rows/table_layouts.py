"""What only a table has: a column that is a list, no header, empty rows and stray cells."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice, pairwise

from pairwise_plugins.data.pipes import first_items
from pairwise_plugins.data.records import (
    STRAY_DELIMITER,
    UNSAVED_FORMULA,
    LineError,
    Reading,
    Records,
    Row,
    Rows,
    excerpt,
    to_records,
)
from pairwise_plugins.data.rows import columns
from pairwise_plugins.data.rows.layouts import from_rows, holds_a_list
from pairwise_plugins.errors import InputError
from pairwise_plugins.reading.plain_blocks import RULE
from pairwise_plugins.reading.splitting import has_several_sentences
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.limits import MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.stops import is_finished

_ROWS_TO_DETECT = 100
#: What R, spreadsheets, NumPy and databases write for an empty cell.
_MISSING = {"NA", "#N/A", "NaN", "nan", "NULL"}
_LIST_NUMBER = re.compile(r"([0-9]+\.)+|[A-Za-z]\.")
_UNSAVED = "a formula has no saved value; open the workbook in a spreadsheet program and save it"


def from_table(table: Rows, start: int) -> Records:
    """The paragraphs of a table whose first line is `start`."""
    reading, names = table.reading, table.names
    wanted = _sentence_columns(names, reading)
    rows = _with_saved_values(table.rows, wanted, reading)
    head, rows = first_items(rows, _ROWS_TO_DETECT, reading.pipe)
    rows = chain(head, rows)
    sample = [list(row.values()) for _, row in head if row and isinstance(row, dict)]
    is_named = len(names) == 1 and columns.key(names[0]) in ("sentence", "sent")
    if len(names) < 2 and not reading.names_columns and (is_named or _is_list(sample, reading)):
        if names and not columns.is_known(names[0]) and not reading.header:
            reading.warn(f"took {excerpt(names[0])} for a header; {spell('header', False)} reads it too")
        return _one_column(rows, reading)
    rows = (row for row in rows if row[1] is not None)
    if names:
        records = from_rows(_checked_rows(rows, names, reading), reading, start)
    elif reading.names_columns:
        blank = {str(number + 1): "" for number in range(max(map(len, sample), default=0))}
        padded = ((line, blank | row if row and isinstance(row, dict) else row) for line, row in rows)
        records = from_rows(padded, reading, start)
    else:
        if reading.header is None and sample:
            _check_all_are_sentences(sample, start, reading)
        records = to_records(
            rows, lambda row: Paragraph(tuple(one for one in row.values() if _unless_missing(one, reading)))
        )
    return _numbered(records, reading)


def _sentence_columns(names: Sequence[str], reading: Reading) -> set[str] | None:
    """None stands for all."""
    if not reading.columns:
        return set(filter(columns.is_known, names)) if len(names) > 1 else None
    with suppress(InputError):  # the layout reports it
        return {columns.resolve(name, names) if names else str(name).strip() for name in reading.columns}
    return None


def _with_saved_values(rows: Iterable[Row], wanted: set[str] | None, reading: Reading) -> Iterator[Row]:
    """A formula without a value must not pass for an empty cell where a sentence belongs."""
    for line, row in rows:
        if isinstance(row, dict) and UNSAVED_FORMULA in row.values():
            unsaved = [name for name, cell in row.items() if cell == UNSAVED_FORMULA]
            if wanted is None or wanted.intersection(unsaved):
                yield line, InputError(_UNSAVED)
                continue
            reading.warn(f"{excerpt(unsaved[0])} is left empty, since {_UNSAVED}", line)
            row |= dict.fromkeys(unsaved, "")
        yield line, row


def _numbered(records: Records, reading: Reading) -> Records:
    """Give a paragraph without an id the number of its row. Totals and empty rows are no paragraphs."""
    count, first = 0, 0
    for number, (line, content) in enumerate(records, 1):
        if isinstance(content, InputError):
            yield line, content
        elif content.sentences or reading.keeps_empty:
            yield line, reading.with_id(content, number)
        elif content.id is not None or content.annotations:
            count, first = count + 1, first or line
    if count:
        reading.warn(f"rows left out for having no sentence: {count}, the first on {reading.unit} {first}")


def _is_list(sample: list[list[str]], reading: Reading) -> bool:
    """Whether the rows are single cells, nearly all of one sentence."""
    filled = [found for cells in sample if (found := list(filter(None, cells)))]
    if any(len(cells) > 1 or holds_a_list(cells[0]) or "\n" in cells[0] for cells in filled):
        return False
    return 2 * sum(has_several_sentences(cells[0], reading.language) for cells in filled) < len(filled)


def _one_column(rows: Iterator[Row], reading: Reading) -> Records:
    """A sentence a row, and empty rows between paragraphs."""

    def is_gap(row: Row) -> bool:
        return not row[1] or (isinstance(row[1], dict) and bool(RULE.fullmatch("".join(row[1].values()))))

    blocks = (list(islice(run, MAX_SENTENCES + 1)) for gap, run in groupby(rows, key=is_gap) if not gap)
    for count, record in enumerate(to_records(((block[0][0], block) for block in blocks), _listed)):
        if count:
            reading.warn(
                f"took the empty rows for ends of paragraphs; {spell('columns', ['1'])} "
                f"{spell('group_by', 'none')} ignores them"
            )
        yield record


def _listed(block: list[Row]) -> Paragraph:
    for line, row in block:
        if isinstance(row, InputError):
            raise LineError(str(row), line)
        if sum(map(bool, row.values())) > 1:
            raise LineError(f"the row has several cells; {STRAY_DELIMITER}", line)
    return Paragraph(tuple("".join(row.values()) for _, row in block))


def _checked_rows(rows: Iterator[Row], names: Sequence[str], reading: Reading) -> Iterator[Row]:
    known = [name for name in names if columns.is_known(name)]
    neighbours = [(left, right) for left, right in pairwise(names) if left in known]
    for line, row in rows:
        if row and isinstance(row, dict):
            first, *others = row.values()
            if known and known[0] != names[0] and " " in first and not any(others):
                yield (
                    line,
                    InputError(f"the row has only the cell {excerpt(first)}; remove any notes and totals"),
                )
                continue
            row |= {name: _unless_missing(row[name], reading) for name in known}
            if any(_is_cut(row[left], row[right]) for left, right in neighbours):
                reading.warn(f"a sentence seems to run over two cells; {STRAY_DELIMITER}", line)
        yield line, row


def _unless_missing(cell: str, reading: Reading) -> str:
    if cell not in _MISSING:
        return cell
    reading.warn(f"took {cell} for an empty cell")
    return ""


def _is_cut(left: str, right: str) -> bool:
    return left[:1].isupper() and right[:1].islower() and not is_finished(left) and is_finished(right)


def _check_all_are_sentences(sample: list[list[str]], line: int, reading: Reading) -> None:
    if (column := _odd_column(sample)) is not None:
        raise reading.error(
            line,
            f"the table has no header, and column {column + 1} does not look like sentences; number those "
            f"that are with {spell('columns')} (and {spell('group_by')}, for a sentence a row), or pass "
            f"{spell('header', False)} to take every cell, or {spell('format', 'text')} if each line is a "
            "sentence",
        )
    widths = [sum(map(bool, cells)) for cells in sample]
    cut = sum(cell[:1].islower() and cells[0][:1].isupper() for cells in sample for cell in cells[1:])
    if max(widths) == 1 or 2 * cut > sum(widths) - len(widths):
        raise reading.error(
            line,
            f"the rows do not look like a sentence a cell; pass {spell('columns', ['1'])} if each row is a "
            f"paragraph, and {spell('group_by', 'none')} too if each is a unit to order; "
            f"{spell('format', 'text')} if this is not a table; or {spell('delimiter')} if the cells were "
            "not told apart",
        )


def _odd_column(rows: Sequence[list[str]]) -> int | None:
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
