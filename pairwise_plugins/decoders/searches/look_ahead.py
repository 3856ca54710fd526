"""A beam search that also scores each prefix against the sentences that it leaves unplaced."""

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.decoders.rules import Rules, unavailable
from pairwise_plugins.decoders.searches.pruning import best_candidates

_CANDIDATES_PER_SLOT = 4  # Merging removes many candidates, so more are drawn than the beam holds.
# By how much a soft maximum is sharper than the links' spread, and the rounds that it then needs. With
# nothing but links to go by, a sharper one foresees more.
_BALANCING, _BALANCING_ALONE = (4, 10), (8, 40)


def look_ahead_beam(margins: Floats, links: Floats, width: int, rules: Rules | None = None) -> Indices:
    """A good order [N], given `OrderScores.margins` [N,N] and `OrderScores.links` [N+1,N+1].

    Placing a sentence settles its pairs with every unplaced one, so they are charged at once. What a prefix
    can still earn then depends only on its set of sentences and its last one, and of the prefixes that
    share those only the best is kept.
    """
    count = len(margins)
    last_matters = bool(links[:-1, :-1].any())
    if last_matters:
        sharpness, rounds = _BALANCING if margins.any() else _BALANCING_ALONE
        centred = links - links.mean(axis=0)
        spread = float((centred - centred.mean(axis=1, keepdims=True)).std())
        links = balanced_links(links, spread / sharpness or 1.0, rounds)
    # A pair scores the mean of its two terms in any order, plus half its margin.
    halves = margins / 2
    if rules is not None:
        halves[rules.required | rules.required.T] = 0  # These terms are the same for every completion.

    prefixes = np.full((1, 1), count)  # Each begins with the boundary.
    placed_sets = [0]  # bit masks
    totals = np.zeros(1)
    gains = halves.sum(axis=1)[None]  # [B,N]: each sentence's lead over the unplaced; -inf once placed
    for step in range(count):
        candidates = totals[:, None] + gains + links[prefixes[:, -1], :-1]
        if step == count - 1:
            candidates += links[:-1, -1]
        if rules is not None:
            candidates[unavailable(np.isneginf(gains), rules)] = -np.inf
        parents, added = np.divmod(best_candidates(candidates, _CANDIDATES_PER_SLOT * width), count)

        rank_of_state: dict[tuple[int, int], int] = {}
        for rank, (parent, sentence) in enumerate(zip(parents.tolist(), added.tolist(), strict=True)):
            state = (placed_sets[parent] | 1 << sentence, sentence if last_matters else 0)
            rank_of_state.setdefault(state, rank)
            if len(rank_of_state) == width:
                break
        kept = list(rank_of_state.values())
        parents, added = parents[kept], added[kept]

        placed_sets = [placed_set for placed_set, _ in rank_of_state]
        totals = candidates[parents, added]
        prefixes = np.column_stack([prefixes[parents], added])
        gains = gains[parents] + halves[added]
        gains[np.arange(len(added)), added] = -np.inf
    return prefixes[0, 1:]


def balanced_links(links: Floats, temperature: float, rounds: int) -> Floats:
    """`links` [N+1,N+1], with each row and column lowered by a soft maximum (Sinkhorn's scaling, in logs).

    Every order enters and leaves each sentence once, so all totals shift alike. But a prefix now pays
    for taking a sentence that another one needed more as its neighbour.
    """
    balanced: Floats = (links - links.mean(axis=0)) / temperature
    np.fill_diagonal(balanced, -np.inf)
    for _ in range(rounds):
        for axis in (0, 1):
            balanced -= balanced.max(axis=axis, keepdims=True)
            balanced -= np.log(np.exp(balanced).sum(axis=axis, keepdims=True))
    return balanced * temperature
