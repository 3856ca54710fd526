"""Reading and writing B-TSort's tab-separated files."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import combinations, islice
from pathlib import Path
from typing import TextIO

from pairwise_plugins.data.formats.btsort_pairs import longest_spelling
from pairwise_plugins.data.lines import line_fault, read_lines, whole_lines
from pairwise_plugins.data.records import LineError, Reading, excerpt, source_name
from pairwise_plugins.data.rows.columns import as_number
from pairwise_plugins.errors import InputError
from pairwise_plugins.integrations.btsort.pairs import Document, Pair, Row, Verdict
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.presentation import clean

_TEST_COLUMNS, _RESULT_COLUMNS = 6, 9
_ID = re.compile(r"\w+-([0-9]{1,9})-([0-9]{1,18})")
# The start of a row. Other separators count too, so that such a file is refused and not read as a corpus.
_ROW_START = re.compile(rf'\s*"?{_ID.pattern}"? *(\t|[,;].*[,;][01][,;][0-9]+[,;][0-9]+)')
_LINES_TO_SNIFF = 10
#: A document's rows and their lines, by the gold indices of their pair.
_Rows = dict[tuple[int, int], tuple[int, Pair]]


def write_rows(stream: TextIO, rows: Iterable[Row]) -> None:
    """Write as the authors' scripts do: the csv module's quoting, and CRLF."""
    csv.writer(stream, delimiter="\t").writerows(rows)


def holds_pairs(source: StrPath) -> bool:
    """Whether `source` is one of B-TSort's files. A stream can be read only once, so it never counts."""
    if source == "-" or not Path(source).expanduser().is_file():
        return False
    with closing(read_lines(source, Reading(str(source), quiet=True))) as lines:
        return any(_ROW_START.match(line) for _, line in islice(lines, _LINES_TO_SNIFF))


def read_documents(
    source: StrPath, *, verdicts: bool, encoding: str | None = None, on_error: str | None = None
) -> list[Document]:
    """The documents of a `test_results.tsv`, its rows in any order. Without `verdicts`, a `test.tsv` does.

    A bad row that is skipped takes its whole document with it.
    """
    reading = Reading.checked(source_name(source), encoding=encoding, on_error=on_error)
    found: dict[str, _Rows] = {}
    faults: dict[str, LineError] = {}

    def reject(identifier: str, error: InputError, line: int) -> None:
        fault = error if isinstance(error, LineError) else LineError(str(error), line)
        if on_error != "skip":
            raise reading.error(fault.line, fault) from None
        faults.setdefault(identifier, fault)

    for line, cells, fault in _numbered_rows(source, reading):
        identifier = cells[0].strip()
        try:
            if fault is not None:
                raise fault
            _check_width(cells, verdicts)
            pair = _read_pair(cells, _sentence_count(identifier), verdicts)
            _add(found.setdefault(identifier, {}), identifier, line, pair)
        except InputError as error:
            reject(identifier, error, line)
    documents = []
    for identifier, rows in found.items():
        try:
            documents += [] if identifier in faults else [_complete_document(identifier, rows)]
        except InputError as error:
            reject(identifier, error, max(line for line, _ in rows.values()))
    if faults:
        first = min(faults.values(), key=lambda fault: fault.line)
        reading.warn_of_skipped(len(faults), f"line {first.line}: {first}")
    if not documents:
        raise InputError(
            f"{reading.name} has no rows to use; give a file with a row for each pair of sentences"
        )
    return documents


def _add(rows: _Rows, identifier: str, line: int, pair: Pair) -> None:
    key = min(pair.index_a, pair.index_b), max(pair.index_a, pair.index_b)
    earlier_line, _ = rows.setdefault(key, (line, pair))
    if earlier_line != line:
        raise InputError(
            f"sentences {key[0]} and {key[1]} of document {identifier} already have a row, on line "
            f"{earlier_line}; keep one row a pair, and give each document its own number"
        )


