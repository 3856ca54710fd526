"""The fields of a corpus that may hold its answer key, each judged by its values before its name."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pairwise_plugins.data.rows.columns import as_digits, key
from pairwise_plugins.data.rows.key_values import WrittenKey, read_key, resembles_key
from pairwise_plugins.support.json_values import json_value
from pairwise_plugins.text.paragraph import Paragraph, PerSentence

Fields = Mapping[str, Any]
Sample = Sequence[tuple[Paragraph, Fields]]

_KEY_NAME = re.compile(r"(correct|gold|true)?(answer|answerkey|key|solution|order|sequence|rank|position)s?")
#: These name the truth, but do not say whether numbers in it are indices or ranks.
GOLD_NAME = re.compile(
    r"(correct|gold|true|truth|groundtruth|expected|target|label|reference|solution|key|unshuffled)"
    r"(answer|key|label|solution|output|order|ordering|sequence|permutation|indices|idx|rank|position|"
    r"text|sentence|sent|paragraph|story)?s?"
)
#: These can name nothing else.
_TRUE_ORDER_NAME = re.compile(r"(correct|gold|true|groundtruth)(order|ordering|permutation)")
_SHUFFLE_NAME = re.compile(r"(sentences?|sents?|text|input)?(shuf|jumbl|scrambl).*")
# The project's own fields count sentences, but give no true order.
_OURS = re.compile(r"references|constraints(\..*)?")
_OF_OUR_OUTPUT = re.compile(r"label_order|(input_)*((old|new)_index|indices(_\d+)?)")
_SMALL = re.compile(r"[0-9]{1,2}|[A-Za-z]")


def fields_of(paragraph: Paragraph) -> dict[str, Any]:
    """The record's filled fields, and those of its sentences. A nested one is named like `meta.order`."""
    items = paragraph.items or ()
    names = dict.fromkeys(name for item in items for name in item if name != "text")
    fields = {name: PerSentence(item.get(name) for item in items) for name in names}
    return fields | dict(_flattened(paragraph.annotations))


