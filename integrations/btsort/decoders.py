"""Decoders that sort the constraint graph. They differ in the edges that they drop to break its cycles."""

from collections.abc import Iterator

import numpy as np

from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.greedy import repaired
from pairwise_plugins.integrations.btsort.graph import GraphDecoder, pair_edges


class Topological(GraphDecoder):
    """B-TSort's depth-first sort: an edge back into the current path is dropped, whatever its confidence."""

    def decode(self, probabilities: Floats) -> list[int]:
        count = len(probabilities)
        before, after, _ = pair_edges(probabilities)
        # Node N leads to every sentence, so that one search from it tries the roots 0, 1, 2, ... in turn.
        leads_to = np.zeros((count + 1, count), dtype=bool)
        leads_to[before, after] = leads_to[count] = True
        unvisited = np.ones(count, dtype=bool)
        path, finished = [count], list[int]()
        while len(finished) < count:
            successors = np.flatnonzero(leads_to[path[-1]] & unvisited)
            if len(successors):
                path.append(int(successors[0]))
                unvisited[path[-1]] = False
            else:
                finished.append(path.pop())
        return finished[::-1]


class WeightedTopological(GraphDecoder):
    """A topological sort that drops only edges that are the least confident of a cycle (ranked pairs)."""

    takes_constraints = True

    def search(self, scores: OrderScores, rules: Rules | None = None) -> list[int]:
        self.check_terms(scores)
        assert scores.precedence is not None
        if rules is None:
            return self.decode(scores.precedence)
        # More confident than any probability, these edges are kept first; they have no cycle, so all stay.
        order = self.decode(np.where(rules.required, 3.0, scores.precedence))
        # The graph knows nothing of positions, so its order is laid around the pins.
        return repaired(order, rules) if rules.pins else order

    def decode(self, probabilities: Floats) -> list[int]:
        count = len(probabilities)
        before, after, margins = pair_edges(probabilities)
        ranking = np.argsort(-margins, kind="stable")
        # Bit masks of what the edges kept so far put at or after each sentence, and at or before it.
        later = [1 << node for node in range(count)]
        earlier = list(later)
        for first, second in zip(before[ranking].tolist(), after[ranking].tolist(), strict=True):
            if (later[first] | earlier[first]) >> second & 1:
                continue  # Earlier edges imply this one, or it would close a cycle.
            heads, tails = earlier[first] & ~earlier[second], later[second] & ~later[first]
            for node in _members(heads):
                later[node] |= tails
            for node in _members(tails):
                earlier[node] |= heads
        return sorted(range(count), key=lambda node: earlier[node].bit_count())


def _members(mask: int) -> Iterator[int]:
    while mask:
        node = mask.bit_length() - 1
        mask ^= 1 << node
        yield node
