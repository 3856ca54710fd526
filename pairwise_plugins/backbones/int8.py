"""LoRA training on a CPU, with the frozen weights' products in 8-bit integers.

Nearly all of such a step multiplies by weights that never change, once forward and once backward.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI, x86 adds two products in 16 bits, which 7-bit weights cannot overflow.
_WEIGHT_LIMIT = 63
_INPUT_LIMIT = 127
_ZERO_POINT = 128
# A few channels are up to 100 times the rest and would set every scale (Dettmers et al. 2022).
_FLOAT_CHANNELS = 16
_TINY = 1e-30


def int8_applies(device: str) -> bool:
    """Whether this is a training pass, on a CPU for which torch has oneDNN's integer product."""
    training = device == "cpu" and torch.is_grad_enabled() and _float_type() != torch.float16
    return training and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _float_type() -> torch.dtype:
    """The type of whatever is not multiplied in integers."""
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32


def round_inputs(inputs: Tensor, column_scales: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`inputs` [T,I] times `column_scales` [I] as bytes; each token's step [T,1]; the channels left out."""
    sizes = inputs.abs().amax(0) * column_scales
    largest = sizes.topk(min(_FLOAT_CHANNELS, len(sizes) // 8)).indices
    scaled = inputs * column_scales.index_fill(0, largest, 0).to(inputs.dtype)
    steps = scaled.abs().amax(1, keepdim=True).clamp_(min=_TINY) / _INPUT_LIMIT
    # In bfloat16 a quotient can come out just past the limit.
    rounded = scaled.div_(steps).round_().clamp_(-_INPUT_LIMIT, _INPUT_LIMIT)
    return rounded.add_(_ZERO_POINT).to(torch.uint8), steps, largest


#: `round_inputs`, or a compiled form of it.
Rounding = Callable[[Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]


class _Matrix:
    """A matrix [O,I], rounded with a scale for each row and each column."""

    def __init__(self, weight: Tensor, rounding: Rounding) -> None:
        self._round = rounding
        self._columns = weight.T.contiguous()
        # Folding each column's scale into the input narrows the range within the rows.
        self._column_scales = self._columns.square().mean(1).sqrt().clamp(min=_TINY)
        even = weight / self._column_scales
        self._scales = even.abs().amax(1).clamp(min=_TINY) / _WEIGHT_LIMIT
        integers = (even / self._scales[:, None]).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)

    def times(self, inputs: Tensor, left: Tensor, right: Tensor) -> Tensor:
        """The product with `inputs` [T,I], plus `left` [T,K] times `right` [K,O]: [T,O].

        Each token has its own scale. The largest channels are not rounded, and join the thin product.
        """
        integers, steps, largest = self._round(inputs, self._column_scales)
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, _ZERO_POINT, self._packed, self._scales, self._zero_points),
            *(None, 1.0, 0, inputs.dtype, "none", [], ""),
        )
        left = torch.cat([left, inputs.index_select(1, largest)], dim=1)
        right = torch.cat([right, self._columns.index_select(0, largest)]).to(inputs.dtype)
        return products.mul_(steps).addmm_(left, right)


class FrozenLinear:
    """Frozen linear layers of one input, with their outputs side by side."""

    def __init__(self, linears: Sequence[nn.Linear], rounding: Rounding = round_inputs) -> None:
        self._linears, self._rounding = linears, rounding
        self.bias = torch.cat([linear.bias for linear in linears])
        self.matrix = _Matrix(self._weight(), self._rounding)

    @cached_property
    def transposed(self) -> _Matrix:
        """For the backward pass, which does not reach the layers below the first LoRA factors."""
        return _Matrix(self._weight().T, self._rounding)

    def adapted(self, inputs: Tensor, down: Tensor, up: Tensor) -> Tensor:
        """`inputs` [T,I] through the layers, changed by the factors `down` [K,I] and `up` [O,K]: [T,O]."""
        dtype = _float_type()
        outputs: Tensor = _adapted_product(inputs.to(dtype), down.to(dtype), up.to(dtype), self)
        return outputs

    def _weight(self) -> Tensor:
        return torch.cat([linear.weight for linear in self._linears])


class _AdaptedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, down: Tensor, up: Tensor, layer: FrozenLinear) -> Tensor:
        narrow = inputs @ down.T
        ctx.layer = layer
        ctx.save_for_backward(inputs, down, up, narrow)
        left = torch.cat([narrow, inputs.new_ones(len(inputs), 1)], dim=1)
        return layer.matrix.times(inputs, left, torch.cat([up.T, layer.bias[None]]))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        inputs, down, up, narrow = ctx.saved_tensors
        of_narrow = gradient @ up
        of_inputs = ctx.layer.transposed.times(gradient, of_narrow, down) if ctx.needs_input_grad[0] else None
        return of_inputs, of_narrow.T @ inputs, (narrow.T @ gradient).T, None


_adapted_product: Any = _AdaptedProduct.apply

#: Gives the product with some layers. It keeps what it has rounded, so their weights must not change.
Int8Weights = Callable[[tuple[nn.Linear, ...]], FrozenLinear]
