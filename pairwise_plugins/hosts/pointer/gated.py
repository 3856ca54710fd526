"""HAN's gated attention (Wang and Wan 2019), as a pointer's context and as its history."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from pairwise_plugins.encoders import PairEncoding
from pairwise_plugins.hosts.pointer.contexts import mean_sentence
from pairwise_plugins.hosts.pointer.keys import Tables
from pairwise_plugins.hosts.pointer.network import History
from pairwise_plugins.hosts.pointer.prefixes import State, select


class _Attention(nn.Module):
    """Several heads, with a ReLU on queries, keys and values, and no output projection."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads, self.query = heads, nn.Sequential(nn.Linear(size, size), nn.ReLU())
        #: [...,H] -> keys and values side by side, [...,2H].
        self.sources = nn.Sequential(nn.Linear(size, 2 * size), nn.ReLU())

    def forward(self, states: Tensor, sources: Tensor, allowed: Tensor) -> Tensor:
        """What `states` [...,Q,H] gather from those `sources` [...,K,2H] that are `allowed` [...,K]."""
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(-2, -3)
            for part in (self.query(states), *sources.chunk(2, dim=-1))
        )
        scores = (query @ key.mT / query.shape[-1] ** 0.5).masked_fill(
            ~allowed[..., None, None, :], -torch.inf
        )
        gathered: Tensor = (scores.softmax(-1) @ value).transpose(-2, -3).flatten(-2)
        return gathered


class _Block(nn.Module):
    """Self-attention, mixed with a second input by one learned gate, and normalised."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.attention, self.gate, self.norm = (
            _Attention(size, heads),
            nn.Linear(2 * size, 1),
            nn.LayerNorm(size),
        )

    def mix(self, attended: Tensor, other: Tensor) -> Tensor:
        share = self.gate(torch.cat([attended, other], dim=-1)).sigmoid()
        mixed: Tensor = self.norm(share * attended + (1 - share) * other)
        return mixed


class GatedContext(nn.Module):
    """Each block mixes the sentences' self-attention with its input. The paragraph's vector is the mean."""

    def __init__(self, size: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.blocks = cast(Sequence[_Block], nn.ModuleList(_Block(size, heads) for _ in range(layers)))
        self.dropout = nn.Dropout(dropout)

    def forward(self, sentences: Tensor, encoding: PairEncoding) -> tuple[Tensor, Tensor]:
        for block in self.blocks:
            attended = block.attention(sentences, block.attention.sources(sentences), encoding.mask)
            sentences = block.mix(self.dropout(attended), sentences)
        return sentences, mean_sentence(sentences, encoding.mask)


class GatedHistory(History):
    """Each block mixes causal attention over the prefix with attention to the sentences in context.

    It has no positions, so the state keeps each block's keys and values by slot, [B,S,N+1,2H], after the
    query and the slots that are filled, [B,S,N+1]. Slot N holds the start, which is the paragraph's vector.
    """

    def __init__(self, size: int, layers: int, heads: int) -> None:
        super().__init__()
        self.blocks = cast(Sequence[_Block], nn.ModuleList(_Block(size, heads) for _ in range(layers)))
        self.across = cast(
            Sequence[_Attention], nn.ModuleList(_Attention(size, heads) for _ in range(layers))
        )

    def prepare(self, sentences: Tensor, in_context: Tensor, paragraph: Tensor, mask: Tensor) -> Tables:
        inputs = torch.cat([sentences, paragraph[:, None]], dim=1)
        return inputs, mask, *(attention.sources(in_context) for attention in self.across)

    def start(self, tables: Tables) -> State:
        inputs, mask = tables[:2]
        count, width, size = inputs.shape
        kept = [inputs.new_zeros(count, 1, width, 2 * size)] * len(self.blocks)
        empty = inputs[:, :1], mask.new_zeros(count, 1, width), *kept
        return self.advance(tables, empty, torch.full((count, 1), width - 1, device=mask.device))

    def advance(self, tables: Tables, state: State, slots: Tensor) -> State:
        inputs, mask, *contexts = tables
        place = slots[..., None] == torch.arange(inputs.shape[1], device=slots.device)
        states, filled, kept = select(inputs, slots), state[1] | place, []
        for block, across, context, old in zip(self.blocks, self.across, contexts, state[2:], strict=True):
            kept.append(torch.where(place[..., None], block.attention.sources(states)[:, :, None], old))
            attended = block.attention(states[:, :, None], kept[-1], filled)[:, :, 0]
            states = block.mix(attended, across(states, context, mask))
        return states, filled, *kept
