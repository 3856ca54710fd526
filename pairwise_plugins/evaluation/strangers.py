"""Calibrating a model's probability that a sentence does not belong, on paragraphs with one added."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairwise_plugins.answers.scoring import Model, scored
from pairwise_plugins.answers.unrelated import raw_probabilities, verdict
from pairwise_plugins.calibration import Calibration, log_odds
from pairwise_plugins.data.additions import unrelated_sentence
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.text.limits import MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph


class Trial(NamedTuple):
    """A paragraph's raw probabilities: `clean` [N] as it is, and `mixed` [N+1] with a stranger at the end."""

    clean: Floats
    mixed: Floats


def trials(model: Model, corpus: Sequence[Paragraph], clean: Sequence[Floats | None]) -> list[Trial]:
    """Read each paragraph again, with a sentence of another document of `corpus`, if there is one.

    `clean` has each paragraph's `raw_probabilities` [N] as it is. Where that is None, there is no trial.
    """
    rng, before, texts = np.random.default_rng(0), [], []
    for paragraph, raw in zip(corpus, clean, strict=True):
        stranger = unrelated_sentence(paragraph, corpus, rng)
        if raw is not None and stranger is not None and len(paragraph) < MAX_SENTENCES:
            before.append(raw)
            texts.append(Paragraph((*paragraph.sentences, stranger), context=paragraph.context))
    after = (raw_probabilities(scores, slots) for slots, scores in scored(model, texts, None))
    return [Trial(raw, mixed) for raw, mixed in zip(before, after, strict=True) if mixed is not None]


def fit_unrelated(found: Sequence[Trial]) -> tuple[float, float] | None:
    """`Calibration.unrelated`, by Platt scaling. The prior is the trials': a stranger in half of texts."""
    from scipy.optimize import minimize

    if not found:
        return None
    readings = log_odds(np.concatenate([raw for trial in found for raw in trial]))
    signs = -np.ones(len(readings))
    signs[np.cumsum([len(trial.clean) + len(trial.mixed) for trial in found]) - 1] = 1

    def loss(parameters: Floats) -> float:
        slope, shift = parameters
        # With few paragraphs, which the model may well get all right, this keeps it near its own figures.
        penalty = (slope - 1) ** 2 + shift**2 / 8
        return float(np.logaddexp(0, -signs * (slope * readings + shift)).sum() + penalty)

    slope, shift = minimize(loss, [1.0, 0.0], bounds=[(0.01, 100), (-100, 100)]).x.round(4).tolist()
    return slope, shift


def detection(found: Sequence[Trial], calibration: Calibration | None) -> dict[str, float]:
    """The share of strangers that are `flagged`, and of clean paragraphs with any flag (`false_alarms`)."""
    flagged = [len(clean) in verdict(mixed, calibration).unrelated for clean, mixed in found]
    false_alarms = [bool(verdict(clean, calibration).unrelated) for clean, _ in found]
    return {"flagged": float(np.mean(flagged)), "false_alarms": float(np.mean(false_alarms))}
