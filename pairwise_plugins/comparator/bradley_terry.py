"""A strength for each sentence, such that P(i precedes j) is the sigmoid of their difference."""

from typing import NamedTuple

import numpy as np

from pairwise_plugins.decoders.arrays import Floats

_MOST_STEPS = 50
_LONGEST_STEP = 2.0
_TOLERANCE = 1e-3


class Fit(NamedTuple):
    """The Laplace approximation of the posterior: its `strengths` [N] and their `covariance` [N,N]."""

    strengths: Floats
    covariance: Floats

    def variances(self) -> Floats:
        """[N,N]: of the difference of each two strengths."""
        own = self.covariance.diagonal()
        return np.maximum(own[:, None] + own - 2 * self.covariance, 0)

    def probabilities(self) -> Floats:
        """[N,N]: P(i precedes j), drawn toward 0.5 where the strengths are in doubt (MacKay 1992)."""
        return sigmoid((self.strengths[:, None] - self.strengths) / np.sqrt(1 + np.pi * self.variances() / 8))


def fit(wins: Floats, start: Floats | None = None) -> Fit:
    """Newton's method on `wins` [N,N]: how often i was put before j, in fractions of an answer."""
    meetings = wins + wins.T
    # A normal prior keeps the winner of every answer finite. A longer text needs room for more levels.
    precision = 1 / len(wins)
    strengths = np.zeros(len(wins)) if start is None else start
    for _ in range(_MOST_STEPS):
        expected = sigmoid(strengths[:, None] - strengths)
        gradient = (wins - meetings * expected).sum(axis=1) - precision * strengths
        weights = meetings * expected * (1 - expected)
        curvature = np.diag(weights.sum(axis=1) + precision) - weights
        step = np.linalg.solve(curvature, gradient)
        longest = np.abs(step).max()
        strengths = strengths + step * _LONGEST_STEP / max(longest, _LONGEST_STEP)
        if longest < _TOLERANCE:
            break
    return Fit(strengths, np.linalg.inv(curvature))


def sigmoid(logits: Floats) -> Floats:
    """The logistic function, in a form that cannot overflow."""
    chances: Floats = (1 + np.tanh(logits / 2)) / 2
    return chances
