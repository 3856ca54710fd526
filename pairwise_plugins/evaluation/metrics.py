"""The metrics of one paragraph, and the table that everything else reads them from.

`predicted` and `gold` are orders of the same items, and equal items are interchangeable.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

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


def kendall_tau(predicted: Sequence[Hashable], gold: Sequence[Hashable]) -> float:
    """1 - 2 inversions / (N(N-1)/2), from -1 to 1."""
    places, count = gold_places(predicted, gold), len(gold)
    if count < 2:
        return 1.0
    inversions = int(np.triu(np.greater.outer(places, places)).sum())
    return 1 - 4 * inversions / (count * (count - 1))


def exact_match(predicted: Sequence[Hashable], gold: Sequence[Hashable]) -> float:
    """1 if the whole order is right, else 0."""
    return float(list(predicted) == list(gold))


def pair_accuracy(probabilities: NDArray[np.float64], gold: Sequence[Hashable]) -> float:
    """The share of the N(N-1) ordered pairs that are classified correctly.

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


@dataclass(frozen=True)
class Metric:
    """How a metric is computed, averaged and shown.

    Attributes:
        name: Its key in reports.
        label: Its heading in tables.
        meaning: A line that explains it on a page.
        of_order: Its value for a predicted and a gold order; None if it needs more than those.
        weight: What a paragraph of N sentences counts in the average. At 0 it is left out.
        unit: "%" for a share, which is shown as a percentage; "" for a value that is shown as it is.
        direction: 1 if higher is better, -1 if lower is.
        main: Whether training logs it and experiments always keep it. Such a metric has weight 1.
        optional: Whether paragraphs that lack it are left out. Otherwise the average is then None.
        chance: Its expected value for a random order of N different sentences, if that is worth showing.
    """

    name: str
    label: str
    meaning: str
    of_order: Callable[[Sequence[Hashable], Sequence[Hashable]], float] | None = None
    weight: Callable[[int], int] = lambda count: 1
    unit: str = "%"
    direction: int = 1
    main: bool = False
    optional: bool = False
    chance: Callable[[int], float] | None = None

    @property
    def scale(self) -> int:
        """What a value is multiplied by, to be shown."""
        return 100 if self.unit else 1

    @property
    def limits(self) -> tuple[float, float]:
        """Its range: shares run from 0 to 1, and other values from -1."""
        return 0.0 if self.unit else -1.0, 1.0

    @property
    def worst(self) -> float:
        """The bad end of its range."""
        return max(self.limits) if self.direction < 0 else min(self.limits)

    def format(self, value: float) -> str:
        """`value` as the papers print it, without its unit."""
        return f"{self.scale * value:.{2 if self.unit else 3}f}"

    def format_interval(self, bounds: Iterable[float] | None) -> str:
        """An interval, if there is one, such as "0.410 to 0.480"."""
        return " to ".join(map(self.format, bounds or ()))


# Manku and Paul's: means over paragraphs, where one sentence alone is perfect.
_main = partial(Metric, main=True)
# B-TSort's: shares of all sentences, or all pairs, in the paragraphs of two sentences or more.
_micro = partial(Metric, weight=lambda count: count if count > 1 else 0)
_of_pairs = partial(Metric, weight=lambda count: count * (count - 1) // 2)
# Lapata's: means over the paragraphs that have one reference order or more, and two or more.
_of_references = partial(Metric, unit="", optional=True)
_TABLE = [
    _main(
        "accuracy",
        "Acc",
        "Sentences in their true place, as a mean over paragraphs",
        accuracy,
        chance=lambda count: 1 / count,
    ),
    _main(
        "tau",
        "tau",
        "Kendall's tau: 1 is the true order, 0 chance, -1 the reverse",
        kendall_tau,
        unit="",
        chance=lambda count: float(count == 1),
    ),
    _main(
        "pmr",
        "PMR",
        "Paragraphs that are an exact match",
        exact_match,
        chance=lambda count: 1 / math.factorial(count),
    ),
    _main("pair_accuracy", "P-Acc", "Pairs that the model classifies correctly, before any search"),
    _micro("sentence_accuracy", "Acc (micro)", "Sentences in their true place, as a share of all", accuracy),
    _of_pairs("rouge_s", "Rouge-S", "Pairs that the decoder's graph keeps in their true order"),
    _micro("lcs", "LCS", "Sentences in the longest subsequence that is in order", common_subsequence),
    _micro("window_1", "window 1", "Sentences within one place of their own", partial(accuracy, window=1)),
    _micro("window_2", "window 2", "Sentences within two places", partial(accuracy, window=2)),
    _micro("window_3", "window 3", "Sentences within three places", partial(accuracy, window=3)),
    _of_references("reference_tau", "ref. tau", "Mean tau with the reference orders, where there are any"),
    _of_references("reference_agreement", "agreement", "Mean tau of the reference orders with each other"),
]
#: Every metric by name, in the order of reports.
METRICS = {metric.name: metric for metric in _TABLE}
MAIN_METRICS = tuple(metric.name for metric in _TABLE if metric.main)
