"""Rows of tokens laid end to end with no padding, and self-attention within each row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

# Fused attention kernels copy their mask unless its width is a multiple of this.
_ALIGNMENT = 8


class Packing:
    """R rows of `lengths`, T tokens in all. Attention runs once for each band of neighbouring rows.

    With `slack=0` a band's rows have one length, and nothing is copied or masked: best where a call is cheap.
    Otherwise a band may hold that many padding tokens, which exist only inside the attention call.
    """

    def __init__(self, lengths: NDArray[np.int64], slack: int, device: torch.device) -> None:
        def on_device(values: NDArray[Any]) -> Tensor:
            return torch.from_numpy(values).to(device)

        starts = lengths.cumsum() - lengths
        rows = np.arange(len(lengths)).repeat(lengths)
        positions = np.arange(len(rows)) - starts[rows]
        #: Each token's row and place in it, [T]; and each row's first token, [R].
        self.rows, self.positions, self.starts = on_device(rows), on_device(positions), on_device(starts)
        self._bands = list(_bands(lengths.tolist(), slack))
        self._sizes = [count * width for count, width in self._bands]
        self._padded = sum(self._sizes) > len(rows)
        self._biases: dict[torch.dtype, list[Tensor]] = {}
        if self._padded:
            counts, widths = zip(*self._bands, strict=True)
            row_widths = np.repeat(widths, counts)
            slots = (row_widths.cumsum() - row_widths)[rows] + positions
            # A padding slot copies its row's first token, so that no row's overflow can reach another.
            sources = starts.repeat(row_widths)
            sources[slots] = np.arange(len(rows))
            is_padding = np.ones((len(sources), 1), dtype=bool)
            is_padding[slots] = False
            self._slots, self._sources, self._is_padding = map(on_device, (slots, sources, is_padding))

    def attend(self, projected: Tensor, heads: int, dropout: float) -> Tensor:
        """Queries, keys and values side by side [T,3H] -> what each token gathers from its row [T,H]."""
        bands = self._split(projected, 3, heads)
        gathered = [_attention(query, key, value, bias, dropout) for (query, key, value), bias in bands]
        joined = gathered[0] if len(gathered) == 1 else torch.cat(gathered)
        return _move(joined, self._slots, self._sources, self._is_padding) if self._padded else joined

    def attend_from_first(self, queries: Tensor, projected: Tensor, heads: int, dropout: float) -> Tensor:
        """The same for each row's first token alone: `queries` [R,H], keys and values [T,2H] -> [R,H]."""
        by_band = queries.unflatten(1, (1, heads, -1)).split([count for count, _ in self._bands])
        pairs = zip(by_band, self._split(projected, 2, heads), strict=True)
        return torch.cat(
            [_attention(query, key, value, bias, dropout) for query, ((key, value), bias) in pairs]
        )

    def _split(self, projected: Tensor, parts: int, heads: int) -> Iterator[tuple[Any, Tensor | None]]:
        """For each band, `parts` tensors [rows,width,heads,H/heads] and the bias that hides its padding."""
        if self._padded:
            # Nothing attends to padding and nothing reads it, so it has no gradient to send back.
            projected = _move(projected, self._sources, self._slots, None)
        pieces = projected.split(self._sizes) if len(self._sizes) > 1 else [projected]
        for index, (piece, (count, width)) in enumerate(zip(pieces, self._bands, strict=True)):
            bias = self._bias(projected.dtype)[index].view(count, 1, 1, width) if self._padded else None
            yield piece.view(count, width, parts, heads, -1).unbind(2), bias

    def _bias(self, dtype: torch.dtype) -> list[Tensor]:
        if dtype not in self._biases:
            bias = torch.zeros_like(self._is_padding, dtype=dtype).masked_fill_(self._is_padding, -torch.inf)
            self._biases[dtype] = list(bias.split(self._sizes))
        return self._biases[dtype]


def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
    """Each [rows,width,heads,H/heads] -> [rows * the query's width, H]."""
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    if query.is_cpu and query.dtype == torch.bfloat16 and query.requires_grad and bias is None:
        # The CPU's fused kernel is no faster in bfloat16 than in float32, and plain products are.
        weights = ((query * query.shape[3] ** -0.5) @ key.mT).softmax(3)
        gathered = functional.dropout(weights, dropout) @ value
    else:
        gathered = functional.scaled_dot_product_attention(query, key, value, bias, dropout)
    return gathered.transpose(1, 2).reshape(-1, query.shape[1] * query.shape[3])


def _bands(lengths: list[int], slack: int) -> Iterator[tuple[int, int]]:
    """(rows, width) of consecutive groups. Rows that come longest first make the fewest."""
    alignment = _ALIGNMENT if slack else 1
    count = width = tokens = 0
    for length in lengths:
        length += -length % alignment
        if count and (count + 1) * max(width, length) - tokens - length > slack:
            yield count, width
            count = width = tokens = 0
        count, width, tokens = count + 1, max(width, length), tokens + length
    yield count, width


class _Move(torch.autograd.Function):
    """Selects rows, with a known inverse: the gradient is a selection too, not a slow sum of atomic adds."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, taken: Tensor, inverse: Tensor, unused: Tensor | None) -> Tensor:
        ctx.inverse, ctx.unused = inverse, unused
        return values.index_select(0, taken)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        returned = gradient.index_select(0, ctx.inverse)
        return returned if ctx.unused is None else returned.masked_fill_(ctx.unused, 0), None, None, None


_move: Any = _Move.apply
