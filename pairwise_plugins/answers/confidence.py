"""The probability of an order, of each sentence's position, and of the next best orders."""

import math
from collections.abc import Sequence

import numpy as np

from pairwise_plugins.answers.objectives import WIDE_BUDGET, Objective, TermObjective, each_text_once
from pairwise_plugins.answers.results import ConfidenceKind
from pairwise_plugins.answers.slots import Slots, canonical
from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.decoders.lattice import Lattice, RestrictedWalk
from pairwise_plugins.decoders.rules import penalised
from pairwise_plugins.decoders.sampling import sampled_marginals

# Up to here a pruned lattice estimates positions about as well as Gibbs sampling, and sooner.
_MAX_LATTICE_SENTENCES = 48


class Confidence:
    """The distribution over a paragraph's texts, given its constraints, as seen from one `order` of slots."""

    def __init__(self, objective: Objective, slots: Slots, order: Sequence[int], temperature: float) -> None:
        self._order, self._texts = canonical(order, slots.exchangeable), slots.texts
        self._reads_alike = slots.texts[self._order][:, None] == slots.texts  # [position, slot]
        # A constraint tells copies apart, and then several orders may give one text.
        self._has_named_copies = bool((slots.exchangeable != slots.texts).any())
        self._objective, self._temperature, self._demanded = objective, temperature, slots.rules
        self._rules = each_text_once(slots)
        self._budget = objective.budget if slots.rules is None else max(objective.budget, WIDE_BUDGET)
        self._walk = objective.walk(temperature, self._rules)
        self._lattice = Lattice(self._walk, self._rules, self._budget, keep=self._order, sample=True)
        score = self._lattice.kept_score
        if self._has_named_copies:
            alike = RestrictedWalk(self._walk, self._reads_alike)
            score = Lattice(alike, self._rules, self._budget, keep=self._order, sample=True).log_partition
        self.log_probability = min(score - self._lattice.log_partition, 0.0)
        self.probability = math.exp(self.log_probability)
        self.kind: ConfidenceKind = "exact" if objective.is_own and self._lattice.complete else "approximate"

    def by_position(self) -> list[float]:
        """For each position, the probability that it holds the order's sentence or a copy of it."""
        found = (self._marginals() * self._reads_alike).sum(axis=1)
        return [float(value) for value in np.clip(found, self.probability, 1)]

    def _marginals(self) -> Floats:
        objective, is_long = self._objective, len(self._order) > _MAX_LATTICE_SENTENCES
        pins = self._demanded.pins if self._demanded else {}
        if self._lattice.complete or not is_long or not isinstance(objective, TermObjective):
            return self._lattice.marginals()
        scores = penalised(objective.scores.mapped(lambda term: term / self._temperature), self._demanded)
        return sampled_marginals(scores.margins(), scores.links(), self._order, pins)

    def others(self, count: int) -> list[tuple[Indices, float]]:
        """Up to `count` of the most probable other texts, each as an order with its probability."""
        if count < 1:
            return []
        lattice = self._lattice
        if not lattice.complete:
            # A sample spends its edges on typical orders, and a beam on the best ones.
            budget = max(self._budget, count + 1)
            lattice = Lattice(self._walk, self._rules, budget, keep=self._order, sample=False)
        found, left = [], 1 - self.probability
        best = lattice.best(count + 1, self._texts if self._has_named_copies else None)
        for order, score in zip(*best, strict=True):
            if not np.array_equal(self._texts[order], self._texts[self._order]):
                probability = math.exp(min(score - self._lattice.log_partition, 0.0))
                if not self._lattice.complete:
                    # The estimated sum may fall short of the orders that the beam found.
                    probability = min(probability, left)
                    left -= probability
                found.append((order, probability))
        return found[:count]
