"""Constraints as the searches take them. Every prefix that they allow can be completed."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.decoders.arrays import Flags, Floats, Indices
from pairwise_plugins.decoders.scores import OrderScores


class Rules:
    """Which sentences must precede which, and which must stand at a given position.

    required [N,N]: true where i must come somewhere before j; transitive, with no cycle
    pins:           the position of each pinned sentence

    An order is a schedule of unit jobs with release times and deadlines, so counting decides what can be met.
    """

    def __init__(self, required: Flags, pins: Mapping[int, int] | None = None) -> None:
        self.required, self.pins = required, dict(pins or {})

    def allow(self, order: Sequence[int] | Indices) -> bool:
        """Whether `order` [N] meets every constraint."""
        indices = np.asarray(order, dtype=np.intp)
        is_in_place = all(indices[position] == sentence for sentence, position in self.pins.items())
        return is_in_place and not np.tril(self.required[np.ix_(indices, indices)]).any()

    def can_be_met(self) -> bool:
        """Whether no stretch of positions has to hold more sentences than it has room for."""
        earliest, latest = self._windows
        if (earliest > latest).any():
            return False
        inside = np.zeros(self.required.shape, dtype=np.intp)  # [first position, last position]
        np.add.at(inside, (earliest, latest), 1)
        inside, positions = inside[::-1].cumsum(axis=0)[::-1].cumsum(axis=1), np.arange(len(inside))
        return not np.triu(inside > positions - positions[:, None] + 1).any()

    def waiting(self, placed: Flags) -> Flags:
        """[B,N]: the sentences that an unplaced one must precede, after each prefix's `placed` [B,N]."""
        if self._as_floats is None:
            return np.zeros_like(placed)
        return (~placed).astype(np.float32) @ self._as_floats > 0

    def untimely(self, placed: Flags) -> Flags:
        """[B,N]: the sentences that cannot come next if the pins are to hold. Prefixes have one length."""
        (earliest, latest), position = self._windows, int(placed[0].sum())
        by_deadline = latest.argsort()
        deadlines, due = latest[by_deadline], (~placed[:, by_deadline]).cumsum(axis=1)
        # If the sentences that are due by a deadline fill all the room up to it, one of them must be next.
        is_full = (due > 0) & (due == deadlines - position + 1)
        limits = np.where(is_full, deadlines, len(latest)).min(axis=1, keepdims=True)
        untimely: Flags = (earliest > position) | (latest > limits)
        return untimely

    @cached_property
    def _as_floats(self) -> NDArray[np.float32] | None:
        # A product of floats runs in BLAS, and one of booleans does not.
        return self.required.astype(np.float32) if self.required.any() else None

    @cached_property
    def _windows(self) -> tuple[Indices, Indices]:
        """Bounds [N] on each sentence's position, which rise strictly along every chain of `required`."""
        required, count = self.required, len(self.required)
        earliest, latest = np.zeros(count, dtype=np.intp), np.full(count, count - 1)
        earliest[list(self.pins)] = latest[list(self.pins)] = list(self.pins.values())
        topological = required.sum(axis=0).argsort()
        for one, other in zip(topological, topological[::-1], strict=True):
            earliest[one] = (earliest[required[:, one]] + 1).max(initial=earliest[one])
            latest[other] = (latest[required[other]] - 1).min(initial=latest[other])
        return earliest, latest


def unavailable(placed: Flags, rules: Rules | None) -> Flags:
    """[B,N]: the sentences that cannot come next after each prefix's `placed` [B,N]."""
    if rules is None:
        return placed
    blocked = placed | rules.waiting(placed)
    return blocked | rules.untimely(placed) if rules.pins else blocked


def penalised(scores: OrderScores, rules: Rules | None) -> OrderScores:
    """`scores`, with each broken pair of `required` penalised by more than any total. Pins are ignored."""
    if rules is None:
        return scores
    precedence: Floats = np.zeros(rules.required.shape) if scores.precedence is None else scores.precedence
    spread = np.abs(scores.margins()).sum() + 2 * np.abs(scores.links()).max(axis=1).sum()
    return OrderScores(
        precedence - (spread or 1) * 2 * rules.required.T, scores.adjacency, scores.first, scores.last
    )
