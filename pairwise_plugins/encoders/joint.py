"""The one-pass encoder: the backbone reads the whole paragraph, and small heads compare its sentences."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.backbones.token_batch import TokenBatch
from pairwise_plugins.encoders.base import Contexts, PairEncoder, PairEncoding, Paragraphs
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice, check_count
from pairwise_plugins.text.windows import RowLayout, Windows, pooling_weights


class JointEncoder(PairEncoder):
    """logit(i, j) = s_i - s_j + b_ij - b_ji, with s linear and b bilinear in the sentences' vectors.

    A paragraph longer than `max_length` is read in overlapping windows of whole sentences, and a sentence's
    vector is its mean over the windows that hold it. Only a sentence that is too long by itself is cut:
    `keep` is "start" for its first tokens, or "ends" for its first and its last, which link it to the next.
    With `backbone_layers`, only that many of the backbone's lowest layers are loaded. `RowLayout` describes
    `separators`, `pooling` and `context_length`.
    """

    def __init__(
        self,
        backbone: StrPath,
        *,
        outputs: Sequence[str] = (),
        max_length: int | None = None,
        max_sentence_length: int | None = None,
        rank: int = 128,
        keep: str = "start",
        backbone_layers: int | None = None,
        separators: bool = True,
        pooling: Literal["mean", "mean-ends"] = "mean",
        context_length: int = 0,
    ) -> None:
        super().__init__(outputs)
        check_count("rank", rank)
        check_choice("keep", keep, ("start", "ends"))
        check_choice("pooling", pooling, ("mean", "mean-ends"))
        if max_sentence_length is not None:
            check_count("max_sentence_length", max_sentence_length)
        self.backbone = Backbone(backbone, layers=backbone_layers)
        self.hidden_size = size = self.backbone.hidden_size * (1 if pooling == "mean" else 3)
        self.max_length = self.backbone.checked_length(max_length)
        # Any two sentences fit one row, so none is ever read alone.
        room = self.backbone.length_beside_context(self.max_length, context_length, separators=separators)
        half_row = (room - self.backbone.rows.special_count(2, separators=separators)) // 2
        self.max_sentence_length = min(max_sentence_length or half_row, half_row)
        # In a causal model, only a sentence's last token has seen all of it.
        pooled = "last" if pooling == "mean" and self.backbone.kind == "causal" else pooling
        self.layout = RowLayout(
            self.max_length, self.max_sentence_length, keep, separators, context_length, pooled
        )
        self.reads_context = context_length > 0
        self.earliness = nn.Linear(size, 1, bias=False)
        self.left = nn.Linear(size, rank)
        self.right = nn.Linear(size, rank)
        if "pairs" in self.outputs:
            self.pair_sides = nn.Linear(size, 2 * size)
            self.pair_product = nn.Linear(rank, size, bias=False)

    def forward(self, paragraphs: Paragraphs, contexts: Contexts | None = None) -> PairEncoding:
        """Encode each paragraph in the order given, after its context if it has one."""
        mask = self.sentence_mask(paragraphs)
        means, cut = self._means(paragraphs, contexts)
        return self.compare(means, cut, mask)

    def compare(self, means: Tensor, cut: Tensor, mask: Tensor) -> PairEncoding:
        """The heads, on the vectors [S,H] of the sentences in `mask` [B,N] and whether each was `cut` [S]."""
        vectors = means.new_zeros(*mask.shape, self.hidden_size)
        vectors[mask] = means
        truncated = mask.masked_scatter(mask, cut)
        left, right = self.left(vectors), self.right(vectors)
        scores = self.earliness(vectors) + left @ right.transpose(1, 2) / left.shape[-1] ** 0.5
        pairs = None
        if "pairs" in self.outputs:
            as_first, as_second = self.pair_sides(vectors).chunk(2, dim=-1)
            product = self.pair_product(left[:, :, None] * right[:, None, :])
            pairs = torch.tanh(as_first[:, :, None] + as_second[:, None, :] + product)
        sentences = vectors if "sentences" in self.outputs else None
        return PairEncoding(scores - scores.transpose(1, 2), mask, pairs, sentences, truncated)

    def _means(self, paragraphs: Paragraphs, contexts: Contexts | None) -> tuple[Tensor, Tensor]:
        """The vector [S,H] of each of the batch's sentences, and whether it was truncated [S]."""
        windows = Windows(self.backbone.rows, paragraphs, self.layout, contexts)
        means = self.backbone.map_rows(windows.rows, partial(self._read_chunk, width=windows.width))["means"]
        arrays = windows.places, windows.owners, windows.weights, windows.truncated
        places, owners, weights, cut = (torch.from_numpy(array).to(means.device) for array in arrays)
        parts = means.flatten(0, 1).index_select(0, places) * weights[:, None].to(means.dtype)
        return means.new_zeros(len(cut), self.hidden_size).index_add(0, owners, parts), cut

    def _read_chunk(self, tokens: TokenBatch, *, width: int) -> dict[str, Tensor]:
        """The pooled states of each sentence's words, [R,width,H]."""
        states = self.backbone(tokens)
        numbers = torch.arange(width, device=states.device)
        weights = pooling_weights(tokens.sentence_ids, tokens.is_word, numbers, self.layout.pooling)
        return {"means": joined_parts([part.to(states.dtype) @ states for part in weights])}


def joined_parts(parts: Sequence[Tensor]) -> Tensor:
    """P pooled states [...,H] as one vector [...,P*H]. Several are normalised, as BART's are very small."""
    if len(parts) == 1:
        return parts[0]
    joined = torch.cat(list(parts), dim=-1)
    return functional.layer_norm(joined, joined.shape[-1:])
