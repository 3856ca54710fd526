"""The base class of hosts that have an encoder."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, cast

import torch
from torch import Tensor, nn

from pairwise_plugins.backbones.devices import device_lock
from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import check_finite, encode, encode_with_unknown_shares
from pairwise_plugins.errors import OptionError, RetrainingWarning
from pairwise_plugins.host import Capabilities, Scores, Stepper
from pairwise_plugins.hosts.saving import load_neural_host, save_host
from pairwise_plugins.support.wrong_objects import wrong_object


class TrainingLoss(NamedTuple):
    """Each paragraph's loss [B], and how many sentences of each were cut [B]."""

    losses: Tensor
    truncated: Tensor


class NeuralHost(nn.Module):
    """A model around a `PairEncoder`. A subclass defines `forward` for training and may replace `decode`.

    Attributes:
        encoder_defaults: options for a fresh encoder, such as `outputs`. Each applies where it exists.
    """

    encoder_defaults: ClassVar[Mapping[str, Any]] = {}
    capabilities: ClassVar[Capabilities] = Capabilities()
    #: Whether it refuses an encoder that has no pair logits.
    needs_logits: bool = True
    #: Its options that only add a head, and so can be switched on for a trained model.
    head_options: ClassVar[tuple[str, ...]] = ()
    #: Whether it learns from an example's `unrelated` sentences, and gives `unrelated_logits`.
    detects_unrelated: bool = False
    #: Whether `forward` gives the encoder the examples' contexts, as `encode_examples` does.
    passes_context: ClassVar[bool] = False
    #: The registry name and options, set by `create_host`.
    spec: dict[str, Any] | None = None

    def __init__(self, encoder: PairEncoder) -> None:
        super().__init__()
        _check_encoder(self, encoder)
        self.encoder = encoder
        #: One record for each training run behind these weights, for the model card.
        self.history: list[dict[str, Any]] = []

    @property
    def reads_context(self) -> bool:
        """Whether a paragraph's context can change its scores."""
        return self.passes_context and self.encoder.reads_context

    @classmethod
    def encoder_defaults_for(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """`encoder_defaults`, for a host whose needs depend on its own `options`."""
        return cls.encoder_defaults

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """The loss of each example, which must not depend on the rest of the batch."""
        raise NotImplementedError

    def encode_examples(self, examples: Sequence[TrainingExample]) -> PairEncoding:
        """The encoding of the examples' sentences, with their contexts if this model reads any."""
        contexts = [example.context for example in examples] if self.reads_context else None
        return encode(self.encoder, [example.sentences for example in examples], contexts)

    def order_scores(self, encoding: PairEncoding) -> list[OrderScores] | None:
        """Each paragraph's log-potentials, if the host is a distribution over orders of that form."""
        return None

    def search_scores(self, scores: OrderScores) -> OrderScores:
        """What the search maximises, given a paragraph's log-potentials. Probabilities do not use it."""
        return scores

    def steppers(self, encoding: PairEncoding) -> Sequence[Stepper] | None:
        """Each paragraph's model of the next sentence, if the host is a distribution of that form."""
        return None

    def unrelated_logits(self, encoding: PairEncoding) -> Tensor | None:
        """The logit [B,N] that each sentence does not belong with the rest, if the host has learnt that."""
        return None

    def decode(self, encoding: PairEncoding, decoder: Decoder) -> list[list[int]] | None:
        """Each paragraph's best order under the host's own objective; None if that is the pair matrix's.

        Only a decoder that follows the host, such as `auto`, leads here. It is passed on for its options.
        """
        return None

    # Not called `score`, which is a common name for a subclass's own layer.
    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """Read each paragraph once, with dropout off. Nothing is searched."""
        contexts = [one.context for one in paragraphs] if self.reads_context else None
        with evaluating(self):
            encoding, unknown = encode_with_unknown_shares(
                self.encoder, [one.sentences for one in paragraphs], contexts
            )
            encoding.paragraphs, has_logits = paragraphs, self.encoder.has_logits
            check_finite(encoding.logits[encoding.pair_mask])
            potentials, steppers = self.order_scores(encoding), self.steppers(encoding)
            searched = [*map(self.search_scores, potentials or [])]
            matrices = encoding.logits.cpu().double().sigmoid().numpy()
            truncated = truncated_counts(encoding).tolist()
            logits = self.unrelated_logits(encoding)
            unrelated = None if logits is None else logits.cpu().double().sigmoid().numpy()
        own_search = _BatchSearch(self, encoding)
        return [
            Scores(
                matrices[index, : len(paragraph), : len(paragraph)].copy() if has_logits else None,
                potentials[index] if potentials else None,
                searched[index] if searched else None,
                _LockedStepper(steppers[index], encoding.mask.device) if steppers else None,
                None if potentials else partial(own_search, index),
                truncated[index],
                unknown[index],
                unrelated=None if unrelated is None else unrelated[index, : len(paragraph)].copy(),
            )
            for index, paragraph in enumerate(paragraphs)
        ]

    def replace_encoder(self, encoder: PairEncoder) -> None:
        """Swap in another encoder and keep the host's own weights, which then need more training."""
        swap_encoder(self, encoder)
        if has_own_weights(self):
            warnings.warn(
                "the host's weights were fitted to the old encoder's vectors; "
                "its orders are unreliable until it has been trained with the new encoder",
                RetrainingWarning,
                stacklevel=2,
            )

    def _check_replacement(self, encoder: PairEncoder) -> None:
        """Refuse an encoder on which this host, once saved, could not be built again."""

    def save(self, folder: Path, *, light: bool = False) -> None:
        """Write a checkpoint; `light` suits backbones that only LoRA has changed, as the trainer checks."""
        save_host(self, folder, light)

    @classmethod
    def load(
        cls,
        checkpoint: Checkpoint,
        *,
        device: str | None = None,
        dtype: str | None = None,
        local_files_only: bool = False,
    ) -> Self:
        """Rebuild a saved host, in evaluation mode."""
        return cast(Self, load_neural_host(checkpoint, device, dtype, local_files_only))


def has_own_weights(host: NeuralHost) -> bool:
    """Whether the host has weights outside its encoder."""
    return any(not name.startswith("encoder.") for name, _ in host.named_parameters())


def swap_encoder(host: NeuralHost, encoder: PairEncoder) -> None:
    """`NeuralHost.replace_encoder` without its warning, for a caller that is about to train."""
    old = host.encoder
    _check_encoder(host, encoder)
    if not set(old.outputs) <= set(encoder.outputs):
        raise OptionError(f"this host reads vectors: build the encoder with outputs={list(old.outputs)}")
    if has_own_weights(host) and encoder.hidden_size != old.hidden_size:
        raise OptionError(
            f"the new encoder's vectors have size {encoder.hidden_size} and this host's weights expect "
            f"{old.hidden_size}; choose an encoder of that size, or train a new host on this one"
        )
    host._check_replacement(encoder)
    like = next(host.parameters(), None)
    host.encoder = (encoder if like is None else encoder.to(like)).train(host.training)
    host.history = [
        *host.history,
        {"notes": "The encoder was replaced here; earlier stages used another."},
    ]


def _check_encoder(host: NeuralHost, encoder: object) -> None:
    if not isinstance(encoder, PairEncoder):
        raise wrong_object(
            "a host's encoder must be a PairEncoder from create_encoder",
            encoder,
            if_name="pass create_encoder(name), or create_encoder('bert', backbone=name) for a transformer",
        )
    if host.needs_logits and not encoder.has_logits:
        raise OptionError("this host reads pair logits, which the encoder lacks; it needs pair_head=true")


class _BatchSearch:
    """A host's `decode`, run on the whole batch when the first order is wanted from it."""

    def __init__(self, host: NeuralHost, encoding: PairEncoding) -> None:
        self._host, self._encoding = host, encoding
        self._orders: dict[int, tuple[Decoder, list[list[int]] | None]] = {}

    def __call__(self, index: int, decoder: Decoder) -> list[int] | None:
        if id(decoder) not in self._orders:  # by identity, since a plugin's decoder need not be hashable
            with evaluating(self._host):
                self._orders[id(decoder)] = decoder, self._host.decode(self._encoding, decoder)
        orders = self._orders[id(decoder)][1]
        return None if orders is None else orders[index]


class _LockedStepper:
    """A stepper runs during the search, after `score_paragraphs` has released the device's lock."""

    def __init__(self, stepper: Stepper, device: torch.device) -> None:
        self._stepper, self._device, self.width = stepper, device, stepper.width

    def start(self) -> Any:
        with device_lock(self._device):
            return self._stepper.start()

    def next_scores(self, state: Any) -> Floats:
        with device_lock(self._device):
            return self._stepper.next_scores(state)

    def advance(self, state: Any, parents: Indices, added: Indices) -> Any:
        with device_lock(self._device):
            return self._stepper.advance(state, parents, added)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """No dropout or gradients in the block, which holds the device's lock. Modes are restored after it."""
    device = next((parameter.device for parameter in model.parameters()), torch.device("cpu"))
    with device_lock(device), torch.no_grad():
        training = [module for module in model.modules() if module.training]
        model.eval()
        try:
            yield
        finally:
            for module in training:
                module.training = True


def truncated_counts(encoding: PairEncoding) -> Tensor:
    """How many sentences of each paragraph were cut, [B]."""
    return (torch.zeros_like(encoding.mask) if encoding.truncated is None else encoding.truncated).sum(1)
