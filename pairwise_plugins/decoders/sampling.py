"""Where the sentences of a long paragraph are likely to stand, by Gibbs sampling.

Over many positions a pruned lattice keeps few distinct beginnings, and would seem sure of them.
"""

from collections.abc import Mapping

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.decoders.unpinned import Unpinned

# A step's work is chains times sentences. In a very long text, few positions are likely enough to matter.
_MOST_CHAINS, _LEAST_CHAINS, _WORK = 32, 4, 4000
_STEPS = 3000
_BURN_IN = 1000
# Close neighbours move only together, so runs of these lengths move in turn.
_RUN_LENGTHS = (1, 2, 1, 3, 1, 2, 4, 1, 5, 2, 7, 3, 10)


def sampled_marginals(margins: Floats, links: Floats, order: Indices, pins: Mapping[int, int]) -> Floats:
    """[N,N]: how often position p holds sentence i, in seeded chains that start from `order` [N].

    `margins` [N,N] and `links` [N+1,N+1] are those of `OrderScores`. A step takes a run out of each chain
    at a uniform position, and puts it back at a position drawn from its exact conditional distribution.
    With `pins`, that moves only the free sentences, and is a proposal for Metropolis and Hastings's rule.
    """
    free, visits = Unpinned(margins, links, pins) if pins else None, np.zeros((len(order), len(order)))
    if free is not None:
        margins, links, order = free.margins, free.links, free.part(order)
    count, rng = len(order), np.random.default_rng(0)
    width = min(max(_WORK // count, _LEAST_CHAINS), _MOST_CHAINS)
    orders, chains, positions = np.tile(order, (width, 1)), np.arange(width)[:, None], np.arange(count)
    boundary = np.full((width, 1), count)
    as_later = np.ascontiguousarray(margins.T)
    for step in range(_STEPS):
        length = min(_RUN_LENGTHS[step % len(_RUN_LENGTHS)], count - 1)
        starts, staying = rng.integers(count - length + 1, size=(width, 1)), positions[: count - length]
        run = orders[chains, starts + positions[:length]]
        rest = orders[chains, staying + length * (staying >= starts)]
        left, right = np.hstack([boundary, rest]), np.hstack([rest, boundary])
        scores = links[left, run[:, :1]] + links[run[:, -1:], right] - links[left, right]
        scores[:, 1:] += as_later[run].sum(axis=1)[chains, rest].cumsum(axis=1)
        cumulative = np.exp(scores - scores.max(axis=1, keepdims=True)).cumsum(axis=1)
        gaps = (cumulative > rng.random((width, 1)) * cumulative[:, -1:]).argmax(axis=1)[:, None]
        moved = np.empty_like(orders)
        moved[chains, staying + length * (staying >= gaps)] = rest
        moved[chains, gaps + positions[:length]] = run
        if free is not None:
            refused = free.remainder(orders) - free.remainder(moved) > rng.exponential(size=width)
            moved[refused] = orders[refused]
        orders = moved
        if step >= _BURN_IN and step % 10 == 0:
            np.add.at(visits, (np.arange(len(visits)), orders if free is None else free.whole(orders)), 1)
    marginals: Floats = visits / visits[0].sum()
    return marginals
