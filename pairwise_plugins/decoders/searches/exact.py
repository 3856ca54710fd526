"""The best order, by dynamic programming over subsets of the sentences."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices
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


def exact_search(scores: OrderScores) -> list[int]:
    """An order with the highest total. Where totals tie, lower indices come first."""
    count = scores.sentence_count
    check_exact_size(count)
    if count < 2:
        return list(range(count))
    links = scores.links()
    precedence = np.zeros((count, count)) if scores.precedence is None else scores.precedence
    sentences = np.arange(count)
    bits = 1 << sentences

    # endings[i, subset]: the most that `subset` can earn as the end of the text, right after sentence i.
    # Without adjacency terms i does not matter, and one row serves for all.
    endings = np.full((1 if scores.adjacency is None else count, 1 << count), -np.inf)
    rows = np.zeros_like(sentences) if scores.adjacency is None else sentences
    endings[:, bits] = links[: len(endings), :-1] + links[:-1, -1]
    for block in _cached_blocks(count) if count <= _MAX_CACHED_SENTENCES else _blocks(count):
        # [N,S], by the sentence that leads the subset. Toggling a non-member gives a larger subset,
        # which still holds -inf, so no mask is needed.
        led_by = precedence @ block.members + endings[rows[:, None], block.toggled]
        if scores.adjacency is None:
            endings[0, block.subsets] = led_by.max(axis=0)
        else:
            endings[:, block.subsets] = (scores.adjacency.T[:, :, None] + led_by[:, None, :]).max(axis=0)

    order: list[int] = []
    unplaced, previous = (1 << count) - 1, count
    for _ in range(count - 1):
        is_unplaced = (unplaced & bits) != 0
        totals = links[previous, :-1] + precedence @ is_unplaced + endings[rows, unplaced ^ bits]
        previous = int(np.where(is_unplaced, totals, -np.inf).argmax())
        order.append(previous)
        unplaced ^= 1 << previous
    return [*order, unplaced.bit_length() - 1]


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
