"""The one objective that the searches maximise."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from pairwise_plugins.decoders.arrays import Floats, Indices, read_matrix, read_vector
from pairwise_plugins.errors import InputError


class OrderScores:
    """Terms whose sum scores an order. Any finite numbers will do; a term left out counts as zero.

    precedence [N,N]: earned when i comes anywhere before j.
    adjacency [N,N]: earned when j comes right after i.
    first [N], last [N]: earned by the sentence that opens, and the one that closes.

    The arrays are copied and their diagonals ignored.
    """

    def __init__(
        self,
        precedence: ArrayLike | None = None,
        adjacency: ArrayLike | None = None,
        first: ArrayLike | None = None,
        last: ArrayLike | None = None,
    ) -> None:
        self.precedence = None if precedence is None else read_matrix(precedence, "precedence")
        self.adjacency = None if adjacency is None else read_matrix(adjacency, "adjacency")
        self.first = None if first is None else read_vector(first, "first")
        self.last = None if last is None else read_vector(last, "last")
        terms = (self.precedence, self.adjacency, self.first, self.last)
        sizes = sorted({len(term) for term in terms if term is not None})
        if not sizes:
            raise InputError("an objective needs at least one of precedence, adjacency, first and last")
        if len(sizes) > 1:
            raise InputError(f"the terms of an objective must have one size, not {sizes}")
        self.sentence_count = sizes[0]

    @classmethod
    def unchecked(cls, precedence: Floats, adjacency: Floats, first: Floats, last: Floats) -> "OrderScores":
        """From finite float64 arrays with zero diagonals, which are neither checked nor copied."""
        scores = cls.__new__(cls)
        scores.precedence, scores.adjacency, scores.first, scores.last = precedence, adjacency, first, last
        scores.sentence_count = len(first)
        return scores

    def total(self, order: Sequence[int] | Indices) -> float:
        """The score of `order` [N], a permutation of the sentences."""
        indices = np.asarray(order, dtype=np.intp)
        boundary = [self.sentence_count]
        route = np.concatenate([boundary, indices, boundary])
        total = self.links()[route[:-1], route[1:]].sum()
        if self.precedence is not None:
            total += np.triu(self.precedence[np.ix_(indices, indices)]).sum()
        return float(total)

    def mapped(self, change: Callable[[Floats], Floats]) -> "OrderScores":
        """These scores, with `change` applied to each term that is there."""
        terms = (self.precedence, self.adjacency, self.first, self.last)
        return OrderScores(*(None if term is None else change(term) for term in terms))

    def margins(self) -> Floats:
        """[N,N]: what the precedence terms gain when i comes before j rather than after it."""
        if self.precedence is None:
            return np.zeros((self.sentence_count, self.sentence_count))
        return self.precedence - self.precedence.T

    def links(self) -> Floats:
        """[N+1,N+1]: adjacency, with index N for the text's boundary, so that the ends are neighbours too."""
        links = np.zeros((self.sentence_count + 1, self.sentence_count + 1))
        if self.adjacency is not None:
            links[:-1, :-1] = self.adjacency
        if self.first is not None:
            links[-1, :-1] = self.first
        if self.last is not None:
            links[:-1, -1] = self.last
        return links


def outline_first(scores: OrderScores, long_text: float) -> OrderScores:
    """More weight on precedence past `long_text` sentences.

    In such a text the likeliest order joins good neighbours, but often gets the outline wrong.
    """
    if scores.sentence_count <= long_text or scores.precedence is None:
        return scores
    emphasis = (scores.sentence_count / long_text) ** 2
    return OrderScores(emphasis * scores.precedence, scores.adjacency, scores.first, scores.last)
