"""Items as a sheet of labelled text, and marked answers as a spreadsheet."""

import csv
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from pairwise_plugins.data.rows.items import Item
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.outside.marking import Mark
from pairwise_plugins.evaluation.outside.shuffling import spelt
from pairwise_plugins.views.escaping import spreadsheet_text
from pairwise_plugins.views.terminal import printable

_MARKED = ("pmr", "accuracy", "tau")


def item_text(record: Mapping[str, Any]) -> str:
    """An item's id and its labelled sentences, a line each."""
    pairs = zip(record["labels"], record["sentences"], strict=True)
    lines = [f"Item {record['id']}", *(f"{label}. {' '.join(text.split())}" for label, text in pairs)]
    return "\n".join(map(printable, lines)) + "\n"


def write_marks(marks: Sequence[Mark], stream: TextIO) -> None:
    """A row for each answer: who gave it, what it was, what it should have been, and its scores."""
    ours = ["item", "answer", "solution", "invalid"]
    if len({mark.corpus for mark in marks}) > 1:
        ours.insert(0, "corpus")
    labels = [METRICS[name].label for name in _MARKED]
    fields = {
        name: None
        for mark in marks
        for name, value in mark.answer.fields.items()
        if isinstance(value, str | int | float) and name not in (*ours, *labels)
    }
    stream.write("\ufeff")  # without it, Excel takes UTF-8 for the machine's own encoding
    writer = csv.writer(stream)
    writer.writerow(map(spreadsheet_text, [*fields, *ours, *labels]))
    for mark in marks:
        item = mark.paragraph
        solution = (
            spelt([item.labels[at] for at in item.key]) if isinstance(item, Item) and item.labels else ""
        )
        own = {"corpus": mark.corpus, "item": item.id, "answer": mark.answer.value, "solution": solution}
        cells = {**mark.answer.fields, **own, "invalid": mark.fault}
        texts = ("" if cells.get(name) is None else str(cells[name]) for name in [*fields, *ours])
        writer.writerow(
            [*map(spreadsheet_text, texts), *(round(mark.score.values[one], 4) for one in _MARKED)]
        )
