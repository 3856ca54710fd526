"""GlobalPair and Single-GlobalPair (equations 4 to 8): a pair's logit also sees the whole paragraph."""

import math
from dataclasses import replace
from typing import Any

from torch import Tensor, nn

from pairwise_plugins.encoders.base import PairEncoding
from pairwise_plugins.encoders.local import LocalPair
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice, check_count, check_fraction
from pairwise_plugins.text.tokens import Tokens


class GlobalPair(LocalPair):
    """Adds W2 z_i + W3 z_j to the local logit, where z is a transformer's reading of the sentence vectors.

    Those vectors are pooled from the pairs (`sentence_source="pairs"`, equation 5), or are the CLS states
    of the sentences read alone ("single", equation 8). The `sentences` output is z.
    """

    is_local = False

    def __init__(
        self,
        backbone: StrPath,
        *,
        sentence_source: str = "pairs",
        context_layers: int = 2,
        context_dropout: float = 0.1,
        **options: Any,
    ) -> None:
        check_choice("sentence_source", sentence_source, ("pairs", "single"))
        check_count("context_layers", context_layers)
        check_fraction("context_dropout", context_dropout)
        self.sentence_source = sentence_source
        super().__init__(backbone, **options)
        config = self.backbone.model.config
        feed_forward = getattr(config, "intermediate_size", 4 * self.hidden_size)
        # T5's heads need not divide its width, and a state-space model has none.
        heads = math.gcd(getattr(config, "num_attention_heads", 8), self.hidden_size)
        self.context = nn.ModuleList(
            nn.TransformerEncoderLayer(
                self.hidden_size, heads, feed_forward, context_dropout, batch_first=True
            )
            for _ in range(context_layers)
        )
        # The local head's bias stands for all three of the equation's.
        self.context_head = nn.Linear(self.hidden_size, 2, bias=False)

    def _encode(self, tokens: list[list[Tokens]], contexts: list[Tokens], mask: Tensor) -> PairEncoding:
        """Encode all pairs, then let the sentences of each paragraph attend to one another."""
        local = super()._encode(tokens, contexts, mask)
        states = self._read_alone(tokens, contexts, mask) if local.sentences is None else local.sentences
        for layer in self.context:
            states = layer(states, src_key_padding_mask=~local.mask)
        states = states.masked_fill(~local.mask[:, :, None], 0)
        as_first, as_second = self.context_head(states).unbind(-1)
        return replace(
            local,
            logits=local.logits + as_first[:, :, None] + as_second[:, None, :],
            sentences=states if "sentences" in self.outputs else None,
        )

    def _pools_sentences(self) -> bool:
        return self.sentence_source == "pairs"

    def _read_alone(self, tokens: list[list[Tokens]], contexts: list[Tokens], mask: Tensor) -> Tensor:
        """The CLS state of `CLS sentence SEP`, [B,N,H]. What is cut here is cut and counted in pairs too."""
        builder = self.backbone.rows
        room = self._text_length - builder.special_count(1)
        cap = min(self.max_sentence_length or room, room)
        rows = [
            builder.row([sentence[:cap]], context=context)
            for paragraph, context in zip(tokens, contexts, strict=True)
            for sentence in paragraph
        ]
        read = self.backbone.map_rows(
            rows, lambda chunk: {"cls": self._row_states(chunk)}, reads_padding=self._has_own_states()
        )
        vectors = read["cls"].new_zeros(*mask.shape, self.hidden_size)
        vectors[mask] = read["cls"]
        return vectors
