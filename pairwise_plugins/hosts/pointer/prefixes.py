"""What a pointer model provides, and the partial orders that it extends.

S counts prefixes of an order: the steps of one order in training, and the hypotheses of one step in a beam.
"""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

# Prefixes are scored in groups whose features [B,S,N,H] have at most this many numbers.
_FEATURES_PER_GROUP = 2**22

#: What a pointer keeps of each prefix: tensors [B,S,...] of fixed shapes, such as an LSTM's state [B,S,H].
State = tuple[Tensor, ...]


class Pointer(Protocol):
    """A model of the next sentence. `memory` is whatever it has computed from the B paragraphs."""

    def start(self, memory: Any) -> State:
        """The state of the empty prefix, with S = 1."""

    def advance(self, memory: Any, state: State, slots: Tensor) -> State:
        """The state after each prefix has been extended by its one of `slots` [B,S]."""

    def next_logits(self, memory: Any, state: State, unplaced: Tensor) -> Tensor:
        """Each slot's score as the next [B,S,N]. Only those of the `unplaced` [B,S,N] sentences count."""


class Prefixes(NamedTuple):
    """S prefixes for each paragraph of `mask` [B,N], with their `placed` slots [B,S,N]."""

    pointer: Pointer
    memory: Any
    mask: Tensor
    state: State
    placed: Tensor

    def extended(self, parents: Tensor, slots: Tensor) -> "Prefixes":
        """The prefixes `parents` [B,S], each followed by its one of `slots` [B,S]."""
        state = self.pointer.advance(self.memory, tuple(select(part, parents) for part in self.state), slots)
        placed = select(self.placed, parents).scatter(2, slots[:, :, None], True)
        return self._replace(state=state, placed=placed)

    def log_probabilities(self) -> Tensor:
        """log P(slot comes next) [B,S,N] in float32, and minus infinity where it cannot.

        A finished paragraph goes on through its padding, in order and at no cost.
        """
        free = ~self.placed
        unplaced = self.mask[:, None] & free
        size = _FEATURES_PER_GROUP // (self.mask.numel() * max(part.shape[-1] for part in self.state))
        groups = zip(*(part.split(max(size, 1), 1) for part in (unplaced, *self.state)), strict=True)
        logits = [self.pointer.next_logits(self.memory, group[1:], group[0]) for group in groups]
        allowed = unplaced | (free & (free.cumsum(-1) == 1))
        return torch.cat(logits, dim=1).float().masked_fill(~allowed, -torch.inf).log_softmax(-1)


def empty_prefixes(pointer: Pointer, memory: Any, mask: Tensor) -> Prefixes:
    """Where a search starts, for paragraphs that have sentences where `mask` [B,N] is true."""
    return Prefixes(pointer, memory, mask, pointer.start(memory), torch.zeros_like(mask)[:, None])


def teacher_forced(pointer: Pointer, memory: Any, mask: Tensor, orders: Tensor) -> Tensor:
    """log P(slot | the first t of `orders`) as [B,t,N]. Each of `orders` [B,N] ends with its padding."""
    states = [pointer.start(memory)]
    for slots in orders.split(1, dim=1)[:-1]:
        states.append(pointer.advance(memory, states[-1], slots))
    state = tuple(torch.cat(parts, dim=1) for parts in zip(*states, strict=True))
    placed = orders.argsort(1)[:, None, :] < torch.arange(len(states), device=orders.device)[:, None]
    return Prefixes(pointer, memory, mask, state, placed).log_probabilities()


def select(table: Tensor, indices: Tensor) -> Tensor:
    """Each paragraph's own rows: `table` [B,N,...] at `indices` [B,S] -> [B,S,...]."""
    return table[torch.arange(len(table), device=table.device)[:, None], indices]
