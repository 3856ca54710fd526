"""A linear layer in 8-bit integers, with its input's outlier channels treated apart.

A few input channels are up to 100 times the rest, and would set the one scale of the whole tensor. The
largest stay in float32 (Dettmers et al. 2022), and the others share their size with the weights that they
meet (SmoothQuant; Xiao et al. 2023). Each weight's rounding error is offset in the weights that are still to
be rounded (GPTQ; Frantar et al. 2023), in the form that needs no inverse (LDLQ; Chee et al. 2023).
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_TINY = 1e-12
_LIMIT = 127
# Without VNNI, x86 adds the products of two neighbouring weights in 16 bits, and saturates. Inputs reach
# 255, so that cannot happen while such weights sum to at most this.
_PAIR_LIMIT = 128
# The share of a channel's scale that is folded into the weights, as in SmoothQuant.
_SMOOTHING = 0.65
_BLOCK = 64


class InputStatistics:
    """A linear layer's inputs: each channel's `largest` magnitude [I], and the summed `products` [I,I]."""

    def __init__(self, width: int) -> None:
        self.largest, self.products, self.count = torch.zeros(width), torch.zeros(width, width), 0

    def add(self, inputs: Tensor) -> None:
        """Count `inputs` [T,I]."""
        self.largest = torch.maximum(self.largest, inputs.abs().amax(0))
        # NumPy knows that such a product is symmetric, and computes half of it.
        self.products += torch.from_numpy(inputs.numpy().T @ inputs.numpy())
        self.count += len(inputs)


class QuantizedLinear(NamedTuple):
    """x W is about ((x * `input_scales`) `integers`) * `scales` + x[`outliers`] `outlier_weights`."""

    input_scales: Tensor  # [I], zero at the outliers
    integers: Tensor  # [I,O]
    scales: Tensor  # [O]
    outliers: Tensor  # [K]
    outlier_weights: Tensor  # [K,O]


def quantize_linear(weight: Tensor, inputs: InputStatistics, outlier_count: int) -> QuantizedLinear:
    """`weight` [I,O], for inputs like those that were counted."""
    outliers = inputs.largest.topk(outlier_count).indices.sort().values
    # A channel that was zero on every sample may still be large on other text.
    largest = inputs.largest.clamp(min=inputs.largest.median() / 2 + _TINY)
    input_scales = (weight.square().mean(1).sqrt() + _TINY) ** (1 - _SMOOTHING) / largest**_SMOOTHING
    smoothed = weight / input_scales[:, None]
    smoothed[outliers] = input_scales[outliers] = 0
    pairs = smoothed[:-1:2] + smoothed[1::2]
    scales = torch.cat([smoothed, pairs]).abs().amax(0) / _LIMIT + _TINY
    products = (inputs.products * input_scales).mul_(input_scales[:, None])
    # Damping: the fewer the samples, the more their covariance is regularised.
    products.diagonal().add_(products.diagonal().mean() * (0.01 + len(weight) / inputs.count / 4) + _TINY)
    integers = _round_in_turn(smoothed / scales, products)
    return QuantizedLinear(input_scales, integers, scales, outliers, weight[outliers])


def _round_in_turn(weight: Tensor, products: Tensor) -> Tensor:
    """Integers [I,O] whose product with inputs of those `products` [I,I] stays close to that of `weight`."""
    # With products = R R' and R upper triangular, row k makes up for row j's error by R[j,k] / R[k,k].
    factor = torch.linalg.cholesky(products.flip(0, 1)).flip(0, 1)
    shares = factor.div_(factor.diagonal().clone()).T.contiguous().numpy()
    exact = weight.numpy()
    integers, errors = np.empty(exact.shape, np.int8), np.empty_like(exact)
    for start in range(0, len(exact), _BLOCK):
        block = slice(start, start + _BLOCK)
        for row, wanted in enumerate(exact[block] + shares[block, :start] @ errors[:start], start):
            rounded = np.rint(wanted + shares[row, start:row] @ errors[start:row])
            if row % 2:
                above = integers[row - 1].astype(np.float32)
                rounded = rounded.clip(-_PAIR_LIMIT - above, _PAIR_LIMIT - above)
            integers[row] = rounded.clip(-_LIMIT, _LIMIT)
            errors[row] = exact[row] - integers[row]
    return torch.from_numpy(integers)


def quantize_rows(table: Tensor) -> tuple[Tensor, Tensor]:
    """An embedding table [V,E] as integers [V,E] and a scale [V,1] for each row."""
    integers, scales = torch.empty_like(table, dtype=torch.int8), table.new_empty(len(table), 1)
    # In blocks, as one copy of a multilingual table takes a gigabyte.
    for start in range(0, len(table), _BLOCK):
        block = slice(start, start + _BLOCK)
        scales[block] = table[block].abs().amax(1, keepdim=True) / _LIMIT + _TINY
        integers[block] = (table[block] / scales[block]).round_()
    return integers, scales
