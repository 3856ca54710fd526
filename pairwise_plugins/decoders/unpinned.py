"""The sentences that pins leave free, as a paragraph of their own, in which any move keeps the pins."""

from collections.abc import Mapping

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices


class Unpinned:
    """The F free sentences, numbered from 0, given `OrderScores.margins` [N,N] and `links` [N+1,N+1].

    An order of them scores by `margins` [F,F] and `links` [F+1,F+1], plus its `remainder`.
    """

    def __init__(self, margins: Floats, links: Floats, pins: Mapping[int, int]) -> None:
        count, pinned, held = len(margins), list(pins), list(pins.values())
        self._free, self._open = (np.delete(np.arange(count), taken) for taken in (pinned, held))
        self._frame, self._links = np.zeros(count, dtype=np.intp), links
        self._frame[held] = pinned
        ends = np.append(self._free, count)
        self.margins, self.links = margins[np.ix_(self._free, self._free)], links[np.ix_(ends, ends)]
        # [F,F]: a sentence's score at each open position from the pinned ones that follow it.
        self._leads = margins[self._free][:, pinned] @ (np.array(held)[:, None] > self._open)

    def part(self, order: Indices) -> Indices:
        """[F]: the free sentences of an `order` [N] that keeps the pins."""
        return np.searchsorted(self._free, order[self._open])

    def whole(self, orders: Indices) -> Indices:
        """[K,N]: `orders` [K,F] with the pinned sentences put in."""
        filled = np.tile(self._frame, (len(orders), 1))
        filled[:, self._open] = self._free[orders]
        return filled

    def remainder(self, orders: Indices) -> Floats:
        """[K]: what the pinned sentences add to the totals of `orders` [K,F], up to a constant."""
        leads: Floats = self._leads[orders, np.arange(len(self._free))].sum(axis=1)
        return leads + _linked(self.whole(orders), self._links) - _linked(orders, self.links)


def _linked(orders: Indices, links: Floats) -> Floats:
    inner = links[orders[:, :-1], orders[:, 1:]].sum(axis=1)
    totals: Floats = links[-1, orders[:, 0]] + inner + links[orders[:, -1], -1]
    return totals
