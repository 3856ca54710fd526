"""Sums and maxima over orders, through a layered graph of their prefixes.

Prefixes with the same future share a state, which makes a full sweep the dynamic programme over subsets.
Where a layer outgrows its budget, edges are sampled by Fearnhead and Clifford's rule: heavy ones all stay,
and a light one that is drawn stands for those that are not. Sums over orders then remain unbiased.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from pairwise_plugins.decoders.arrays import Flags, Floats, Indices
from pairwise_plugins.decoders.rules import Rules, unavailable
from pairwise_plugins.decoders.searches.pruning import best_candidates

_SEED = 0
_SPARE_WIDTH = 1000


class Walk(Protocol):
    """Log-weights of orders, a sentence at a time; the methods are those of `Stepper`."""

    count: int
    #: What of a prefix its future depends on: the set of its sentences, also its last one, or all of it.
    remembers: Literal["set", "last", "all"]

    def start(self) -> Any: ...

    def next_scores(self, state: Any) -> Floats: ...

    def advance(self, state: Any, parents: Indices, added: Indices) -> Any: ...


class _Layer(NamedTuple):
    """The E edges that fill one position, sorted by parent. Every field is [E]."""

    parents: Indices
    added: Indices
    children: Indices
    scores: Floats
    weights: Floats  # the score, raised to make up for the edges that were not drawn
    arrivals: Floats  # the weight, plus that of all ways to the parent


class Lattice:
    """The orders that obey `rules`, within `budget` edges a position.

    The order `keep` [N] is always among them. Without `sample`, pruning is a beam's, and sums fall short.
    """

    def __init__(
        self, walk: Walk, rules: Rules | None, budget: int, *, keep: Indices | None, sample: bool
    ) -> None:
        count = walk.count
        #: Whether no order was left out.
        self.complete = True
        #: The log-weight of `keep`.
        self.kept_score = 0.0
        self._layers: list[_Layer] = []
        self._sizes = [1]
        rng = np.random.default_rng(_SEED)
        marks = _marks(count, rng)
        state, placed = walk.start(), np.zeros((1, count), dtype=bool)
        totals, keys, kept_state = np.zeros(1), np.zeros(1, dtype=np.uint64), 0
        for position in range(count):
            scores = np.where(unavailable(placed, rules), -np.inf, walk.next_scores(state))
            candidates = (totals[:, None] + scores).ravel()
            kept_edge = None if keep is None else kept_state * count + keep[position]
            edges, boosts = np.flatnonzero(candidates > -np.inf), np.zeros(1)
            if len(edges) > budget:
                self.complete = False
                chosen, boosts = _prune(
                    candidates[edges], budget, edges == kept_edge, rng if sample else None
                )
                edges = edges[chosen]
            parents, added = np.divmod(edges, count)
            sets = keys[parents] ^ marks[0, added]
            if walk.remembers == "all":
                samples = children = np.arange(len(edges))
            else:
                futures = sets ^ marks[1, added] if walk.remembers == "last" else sets
                _, samples, children = np.unique(futures, return_index=True, return_inverse=True)
            own, arrivals = scores[parents, added], candidates[edges] + boosts
            self._layers.append(_Layer(parents, added, children, own, own + boosts, arrivals))
            self._sizes.append(len(samples))
            if kept_edge is not None:
                at = np.searchsorted(edges, kept_edge)
                kept_state = int(children[at])
                self.kept_score += float(own[at])
            totals = _gather(np.logaddexp if sample else np.maximum, arrivals, children, len(samples))
            if position + 1 < count:
                parents, added, keys = parents[samples], added[samples], sets[samples]
                state, placed = walk.advance(state, parents, added), placed[parents]
                placed[np.arange(len(added)), added] = True
        #: The logarithm of the sum of all orders' weights, given `sample`.
        self.log_partition = float(np.logaddexp.reduce(totals))

    def marginals(self) -> Floats:
        """[N,N]: the probability that position p holds sentence i, given `sample`."""
        count = len(self._layers)
        table, futures = np.empty((count, count)), np.zeros(self._sizes[-1])
        for position, layer in reversed(list(enumerate(self._layers))):
            ahead = futures[layer.children]
            table[position] = np.bincount(
                layer.added, np.exp(layer.arrivals + ahead - self.log_partition), count
            )
            futures = _gather(np.logaddexp, layer.weights + ahead, layer.parents, self._sizes[position])
        return table

    def best(self, count: int, texts: Indices | None = None) -> tuple[Indices, Floats]:
        """The K heaviest orders [K,N], up to `count`, and their log-weights [K], heaviest first.

        Given `texts` [N], one order stands for all that read alike, and has the sum of their weights.
        """
        futures = [np.zeros(self._sizes[-1])]
        for layer, size in zip(self._layers[::-1], self._sizes[-2::-1], strict=True):
            futures.append(
                _gather(np.maximum, layer.scores + futures[-1][layer.children], layer.parents, size)
            )
        # Each prefix is ranked by its best completion, so a beam of `count` cannot lose a wanted order.
        # That ranking is only approximate for a sum over orders, so the beam is wider.
        width, readings = count if texts is None else 4 * count + _SPARE_WIDTH, np.zeros(1, dtype=np.intp)
        prefixes, states, totals = np.zeros((1, 0), dtype=np.intp), np.zeros(1, dtype=np.intp), np.zeros(1)
        for layer, ahead in zip(self._layers, futures[-2::-1], strict=True):
            starts, stops = np.searchsorted(layer.parents, [states, states + 1])
            owners = np.repeat(np.arange(len(states)), stops - starts)
            edges = np.arange(len(owners)) + (stops - (stops - starts).cumsum())[owners]
            totals = totals[owners] + layer.scores[edges]
            readings = readings[owners]
            if texts is not None:
                extended = readings * len(texts) + texts[layer.added[edges]]
                _, readings = np.unique(extended, return_inverse=True)
                is_last = layer is self._layers[-1]
                keys = readings if is_last else readings * len(ahead) + layer.children[edges]
                _, firsts, alike = np.unique(keys, return_index=True, return_inverse=True)
                totals = _gather(np.logaddexp, totals, alike, len(firsts))
                owners, edges, readings = owners[firsts], edges[firsts], readings[firsts]
            chosen = best_candidates(totals + ahead[layer.children[edges]], width)
            prefixes = np.column_stack([prefixes[owners[chosen]], layer.added[edges[chosen]]])
            states, totals, readings = layer.children[edges[chosen]], totals[chosen], readings[chosen]
        return prefixes[:count], totals[:count]


class RestrictedWalk:
    """The orders of `walk` in which position p holds a sentence i with `allowed[p, i]`, [N,N]."""

    def __init__(self, walk: Walk, allowed: Flags) -> None:
        self.count, self.remembers = walk.count, walk.remembers
        self._walk, self._allowed = walk, allowed

    def start(self) -> tuple[Any, int]:
        return self._walk.start(), 0

    def next_scores(self, state: tuple[Any, int]) -> Floats:
        return np.where(self._allowed[state[1]], self._walk.next_scores(state[0]), -np.inf)

    def advance(self, state: tuple[Any, int], parents: Indices, added: Indices) -> tuple[Any, int]:
        return self._walk.advance(state[0], parents, added), state[1] + 1


def path_scores(walk: Walk, orders: Sequence[Indices]) -> Floats:
    """The log-weight [M] of each of `orders` [M,N]."""
    table, rows = np.array(orders), np.arange(len(orders))
    state, parents, totals = walk.start(), np.zeros_like(rows), np.zeros(len(orders))
    for position in range(walk.count):
        totals += walk.next_scores(state)[parents, table[:, position]]
        if position + 1 < walk.count:
            state, parents = walk.advance(state, parents, table[:, position]), rows
    return totals


def _marks(count: int, rng: np.random.Generator) -> Any:
    """[2,N] words whose exclusive or names a set and a last sentence: bits while they fit, else a hash."""
    if count > 56:
        return rng.integers(2**64, size=(2, count), dtype=np.uint64)
    numbers = np.arange(count, dtype=np.uint64)
    return np.stack([np.uint64(1) << numbers, numbers << np.uint64(56)])


def _gather(combine: np.ufunc, values: Floats, targets: Indices, size: int) -> Floats:
    totals = np.full(size, -np.inf)
    combine.at(totals, targets, values)
    return totals


def _prune(
    log_weights: Floats, budget: int, forced: Flags, rng: np.random.Generator | None
) -> tuple[Indices, Floats]:
    """About `budget` rising indices into `log_weights` [E], and minus the log of each one's chance."""
    # With the forced edge set aside, exactly `budget` others are chosen and their total weight is kept.
    log_weights = np.where(forced, -np.inf, log_weights)
    top = best_candidates(log_weights, budget)
    weights = np.exp(log_weights - log_weights[top[0]])
    light = weights.copy()
    light[top] = 0
    # The threshold at which the chances min(1, weight / threshold) sum to the budget.
    thresholds = (light.sum() + weights[top][::-1].cumsum()[::-1]) / np.arange(budget, 0, -1)
    below = np.flatnonzero(weights[top] < thresholds)
    chosen = forced.copy()
    if rng is None or not len(below):
        chosen[top] = True
        return np.flatnonzero(chosen), np.zeros(1)
    chosen[top[: below[0]]] = True
    chances = np.where(chosen, 0, np.minimum(weights, thresholds[below[0]]) / thresholds[below[0]])
    # Draws are evenly spaced. Unshuffled, edges of like weight would give every parent the same child.
    shuffled = rng.permutation(len(chances))
    drawn = shuffled[np.diff(np.floor(chances[shuffled].cumsum() + rng.random()), prepend=0) > 0]
    indices = np.union1d(np.flatnonzero(chosen), drawn)
    return indices, -np.log(np.where(chosen, 1, chances)[indices])
