"""The plain pairwise model: a logistic loss on every ordered pair, and a decoder over their probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.encoders import PairEncoder
from pairwise_plugins.encoders.base import mask_of_pairs
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss, truncated_counts
from pairwise_plugins.support.options import check_count


class PairwiseHost(NeuralHost):
    """`sample_pairs` trains a local encoder on that many random ordered pairs of each paragraph, not all."""

    def __init__(self, encoder: PairEncoder, *, sample_pairs: int | None = None) -> None:
        super().__init__(encoder)
        if sample_pairs is not None:
            check_count("sample_pairs", sample_pairs)
            if not encoder.is_local:
                raise OptionError(
                    "sample_pairs needs a local encoder (bert, albert, ensemble): this one reads whole "
                    "paragraphs, so lower max_sentences instead"
                )
        self.sample_pairs = sample_pairs

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """Each paragraph's mean cross-entropy over its pairs."""
        paragraphs = [example.sentences for example in examples]
        if self.sample_pairs is None:
            encoding = self.encoder(paragraphs)
            selected = encoding.pair_mask
        else:
            selected = _sample(
                mask_of_pairs(self.encoder.sentence_mask(paragraphs)), examples, self.sample_pairs
            )
            encoding = self.encoder.selected_logits(paragraphs, selected)
        return TrainingLoss(pair_losses(encoding.logits, selected, examples), truncated_counts(encoding))


def pair_losses(logits: Tensor, selected: Tensor, examples: Sequence[TrainingExample]) -> Tensor:
    """The mean cross-entropy [B] of `logits` [B,N,N] over the `selected` [B,N,N] pairs, or 0 if none."""
    positions = pad_sequence([torch.tensor(example.positions) for example in examples], batch_first=True)
    precedes = (positions[:, :, None] < positions[:, None, :]).to(logits.device, torch.float32)
    losses = functional.binary_cross_entropy_with_logits(logits.float(), precedes, reduction="none")
    return losses.masked_fill(~selected, 0).sum((1, 2)) / selected.sum((1, 2)).clamp(min=1)


def _sample(pairs: Tensor, examples: Sequence[TrainingExample], count: int) -> Tensor:
    """At most `count` of each paragraph's `pairs` [B,N,N], chosen by the example's own seed."""
    selected = torch.zeros_like(pairs)
    for index, example in enumerate(examples):
        candidates = pairs[index].nonzero()
        chosen = np.random.default_rng(example.seed).permutation(len(candidates))[:count].tolist()
        selected[index, candidates[chosen, 0], candidates[chosen, 1]] = True
    return selected
