"""Greedy search: one sentence at a time, with no backtracking."""

from collections.abc import Sequence

import numpy as np

from pairwise_plugins.decoders.arrays import Indices
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.decoders.scores import OrderScores


def greedy_search(scores: OrderScores, rules: Rules | None = None) -> list[int]:
    """Each time, the sentence with the best link from the last one plus lead over the unplaced ones."""
    count = scores.sentence_count
    # A pair scores the mean of its two terms in any order, plus half its margin.
    halves, links = scores.margins() / 2, scores.links()
    leads = halves.sum(axis=1)
    waiting = np.zeros(count, dtype=np.intp) if rules is None else rules.required.sum(axis=0)
    order = [count]
    for _ in range(count):
        blocked = waiting > 0
        if rules is not None and rules.pins:
            blocked |= rules.untimely(np.isneginf(leads)[None])[0]
        leader = int(np.where(blocked, -np.inf, leads + links[order[-1], :-1]).argmax())
        order.append(leader)
        leads -= halves[:, leader]
        leads[leader] = -np.inf
        if rules is not None:
            waiting -= rules.required[leader]
    return order[1:]


def repaired(order: Sequence[int] | Indices, rules: Rules) -> list[int]:
    """`order` [N], changed to obey `rules`: each position takes its first sentence that may stand there."""
    ranks = np.argsort(order)
    return greedy_search(OrderScores(precedence=ranks[:, None] < ranks), rules)
