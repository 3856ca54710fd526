"""A host's scores as log-weights of orders, in which identical sentences are interchangeable."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from pairwise_plugins.answers.slots import Slots, canonical, groups
from pairwise_plugins.decoders.arrays import Flags, Floats, Indices, check_no_empty_triangle
from pairwise_plugins.decoders.lattice import Walk, path_scores
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.look_ahead import balanced_links
from pairwise_plugins.host import Scores, Stepper

#: Sums over all orders are exact up to these lengths, and beyond them where constraints leave few orders.
EXACT_SENTENCES = 12
EXACT_STEPPER_SENTENCES = 6
# Past the exact size, a sweep looks at about this many candidates in all.
_CANDIDATES = 4_000_000
# On hundreds of sentences, 16 edges estimate the sum as well as 256. Tight constraints can use more.
_LEAST_BUDGET, WIDE_BUDGET = 16, 256
_BALANCING_ROUNDS = 10
_LEAST_PROBABILITY = 1e-15


class Objective(ABC):
    """Unnormalised log-probabilities of the orders of one paragraph's slots."""

    #: Whether these are the model's own probabilities, rather than derived from its pair matrix.
    is_own = True
    #: The most edges that a lattice keeps for one position.
    budget: int

    @abstractmethod
    def walk(self, temperature: float, rules: Rules | None) -> Walk:
        """The log-weights over `temperature`, up to a constant, of the orders that obey `rules`."""

    @abstractmethod
    def totals(self, orders: Sequence[Indices]) -> Floats:
        """The log-weight [M] of each of `orders` [M,N]."""

    def placements(self, rest: Indices, slot: int) -> Floats:
        """[N]: the log-weight, up to a constant, of `slot` at each position among `rest` [N-1]."""
        return self.totals([np.insert(rest, position, slot) for position in range(len(rest) + 1)])


def objective_of(scores: Scores, slots: Slots) -> Objective | None:
    """The host's own distribution, or else one made from its pair matrix. None if it has neither."""
    if scores.potentials is not None:
        return TermObjective(symmetrised(scores.potentials, slots.texts))
    if scores.stepper is not None:
        return StepObjective(scores.stepper, slots.exchangeable)
    return pair_objective(scores, slots)


def pair_objective(scores: Scores, slots: Slots) -> "TermObjective | None":
    """Weigh an order by the product of its pairs' probabilities, as if they were independent."""
    if scores.pair_probabilities is None:
        return None
    matrix = np.clip(scores.pair_probabilities, 0, 1)
    check_no_empty_triangle(matrix)
    both_ways = np.maximum((matrix + (1 - matrix.T)) / 2, _LEAST_PROBABILITY)
    np.fill_diagonal(both_ways, 1)
    objective = TermObjective(symmetrised(OrderScores(precedence=np.log(both_ways)), slots.texts))
    objective.is_own = False
    return objective


def symmetrised(scores: OrderScores, texts: Indices) -> OrderScores:
    """`scores`, averaged over identical sentences, which an encoder may tell apart by their slots alone."""
    if not groups(texts):
        return scores

    def mean(term: Floats) -> Floats:
        cells = texts if term.ndim == 1 else texts[:, None] * len(texts) + texts
        counted = np.ones(len(texts)) if term.ndim == 1 else 1 - np.eye(len(texts))
        sizes = np.maximum(np.bincount(cells.ravel(), counted.ravel()), 1)
        means: Floats = (np.bincount(cells.ravel(), term.ravel()) / sizes)[cells]
        return means

    return scores.mapped(mean)


