"""Percentile bootstrap intervals over paragraphs."""

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
CONFIDENCE = 0.95


def bootstrap_intervals(totals: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The interval [M,2] of each of M metrics, where a metric is sum(totals) / sum(weights), both [P,M].

    The seed is fixed, so the same paragraphs always give the same intervals.
    """
    rng = np.random.default_rng(0)
    count = len(totals)
    estimates = np.empty((RESAMPLES, totals.shape[1]))
    for estimate in estimates:
        draws = np.bincount(rng.integers(count, size=count), minlength=count)
        drawn_weights = draws @ weights
        estimate[:] = draws @ totals / np.where(drawn_weights > 0, drawn_weights, np.nan)
    tail = (1 - CONFIDENCE) / 2
    bounds: NDArray[np.float64] = np.nanquantile(estimates, [tail, 1 - tail], axis=0).T
    return bounds
