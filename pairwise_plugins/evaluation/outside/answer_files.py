"""Files of answers: JSON, a spreadsheet with a row for each answer or each person, or BERSON's output."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any

from pairwise_plugins.data.formats import json_files, xlsx
from pairwise_plugins.data.formats.cells import cell_rows, split_line
from pairwise_plugins.data.lines import Line, checked, decode_lines, non_blank
from pairwise_plugins.data.records import LineError, Reading, excerpt, source_name
from pairwise_plugins.data.rows import columns
from pairwise_plugins.data.rows.answer_keys import GOLD_NAME
from pairwise_plugins.data.streams import open_bytes
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.outside.notation import Question
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.paragraph import Paragraph

_ID_NAMES = ({"id", "itemid", "questionid"}, {"item", "question", "exercise"}, columns.ID_NAMES)
_ANSWER_NAMES = {"indices", "order", "answer", "prediction", "predicted", "predictedorder", "pred"}
_ANSWER_NAMES |= {"response", "output", "completion", "letters"}
#: A field with such a name holds replies, even if none of them can be read.
_REPLY_NAME = re.compile(r".*(pred|prediction|response|output|reply|completion|generation|generatedtext)s?")
_ROWS_TO_JUDGE = 100
_ITEM_HEADING = re.compile(r"(?i)(?:item|question|exercise|q|no)?[\s.#_]*(\S+?)(?:[.:)]|[.:)]?\s.*)?", re.S)
_NUMBERS = re.compile(r"[0-9]+\W*\s[\W0-9]+")
_BERSON_LINE = re.compile(r"([0-9\s]*)\|\|\|([0-9\s]+)")
_ANSWER_LINE = re.compile(r"(?i)[\s*]*(?:item |question |q(?=[0-9]))?([^\s,;]+?)[.:)*]*[\s,;]+(.*)")
_FENCE, _COMMENT = re.compile(r"\s*```\w*\s*"), re.compile(r"\s*(#|//|$)")
_HEADER_LINES = 20
_LAYOUTS = (
    "name the columns id and answer, or head a column with each item's id; "
    "--answer-column names another column of answers"
)


@dataclass(frozen=True)
class Answer:
    """One answer, not yet understood.

    Attributes:
        where: Its place, for messages.
        id: The item's id as text. Without one, answers are taken in the order of the items.
        value: A list or a text; None if it was left empty.
        fields: The row's other cells, such as who answered.
        key: The true order, where the answer counts sentences in a shuffle of its own.
    """

    where: str
    id: str | None
    value: Any
    fields: Mapping[str, Any] = field(default_factory=dict)
    key: Sequence[int] | None = None


def id_text(identifier: object) -> str:
    """An id as it is matched, so that 7, "7", "07" and a spreadsheet's 7.0 are the same."""
    return re.sub(r"^0*([0-9]+)(\.0+)?$", r"\1", str(identifier).strip())


def read_answers(
    source: StrPath, gold: Sequence[Paragraph], column: str | None = None, encoding: str | None = None
) -> list[Answer]:
    """The answers in a file. `gold` has the items, by which its columns are recognised."""
    ids = {id_text(paragraph.id) for paragraph in gold}
    reading = Reading(source_name(source), encoding)
    with open_bytes(source, reading.name) as (start, stream):
        if start.startswith(b"PK\x03\x04"):
            reading.unit = "row"
            lines = list(xlsx.sheet_lines(io.BytesIO(stream.read()), reading))
        else:
            lines = list(decode_lines(start, stream, reading))
    # A chat program puts a fence around a file, and a script may put comments above it.
    lines = [line for line in lines if not _FENCE.fullmatch(line[1])]
    if (bare := [*dropwhile(lambda line: _COMMENT.match(line[1]), lines)]) and bare[0][1].startswith(
        ("{", "[")
    ):
        lines = bare
    try:
        filled = [(number, checked(line).strip()) for number, line in non_blank(lines)]
    except LineError as error:
        raise reading.error(error.line, error) from None
    if not filled:
        raise InputError(f"{reading.name} has no answers")
    if _BERSON_LINE.fullmatch(filled[0][1]):
        return [_berson_answer(line, f"{reading.name}, line {number}") for number, line in filled]
    if filled[0][1].startswith(("{", "[")):
        rows = _json_rows(filled, reading)
    else:
        rows = _table_rows(lines, ids, column, reading)
        if column and not rows:
            raise InputError(f"{reading.name} has no column {excerpt(column)}")
        rows = rows or _listed_rows(filled, ids, reading)
    return answers_in(((f"{reading.name}, {reading.unit} {at}", row) for at, row in rows), gold, column)


