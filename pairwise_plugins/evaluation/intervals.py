"""Percentile bootstrap intervals."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.decoders.arrays import Floats

RESAMPLES = 1000
_QUANTILES = (0.025, 0.975)
_FEW_DOCUMENTS = 10
_DRAWS_AT_ONCE = 1_000_000  # bounds the memory


def resampling_units(documents: Sequence[str | None]) -> list[str | int]:
    """What each paragraph is drawn with: its document or, if it has none, its own index.

    Paragraphs of one document resemble each other, so drawing them apart would give too narrow an interval.
    """
    units = [index if document is None else document for index, document in enumerate(documents)]
    # Resampling a lone document would give no interval at all.
    return units if len(set(units)) > 1 else list(range(len(units)))


def bootstrap_intervals(totals: Floats, weights: Floats, units: Sequence[Hashable] | None = None) -> Floats:
    """The 95% intervals [M,2] of M metrics, where a metric is sum(totals) / sum(weights), both [P,M]."""
    bounds = interval(resample(totals, weights, RESAMPLES, units))
    if units is None or len(set(units)) >= min(_FEW_DOCUMENTS, len(units)):
        return bounds
    # A few documents may score alike by chance, which is no reason to be surer than their paragraphs allow.
    both = np.hstack([bounds, bootstrap_intervals(totals, weights)])
    return np.column_stack([both.min(1), both.max(1)])


def interval(estimates: Floats) -> Floats:
    """The middle 95% [...,2] of `estimates` [...,R]."""
    bounds: Floats = np.nanquantile(estimates, _QUANTILES, axis=-1).T
    return bounds


def resample(totals: Floats, weights: Floats, count: int, units: Sequence[Hashable] | None = None) -> Floats:
    """The metrics [M,count] in resamples of the P rows; NaN where one has no weight. The seed is fixed.

    Rows of the same unit are drawn together.
    """
    from scipy import stats

    numbers: dict[Hashable, int] = {}
    rows = [numbers.setdefault(unit, len(numbers)) for unit in units or range(len(totals))]
    table = np.zeros((len(numbers), 2 * totals.shape[1]))
    np.add.at(table, rows, np.hstack([totals, weights]))
    # SciPy needs two rows, and a copy of a lone one changes no ratio.
    table = table.repeat(2 if len(table) == 1 else 1, axis=0)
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
