"""What a model makes of the order that the page shows."""

import math
from dataclasses import dataclass
from itertools import accumulate

from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.rating import ratings
from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.results import Coherence, Ordering
from pairwise_plugins.server.models import ServedModel
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.units import rearranged

_ALTERNATIVES = 4


@dataclass(frozen=True)
class Option:
    """An order of the whole text that a click takes. An exercise's choice has a `label`."""

    indices: list[int]
    probability: float
    label: str | None = None


@dataclass(frozen=True)
class Findings:
    """The figures for one order, given the pins.

    Attributes:
        probability: that the order is right; None if there is no other.
        log_probability: the same without pins or choices, as `score` gives it.
        fits: for each place, the probability of its unit there, if the others keep their order.
        alternatives: the likeliest orders, the best first.
        choices: for each group, what it offers as a multiple-choice exercise.
    """

    probability: float | None
    log_probability: float
    calibrated: bool
    fits: list[float]
    alternatives: list[Option]
    choices: list[list[Option]]
    warning: str | None


def findings_for(model: ServedModel, text: Paragraph, order: list[int], pinned: list[int]) -> Findings:
    """Rate `text` with its units in this order, where those in `pinned` are known to be in their places."""
    arranged = rearranged(text, order)
    pins = {index: position for position, index in enumerate(order) if index in pinned}
    constraints = Constraints.read(None, None, (), None, pins)
    request = Request(constraints, top_k=_ALTERNATIVES, pair_probabilities=False)
    [best] = request.orderings(model, [text])
    rating, best_rating = ratings(model, [arranged, rearranged(text, best.indices)])
    groups = best.groups or [best]
    starts = accumulate((len(group.indices) for group in groups), initial=0)
    choices = [_choices(group, order, start) for group, start in zip(groups, starts, strict=False)]
    return Findings(
        _probability(order, best, choices, rating, best_rating),
        rating.log_probability,
        rating.calibrated,
        rating.sentence_fit,
        [Option(one.indices, one.probability) for one in best.alternatives],
        choices,
        warning_for(rating),
    )


def warning_for(rating: Coherence) -> str | None:
    """The first warning that applies, which is the one to act on."""
    if rating.other_language:
        return f"This text is in {rating.other_language}, and this model knows only English."
    if rating.mostly_unknown:
        return "This model cannot read most of this text, so its answer is a guess."
    return "Some parts are so long that the model read only a piece of each." if rating.truncated else None


def _choices(group: Ordering, order: list[int], start: int) -> list[Option]:
    """Each choice of the group at `start`, with the rest of the text as it is."""
    before, after = order[:start], order[start + len(group.indices) :]
    return [
        Option([*before, *(start + index for index in one.indices), *after], one.probability, str(one))
        for one in group.choices
    ]


def _probability(
    order: list[int], best: Ordering, choices: list[list[Option]], rating: Coherence, best_rating: Coherence
) -> float | None:
    if best.probability is None:
        return None
    # Past a dozen sentences these are estimates, and the page should show one figure for one order.
    for listed in best.alternatives:
        if listed.indices == order:
            return listed.probability
    probability = 1.0
    by_group = (
        best.groups or [best],
        choices,
        rating.groups or [rating],
        best_rating.groups or [best_rating],
    )
    for group, offered, own, likeliest in zip(*by_group, strict=True):
        if offered:
            probability *= next((one.probability for one in offered if one.indices == order), 0.0)
        elif group.probability is not None:
            # Pins change the probability of every order that obeys them by the same factor.
            probability *= min(
                group.probability * math.exp(own.log_probability - likeliest.log_probability), 1
            )
    return probability
