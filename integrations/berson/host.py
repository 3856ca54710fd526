"""BERSON around any encoder: a paragraph encoder and a pointer decoder over a `PairEncoding`."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import nn

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.base import check_width
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss, evaluating, truncated_counts
from pairwise_plugins.hosts.pairwise import pair_losses
from pairwise_plugins.integrations.berson.beam import beam_search
from pairwise_plugins.integrations.berson.paragraph_encoder import ParagraphEncoder
from pairwise_plugins.integrations.berson.pointer import Memory, PointerDecoder
from pairwise_plugins.integrations.berson.stepper import PointerStepper
from pairwise_plugins.support.options import check_count, check_fraction

__all__ = ["BersonHost"]

_VECTORS = ("pairs", "sentences")


class BersonHost(NeuralHost):
    """The `berson` host; docs/berson.md describes the options. Its width H is the encoder's."""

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
            raise OptionError(
                f"the berson host reads pair and sentence vectors; create its encoder with outputs={_VECTORS}"
            )
        size = encoder.hidden_size
        # At H = 768 these are the authors' 8 and 3072.
        heads = math.gcd(8, size) if heads is None else heads
        feed_forward_size = 4 * size if feed_forward_size is None else feed_forward_size
        check_width("beam_width", beam_width)
        check_count("layers", layers)
        check_count("heads", heads)
        check_count("feed_forward_size", feed_forward_size)
        check_fraction("dropout", dropout)
        _check_weight(pair_loss_weight)
        if size % heads:
            raise OptionError(f"heads must divide the encoder's hidden size, {size}, and {heads} does not")
        self.beam_width, self.pair_loss_weight = beam_width, pair_loss_weight
        self.paragraph_encoder = ParagraphEncoder(
            size, layers=layers, heads=heads, feed_forward_size=feed_forward_size, dropout=dropout
        )
        self.pointer = PointerDecoder(size)
        for part in (self.paragraph_encoder, self.pointer):
            part.apply(_initialize)

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """Each paragraph's pointer loss a choice, plus `pair_loss_weight` times its mean loss a pair."""
        encoding = self.encoder([example.sentences for example in examples])
        width = encoding.mask.shape[1]
        positions = [[*example.positions, *range(len(example.positions), width)] for example in examples]
        orders = torch.tensor(positions, device=encoding.mask.device).argsort(1)
        chosen = self.pointer(self._remember(encoding), orders).gather(2, orders[:, :, None])
        # The last sentence is no choice, and a lone one has none.
        pointer_losses = -chosen.sum((1, 2)) / (encoding.mask.sum(1) - 1).clamp(min=1)
        pairs = pair_losses(encoding.logits, encoding.pair_mask, examples)
        return TrainingLoss(pointer_losses + self.pair_loss_weight * pairs, truncated_counts(encoding))

    def decode(self, encoding: PairEncoding, decoder: Decoder | None = None) -> list[list[int]]:
        """Each paragraph's most probable order, by a beam of the decoder's `width`, or else `beam_width`."""
        width = getattr(decoder, "width", None) or self.beam_width
        check_width("beam_width", width)
        with torch.no_grad():
            return beam_search(self.pointer, self._remember(encoding), width)

    def steppers(self, encoding: PairEncoding) -> list[PointerStepper]:
        """Each paragraph's pointer, for constraints and confidence. Nothing runs until one is used."""

        @functools.cache
        def memory() -> Memory:
            with evaluating(self):
                return self._remember(encoding)

        return [
            PointerStepper(self.pointer, memory, index, self.beam_width)
            for index in range(len(encoding.mask))
        ]

    def _remember(self, encoding: PairEncoding) -> Memory:
        if encoding.sentences is None or encoding.pairs is None:
            raise OptionError(
                f"{type(self.encoder).__name__} gave no pair or no sentence vectors; "
                "its forward must fill in everything that its outputs name"
            )
        # Padding is meaningless, and may be large enough to overflow in half precision.
        sentences = encoding.sentences.masked_fill(~encoding.mask[:, :, None], 0)
        in_context = self.paragraph_encoder(sentences, encoding.mask)
        return self.pointer.remember(sentences, in_context, encoding.pairs, encoding.logits, encoding.mask)


def _check_weight(weight: object) -> None:
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 <= weight < math.inf:
        raise OptionError(f"pair_loss_weight must be a number of at least 0, not {weight!r}")


def _initialize(module: nn.Module) -> None:
    if isinstance(module, nn.Linear):
        nn.init.normal_(module.weight, std=0.02)
        if module.bias is not None:
            nn.init.zeros_(module.bias)
