"""Rows of one sentence each, gathered into paragraphs."""

import json
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice, takewhile
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.data.records import LineError, Reading, Records, Row, excerpt, to_records
from pairwise_plugins.data.rows.columns import as_number, key, named
from pairwise_plugins.data.rows.dates import dated_order, is_date, numbered_times, ranks
from pairwise_plugins.errors import InputError, PairwiseError, first_line
from pairwise_plugins.support.json_values import as_json_string
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.limits import MAX_SENTENCES, too_many_sentences
from pairwise_plugins.text.paragraph import AnswerKey, Paragraph, PerSentence

#: Nothing, or what a data frame or a failed formula leaves in a cell.
_NO_VALUE = re.compile(r"|NaN|nan|n/a|#N/A|#[A-Z/0]+[!?]")
_Member = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class Grouping:
    """The columns of a sentence, its paragraph and its position. `counters` might be positions too.

    The positions are an answer key, unless `sorts` makes them the order of the input. They may then
    be dates, and `day_first` is what the user said of those.
    """

    text: str
    groups: Sequence[str]
    position: str | None
    counters: Sequence[str] = ()
    sorts: bool = False
    day_first: bool | None = None


def grouped(rows: Iterable[Row], grouping: Grouping, reading: Reading) -> Records:
    """Paragraphs by first appearance. Their rows may be scattered, so they wait in a database on disk."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as store:
            store.execute("CREATE TABLE rows (name TEXT, line INTEGER, fields TEXT)")
            for count, (line, row) in enumerate(rows, 1):
                if not grouping.groups and count > MAX_SENTENCES:
                    yield line, InputError(f"{too_many_sentences()}, in a column for {spell('group_by')}")
                    return
                fault = row if isinstance(row, InputError) else _fault(row, grouping)
                name = None if isinstance(row, InputError) else _group_name(row, grouping)
                if fault is not None and reading.on_error != "skip":
                    raise reading.error(line, fault)
                if name is None:
                    # Skipping the row would silently drop a sentence from its paragraph.
                    raise reading.error(line, f"{fault}; it cannot be skipped, as its paragraph is unknown")
                store.execute(
                    "INSERT INTO rows VALUES (?, ?, ?)",
                    (ascii(name), line, json.dumps(row, default=as_json_string)),
                )
            found = store.execute(
                "SELECT MIN(rowid) OVER (PARTITION BY name) AS start, rowid, line, fields FROM rows "
                "ORDER BY start, rowid"
            )
            for _, group in groupby(found, key=lambda item: item[0]):
                stored = list(islice(group, MAX_SENTENCES + 1))
                members = [(line, json.loads(row)) for _, _, line, row in stored]
                if reading.group_by is None and len(grouping.groups) == 1:
                    _warn_of_restart(members, [place for _, place, _, _ in stored], grouping, reading)
                yield from to_records(
                    [(members[0][0], members)], lambda rows: _paragraph(rows, grouping, reading)
                )
    except sqlite3.Error as error:
        raise PairwiseError(
            f"cannot group the rows of {reading.name} in a temporary file: {first_line(error)}; "
            "set TMPDIR to a folder with room"
        ) from error


def _warn_of_restart(members: list[_Member], places: list[int], grouping: Grouping, reading: Reading) -> None:
    """Paragraph numbers often start again in each book. `places` counts the members among all rows."""
    (group,), (line, first) = grouping.groups, members[0]
    if as_number(first.get(group)) is None:
        return
    # The rows then come in several runs, or a column to the left changes from one run to the next.
    outer = [name for name in takewhile(lambda column: column != group, first) if name != grouping.text]
    changing = [name for name in outer if _is_in_runs([row.get(name) for _, row in members])]
    if changing or _is_in_runs([place - at for at, place in enumerate(places)]):
        both = f"{changing[0] if changing else 'COLUMN'},{group}"
        reading.warn(
            f"rows with the same {excerpt(group)} were joined, but its numbers seem to start again; if so, "
            f"pass {spell('group_by', both)} to keep them apart",
            line,
        )


def _is_in_runs(values: list[Any]) -> bool:
    lengths = [len(list(run)) for _, run in groupby(values)]
    return len(lengths) > 1 and min(lengths) > 1


def _group_name(row: Mapping[str, Any], grouping: Grouping) -> str | None:
    if _empty_group(row, grouping):
        return None
    return repr([normalize("NFKC", str(row[name])) for name in grouping.groups])


def _empty_group(row: Mapping[str, Any], grouping: Grouping) -> list[str]:
    return [
        name
        for name in grouping.groups
        if row.get(name) is None or _NO_VALUE.fullmatch(str(row[name])) or isinstance(row[name], list | dict)
    ]


def _fault(row: Mapping[str, Any], grouping: Grouping) -> InputError | None:
    if empty := _empty_group(row, grouping):
        return InputError(f"{excerpt(empty[0])} has no value; give every row its paragraph there")
    if grouping.text not in row or not isinstance(row[grouping.text], str | None):
        return InputError(f"{excerpt(grouping.text)} must hold a sentence")
    if not grouping.position or not row[grouping.text]:
        return None
    cell = row.get(grouping.position, "")
    if as_number(cell) is not None or (grouping.sorts and is_date(cell)):
        return None
    expected = "a number or a date" if grouping.sorts else "a number"
    return InputError(
        f"the position in {excerpt(grouping.position)} is {excerpt(cell)}, "
        f"not {expected}; mend it, or pass {spell('order_by', 'none')} to keep the order of the rows"
    )


def _paragraph(members: list[_Member], grouping: Grouping, reading: Reading) -> Paragraph:
    for line, row in members:
        if (fault := _fault(row, grouping)) is not None:
            raise LineError(str(fault), line)
    if len(members) > MAX_SENTENCES:
        raise too_many_sentences()
    names = [members[0][1][name] for name in grouping.groups]
    members = [member for member in members if member[1][grouping.text]]
    rows = [row for _, row in members]
    dated = _dated(rows, grouping)
    if dated is None:
        answer = _answer_key(members, grouping)
    else:
        order = np.argsort(ranks(dated), kind="stable")
        answer, dated = AnswerKey(tuple(order.tolist())), dated[np.ix_(order, order)]
    if grouping.sorts and answer is not None:
        rows, answer = [rows[index] for index in answer.order or ()], AnswerKey()
    # The question that groups the rows may be their context too.
    contexts = named(grouping.groups, {key(reading.context_column or "context")})
    others = {}
    for field in dict.fromkeys(field for row in rows for field in row):
        if field not in (grouping.text, *grouping.groups) or field in contexts:
            values = [row.get(field) for row in rows]
            others[field] = values[0] if values.count(values[0]) == len(values) else PerSentence(values)
    identifier = names[0] if len(names) == 1 and type(names[0]) is int else "/".join(map(str, names)) or None
    items = tuple(
        {"text": row[grouping.text]}
        | {"input_text" if one == "text" else one: row.get(one) for one in others}
        for row in rows
    )
    texts = tuple(row[grouping.text] for row in rows)
    return Paragraph(
        texts, identifier, others, items=items if others else None, answer_key=answer, dated=dated
    )


def _dated(rows: list[dict[str, Any]], grouping: Grouping) -> NDArray[np.bool_] | None:
    """`Paragraph.dated`, if the rows' positions are dates."""
    if grouping.position is None:
        return None
    cells = [row[grouping.position] for row in rows]
    numbers = [number for cell in cells if (number := as_number(cell)) is not None]
    if len(numbers) == len(cells):
        return numbered_times(numbers, grouping.position) if grouping.sorts else None
    return dated_order(cells, grouping.position, grouping.day_first)


def _answer_key(members: list[_Member], grouping: Grouping) -> AnswerKey | None:
    if grouping.position is None:
        for counter in grouping.counters:
            numbers = [number for _, row in members if (number := as_number(row.get(counter))) is not None]
            if numbers != sorted(numbers):
                fault = (
                    f"the rows are not in the order of {excerpt(counter)}; pass {spell('order_by')} with "
                    f"that name if it holds the sentences' positions, or {spell('order_by', 'none')} if not"
                )
                return AnswerKey(fault=fault)
        return None
    places: dict[float, int] = {}
    for index, (line, row) in enumerate(members):
        if places.setdefault(float(row[grouping.position]), index) != index:
            raise LineError(
                f"the paragraph already has a sentence at position {excerpt(row[grouping.position])}; check "
                f"{spell('group_by')}, order with {spell('source_column')} if each source counts its own, "
                f"or pass {spell('order_by', 'none')} to keep the order of the rows",
                line,
            )
    return AnswerKey(tuple(places[place] for place in sorted(places)))
