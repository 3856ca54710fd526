"""BERT, RoBERTa and ALBERT over packed tokens. The weights stay in the stock model, the tests' oracle."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from pairwise_plugins.backbones.int8 import Int8Weights
from pairwise_plugins.backbones.packing import Packing
from pairwise_plugins.backbones.token_batch import TokenBatch

Projection = Callable[[Tensor], Tensor]
AnyLayer = TypeVar("AnyLayer", bound="Layer")

# Padding tokens in one attention call. On a GPU, some wasted work is cheaper than more kernel launches.
_CPU_SLACK = 0
_GPU_SLACK = 4096
# cuDNN, the first choice on recent cards, builds a plan for every new shape, and here most shapes are new.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# Rows of the feed-forward layer that stay in a CPU's cache from one pass over them to the next.
_CACHED_ROWS = 64
_MODELS = (
    "transformers.models.bert.modeling_bert.BertModel",
    "transformers.models.albert.modeling_albert.AlbertModel",
    "transformers.models.camembert.modeling_camembert.CamembertModel",
    "transformers.models.roberta.modeling_roberta.RobertaModel",
    "transformers.models.xlm_roberta.modeling_xlm_roberta.XLMRobertaModel",
)


class Span(NamedTuple):
    """The layers from `start` to before `stop`, and whether they are given the tokens' embeddings."""

    start: int
    stop: int | None
    from_embeddings: bool


#: Runs a span in torch's place, or declines with None. It takes the packed states [T,H], the rows' lengths
#: [R], and whether only each row's first state is wanted. It gives [T,H], or then [R,H].
SpanRunner = Callable[[Span, Tensor, NDArray[np.int64], bool], Tensor | None]


def is_supported(model: Any) -> bool:
    """Whether `packed_states` computes what the model itself would, skipping no hook."""
    return (
        _class_path(model) in _MODELS
        and not getattr(model.config, "is_decoder", False)
        and getattr(model.config, "position_embedding_type", "absolute") == "absolute"
        and not any(
            module._forward_hooks or module._forward_pre_hooks or module._backward_hooks
            for module in model.modules()
        )
    )


def first_position(model: Any) -> int:
    """The position id of a row's first token. RoBERTa numbers them from just past the padding index."""
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding_index: int | None = getattr(table, "padding_idx", None)
    return 0 if padding_index is None else padding_index + 1


def packed_states(
    model: Any,
    tokens: TokenBatch,
    *,
    segments: bool,
    first_only: bool,
    int8: Int8Weights | None = None,
    runner: SpanRunner | None = None,
    start: int = 0,
    stop: int | None = None,
    inputs: Tensor | None = None,
) -> Tensor | None:
    """The last layer's states [R,L,H], zero at padding; or [R,1,H] if `first_only`.

    Only the layers from `start` to `stop` run, on `inputs` [R,L,H] if given, and else on the embeddings.
    None unless every row is padded on the right alone.
    """
    real = tokens.attention_mask.cpu().numpy() != 0
    if not real[:, 0].all() or (real[:, 1:] > real[:, :-1]).any():
        return None
    device, lengths = tokens.input_ids.device, real.sum(1)
    packing = Packing(lengths, _CPU_SLACK if device.type == "cpu" else _GPU_SLACK, device)
    places, span = (packing.rows, packing.positions), Span(start, stop, inputs is None)
    if inputs is not None:
        states = inputs[places]
    else:
        input_ids = tokens.input_ids[places]
        states = model.embeddings(
            input_ids=input_ids[None],
            token_type_ids=(tokens.segment_ids[places] if segments else torch.zeros_like(input_ids))[None],
            position_ids=packing.positions[None] + first_position(model),
        )[0]
    found = None if runner is None else runner(span, states, lengths, first_only)
    if found is None:
        with sdpa_kernel(_KERNELS):
            found = _run_span(model, span, states, packing, first_only, int8)
    if first_only:
        return found[:, None]
    padded: Tensor = found.new_zeros(*real.shape, found.shape[1]).index_put_(places, found)
    return padded


def widening(model: Any, span: Span) -> nn.Linear | None:
    """ALBERT's map from its narrow embeddings to the layers' width, if the span starts with it."""
    is_narrow = span.from_embeddings and model.config.model_type == "albert"
    return model.encoder.embedding_hidden_mapping_in if is_narrow else None


def _run_span(
    model: Any, span: Span, states: Tensor, packing: Packing, first_only: bool, int8: Int8Weights | None
) -> Tensor:
    layers = layer_stack(model, _LeanLayer if _LeanLayer.suits(model) else Layer, int8)[
        span.start : span.stop
    ]
    if widen := widening(model, span):
        states = layers.pop(0).from_embeddings(states, widen, packing) if len(layers) > 1 else widen(states)
    while len(layers) > first_only:  # a layer's fused weights are freed once it has run for the last time
        states = layers.pop(0).every_token(states, packing)
    return layers[0].first_tokens(states, packing) if first_only else states


