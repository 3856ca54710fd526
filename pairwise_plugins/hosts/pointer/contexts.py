"""A pointer's contexts: from sentences [B,N,H] to the same in context, and the paragraph's vector [B,H]."""

import torch
from torch import Tensor, nn

from pairwise_plugins.encoders import PairEncoding
from pairwise_plugins.encoders.paragraph_transformer import ParagraphTransformer
from pairwise_plugins.hosts.lstm import lstm_states


class TransformerContext(nn.Module):
    """Self-attention without positions. The paragraph's vector is the mean."""

    def __init__(self, size: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.transformer = ParagraphTransformer(size, layers, heads, dropout)

    def forward(self, sentences: Tensor, encoding: PairEncoding) -> tuple[Tensor, Tensor]:
        states = self.transformer(sentences, encoding.mask)
        return states, mean_sentence(states, encoding.mask)


class LstmContext(nn.Module):
    """An LSTM over the sentences in the shuffled order. The paragraph's vector is its last state."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(size, size, batch_first=True)

    def forward(self, sentences: Tensor, encoding: PairEncoding) -> tuple[Tensor, Tensor]:
        states = lstm_states(self.lstm, sentences)
        return states, states[torch.arange(len(states), device=states.device), encoding.mask.sum(1) - 1]


class AttentionReads(nn.Module):
    """An LSTM that attends to the set of sentences `reads` times (Vinyals et al. 2016), and changes none."""

    def __init__(self, size: int, reads: int) -> None:
        super().__init__()
        self.reads, self.query, self.lstm = reads, nn.Linear(size, size), nn.LSTMCell(size, size)

    def forward(self, sentences: Tensor, encoding: PairEncoding) -> tuple[Tensor, Tensor]:
        hidden = cell = torch.zeros_like(sentences[:, 0])
        for _ in range(self.reads):
            scores = (sentences * self.query(hidden)[:, None]).sum(-1) / sentences.shape[-1] ** 0.5
            weights = scores.masked_fill(~encoding.mask, -torch.inf).softmax(1)
            hidden, cell = self.lstm((weights[..., None] * sentences).sum(1), (hidden, cell))
        return sentences, hidden


def mean_sentence(states: Tensor, mask: Tensor) -> Tensor:
    """The mean [B,H] of `states` [B,N,H] where `mask` [B,N] is true."""
    return (states.masked_fill(~mask[..., None], 0) / mask.sum(1)[:, None, None]).sum(1)
