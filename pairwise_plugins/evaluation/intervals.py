"""Confidence intervals and tests for a mean score: a jackknife over documents and seeds, with Student's t.

Every interval and test of `evaluate`, `compare` and `reproduce` is made here.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices

#: Intervals miss with this probability, and a corrected p below it is significant.
ALPHA = 0.05
_SMALLEST_P = 1e-12
# Smaller values are rounding errors, whose sign means nothing.
_TOLERANCE = 1e-9
# Up to this many documents, every pattern of their signs is tried.
_FEW_DOCUMENTS = 16


@dataclass(frozen=True)
class Sample:
    """One system's values of one metric.

    Attributes:
        values: [...,S,P], by seed and paragraph.
        weights: [P], what each paragraph counts. At 0 it is left out.
        documents: [P], from `document_numbers`.
        runs: Names its trained models. Systems that share them, such as one model under two decoders,
            are paired by seed.
    """

    values: Floats
    weights: Floats
    documents: Indices
    runs: tuple[str, ...] = ()

    def by_seed(self) -> Floats:
        """[...,S], each seed's mean."""
        counted = self.weights > 0
        means: Floats = np.average(self.values[..., counted], axis=-1, weights=self.weights[counted])
        return means


#: A sum of samples on the same paragraphs, each with its factor: [(1, a), (-1, b)] is a difference.
Terms = Sequence[tuple[float, Sample]]


class Variance(NamedTuple):
    """One source's part [...] in the variance of a mean, and the degrees of freedom of that estimate."""

    value: Floats
    freedom: float


@dataclass(frozen=True)
class Estimate:
    """A mean and its `variances`, with each document's weighted sum of values and its weight, both [D].

    `trials` is the number of paragraphs, if the mean is one system's share of successes.
    """

    mean: float
    variances: list[Variance]
    totals: Floats
    weights: Floats
    trials: int | None = None

    def interval(self, lowest: float = -math.inf, highest: float = math.inf) -> tuple[float, float]:
        """The 95% interval, within the values that the mean can take."""
        if len(self.totals) < 2:
            return lowest, highest
        width = float(margin(self.variances, ALPHA))
        low, high = self.mean - width, self.mean + width
        if self.trials and (lowest, highest) == (0, 1):
            # Near 0 and 1 the observed spread is too small: ten successes of ten have none at all.
            least, most = _wilson(self.mean, self.trials)
            low, high = min(low, least), max(high, most)
        return max(low, lowest), min(high, highest)

    def p(self, bound: float = 0) -> float:
        """Two-sided, for the hypothesis that the true mean is `bound`."""
        from scipy.optimize import brentq

        def excess(log_alpha: float) -> float:
            return float(margin(self.variances, math.exp(log_alpha))) - abs(self.mean - bound)

        if excess(0) >= 0:
            return 1.0
        p = _SMALLEST_P
        if excess(math.log(p)) > 0:
            p = math.exp(brentq(excess, math.log(p), 0))
        return max(p, _exact_p(self.totals - bound * self.weights))


def _wilson(share: float, trials: int) -> tuple[float, float]:
    """Wilson's score interval for a share of independent trials."""
    extra = NormalDist().inv_cdf(ALPHA / 2) ** 2 / trials
    centre, width = share + extra / 2, math.sqrt(extra * (share * (1 - share) + extra / 4))
    return (centre - width) / (1 + extra), (centre + width) / (1 + extra)


def _exact_p(totals: Floats) -> float:
    """The paired permutation test's p if few documents differ, where t is overconfident; else 0."""
    differing = totals[abs(totals) > _TOLERANCE]
    if len(differing) > _FEW_DOCUMENTS:
        return 0.0
    sums = np.zeros(1)
    for total in differing:
        sums = np.concatenate([sums + total, sums - total])
    return float((abs(sums) >= abs(differing.sum()) - _TOLERANCE).mean())


def document_numbers(documents: Iterable[Hashable | None]) -> Indices:
    """A number for each paragraph's document. A paragraph without one is a document of its own."""
    numbers: dict[Hashable, int] = {}
    found = [
        place if document is None else numbers.setdefault(document, place)
        for place, document in enumerate(documents)
    ]
    return np.array(found, dtype=np.intp)


