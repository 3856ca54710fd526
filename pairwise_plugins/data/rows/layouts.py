"""Which layout the rows have: a sentence a column, a sentence a row, or a paragraph a cell."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from pairwise_plugins.data.pipes import first_items
from pairwise_plugins.data.records import Reading, Records, Row, excerpt, to_records
from pairwise_plugins.data.rows import columns
from pairwise_plugins.data.rows.answer_keys import NO_GOLD, split_order_by
from pairwise_plugins.data.rows.columns import NO_COLUMN, as_number, key, listing, named, resolve
from pairwise_plugins.data.rows.dates import split_date_order
from pairwise_plugins.data.rows.groups import Grouping, grouped
from pairwise_plugins.errors import InputError
from pairwise_plugins.reading.splitting import (
    EOS,
    has_several_sentences,
    split_at_markers,
)
from pairwise_plugins.reading.units import split_text
from pairwise_plugins.support.json_values import is_missing
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import AnswerKey, Paragraph, as_paragraph, checked_sentences
from pairwise_plugins.text.stops import is_finished

Fields = Mapping[str, Any]

_ROWS_TO_DETECT = 100
_MARKER = re.compile(r"\s*(?:<S([0-9]{1,6})>|([0-9]{1,6}))\s*")
_CHUNK_FIELD = re.compile(r"(page|chunk)(id|no|number|index)?")
_LIST_CELL = re.compile(r"""\[\s*(["'].*["']\s*)?\]""", re.DOTALL)
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_PYTHON_LIST = re.compile(rf"\[\s*{_QUOTED}(?:\s*,\s*{_QUOTED})*+\s*\]")


def from_rows(rows: Iterable[Row], reading: Reading, header_line: int | None = None) -> Records:
    """Find the layout from the first rows, and apply it to all. Tables give the line of their header."""
    rows = iter(rows)
    head = list(islice(rows, 1))
    if head and is_data_frame(head[0][1]):
        raise reading.error(
            head[0][0], 'this is a whole data frame in one object; save it with to_json(orient="records")'
        )
    is_table = header_line is not None
    while is_table and head and not head[-1][1] and (row := next(rows, None)):
        head.append(row)  # empty rows show no layout
    may_be_native = not is_table and not reading.columns and not reading.group_by
    if head and may_be_native and _has_sentences(head[0][1]):
        return to_records(chain(head, rows), _from_sentences)
    more, rows = first_items(
        rows, _ROWS_TO_DETECT, reading.pipe, lambda more: _can_be_answered(head + more, reading)
    )
    head += more
    sample = [row for _, row in head if row and isinstance(row, Mapping)]
    rows = chain(head, rows)
    if not sample or (may_be_native and any(map(_has_sentences, sample))):
        return _records(rows, _from_sentences, is_table)
    try:
        return _apply_layout(rows, sample, reading, is_table)
    except InputError as error:
        raise reading.error(header_line or head[0][0], error) from None


def is_data_frame(row: object) -> bool:
    """Whether `row` is what pandas writes with orient="columns" (its default), "index" or "split"."""
    if not isinstance(row, Mapping) or not row:
        return False
    is_split = set(row) - {"index"} == {"columns", "data"}
    return is_split or all(isinstance(value, Mapping) for value in row.values())


def _can_be_answered(head: list[Row], reading: Reading) -> bool:
    """Whether a pause may end the sample. Rows that may be single sentences cannot be answered yet anyway."""
    sample = [row for _, row in head if row and isinstance(row, Mapping)]
    try:
        names, _, texts, is_series = _text_columns(sample, reading)
    except InputError:
        return True
    if len(texts) != 1 or is_series:
        return True
    with suppress(InputError):
        if _grouping(texts[0], names, sample, replace(reading, quiet=True)) is None:
            return True
    if reading.group_by is None:
        reading.warn(
            "waiting for more, since each row so far may be one sentence of a paragraph; "
            'to have a record answered at once, write it as {"sentences": [...]}'
        )
    return False


def _text_columns(sample: list[Fields], reading: Reading) -> tuple[list[str], list[str], list[str], bool]:
    """All columns, those that the user named, those that may hold text, and whether some are numbered."""
    names = list(dict.fromkeys(name for row in sample for name in row))
    chosen = [resolve(name, names) for name in reading.columns or ()]
    texts = chosen or named(names, columns.TEXT_NAMES) or named(names, columns.PROSE_NAMES)
    return names, chosen, texts, not chosen and not reading.group_by and bool(columns.numbered_columns(names))


def _apply_layout(rows: Iterable[Row], sample: list[Fields], reading: Reading, is_table: bool) -> Records:
    names, chosen, texts, is_series = _text_columns(sample, reading)
    if len(chosen) > 1 or is_series:
        if reading.group_by:
            raise InputError(
                f"{spell('group_by')} needs a sentence a row; name one column in {spell('columns')}"
            )
        if not chosen:
            _warn_of_other_sentences(names, sample, reading)
        return _records(_objects(rows), partial(_from_columns, chosen=chosen), is_table)
    if not chosen and named(names, {"shufsents"}):
        return _records(_objects(rows), partial(_from_rebart, reading=reading), is_table)
    if len(texts) == 1:
        grouping = _grouping(texts[0], names, sample, reading)
        if grouping is not None:
            filled = (row for row in rows if row[1] or not is_table)
            return grouped(_objects(filled), grouping, reading)
        if chosen or is_table or any(isinstance(row.get(texts[0]), str) for row in sample):
            build = partial(_from_field, name=texts[0], reading=reading)
            if not chosen and _may_be_chunks(texts[0], names, sample, reading):
                reading.warn(
                    f"each record was read as a paragraph of its own; pass {spell('group_by', 'none')} to "
                    f"order the records themselves, or {spell('columns', [texts[0]])} to order within each"
                )
            return _records(_objects(rows), build, is_table)
    if is_table or reading.group_by:
        raise InputError(
            f"cannot tell which of {listing(names)} hold the sentences; name them with {spell('columns')}, "
            f"and if each row is one sentence, its paragraph's column with {spell('group_by')}"
        )
    return to_records(rows, _from_sentences)


def _records(rows: Iterable[Row], build: Callable[[Any], Paragraph], is_table: bool) -> Records:
    """A table's empty row is a paragraph without sentences."""
    return to_records(rows, lambda row: Paragraph(()) if is_table and not row else build(row))


def _may_be_chunks(text: str, names: list[str], sample: list[Fields], reading: Reading) -> bool:
    """Whether the rows may be the pieces of one text, as a retriever or a PDF splitter gives them."""
    if len(sample) < 2 or reading.text_unit or key(text) != "text":
        return False
    is_bare_array = reading.unit.endswith("item") and not named(names, columns.ID_NAMES)
    return is_bare_array or any(_CHUNK_FIELD.fullmatch(key(name)) for name in names)


def holds_a_list(cell: str) -> bool:
    """Whether a cell's sentences are already separated, as a list or by markers."""
    return bool(_LIST_CELL.fullmatch(cell) or EOS.search(cell))


def _warn_of_other_sentences(names: list[str], sample: list[Fields], reading: Reading) -> None:
    used = {*columns.numbered_columns(names), *named(names, columns.CLOZE_ENDINGS)}
    for name in names:
        cells = [] if name in used else [str(row[name]) for row in sample if row.get(name)]
        if cells and all(" " in cell and is_finished(cell) for cell in cells):
            reading.warn(
                f"{excerpt(name)} is not ordered, only carried along; {spell('columns')} can include it"
            )


def _objects(rows: Iterable[Row]) -> Iterable[Row]:
    for line, row in rows:
        is_usable = isinstance(row, Mapping | InputError)
        yield line, row if is_usable else InputError("this record has no named fields, unlike the others")


def _has_sentences(row: object) -> bool:
    if isinstance(row, Mapping):
        return "sentences" in row or bool(named(list(row), {"sentences"}))
    return not isinstance(row, InputError)


def _from_sentences(row: Any) -> Paragraph:
    if isinstance(row, Mapping) and "sentences" not in row:
        spellings = {name: key(name) for name in named(list(row), {"id", "sentences"})}
        if "sentences" not in spellings.values():
            raise InputError(
                f'the record has no "sentences" field (it has {listing(list(row))}); '
                f"if another holds the text, name it with {spell('columns')}"
            )
        if len(set(spellings.values())) == len(spellings):
            row = {spellings.get(name, name): value for name, value in row.items()}
    return as_paragraph(row)


def _with_fields(sentences: Sequence[str], row: Fields, used: Sequence[str]) -> Paragraph:
    """A paragraph with the row's id, and its other fields as annotations."""
    others = {name: value for name, value in row.items() if name not in used}
    found = named(list(others), {"id"}) or named(list(others), columns.ID_NAMES)
    identifier = None
    if len(found) == 1 and type(others[found[0]]) in (str, int):
        identifier = others.pop(found[0])
    return Paragraph(checked_sentences(sentences), None if identifier == "" else identifier, others)


def _from_columns(row: Fields, chosen: list[str]) -> Paragraph:
    names = list(row)
    used = chosen or columns.numbered_columns(names)
    if not any(name in row for name in used):
        raise InputError(f"the record has no sentences; its fields are {listing(names)}")
    cells = [row.get(name) for name in used]
    endings = sorted(named(names, columns.CLOZE_ENDINGS), key=key)
    if endings and not chosen:
        answers = [row[name] for name in named(names, {columns.CLOZE_ANSWER})]
        answer = as_number(answers[0]) if answers else None
        if len(endings) != 2 or answer is None or answer not in (1, 2):
            raise InputError(
                "AnswerRightEnding must be 1 or 2, to choose between two endings; "
                f"without it, name the sentences' columns with {spell('columns')}"
            )
        cells.append(row[endings[int(answer) - 1]])
    # A data frame holds an empty cell as NaN, which differs from itself.
    return _with_fields([cell for cell in cells if cell not in (None, "") and cell == cell], row, used)


def _from_rebart(row: Fields, reading: Reading) -> Paragraph:
    is_keyed = reading.order_by != NO_COLUMN
    if all(row[name] is None for name in named(list(row), {"origsents"})):
        name = resolve("shuf_sents", list(row))
        paragraph = _with_fields(row[name], row, [name])
        return replace(paragraph, answer_key=AnswerKey(fault=NO_GOLD if is_keyed else None))
    used = [resolve(name, list(row)) for name in ("shuf_sents", "orig_sents")]
    shuffled, markers = checked_sentences(row[used[0]]), row[used[1]]
    found = [_MARKER.fullmatch(str(marker)) for marker in markers] if isinstance(markers, list) else [None]
    places = [int(match[1] or match[2]) if match else -1 for match in found]
    if sorted(places) != list(range(len(shuffled))):
        raise InputError(f"orig_sents must list each place from 0 to {len(shuffled) - 1} once")
    return replace(
        _with_fields(shuffled, row, used), answer_key=AnswerKey(tuple(places) if is_keyed else None)
    )


def _from_field(row: Fields, name: str, reading: Reading) -> Paragraph:
    if name not in row:
        raise InputError(f"the record has no {excerpt(name)} field; it has {listing(list(row))}")
    value = "" if is_missing(row[name]) else row[name]
    if isinstance(value, str):
        if _LIST_CELL.fullmatch(value):
            value = _parse_list(value)
        elif EOS.search(value):
            value = split_at_markers(value)
        else:
            record = _with_fields((), row, [name])
            text = split_text(value, reading.text_unit, reading.language)
            return replace(text, id=record.id, annotations=record.annotations)
    listed = as_paragraph(value)  # its sentences may be items
    return replace(_with_fields(listed.sentences, row, [name]), items=listed.items)


def _parse_list(cell: str) -> Any:
    """A list in a cell: JSON, or Python's spelling, which is what a data frame writes."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    # NumPy writes no commas, and Python would join such strings into one.
    if _PYTHON_LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell)
    raise InputError('the cell looks like a list but is not one; write it as ["One.", "Two."]')


def _grouping(text: str, names: list[str], sample: list[Fields], reading: Reading) -> Grouping | None:
    """How rows of one sentence form paragraphs; None if each row holds a whole paragraph."""
    others = [name for name in names if name != text]
    if reading.group_by is not None:
        is_none = reading.group_by == NO_COLUMN and NO_COLUMN not in names
        wanted = [reading.group_by] if named(names, {key(reading.group_by)}) else reading.group_by.split(",")
        group = [] if is_none else [resolve(name, names) for name in wanted]
    else:
        cells = [row[text] for row in sample if row.get(text)]
        if reading.text_unit or any(not isinstance(cell, str) or holds_a_list(cell) for cell in cells):
            return None
        several = sum("\n" in cell or has_several_sentences(cell, reading.language) for cell in cells)
        is_prose = 2 * several > len(cells)
        may_be_prose = 3 * several > len(cells) or key(text) in columns.PROSE_NAMES
        found = _group_columns(named(others, columns.GROUP_NAMES), sample)
        is_named_prose = bool(reading.columns) or key(text) in columns.PROSE_NAMES
        if (is_prose and reading.columns) or (not found and (is_prose or (may_be_prose and is_named_prose))):
            return None
        is_plain_list = not others or (key(text) != "sentences" and all(map(columns.is_numbering, others)))
        if len(found) == 1 and not is_prose:
            group = found
        elif cells and is_plain_list and not may_be_prose and not found:
            group = []
            if others:
                reading.warn("no column groups the rows, so they were read as one paragraph")
        else:
            advice = (
                f"pass {spell('group_by')} with one or more of the columns ({listing(found or others)}), "
                f"{spell('group_by', 'none')} if all rows are one paragraph"
            )
            if is_prose or (may_be_prose and not found):
                advice += f", or {spell('columns', [text])} if each row is a paragraph"
            raise InputError(f"cannot tell which rows belong together; {advice}")
    others = [name for name in others if name not in group]
    if reading.order_by is not None:
        is_none = reading.order_by == NO_COLUMN and NO_COLUMN not in names
        if is_none or split_order_by(reading.order_by)[1] is not None:
            return Grouping(text, group, None)
        column, day_first = split_date_order(reading.order_by)
        return Grouping(text, group, resolve(column, names), sorts=True, day_first=day_first)
    positions = [
        name
        for name in named(others, columns.POSITION_NAMES)
        if any(re.search("[0-9]", str(row.get(name))) for row in sample)
    ]
    if len(positions) == 1:
        return Grouping(text, group, positions[0])
    return Grouping(text, group, None, positions + named(others, columns.COUNTER_NAMES))


def _group_columns(candidates: list[str], sample: list[Fields]) -> list[str]:
    """The candidates that have a value twice, less those that divide the rows as an earlier one does."""
    divisions: dict[tuple[int, ...], str] = {}
    for name in candidates:
        values = [str(row.get(name)) for row in sample]
        if len(set(values)) < len(values) and any(row.get(name) not in (None, "") for row in sample):
            divisions.setdefault(tuple(map(values.index, values)), name)
    return list(divisions.values())
