"""Questions about a text whose order is given: where a sentence fits, and how well the whole reads."""

import math
from typing import NamedTuple

import numpy as np

from pairwise_plugins.answers.confidence import Confidence
from pairwise_plugins.answers.objectives import Objective, StepObjective, objective_of, pair_objective
from pairwise_plugins.answers.results import Alternative, Coherence, ConfidenceKind, Insertion, result_fields
from pairwise_plugins.answers.search import search
from pairwise_plugins.answers.slots import Slots, log_order_count
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Flags, Floats, Indices
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import Scores
from pairwise_plugins.text.paragraph import Paragraph

# Trying each sentence at each position costs a stepper N³ steps; past this, its pair matrix stands in.
_MAX_STEPPER_SENTENCES = 16
_TIE = 1e-9


class Placements(NamedTuple):
    """What the model makes of moving one sentence of a text, whose sentences are numbered as they stand.

    Attributes:
        gains: [N,N], the calibrated log-weight gained by moving sentence i to position j.
        texts: [N], equal for copies of a sentence.
    """

    gains: Floats
    texts: Indices


def needed_objective(scores: Scores, slots: Slots) -> Objective:
    """`objective_of`, for a question that cannot be answered without one."""
    objective = objective_of(scores, slots)
    if objective is None:
        raise OptionError("this model gives only an order and no scores, so it cannot rate other orders")
    return objective


def insertion(
    scores: Scores,
    slots: Slots,
    given: Paragraph,
    temperature: float,
    calibrated: bool,
    top_k: int,
    allowed: Flags | None = None,
) -> Insertion:
    """The place of a new sentence in `given`. `slots` holds both, with the new one last.

    `allowed` [N+1] has the positions to choose from, if not all.
    """
    sentences, new = slots.given.sentences, len(given)
    objective, order = needed_objective(scores, slots), slots.given_order()
    weights = objective.placements(order[:-1], int(order[-1])) / temperature
    weights = _distinct(weights, slots.texts[order], new)
    if allowed is not None:
        weights = np.where(allowed, weights, -np.inf)
    probabilities = np.exp(weights - np.logaddexp.reduce(weights)).tolist()
    positions = sorted(range(new + 1), key=lambda position: -probabilities[position])[:top_k]
    alternatives = []
    for position in positions:
        indices = [*range(position), new, *range(position, new)]
        if probabilities[position] > 0:
            alternatives.append(
                Alternative(indices, [sentences[at] for at in indices], probabilities[position])
            )
    best = alternatives[0]
    return Insertion(
        best.indices,
        best.sentences,
        given.id,
        probability=best.probability,
        alternatives=alternatives,
        confidence_kind="exact" if objective.is_own else "approximate",
        calibrated=calibrated,
        position=positions[0],
        probabilities=probabilities,
        **result_fields(given, scores),
    )


def coherence(
    scores: Scores, slots: Slots, moves: Placements, decoder: Decoder, temperature: float, calibrated: bool
) -> Coherence:
    """Rate the paragraph in its given order, with no advice yet. `decoder` finds the model's own order."""
    given, count = slots.given, len(slots.given)
    score, log_probability, fits = None, 0.0, [1.0] * count
    worst = None
    kind: ConfidenceKind = "exact"
    if slots.texts.any():
        objective, order = needed_objective(scores, slots), slots.given_order()
        # Summed around the model's own order, the normaliser is the same for every shuffle of a text.
        best = search(scores, decoder, slots)
        confidence = Confidence(objective, slots, best, temperature)
        totals = objective.totals([order, np.array(best)])
        log_probability = min(confidence.log_probability + float(totals[0] - totals[1]) / temperature, 0.0)
        score, kind = 2 ** (log_probability / log_order_count(slots.shown.sentences)), confidence.kind
        fits, worst = _fits(moves)
    return Coherence(
        score,
        log_probability,
        list(given.sentences),
        fits,
        worst,
        None,
        kind,
        calibrated,
        given.id,
        **result_fields(given, scores),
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


def placements(scores: Scores, slots: Slots, temperature: float) -> Placements:
    """Try each sentence at each position, with the others in their given order."""
    order = slots.given_order()
    if not slots.texts.any():
        return Placements(np.zeros((len(order), len(order))), slots.texts)
    objective = needed_objective(scores, slots)
    if isinstance(objective, StepObjective) and len(order) > _MAX_STEPPER_SENTENCES:
        objective = pair_objective(scores, slots) or objective
    weights = np.array([objective.placements(np.delete(order, at), slot) for at, slot in enumerate(order)])
    return Placements((weights - weights.diagonal()[:, None]) / temperature, slots.texts[order])


def _fits(moves: Placements) -> tuple[list[float], int]:
    """Each sentence's fit, and the one that fits worst of those that would fit better elsewhere."""
    gains = moves.gains
    log_fits = [-np.logaddexp.reduce(_distinct(row, moves.texts, at)) for at, row in enumerate(gains)]
    worst = min(range(len(gains)), key=lambda at: (gains[at].max() <= _TIE, log_fits[at]))
    return [min(math.exp(value), 1.0) for value in log_fits], worst


def _distinct(weights: Floats, texts: Indices, index: int) -> Floats:
    """The log-`weights` [N] of each position for the sentence `index` of `texts` [N], with each text once."""
    # Just after a copy of itself, a sentence gives the same text as just before it.
    return np.where(np.append(False, np.delete(texts, index) == texts[index]), -np.inf, weights)
