"""A transformer with its tokenizer, run over any number of rows in bounded memory."""

import hashlib
import inspect
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from pairwise_plugins.backbones.classifier import pooler_and_head
from pairwise_plugins.backbones.int8 import Int8Weights, int8_applies
from pairwise_plugins.backbones.loading import load_pretrained, quiet_transformers
from pairwise_plugins.backbones.padding_free import SpanRunner, first_position, is_supported, packed_states
from pairwise_plugins.backbones.token_batch import BatchBuilder, TokenBatch
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.memory import has_spare_memory
from pairwise_plugins.support.options import check_count
from pairwise_plugins.support.wrong_objects import wrong_object
from pairwise_plugins.text.tokens import TokenRow

logger = logging.getLogger(__name__)

# Training a base-size model keeps about 0.7 MB of activations a token in float32: 20 values for each unit.
_VALUES_PER_UNIT = 20
_CPU_CHUNK_TOKENS = 2048
_GPU_CHUNK_TOKENS = 8192
# Room for an ordinary batch. Past that, memory would grow with the number of pairs.
_CPU_KEPT_CHUNKS = 6
# A `span_runner` divides a chunk among its threads.
_RUNNER_CHUNK_TOKENS = 8192
# On CUDA a chunk's activations may take this share of the card: room for an ensemble's two, and the weights.
_CUDA_MEMORY_SHARE = 0.3
_CUDA_CHUNK_TOKENS = 2**17
# On a CPU, padding costs the stock model more than an extra call does.
_CPU_CHUNK_PADDING = 48
# Without padding in the layers, only the result is padded: to at most this many times the chunk's budget.
_CPU_PADDED_RESULT = 2
_GPU_PADDED_RESULT = 8
_LOWERING_DEVICES = ("cuda",)


