"""The order that meets the constraints, and how far to trust it."""

import math
from collections.abc import Sequence

import numpy as np

from pairwise_plugins.answers.objectives import (
    Objective,
    StepObjective,
    TermObjective,
    each_text_once,
    symmetrised,
)
from pairwise_plugins.answers.results import ConfidenceKind
from pairwise_plugins.answers.slots import Slots, canonical, groups
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Floats, Indices, read_probabilities
from pairwise_plugins.decoders.lattice import Lattice, RestrictedWalk
from pairwise_plugins.decoders.required import obeys, penalised
from pairwise_plugins.decoders.sampling import sampled_marginals
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import Prediction

# Up to here a pruned lattice estimates positions about as well as Gibbs sampling, and sooner.
_MAX_LATTICE_SENTENCES = 48


def final_order(prediction: Prediction, slots: Slots, decoder: Decoder) -> list[int]:
    """The host's order if it will do, or else what `decoder` finds under the constraints."""
    order, required, matrix = prediction.order, slots.required, prediction.pair_probabilities
    _check_order(order, len(slots.shown))
    follows_host = getattr(decoder, "follows_host", False)
    scores = prediction.search_scores or prediction.scores
    if follows_host and scores is not None and groups(slots.texts):
        order = decoder.search(symmetrised(scores, slots.texts))
        _check_order(order, len(slots.shown))
    if required is None or obeys(order, required):
        return order
    if scores is not None and (follows_host or matrix is None):
        order = decoder.search_within(symmetrised(scores, slots.texts), required)
    elif prediction.stepper is not None and (follows_host or matrix is None):
        width = getattr(decoder, "width", None) or prediction.stepper.width
        walk = StepObjective(prediction.stepper, slots.twins).walk(1, required)
        order = Lattice(walk, each_text_once(slots), width, keep=None, sample=False).best(1)[0][0].tolist()
    elif matrix is not None:
        averaged = symmetrised(OrderScores(precedence=read_probabilities(matrix)), slots.texts).precedence
        assert averaged is not None
        order = decoder.decode_within(averaged, required)
    else:
        raise OptionError("this model gives only an order and no scores, so it cannot take constraints")
    _check_order(order, len(slots.shown))
    if not obeys(order, required):
        raise OptionError(f"{decoder.label} returned an order that breaks the constraints")
    return order


def _check_order(order: Sequence[int], count: int) -> None:
    if sorted(order) != list(range(count)):
        raise OptionError(f"the decoder returned {order}, not an order of {count} sentences")


class Confidence:
    """The distribution over a paragraph's texts, given its constraints, as seen from one `order` of slots."""

    def __init__(self, objective: Objective, slots: Slots, order: Sequence[int], temperature: float) -> None:
        self._order, self._texts = canonical(order, slots.twins), slots.texts
        self._reads_alike = slots.texts[self._order][:, None] == slots.texts  # [position, slot]
        # A constraint tells copies apart, and then several orders may give one text.
        self._has_named_copies = bool((slots.twins != slots.texts).any())
        self._objective, self._temperature, self._demanded = objective, temperature, slots.required
        self._required, self._budget = each_text_once(slots), objective.budget
        self._walk = objective.walk(temperature, self._required)
        self._lattice = Lattice(self._walk, self._required, self._budget, keep=self._order, sample=True)
        score = self._lattice.kept_score
        if self._has_named_copies:
            alike = RestrictedWalk(self._walk, self._reads_alike)
            score = Lattice(alike, self._required, self._budget, keep=self._order, sample=True).log_partition
        self.log_probability = min(score - self._lattice.log_partition, 0.0)
        self.probability = math.exp(self.log_probability)
        self.kind: ConfidenceKind = "exact" if objective.is_own and self._lattice.complete else "approximate"

    def by_position(self) -> list[float]:
        """For each position, the probability that it holds the order's sentence or a copy of it."""
        found = (self._marginals() * self._reads_alike).sum(axis=1)
        return [float(value) for value in np.clip(found, self.probability, 1)]

    def _marginals(self) -> Floats:
        objective, is_long = self._objective, len(self._order) > _MAX_LATTICE_SENTENCES
        if self._lattice.complete or not is_long or not isinstance(objective, TermObjective):
            return self._lattice.marginals()
        scores = penalised(objective.scores.mapped(lambda term: term / self._temperature), self._demanded)
        return sampled_marginals(scores.margins(), scores.links(), self._order)

    def others(self, count: int) -> list[tuple[Indices, float]]:
        """Up to `count` of the most probable other texts, each as an order with its probability."""
        if count < 1:
            return []
        lattice = self._lattice
        if not lattice.complete:
            # A sample spends its edges on typical orders, and a beam on the best ones.
            budget = max(self._budget, count + 1)
            lattice = Lattice(self._walk, self._required, budget, keep=self._order, sample=False)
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
