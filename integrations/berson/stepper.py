"""The pointer decoder as a `Stepper`, which gives it constraints, confidence and insertion."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.integrations.berson.beam import grouped_scores
from pairwise_plugins.integrations.berson.pointer import NO_SLOT, Memory, PointerDecoder


class _Prefixes(NamedTuple):
    hidden: Tensor  # [1,S,H]
    cell: Tensor  # [1,S,H]
    placed: Tensor  # [1,S,N]
    latest: Tensor  # [1,S,2]


class PointerStepper:
    """The paragraph at `index` in the batch whose memory `remember` gives."""

    def __init__(
        self, pointer: PointerDecoder, remember: Callable[[], Memory], index: int, width: int
    ) -> None:
        self._pointer, self._remember, self._index, self.width = pointer, remember, index, width

    @functools.cached_property
    def _memory(self) -> Memory:
        """That paragraph alone, without padding."""
        batch, own = self._remember(), slice(self._index, self._index + 1)
        real = slice(int(batch.mask[own].sum()))
        return Memory(
            mask=batch.mask[own, real],
            sentences=batch.sentences[own, real],
            paragraph=batch.paragraph[own],
            keys=batch.keys[own, real],
            as_last=batch.as_last[own, real, real],
            as_second_last=batch.as_second_last[own, real, real],
            as_unplaced=batch.as_unplaced[own, real, real].contiguous(),
        )

    @torch.no_grad()
    def start(self) -> _Prefixes:
        """The state of the empty prefix."""
        mask = self._memory.mask
        latest = torch.full((1, 1, 2), NO_SLOT, device=mask.device)
        return _Prefixes(*self._pointer.start(self._memory), ~mask[:, None], latest)

    @torch.no_grad()
    def next_scores(self, state: _Prefixes) -> Floats:
        """log P(each sentence comes next) [S,N]."""
        scores = grouped_scores(self._pointer, self._memory, state.hidden, state.placed, state.latest)
        if not scores[~state.placed].isfinite().all():
            raise CheckpointError("the pointer's scores are not finite; try float32, or another checkpoint")
        return scores[0].cpu().double().log_softmax(-1).numpy()

    @torch.no_grad()
    def advance(self, state: _Prefixes, parents: Indices, added: Indices) -> _Prefixes:
        """The state of the prefixes `parents` [S], each extended by its one of `added` [S]."""
        device = state.hidden.device
        rows, slots = torch.tensor(parents, device=device), torch.tensor(added, device=device)[None]
        hidden, cell = self._pointer.advance(
            self._memory, (state.hidden[:, rows], state.cell[:, rows]), slots
        )
        placed = state.placed[:, rows].scatter(2, slots[:, :, None], True)
        return _Prefixes(hidden, cell, placed, torch.stack([state.latest[:, rows, 1], slots], dim=-1))
