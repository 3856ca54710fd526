"""The plain pairwise model: a logistic loss on every ordered pair, and a decoder over their probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.encoders import PairEncoder
from pairwise_plugins.encoders.base import encode_selected, mask_of_pairs
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.losses.cross_entropy import PairLoss
from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss, truncated_counts
from pairwise_plugins.support.options import check_count


class PairwiseHost(NeuralHost):
    """`sample_pairs` trains a local encoder on that many random ordered pairs of each paragraph, not all."""

    passes_context = True

    def __init__(self, encoder: PairEncoder, *, sample_pairs: int | None = None) -> None:
        super().__init__(encoder)
        if sample_pairs is not None:
            check_count("sample_pairs", sample_pairs)
            if not encoder.is_local:
                raise OptionError(
                    "sample_pairs needs a local encoder (bert, albert, ensemble): this one reads whole "
                    "paragraphs, so lower max_sentences instead"
                )
        self.sample_pairs, self.pair_loss = sample_pairs, PairLoss()

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """Each paragraph's mean cross-entropy over its pairs."""
        if self.sample_pairs is None:
            encoding = self.encode_examples(examples)
            selected = encoding.pair_mask
        else:
            paragraphs = [example.sentences for example in examples]
            selected = _sample(self.encoder.sentence_mask(paragraphs), examples, self.sample_pairs)
            encoding = encode_selected(self.encoder, paragraphs, selected, [one.context for one in examples])
        return TrainingLoss(self.pair_loss(encoding.logits, selected, examples), truncated_counts(encoding))


def _sample(mask: Tensor, examples: Sequence[TrainingExample], count: int) -> Tensor:
    """At most `count` pairs [B,N,N] of each paragraph of `mask` [B,N], chosen by its example's seed."""
    pairs = mask_of_pairs(mask)
    selected = torch.zeros_like(pairs)
    for index, example in enumerate(examples):
        candidates = pairs[index].nonzero()
        chosen = np.random.default_rng(example.seed).permutation(len(candidates))[:count].tolist()
        selected[index, candidates[chosen, 0], candidates[chosen, 1]] = True
    return selected