class Backbone(nn.Module):
    """A pretrained transformer (`model`) and its tokenizer. Checkpoints save it, and LoRA adapts it.

    Of an encoder-decoder, `model` is the encoder. `kind` is "cls" if a row's first token stands for it, and
    "causal" or "bidirectional" if its last one does.

    Args:
        name: A hub id, `id@revision` or folder.
        pooler: Whether to have a dense layer for that token's state: the pretrained one, or else a new one.
        layers: How many of its lowest layers to load; all if None.
        classifier: Whether the caller uses `classifier_weights`. A trained head that is lost is reported.

    Raises:
        CheckpointError: If the model cannot be loaded, or does not read text.

    Example:
        >>> backbone = Backbone("albert/albert-base-v2")
        >>> row = backbone.rows.row(backbone.rows.tokenize(["He ate it."]))
        >>> read = lambda tokens: {"cls": backbone(tokens, first_only=True)[:, 0]}
        >>> backbone.map_rows([row], read)["cls"].shape
        torch.Size([1, 768])
    """

    def __init__(
        self, name: StrPath, *, pooler: bool = False, layers: int | None = None, classifier: bool = False
    ) -> None:
        super().__init__()
        if not isinstance(name, str | Path):
            raise wrong_object("this encoder takes one backbone, as a hub id or a folder", name)
        pretrained = load_pretrained(str(name), layers)
        self.name, self.source = str(name), pretrained.source
        self.kind, self.config = pretrained.kind, pretrained.config
        self.model: Any = pretrained.model.train()
        self.tokenizer = pretrained.tokenizer
        self.rows = BatchBuilder(self.tokenizer, separate=self.kind != "cls")
        # OPT may project its last states to another width.
        self.hidden_size: int = getattr(
            self.model.config, "word_embed_proj_dim", self.model.config.hidden_size
        )
        self.max_length = _position_limit(self.model, self.tokenizer)
        #: LoRA factors (down, up) merged into `model` since `source`; None if it has changed in other ways.
        self.merged_adapters: dict[str, tuple[Tensor, Tensor]] | None = {} if pretrained.has_weights else None
        #: False sends BERT, RoBERTa and ALBERT through stock transformers, as every other backbone goes.
        self.padding_free = True
        #: The type of the matrix products when no gradient is wanted; None for the weights' own.
        self.inference_dtype: torch.dtype | None = None
        #: If set, training multiplies by the weights that LoRA froze in 8-bit integers. CPU only.
        self.int8_weights: Int8Weights | None = None
        #: If set, this runs the layers on the padding-free path, as an ONNX form does.
        self.span_runner: SpanRunner | None = None
        self.takes_segments = (
            getattr(self.model.config, "type_vocab_size", 0) > 1
            and "token_type_ids" in inspect.signature(self.model.forward).parameters
        )
        # The pooler moves out of the model: unused it would get no gradient, and used it trains as a head.
        stock = getattr(self.model, "pooler", None)
        if stock is not None:
            self.model.pooler = None
        #: Identifies the weights at `source`; None if they came from a complete checkpoint instead.
        self.fingerprint = _fingerprint(self.model) if pretrained.has_weights else None
        dense = getattr(stock, "dense", stock)
        self.pooler: nn.Linear | None = None
        if pooler:
            self.pooler = dense if isinstance(dense, nn.Linear) else nn.Linear(*[self.hidden_size] * 2)
        #: The weights of a trained classifier that gives one logit from tanh(`pooler`(first state)).
        self.classifier_weights: dict[str, Tensor] | None = None
        if pretrained.labels == 1 and classifier and pooler and self.kind == "cls":
            self._take_classifier()
        if pretrained.labels and self.classifier_weights is None:
            logger.warning(
                "the trained classification head of %s is not kept: this encoder takes only the layers "
                "below it, and gets a new head that needs training",
                self.name,
            )

    def _take_classifier(self) -> None:
        if layers := pooler_and_head(self.source, self.tokenizer, self.pooler):
            self.pooler, self.classifier_weights = layers[0].train(), layers[1].state_dict()

    def forward(self, tokens: TokenBatch, *, first_only: bool = False) -> Tensor:
        """The last layer's states [R,L,H], meaningless at padding.

        With `first_only`, only the state [R,1,H] that stands for each row, which is faster for a CLS token.
        """
        if first_only and self.kind != "cls":
            return self.row_states(self._states(tokens, False, self._packs()), tokens)[:, None]
        return self._states(tokens, first_only, self._packs())

    def row_states(self, states: Tensor, tokens: TokenBatch) -> Tensor:
        """Of `states` [R,L,H], the one [R,H] that stands for each row: the first, or else the last."""
        if self.kind == "cls":
            return states[:, 0].clone()  # a view would keep every token's state alive
        return states[torch.arange(len(states), device=states.device), tokens.attention_mask.sum(1) - 1]

    def layer_range(
        self,
        tokens: TokenBatch,
        start: int,
        stop: int | None,
        inputs: Tensor | None = None,
        *,
        first_only: bool = False,
    ) -> Tensor:
        """`forward` through some layers of a BERT, RoBERTa or ALBERT; past layer 0, from `inputs` [R,L,H]."""
        return self._states(tokens, first_only, True, start=start, stop=stop, inputs=inputs)

    def _states(self, tokens: TokenBatch, first_only: bool, packs: bool, **part: Any) -> Tensor:
        device, lowered = tokens.input_ids.device.type, self._lowered_dtype()
        with nullcontext() if lowered is None else torch.autocast(device, lowered):
            states = None
            if packs:
                int8 = self.int8_weights if int8_applies(device) else None
                states = packed_states(
                    self.model,
                    tokens,
                    segments=self.takes_segments,
                    first_only=first_only,
                    int8=int8,
                    runner=self.span_runner,
                    **part,
                )
            if states is None:
                states = self.model(**self.model_inputs(tokens)).last_hidden_state
                states = states[:, :1] if first_only else states
        # The heads keep their precision, so that close scores do not become ties.
        return states if lowered is None else states.to(self.model.dtype)

    def model_inputs(self, tokens: TokenBatch) -> dict[str, Tensor]:
        """The keyword arguments for `self.model`, with segment ids if it knows them."""
        inputs = {"input_ids": tokens.input_ids, "attention_mask": tokens.attention_mask}
        return inputs | {"token_type_ids": tokens.segment_ids} if self.takes_segments else inputs

    def checked_length(self, max_length: int | None) -> int:
        """The longest row to build: `max_length`, or by default all that the model can read."""
        max_length = self.max_length if max_length is None else max_length
        check_count("max_length", max_length, self.rows.special_count(2) + 2)
        if max_length > self.max_length:
            raise OptionError(f"max_length is {max_length}, but {self.name} reads at most {self.max_length}")
        return max_length

    def length_beside_context(self, max_length: int, context_length: int, *, separators: bool = True) -> int:
        """What a row of `max_length` has left once `context_length` tokens are set aside for a context."""
        check_count("context_length", context_length, 0)
        length = max_length - self.rows.context_count(context_length)
        if length < self.rows.special_count(2, separators=separators) + 2:
            raise OptionError(
                f"a context_length of {context_length} leaves no room for sentences in {max_length} tokens"
            )
        return length

    def check_bidirectional(self) -> None:
        """Refuse a backbone whose first token does not stand for a row, for code that reads only that one."""
        if self.kind != "cls":
            fault = "is causal" if self.kind == "causal" else "has no CLS token"
            raise CheckpointError(
                f"the backbone {self.name} {fault}, so its first token does not stand for the text; "
                "choose one like BERT, or a built-in encoder, which reads the last token instead"
            )

    def map_rows(
        self,
        rows: Sequence[TokenRow],
        read: Callable[[TokenBatch], dict[str, Tensor]],
        *,
        reads_padding: bool = False,
        inputs_learn: bool = False,
    ) -> dict[str, Tensor]:
        """Apply `read` to padded chunks of rows, longest first, and join its results [R,...] in row order.

        Activations that would take too much memory are recomputed in the backward pass.

        Args:
            rows: R rows from `self.rows.row`.
            read: Maps a chunk to named tensors, whose shapes past the first axis are the same for all chunks.
            reads_padding: Whether `read` calls `self.model` itself, so that padding counts toward the budget.
            inputs_learn: Whether a gradient passes through the layers even if they are frozen.
        """
        device = next(self.parameters()).device
        on_cpu, budget = device.type == "cpu", self._chunk_tokens(device)
        lengths = [len(row) for row in rows]
        if self._packs() and not reads_padding:
            area = budget * (_CPU_PADDED_RESULT if on_cpu else _GPU_PADDED_RESULT)
            chunks = list(_chunks(lengths, budget, area, area))
            cost = sum(lengths)
        else:
            chunks = list(_chunks(lengths, budget, budget, _CPU_CHUNK_PADDING if on_cpu else budget))
            cost = sum(len(chunk) * lengths[chunk[0]] for chunk in chunks)
        learning = torch.is_grad_enabled() and (
            inputs_learn or any(weight.requires_grad for weight in self.model.parameters())
        )
        recompute = learning and cost > budget
        may_keep = on_cpu and cost <= _CPU_KEPT_CHUNKS * budget
        # Made first, because a copy to a GPU synchronises with all queued work.
        places = torch.tensor([index for chunk in chunks for index in chunk]).argsort().to(device)
        results = []
        for chunk in chunks:
            tokens = self.rows.pad([rows[index] for index in chunk], device)
            # The backward pass starts with the last chunk, and has freed it before it recomputes another.
            if not recompute or chunk is chunks[-1]:
                results.append(read(tokens))
            else:
                # Asked for each chunk, since other jobs may be filling the memory at the same time.
                keeps = may_keep and has_spare_memory(budget * self._token_bytes(device))
                results.append(read(tokens) if keeps else _recomputed(read, tokens))
        return {key: torch.cat([result[key] for result in results])[places] for key in results[0]}

    def has_skeleton_of(self, other: "Backbone") -> bool:
        """Whether one saved config and tokenizer would serve both."""

        def skeleton(backbone: Backbone) -> tuple[dict[str, Any], Any]:
            settings = backbone.config.to_dict()
            for provenance in ("_name_or_path", "architectures", "dtype", "transformers_version"):
                settings.pop(provenance, None)
            return settings, backbone.tokenizer.get_vocab()

        return other is self or skeleton(self) == skeleton(other)

    def save_skeleton(self, folder: Path) -> None:
        """Write the config and the tokenizer: everything but the weights."""
        with quiet_transformers():
            self.config.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    def _packs(self) -> bool:
        return self.padding_free and is_supported(self.model)

    def _lowered_dtype(self) -> torch.dtype | None:
        """`inference_dtype`, where it applies: float32 weights on CUDA, no gradient, no autocast."""
        if self.inference_dtype is None or torch.is_grad_enabled():
            return None
        weight = next(self.model.parameters())
        applies = weight.device.type in _LOWERING_DEVICES and weight.dtype == torch.float32
        return self.inference_dtype if applies and not torch.is_autocast_enabled(weight.device.type) else None

    def _chunk_tokens(self, device: torch.device) -> int:
        if self.span_runner is not None:
            return _RUNNER_CHUNK_TOKENS
        if device.type == "cpu":
            # With nothing to keep for a gradient, smaller chunks reuse their memory and run a little faster.
            return _CPU_CHUNK_TOKENS if torch.is_grad_enabled() else _CPU_CHUNK_TOKENS // 2
        if device.type != "cuda":
            return _GPU_CHUNK_TOKENS
        memory = torch.cuda.get_device_properties(device).total_memory
        return min(int(_CUDA_MEMORY_SHARE * memory / self._token_bytes(device)), _CUDA_CHUNK_TOKENS)

    def _token_bytes(self, device: torch.device) -> int:
        """About how much a token's activations take in training."""
        halved = torch.is_autocast_enabled(device.type) or self._lowered_dtype() is not None
        units = self.hidden_size * getattr(self.model.config, "num_hidden_layers", 12)
        return int(_VALUES_PER_UNIT * units * (2 if halved else self.model.dtype.itemsize))


