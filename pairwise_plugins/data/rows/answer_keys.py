"""Finding the answer key that stands beside shuffled sentences, by its values before its name."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pairwise_plugins.data.records import excerpt
from pairwise_plugins.data.rows.columns import NO_COLUMN, as_digits, key, listing, resolve
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.json_values import json_value
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.labels import labels_of
from pairwise_plugins.text.paragraph import AnswerKey, Paragraph, PerSentence

#: In `order_by`: the key lists the sentences from first to last, or gives each one's place.
MEANINGS = ("indices", "ranks")
ITEM_FORMAT_VERSION = 1
ITEM_FIELDS = ("key", "solution", "labels", "originals", "format_version")
#: The field by which a question says that it is not in its true order.
SHUFFLED = "shuffled"
NO_GOLD = (
    "these sentences are shuffled and have no answer key, so their true order is unknown; "
    "give the file with the keys"
)
RECORDS_TO_JUDGE = 100

_KEY_NAME = re.compile(r"(correct|gold|true)?(answer|answerkey|key|solution|order|sequence|rank|position)s?")
#: These name the truth, but do not say whether numbers in it are indices or ranks.
GOLD_NAME = re.compile(
    r"(correct|gold|true|truth|groundtruth|expected|target|label|reference|solution|key).*"
)
_SHUFFLE_NAME = re.compile("shuf|jumbl|scrambl")
_LABEL = re.compile(r"[Ss]?([0-9]{1,4})|([A-Za-z])")

#: One field, or a series such as answer_0, answer_1.
_Columns = tuple[str, ...]


def split_order_by(order_by: str | None) -> tuple[str | None, str | None]:
    """The column and the meaning in `COLUMN`, `MEANING` or `COLUMN:MEANING`."""
    column, _, meaning = (order_by or "").rpartition(":")
    return (column or None, meaning) if meaning in MEANINGS else (order_by, None)


def with_answer_keys(paragraphs: Iterable[Paragraph]) -> list[Paragraph]:
    """`paragraphs` in their own order, each with the key that its fields hold."""
    paragraphs = list(paragraphs)
    return [*map(KeyFinder(paragraphs[:RECORDS_TO_JUDGE]).attach, paragraphs)]


class KeyFinder:
    """Judges from a sample of one source which field is the key. One record could look like it by chance."""

    def __init__(
        self,
        sample: Sequence[Paragraph],
        order_by: str | None = None,
        warn: Callable[[str], object] = lambda message: None,
    ) -> None:
        self._order_by, self._warn = order_by, warn
        self._column, self._meaning = split_order_by(order_by)
        self._sample = [(one, _fields(one)) for one in sample if one.answer_key is None and len(one) > 1]
        self._names = {name: None for _, fields in self._sample for name in fields}
        self._keys = self._find() if self._sample and order_by != NO_COLUMN else []

    def attach(self, paragraph: Paragraph) -> Paragraph:
        """`paragraph` with its `answer_key`. A fault in the key is kept in it, since ordering needs none."""
        if paragraph.answer_key is not None:
            return paragraph
        try:
            found = self._key(paragraph)
        except InputError as error:
            found = AnswerKey(fault=str(error))
        is_bare = found == AnswerKey() and not paragraph.annotations and not paragraph.items
        return paragraph if is_bare else replace(paragraph, answer_key=found)

    def _key(self, paragraph: Paragraph) -> AnswerKey:
        fields = _fields(paragraph)
        is_item = _is_item(fields, len(paragraph))
        if self._order_by == NO_COLUMN:
            return AnswerKey(tuple(range(len(paragraph))), fields=ITEM_FIELDS) if is_item else AnswerKey()
        if is_item and (self._order_by is None or "format_version" in fields):
            return _item_key(fields, len(paragraph))
        if len(paragraph) < 2:
            return AnswerKey()
        if self._keys:
            return self._read(paragraph, fields)
        if fields.get(SHUFFLED) is True or _is_sheet_item(paragraph):
            raise InputError(NO_GOLD)
        late = {name: value for name, value in fields.items() if name not in self._names}
        if late and len(paragraph) > 2:  # fields that were empty all through the sample
            self._names |= dict.fromkeys(late)
            self._keys = KeyFinder([Paragraph(paragraph.sentences, None, late)], self._order_by)._keys
        return self._read(paragraph, fields) if self._keys else AnswerKey()

    def _find(self) -> list[_Columns]:
        """The columns that may be the key. Several are returned only if they disagree."""
        candidates = _candidates(self._names)
        if self._column is not None:
            series = [one for one in candidates if len(one) > 1 and _stem(one) == key(self._column)]
            return series or [(resolve(self._column, list(self._names)),)]
        found = [columns for columns in candidates if self._holds_keys(columns)]
        named = [one for one in found if _KEY_NAME.fullmatch(_stem(one)) or GOLD_NAME.fullmatch(_stem(one))]
        distinct: dict[str, _Columns] = {}
        for columns in sorted(named or found, key=lambda one: not _KEY_NAME.fullmatch(_stem(one))):
            orders = [_from_zero(_labels(one, fields, columns)) for one, fields in self._sample]
            distinct.setdefault(repr((orders, self._meaning_of(columns))), columns)
        return list(distinct.values())

    def _holds_keys(self, columns: _Columns) -> bool:
        """Whether most values are keys, unlike ranks, dates or answers to questions."""
        has_key_name = _KEY_NAME.fullmatch(_stem(columns)) is not None
        keys, chance, others, is_shuffled = 0, 0, 0, False
        for paragraph, fields in self._sample:
            if not any(name in fields for name in columns):
                continue
            labels, count = _labels(paragraph, fields, columns), len(paragraph)
            is_whole = sorted(_from_zero(labels)) == list(range(count))
            # Under a key's name, a key with a mistake counts too, so that the mistake is reported.
            if not _names_sentences(labels, count) or not (is_whole or has_key_name):
                others += 1
            elif count > 2:
                keys += 1
            else:
                chance += 1  # 10, 12 and 21 look like keys to two sentences
            is_shuffled |= is_whole and _from_zero(labels) != list(range(count))
        return (keys > others or (chance > 0 and not others)) and (has_key_name or is_shuffled)

    def _meaning_of(self, columns: _Columns) -> str:
        is_by_sentence = any(isinstance(fields.get(columns[0]), PerSentence) for _, fields in self._sample)
        is_ranks = is_by_sentence or re.search("rank|position", _stem(columns))
        return self._meaning or ("ranks" if is_ranks else "indices")

    def _read(self, paragraph: Paragraph, fields: Mapping[str, Any]) -> AnswerKey:
        columns = self._keys[0]
        name = columns[0] if len(columns) == 1 else _stem(columns)
        if _is_our_output(fields):
            raise InputError(
                f"this is the output of pairwise, and {excerpt(name)} does not count its sentences; "
                f"give the original file, and evaluate this one as {spell('orders')}"
            )
        if len(self._keys) > 1:
            raise InputError(
                f"{listing([one[0] for one in self._keys])} could each be the answer key; name it with "
                f"{spell('order_by')}, or pass {spell('order_by', 'none')} if the sentences are in their "
                "true order"
            )
        labels = _labels(paragraph, fields, columns)
        values = _from_zero(labels)
        if sorted(values) != list(range(len(paragraph))):
            raise InputError(
                f"the answer key in {excerpt(name)} must name each of the {len(paragraph)} sentences once; "
                f"if it is no key, pass {spell('order_by', 'none')}"
            )
        choices = (
            f"pass {spell('order_by', name + ':indices')} if it lists the sentences from first to last, "
            f"{spell('order_by', name + ':ranks')} if it gives each one's place, or "
            f"{spell('order_by', 'none')} if they are in their true order"
        )
        is_text = _sentence_places(paragraph, fields.get(columns[0])) is not None
        is_numbers = labels[0].isdecimal() and not is_text
        # A list of letters may be the sentences' own labels, but CAB is a solution.
        is_solution = is_text or (not is_numbers and isinstance(fields.get(columns[0]), str))
        is_named = _KEY_NAME.fullmatch(_stem(columns)) or (is_solution and GOLD_NAME.fullmatch(key(name)))
        if self._order_by is None and not is_named:
            raise InputError(f"{excerpt(name)} holds an order of the sentences; {choices}")
        ranked = sorted(range(len(values)), key=values.__getitem__)
        meaning = "indices" if is_text else self._meaning_of(columns)
        if self._meaning is None and is_numbers and ranked != values:
            self._warn(f"read the answer key in {excerpt(name)} as {meaning}; {choices}")
        shown = () if is_text else tuple(labels[at] for at in ranked)
        return AnswerKey(tuple(values if meaning == "indices" else ranked), shown, (*columns, SHUFFLED))


def is_order(value: object, count: int) -> bool:
    """Whether `value` is a list of each index below `count`."""
    if not isinstance(value, list) or any(type(index) is not int for index in value):
        return False
    return sorted(value) == list(range(count))


def _is_our_output(fields: Mapping[str, Any]) -> bool:
    return "indices" in fields and "truncated" in fields


def _is_item(fields: Mapping[str, Any], count: int) -> bool:
    """Whether `pairwise shuffle` wrote the record. An answer carries its key along, but has `indices` too."""
    order = fields.get("key")
    if "indices" in fields or not isinstance(order, list):
        return False
    return is_order(order, count) or ("format_version" in fields and {*map(type, order)} == {int})


def _item_key(fields: Mapping[str, Any], count: int) -> AnswerKey:
    version, labels = fields.get("format_version"), fields.get("labels")
    if version not in (None, ITEM_FORMAT_VERSION):
        raise InputError(f"the item has format version {version!r}; upgrade pairwise-plugins")
    if not is_order(fields["key"], count):
        raise InputError(f'"key" must list each index from 0 to {count - 1} once')
    shown = tuple(map(str, labels)) if isinstance(labels, list) else ()
    return AnswerKey(
        tuple(fields["key"]), shown if len(set(shown)) == count else (), (*ITEM_FIELDS, SHUFFLED)
    )


def _is_sheet_item(paragraph: Paragraph) -> bool:
    """Whether this is a question on the sheet of labelled items that `pairwise shuffle` writes."""
    heading, *lines = paragraph.sentences
    return re.fullmatch(r"Item \S+", heading) is not None and labels_of(lines) is not None


def _fields(paragraph: Paragraph) -> dict[str, Any]:
    """The record's filled fields, and those of its sentences."""
    items = paragraph.items or ()
    names = dict.fromkeys(name for item in items for name in item if name != "text")
    fields = {name: PerSentence(item.get(name) for item in items) for name in names} | {
        name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in paragraph.annotations.items()
    }
    return {name: value for name, value in fields.items() if value is not None and value != ""}