def _flattened(fields: Fields, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, given in fields.items():
        value = given.tolist() if hasattr(given, "tolist") else given
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None and not (isinstance(value, str) and not value):
            yield f"{prefix}{name}", value


def without_fields(fields: Fields, names: Sequence[str], prefix: str = "") -> dict[str, Any]:
    """`fields` less those that `fields_of` calls `names`."""
    return {
        name: without_fields(value, names, f"{prefix}{name}.") if isinstance(value, Mapping) else value
        for name, value in fields.items()
        if f"{prefix}{name}" not in names
    }


def is_our_output(names: Iterable[str]) -> bool:
    """Whether these are the fields of a model's orders, as `order` and `evaluate` write them."""
    found = set(names)
    return "truncated" in found and ("indices" in found or {"old_index", "new_index"} <= found)


@dataclass(frozen=True)
class Candidate:
    """One field, or a series such as answer_0, answer_1, with the records by which it is judged."""

    columns: tuple[str, ...]
    sample: Sample

    @cached_property
    def stem(self) -> str:
        """Its own name, without a number or the name of what it is nested in."""
        return key(re.sub(r".*\.(?=[^\W\d])", "", self.columns[0])).rstrip("0123456789")

    @property
    def name(self) -> str:
        """What the user calls it."""
        return self.columns[0] if len(self.columns) == 1 else self.stem

    @property
    def has_key_name(self) -> bool:
        """Whether it is named like "answer" or "order"."""
        return _KEY_NAME.fullmatch(self.stem) is not None

    @property
    def is_named(self) -> bool:
        """Whether it is named like a key or like the gold."""
        return self.has_key_name or GOLD_NAME.fullmatch(self.stem) is not None

    @cached_property
    def meaning(self) -> str:
        """What its numbers are, unless the user says otherwise."""
        is_by_sentence = any(isinstance(one.get(self.columns[0]), PerSentence) for _, one in self.sample)
        return "ranks" if is_by_sentence or re.search("rank|position", self.stem) else "indices"

    def read(self, paragraph: Paragraph, fields: Fields) -> WrittenKey:
        """What it says in one record."""
        return read_key(self._cells(fields), paragraph.sentences)

    @cached_property
    def keys(self) -> list[WrittenKey]:
        """What it says in each record of the sample."""
        return [self.read(paragraph, fields) for paragraph, fields in self.sample]

    def results(self, meaning: str | None = None) -> list[list[str] | None]:
        """The sample's sentences in the order that it gives, where it gives one."""
        return [
            [paragraph.sentences[at] for at in one.order(meaning or self.meaning)] if one.is_whole else None
            for one, (paragraph, _) in zip(self.keys, self.sample, strict=True)
        ]

    @property
    def is_text(self) -> bool:
        """Whether it holds the sentences themselves."""
        return any(one.is_text for one in self.keys)

    @property
    def is_the_shuffle(self) -> bool:
        """Whether it holds the sentences, and says that they are shuffled."""
        return self.is_text and _SHUFFLE_NAME.fullmatch(self.stem) is not None

    @property
    def moves_sentences(self) -> bool:
        """Whether it ever differs from the order of the file."""
        return any(one.is_whole and one.values != sorted(one.values) for one in self.keys)

    @cached_property
    def holds_orders(self) -> bool:
        """Whether most values are orders, unlike ranks, dates or answers to questions."""
        filled = [one for one, (_, fields) in zip(self.keys, self.sample, strict=True) if self._cells(fields)]
        # Under a key's name, a key with a mistake counts too, so that the mistake is reported.
        orders = [one for one in filled if one.is_attempt and (one.is_whole or self.has_key_name)]
        if not orders or self._is_one_number():
            return False
        # 10, 12 and 21 look like keys to two sentences by chance.
        others = len(filled) - len(orders)
        return not others or sum(one.count > 2 for one in orders) > others

    @property
    def is_unreadable_key(self) -> bool:
        """Whether a field that is named like a key, and holds no orders, is likely to be one nonetheless."""
        if _TRUE_ORDER_NAME.fullmatch(self.stem):
            return True
        if self.stem in ("label", "labels"):
            return False  # most often a class for each sentence
        filled = [(cells, one.sentences) for one, fields in self.sample if (cells := self._cells(fields))]
        return 2 * sum(resembles_key(*pair) for pair in filled) > len(filled)

    @property
    def holds_choices(self) -> bool:
        """Whether most values list several orders, as a multiple-choice question does."""

        def is_choice(value: Any, paragraph: Paragraph) -> bool:
            if not isinstance(value, list) or len(value) < 2 or len(paragraph) < 3:
                return False
            return all(read_key([option], paragraph.sentences).is_whole for option in value)

        found = [is_choice(json_value(fields.get(self.columns[0])), one) for one, fields in self.sample]
        return not self.is_named and 2 * sum(found) > len(found)

    def _is_one_number(self) -> bool:
        """Whether it is a year or a version, say, that is the same in every record."""
        values = {repr(self._cells(fields)) for _, fields in self.sample if self._cells(fields)}
        is_number = len(values) == 1 and re.fullmatch(r"\['?[vV]?[0-9.]+'?\]", min(values)) is not None
        return is_number and not self.is_named

    def _cells(self, fields: Fields) -> list[Any]:
        return [fields[name] for name in self.columns if name in fields]


def candidates_in(sample: Sample) -> list[Candidate]:
    """Each series of fields, and each single one."""
    names = list(dict.fromkeys(name for _, fields in sample for name in fields))
    names = [name for name in names if not _OURS.fullmatch(name)]
    if is_our_output(names):
        names = [name for name in names if not _OF_OUR_OUTPUT.fullmatch(name)]
    series: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        if found := re.fullmatch(r"(\D*)([0-9]{1,4})", key(name)):
            series.setdefault(found[1], []).append((int(found[2]), name))
    joined = [tuple(name for _, name in sorted(one)) for one in series.values() if len(one) > 1]
    single = [name for name in names if not any(name in one for one in joined)]
    numbered = [Candidate(columns, sample) for columns in joined]
    return [*numbered, *_neighbours(single, sample), *(Candidate((name,), sample) for name in single)]


def _neighbours(names: list[str], sample: Sample) -> Iterator[Candidate]:
    """Columns such as first, second and third, which only their values show to be a series."""
    width = max(len(paragraph) for paragraph, _ in sample)
    small = [
        name
        for name in names
        if all(_SMALL.fullmatch(as_digits(fields[name])) for _, fields in sample if name in fields)
    ]
    for start in range(len(small) - width + 1 if width > 2 else 0):
        found = Candidate(tuple(small[start : start + width]), sample)
        if 2 * sum(one.is_whole for one in found.keys) > len(sample):
            yield found
