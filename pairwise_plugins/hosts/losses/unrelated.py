"""Sentences of other documents that were mixed into training examples: to be marked, and not ordered."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.encoders import PairEncoding


def unrelated_loss(logits: Tensor, mask: Tensor, examples: Sequence[TrainingExample]) -> Tensor:
    """The mean cross-entropy [B] of "this sentence is unrelated", from `logits` and `mask` [B,N]."""
    targets = _unrelated_slots(examples, mask).float()
    losses = functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none")
    return losses.masked_fill(~mask, 0).sum(1) / mask.sum(1)


def without_unrelated(encoding: PairEncoding, examples: Sequence[TrainingExample]) -> PairEncoding:
    """The encoding of each example's own `sentences`, taken from that of all that were shown."""
    if not any(example.unrelated for example in examples):
        return encoding
    own = encoding.mask & ~_unrelated_slots(examples, encoding.mask)
    width = max(len(example.sentences) for example in examples)
    slots = (~own).int().argsort(dim=1, stable=True)[:, :width]
    rows = torch.arange(len(slots), device=slots.device)[:, None]
    pairs = rows[:, :, None], slots[:, :, None], slots[:, None, :]
    return PairEncoding(
        encoding.logits[pairs],
        own[rows, slots],
        None if encoding.pairs is None else encoding.pairs[pairs],
        None if encoding.sentences is None else encoding.sentences[rows, slots],
    )


def _unrelated_slots(examples: Sequence[TrainingExample], like: Tensor) -> Tensor:
    """[B,N], true where an unrelated sentence was shown."""
    slots = range(like.shape[1])
    return like.new_tensor([[slot in example.unrelated for slot in slots] for example in examples])