def _candidates(names: Iterable[str]) -> list[_Columns]:
    names = list(names)
    if _is_our_output(dict.fromkeys(names)):
        names = [name for name in names if not re.fullmatch(r"(input_)*indices(_\d+)?|label_order", name)]
    series: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        if found := re.fullmatch(r"(\D*)([0-9]{1,4})", key(name)):
            series.setdefault(found[1], []).append((int(found[2]), name))
    joined = [tuple(name for _, name in sorted(one)) for one in series.values() if len(one) > 1]
    return [*joined, *((name,) for name in names)]


def _stem(columns: _Columns) -> str:
    return key(columns[0]).rstrip("0123456789")


def _labels(paragraph: Paragraph, fields: Mapping[str, Any], columns: _Columns) -> list[str]:
    """The numbers or letters in cells such as 2, "2.0", [2, 0, 1], "2-0-1" or "CAB". Other text has none."""
    cells = [json_value(fields[name]) for name in columns if name in fields]
    if len(cells) == 1 and isinstance(cells[0], list):
        cells = cells[0]
        if (places := _sentence_places(paragraph, cells)) and not _SHUFFLE_NAME.search(key(columns[0])):
            return [*map(str, places)]
    if any(isinstance(cell, list | dict) for cell in cells):
        return []
    words = re.findall(r"\w+", " ".join(as_digits(cell) for cell in cells if cell is not None))
    if len(words) == 1 and len(set(words[0])) == len(words[0]) == len(paragraph):
        start = ord(min(words[0]))
        if sorted(words[0]) == [chr(start + step) for step in range(len(paragraph))]:
            words = list(words[0])
    found = [match[1] or match[2] for word in words if (match := _LABEL.fullmatch(word))]
    return found if len(found) == len(words) else []


def _sentence_places(paragraph: Paragraph, value: object) -> list[int] | None:
    """Where each of `value` stands in the paragraph, if it lists the same sentences."""
    if not isinstance(value, list | tuple) or sorted(map(str, value)) != sorted(paragraph.sentences):
        return None
    left: list[str | None] = list(paragraph.sentences)
    places = []
    for sentence in value:
        places.append(left.index(str(sentence)))
        left[places[-1]] = None
    return places


def _names_sentences(labels: list[str], count: int) -> bool:
    """Whether there are several labels, and each could stand for one of `count` sentences."""
    if len(labels) < 2 or len({label.isdecimal() for label in labels}) > 1:
        return False
    numbers = _numbers(labels)
    if labels[0].isdecimal():
        return max(numbers) <= count
    # Exams also letter from P or W. Two such letters are more likely a word, such as NO.
    return max(numbers) - (min(numbers) if len(labels) > 2 else ord("A")) <= count


def _numbers(labels: list[str]) -> list[int]:
    return [int(label) if label.isdecimal() else ord(label.upper()) for label in labels]


def _from_zero(labels: list[str]) -> list[int]:
    numbers = _numbers(labels)
    lowest = min(numbers, default=0)
    return [number - lowest for number in numbers]