def named_backbones(model: nn.Module) -> list[tuple[str, Backbone]]:
    """Every backbone inside `model`, with its path."""
    return [(path, module) for path, module in model.named_modules() if isinstance(module, Backbone)]


def pretrained_prefixes(model: nn.Module) -> tuple[str, ...]:
    """How the names of the pretrained transformers' weights in `model` begin."""
    return tuple(f"{path}.model." for path, _ in named_backbones(model))


def _recomputed(read: Callable[[TokenBatch], dict[str, Tensor]], tokens: TokenBatch) -> dict[str, Tensor]:
    # torch's own replay of dropout leaves out Apple's MPS, where the gradients would be silently wrong.
    device = tokens.input_ids.device
    generator: Any = torch if device.type == "cpu" else torch.get_device_module(device)
    where = [] if device.type == "cpu" else [device]
    before = generator.get_rng_state(*where)

    @contextmanager
    def same_dropout() -> Iterator[None]:
        current = generator.get_rng_state(*where)
        generator.set_rng_state(before, *where)
        try:
            yield
        finally:
            generator.set_rng_state(current, *where)

    # The tensor argument tells torch whose autocast settings to restore.
    result: dict[str, Tensor] = checkpoint(
        lambda _: read(tokens),
        tokens.input_ids,
        use_reentrant=False,
        preserve_rng_state=False,
        context_fn=lambda: (nullcontext(), same_dropout()),
    )
    return result


