"""What a model makes of the order that the page shows."""

import math
from dataclasses import dataclass
from itertools import accumulate

from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.rating import ratings
from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.results import Coherence, Ordering, Result
from pairwise_plugins.reading.units import rearranged
from pairwise_plugins.server.models import ServedModel
from pairwise_plugins.server.verdict import Mark, unrelated_marks
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph

_ALTERNATIVES = 4
_IN_THE_MENU = {"day-first": "Day first", "month-first": "Month first"}


@dataclass(frozen=True)
class Option:
    """An order of the whole text that a click takes. An exercise's choice has a `label`."""

    indices: list[int]
    probability: float
    label: str | None = None


@dataclass(frozen=True)
class Findings:
    """The figures for one order, given the pins and any dates.

    Attributes:
        probability: that the order is right; None if there is no other.
        log_probability: the same without pins, dates or choices, as `score` gives it.
        fits: for each place, the probability of its unit there, if the others keep their order;
            None where dates decide.
        alternatives: the likeliest orders, the best first.
        choices: for each group, what it offers as a multiple-choice exercise.
        marks: the units that do not belong.
        follows_dates: whether the order does; None if no dates are followed.
    """

    probability: float | None
    log_probability: float
    calibrated: bool
    fits: list[float | None]
    alternatives: list[Option]
    choices: list[list[Option]]
    marks: list[Mark]
    follows_dates: bool | None
    date_note: str | None
    warning: str | None


def findings_for(
    model: ServedModel, text: Paragraph, order: list[int], pinned: list[int], dates: str
) -> Findings:
    """Rate `text` with its units in this order, where those in `pinned` are known to be in their places."""
    arranged = rearranged(text, order)
    pins = {index: position for position, index in enumerate(order) if index in pinned}
    constraints = Constraints.read(None, None, (), None, pins)
    request = Request(constraints, top_k=_ALTERNATIVES, pair_probabilities=False, dates=dates)
    [best] = request.orderings(model, [text])
    rating, best_rating = ratings(model, [arranged, rearranged(text, best.indices)])
    groups = best.groups or [best]
    starts = accumulate((len(group.indices) for group in groups), initial=0)
    choices = [_choices(group, order, start) for group, start in zip(groups, starts, strict=False)]
    follows_dates = request.allowed_by_dates(text, order, model.decoder) if best.by_date else None
    is_dated = [group.by_date for group in groups for _ in group.indices]
    return Findings(
        0.0 if follows_dates is False else _probability(order, best, choices, rating, best_rating),
        rating.log_probability,
        rating.calibrated,
        [None if dated else fit for fit, dated in zip(rating.sentence_fit, is_dated, strict=True)],
        [Option(one.indices, one.probability) for one in best.alternatives],
        choices,
        list(unrelated_marks(rating)),
        follows_dates,
        date_note(best),
        warning_for(rating),
    )


def date_note(result: Result) -> str | None:
    """What the page says beside its choice of how to read dates; None if the text has none to speak of."""
    note = result.date_note
    if note is None:
        return "" if result.by_date else None
    for value, label in _IN_THE_MENU.items():
        note = note.replace(spell("dates", value), f"\u201c{label}\u201d")
    return f"{note[0].upper()}{note[1:]}."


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
