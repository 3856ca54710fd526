"""Sentences that say where they come from, so that those of one source can keep their order."""

from dataclasses import replace
from itertools import pairwise

from pairwise_plugins.data.records import excerpt
from pairwise_plugins.data.rows.columns import NO_COLUMN, POSITION_NAMES, as_digits, as_number, named, resolve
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
    if position is None:
        position = next(iter(named(names, POSITION_NAMES)), None)
    else:
        position = None if position == NO_COLUMN else resolve(position, names)
    members: dict[str, list[tuple[float, int]]] = {}
    for index, item in enumerate(paragraph.items):
        if (label := as_digits(item.get(source)).strip()) in _NO_SOURCE:
            continue
        place = index if position is None else as_number(item.get(position))
        if place is None:
            raise InputError(
                f"the {excerpt(position)} of {excerpt(item['text'])} is "
                f"{excerpt(item.get(position or '', ''))}, not a number"
            )
        members.setdefault(label, []).append((place, index))
    before = ((a, b) for found in members.values() for (_, a), (_, b) in pairwise(sorted(found)))
    return replace(paragraph, before=(*paragraph.before, *before))
