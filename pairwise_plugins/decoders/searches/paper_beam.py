"""The beam search of Manku and Paul, section 2.2, as published."""

import numpy as np

from pairwise_plugins.decoders.rules import Rules, unavailable
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.pruning import best_candidates


def paper_beam(scores: OrderScores, width: int, rules: Rules | None = None) -> list[int]:
    """Grow prefixes of an order, keeping the best `width` after each step.

    A new sentence earns its adjacency to the last one placed (decoder 1), and its precedence terms with each
    one placed (decoder 2). Nothing looks ahead to the unplaced ones.
    """
    count = scores.sentence_count
    if count < 2:
        return list(range(count))
    links = scores.links()
    precedence = np.zeros((count, count)) if scores.precedence is None else scores.precedence
    # Every sentence that may open starts a prefix, even when there are more of them than `width`.
    added = np.flatnonzero(~unavailable(np.zeros((1, count), dtype=bool), rules)[0])
    prefixes = added[:, None]
    totals = links[-1, added]
    placed = np.eye(count, dtype=bool)[added]
    gains = precedence[added]  # [B,N]: each sentence's score for following all of each prefix
    for step in range(1, count):
        candidates = totals[:, None] + gains + links[added, :-1]
        if step == count - 1:
            candidates += links[:-1, -1]
        candidates[unavailable(placed, rules)] = -np.inf
        parents, added = np.divmod(best_candidates(candidates, width), count)
        totals = candidates[parents, added]
        prefixes = np.column_stack([prefixes[parents], added])
        placed = placed[parents]
        placed[np.arange(len(added)), added] = True
        gains = gains[parents] + precedence[added]
    return [int(index) for index in prefixes[0]]
