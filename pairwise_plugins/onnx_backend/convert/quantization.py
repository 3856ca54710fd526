"""A linear layer in 8-bit integers, with its input's outlier channels treated apart.

A few input channels are up to 100 times the rest, and would set the one scale of the whole tensor. The
largest stay in float32 (Dettmers et al. 2022), and the others share their size with the weights that they
meet (SmoothQuant; Xiao et al. 2023). Each weight's rounding error is offset in the weights that are still to
be rounded (GPTQ; Frantar et al. 2023), in the form that needs no inverse (LDLQ; Chee et al. 2023).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cholesky

# All of this is in NumPy and SciPy, which have in-place routines for symmetric matrices.
Floats = NDArray[np.float32]
Integers = NDArray[np.int8]

_TINY = 1e-12
_LIMIT = 127
# Without VNNI, x86 adds the products of two neighbouring weights in 16 bits, and saturates. Inputs reach
# 255, so that cannot happen while such weights sum to at most this.
_PAIR_LIMIT = 128
# The share of a channel's scale that is folded into the weights, as in SmoothQuant.
_SMOOTHING = 0.65
_BLOCK = 64


class InputStatistics:
    """A linear layer's inputs: each channel's `largest` magnitude [I], and the summed `products` [I,I].

    Only the lower triangle of `products` is filled in.
    """

    def __init__(self, width: int) -> None:
        self.largest, self.count = np.zeros(width, np.float32), 0
        self.products: Floats = np.zeros((width, width), np.float32, order="F")

    def add(self, inputs: Floats) -> None:
        """Count `inputs` [T,I]."""
        self.largest = np.maximum(self.largest, _magnitudes(inputs, 0))
        self.products = blas.ssyrk(1, inputs.T, beta=1, c=self.products, lower=True, overwrite_c=True)
        self.count += len(inputs)


class QuantizedLinear(NamedTuple):
    """x W is about ((x * `input_scales`) `integers`) * `scales` + x[`outliers`] `outlier_weights`."""

    input_scales: Floats  # [I], zero at the outliers
    integers: Integers  # [I,O]
    scales: Floats  # [O]
    outliers: NDArray[np.int64]  # [K]
    outlier_weights: Floats  # [K,O]


def quantize_linear(weight: Floats, inputs: InputStatistics, outlier_count: int) -> QuantizedLinear:
    """`weight` [I,O], for inputs like those that were counted. This overwrites their `products`."""
    outliers = np.sort(np.argsort(-inputs.largest)[:outlier_count]).astype(np.int64)
    # A channel that was zero on every sample may still be large on other text.
    largest = inputs.largest.clip(min=np.median(inputs.largest) / 2 + _TINY)
    sizes = np.sqrt(np.square(weight).mean(1)) + _TINY
    input_scales = (sizes ** (1 - _SMOOTHING) / largest**_SMOOTHING).astype(np.float32)
    smoothed = weight / input_scales[:, None]
    smoothed[outliers] = input_scales[outliers] = 0
    pairs = smoothed[:-1:2] + smoothed[1::2]
    scales = _scales(np.maximum(_magnitudes(smoothed, 0), _magnitudes(pairs, 0)))
    smoothed /= scales
    products = inputs.products
    products *= input_scales
    products *= input_scales[:, None]
    # Damping: the fewer the samples, the more their covariance is regularised.
    damping = products.diagonal().mean() * (0.01 + len(weight) / inputs.count / 4) + _TINY
    products[np.diag_indices_from(products)] += damping
    return QuantizedLinear(
        input_scales, _round_in_turn(smoothed, products), scales, outliers, weight[outliers]
    )


def _round_in_turn(weight: Floats, products: Floats) -> Integers:
    """Integers [I,O] whose product with inputs of those `products` [I,I] stays close to that of `weight`."""
    # From the last row up. With products = L L', row k makes up for a later row j's error by L[j,k] / L[k,k].
    shares = cholesky(products, lower=True, overwrite_a=True, check_finite=False).T
    shares /= shares.diagonal().copy()[:, None]
    integers, errors = np.empty(weight.shape, np.int8), np.empty_like(weight)
    for start in reversed(range(0, len(weight), _BLOCK)):
        stop = min(start + _BLOCK, len(weight))
        wanted = weight[start:stop] + shares[start:stop, stop:] @ errors[stop:]
        for row in reversed(range(start, stop)):
            values = wanted[row - start]
            values += shares[row, row + 1 : stop] @ errors[row + 1 : stop]
            np.rint(values, out=values).clip(-_LIMIT, _LIMIT, out=values)
            if row % 2 == 0 and row + 1 < stop:
                neighbour = wanted[row + 1 - start]
                values[:] = (values + neighbour).clip(-_PAIR_LIMIT, _PAIR_LIMIT) - neighbour
            np.subtract(weight[row], values, out=errors[row])
        integers[start:stop] = wanted
    return integers


def quantize_rows(table: Floats) -> tuple[Integers, Floats]:
    """Rows of an embedding table [V,E] as integers [V,E], and a scale [V,1] for each."""
    scales = _scales(_magnitudes(table, 1)[:, None])
    return np.rint(table / scales).astype(np.int8), scales


def _scales(magnitudes: Floats) -> Floats:
    return (magnitudes / _LIMIT + _TINY).astype(np.float32)


def _magnitudes(values: Floats, axis: int) -> Floats:
    """The largest ones along that axis, without a copy of `values`."""
    largest: Floats = np.maximum(values.max(axis), -values.min(axis))
    return largest
