"""A paragraph and its constraints in the numbering in which the model sees it, and the way back."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from pairwise_plugins.answers.constraints import Requirements
from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import present


class Slots:
    """Arrays here go by slot, a sentence's position in `shown`.

    origins [N]:      each slot's position in the input
    rules:            the constraints, or None
    texts [N]:        the lowest slot with the same text for the model
    exchangeable [N]: the same, except that a sentence that a constraint names stands alone
    """

    def __init__(self, paragraph: Paragraph, demands: Requirements | None = None) -> None:
        presentation = present(paragraph)
        self.given, self.shown, self.demands = paragraph, presentation.shown, demands
        self.origins = np.array(presentation.origins, dtype=np.intp)
        self.rules: Rules | None = None
        self._named = np.zeros(len(paragraph), dtype=bool)
        if demands is not None:
            self._settle_copies(demands)
            slots = self.given_order().tolist()
            pins = dict(sorted((slots[index], position) for index, position in demands.pins.items()))
            self.rules = Rules(demands.required[np.ix_(self.origins, self.origins)], pins)
            self._named = demands.named[self.origins]
        #: Whether the model sees any text twice.
        self.has_copies = len(set(self.shown.sentences)) < len(paragraph)
        if not self.has_copies:
            self.texts = self.exchangeable = self._copies = np.arange(len(paragraph))
            return
        self.texts = _lowest_alike(self.shown.sentences)
        self.exchangeable = _lowest_alike(
            slot if self._named[slot] else (text,) for slot, text in enumerate(self.texts)
        )
        self._copies = _lowest_alike(
            slot if self._named[slot] else paragraph.sentences[origin]
            for slot, origin in enumerate(self.origins)
        )

    def allows(self, order: Sequence[int] | Indices) -> bool:
        """Whether an order of slots meets the constraints."""
        return self.rules is None or self.rules.allow(order)

    def restore(self, order: Sequence[int] | Indices) -> list[int]:
        """An order of slots as input positions. Copies that no constraint names keep their input order."""
        origins = self.origins.tolist()
        return [origins[slot] for slot in (canonical(order, self._copies) if self.has_copies else order)]

    def restore_matrix(self, matrix: Floats | None) -> Floats | None:
        """Pair probabilities [N,N] by slot as ones by input position, with 0.5 on the diagonal."""
        if matrix is None:
            return None
        order = self.given_order()
        restored: Floats = matrix.take(order, 0).take(order, 1)
        restored.flat[:: len(order) + 1] = 0.5
        return restored

    def given_order(self) -> Indices:
        """[N]: the slots in the order of the input."""
        return self.origins.argsort()

    def _settle_copies(self, demands: Requirements) -> None:
        """Give copies their slots by what is demanded of them, or their input order could break a tie."""
        sentences = self.given.sentences

        def role(origin: int) -> tuple[bool, int, list[str], list[str]]:
            earlier, later = demands.required[:, origin], demands.required[origin]
            return (
                bool(demands.named[origin]),
                demands.pins.get(origin, -1),
                sorted(sentences[index] for index in np.flatnonzero(earlier)),
                sorted(sentences[index] for index in np.flatnonzero(later)),
            )

        for slots in groups(_lowest_alike(sentences[origin] for origin in self.origins)):
            self.origins[slots] = sorted(self.origins[slots], key=role)


def log_order_count(texts: Iterable[Hashable]) -> float:
    """The logarithm of the number of distinct orders of `texts`."""
    copies = Counter(texts)
    return math.lgamma(copies.total() + 1) - sum(math.lgamma(count + 1) for count in copies.values())


def groups(classes: Indices) -> list[Indices]:
    """The members of each class in `classes` [N] that has more than one."""
    return [np.flatnonzero(classes == label) for label in np.flatnonzero(np.bincount(classes) > 1)]


def canonical(order: Sequence[int] | Indices, classes: Indices) -> Indices:
    """`order` [N], with the members of each of `classes` [N] rising through the positions that they hold."""
    result = np.empty(len(classes), dtype=np.intp)
    held = classes[np.asarray(order, dtype=np.intp)]
    result[np.argsort(held, kind="stable")] = np.argsort(classes, kind="stable")
    return result


def _lowest_alike(keys: Iterable[Hashable]) -> Indices:
    lowest: dict[Hashable, int] = {}
    return np.array([lowest.setdefault(key, slot) for slot, key in enumerate(keys)], dtype=np.intp)