def _fingerprint(model: nn.Module) -> str:
    """A hash of a small sample of every weight tensor, independent of their names."""
    samples = (weight.detach().flatten()[::1009].cpu().numpy().tobytes() for weight in model.parameters())
    return hashlib.sha256(b"".join(sorted(samples))).hexdigest()[:12]


def _chunks(lengths: Sequence[int], max_tokens: int, max_area: int, max_padding: int) -> Iterator[list[int]]:
    """Row indices, longest rows first, in groups within the limits on real tokens, all tokens and padding."""
    chunk: list[int] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        tokens += lengths[index]
        if chunk:
            area = (len(chunk) + 1) * lengths[chunk[0]]
            if tokens > max_tokens or area > max_area or area - tokens > max_padding:
                yield chunk
                chunk, tokens = [], lengths[index]
        chunk.append(index)
    yield chunk


def _position_limit(model: Any, tokenizer: Any) -> int:
    # A model with relative positions may state no limit, or -1 as XLNet does.
    positions = max(getattr(model.config, "max_position_embeddings", None) or 0, 0) or 512
    rotations = getattr(model.config, "rope_parameters", None) or {}
    if rotations.get("rope_type") == "longrope":
        # Past this length it rescales all the rows of a batch, so that one would depend on the others.
        positions = rotations["original_max_position_embeddings"]
    return int(min(positions - first_position(model), tokenizer.model_max_length))
