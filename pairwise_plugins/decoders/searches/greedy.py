"""Greedy search: one sentence at a time, with no backtracking."""

import numpy as np

from pairwise_plugins.decoders.arrays import Flags
from pairwise_plugins.decoders.scores import OrderScores


def greedy_search(scores: OrderScores, required: Flags | None = None) -> list[int]:
    """Each time, the sentence with the best link from the last one plus lead over the unplaced ones."""
    count = scores.sentence_count
    # A pair earns the mean of its two terms in any order, and half its margin on top.
    halves, links = scores.margins() / 2, scores.links()
    leads = halves.sum(axis=1)
    waiting = np.zeros(count, dtype=np.intp) if required is None else required.sum(axis=0)
    order = [count]
    for _ in range(count):
        leader = int(np.where(waiting > 0, -np.inf, leads + links[order[-1], :-1]).argmax())
        order.append(leader)
        leads -= halves[:, leader]
        leads[leader] = -np.inf
        if required is not None:
            waiting -= required[leader]
    return order[1:]
