"""A multiple-choice exercise, in which only the orders on offer are possible."""

import numpy as np

from pairwise_plugins.answers.constraints import Requirements
from pairwise_plugins.answers.objectives import Objective
from pairwise_plugins.answers.results import Choice
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.labels import labels_of, spelt
from pairwise_plugins.text.paragraph import Paragraph


def offered_orders(exercise: Paragraph) -> list[list[int]]:
    """Each choice as indices of the sentences."""
    labels = labels_of(exercise.sentences) or []
    return [[labels.index(label) for label in offer.labels] for offer in exercise.choices]


def check_choices(exercise: Paragraph, demands: Requirements | None) -> None:
    """Refuse constraints that rule out every choice."""
    if not exercise.choices or demands is None:
        return
    if not any(map(Rules(demands.required, demands.pins).allow, offered_orders(exercise))):
        listed = ", ".join(spelt(offer.labels) for offer in exercise.choices)
        raise InputError(f"none of the exercise's choices ({listed}) meets the constraints; drop one")


class Choices:
    """The model's distribution over orders, given that one of the choices is right.

    rated:  the choices, in the sheet's order. One that breaks a constraint or repeats another has 0
    ranked: the others, most probable first
    """

    def __init__(self, objective: Objective, slots: Slots, temperature: float) -> None:
        self._texts = slots.texts[slots.given_order()]  # by index in the input
        orders = offered_orders(slots.given)
        in_slots = [slots.given_order()[order] for order in orders]
        first_of_text: dict[tuple[int, ...], int] = {}
        for number, order in enumerate(in_slots):
            if slots.allows(order):
                first_of_text.setdefault(tuple(slots.texts[order]), number)
        # Sorted by text, so that a tie does not go to the choice that happens to be printed first.
        possible = [first_of_text[text] for text in sorted(first_of_text)]
        totals = np.nan_to_num(objective.totals([in_slots[number] for number in possible]) / temperature)
        weights = np.zeros(len(orders))
        weights[possible] = np.exp(totals - totals.max())
        self.rated = [
            Choice(offer.label, spelt(offer.labels), order, float(weight / weights.sum()))
            for offer, order, weight in zip(slots.given.choices, orders, weights, strict=True)
        ]
        self.ranked = sorted((self.rated[number] for number in possible), key=lambda one: -one.probability)

    def others(self, indices: list[int]) -> list[Choice]:
        """The choices that give another text than `indices`, most probable first."""
        return [one for one in self.ranked if (self._texts[one.indices] != self._texts[indices]).any()]

    def probability(self, indices: list[int]) -> float:
        """That this order is right, which is 0 unless it is on offer."""
        others = self.others(indices)
        return next((one.probability for one in self.ranked if one not in others), 0.0)

    def by_position(self, indices: list[int]) -> list[float]:
        """For each position, the probability that it holds this order's sentence or a copy of it."""
        agrees = np.array([self._texts[one.indices] == self._texts[indices] for one in self.ranked])
        return [min(float(value), 1.0) for value in [one.probability for one in self.ranked] @ agrees]
