"""The papers' metrics for one paragraph.

`predicted` and `gold` are orders of the same items, and equal items are interchangeable. `places` is a
predicted order written as gold positions: `places[k]` is where the k-th predicted sentence belongs, so
[0, 1, 2] is perfect.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.errors import InputError


def gold_places(predicted: Sequence[Hashable], gold: Sequence[Hashable]) -> list[int]:
    """Where each predicted item stands in `gold`. Equal items are interchangeable, so they never cross."""
    remaining = _places_last_first(gold)
    places = [remaining[item].pop() for item in predicted if remaining[item]]
    if not len(places) == len(predicted) == len(gold):
        raise InputError("a predicted order must hold exactly the items of its gold order")
    return places


def accuracy(predicted: Sequence[Hashable], gold: Sequence[Hashable], window: int = 0) -> float:
    """The share of sentences at their gold position, or at most `window` places from it."""
    near = (item in gold[max(place - window, 0) : place + window + 1] for place, item in enumerate(predicted))
    return sum(near) / len(gold)


def common_subsequence(predicted: Sequence[Hashable], gold: Sequence[Hashable]) -> float:
    """The length of the longest common subsequence, as a share of the sentences."""
    places = _places_last_first(gold)
    ends: list[int] = []  # ends[k]: the earliest gold place at which a common subsequence of k + 1 can end
    for item in predicted:
        # Last first, so that one predicted sentence cannot match two of its copies.
        for place in places[item]:
            length = bisect_left(ends, place)
            ends[length : length + 1] = [place]
    return len(ends) / len(gold)


def kendall_tau(places: Sequence[int]) -> float:
    """1 - 2 inversions / (N(N-1)/2), from -1 to 1."""
    count = len(places)
    if count < 2:
        return 1.0
    inversions = int(np.triu(np.greater.outer(places, places)).sum())
    return 1 - 4 * inversions / (count * (count - 1))


def perfect_match(places: Sequence[int]) -> float:
    """1 if the whole order is right, else 0."""
    return float(list(places) == list(range(len(places))))


def pair_accuracy(probabilities: NDArray[np.float64], gold: Sequence[Hashable]) -> float:
    """The share of the N(N-1) ordered pairs that are classified rightly.

    `probabilities` [N,N] is P(i precedes j) for the sentences `gold`, which are in their true order. Copies
    of a sentence take their places in the order that the model prefers, and a pair of copies is always right.
    """
    count = len(gold)
    if count < 2:
        return 1.0
    preferred = np.argsort((probabilities.T - probabilities).sum(1), kind="stable")
    places = np.empty(count, dtype=np.intp)
    places[preferred] = gold_places([gold[index] for index in preferred], gold)
    kinds = [gold.index(sentence) for sentence in gold]
    right = ((probabilities > 0.5) == np.less.outer(places, places)) | np.equal.outer(kinds, kinds)
    return float((right.sum() - count) / (count * (count - 1)))


def rouge_s(edges: Iterable[tuple[int, int]], places: Mapping[int, int]) -> float:
    """The share of the N(N-1)/2 pairs with an edge that agrees with gold, given each node's gold place."""
    count = len(places)
    return sum(places[before] < places[after] for before, after in edges) / (count * (count - 1) // 2)


def _places_last_first(gold: Sequence[Hashable]) -> dict[Hashable, list[int]]:
    places: dict[Hashable, list[int]] = defaultdict(list)
    for place in reversed(range(len(gold))):
        places[gold[place]].append(place)
    return places
