"""The papers' metrics for one paragraph.

`places` is a predicted order written as gold positions: `places[k]` is where the k-th predicted sentence
belongs, so [0, 1, 2] is perfect. A paragraph of one sentence is perfect by every metric.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.errors import InputError


def gold_places(predicted: Sequence[Hashable], gold: Sequence[Hashable]) -> list[int]:
    """Where each predicted item stands in `gold`. Equal items are interchangeable, so they never cross."""
    remaining: dict[Hashable, list[int]] = defaultdict(list)
    for place in reversed(range(len(gold))):
        remaining[gold[place]].append(place)
    places = [remaining[item].pop() for item in predicted if remaining[item]]
    if not len(places) == len(predicted) == len(gold):
        raise InputError("a predicted order must hold exactly the items of its gold order")
    return places


def accuracy(places: Sequence[int]) -> float:
    """The share of sentences at their gold position."""
    return float(np.mean(np.asarray(places) == np.arange(len(places))))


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
