"""Choosing the answer key that stands beside shuffled sentences, or saying why there is no true order."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from pairwise_plugins.data.records import excerpt
from pairwise_plugins.data.rows.columns import NO_COLUMN, as_digits, key, listing, resolve
from pairwise_plugins.data.rows.key_fields import Candidate, Fields, candidates_in, fields_of, is_our_output
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import AnswerKey, Paragraph

logger = logging.getLogger(__name__)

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

_SHEET_LINE = re.compile(r"([^\W\d_]|[0-9]+)\.(?: |$)")


def split_order_by(order_by: str | None) -> tuple[str | None, str | None]:
    """The column and the meaning in `COLUMN`, `MEANING` or `COLUMN:MEANING`."""
    column, _, meaning = (order_by or "").rpartition(":")
    return (column or None, meaning) if meaning in MEANINGS else (order_by, None)


def with_answer_keys(paragraphs: Iterable[Paragraph]) -> list[Paragraph]:
    """`paragraphs` in their own order, each with the key that its fields hold."""
    paragraphs = list(paragraphs)
    finder = KeyFinder(paragraphs[:RECORDS_TO_JUDGE], warn=cache(logger.warning))  # each warning once
    return [*map(finder.attach, paragraphs)]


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
        self._names: dict[str, None] = {}
        #: The fields that may be the key. There are several only if they disagree.
        self._keys: list[Candidate] = []
        #: Why the sample leaves the true order in doubt, if it does.
        self._doubt: str | None = None
        judged = [one for one in sample if len(one) > 1 and (one.answer_key is None or _has_positions(one))]
        if judged and order_by != NO_COLUMN:
            self._judge(judged)

    def attach(self, paragraph: Paragraph) -> Paragraph:
        """`paragraph` with its `answer_key`. A fault in the key is kept in it, since ordering needs none."""
        if paragraph.answer_key is not None and _has_positions(paragraph):
            checked = replace(paragraph.answer_key, fields=(SHUFFLED,), fault=self._doubt)
            return replace(paragraph, answer_key=checked)
        if paragraph.answer_key is not None:
            return paragraph
        try:
            found = self._key(paragraph)
        except InputError as error:
            found = AnswerKey(fault=str(error))
        is_bare = found == AnswerKey() and not paragraph.annotations and not paragraph.items
        return paragraph if is_bare else replace(paragraph, answer_key=found)

    def _key(self, paragraph: Paragraph) -> AnswerKey:
        fields = fields_of(paragraph)
        is_item = _is_item(fields, len(paragraph))
        if self._order_by == NO_COLUMN:
            return AnswerKey(tuple(range(len(paragraph))), fields=ITEM_FIELDS) if is_item else AnswerKey()
        if is_item and (self._order_by is None or "format_version" in fields):
            return _item_key(fields, len(paragraph))
        if len(paragraph) < 2:
            return AnswerKey()
        if is_our_output(fields):
            raise InputError(
                "this is the output of pairwise, whose orders are a model's; give the original file, and "
                f"evaluate this one as {spell('orders')}, or {_if_in_order()}"
            )
        # Some fields may have been empty all through the sample.
        late = {name: value for name, value in fields.items() if name not in self._names}
        if late and len(paragraph) > 2 and not self._keys and not self._doubt:
            self._judge([Paragraph(paragraph.sentences, None, late)])
        if not self._keys and (_says_shuffled(fields) or _is_sheet_item(paragraph)):
            raise InputError(NO_GOLD)
        if self._doubt:
            raise InputError(self._doubt)
        return self._read(self._keys[0], paragraph, fields) if self._keys else AnswerKey()

    def _judge(self, paragraphs: Sequence[Paragraph]) -> None:
        sample = [(one, fields_of(one)) for one in paragraphs]
        self._names |= {name: None for _, fields in sample for name in fields}
        candidates = candidates_in(sample)
        if self._column is not None:
            series = [one for one in candidates if len(one.columns) > 1 and one.stem == key(self._column)]
            self._keys = series[:1] or [Candidate((resolve(self._column, list(self._names)),), sample)]
            return
        found = [one for one in candidates if one.holds_orders and (one.has_key_name or one.moves_sentences)]
        if _has_positions(paragraphs[0]):
            self._doubt = _doubt_of_positions(paragraphs, found)
        else:
            self._keys = _likeliest(found, self._meaning)
        if len(self._keys) > 1:
            self._doubt = (
                f"{listing([one.name for one in self._keys])} could each be the answer key; name it with "
                f"{spell('order_by')}, or {_if_in_order()}"
            )
        is_explained = any(one.moves_sentences for one in self._keys) or any(map(_is_moved, paragraphs))
        if not is_explained and not any(_is_item(fields, len(one)) for one, fields in sample):
            if choices := [one.name for one in candidates if one.holds_choices]:
                self._doubt = (
                    f"{excerpt(choices[0])} lists orders to choose from; give the right one as a key, like "
                    f"[2, 0, 1] or CAB, or {_if_in_order()}"
                )
            self._report_unread([one for one in candidates if one.is_named and not one.holds_orders])

    def _report_unread(self, unread: list[Candidate]) -> None:
        """Fields that are named like a key, in a source that would be taken to be in its true order."""
        if likely := [one.name for one in unread if one.is_unreadable_key]:
            self._doubt = self._doubt or (
                f"{excerpt(likely[0])} seems to be an answer key, but cannot be read; write it like "
                f"[2, 0, 1] or CAB, or {_if_in_order()}"
            )
        elif unread and not self._doubt:
            self._warn(
                f"found no order in {listing([one.name for one in unread])}, so the sentences are taken to "
                f"be in their true order; {spell('order_by', NO_COLUMN)} confirms that"
            )

    def _read(self, candidate: Candidate, paragraph: Paragraph, fields: Fields) -> AnswerKey:
        name, written = candidate.name, candidate.read(paragraph, fields)
        if not written.is_whole:
            raise InputError(
                f"the answer key in {excerpt(name)} must name each of the {len(paragraph)} sentences once; "
                f"if it is no key, pass {spell('order_by', 'none')}"
            )
        choices = (
            f"pass {spell('order_by', name + ':indices')} if it lists the sentences from first to last, "
            f"{spell('order_by', name + ':ranks')} if it gives each one's place, or "
            f"{spell('order_by', 'none')} if they are in their true order"
        )
        # A list of letters may be the sentences' own labels, but CAB is a solution.
        is_spelled = not written.is_numbers and isinstance(fields.get(candidate.columns[0]), str)
        is_clear = candidate.has_key_name or (candidate.is_named and (written.is_text or is_spelled))
        if self._order_by is None and not is_clear:
            raise InputError(f"{excerpt(name)} holds an order of the sentences; {choices}")
        meaning, ranked = self._meaning or candidate.meaning, written.order("ranks")
        if self._meaning is None and written.is_numbers and ranked != written.values:
            self._warn(f"read the answer key in {excerpt(name)} as {meaning}; {choices}")
        shown = () if written.is_text else tuple(written.labels[at] for at in ranked)
        return AnswerKey(tuple(written.order(meaning)), shown, (*candidate.columns, SHUFFLED))


def _likeliest(found: list[Candidate], meaning: str | None) -> list[Candidate]:
    """Those of the fields of orders that may be the key, one for each way to order the sentences."""
    shuffles = [one for one in found if one.is_the_shuffle]
    # Beside a shuffled copy of the sentences, a key may count in that copy.
    found = [
        one for one in found if not one.is_the_shuffle and not any(_solves(one, two) for two in shuffles)
    ]
    named = [one for one in found if one.is_named]
    # A name outweighs the other fields, unless its own field only counts the sentences as they stand.
    if any(one.moves_sentences and one.is_text for one in named):
        found = named
    elif any(one.moves_sentences for one in named):
        found = [*named, *(one for one in (*found, *shuffles) if one.is_text)]
    distinct: dict[str, Candidate] = {}
    for one in sorted(found, key=lambda one: (not one.has_key_name, not one.is_named)):
        distinct.setdefault(repr(one.results(meaning)), one)
    return list(distinct.values())


def _solves(candidate: Candidate, shuffle: Candidate) -> bool:
    """Whether a key, applied to a shuffled copy, gives the sentences as the records have them."""

    def fits(meaning: str) -> bool:
        records = zip(candidate.keys, shuffle.results(), shuffle.sample, strict=True)
        return all(
            one.is_whole and tuple(copy[at] for at in one.order(meaning)) == paragraph.sentences
            for one, copy, (paragraph, _) in records
            if copy is not None
        )

    return not candidate.is_text and any(map(fits, MEANINGS))


def _has_positions(paragraph: Paragraph) -> bool:
    """Whether a table's column of positions gave a key that is yet to be compared with the other columns."""
    found = paragraph.answer_key
    return found is not None and found.order is not None and not found.fields and bool(paragraph.items)


