"""The beam search of Manku and Paul, section 2.2, weaknesses included."""

import numpy as np

from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.decoders.pruning import best_candidates


def paper_beam(probabilities: Floats, width: int, *, whole_prefix: bool) -> list[int]:
    """Grow prefixes of an order over `probabilities` [N,N], keeping the best `width` after each step.

    A new sentence earns its probability of following the last one placed (decoder 1), or with
    `whole_prefix` the sum of its probabilities of following each one placed (decoder 2).
    """
    count = len(probabilities)
    # Every sentence starts a prefix, even when there are more of them than `width`.
    prefixes = np.arange(count)[:, None]
    totals = np.zeros(count)
    placed = np.eye(count, dtype=bool)
    gains = probabilities  # [B,N]: what each sentence would add to each prefix
    for _ in range(count - 1):
        candidates = np.where(placed, -np.inf, totals[:, None] + gains)
        parents, added = np.divmod(best_candidates(candidates, width), count)
        totals = candidates[parents, added]
        prefixes = np.column_stack([prefixes[parents], added])
        placed = placed[parents]
        placed[np.arange(len(added)), added] = True
        gains = gains[parents] + probabilities[added] if whole_prefix else probabilities[added]
    return [int(index) for index in prefixes[0]]
