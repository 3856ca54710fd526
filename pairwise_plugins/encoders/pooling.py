"""From token states to one vector a sentence (equation 5)."""

import torch
from torch import Tensor, nn

from pairwise_plugins.backbones.token_batch import TokenBatch


class AttentionPooling(nn.Module):
    """A softmax-weighted sum, scored by v . tanh(W h + b), or by v . h if `kind` is "linear"."""

    def __init__(self, size: int, kind: str = "tanh", dropout: float = 0.0) -> None:
        super().__init__()
        self.project = nn.Linear(size, size) if kind == "tanh" else None
        # A bias here would cancel in the softmax.
        self.score = nn.Linear(size, 1, bias=False)
        self.dropout = nn.Dropout(dropout)

    def forward(self, vectors: Tensor, groups: Tensor) -> Tensor:
        """Pool `vectors` [...,L,H] within each of the masks `groups` [...,G,L], giving [...,G,H]."""
        keys = vectors if self.project is None else torch.tanh(self.project(vectors))
        scores = self.score(keys).transpose(-1, -2)
        weights = torch.where(groups, scores, torch.finfo(scores.dtype).min).softmax(-1) * groups
        pooled: Tensor = self.dropout(weights).to(vectors.dtype) @ vectors
        return pooled


class TwoLevelPooling(nn.Module):
    """Pools a sentence's words inside each pair, then its 2(N-1) such vectors."""

    def __init__(self, size: int, *, separator: bool, pair_pooling: str, dropout: float) -> None:
        super().__init__()
        self.separator = separator
        self.words = AttentionPooling(size, dropout=dropout)
        self.pairs = AttentionPooling(size, pair_pooling)

    def over_words(self, states: Tensor, tokens: TokenBatch) -> Tensor:
        """Token states [P,L,H] -> the vectors of each pair's two sentences [P,2,H]."""
        spans = torch.stack([tokens.sentence_ids == 0, tokens.sentence_ids == 1], dim=1)
        pooled: Tensor = self.words(states, spans if self.separator else spans & tokens.is_word[:, None])
        return pooled

    def over_pairs(self, sides: Tensor, encoded: Tensor) -> Tensor:
        """Those vectors [B,N,N,2,H], real where `encoded` [B,N,N] is true -> sentence vectors [B,N,H]."""
        candidates = torch.cat([sides[:, :, :, 0], sides[:, :, :, 1].transpose(1, 2)], dim=2)
        real = torch.cat([encoded, encoded.transpose(1, 2)], dim=2)
        pooled: Tensor = self.pairs(candidates, real[:, :, None])
        return pooled.squeeze(2)
