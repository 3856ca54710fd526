"""The base classes of hosts that work from sentence vectors, and of those that place a sentence a step."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor

from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.base import check_width
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import Capabilities
from pairwise_plugins.hosts.losses.cross_entropy import PairLoss
from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss, evaluating, truncated_counts
from pairwise_plugins.hosts.pointer.beam import beam_search
from pairwise_plugins.hosts.pointer.prefixes import Pointer, Prefixes, empty_prefixes
from pairwise_plugins.hosts.pointer.stepper import PointerStepper

#: `encoder_defaults` for a host that also reads pair vectors and logits.
WITH_PAIRS: Mapping[str, Any] = {"outputs": ("pairs", "sentences")}


class VectorHost(NeuralHost):
    """A subclass defines `order_losses`. If the encoder has pair logits, they train beside it."""

    encoder_defaults: ClassVar[Mapping[str, Any]] = {"outputs": ("sentences",), "pair_head": False}
    needs_logits = False
    passes_context = True

    def __init__(self, encoder: PairEncoder, pair_loss_weight: float, *, reads_pairs: bool = False) -> None:
        self.needs_logits = reads_pairs
        super().__init__(encoder)
        _check_outputs(encoder, (WITH_PAIRS if reads_pairs else VectorHost.encoder_defaults)["outputs"])
        weight: object = pair_loss_weight
        if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 < weight < math.inf:
            raise OptionError(f"pair_loss_weight must be a number above 0, not {weight!r}")
        self.pair_loss_weight, self.pair_loss = pair_loss_weight, PairLoss()

    @property
    def capabilities(self) -> Capabilities:  # type: ignore[override]
        """It has pair probabilities if its encoder does."""
        return Capabilities(pair_probabilities=self.encoder.has_logits)

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """Each paragraph's own loss, plus `pair_loss_weight` times its mean pair loss."""
        encoding = self.encode_examples(examples)
        encoding.paragraphs = [Paragraph(example.sentences, parses=example.parses) for example in examples]
        losses = self.order_losses(encoding, examples)
        if self.encoder.has_logits:
            pairs = self.pair_loss(encoding.logits, encoding.pair_mask, examples)
            losses = losses + self.pair_loss_weight * pairs
        return TrainingLoss(losses, truncated_counts(encoding))

    def order_losses(self, encoding: PairEncoding, examples: Sequence[TrainingExample]) -> Tensor:
        """The host's own loss of each paragraph, [B]."""
        raise NotImplementedError

    def _check_replacement(self, encoder: PairEncoder) -> None:
        _check_outputs(encoder, self.encoder.outputs)


class StepwiseHost(NeuralHost):
    """A subclass sets `pointer` and `beam_width` and defines `remember`; it then has a beam and steppers."""

    pointer: Pointer
    beam_width: int

    def remember(self, encoding: PairEncoding) -> Any:
        """The pointer's memory: all that depends on the paragraphs alone, and all that has dropout."""
        raise NotImplementedError

    def decode(self, encoding: PairEncoding, decoder: Decoder | None = None) -> list[list[int]]:
        """Each paragraph's most probable order, by a beam of the decoder's `width`, or else `beam_width`."""
        width = self.beam_width
        if decoder is not None and decoder.width:
            width = decoder.width
        check_width("beam_width", width)
        with torch.no_grad():
            return beam_search(self._empty(encoding), width)

    def steppers(self, encoding: PairEncoding) -> list[PointerStepper]:
        """Each paragraph's pointer, for constraints and confidence. Nothing runs until one is used."""

        def empty(index: int) -> Prefixes:
            with evaluating(self):
                return self._empty(_alone(encoding, index))

        return [PointerStepper(partial(empty, index), self.beam_width) for index in range(len(encoding.mask))]

    def _empty(self, encoding: PairEncoding) -> Prefixes:
        return empty_prefixes(self.pointer, self.remember(encoding), encoding.mask)


def _check_outputs(encoder: PairEncoder, outputs: Sequence[str]) -> None:
    # A vector that nothing reads may have weights without a gradient, which several processes refuse.
    if set(encoder.outputs) != set(outputs):
        raise OptionError(f"with these options, this host needs an encoder built with outputs={[*outputs]}")


def _alone(encoding: PairEncoding, index: int) -> PairEncoding:
    """One paragraph's encoding, without padding."""
    own, real = slice(index, index + 1), slice(int(encoding.mask[index].sum()))
    return PairEncoding(
        encoding.logits[own, real, real],
        encoding.mask[own, real],
        None if encoding.pairs is None else encoding.pairs[own, real, real],
        None if encoding.sentences is None else encoding.sentences[own, real],
        paragraphs=encoding.paragraphs[own],
    )
