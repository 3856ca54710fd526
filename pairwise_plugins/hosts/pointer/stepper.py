"""A pointer model as a `Stepper`, which gives it constraints, confidence and insertion."""

from collections.abc import Callable

import torch

from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.encoders.base import check_finite
from pairwise_plugins.hosts.pointer.prefixes import Prefixes


class PointerStepper:
    """`empty` gives the empty prefix of one unpadded paragraph, when a search first needs it."""

    def __init__(self, empty: Callable[[], Prefixes], width: int) -> None:
        self._empty, self.width = empty, width

    @torch.no_grad()
    def start(self) -> Prefixes:
        """The state of the empty prefix."""
        return self._empty()

    @torch.no_grad()
    def next_scores(self, state: Prefixes) -> Floats:
        """log P(each sentence comes next) [S,N]."""
        scores = state.log_probabilities()
        check_finite(scores[~state.placed])
        return scores[0].cpu().double().log_softmax(-1).numpy()

    @torch.no_grad()
    def advance(self, state: Prefixes, parents: Indices, added: Indices) -> Prefixes:
        """The state of the prefixes `parents` [S], each extended by its one of `added` [S]."""
        return state.extended(
            *(torch.tensor(row, device=state.mask.device)[None] for row in (parents, added))
        )