class Layer:
    """One stock layer, for one pass. Its weights are fused and cast once, however often ALBERT repeats it."""

    def __init__(self, stock: Any, config: Any, int8: Int8Weights | None) -> None:
        self.fused = partial(_fused, int8=int8)
        self.heads: int = config.num_attention_heads
        if config.model_type == "albert":
            attention = stock.attention
            attention_dropout, self.activation = attention.attention_dropout, stock.activation
            linears = attention.dense, stock.ffn, stock.ffn_output
            self.norms = attention.LayerNorm, stock.full_layer_layer_norm
            # ALBERT's layer has a second dropout module, which it never calls.
            self.dropouts = attention.output_dropout, lambda states: states
        else:
            attention, mixed = stock.attention.self, stock.attention.output
            attention_dropout, self.activation = attention.dropout, stock.intermediate.intermediate_act_fn
            linears = mixed.dense, stock.intermediate.dense, stock.output.dense
            self.norms = mixed.LayerNorm, stock.output.LayerNorm
            self.dropouts = mixed.dropout, stock.output.dropout
        self.attention, self.activation_name = attention, config.hidden_act
        self.attention_dropout: float = attention_dropout.p if attention.training else 0.0
        self.linears = linears
        self.mix, self.expand, self.contract = map(self.fused, linears)

    @cached_property
    def query_key_value(self) -> Projection:
        return self.fused(self.attention.query, self.attention.key, self.attention.value)

    def every_token(self, states: Tensor, packing: Packing) -> Tensor:
        """[T,H] -> [T,H]."""
        gathered = packing.attend(self.query_key_value(states), self.heads, self.attention_dropout)
        return self._finish(states, gathered)

    def from_embeddings(self, embeddings: Tensor, widen: Any, packing: Packing) -> Tensor:
        """ALBERT's narrow embeddings [T,E] -> [T,H]."""
        return self.every_token(widen(embeddings), packing)

    def first_tokens(self, states: Tensor, packing: Packing) -> Tensor:
        """[T,H] -> [R,H]. Of the other tokens, only the keys and values are needed."""
        first = states[packing.starts]
        queries = self.fused(self.attention.query)(first)
        projected = self.fused(self.attention.key, self.attention.value)(states)
        gathered = packing.attend_from_first(queries, projected, self.heads, self.attention_dropout)
        return self._finish(first, gathered)

    def _finish(self, states: Tensor, gathered: Tensor) -> Tensor:
        states = self.norms[0](states + self.dropouts[0](self.mix(gathered)))
        change = self.contract(self.activation(self.expand(states)))
        finished: Tensor = self.norms[1](states + self.dropouts[1](change))
        return finished


class _LeanLayer(Layer):
    """The same function for inference on a CPU, where allocation is slow: it overwrites its inputs."""

    @staticmethod
    def suits(model: Any) -> bool:
        return (
            not torch.is_grad_enabled()
            and not torch.is_autocast_enabled("cpu")
            and (model.device.type, model.dtype) == ("cpu", torch.float32)
            and model.config.hidden_act in _IN_PLACE
            and not any(module.training for module in model.modules())
            and all(type(linear) is nn.Linear for linear in model.modules() if hasattr(linear, "in_features"))
        )

    def from_embeddings(self, embeddings: Tensor, widen: Any, packing: Packing) -> Tensor:
        """Fuse two consecutive linear layers into one small one, if there are enough tokens to gain."""
        if len(embeddings) < 2 * widen.in_features:
            return super().from_embeddings(embeddings, widen, packing)
        parts = self.attention.query, self.attention.key, self.attention.value
        weight = torch.cat([part.weight @ widen.weight for part in parts])
        projected = functional.linear(embeddings, weight, self.query_key_value(widen.bias))
        return self._finish(widen(embeddings), packing.attend(projected, self.heads, 0.0))

    def first_tokens(self, states: Tensor, packing: Packing) -> Tensor:
        """No keys or values are made: q.(Wx) is (W'q).x, and a weighted sum of Wx is W times that of x."""
        first, attention = states[packing.starts], self.attention
        queries = attention.query(first).unflatten(1, (self.heads, -1))
        to_keys, to_values = (
            part.weight.unflatten(0, (self.heads, -1)) for part in (attention.key, attention.value)
        )
        # The keys' bias adds the same to each of a query's scores, so it cancels.
        probes = torch.einsum("rhd,hdx->rhx", queries / queries.shape[2] ** 0.5, to_keys)
        rows = zip(probes, states.tensor_split(packing.starts[1:]), strict=True)
        means = torch.stack([(probe @ row.T).softmax(1) @ row for probe, row in rows])
        gathered = torch.einsum("rhx,hdx->rhd", means, to_values).flatten(1) + attention.value.bias
        return self._finish(first, gathered)

    def _finish(self, states: Tensor, gathered: Tensor) -> Tensor:
        mix, expand, contract = self.linears
        states = self.norms[0](states.add_(mix.bias).addmm_(gathered, mix.weight.T))
        hidden = states @ expand.weight.T
        for block in hidden.split(_CACHED_ROWS):
            _IN_PLACE[self.activation_name](block.add_(expand.bias))
        finished: Tensor = self.norms[1](states.add_(contract.bias).addmm_(hidden, contract.weight.T))
        return finished


