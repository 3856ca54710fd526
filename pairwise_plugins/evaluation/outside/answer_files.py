"""Files of answers: a row for each answer or each person, a line for each item, or BERSON's output."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pairwise_plugins.data.formats.detection import open_rows
from pairwise_plugins.data.lines import Line
from pairwise_plugins.data.records import UNSAVED_FORMULA, Reading, Row, excerpt, source_name
from pairwise_plugins.data.rows import columns
from pairwise_plugins.data.rows.answer_keys import ITEM_FIELDS, SHUFFLED
from pairwise_plugins.data.rows.columns import as_digits
from pairwise_plugins.data.rows.key_fields import GOLD_NAME
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.outside.notation import Question
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.json_values import is_missing
from pairwise_plugins.support.spelling import spell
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
_NUMBERED_LINE = re.compile(r"[\s*]*\w+( \w+)?[.:)]")

#: A row of answers, and the question that it is for.
_Asked = tuple[Mapping[str, Any], Question]


@dataclass(frozen=True)
class Answer:
    """One answer, not yet parsed.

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
    reading = Reading.checked(source_name(source), encoding=encoding)
    with open_rows(source, replace(reading, is_header=partial(_is_header, ids=ids, column=column))) as found:
        reading, is_table = found.reading, found.start is not None
        rows: list[Row] = [(at, row) for at, row in found.rows if row or not is_table]
    for at, row in rows:
        if isinstance(row, InputError):
            raise reading.error(at, row)
        if isinstance(row, dict) and UNSAVED_FORMULA in row.values():
            reading.warn("a formula has no saved value, so its cell counts as empty", at)
    if not rows:
        raise InputError(f"{reading.name} has no answers")
    if is_table and not found.names:  # a sheet without a header
        rows = [(at, " ".join(row.values())) for at, row in rows]
    if all(isinstance(row, str) for _, row in rows):
        if column:
            raise InputError(f"{reading.name} has no column {excerpt(column)}")
        if _BERSON_LINE.fullmatch(rows[0][1]):
            return [_berson_answer(line, f"{reading.name}, line {at}") for at, line in rows]
        rows = _listed_rows([(at, line.strip()) for at, line in rows], ids, reading)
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
            raise InputError(f"found no answers in {columns.listing(names)}; {_layout_advice()}")
        if column is None and layout.parts and not _is_ours(names):
            asked = _with_questions(layout, [row for _, row in rows], gold)
            _check_other_fields(layout, asked[:_ROWS_TO_JUDGE])
            _check_not_the_key(layout, asked)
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
    if {"new_index", "old_index"} <= set(names):
        raise InputError("these rows are single sentences; give the answers of pairwise order as JSON")
    found = columns.named(names, _ANSWER_NAMES)
    if len(found) > 1:
        raise InputError(
            f"{columns.listing(found)} could each be the answer; choose with {spell('answer_column')}"
        )
    if not found and {"key", "sentences"} <= set(names):
        raise InputError(
            f"these are items with their keys, not answers; {spell('answer_column')} names the answers"
        )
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


def _with_questions(layout: _Layout, rows: list[Any], gold: Sequence[Paragraph]) -> list[_Asked]:
    by_id = {id_text(paragraph.id): paragraph for paragraph in gold}
    if layout.identifier is None:
        pairs = list(zip(rows, gold, strict=False))
    else:
        ids = [id_text(row.get(layout.identifier)) if isinstance(row, Mapping) else None for row in rows]
        pairs = [(row, by_id[one]) for row, one in zip(rows, ids, strict=True) if one in by_id]
    return [(row, Question(one)) for row, one in pairs if isinstance(row, Mapping) and len(one) > 1]


def _check_not_the_key(layout: _Layout, asked: list[_Asked]) -> None:
    """Stop if every answer is right, and some other field could hold the real ones, however unreadable."""
    given = (
        (answer.value, question)
        for row, question in asked
        for answer in replace(layout, identifier=None).answers("", row)
    )
    if not all(_is_the_key(value, question) for value, question in given if value is not None):
        return
    if all(_unless_empty(row.get(layout.parts[0])) is None for row, _ in asked):
        return
    others = {
        name: None
        for row, question in asked
        for name, value in row.items()
        if name not in (layout.identifier, *layout.parts) and not _is_from_gold(name, value, question)
    }
    if others:
        raise InputError(
            f"{excerpt(layout.parts[0])} is right for every item, so it may be the gold, and the answers be "
            f"in {columns.listing(list(others))}; name their column with {spell('answer_column')}"
        )


def _is_the_key(value: Any, question: Question) -> bool:
    solution = sorted(range(question.size), key=question.positions.__getitem__)
    return any(question.read(value, first) == solution for first in (0, 1))


def _is_from_gold(name: str, value: Any, question: Question) -> bool:
    """Whether a field only repeats something of its item."""
    item = question.paragraph
    if name in (*ITEM_FIELDS, SHUFFLED, "corpus"):
        return True
    if name == "sentences" and question.read(value) == list(range(question.size)):
        return True
    is_copied = name in item.annotations and as_digits(value) == as_digits(item.annotations[name])
    return is_copied or value in item.sentences or _is_the_key(value, question)


def _check_other_fields(layout: _Layout, asked: list[_Asked]) -> None:
    """Stop if another field holds answers too. A name such as "answer" is as often the gold's."""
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
            raise InputError(f"{found} could each be the answer; choose with {spell('answer_column')}")


def _is_an_answer(value: Any, question: Question) -> bool:
    """Whether `value` reads as an order, and does not just quote the question as a prompt does."""
    for first in (0, 1):
        named = question.read(value, first)
        if question.is_whole(named):
            return named != list(range(question.size)) or not question.is_quoted_in(value)
    return False


def _unless_empty(value: Any) -> Any:
    is_empty = is_missing(value) or value == [] or str(value).strip() in ("", "NA", "#N/A", UNSAVED_FORMULA)
    return None if is_empty else value


def _berson_answer(line: str, where: str) -> Answer:
    found = _BERSON_LINE.fullmatch(line)
    predicted, gold = ([*map(int, half.split())] for half in (found.groups() if found else ("", "")))
    if not gold or sorted(gold) != list(range(len(gold))):
        raise InputError(f"{where}: expected the predicted slots, |||, and each gold slot once")
    return Answer(where, None, predicted or None, key=gold)


def _is_header(cells: list[str], widths_below: list[int], ids: Collection[str], column: str | None) -> bool:
    """Whether a table's row names the columns of answers."""
    # "1,BDAC" and "1. B, D, A, C" are answers to item 1, not headers for it.
    if len(cells) < 3 and id_text(cells[0]) in ids and id_text(cells[-1]) not in ids:
        return False
    listed = _NUMBERED_LINE.match(cells[0]) and _ANSWER_LINE.fullmatch(cells[0])
    if listed and id_text(listed[1]) in ids and len(listed[2].split()) < 2:
        return False
    if column and not columns.named(cells, {columns.key(column)}):
        return False
    try:
        layout = _layout(cells, ids, column)
    except InputError:
        return True  # a header with a fault, which is reported once it is read
    if layout is None or (len(cells) == 1 and (max(widths_below, default=0) > 1 or not layout.parts)):
        return False  # a title
    # "Ada,1,BDAC" and "1,B,D,A,C" name an item, but are no header for it.
    return not len(layout.items) == 1 < len(ids)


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
        raise reading.error(lines[0][0], f"found no header; {_layout_advice()}")
    return rows


def _layout_advice() -> str:
    return (
        "name the columns id and answer, or head a column with each item's id; "
        f"{spell('answer_column')} names another column of answers"
    )
