"""The score of one sentence after another: a mean over the pairs of their features."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from pairwise_plugins.answers.results import Link
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.lapata.counts import START, Counts, Indices, incidence
from pairwise_plugins.lapata.smoothing import SMOOTHINGS

SCORES = ("paper", "pmi")
_PAIRS_AT_ONCE = 1 << 21  # bounds the memory that a long text takes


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
        # [U+1], with the start last. NumPy indexes quickest with its own integers.
        rows, places = np.unique(present.indices.astype(np.intp), return_inverse=True)
        sizes = np.diff(present.indptr)
        before = sparse.csr_array((np.repeat(1 / sizes, sizes), places, present.indptr))  # [N+1,U+1]
        after, columns = before[:-1, :-1], rows[:-1]  # [N,U], [U]
        step = max(_PAIRS_AT_ONCE // len(rows), 1)
        pieces = (rows[at : at + step] for at in range(0, len(rows), step))
        means = before @ np.vstack([(after @ self._gains(piece, columns).T).T for piece in pieces])  # [N+1,N]
        means += (before @ self._before[rows])[:, None] + after @ self._after[columns]
        return OrderScores(adjacency=means[:-1], first=means[-1])

    def terms(self, rows: Indices, columns: Indices) -> Floats:
        """[R,C]: the term of each feature of sorted `columns` after each of `rows`."""
        terms: Floats = self._gains(rows, columns) + self._before[rows, None] + self._after[columns]
        return terms

    def reasons(self, previous: Iterable[str] | None, sentence: Iterable[str], top: int) -> list[Link]:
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

    def _gains(self, rows: Indices, columns: Indices) -> Floats:
        """[R,C]: by how much each pair's term exceeds what it would be unseen."""
        counts = self.counts.block(rows, columns)
        seen = np.flatnonzero(counts > 0)
        row_places = seen // len(columns)
        column_places = seen - row_places * len(columns)
        b, a = rows.take(row_places), columns.take(column_places)
        unseen = self._smoothing.backoff[b] * self._smoothing.unigram[a]
        gains = np.zeros(counts.size)  # by columns, as the product in `scores` reads it
        gains[column_places * len(rows) + row_places] = np.log(
            self._smoothing.seen(b, a, counts.take(seen)) / unseen
        )
        return gains.reshape(counts.shape, order="F")
