"""BERSON around any encoder: a paragraph encoder and a pointer decoder over a `PairEncoding`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from torch import nn

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders.base import check_width
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import required_vectors
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.losses.cross_entropy import PairLoss, PointerLoss, true_positions
from pairwise_plugins.hosts.neural import TrainingLoss, truncated_counts
from pairwise_plugins.hosts.vectors import StepwiseHost
from pairwise_plugins.integrations.berson.paragraph_encoder import ParagraphEncoder
from pairwise_plugins.integrations.berson.pointer import Memory, PointerDecoder
from pairwise_plugins.support.options import check_count, check_fraction

_VECTORS = ("pairs", "sentences")


class BersonHost(StepwiseHost):
    """The `berson` host; docs/berson.md describes the options. Its width H is the encoder's."""

    pointer: PointerDecoder
    passes_context = True
    encoder_defaults: ClassVar[Mapping[str, Any]] = {
        "outputs": _VECTORS,
        "pair_vector": "cls",
        "dropout": 0.0,
        "pool_separator": True,
        "pair_pooling": "linear",
        "pooling_dropout": 0.1,
        "max_sentence_length": 35,
    }

    def __init__(
        self,
        encoder: PairEncoder,
        *,
        beam_width: int = 16,
        pair_loss_weight: float = 0.6,
        layers: int = 2,
        heads: int | None = None,
        feed_forward_size: int | None = None,
        dropout: float = 0.1,
    ) -> None:
        super().__init__(encoder)
        if not set(_VECTORS) <= set(encoder.outputs):
            raise OptionError(f"the berson host reads vectors; give its encoder outputs={list(_VECTORS)}")
        size = encoder.hidden_size
        # At H = 768 these are the authors' 8 and 3072.
        heads = math.gcd(8, size) if heads is None else heads
        feed_forward_size = 4 * size if feed_forward_size is None else feed_forward_size
        check_width("beam_width", beam_width)
        check_count("layers", layers)
        check_count("heads", heads)
        check_count("feed_forward_size", feed_forward_size)
        check_fraction("dropout", dropout)
        if type(pair_loss_weight) is bool or not (
            isinstance(pair_loss_weight, int | float) and 0 <= pair_loss_weight < math.inf
        ):
            raise OptionError(f"pair_loss_weight must be a number of at least 0, not {pair_loss_weight!r}")
        if size % heads:
            raise OptionError(f"heads must divide the encoder's hidden size, {size}, and {heads} does not")
        self.beam_width, self.pair_loss_weight = beam_width, pair_loss_weight
        self.pointer_loss, self.pair_loss = PointerLoss(), PairLoss()
        self.paragraph_encoder = ParagraphEncoder(
            size, layers=layers, heads=heads, feed_forward_size=feed_forward_size, dropout=dropout
        )
        self.pointer = PointerDecoder(size)
        for part in (self.paragraph_encoder, self.pointer):
            part.apply(_initialize)

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """Each paragraph's mean pointer loss, plus `pair_loss_weight` times its mean pair loss."""
        encoding = self.encode_examples(examples)
        orders = true_positions(examples, encoding.mask).argsort(1)
        choices = self.pointer_loss(self.pointer(self.remember(encoding), orders), orders, encoding.mask)
        pairs = self.pair_loss(encoding.logits, encoding.pair_mask, examples)
        return TrainingLoss(choices + self.pair_loss_weight * pairs, truncated_counts(encoding))

    def remember(self, encoding: PairEncoding) -> Memory:
        """The pointer's tables, from the sentences in context and the pair vectors."""
        pairs, sentences = (required_vectors(encoding, output) for output in _VECTORS)
        in_context = self.paragraph_encoder(sentences, encoding.mask)
        return self.pointer.remember(sentences, in_context, pairs, encoding.logits, encoding.mask)


def _initialize(module: nn.Module) -> None:
    if isinstance(module, nn.Linear):
        nn.init.normal_(module.weight, std=0.02)
        if module.bias is not None:
            nn.init.zeros_(module.bias)