def _is_moved(paragraph: Paragraph) -> bool:
    order = paragraph.answer_key.order if paragraph.answer_key else None
    return order is not None and list(order) != sorted(order)


def _doubt_of_positions(paragraphs: Sequence[Paragraph], found: list[Candidate]) -> str | None:
    """A column of positions may only count the rows, and the key stand in another."""
    orders = [one.answer_key.order if one.answer_key else None for one in paragraphs]
    results = [
        [one.sentences[at] for at in order or ()] for one, order in zip(paragraphs, orders, strict=True)
    ]
    only_counts = not any(map(_is_moved, paragraphs))
    for one in found:
        differs = any(own not in (None, given) for own, given in zip(one.results(), results, strict=True))
        if differs and one.moves_sentences and (only_counts or one.is_named):
            return (
                f"{excerpt(one.name)} and the column of positions could each be the answer key; name it with "
                f"{spell('order_by')}, or {_if_in_order()}"
            )
    is_question = any(_says_shuffled(one.annotations) for one in paragraphs if len(one) > 2)
    return NO_GOLD if only_counts and is_question else None


def _if_in_order() -> str:
    return f"pass {spell('order_by', NO_COLUMN)} if the sentences are in their true order"


def is_order(value: object, count: int) -> bool:
    """Whether `value` is a list of each index below `count`."""
    if not isinstance(value, list) or any(type(index) is not int for index in value):
        return False
    return sorted(value) == list(range(count))


def _is_item(fields: Fields, count: int) -> bool:
    """Whether `pairwise shuffle` wrote the record. An answer carries its key along, but has `indices` too."""
    order = fields.get("key")
    if "indices" in fields or not isinstance(order, list):
        return False
    return is_order(order, count) or ("format_version" in fields and {*map(type, order)} == {int})


def _item_key(fields: Fields, count: int) -> AnswerKey:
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
    if paragraph.heading is not None:
        heading, lines = paragraph.heading, list(paragraph.sentences)
    if not heading.startswith("Item "):
        return False
    labels = {found[1] for line in lines if (found := _SHEET_LINE.match(line))}
    return len(labels) == len(lines)


def _says_shuffled(fields: Fields) -> bool:
    """A table writes `"shuffled": true` in its own way."""
    marks = (value for name, value in fields.items() if key(name) in (SHUFFLED, f"is{SHUFFLED}"))
    return any(as_digits(value).casefold() in ("true", "1", "yes") for value in marks)
