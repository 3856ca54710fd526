"""The paragraphs that B-TSort's files of sentence pairs were made from."""

import math
import re
from collections.abc import Collection
from itertools import dropwhile, groupby, islice

from pairwise_plugins.data.formats.cells import CellRow, cell_rows, split_line
from pairwise_plugins.data.lines import Line, Lines, take_head
from pairwise_plugins.data.records import LineError, Reading, Records, to_records
from pairwise_plugins.data.rows.columns import as_digits
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph

_ID = re.compile(r"(\w+-([0-9]{1,9}))-([0-9]{1,18})")
_TRAINING_COLUMNS, _TEST_COLUMNS = 4, (6, 9)
_WHOLE = "a document's rows must all be there, and next to each other"


def detect(head: list[Line], reading: Reading) -> bool:
    """Whether one of the first lines is a row of B-TSort's."""
    return _first_row(head) is not None


def _first_row(head: list[Line]) -> tuple[int, str] | None:
    """The line on which the pairs start, and their delimiter."""
    starts = (
        (number, each) for number, line in head[:10] for each in "\t,;" if _is_pair(split_line(line, each))
    )
    return next(starts, None)


def read(lines: Lines, reading: Reading) -> Records:
    """A paragraph for each document of a train.tsv, dev.tsv, test.tsv or test_results.tsv."""
    head, lines = take_head(lines, reading)
    start, delimiter = _first_row(head) or (1, "\t")
    # Above the pairs there may be a title, but a damaged row there must still be reported.
    lines = dropwhile(lambda line: line[0] < start and not _ID.match(line[1]), lines)
    rows = (row for row in cell_rows(lines, reading.delimiter or delimiter, reading) if row[1] != [])
    documents = (list(islice(group, MAX_SENTENCES**2)) for _, group in groupby(rows, key=_document))
    return to_records(((members[0][0], members) for members in documents), _paragraph)


def _is_pair(cells: list[str]) -> bool:
    return (
        len(cells) in (_TRAINING_COLUMNS, *_TEST_COLUMNS)
        and _ID.fullmatch(cells[0]) is not None
        and (len(cells) > _TRAINING_COLUMNS or cells[0].startswith(("train-", "dev-", "test-")))
        and as_digits(cells[3]) in ("0", "1")
        and all(re.fullmatch("[0-9]{1,9}", as_digits(cell)) for cell in cells[4:6])
    )


def _document(row: CellRow) -> str | None:
    cells = row[1]
    if isinstance(cells, InputError) or not _is_pair(cells):
        return None
    # A training row's id ends in the number of its pair.
    return cells[0].rpartition("-")[0] if len(cells) == _TRAINING_COLUMNS else cells[0]


def _paragraph(members: list[CellRow]) -> Paragraph:
    rows = [[*cells[:3], *map(as_digits, cells[3:6])] for _, cells in members if isinstance(cells, list)]
    if (name := _document(members[0])) is None:
        fault = members[0][1]
        raise fault if isinstance(fault, InputError) else InputError("this is not a row of B-TSort's pairs")
    if len(rows[0]) == _TRAINING_COLUMNS:
        # The pairs that are the right way round come as (0, 1), (0, 2), ..., (1, 2), ...
        forward = [cells for cells in rows if cells[3] == "1"]
        count = (1 + math.isqrt(1 + 8 * len(forward))) // 2
        if not forward or math.comb(count, 2) != len(forward) or len(rows) != 2 * len(forward):
            raise InputError(f"document {name} lacks some pairs; {_WHOLE}")
        pairs = [(a, b) for a in range(count) for b in range(a + 1, count)]
        rows = forward
    else:
        count, pairs = int(name.split("-")[1]), [(int(cells[4]), int(cells[5])) for cells in rows]
        for (line, _), cells, (a, b) in zip(members, rows, pairs, strict=True):
            if a == b or max(a, b) >= count or int(cells[3]) != (a < b):
                raise LineError(f"the label and the gold indices do not fit a pair of document {name}", line)
        if len(set(map(frozenset, pairs))) != math.comb(count, 2):
            raise InputError(f"document {name} lacks some pairs; {_WHOLE}")
    spellings: list[list[str]] = [[] for _ in range(count)]
    for cells, (a, b) in zip(rows, pairs, strict=True):
        spellings[a].append(cells[1])
        spellings[b].append(cells[2])
    return Paragraph(tuple(map(longest_spelling, spellings)), name)


def longest_spelling(spellings: Collection[str]) -> str:
    """A sentence's most complete copy: B-TSort's script truncates pairs, moves spaces and adds markers."""
    bare = [text.removeprefix("[CLS]").removesuffix("[SEP]").strip() for text in spellings]
    return max(bare, key=lambda text: (len(text.replace(" ", "")), text in spellings, text))