def _numbered_rows(source: StrPath, reading: Reading) -> Iterator[tuple[int, list[str], LineError | None]]:
    """The rows that are not blank, less empty cells at their ends, with their first line and any bad one."""
    faults: list[LineError] = []

    def feed() -> Iterator[str]:
        for number, line in whole_lines(read_lines(source, reading)):
            if fault := line_fault((number, line)):
                faults.append(fault)
            yield line + "\n"

    # Not the tables' reader, which trims cells: a test.tsv's sentences are written back as they are.
    reader = csv.reader(feed(), delimiter="\t")
    start = 1
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if any(_ROW_START.match(line) for cell in cells for line in cell.split("\n")[1:]):
                raise csv.Error("this row runs into the next")
            if cells:
                yield start, cells, faults[0] if faults else None
            start = reader.line_num + 1
            faults.clear()
    except csv.Error as error:
        if faults:
            raise reading.error(faults[0].line, faults[0]) from None
        raise reading.error(start, f"{error}; look for a quotation mark that is never closed") from None


def _check_width(cells: list[str], verdicts: bool) -> None:
    if len(cells) == _RESULT_COLUMNS or (len(cells) == _TEST_COLUMNS and not verdicts):
        return
    if len(cells) == _TEST_COLUMNS:
        remedy = "if this is a test.tsv, add the predictions with pairwise btsort predict"
    elif any("\t" in cell for cell in cells):
        remedy = "look for a quotation mark that is never closed"
    elif len(cells) == 4:
        remedy = "train.tsv and dev.tsv have no gold indices, so give the test file"
    else:
        remedy = "separate the columns with tabs, and remove any other columns, titles and comments"
    wanted = f"the {_RESULT_COLUMNS} of test_results.tsv" if verdicts else f"the {_TEST_COLUMNS} of test.tsv"
    raise InputError(
        f"the row has {len(cells)} {'column' if len(cells) == 1 else 'columns'}, not {wanted}; {remedy}"
    )


def _sentence_count(identifier: str) -> int:
    match = _ID.fullmatch(identifier)
    if match is None or int(match[1]) < 2 or int(match[2]) != math.comb(int(match[1]), 2):
        raise InputError(
            f"the id {excerpt(identifier)} is not <document>-<sentences>-<pairs>, such as 1-5-10; "
            "remove any header, and check that no spreadsheet has turned the ids into dates"
        )
    return int(match[1])


def _read_pair(cells: list[str], count: int, verdicts: bool) -> Pair:
    label = _number_below(2, cells, 3, "the label")
    index_a = _number_below(count, cells, 4, "the gold index of A")
    index_b = _number_below(count, cells, 5, "the gold index of B")
    if index_a == index_b:
        raise InputError(f"both gold indices are {index_a}; a row must pair two different sentences")
    if label != (index_a < index_b):
        raise InputError(
            f"the label is {label}, but the gold indices are {index_a} and {index_b}; "
            "it must be 1 if A precedes B and 0 if not"
        )
    verdict = None
    if verdicts:
        verdict = Verdict(_logit(cells, 6), _logit(cells, 7), _number_below(2, cells, 8, "the prediction"))
    return Pair(cells[1], cells[2], index_a, index_b, verdict)


def _number_below(limit: int, cells: list[str], column: int, meaning: str) -> int:
    number = as_number(cells[column])  # Data frames and NumPy may write 1 as 1.0 or 1e+00.
    if number is None or not number.is_integer() or not 0 <= number < limit:
        raise InputError(
            f"column {column + 1}, {meaning}, is {excerpt(cells[column])}; "
            f"it must be a whole number from 0 to {limit - 1}"
        )
    return int(number)


def _logit(cells: list[str], column: int) -> float:
    if (logit := as_number(cells[column])) is None:
        raise InputError(
            f"column {column + 1}, a logit, is {excerpt(cells[column])}; "
            "it must be a finite number, written like -1.25"
        )
    return logit


def _complete_document(identifier: str, rows: _Rows) -> Document:
    count = _sentence_count(identifier)
    if len(rows) < math.comb(count, 2):
        # The first gap is among the first sentences, however many a damaged id claims.
        a, b = next(key for key in combinations(range(min(count, len(rows) + 2)), 2) if key not in rows)
        raise InputError(
            f"document {identifier} has no row for sentences {a} and {b}; "
            "every pair needs one, so check that the file is whole"
        )
    pairs = [rows[key][1] for key in sorted(rows)]
    spellings: list[set[str]] = [set() for _ in range(count)]
    for pair in pairs:
        spellings[pair.index_a].add(pair.text_a)
        spellings[pair.index_b].add(pair.text_b)
    return Document(identifier, tuple(longest_spelling(set(map(clean, each))) for each in spellings), pairs)
