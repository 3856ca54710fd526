"""Rows of one sentence each, gathered into paragraphs."""

import json
import math
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from pairwise_plugins.data.records import LineError, Reading, Records, Row, excerpt, to_records
from pairwise_plugins.errors import InputError, PairwiseError, first_line
from pairwise_plugins.text.limits import MAX_SENTENCES, too_many_sentences
from pairwise_plugins.text.paragraph import Paragraph

_Member = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class Grouping:
    """The columns of a sentence, its paragraph and its position. `counters` might be positions too."""

    text: str
    group: str | None
    position: str | None
    counters: Sequence[str] = ()


def grouped(rows: Iterable[Row], grouping: Grouping, reading: Reading) -> Records:
    """Paragraphs by first appearance. Their rows may be scattered, so they wait in a database on disk."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as store:
            store.execute("CREATE TABLE rows (name TEXT, line INTEGER, fields TEXT)")
            for count, (line, row) in enumerate(rows, 1):
                if grouping.group is None and count > MAX_SENTENCES:
                    yield line, InputError(f"{too_many_sentences()}, in a column for --group-by")
                    return
                fault = row if isinstance(row, InputError) else _fault(row, grouping)
                name = None if isinstance(row, InputError) else _group_name(row, grouping)
                if fault is not None and reading.on_error != "skip":
                    raise reading.error(line, fault)
                if name is None:
                    # Going on would pass off a paragraph that lacks a sentence as a whole one.
                    raise reading.error(line, f"{fault}; it cannot be skipped, as its paragraph is unknown")
                store.execute(
                    "INSERT INTO rows VALUES (?, ?, ?)", (ascii(name), line, json.dumps(row, default=str))
                )
            found = store.execute(
                "SELECT MIN(rowid) OVER (PARTITION BY name) AS start, line, fields FROM rows "
                "ORDER BY start, rowid"
            )
            for _, group in groupby(found, key=lambda item: item[0]):
                members = [(line, json.loads(row)) for _, line, row in islice(group, MAX_SENTENCES + 1)]
                yield from to_records([(members[0][0], members)], lambda rows: _paragraph(rows, grouping))
    except sqlite3.Error as error:
        raise PairwiseError(
            f"cannot group the rows of {reading.name} in a temporary file: {first_line(error)}; "
            "set TMPDIR to a folder with room"
        ) from error


def as_number(value: object) -> float | None:
    """A cell's finite number, if it holds one."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _group_name(row: Mapping[str, Any], grouping: Grouping) -> str | None:
    value = "all" if grouping.group is None else row.get(grouping.group)
    return None if value in (None, "") or isinstance(value, list | dict) else str(value)


def _fault(row: Mapping[str, Any], grouping: Grouping) -> InputError | None:
    if _group_name(row, grouping) is None:
        return InputError(f"{excerpt(grouping.group)} is empty; give every row its paragraph there")
    if grouping.text not in row or not isinstance(row[grouping.text], str | None):
        return InputError(f"{excerpt(grouping.text)} must hold a sentence")
    if grouping.position and row[grouping.text] and as_number(row.get(grouping.position)) is None:
        return InputError(
            f"the position in {excerpt(grouping.position)} is {excerpt(row.get(grouping.position, ''))}, "
            "not a number; mend it, or pass --order-by none to keep the order of the rows"
        )
    return None


def _paragraph(members: list[_Member], grouping: Grouping) -> Paragraph:
    for line, row in members:
        if (fault := _fault(row, grouping)) is not None:
            raise LineError(str(fault), line)
    if len(members) > MAX_SENTENCES:
        raise too_many_sentences()
    name = members[0][1][grouping.group] if grouping.group else None
    rows = _in_order([member for member in members if member[1][grouping.text]], grouping)
    others = {}
    for field in dict.fromkeys(field for row in rows for field in row):
        if field not in (grouping.text, grouping.group):
            values = [row.get(field) for row in rows]
            others[field] = values[0] if values.count(values[0]) == len(values) else values
    identifier = name if name is None or type(name) is int else str(name)
    return Paragraph(tuple(row[grouping.text] for row in rows), identifier, others)


def _in_order(members: list[_Member], grouping: Grouping) -> list[dict[str, Any]]:
    if grouping.position is None:
        for counter in grouping.counters:
            numbers = [number for _, row in members if (number := as_number(row.get(counter))) is not None]
            if numbers != sorted(numbers):
                raise InputError(
                    f"the rows are not in the order of {excerpt(counter)}; pass --order-by with that name "
                    "if it holds the sentences' positions, or --order-by none if not"
                )
        return [row for _, row in members]
    places: dict[float, dict[str, Any]] = {}
    for line, row in members:
        if places.setdefault(float(row[grouping.position]), row) is not row:
            raise LineError(
                f"the paragraph already has a sentence at position {excerpt(row[grouping.position])}; "
                "check --group-by, or pass --order-by none to keep the order of the rows",
                line,
            )
    return [places[place] for place in sorted(places)]
