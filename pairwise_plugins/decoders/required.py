"""Constraints as the searches take them: `required` [N,N], true where i must come somewhere before j.

The relation is transitive and has no cycle, so every prefix that obeys it can be completed.
"""

from collections.abc import Sequence

import numpy as np

from pairwise_plugins.decoders.arrays import Flags, Floats, Indices
from pairwise_plugins.decoders.scores import OrderScores


def obeys(order: Sequence[int] | Indices, required: Flags) -> bool:
    """Whether `order` [N] meets every constraint."""
    indices = np.asarray(order, dtype=np.intp)
    return not np.tril(required[np.ix_(indices, indices)]).any()


def unavailable(placed: Flags, required: Flags | None) -> Flags:
    """[B,N]: the sentences that cannot come next after each prefix's `placed` [B,N]."""
    if required is None:
        return placed
    # A product of floats runs in BLAS, and one of booleans does not.
    waiting: Flags = (~placed).astype(np.float32) @ required.astype(np.float32) > 0
    return placed | waiting


def penalised(scores: OrderScores, required: Flags | None) -> OrderScores:
    """`scores`, with each broken constraint costing more than any order can earn."""
    if required is None:
        return scores
    precedence: Floats = np.zeros(required.shape) if scores.precedence is None else scores.precedence
    spread = np.abs(scores.margins()).sum() + 2 * np.abs(scores.links()).max(axis=1).sum()
    return OrderScores(
        precedence - (spread or 1) * 2 * required.T, scores.adjacency, scores.first, scores.last
    )
