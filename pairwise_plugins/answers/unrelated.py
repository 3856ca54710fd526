"""Which sentences do not belong with the rest, by the one rule that `score`, `order` and the cards share."""

from typing import NamedTuple

import numpy as np

from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.host import Scores


class Verdict(NamedTuple):
    """What a model makes of whether a paragraph's sentences belong together, by index in the input.

    probabilities: [N], that each does not belong
    unrelated:     those that more likely than not do not
    is_scattered:  whether so many look unrelated that there is no rest to tell them from; none is then named
    """

    probabilities: list[float]
    unrelated: list[int]
    is_scattered: bool


def raw_probabilities(scores: Scores, slots: Slots) -> Floats | None:
    """The model's own probabilities [N] in the order of the input, if it has any. Copies share their mean."""
    if scores.unrelated is None:
        return None
    sums, counts = np.bincount(slots.texts, scores.unrelated), np.bincount(slots.texts)
    texts = slots.texts[slots.given_order()]
    means: Floats = sums[texts] / counts[texts]
    return means


def verdict(raw: Floats, calibration: Calibration | None, *, has_context: bool = False) -> Verdict:
    """Judge a paragraph by its `raw_probabilities` [N]. `has_context` is whether the model read one."""
    probabilities = raw if calibration is None else calibration.unrelated_probabilities(raw)
    suspects = np.flatnonzero(probabilities > 0.5).tolist()
    # Without a context, the subject is what most sentences share, and one alone shares nothing.
    least = 1 if has_context else max(2, len(raw) / 2)
    is_scattered = bool(suspects) and len(raw) - len(suspects) < least
    return Verdict(probabilities.tolist(), [] if is_scattered else suspects, is_scattered)
