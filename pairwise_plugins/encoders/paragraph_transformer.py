"""A transformer in which a paragraph's sentence vectors attend to one another."""

import math

from torch import Tensor, nn

from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.options import check_count, check_fraction


class ParagraphTransformer(nn.Module):
    """Pre-norm layers and a final norm. It has no positions, so the order of its input has no effect."""

    def __init__(self, size: int, layers: int, heads: int | None, dropout: float) -> None:
        super().__init__()
        heads = checked_heads(size, heads)
        check_fraction("dropout", dropout)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(size, heads, 2 * size, dropout, batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(size)

    def forward(self, sentences: Tensor, mask: Tensor) -> Tensor:
        """Sentences [B,N,H], real where `mask` [B,N] is true -> in context, and zero at padding."""
        for layer in self.layers:
            sentences = layer(sentences, src_key_padding_mask=~mask)
        states: Tensor = self.norm(sentences)
        return states.masked_fill(~mask[:, :, None], 0)


def checked_heads(size: int, heads: int | None) -> int:
    """`heads`, or by default the largest of 8, 4, 2 and 1 that divides `size`."""
    heads = math.gcd(8, size) if heads is None else heads
    check_count("heads", heads)
    if size % heads:
        raise OptionError(f"heads must divide the encoder's hidden size, {size}, and {heads} does not")
    return heads
