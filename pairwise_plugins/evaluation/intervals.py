"""Percentile bootstrap intervals."""

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.decoders.arrays import Floats

RESAMPLES = 1000
_QUANTILES = (0.025, 0.975)
_DRAWS_AT_ONCE = 1_000_000  # bounds the memory


def bootstrap_intervals(totals: Floats, weights: Floats) -> Floats:
    """The 95% intervals [M,2] of M metrics, where a metric is sum(totals) / sum(weights), both [P,M]."""
    return interval(resample(totals, weights, RESAMPLES))


def interval(estimates: Floats) -> Floats:
    """The middle 95% [...,2] of `estimates` [...,R]."""
    bounds: Floats = np.nanquantile(estimates, _QUANTILES, axis=-1).T
    return bounds


def resample(totals: Floats, weights: Floats, count: int) -> Floats:
    """The metrics [M,count] in resamples of the P rows; NaN where one has no weight. The seed is fixed."""
    from scipy import stats

    # SciPy needs two rows, and a copy of a lone one changes no ratio.
    table = np.hstack([totals, weights]).repeat(2 if len(totals) == 1 else 1, axis=0)
    size = len(table)

    def sums(draws: NDArray[np.intp], axis: int) -> Floats:
        # Counting how often each row is drawn is much quicker than gathering the rows.
        apart = draws + size * np.arange(len(draws))[:, None]
        return table.T @ np.bincount(apart.ravel(), minlength=draws.size).reshape(draws.shape).T

    options = {"n_resamples": count, "batch": max(1, _DRAWS_AT_ONCE // size), "method": "percentile"}
    found = stats.bootstrap([np.arange(size)], sums, rng=np.random.default_rng(0), **options)
    drawn_totals, drawn_weights = np.split(found.bootstrap_distribution, 2)
    estimates: Floats = drawn_totals / np.where(drawn_weights > 0, drawn_weights, np.nan)
    return estimates
