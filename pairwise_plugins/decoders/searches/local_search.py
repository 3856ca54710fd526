"""Improving an order by moving short runs of sentences."""

from collections.abc import Callable, Mapping

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.decoders.searches.pruning import best_candidates
from pairwise_plugins.decoders.unpinned import Unpinned

_LONGEST_RUN = 8
_MAX_SWEEPS = 30  # Bounds the time on a matrix of pure noise, where small gains never run out.
_SHORTLIST = 32
_Remainder = Callable[[Indices], Floats]


def improve_around_pins(order: Indices, margins: Floats, links: Floats, pins: Mapping[int, int]) -> Indices:
    """`improve_order` for an `order` [N] that keeps `pins`. Only the other sentences move."""
    free = Unpinned(margins, links, pins)
    if len(free.margins) < 2:
        return order
    best = improve_order(free.part(order), free.margins, free.links, free.remainder)
    whole: Indices = free.whole(best[None])[0]
    return whole


def improve_order(
    order: Indices, margins: Floats, links: Floats, remainder: _Remainder | None = None
) -> Indices:
    """Move runs of `order` [N] to their best places until no move gains. The total never falls.

    `margins` [N,N] and `links` [N+1,N+1] are those of `OrderScores`. `remainder` gives a further score [K]
    for orders [K,N].
    """
    count = len(order)
    route = np.concatenate([[count], order, [count]])
    has_links = bool(links.any())
    # Rounding error must not count as a gain, or the search would cycle among tied orders.
    least_gain = 1e-12 * count * max(np.abs(margins).max(), np.abs(links).max())
    gaps = np.arange(count + 1)
    lengths = np.arange(1, _LONGEST_RUN + 1)[:, None]
    for _ in range(_MAX_SWEEPS):
        moved = False
        for start in range(count):
            longest = min(_LONGEST_RUN, count - start)
            gains = _precedence_gains(route[1:-1], start, longest, margins)
            if has_links:
                gains += _link_gains(route, start, longest, links)
            # The gaps in and beside a run are not places to move it to.
            near = slice(start, start + longest + 1)
            gains[:, near][gaps[near] <= start + lengths[:longest]] = -np.inf
            if remainder is not None:
                gains = _with_remainder(gains, route[1:-1], start, remainder)
            row, gap = divmod(int(gains.argmax()), count + 1)
            if gains[row, gap] > least_gain:
                _move(route[1:-1], start, start + row + 1, gap)
                moved = True
        if not moved:
            break
    return route[1:-1]


def _with_remainder(gains: Floats, order: Indices, start: int, remainder: _Remainder) -> Floats:
    """[L,N+1]: the whole gain of the most promising moves in `gains` [L,N+1], and 0 for the others."""
    rows, gaps = np.divmod(best_candidates(gains, _SHORTLIST), len(order) + 1)
    orders = np.tile(order, (len(rows) + 1, 1))
    for moved, row, gap in zip(orders[1:], rows.tolist(), gaps.tolist(), strict=True):
        _move(moved, start, start + row + 1, gap)
    extra, whole = remainder(orders), np.zeros_like(gains)
    whole[rows, gaps] = gains[rows, gaps] + extra[1:] - extra[0]
    return whole


def _precedence_gains(order: Indices, start: int, longest: int, margins: Floats) -> Floats:
    """[L,N+1]: the gain in moving the run of 1 to L sentences at `start` to just before each position."""
    run_margins = margins[order[start : start + longest]].take(order, axis=1).cumsum(axis=0)
    lost = np.zeros((longest, len(order) + 1))
    run_margins.cumsum(axis=1, out=lost[:, 1:])
    return lost[:, start, None] - lost


def _link_gains(route: Indices, start: int, longest: int, links: Floats) -> Floats:
    """[L,N+1]: the same for the links, where `route` [N+2] is the order with the boundary at both ends."""
    left, right = route[:-1], route[1:]  # the two sides of each gap
    current = links[left, right]
    ends = slice(start + 1, start + longest + 1)  # the gap after each run
    taken_out = links[left[start], right[ends]] - current[start] - current[ends]
    put_in = links[left[ends]].take(right, axis=1) + (links[left, right[start]] - current)
    gains: Floats = taken_out[:, None] + put_in
    return gains


def _move(order: Indices, start: int, stop: int, gap: int) -> None:
    """Move `order[start:stop]`, in place, to just before what is now at position `gap`."""
    low, middle, high = (gap, start, stop) if gap < start else (start, stop, gap)
    order[low:high] = np.concatenate([order[middle:high], order[low:middle]])