def answers_in(
    rows: Iterable[tuple[str, Any]], gold: Sequence[Paragraph], column: str | None
) -> list[Answer]:
    """The answers in rows, each given with its place: records, or bare orders."""
    rows, ids = list(rows), {id_text(paragraph.id) for paragraph in gold}
    names = list(dict.fromkeys(name for _, row in rows if isinstance(row, Mapping) for name in row))
    try:
        layout = _layout(names, ids, column) if names else _Layout()
        if layout is None:
            raise InputError(f"found no answers in {columns.listing(names)}; {_LAYOUTS}")
        if column is None and layout.parts and not _is_ours(names):
            _check_other_fields(layout, [row for _, row in rows[:_ROWS_TO_JUDGE]], gold)
    except InputError as error:
        raise InputError(f"{rows[0][0]}: {error}") from None
    return [answer for where, row in rows for answer in layout.answers(where, row)]


@dataclass(frozen=True)
class _Layout:
    """Either `items` gives the id of each column of answers, or a row's one answer is in `parts`."""

    identifier: str | None = None
    parts: Sequence[str] = ()
    items: Mapping[str, str] = field(default_factory=dict)

    def answers(self, where: str, row: Any) -> Iterator[Answer]:
        if not isinstance(row, Mapping):
            yield Answer(where, None, _unless_empty(row))
            return
        used = {self.identifier, *self.parts, *self.items}
        fields = {name: value for name, value in row.items() if name not in used}
        for name, identifier in self.items.items():
            yield Answer(f"{where}, column {excerpt(name)}", identifier, _unless_empty(row.get(name)), fields)
        if self.parts:
            cells = [cell for name in self.parts if (cell := _unless_empty(row.get(name))) is not None]
            value = cells if len(self.parts) > 1 else next(iter(cells), None)
            given = _unless_empty(row.get(self.identifier))
            if self.identifier and given is None and cells:
                raise InputError(f"{where}: the answer has no {excerpt(self.identifier)}")
            if given is not None or not self.identifier:
                yield Answer(where, None if given is None else id_text(given), _unless_empty(value), fields)


def _layout(names: Sequence[str], ids: Collection[str], column: str | None) -> _Layout | None:
    # Beside "item", a column "id" is more likely the person's, and beside "custom_id" a batch request's.
    preferred = _ID_NAMES[1::-1] if columns.named(names, {"item"}) else _ID_NAMES[:2]
    identifier = next(
        (name for keys in ({"customid"}, *preferred, _ID_NAMES[2]) for name in columns.named(names, keys)),
        None,
    )
    if column is not None:
        return _Layout(identifier, [columns.resolve(column, names)])
    # Our own output has indices into whatever it was given, and sentences that need no such knowledge.
    if _is_ours(names):
        return _Layout(identifier, ["sentences" if "sentences" in names else "indices"])
    found = columns.named(names, _ANSWER_NAMES)
    if len(found) > 1:
        raise InputError(f"{columns.listing(found)} could each be the answer; choose with --answer-column")
    if not found and {"key", "sentences"} <= set(names):
        raise InputError("these are items with their keys, not answers; --answer-column names the answers")
    if found := found or columns.named(names, {"sentences"})[:1] or columns.numbered_columns(names):
        return _Layout(identifier, found)
    items: dict[str, str] = {}
    for name in names:
        if name.endswith("]") and name.rpartition(" [")[0] in names:
            continue  # a form's "Item 1 [Score]", beside "Item 1"
        # "2 4 1 3" is somebody's answer, not a heading for item 2.
        heading = _ITEM_HEADING.fullmatch(name.strip()) if not _NUMBERS.fullmatch(name) else None
        if matches := [one for one in map(id_text, (name, heading[1] if heading else name)) if one in ids]:
            if matches[0] in items.values():
                raise InputError(
                    f"two columns are for the item {matches[0]!r}; keep one, or rename the other"
                )
            items[name] = matches[0]
    return _Layout(items=items) if items else None


def _is_ours(names: Sequence[str]) -> bool:
    return {"indices", "truncated"} <= set(names)


def _check_other_fields(layout: _Layout, rows: list[Any], gold: Sequence[Paragraph]) -> None:
    """Stop if another field holds answers too. A name such as "answer" is as often the gold's."""
    by_id = {id_text(paragraph.id): paragraph for paragraph in gold}
    if layout.identifier is None:
        pairs = list(zip(rows, gold, strict=False))
    else:
        ids = [id_text(row.get(layout.identifier)) if isinstance(row, Mapping) else None for row in rows]
        pairs = [(row, by_id[one]) for row, one in zip(rows, ids, strict=True) if one in by_id]
    asked = [(row, Question(one)) for row, one in pairs if isinstance(row, Mapping) and len(one) > 1]
    is_reply = _REPLY_NAME.fullmatch(columns.key(layout.parts[0])) is not None
    for name in dict.fromkeys(name for row, _ in asked for name in row):
        is_of_item = name in ("sentences", "originals") or GOLD_NAME.fullmatch(columns.key(name))
        if name in (layout.identifier, *layout.parts) or is_of_item:
            continue
        values = [
            (row[name], question) for row, question in asked if _unless_empty(row.get(name)) is not None
        ]
        has_text = any(columns.as_number(value) is None for value, _ in values)
        has_replies = has_text and not is_reply and _REPLY_NAME.fullmatch(columns.key(name))
        if has_replies or 2 * sum(_is_an_answer(*pair) for pair in values) > len(values):
            found = columns.listing([layout.parts[0], name])
            raise InputError(f"{found} could each be the answer; choose with --answer-column")


