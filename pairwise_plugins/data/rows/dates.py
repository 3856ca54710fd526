"""A column of dates, where one of positions might be."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.data.records import excerpt
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.spelling import spell

_DAY_FIRST = {"day-first": True, "month-first": False}
_TIME_WORDS = {"year", "date", "time", "datetime", "timestamp"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def split_date_order(order_by: str) -> tuple[str, bool | None]:
    """The column in COLUMN:day-first or COLUMN:month-first, and whether the day comes first, if stated."""
    column, _, meaning = order_by.rpartition(":")
    return (column, _DAY_FIRST[meaning]) if column and meaning in _DAY_FIRST else (order_by, None)


def is_date(cell: object) -> bool:
    """Whether a cell is written as a date or a time."""
    from pairwise_plugins.text.stamps import opening_stamp  # most tables are spared its import

    return opening_stamp(str(cell)) is not None


def numbered_times(numbers: Sequence[float], column: str) -> NDArray[np.bool_] | None:
    """`dated_order` for plain numbers, such as years. Only the name tells them from positions."""
    if _TIME_WORDS.isdisjoint(word.lower() for word in _WORD.findall(column)):
        return None
    times = np.array(numbers)
    return times[:, None] < times


def dated_order(cells: Sequence[object], column: str, day_first: bool | None) -> NDArray[np.bool_]:
    """[N,N]: the date in cell i is earlier than that in cell j."""
    from pairwise_plugins.text.stamps import opening_stamp
    from pairwise_plugins.text.timeline import timeline

    stamps = []
    for cell in cells:
        if (stamp := opening_stamp(str(cell))) is None:
            raise InputError(f"{excerpt(column)} holds dates, and {excerpt(cell)} is not one")
        stamps.append(stamp)
    if len(cells) < 2:
        return np.zeros((len(cells), len(cells)), dtype=bool)
    found = timeline(stamps, day_first)
    if found is None:
        raise InputError(
            f"the dates in {excerpt(column)} do not all exist, or mix day-first with month-first; mend them"
        )
    if found.is_ambiguous:
        one, other = (spell("order_by", f"{column}:{meaning}") for meaning in _DAY_FIRST)
        raise InputError(
            f"day and month could be swapped in {excerpt(column)}, which changes the order; "
            f"pass {one} or {other}"
        )
    if found.precedes is None:
        raise InputError(f"in {excerpt(column)}, {found.note}")
    return found.precedes


def ranks(precedes: NDArray[np.bool_]) -> list[int]:
    """For each of the dates, how many are earlier. Sorting by that puts them in order."""
    return [int(count) for count in precedes.sum(axis=0)]
