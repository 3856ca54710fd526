"""The interface between every encoder and every host."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.errors import CheckpointError, InputError, OptionError
from pairwise_plugins.registry import encoders
from pairwise_plugins.support.options import allows_value, check_choice, option_names
from pairwise_plugins.text.paragraph import Paragraph, checked_sentences
from pairwise_plugins.text.tokens import token_cache

Paragraphs = Sequence[Sequence[str]]
#: For each paragraph, a title or question that is read but not ordered, or None.
Contexts = Sequence[str | None]


@dataclass
class PairEncoding:
    """B paragraphs, padded to N sentences. Entries on the diagonal or at padding are finite and meaningless.

    Attributes:
        logits: [B,N,N]; sigmoid(logits[b,i,j]) is P(sentence i precedes sentence j).
            Zeros if the encoder's `has_logits` is false.
        mask: [B,N], true at real sentences.
        pairs: [B,N,N,H], if "pairs" is among the encoder's `outputs`.
        sentences: [B,N,H], if "sentences" is.
        truncated: [B,N], true where only a part of the sentence was read; None if the encoder never cuts.
        paragraphs: what was encoded, for a host that also reads the text. The host fills it in.
    """

    logits: Tensor
    mask: Tensor
    pairs: Tensor | None = None
    sentences: Tensor | None = None
    truncated: Tensor | None = None
    paragraphs: Sequence[Paragraph] = ()

    @property
    def pair_mask(self) -> Tensor:
        """[B,N,N], true at pairs of two different, real sentences."""
        return mask_of_pairs(self.mask)


def mask_of_pairs(mask: Tensor) -> Tensor:
    """[B,N] real sentences -> [B,N,N] real pairs."""
    diagonal = torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
    return mask[:, :, None] & mask[:, None, :] & ~diagonal


def required_vectors(encoding: PairEncoding, output: str) -> Tensor:
    """The "pairs" or "sentences", with zeros at padding, which might otherwise overflow in half precision."""
    vectors = encoding.pairs if output == "pairs" else encoding.sentences
    if vectors is None:
        raise OptionError(f"the encoder gave no {output}; its forward must fill in all that its outputs name")
    return vectors.masked_fill(~(encoding.pair_mask if output == "pairs" else encoding.mask)[..., None], 0)


def check_finite(*scores: Tensor) -> None:
    """Refuse scores that have overflowed, or that come from damaged weights."""
    if not all(part.isfinite().all() for part in scores):
        raise CheckpointError("the model's scores are not finite; try float32, or another checkpoint")


class PairEncoder(nn.Module):
    """Maps a list of paragraphs, each a list of sentences, to a `PairEncoding`.

    A subclass sets `hidden_size` (H), defines `forward`, and builds the vectors named in `outputs` and no
    others: a parameter that never gets a gradient breaks training on several processes.

    Args:
        outputs: The vectors to build: "pairs", "sentences", both or neither.

    Example:
        >>> from pairwise_plugins import create_encoder
        >>> create_encoder("albert")([["He ate it.", "Tom baked a cake."]]).logits.shape
        torch.Size([1, 2, 2])
    """

    hidden_size: int
    #: Whether a pair's logit depends on that pair alone, so that `selected_logits` is available.
    is_local: bool = False
    #: False if it gives only vectors. A model on it then has no pair probabilities.
    has_logits: bool = True
    #: Whether `forward` and `selected_logits` take the paragraphs' `contexts` as a further argument.
    reads_context: bool = False
    #: The registry name and options, set by `create_encoder`.
    spec: dict[str, Any] | None = None

    def __init__(self, outputs: Sequence[str] = ()) -> None:
        super().__init__()
        given: Any = outputs if isinstance(outputs, list | tuple | set) else [outputs]
        self.outputs: tuple[str, ...] = tuple(given)
        for output in self.outputs:
            check_choice("each of outputs", output, ("pairs", "sentences"))

    def forward(self, paragraphs: Paragraphs) -> PairEncoding:
        """Encode a batch. A paragraph's result does not depend on the others."""
        raise NotImplementedError

    def selected_logits(self, paragraphs: Paragraphs, selected: Tensor) -> PairEncoding:
        """An encoding whose logits are computed only where `selected` [B,N,N] is true, with no vectors."""
        raise NotImplementedError

    def saved_spec(self) -> dict[str, Any]:
        """The registry name and JSON options that rebuild this encoder."""
        if self.spec is None:
            raise CheckpointError(
                f"this {type(self).__name__} has no name to be saved under; "
                "register it and build it with create_encoder"
            )
        return self.spec

    def sentence_mask(self, paragraphs: Paragraphs) -> Tensor:
        """Check a batch, and give its `mask` [B,N] on this encoder's device."""
        lengths = [len(checked_sentences(paragraph)) for paragraph in paragraphs]
        if not lengths or not min(lengths):
            raise InputError("an encoder needs at least one paragraph, and a sentence in each")
        device = next((parameter.device for parameter in self.parameters()), None)
        return torch.arange(max(lengths), device=device) < torch.tensor(lengths, device=device)[:, None]


def encode(encoder: PairEncoder, paragraphs: Paragraphs, contexts: Contexts | None) -> PairEncoding:
    """The encoding of `paragraphs`, with their `contexts` if the encoder reads any."""
    encoding: PairEncoding = encoder(paragraphs, contexts) if encoder.reads_context else encoder(paragraphs)
    return encoding


def encode_selected(
    encoder: PairEncoder, paragraphs: Paragraphs, selected: Tensor, contexts: Contexts | None
) -> PairEncoding:
    """`encode` for a local encoder's `selected_logits`."""
    read: Callable[..., PairEncoding] = encoder.selected_logits
    return read(paragraphs, selected, contexts) if encoder.reads_context else read(paragraphs, selected)


def encode_with_unknown_shares(
    encoder: PairEncoder, paragraphs: Paragraphs, contexts: Contexts | None
) -> tuple[PairEncoding, list[float]]:
    """The encoding, and the share of each paragraph that its best tokenizer cannot spell, from one pass."""
    builders = [backbone.rows for _, backbone in named_backbones(encoder)]
    with token_cache():
        encoding = encode(encoder, paragraphs, contexts)
        shares = [min((one.unknown_share(text) for one in builders), default=0.0) for text in paragraphs]
    return encoding, shares


def create_with_defaults(name: str, options: Mapping[str, Any], defaults: Mapping[str, Any]) -> PairEncoder:
    """Create an encoder, taking from `defaults` those options that it has and `options` leaves open."""
    factory = encoders.factory(name)
    known = option_names(factory)
    # Encoders may use one name for different choices, as `lstm` and `joint` do with `pooling`.
    taken = {
        option: value
        for option, value in defaults.items()
        if option in known and allows_value(factory, option, value)
    }
    if defaults.get("outputs") and "outputs" not in known:
        raise OptionError(f"the encoder {name!r} has no outputs option, so it cannot supply vectors")
    if "member_defaults" in known:
        taken["member_defaults"] = {key: value for key, value in defaults.items() if key not in known}
    return encoders.create(name, **{**taken, **options})
