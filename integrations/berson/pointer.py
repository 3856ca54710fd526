"""The relational pointer decoder of BERSON, as a `Pointer`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pairwise_plugins.encoders.base import mask_of_pairs
from pairwise_plugins.hosts.pointer.prefixes import State, select, teacher_forced

# Placeholder for the last slots of a prefix that is too short to have them.
_NO_SLOT = -1


class Memory(NamedTuple):
    """All that depends on the paragraph alone. In each table, entry [b,m,k] is what m adds to candidate k.

    mask:           [B,N], true at real sentences
    sentences:      [B,N,H], which the LSTM reads as they are placed
    paragraph:      [B,H], the LSTM's first hidden state
    keys:           [B,N,H]
    as_last:        [B,N,N,H], if m was placed last
    as_second_last: [B,N,N,H], if m was placed before that
    as_unplaced:    [B,N,N,H], while m is still to be placed
    """

    mask: Tensor
    sentences: Tensor
    paragraph: Tensor
    keys: Tensor
    as_last: Tensor
    as_second_last: Tensor
    as_unplaced: Tensor


class PointerDecoder(nn.Module):
    """Scores a candidate by an LSTM over the prefix and its relations to placed and unplaced sentences."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTMCell(size, size)
        self.query = nn.Linear(size, size)
        self.key = nn.Linear(2 * size, size)
        # Four blocks side by side: last, second last, towards the unplaced, and from the unplaced.
        self.relations = nn.Linear(4 * (size + 2), size, bias=False)
        # A bias here would cancel in the softmax.
        self.score = nn.Linear(size, 1, bias=False)

    def remember(
        self, sentences: Tensor, in_context: Tensor, pairs: Tensor, logits: Tensor, mask: Tensor
    ) -> Memory:
        """Prepare from `sentences` and `in_context` [B,N,H], `pairs` [B,N,N,H] and `logits` [B,N,N].

        The map of the relations is linear, so it is applied here once, not at each step of each hypothesis.
        """
        lengths = mask.sum(1)
        # The authors' two classes: j precedes i, and i precedes j.
        classes = torch.stack([-logits, logits], dim=-1).sigmoid().to(pairs.dtype)
        relations = torch.cat([pairs, classes], dim=-1).masked_fill(~mask_of_pairs(mask)[..., None], 0)
        last, second_last, towards, back = (
            nn.functional.linear(relations, block) for block in self.relations.weight.chunk(4, dim=1)
        )
        return Memory(
            mask=mask,
            sentences=sentences,
            paragraph=(in_context / lengths[:, None, None]).sum(1),
            keys=self.key(torch.cat([sentences, in_context], dim=-1)),
            as_last=last,
            as_second_last=second_last,
            # The divisor is the paragraph's own length at every step, however many sentences are left.
            as_unplaced=(back + towards.transpose(1, 2)).contiguous() / lengths[:, None, None, None],
        )

    def start(self, memory: Memory) -> State:
        """The LSTM's hidden state and cell [B,1,H], and the latest two slots [B,1,2], the last one last."""
        zeros = torch.zeros_like(memory.paragraph)
        hidden, cell = self.lstm(zeros, (memory.paragraph, zeros))
        return hidden[:, None], cell[:, None], torch.full((len(zeros), 1, 2), _NO_SLOT, device=zeros.device)

    def advance(self, memory: Memory, state: State, slots: Tensor) -> State:
        """The state after each prefix has been extended by its one of `slots` [B,S]."""
        hidden, cell, latest = state
        placed = select(memory.sentences, slots).flatten(0, 1)
        hidden, cell = self.lstm(placed, (hidden.flatten(0, 1), cell.flatten(0, 1)))
        latest = torch.stack([latest[:, :, 1], slots], dim=-1)
        return hidden.unflatten(0, slots.shape), cell.unflatten(0, slots.shape), latest

    def next_logits(self, memory: Memory, state: State, unplaced: Tensor) -> Tensor:
        """Each slot's score as the next [B,S,N], given the `unplaced` sentences [B,S,N]."""
        hidden, _, latest = state
        future = unplaced.to(memory.as_unplaced.dtype) @ memory.as_unplaced.flatten(2)
        features = future.unflatten(2, memory.keys.shape[1:]) + memory.keys[:, None]
        features = features + self.query(hidden)[:, :, None]
        for table, slots in zip((memory.as_second_last, memory.as_last), latest.unbind(-1), strict=True):
            features = features + select(table, slots).masked_fill((slots == _NO_SLOT)[..., None, None], 0)
        logits: Tensor = self.score(features.tanh())
        return logits.squeeze(-1)

    def forward(self, memory: Memory, orders: Tensor) -> Tensor:
        """log P(slot | the first t of `orders` [B,N]) as [B,t,N]."""
        return teacher_forced(self, memory, memory.mask, orders)
