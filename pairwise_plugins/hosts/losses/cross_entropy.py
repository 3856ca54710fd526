"""Cross-entropy over pairs, and over a pointer's choices."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pairwise_plugins.data.batches import TrainingExample


class PairLoss:
    """The mean cross-entropy of "i precedes j" over a paragraph's selected pairs, or 0 if there are none."""

    def __call__(self, logits: Tensor, selected: Tensor, examples: Sequence[TrainingExample]) -> Tensor:
        """`logits` and `selected` [B,N,N] -> [B]."""
        positions = true_positions(examples, logits)
        precedes = (positions[:, :, None] < positions[:, None, :]).float()
        losses = functional.binary_cross_entropy_with_logits(logits.float(), precedes, reduction="none")
        return losses.masked_fill(~selected, 0).sum((1, 2)) / selected.sum((1, 2)).clamp(min=1)


@dataclass(frozen=True)
class DistanceLoss:
    """The cross-entropy of "j follows i by `least` to `most` places", with both classes weighted equally."""

    least: int
    most: int

    def __call__(self, logits: Tensor, selected: Tensor, examples: Sequence[TrainingExample]) -> Tensor:
        """`logits` and `selected` [B,N,N] -> [B]."""
        positions = true_positions(examples, logits)
        distances = positions[:, None, :] - positions[:, :, None]
        near = (self.least <= distances) & (distances <= self.most)
        losses = functional.binary_cross_entropy_with_logits(logits.float(), near.float(), reduction="none")
        classes = torch.stack([selected & near, selected & ~near])
        return (losses.where(classes, 0).sum((2, 3)) / classes.sum((2, 3)).clamp(min=1)).mean(0)


class PointerLoss:
    """The mean cross-entropy of the true next sentence, given the true prefix."""

    def __call__(self, log_probabilities: Tensor, orders: Tensor, mask: Tensor) -> Tensor:
        """A pointer's teacher-forced output [B,N,N] for the true `orders` [B,N], with `mask` [B,N] -> [B]."""
        # The last sentence is no choice, and a lone one has none.
        return -log_probabilities.gather(2, orders[:, :, None]).sum((1, 2)) / (mask.sum(1) - 1).clamp(min=1)


def true_positions(examples: Sequence[TrainingExample], like: Tensor) -> Tensor:
    """Each slot's true position [B,N], with the padding last, on the device of `like` [B,N,...]."""
    positions = [[*example.positions, *range(len(example.positions), like.shape[1])] for example in examples]
    return torch.tensor(positions, device=like.device)
