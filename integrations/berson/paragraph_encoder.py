"""The transformer that lets the sentences of a paragraph attend to one another, without positions."""

from torch import Tensor, nn
from torch.nn import functional

_EPSILON = 1e-6


class ParagraphEncoder(nn.Module):
    """Pre-norm layers and a final norm. As in the authors' code, the first attention reads its input raw."""

    def __init__(self, size: int, *, layers: int, heads: int, feed_forward_size: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            _Layer(size, heads, feed_forward_size, dropout, first=index == 0) for index in range(layers)
        )
        self.norm = nn.LayerNorm(size, _EPSILON)

    def forward(self, sentences: Tensor, mask: Tensor) -> Tensor:
        """Sentences [B,N,H], real where `mask` [B,N] is true -> in context, and zero at padding."""
        for layer in self.layers:
            sentences = layer(sentences, mask)
        states: Tensor = self.norm(sentences)
        return states.masked_fill(~mask[:, :, None], 0)


class _Layer(nn.Module):
    def __init__(self, size: int, heads: int, feed_forward_size: int, dropout: float, *, first: bool) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.Identity() if first else nn.LayerNorm(size, _EPSILON)
        self.query = nn.Linear(size, size)
        # A bias here would cancel in the softmax.
        self.key = nn.Linear(size, size, bias=False)
        self.value = nn.Linear(size, size)
        self.attention_output = nn.Linear(size, size)
        self.feed_forward_norm = nn.LayerNorm(size, _EPSILON)
        self.expand = nn.Linear(size, feed_forward_size)
        self.contract = nn.Linear(feed_forward_size, size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[B,N,H] -> [B,N,H]."""
        states = states + self.dropout(self._attend(self.attention_norm(states), mask))
        expanded = functional.gelu(self.expand(self.feed_forward_norm(states)), approximate="tanh")
        output: Tensor = states + self.dropout(self.contract(self.dropout(expanded)))
        return output

    def _attend(self, states: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            project(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        mixed = functional.scaled_dot_product_attention(
            query, key, value, mask[:, None, None, :], dropout_p=self.dropout.p if self.training else 0.0
        )
        attended: Tensor = self.attention_output(mixed.transpose(1, 2).flatten(2))
        return attended
