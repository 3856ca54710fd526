"""Several acceptable orders of one text, as in Lapata's Experiments 2 and 3."""

import hashlib
import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.metrics import kendall_tau
from pairwise_plugins.text.paragraph import Paragraph


def reference_orders(paragraph: Paragraph) -> list[list[int]]:
    """The orders in a record's "references" field, each a permutation of its sentences' indices."""
    references = as_plain(paragraph.annotations.get("references"))
    if references is None:
        return []
    name = f"starting {' '.join(paragraph.sentences)[:40]!r}" if paragraph.id is None else repr(paragraph.id)
    if not isinstance(references, list):
        raise InputError(f'paragraph {name}: "references" must be a list of orders, each a list of indices')
    if all(isinstance(item, str | Mapping) for item in references):
        return []  # a bibliography, which corpora of papers keep under the same name
    for number, order in enumerate(references, 1):
        indices = isinstance(order, list) and all(type(index) is int for index in order)
        if not indices or sorted(order) != list(range(len(paragraph))):
            raise InputError(
                f"paragraph {name}: reference {number} must be a list that holds "
                f"each index from 0 to {len(paragraph) - 1} once"
            )
    return references


def score_references(predicted: Sequence[str], paragraph: Paragraph) -> dict[str, float]:
    """The mean tau between `predicted` and each reference, and that between every two references."""
    return reference_taus(predicted, paragraph.sentences, reference_orders(paragraph))


def reference_taus(
    predicted: Sequence[Hashable], gold: Sequence[Hashable], references: Iterable[Sequence[int]]
) -> dict[str, float]:
    """`score_references`, for references that are given as indices into `gold`."""
    texts = [[gold[index] for index in order] for order in references]
    values = {}
    if texts:
        values["reference_tau"] = fmean(kendall_tau(predicted, text) for text in texts)
    if len(texts) > 1:
        values["reference_agreement"] = fmean(kendall_tau(*pair) for pair in combinations(texts, 2))
    return values


def references_hash(paragraphs: Iterable[Paragraph]) -> str | None:
    """A hash of all the paragraphs' references, if there are any."""
    orders = [reference_orders(paragraph) for paragraph in paragraphs]
    return hashlib.sha256(json.dumps(orders).encode()).hexdigest()[:12] if any(orders) else None


def as_plain(value: Any) -> Any:
    """Arrays, tuples and NumPy's numbers as JSON would give them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return [as_plain(item) for item in value] if isinstance(value, list | tuple) else value