class TermObjective(Objective):
    """The sum of the terms of `OrderScores`."""

    def __init__(self, scores: OrderScores) -> None:
        self.scores, self._margins, self._links = scores, scores.margins(), scores.links()
        count = scores.sentence_count
        # A position has no more edges than there are subsets with a last and a next sentence.
        exact = count**2 * 2**count
        self.budget = exact if count <= EXACT_SENTENCES else max(_CANDIDATES // count**2, _LEAST_BUDGET)

    def walk(self, temperature: float, rules: Rules | None) -> Walk:
        return _TermWalk(self._margins / temperature, self._links / temperature, rules)

    def totals(self, orders: Sequence[Indices]) -> Floats:
        return np.array([self.scores.total(order) for order in orders])

    def placements(self, rest: Indices, slot: int) -> Floats:
        links, boundary = self._links, [len(self._margins)]
        left, right = np.concatenate([boundary, rest]), np.concatenate([rest, boundary])
        passed = np.concatenate([[0], self._margins[rest, slot].cumsum()])
        totals: Floats = passed + links[left, slot] + links[slot, right] - links[left, right]
        return totals


class _TermWalk:
    """Charges a sentence, as it is placed, for each unplaced one that scores better before it.

    That shifts all totals alike, and lets prefixes with different sentences be compared when pruning.
    """

    def __init__(self, margins: Floats, links: Floats, rules: Rules | None) -> None:
        self.count = len(margins)
        self.remembers: Literal["set", "last", "all"] = "last" if links[:-1, :-1].any() else "set"
        self._costs = np.logaddexp(0, -margins)
        np.fill_diagonal(self._costs, 0)
        if rules is not None:
            self._costs[rules.required | rules.required.T] = 0
        self._links = links
        if self.count > EXACT_SENTENCES and self.remembers == "last":
            self._links = balanced_links(links, 1.0, _BALANCING_ROUNDS)

    def start(self) -> tuple[Floats, Indices, int]:
        return self._costs.sum(axis=1)[None], np.array([self.count]), 0

    def next_scores(self, state: tuple[Floats, Indices, int]) -> Floats:
        owed, last, length = state
        scores: Floats = self._links[last, :-1] - owed
        return scores + self._links[:-1, -1] if length == self.count - 1 else scores

    def advance(
        self, state: tuple[Floats, Indices, int], parents: Indices, added: Indices
    ) -> tuple[Floats, Indices, int]:
        return state[0][parents] - self._costs.T[added], added, state[2] + 1


class StepObjective(Objective):
    """The product of a `Stepper`'s choices."""

    def __init__(self, stepper: Stepper, exchangeable: Indices) -> None:
        self._stepper, self._exchangeable = stepper, exchangeable
        self.budget = 720 if len(exchangeable) <= EXACT_STEPPER_SENTENCES else WIDE_BUDGET

    def walk(self, temperature: float, rules: Rules | None) -> Walk:
        return _StepWalk(self._stepper, self._exchangeable, temperature)

    def totals(self, orders: Sequence[Indices]) -> Floats:
        return path_scores(self.walk(1, None), [canonical(order, self._exchangeable) for order in orders])


class _StepWalk:
    """Each exchangeable copy gets the probability of them all; orders take them in rising order."""

    def __init__(self, stepper: Stepper, exchangeable: Indices, temperature: float) -> None:
        self.count = len(exchangeable)
        self.remembers: Literal["set", "last", "all"] = "all"
        self._stepper, self._groups, self._temperature = stepper, groups(exchangeable), temperature

    def start(self) -> tuple[Any, Flags]:
        return self._stepper.start(), np.zeros((1, self.count), dtype=bool)

    def next_scores(self, state: tuple[Any, Flags]) -> Floats:
        scores = np.where(state[1], -np.inf, self._stepper.next_scores(state[0]))
        for members in self._groups:
            scores[:, members] = np.logaddexp.reduce(scores[:, members], axis=1, keepdims=True)
        return scores / self._temperature

    def advance(self, state: tuple[Any, Flags], parents: Indices, added: Indices) -> tuple[Any, Flags]:
        placed = state[1][parents]
        placed[np.arange(len(added)), added] = True
        return self._stepper.advance(state[0], parents, added), placed


def each_text_once(slots: Slots) -> Rules | None:
    """The constraints, with copies in rising order, so that one order stands for each text."""
    chains: Flags = np.triu(slots.exchangeable[:, None] == slots.exchangeable, 1)
    if not chains.any():
        return slots.rules
    return Rules(chains) if slots.rules is None else Rules(chains | slots.rules.required, slots.rules.pins)
