"""Questions about a text whose order is given: where a sentence fits, and how well the whole reads."""

import math

import numpy as np

from pairwise_plugins.answers.confidence import Confidence
from pairwise_plugins.answers.objectives import Objective, StepObjective, objective_of, pair_objective
from pairwise_plugins.answers.results import Coherence, ConfidenceKind, Insertion
from pairwise_plugins.answers.search import search
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import Scores

# Trying each sentence at each position costs a stepper N³ steps; past this, its pair matrix stands in.
_MAX_STEPPER_SENTENCES = 16
_TIE = 1e-9


def needed_objective(scores: Scores, slots: Slots) -> Objective:
    """`objective_of`, for a question that cannot be answered without one."""
    objective = objective_of(scores, slots)
    if objective is None:
        raise OptionError("this model gives only an order and no scores, so it cannot rate other orders")
    return objective


def insertion(scores: Scores, slots: Slots, temperature: float, calibrated: bool) -> Insertion:
    """The place of the paragraph's last sentence among the others."""
    *old, new = slots.given.sentences
    objective, order = needed_objective(scores, slots), slots.given_order()
    probabilities = np.exp(_places(objective, slots, order, len(old), temperature))
    position = int(probabilities.argmax())
    kind: ConfidenceKind = "exact" if objective.is_own else "approximate"
    return Insertion(
        position,
        [*old[:position], new, *old[position:]],
        probabilities.tolist(),
        kind,
        calibrated,
        scores.truncated,
        scores.mostly_unknown,
        scores.other_language,
    )


def coherence(
    scores: Scores, slots: Slots, decoder: Decoder, temperature: float, calibrated: bool
) -> Coherence:
    """Rate the paragraph in its given order. `decoder` finds the model's own order."""
    given, count = slots.given, len(slots.given)
    score, log_probability, fits = None, 0.0, [1.0] * count
    worst = better = None
    kind: ConfidenceKind = "exact"
    if slots.texts.any():
        objective, order = needed_objective(scores, slots), slots.given_order()
        # Summed around the model's own order, the normaliser is the same for every shuffle of a text.
        best = search(scores, decoder, slots)
        confidence = Confidence(objective, slots, best, temperature)
        totals = objective.totals([order, np.array(best)])
        log_probability = min(confidence.log_probability + float(totals[0] - totals[1]) / temperature, 0.0)
        texts = math.lgamma(count + 1) - sum(math.lgamma(copies + 1) for copies in np.bincount(slots.texts))
        score, kind = 2 ** (log_probability / texts), confidence.kind
        if isinstance(objective, StepObjective) and count > _MAX_STEPPER_SENTENCES:
            objective = pair_objective(scores, slots) or objective
        fits, worst, better = _fits(objective, slots, order, temperature)
    return Coherence(
        score,
        log_probability,
        list(given.sentences),
        fits,
        worst,
        better,
        kind,
        calibrated,
        given.id,
        scores.truncated,
        given.annotations,
        scores.mostly_unknown,
        scores.other_language,
    )


def shuffle_results(scores: Scores, slots: Slots, count: int, rng: np.random.Generator) -> Floats:
    """[S]: 1, 0.5 or 0 as the given order beats, ties with or loses to each of `count` shuffles of it.

    Shuffles are drawn independently from the orders that give another text. S is 0 if there is none.
    """
    if not slots.texts.any():
        return np.zeros(0)
    order = slots.given_order()
    shuffles: list[Indices] = []
    while len(shuffles) < count:
        shuffle = rng.permutation(order)
        if (slots.texts[shuffle] != slots.texts[order]).any():
            shuffles.append(shuffle)
    totals = needed_objective(scores, slots).totals([order, *shuffles])
    leads = totals[0] - totals[1:]
    return np.where(np.abs(leads) <= _TIE, 0.5, leads > 0)


def _places(objective: Objective, slots: Slots, order: Indices, position: int, temperature: float) -> Floats:
    """[N]: the log-probability of each position for the sentence at `position`, the rest kept in order."""
    rest, slot = np.delete(order, position), int(order[position])
    weights = objective.placements(rest, slot) / temperature
    # Just after a copy of itself, a sentence gives the same text as just before it.
    weights[1:][slots.texts[rest] == slots.texts[slot]] = -np.inf
    normalised: Floats = weights - np.logaddexp.reduce(weights)
    return normalised


def _fits(
    objective: Objective, slots: Slots, order: Indices, temperature: float
) -> tuple[list[float], int, int | None]:
    """Each sentence's fit, the worst sentence, and a better position for it if there is one."""
    texts, own = slots.texts[order], 0
    log_fits, betters = [], []
    for position in range(len(order)):
        own = own if position and texts[position] == texts[position - 1] else position
        places = _places(objective, slots, order, position, temperature)
        log_fits.append(float(places[own]))
        betters.append(int(places.argmax()) if places.max() > places[own] + _TIE else None)
    worst = min(range(len(order)), key=lambda position: (betters[position] is None, log_fits[position]))
    return [math.exp(value) for value in log_fits], worst, betters[worst]
