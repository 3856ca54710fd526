"""The best order, by dynamic programming over subsets of the sentences."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.decoders.rules import Rules, penalised
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import InputError

MAX_SENTENCES = 20
_MAX_CACHED_SENTENCES = 12
_BLOCK_SIZE = 512  # Subsets a step: the [N,N,S] intermediate then stays near the size of a CPU cache.


class _Block(NamedTuple):
    """S subsets with equally many members, each written as a bit mask."""

    subsets: Indices  # [S]
    members: Floats  # [N,S]: 1 where the sentence is in the subset
    toggled: Indices  # [N,S]: the subset with that sentence's bit flipped


def check_exact_size(sentence_count: int) -> None:
    """Refuse a paragraph with too many subsets to go through."""
    if sentence_count > MAX_SENTENCES:
        raise InputError(
            f"exact decoding takes at most {MAX_SENTENCES} sentences, not {sentence_count}, "
            "because its cost doubles with each one; use the decoder 'auto'"
        )


def exact_search(scores: OrderScores, rules: Rules | None = None) -> list[int]:
    """An order with the highest total. Where totals tie, lower indices come first."""
    return exact_searches([penalised(scores, rules)], rules.pins if rules else None)[0]


def exact_searches(batch: Sequence[OrderScores], pins: Mapping[int, int] | None = None) -> list[list[int]]:
    """`exact_search` for B paragraphs of N sentences each. No order depends on the other paragraphs."""
    count = batch[0].sentence_count
    check_exact_size(count)
    if count < 2:
        return [list(range(count)) for _ in batch]
    links, nothing = np.array([scores.links() for scores in batch]), np.zeros((count, count))
    precedence = np.array([nothing if one.precedence is None else one.precedence for one in batch])
    has_adjacency = any(scores.adjacency is not None for scores in batch)
    sentences, paragraphs = np.arange(count), np.arange(len(batch))
    bits = 1 << sentences

    # endings[i, subset, b]: the best score of `subset` as the end of the text, right after sentence i.
    # Without adjacency terms i does not matter, and one row serves for all.
    endings = np.full((count if has_adjacency else 1, 1 << count, len(batch)), -np.inf)
    rows = sentences if has_adjacency else np.zeros_like(sentences)
    endings[:, bits] = (links[:, : len(endings), :-1] + links[:, None, :-1, -1]).transpose(1, 2, 0)
    holders = {position: sentence for sentence, position in (pins or {}).items()}
    if count - 1 in holders:
        endings[:, np.delete(bits, holders[count - 1])] = -np.inf
    into = np.ascontiguousarray(links[:, :-1, :-1].T)[:, :, None]  # [j,i,1,B]: from i to j
    for block in _cached_blocks(count) if count <= _MAX_CACHED_SENTENCES else _blocks(count):
        # [N,S,B], by the sentence that leads the subset. Toggling a non-member gives a larger subset,
        # which still holds -inf, so no mask is needed.
        led_by = endings[rows[:, None], block.toggled]
        led_by += (precedence @ block.members).transpose(1, 2, 0)
        if holders and (position := count - int(block.subsets[0]).bit_count()) in holders:
            led_by[sentences != holders[position]] = -np.inf
        endings[:, block.subsets] = (into + led_by[:, None] if has_adjacency else led_by[:, None]).max(axis=0)

    orders = np.empty((count, len(batch)), dtype=np.intp)
    unplaced, previous = np.full((len(batch), 1), (1 << count) - 1), np.full(len(batch), count)
    for position in range(count - 1):
        is_unplaced = (unplaced & bits) != 0
        totals = links[paragraphs, previous, :-1] + (precedence @ is_unplaced[..., None])[..., 0]
        totals += endings[rows, unplaced ^ bits, paragraphs[:, None]]
        if position in holders:
            is_unplaced = is_unplaced & (sentences == holders[position])
        previous = orders[position] = np.where(is_unplaced, totals, -np.inf).argmax(axis=1)
        unplaced ^= bits[previous, None]
    orders[-1] = (unplaced & bits).argmax(axis=1)
    found: list[list[int]] = orders.T.tolist()
    return found


def _blocks(count: int) -> Iterator[_Block]:
    """Every subset of 2 to N-1 sentences, smaller ones first."""
    bits = 1 << np.arange(count)[:, None]
    sizes = np.zeros(1, dtype=np.uint8)
    for _ in range(count):
        sizes = np.concatenate([sizes, sizes + 1])
    for size in range(2, count):
        layer = np.flatnonzero(sizes == size)
        for start in range(0, len(layer), _BLOCK_SIZE):
            subsets = layer[start : start + _BLOCK_SIZE]
            yield _Block(subsets, ((subsets & bits) != 0).astype(np.float64), subsets ^ bits)


@functools.cache
def _cached_blocks(count: int) -> tuple[_Block, ...]:
    """For short paragraphs, listing the subsets costs as much as searching them."""
    return tuple(_blocks(count))
