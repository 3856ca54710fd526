"""From counts to P(a | b), a distribution over the features a for each feature b before them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.lapata.counts import Indices

#: Katz takes counts above this to be reliable, and leaves them as they are.
KATZ_LIMIT = 5
ABSOLUTE_DISCOUNT = 0.75
_ROWS_AT_ONCE = 2048


class Smoothing(ABC):
    """P(a | b) is `seen` for a pair that was counted, and otherwise `backoff[b] * unigram[a]`."""

    backoff: Floats

    def __init__(self, counts: sparse.csr_array) -> None:
        self._counts = counts
        # One is added for the features that no sentence was seen to have, such as "<none>".
        frequencies = sum(rows.sum(axis=0, dtype=float) for rows in self._slices()) + np.ones(counts.shape[1])
        self.unigram: Floats = frequencies / frequencies.sum()
        self._totals = self._row_sums(lambda rows: rows.data)

    @abstractmethod
    def seen(self, rows: Indices, columns: Indices, counts: Indices) -> Floats:
        """P(a | b) [K] for K pairs of b in `rows` and a in `columns`, with their non-zero `counts`."""

    def _slices(self) -> Iterator[sparse.csr_array]:
        """The counts a piece at a time, since a float for each would double the model's memory."""
        for start in range(0, self._counts.shape[0], _ROWS_AT_ONCE):
            yield self._counts[start : start + _ROWS_AT_ONCE]

    def _row_sums(self, value_of: Callable[[sparse.csr_array], Floats]) -> Floats:
        return np.concatenate(
            [
                sparse.csr_array((value_of(rows), rows.indices, rows.indptr), rows.shape, float).sum(axis=1)
                for rows in self._slices()
            ]
        )


class Katz(Smoothing):
    """Katz's back-off: what Good-Turing takes from the rare pairs goes to the unseen ones."""

    def __init__(self, counts: sparse.csr_array) -> None:
        super().__init__(counts)
        size = KATZ_LIMIT + 3
        pairs = sum(np.bincount(np.minimum(rows.data, size - 1), minlength=size) for rows in self._slices())
        self._discounts = katz_discounts(np.asarray(pairs))
        freed = self._row_sums(lambda rows: rows.data * (1 - self._discount(rows.data)))
        unseen = 1 - self._row_sums(lambda rows: self.unigram[rows.indices])
        # A row that has seen every feature has no unseen pair to smooth, and only needs to sum to 1.
        is_full = np.diff(counts.indptr) == counts.shape[1]
        # One with only reliable counts frees no mass, so it is taken to have had one more observation.
        extra = (freed == 0) & ~is_full
        self._denominators = np.where(is_full, self._totals - freed, self._totals + extra)
        self.backoff = np.where(
            is_full, 1, (freed + extra) / self._denominators / np.where(is_full, 1, unseen)
        )

    def seen(self, rows: Indices, columns: Indices, counts: Indices) -> Floats:
        return self._discount(counts) * counts / self._denominators[rows]

    def _discount(self, counts: Indices) -> Floats:
        return self._discounts[np.minimum(counts, KATZ_LIMIT + 1)]


class Absolute(Smoothing):
    """Interpolated absolute discounting: every count gives up the same amount, which all features share."""

    def __init__(self, counts: sparse.csr_array) -> None:
        super().__init__(counts)
        freed = ABSOLUTE_DISCOUNT * np.diff(counts.indptr)
        self.backoff = np.divide(freed, self._totals, out=np.ones(len(freed)), where=self._totals > 0)

    def seen(self, rows: Indices, columns: Indices, counts: Indices) -> Floats:
        return (counts - ABSOLUTE_DISCOUNT) / self._totals[rows] + self.backoff[rows] * self.unigram[columns]


SMOOTHINGS: dict[str, type[Katz | Absolute]] = {"katz": Katz, "absolute": Absolute}


def katz_discounts(pairs: NDArray[np.int64]) -> Floats:
    """The share of a count r that is kept, for r up to `KATZ_LIMIT` + 1, if `pairs[r]` pairs have count r.

    On a small corpus Good-Turing gives shares outside (0, 1]. Then the limit is lowered, and if no limit
    works, each rare count loses a fixed amount.
    """
    discounts = np.ones(KATZ_LIMIT + 2)
    for limit in range(KATZ_LIMIT, 1, -1):
        counts = np.arange(1, limit + 1)
        if not pairs[1 : limit + 2].all() or (reliable := (limit + 1) * pairs[limit + 1] / pairs[1]) >= 1:
            continue
        good_turing = (counts + 1) * pairs[counts + 1] / pairs[counts]
        kept = (good_turing / counts - reliable) / (1 - reliable)
        if ((kept > 0) & (kept <= 1)).all():
            discounts[counts] = kept
            return discounts
    discounts[1:-1] -= ABSOLUTE_DISCOUNT / np.arange(1, KATZ_LIMIT + 1)
    return discounts
