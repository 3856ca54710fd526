"""Items: shuffled sentences with their key, as `pairwise shuffle` writes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pairwise_plugins.errors import InputError
from pairwise_plugins.text.labels import labels_of
from pairwise_plugins.text.paragraph import Paragraph, checked_sentences

ITEM_FORMAT_VERSION = 1
ITEM_FIELDS = ("key", "solution", "labels", "originals", "format_version")


@dataclass(frozen=True)
class Item(Paragraph):
    """A paragraph in its true order, which remembers the shuffle that was set as a question.

    Attributes:
        key: For each sentence, its place in the shuffle.
        labels: What the shuffle called its sentences, if it had labels.
    """

    key: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def shuffle_labels(self) -> list[str] | None:
        """Each sentence's label, if it had one."""
        return [self.labels[place] for place in self.key] if self.labels else labels_of(self.sentences)


def solved(shuffled: Paragraph, key: Sequence[int], labels: Sequence[str] = ()) -> Item:
    """`shuffled` in the order that `key` lists."""
    parses = shuffled.parses and tuple(shuffled.parses[index] for index in key)
    sentences = tuple(shuffled.sentences[index] for index in key)
    items = shuffled.items and tuple(shuffled.items[index] for index in key)
    return Item(sentences, shuffled.id, shuffled.annotations, parses, tuple(key), tuple(labels), items=items)


def has_key(fields: Mapping[str, Any]) -> bool:
    """Whether a record is an item. An answer to one carries its key along, but has `indices` too."""
    key = fields.get("key")
    if "indices" in fields or not isinstance(key, list):
        return False
    is_ours = "format_version" in fields and {type(index) for index in key} == {int}
    return is_ours or _is_order(key, len(key))


def in_true_order(paragraph: Paragraph) -> Paragraph:
    """An item put in order by its key. Any other paragraph is in its true order already."""
    fields, count = paragraph.annotations, len(paragraph)
    if isinstance(paragraph, Item) or not has_key(fields):
        return paragraph
    version, key, labels = fields.get("format_version"), fields["key"], fields.get("labels")
    if version is None and len(key) != count:
        return paragraph  # somebody's field of the same name
    if version not in (None, ITEM_FORMAT_VERSION):
        raise InputError(f"the item has format version {version!r}; upgrade pairwise-plugins")
    if not _is_order(key, count):
        raise InputError(f'"key" must list each index from 0 to {count - 1} once')
    sentences = checked_sentences(fields.get("originals", paragraph.sentences))
    if len(sentences) != count:
        raise InputError('"originals" must have a text for each sentence')
    is_labelled = isinstance(labels, list) and len(set(map(str, labels))) == count
    others = {name: value for name, value in fields.items() if name not in ITEM_FIELDS}
    item = replace(paragraph, sentences=sentences, annotations=renumbered(others, key))
    return solved(item, key, [*map(str, fields["labels"])] if is_labelled else ())


def renumbered(fields: Mapping[str, Any], order: Sequence[int]) -> dict[str, Any]:
    """A record's fields once its sentences are put in `order`, since reference orders count sentences."""
    references = fields.get("references")
    if not isinstance(references, list) or not all(_is_order(one, len(order)) for one in references):
        return dict(fields)
    return {**fields, "references": [[order.index(index) for index in one] for one in references]}


def _is_order(value: object, count: int) -> bool:
    is_indices = isinstance(value, list) and all(type(index) is int for index in value)
    return is_indices and isinstance(value, list) and sorted(value) == list(range(count))