def _tanh_gelu_in_place(values: Tensor) -> Tensor:
    """x (1 + tanh u) / 2 as x sigmoid(2u): the same function, but torch's tanh is the slower by far."""
    slope = math.sqrt(8 / math.pi)
    gates = torch.addcmul(values.new_tensor(slope), values, values, value=0.044715 * slope).mul_(values)
    # Lower gates would give subnormal numbers, which many processors multiply very slowly.
    return values.mul_(gates.clamp_(min=-40).sigmoid_())


_IN_PLACE: dict[str, Projection] = {"gelu": torch.ops.aten.gelu_, "gelu_pytorch_tanh": _tanh_gelu_in_place}


def layer_stack(model: Any, kind: type[AnyLayer], int8: Int8Weights | None = None) -> list[AnyLayer]:
    """The layers in the order in which they run. One that ALBERT repeats is the same object each time."""
    config = model.config
    if config.model_type != "albert":
        return [kind(layer, config, int8) for layer in model.encoder.layer]
    groups = [
        [kind(layer, config, int8) for layer in group.albert_layers]
        for group in model.encoder.albert_layer_groups
    ]
    repeats = config.num_hidden_layers / config.num_hidden_groups
    return [layer for depth in range(config.num_hidden_layers) for layer in groups[int(depth / repeats)]]


def _fused(*linears: Any, int8: Int8Weights | None) -> Projection:
    """Linear layers of one input as one product, with their outputs side by side."""
    if int8 is not None and all(type(linear) is nn.Linear or _is_plain_lora(linear) for linear in linears):
        frozen = int8(tuple(getattr(linear, "base_layer", linear) for linear in linears))
        downs, ups = zip(*map(_factors, linears), strict=True)
        return partial(frozen.adapted, down=torch.cat(downs), up=torch.block_diag(*ups))
    if not all(type(linear) is nn.Linear or _folds(linear) for linear in linears):
        return lambda states: _joined([linear(states) for linear in linears], -1)
    device = linears[0].weight.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else linears[0].weight.dtype
    with torch.autocast(device, enabled=False):
        weight = _joined([_weight(linear) for linear in linears], 0).to(dtype)
        bias = _joined([linear.bias for linear in linears], 0).to(dtype)
    return partial(functional.linear, weight=weight, bias=bias)


def _folds(linear: Any) -> bool:
    """Whether this is a plain LoRA layer that is better added into its weight."""
    return _is_plain_lora(linear) and _folding_pays(linear.weight.device)


def _is_plain_lora(linear: Any) -> bool:
    return (
        _class_path(linear) == "peft.tuners.lora.layer.Linear"
        and type(linear.base_layer) is nn.Linear
        and list(linear.lora_A) == list(linear.active_adapters) == ["default"]
        and isinstance(linear.lora_dropout["default"], nn.Identity)
        and linear.lora_B["default"].bias is None
        and not (linear.merged or linear.disable_adapters or linear.lora_variant)
    )


def _folding_pays(device: torch.device) -> bool:
    # Merging saves memory traffic, which limits a GPU, but needs a full weight gradient, slow on a CPU.
    return device.type != "cpu" or not torch.is_grad_enabled()


def _weight(linear: Any) -> Tensor:
    weight: Tensor = linear.weight
    if type(linear) is nn.Linear:
        return weight
    down, up = _factors(linear)
    return torch.addmm(weight.to(up.dtype), up, down)


def _factors(linear: Any) -> tuple[Tensor, Tensor]:
    """A LoRA layer's `down` [rank,in] and scaled `up` [out,rank]. A plain layer has rank 0."""
    if type(linear) is nn.Linear:
        return linear.weight[:0], linear.weight[:, :0]
    return linear.lora_A["default"].weight, linear.lora_B["default"].weight * linear.scaling["default"]


def _joined(tensors: list[Tensor], dim: int) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.cat(tensors, dim)


def _class_path(module: nn.Module) -> str:
    """By name, so that nothing is imported for the comparison."""
    return f"{type(module).__module__}.{type(module).__name__}"
