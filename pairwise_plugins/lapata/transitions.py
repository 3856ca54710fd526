"""The score of one sentence after another: a mean over the pairs of their features."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.lapata.counts import START, Counts, Indices, incidence
from pairwise_plugins.lapata.smoothing import SMOOTHINGS

SCORES = ("paper", "pmi")
Reason = tuple[str, str, float]


class Transitions:
    """A pair's term is log P(a | b) for the "paper" score, and log P(a | b) - log P(a) for "pmi"."""

    def __init__(self, counts: Counts, smoothing: str, score: str) -> None:
        self.counts = counts
        self._smoothing = SMOOTHINGS[smoothing](counts.matrix)
        self._start = len(counts.features)
        # An unseen pair's term is one number for b plus one for a, so only seen pairs need a matrix.
        self._before = np.log(self._smoothing.backoff)
        self._after = np.log(self._smoothing.unigram) if score == "paper" else np.zeros(self._start)

    def scores(self, sentences: Sequence[Iterable[str]]) -> OrderScores:
        """The objective for sentences with these features."""
        numbered = [*map(self.counts.numbered, sentences), [self._start]]
        present = incidence(numbered, self._start + 1)
        rows, places = np.unique(present.indices, return_inverse=True)  # [U+1], with the start last
        sizes = np.diff(present.indptr)
        before = sparse.csr_array((np.repeat(1 / sizes, sizes), places, present.indptr))  # [N+1,U+1]
        after, columns = before[:-1, :-1], rows[:-1]  # [N,U], [U]
        means = (before @ self._gains(rows, columns) @ after.T).toarray()  # [N+1,N]
        means += (before @ self._before[rows])[:, None] + after @ self._after[columns]
        return OrderScores(adjacency=means[:-1], first=means[-1])

    def terms(self, rows: Indices, columns: Indices) -> Floats:
        """[R,C]: the term of each feature of sorted `columns` after each of `rows`."""
        terms: Floats = self._gains(rows, columns).toarray() + self._before[rows, None] + self._after[columns]
        return terms

    def reasons(self, previous: Iterable[str] | None, sentence: Iterable[str], top: int) -> list[Reason]:
        """The `top` pairs that add most to the score of `sentence` after `previous` (None: the start)."""
        rows = np.array([self._start] if previous is None else self.counts.numbered(previous))
        columns = np.array(self.counts.numbered(sentence))
        shares = self.terms(rows, columns) / (len(rows) * len(columns))
        best = np.unravel_index(np.argsort(-shares, axis=None, kind="stable")[:top], shares.shape)
        names = self.counts.features
        return [
            (START if previous is None else names[rows[b]], names[columns[a]], float(shares[b, a]))
            for b, a in zip(*best, strict=True)
        ]

    def _gains(self, rows: Indices, columns: Indices) -> sparse.csr_array:
        """[R,C]: by how much each seen pair's term exceeds what it would be unseen."""
        row_places, column_places, counts = self.counts.block(rows, columns)
        b, a = rows[row_places], columns[column_places]
        unseen = self._smoothing.backoff[b] * self._smoothing.unigram[a]
        gains = np.log(self._smoothing.seen(b, a, counts) / unseen)
        return sparse.csr_array((gains, (row_places, column_places)), shape=(len(rows), len(columns)))
