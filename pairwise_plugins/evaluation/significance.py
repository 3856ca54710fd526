"""Whether systems differ on the same paragraphs: a paired bootstrap over paragraphs and seeds."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.intervals import interval, resample, resampling_units

PAIRED_RESAMPLES = 10_000
#: The level at which a corrected p counts as significant.
ALPHA = 0.05


@dataclass(frozen=True)
class Difference:
    """A mean difference, its 95% percentile interval, and the two-sided p that goes with that interval."""

    mean: float
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class Estimate:
    """A mean, and its values in the resamples: `draws` [R]."""

    mean: float
    draws: Floats

    def p(self, bound: float = 0) -> float:
        """Two-sided, for the hypothesis that the true mean is `bound`."""
        rarer = int(min((self.draws <= bound).sum(), (self.draws >= bound).sum()))
        return min(1.0, 2 * (rarer + 1) / (len(self.draws) + 1))

    def difference(self) -> Difference:
        """Its interval, and its p against zero."""
        low, high = interval(self.draws).tolist()
        return Difference(self.mean, low + 0.0, high + 0.0, self.p())


class PairedBootstrap:
    """Several systems' scores on the same paragraphs, which are resampled once for all comparisons.

    Args:
        scores: For each system, [S,P] by seed and paragraph.
        weights: [P], what each paragraph counts. At 0 it is left out.
        documents: Each paragraph's, with which it is drawn.
        runs: For each system, what names its trained models. Systems that share them, such as one model under
            two decoders, are paired by seed. By default none do.
    """

    def __init__(
        self,
        scores: Sequence[ArrayLike],
        weights: ArrayLike | None = None,
        documents: Sequence[str | None] | None = None,
        runs: Sequence[Hashable] | None = None,
    ) -> None:
        tables = [np.asarray(table, dtype=float) for table in scores]
        shares = np.ones(tables[0].shape[1]) if weights is None else np.asarray(weights, dtype=float)
        units = resampling_units(list(compress(documents, shares > 0))) if documents else None
        tables, shares = [table[:, shares > 0] for table in tables], shares[shares > 0]
        if len(shares) < 2 or not all(np.isfinite(table).all() for table in tables):
            raise InputError("a paired test needs finite scores for two paragraphs or more")
        #: For each system, [S], each seed's score.
        self.by_seed: list[Floats] = [table @ shares / shares.sum() for table in tables]
        totals = np.column_stack([table.mean(0) * shares for table in tables])
        self._draws = resample(totals, np.tile(shares[:, None], len(tables)), PAIRED_RESAMPLES, units)
        self._runs = runs or range(len(tables))

    def estimate(self, terms: Iterable[tuple[int, float]]) -> Estimate:
        """A sum of systems, each given by its index and a factor: [(0, 1), (1, -1)] is a difference."""
        seeds: dict[Hashable, Floats] = defaultdict(lambda: np.zeros(1))
        draws = np.zeros(PAIRED_RESAMPLES)
        for index, factor in terms:
            seeds[self._runs[index]] = seeds[self._runs[index]] + factor * self.by_seed[index]
            draws += factor * self._draws[index]
        mean = float(sum(scores.mean() for scores in seeds.values()))
        if varying := [scores for scores in seeds.values() if np.ptp(scores) > 1e-12]:
            draws = mean + _with_seeds(draws - mean, varying)
        # Gains and losses that cancel must come to zero, not to a rounding error with a sign.
        return Estimate(round(mean, 12) + 0.0, draws.round(12))


def _with_seeds(errors: Floats, systems: Sequence[Floats]) -> Floats:
    """`errors` [R] from resampling paragraphs, with those from resampling each system's seeds [S] added.

    A plain bootstrap of three seeds finds a difference between equal systems about one time in five. So their
    variance is made unbiased, and the sum gets the tails of Student's t at Welch's degrees of freedom.
    """
    rng, variance, uncertainty = np.random.default_rng(1), errors.var(), 0.0
    for scores in systems:
        count, own = len(scores), scores.var(ddof=1) / len(scores)
        drawn = rng.choice(scores - scores.mean(), (len(errors), count)).mean(1)
        errors = errors + drawn * np.sqrt(count / (count - 1))
        variance, uncertainty = variance + own, uncertainty + own**2 / (count - 1)
    freedom = variance**2 / uncertainty
    widened: Floats = errors * np.sqrt(freedom / rng.chisquare(freedom, len(errors)))
    return widened


def paired_bootstrap(
    differences: ArrayLike, weights: ArrayLike | None = None, documents: Sequence[str | None] | None = None
) -> Difference:
    """Resample paragraphs, or their `documents`, given each one's difference [P] between two systems."""
    return PairedBootstrap([np.atleast_2d(differences)], weights, documents).estimate([(0, 1)]).difference()


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: p-values that keep the chance of any false finding among them below their level."""
    corrected, least = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        corrected[index] = least = min(1.0, max(least, (len(p_values) - rank) * p_values[index]))
    return corrected
