"""The temperature that makes a model's probabilities match how often it is right."""

import math
from dataclasses import dataclass, field
from typing import Any

from pairwise_plugins.errors import OptionError


@dataclass(frozen=True)
class Calibration:
    """Log-weights are divided by a temperature, which is a power of the paragraph's length.

    It is `temperatures[0]` up to `lengths[0]` sentences and `temperatures[1]` from `lengths[1]` on.
    `data` describes the paragraphs that it was fitted on.
    """

    lengths: tuple[int, int]
    temperatures: tuple[float, float]
    data: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, kinds in (("lengths", (int,)), ("temperatures", (int, float))):
            pair = getattr(self, name)
            if len(pair) != 2 or not all(type(value) in kinds and 1e-6 < value < 1e6 for value in pair):
                raise OptionError(f"{name} must be two positive numbers, not {pair!r:.60}")
            object.__setattr__(self, name, tuple(pair))
        if self.lengths[0] > self.lengths[1]:
            raise OptionError(f"lengths must rise, and {self.lengths} do not")

    def temperature(self, sentence_count: int) -> float:
        """The temperature for a paragraph of that length."""
        share = length_share(sentence_count, self.lengths)
        return math.pow(self.temperatures[0], 1 - share) * math.pow(self.temperatures[1], share)


def length_share(sentence_count: int, lengths: tuple[int, int]) -> float:
    """Where a length lies between two others, from 0 to 1 on a logarithmic scale."""
    shortest, longest = lengths
    if sentence_count <= shortest or sentence_count >= longest:
        return float(sentence_count > shortest)
    return math.log(sentence_count / shortest) / math.log(longest / shortest)
