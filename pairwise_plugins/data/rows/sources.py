"""Sentences that say where they come from, so that those of one source can keep their order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pairwise_plugins.data.records import excerpt
from pairwise_plugins.data.rows.columns import NO_COLUMN, POSITION_NAMES, as_digits, as_number, named, resolve
from pairwise_plugins.data.rows.dates import dated_order, is_date, ranks, split_date_order
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.paragraph import Paragraph

_NO_SOURCE = ("", "None", "nan", "<NA>")


def with_sources(paragraph: Paragraph, source: str, position: str | None) -> Paragraph:
    """`paragraph`, bound to keep items with one `source` in the order of `position`.

    By default that is a field with a name such as "position", or else the order of the input.
    """
    if not len(paragraph):
        return paragraph
    if paragraph.items is None:
        raise InputError(
            f"the sentences have no field {excerpt(source)}; give each as a row of a table, or as an object "
            'with its "text", or give sources as a list of one label a sentence'
        )
    names = list(dict.fromkeys(name for item in paragraph.items for name in item))
    source = resolve(source, names)
    day_first = None
    if position is None:
        position = next(iter(named(names, POSITION_NAMES)), None)
    else:
        position, day_first = split_date_order(position)
        position = None if position == NO_COLUMN else resolve(position, names)
    members: dict[str, list[int]] = {}
    for index, item in enumerate(paragraph.items):
        if (label := as_digits(item.get(source)).strip()) not in _NO_SOURCE:
            members.setdefault(label, []).append(index)
    before: list[tuple[int, int]] = []
    for indices in members.values():
        if position is not None:
            places = _places([paragraph.items[index] for index in indices], position, day_first)
            indices = [index for _, index in sorted(zip(places, indices, strict=True))]
        before += pairwise(indices)
    return replace(paragraph, before=(*paragraph.before, *before))


def _places(items: list[Mapping[str, Any]], position: str, day_first: bool | None) -> Sequence[float]:
    """Numbers that sort one source's items by their field `position`, which may hold dates."""
    cells = [item.get(position, "") for item in items]
    numbers = [number for cell in cells if (number := as_number(cell)) is not None]
    if len(numbers) == len(cells):
        return numbers
    for item, cell in zip(items, cells, strict=True):
        if as_number(cell) is None and not is_date(cell):
            raise InputError(
                f"the {excerpt(position)} of {excerpt(item['text'])} is {excerpt(cell)}, "
                "not a number or a date"
            )
    return ranks(dated_order(cells, position, day_first))
