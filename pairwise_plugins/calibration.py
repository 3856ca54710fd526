"""What makes a model's probabilities match how often it is right."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.errors import OptionError


@dataclass(frozen=True)
class Calibration:
    """Log-weights are divided by a temperature, which is a power of the paragraph's length.

    It is `temperatures[0]` up to `lengths[0]` sentences and `temperatures[1]` from `lengths[1]` on.
    `data` describes the paragraphs that it was fitted on. `unrelated` is the slope and the shift for the
    log-odds that a sentence does not belong, if the model gives those.
    """

    lengths: tuple[int, int]
    temperatures: tuple[float, float]
    data: list[dict[str, Any]] = field(default_factory=list)
    unrelated: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name, kinds in (("lengths", (int,)), ("temperatures", (int, float))):
            pair = getattr(self, name)
            if len(pair) != 2 or not all(type(value) in kinds and 1e-6 < value < 1e6 for value in pair):
                raise OptionError(f"{name} must be two positive numbers, not {pair!r:.60}")
            object.__setattr__(self, name, tuple(pair))
        if self.lengths[0] > self.lengths[1]:
            raise OptionError(f"lengths must rise, and {self.lengths} do not")
        if (line := self.unrelated) is not None:
            are_numbers = all(type(value) in (int, float) and abs(value) < 1e6 for value in line)
            if len(line) != 2 or not are_numbers or line[0] <= 0:
                raise OptionError(f"unrelated must be a positive slope and a shift, not {line!r:.60}")
            object.__setattr__(self, "unrelated", tuple(line))

    def temperature(self, sentence_count: int) -> float:
        """The temperature for a paragraph of that length."""
        share = length_share(sentence_count, self.lengths)
        return math.pow(self.temperatures[0], 1 - share) * math.pow(self.temperatures[1], share)

    def unrelated_probabilities(self, raw: NDArray[np.float64]) -> NDArray[np.float64]:
        """The model's `raw` probabilities [N] that sentences do not belong, calibrated if that was fitted."""
        if self.unrelated is None:
            return raw
        slope, shift = self.unrelated
        calibrated: NDArray[np.float64] = np.exp(-np.logaddexp(0, -(slope * log_odds(raw) + shift)))
        return calibrated


def log_odds(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """The logit of each, kept finite."""
    clipped = probabilities.clip(1e-12, 1 - 1e-12)
    logits: NDArray[np.float64] = np.log(clipped) - np.log1p(-clipped)
    return logits


def length_share(sentence_count: int, lengths: tuple[int, int]) -> float:
    """Where a length lies between two others, from 0 to 1 on a logarithmic scale."""
    shortest, longest = lengths
    if sentence_count <= shortest or sentence_count >= longest:
        return float(sentence_count > shortest)
    return math.log(sentence_count / shortest) / math.log(longest / shortest)