def _is_an_answer(value: Any, question: Question) -> bool:
    """Whether `value` reads as an order, and does not just quote the question as a prompt does."""
    for first in (0, 1):
        named = question.read(value, first)
        if question.is_whole(named):
            return named != list(range(question.size)) or not question.is_quoted_in(value)
    return False


def _unless_empty(value: Any) -> Any:
    is_empty = value is None or value != value or value == [] or str(value).strip() in ("", "NA", "#N/A")
    return None if is_empty else value


def _berson_answer(line: str, where: str) -> Answer:
    found = _BERSON_LINE.fullmatch(line)
    predicted, gold = ([*map(int, half.split())] for half in (found.groups() if found else ("", "")))
    if not gold or sorted(gold) != list(range(len(gold))):
        raise InputError(f"{where}: expected the predicted slots, |||, and each gold slot once")
    return Answer(where, None, predicted or None, key=gold)


def _json_rows(lines: list[Line], reading: Reading) -> list[tuple[int, Any]]:
    """JSON Lines, or one document: an array of answers, or an object of answers by id."""
    first = lines[0][1]
    is_by_line = len(lines) > 1 and (
        first[0] + first[-1] in ("{}", "[]") or lines[1][1][0] == first[0] == "{"
    )
    rows = []
    for number, text in lines if is_by_line else [(lines[0][0], "\n".join(line for _, line in lines))]:
        try:
            rows += [(number, value) for value in json_files.parse_values(text)]
        except InputError as error:
            at = lines[error.line - 1][0] if isinstance(error, LineError) and not is_by_line else number
            raise reading.error(at, error) from None
    whole = rows[0][1]
    if len(rows) == 1 and isinstance(whole, list) and any(isinstance(one, dict | list) for one in whole):
        reading.unit = "item"
        return list(enumerate(whole, 1))
    return rows


def _table_rows(
    lines: list[Line], ids: Collection[str], column: str | None, reading: Reading
) -> list[tuple[int, Any]]:
    """The rows below the first line that reads as a header; none if there is no such line."""
    for at, (start, line) in enumerate(lines[:_HEADER_LINES]):
        delimiter = max(",;\t|", key=lambda mark: len(split_line(line, mark)))
        header = [name or f"column {number}" for number, name in enumerate(split_line(line, delimiter), 1)]
        # "1,BDAC" is an answer to item 1, not a header for it.
        if not header or (len(header) < 3 and id_text(header[0]) in ids and id_text(header[-1]) not in ids):
            continue
        listed = re.match(r"[\s*]*\w+( \w+)?[.:)]", line) and _ANSWER_LINE.fullmatch(line)
        if listed and id_text(listed[1]) in ids and delimiter == ",":
            continue  # "1. B, D, A, C"
        if column and not columns.named(header, {columns.key(column)}):
            continue
        try:
            layout = _layout(header, ids, column)
        except InputError as error:
            raise reading.error(start, error) from None
        below = [
            len(split_line(text, delimiter)) for _, text in non_blank(lines[at + 1 : at + _HEADER_LINES])
        ]
        is_title = len(header) == 1 and (max(below, default=0) > 1 or not (layout and layout.parts))
        if layout is None or is_title:
            continue
        if len(layout.items) == 1 < len(ids) and id_text(*layout.items) in ids:
            continue  # "Ada,1,BDAC" and "1,B,D,A,C" name an item, but are no header for it
        if twice := [name for name in header if header.count(name) > 1]:
            raise reading.error(start, f"two columns are called {excerpt(twice[0])}; rename one")
        rows = []
        for number, cells in cell_rows(lines[at + 1 :], delimiter, reading):
            if isinstance(cells, InputError):
                raise reading.error(number, cells)
            if len(cells) > len(header):
                cause = f"the row has {len(cells)} cells and the header {len(header)}"
                raise reading.error(number, f"{cause}; put quotation marks around an answer with commas")
            if cells and cells != header and not all(re.fullmatch("[-: ]*", cell) for cell in cells):
                rows.append((number, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))))
        if not rows:
            raise InputError(f"{reading.name} has no answers below its header")
        return rows
    return []


def _listed_rows(lines: list[Line], ids: Collection[str], reading: Reading) -> list[tuple[int, Any]]:
    """Lines such as "1. BDAC", with no header."""
    found = [(number, _ANSWER_LINE.fullmatch(f"{line} ")) for number, line in lines]
    rows = [(number, {"id": match[1], "answer": match[2]}) for number, match in found if match]
    known = [id_text(row["id"]) for _, row in rows if id_text(row["id"]) in ids]
    # Lines of bare numbers also start with something like an id, but repeat it.
    if (
        len(rows) < len(lines)
        or not known
        or len(set(known)) < len(known)
        or id_text(rows[0][1]["id"]) not in ids
    ):
        raise reading.error(lines[0][0], f"found no header; {_LAYOUTS}")
    return rows
