"""BERTPair and ALBERTPair (equations 1 and 2): the backbone reads each ordered pair on its own."""

import inspect
import sys
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.backbones.token_batch import TokenBatch
from pairwise_plugins.encoders.base import Contexts, PairEncoder, PairEncoding, Paragraphs, mask_of_pairs
from pairwise_plugins.encoders.pooling import TwoLevelPooling
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice, check_count, check_fraction
from pairwise_plugins.text.tokens import Tokens, fit_pair
from pairwise_plugins.text.windows import pooling_weights


class Pair(NamedTuple):
    """The tokens that one row holds."""

    first: Tokens
    second: Tokens
    context: Tokens


class LocalPair(PairEncoder):
    """A linear head on the vector of `CLS i SEP j SEP`. docs/encoders.md describes the other options.

    A subclass that overrides `token_states` gets logits, pair vectors and sentence vectors from here.
    The head gives one logit: the difference of the two in the papers' softmax.

    Args:
        backbone: A hub id, `id@revision` or folder.
        outputs: The vectors to build: "pairs", "sentences", both or neither.
        context_length: The most tokens of a paragraph's context, which then opens each of its pairs.
    """

    is_local = True

    def __init__(
        self,
        backbone: StrPath,
        *,
        outputs: Sequence[str] = (),
        max_length: int | None = None,
        max_sentence_length: int | None = None,
        pair_vector: str = "pooler",
        dropout: float = 0.1,
        pool_separator: bool = False,
        pair_pooling: str = "tanh",
        pooling_dropout: float = 0.0,
        pair_state: str = "token",
        context_length: int = 0,
    ) -> None:
        super().__init__(outputs)
        check_choice("pair_state", pair_state, ("token", "difference"))
        check_choice("pair_vector", pair_vector, ("pooler", "cls"))
        check_fraction("dropout", dropout)
        check_choice("pool_separator", pool_separator, (True, False))
        check_choice("pair_pooling", pair_pooling, ("tanh", "linear"))
        check_fraction("pooling_dropout", pooling_dropout)
        if max_sentence_length is not None:
            check_count("max_sentence_length", max_sentence_length)
        self.backbone = Backbone(backbone, pooler=pair_vector == "pooler", classifier=pair_state == "token")
        self.hidden_size = self.backbone.hidden_size
        self.max_length = self.backbone.checked_length(max_length)
        self.max_sentence_length = max_sentence_length
        self.context_length = context_length
        self._text_length = self.backbone.length_beside_context(self.max_length, context_length)
        # A plugin inherits the option, but may have replaced these with methods that take no contexts.
        self.reads_context = context_length > 0 and all(
            "contexts" in inspect.signature(method).parameters
            for method in (self.forward, self.selected_logits)
        )
        self.pair_state = pair_state
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(self.hidden_size, 1)
        if self.backbone.classifier_weights is not None:
            self.head.load_state_dict(self.backbone.classifier_weights)
        self.pooling: TwoLevelPooling | None = None
        if self._pools_sentences():
            self.pooling = TwoLevelPooling(
                self.hidden_size, separator=pool_separator, pair_pooling=pair_pooling, dropout=pooling_dropout
            )

    def token_states(self, tokens: TokenBatch) -> Tensor:
        """The states [P,L,H] of P padded pairs. The backbone's `row_states` picks the one for each pair."""
        states: Tensor = self.backbone(tokens)
        return states

    def forward(self, paragraphs: Paragraphs, contexts: Contexts | None = None) -> PairEncoding:
        """Encode all N(N-1) ordered pairs of each paragraph."""
        mask = self.sentence_mask(paragraphs)
        return self._encode(*self._tokenize(paragraphs, contexts), mask)

    def _tokenize(
        self, paragraphs: Paragraphs, contexts: Contexts | None
    ) -> tuple[list[list[Tokens]], list[Tokens]]:
        builder = self.backbone.rows
        context_tokens = builder.tokenize_contexts(contexts, len(paragraphs), self.context_length)
        return builder.tokenize_paragraphs(paragraphs), context_tokens

    def _encode(self, tokens: list[list[Tokens]], contexts: list[Tokens], mask: Tensor) -> PairEncoding:
        selected = mask_of_pairs(mask)
        # A lone sentence is paired with itself, so that it too has a vector.
        selected[:, 0, 0] = mask.sum(1) == 1
        grids, truncated = self._read_pairs(tokens, contexts, selected, vectors=True)
        sentences = None if self.pooling is None else self.pooling.over_pairs(grids["sides"], selected)
        return PairEncoding(grids["logits"], mask, grids.get("pairs"), sentences, truncated)

    def selected_logits(
        self, paragraphs: Paragraphs, selected: Tensor, contexts: Contexts | None = None
    ) -> PairEncoding:
        """Encode only the pairs where `selected` [B,N,N] is true."""
        mask = self.sentence_mask(paragraphs)
        grids, truncated = self._read_pairs(*self._tokenize(paragraphs, contexts), selected, vectors=False)
        return PairEncoding(grids["logits"], mask, truncated=truncated)

    def _pools_sentences(self) -> bool:
        return "sentences" in self.outputs

    def _reads_words(self, vectors: bool) -> bool:
        """Whether `_summarise` needs every token's state, and not just the one that stands for the pair."""
        return self.pair_state == "difference" or (vectors and self.pooling is not None)

    def _has_own_states(self) -> bool:
        """Whether a plugin has replaced `token_states`, which may then read anything."""
        return getattr(self.token_states, "__func__", None) is not LocalPair.token_states

    def _row_states(self, tokens: TokenBatch) -> Tensor:
        """Of `token_states`, the one that stands for each row, [P,H]."""
        if self._has_own_states():
            return self.backbone.row_states(self.token_states(tokens), tokens)
        states: Tensor = self.backbone(tokens, first_only=True)[:, 0]
        return states.clone()  # a view would keep every token's state alive

    def _read_pairs(
        self, tokens: list[list[Tokens]], contexts: list[Tokens], selected: Tensor, *, vectors: bool
    ) -> tuple[dict[str, Tensor], Tensor]:
        """What `_summarise` gives, each as [B,N,N,...] and zero where unselected; and `truncated` [B,N]."""
        room = self._text_length - self.backbone.rows.special_count(2)
        cap = self.max_sentence_length or sys.maxsize
        truncated = [[False] * selected.shape[1] for _ in tokens]
        pairs: list[Pair] = []
        for paragraph, i, j in selected.nonzero().tolist():
            first, second = tokens[paragraph][i], tokens[paragraph][j]
            kept_first, kept_second = fit_pair(min(len(first), cap), min(len(second), cap), room)
            truncated[paragraph][i] |= kept_first < len(first)
            truncated[paragraph][j] |= kept_second < len(second)
            pairs.append(Pair(first[:kept_first], second[:kept_second], contexts[paragraph]))
        grids = {}
        for key, values in self._read_tokens(pairs, vectors=vectors).items():
            grids[key] = values.new_zeros(*selected.shape, *values.shape[1:])
            grids[key][selected] = values
        return grids, torch.tensor(truncated, device=selected.device)

    def _read_tokens(self, pairs: list[Pair], *, vectors: bool) -> dict[str, Tensor]:
        """What `_summarise` gives, for all P pairs."""
        rows = [self.backbone.rows.row([first, second], context=context) for first, second, context in pairs]
        read = partial(self._read_chunk, vectors=vectors)
        return self.backbone.map_rows(rows, read, reads_padding=self._has_own_states())

    def _read_chunk(self, tokens: TokenBatch, *, vectors: bool) -> dict[str, Tensor]:
        reads_words = self._reads_words(vectors)
        states = self.token_states(tokens) if reads_words else self._row_states(tokens)[:, None]
        return self._summarise(states, tokens, vectors=vectors)

    def _summarise(self, states: Tensor, tokens: TokenBatch, *, vectors: bool) -> dict[str, Tensor]:
        """`logits` [P] and, as needed, `pairs` [P,H] and pooled `sides` [P,2,H].

        `states` are [P,L,H] if `_reads_words`, and else only those that stand for the pairs, [P,1,H].
        """
        read = {}
        if self.pair_state == "difference":
            # Both are normalised, since BART's states are very small.
            pairs = functional.layer_norm(_difference_of_means(states, tokens), [self.hidden_size])
            states = functional.layer_norm(states, [self.hidden_size])
        else:
            pairs = states[:, 0].clone() if states.shape[1] == 1 else self.backbone.row_states(states, tokens)
        if vectors and self.pooling is not None:
            read["sides"] = self.pooling.over_words(states, tokens)
        if self.backbone.pooler is not None:
            pairs = torch.tanh(self.backbone.pooler(pairs))
        if vectors and "pairs" in self.outputs:
            read["pairs"] = pairs
        return read | {"logits": self.head(self.dropout(pairs)).squeeze(-1)}


def _difference_of_means(states: Tensor, tokens: TokenBatch) -> Tensor:
    """From `states` [P,L,H], the mean over the first sentence's words less that over the second's, [P,H]."""
    sides = torch.arange(2, device=states.device)
    [weights] = pooling_weights(tokens.sentence_ids, tokens.is_word, sides, "mean")
    means: Tensor = weights.to(states.dtype) @ states
    return means[:, 0] - means[:, 1]
