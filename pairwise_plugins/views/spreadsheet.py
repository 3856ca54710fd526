"""Results as CSV that a spreadsheet opens as text, and never runs."""

import csv
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO, Any, TextIO

from pairwise_plugins.answers.results import Coherence, Ordering, with_fields
from pairwise_plugins.text.paragraph import PerSentence
from pairwise_plugins.views.terminal import json_line, printable

Cells = dict[str, Any]
_FORMULA = re.compile(r"[\s\ufeff]*(?:[=+@\uff1d\uff0b\uff20\uff0d]|-(?![\d.]*$))")
_OWN = ("truncated", "confidence_kind", "calibrated")
_OF_THE_PARAGRAPH = (
    "probability",
    "abstained",
    "label_order",
    "explanation",
    "position",
    "by_date",
    "date_note",
    *_OWN,
)


class Sheet:
    """The header names the fields of all rows, so these wait in `spool`, a temporary file."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._names: dict[str, None] = {}

    def add(self, row: Cells) -> None:
        """Keep one row."""
        self._names |= dict.fromkeys(map(str, row))
        self._spool.write(json_line(row) + "\n")

    def write(self, stream: TextIO) -> None:
        """All the rows. Text is quoted, or a semicolon in it might start a cell, and a formula."""
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_cell, self._names))
        self._spool.seek(0)
        for row in map(json.loads, self._spool):
            writer.writerow(_cell(row.get(name)) for name in self._names)


def answer_rows(ordering: Ordering, with_confidence: bool) -> Iterator[Cells]:
    """A row for each item, if the sentences came as rows or records; or else one for the paragraph."""
    bare = replace(ordering, annotations={}).record(with_confidence)
    ours = {name: bare[name] for name in _OF_THE_PARAGRAPH if name in bare}
    if ordering.exercises:
        ours["choice"] = "; ".join(str(exercise.choice or "abstained") for exercise in ordering.exercises)
        ours["choices"] = bare.get("choices") or bare["exercises"]
    fields = dict(ordering.annotations)
    if "items" not in bare:
        ours = {"id": ordering.id, "text": _own_text(ordering), "indices": ordering.indices, **ours}
        ours |= {name: bare[name] for name in ("dropped", "drops") if name in bare}
        for rank, other in enumerate(ordering.alternatives[1:], 2):
            ours |= {f"indices_{rank}": other.indices, f"probability_{rank}": other.probability}
        yield _row(ours, fields)
        return
    # The rows show these themselves.
    ours.pop("position", None)
    fields.pop("merged", None)
    shared = {name: value for name, value in fields.items() if not isinstance(value, PerSentence)}
    for place, (index, item) in enumerate(zip(ordering.indices, ordering.items, strict=True)):
        own = {"id": ordering.id, "new_index": place, "old_index": index, "text": item.pop("text")}
        if with_confidence and ordering.sentence_confidence is not None:
            own["sentence_confidence"] = ordering.sentence_confidence[place]
        if ordering.drops is not None:
            own["dropped"] = None
        yield _row(own | ours, shared | item)
    # A dropped row keeps its fields, after the others and without a place.
    for drop, record in zip(ordering.drops or (), bare.get("drops", ()), strict=True):
        item = record["item"]
        own = {"id": ordering.id, "new_index": None, "old_index": drop.index, "text": item.pop("text")}
        if with_confidence and ordering.sentence_confidence is not None:
            own["sentence_confidence"] = None
        yield _row(own | {"dropped": drop.why} | ours, shared | item)


def rating_row(rating: Coherence) -> Cells:
    """One paragraph's score and advice."""
    worst = rating.suspect
    ours: Cells = {"id": rating.id, "score": rating.score, "advice": rating.advice}
    ours["sentence"] = None if worst is None else rating.sentences[worst]
    names = ("most_out_of_place", "better_position", "move_probability", "log_probability", *_OWN)
    if rating.document is not None:
        ours["better_paragraph"] = rating.better_paragraph
    ours |= {name: getattr(rating, name) for name in names}
    if rating.unrelated_probabilities is not None:
        ours |= {"unrelated": rating.unrelated, "unrelated_probabilities": rating.unrelated_probabilities}
    return _row(ours, rating.annotations)


def _own_text(ordering: Ordering) -> str:
    """A part of a document comes without the headings and code that surround it."""
    document = ordering.document
    if document is None or document.encoding is None or not document.groups:
        return ordering.text
    above, below = document.source[: document.spans[0].start], document.source[document.spans[-1].end :]
    if document.groups[0].unit == "item":  # its first number belongs to it
        above = above[: above.rfind("\n") + 1]
    return ordering.text.removeprefix(above).removesuffix(below)


def _row(ours: Cells, fields: Mapping[str, Any]) -> Cells:
    row = with_fields(ours, fields, ())
    del row["format_version"]
    return row


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    lines = re.split(r"\r\n?|\n", value if isinstance(value, str) else json_line(value))
    text = "\n".join(map(printable, lines))
    return f"'{text}" if _FORMULA.match(text) else text