def count_documents(documents: Indices) -> int | None:
    """How many documents are resampled; None if paragraphs are, because none or all of them share one."""
    count = len(np.unique(documents))
    return count if 1 < count < len(documents) else None


def mean_interval(
    values: Sequence[float], documents: Iterable[Hashable | None], lowest: float, highest: float
) -> tuple[float, float]:
    """The 95% interval of the mean of one value a paragraph, each from `lowest` to `highest`."""
    sample = Sample(np.array([values], dtype=float), np.ones(len(values)), document_numbers(documents))
    return estimate([(1, sample)]).interval(lowest, highest)


def estimate(terms: Terms) -> Estimate:
    """The mean of a sum of samples, over paragraphs and seeds."""
    mean = sum(factor * float(sample.by_seed().mean()) for factor, sample in terms)
    values, weights, documents = _by_paragraph(terms)
    trials = len(values) if len(terms) == 1 and np.isin(terms[0][1].values, (0, 1)).all() else None
    if count_documents(documents) is None:
        totals = values * weights
    else:
        totals, weights = _sum_by_document(values * weights, documents), _sum_by_document(weights, documents)
    return Estimate(mean if abs(mean) > _TOLERANCE else 0.0, variances(terms), totals, weights, trials)


def variances(terms: Terms) -> list[Variance]:
    """That from the choice of test documents, and one for each set of trained models with several seeds."""
    found = [_over_documents(*_by_paragraph(terms))]
    runs: dict[Hashable, list[Floats]] = defaultdict(list)
    for place, (factor, sample) in enumerate(terms):
        runs[sample.runs or place].append(factor * sample.by_seed())
    for parts in runs.values():
        by_seed = np.sum(parts, axis=0)
        if (seeds := by_seed.shape[-1]) > 1:
            found.append(Variance(by_seed.var(-1, ddof=1) / seeds, seeds - 1))
    return found


def margin(parts: Iterable[Variance], alpha: float) -> Floats:
    """Half the width [...] of an interval that misses with a probability of at most `alpha`.

    This is Banerjee's rule: each part has its own t. Welch's pooled degrees of freedom would trust two seeds
    that happen to agree, and miss twice as often as they should.
    """
    from scipy.special import stdtrit

    width: Floats = np.sqrt(sum(stdtrit(part.freedom, alpha / 2) ** 2 * part.value for part in parts))
    return width


def _by_paragraph(terms: Terms) -> tuple[Floats, Floats, Indices]:
    """The sum's mean over seeds [...,P], the weights and the documents, for the paragraphs that count."""
    first = terms[0][1]
    counted = first.weights > 0
    values = np.sum([factor * sample.values[..., counted].mean(-2) for factor, sample in terms], axis=0)
    return values, first.weights[counted], first.documents[counted]


def _sum_by_document(values: Floats, documents: Indices) -> Floats:
    """From [...,P] to [...,D]."""
    order = np.argsort(documents, kind="stable")
    _, starts = np.unique(documents[order], return_index=True)
    return np.add.reduceat(values[..., order], starts, axis=-1)


def _over_documents(values: Floats, weights: Floats, documents: Indices) -> Variance:
    singly = _jackknife(values, weights, np.arange(len(weights)))
    if count_documents(documents) is None:
        return singly
    together = _jackknife(values, weights, documents)
    # A few documents may score alike by chance, so the variance over paragraphs is a lower bound.
    return Variance(np.maximum(together.value, singly.value), together.freedom)


def _jackknife(values: Floats, weights: Floats, documents: Indices) -> Variance:
    """From how far the weighted mean of `values` [...,P] moves when each document is left out."""
    sizes = _sum_by_document(weights, documents)
    if len(sizes) < 2:
        return Variance(np.zeros(values.shape[:-1]), 1)
    errors = weights * (values - np.average(values, axis=-1, weights=weights, keepdims=True))
    moves = _sum_by_document(errors, documents) / (sizes.sum() - sizes)
    # Kish's effective count: where a few long documents carry the mean, there are in effect only those.
    effective = float(sizes.sum() ** 2 / (sizes**2).sum())
    return Variance((len(sizes) - 1) * (moves**2).mean(-1), max(effective - 1, 1))
