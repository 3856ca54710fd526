"""Fitting a model's temperature to paragraphs in their true order, and measuring how well it holds."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pairwise_plugins.answers.coherence import needed_objective
from pairwise_plugins.answers.confidence import Confidence
from pairwise_plugins.answers.search import search
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.calibration import Calibration, length_share
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Flags, Floats
from pairwise_plugins.host import Scores

BINS = 10
#: The fit tries these, from 1/8 to 32, and interpolates between them.
TEMPERATURES: Floats = 2 ** (np.arange(-6, 11) / 2)
_FINE_STEPS = 257
_LEAST_CHANCE = 1e-9


class Outcome(NamedTuple):
    """A paragraph's answer at T temperatures.

    right [N]: the position holds the true sentence; probability [T] and by_position [T,N]: as predicted.
    """

    right: Flags
    probability: Floats
    by_position: Floats


def outcome(scores: Scores, slots: Slots, decoder: Decoder, temperatures: Iterable[float]) -> Outcome:
    """How the answer for a paragraph that was given in its true order turns out."""
    objective, order = needed_objective(scores, slots), search(scores, decoder, slots)
    truth = slots.given_order()
    confidences = (Confidence(objective, slots, order, temperature) for temperature in temperatures)
    whole, by_position = zip(
        *((found.probability, found.by_position()) for found in confidences), strict=True
    )
    return Outcome(slots.texts[order] == slots.texts[truth], np.array(whole), np.array(by_position))


def fit_calibration(outcomes: Sequence[Outcome], data: list[dict[str, Any]]) -> Calibration:
    """Minimise the log loss of what users see: the order's probability, plus the mean over its sentences.

    `outcomes` are at `TEMPERATURES`.
    """
    from scipy.interpolate import CubicSpline

    losses: dict[int, Floats] = {}
    for right, probability, by_position in outcomes:
        loss = _log_loss(probability, right.all()) + _log_loss(by_position, right).mean(axis=1)
        losses[len(right)] = losses.get(len(right), 0) + loss
    lengths, knots = (min(losses), max(losses)), np.log(TEMPERATURES)
    fine = np.linspace(knots[0], knots[-1], _FINE_STEPS)
    at_shortest, at_longest = fine[:, None], fine[None, :]
    # With few paragraphs, these weak priors keep the temperature near 1 and the same at every length.
    total = (at_shortest - at_longest) ** 2 + (at_shortest + at_longest) ** 2 / 16
    for length, loss in losses.items():
        share = length_share(length, lengths)
        total = total + CubicSpline(knots, loss)((1 - share) * at_shortest + share * at_longest)
    low, high = np.exp(fine[list(np.unravel_index(total.argmin(), total.shape))]).round(4).tolist()
    return Calibration(lengths, (low, low if lengths[0] == lengths[1] else high), data)


def interpolated(found: Outcome, temperature: float) -> Outcome:
    """An outcome at `TEMPERATURES` as one at `temperature` alone."""
    from scipy.interpolate import PchipInterpolator

    table = np.column_stack([found.probability, found.by_position])
    row = PchipInterpolator(np.log(TEMPERATURES), table)(np.log(temperature))
    return Outcome(found.right, row[:1], row[None, 1:])


def reliability(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The expected calibration errors of outcomes at one temperature each, with the whole orders' bins."""
    probabilities = np.array([found.probability[0] for found in outcomes])
    hits = np.array([found.right.all() for found in outcomes])
    error, bins = calibration_error(probabilities, hits)
    sentence_error, _ = calibration_error(
        np.concatenate([found.by_position[0] for found in outcomes]),
        np.concatenate([found.right for found in outcomes]),
    )
    return {
        "paragraphs": len(outcomes),
        "ece": error,
        "sentence_ece": sentence_error,
        "mean_probability": float(probabilities.mean()),
        "pmr": float(hits.mean()),
        "bins": bins,
    }


def calibration_error(probabilities: Floats, hits: Flags) -> tuple[float, list[dict[str, float]]]:
    """The mean gap between `probabilities` [P] and `hits` [P] over ten bins of equal mass, and the bins."""
    bins = [
        {
            "count": len(rows),
            "probability": float(probabilities[rows].mean()),
            "right": float(hits[rows].mean()),
        }
        for rows in np.array_split(np.argsort(probabilities, kind="stable"), min(BINS, len(hits)))
    ]
    return sum(row["count"] * abs(row["probability"] - row["right"]) for row in bins) / len(hits), bins


def _log_loss(probabilities: Floats, right: Flags | np.bool_) -> Floats:
    chances = np.where(right, probabilities, 1 - probabilities)
    losses: Floats = -np.log(np.maximum(chances, _LEAST_CHANCE))
    return losses
