"""Encoders that start from one vector a sentence, and may do without pair logits."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.backbones.token_batch import TokenBatch
from pairwise_plugins.backbones.word_embeddings import WordEmbeddings
from pairwise_plugins.encoders.base import Contexts, PairEncoder, PairEncoding, Paragraphs
from pairwise_plugins.encoders.pooling import AttentionPooling
from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice, check_count, check_fraction
from pairwise_plugins.text.tokens import TokenRow, Tokens

# A row that holds several sentences leaves each at least this many tokens.
_LEAST_SHARE = 8


class SentenceEncoder(PairEncoder):
    """A subclass defines `_read`. Pair vectors come from an MLP on [x_i;x_j], and logits from `pair_head`."""

    def __init__(
        self,
        backbone: Backbone,
        size: int,
        outputs: Sequence[str],
        pair_head: bool,
        max_length: int | None,
        max_sentence_length: int | None,
        context_length: int,
    ) -> None:
        super().__init__(outputs)
        check_choice("pair_head", pair_head, (True, False))
        if max_sentence_length is not None:
            check_count("max_sentence_length", max_sentence_length)
        self.backbone, self.hidden_size, self.has_logits = backbone, size, pair_head
        self.max_length = backbone.checked_length(max_length)
        self._text_length = backbone.length_beside_context(self.max_length, context_length)
        self.context_length, self.reads_context = context_length, context_length > 0
        room = self._text_length - backbone.rows.special_count(1)
        self.max_sentence_length = min(max_sentence_length or room, room)
        if pair_head or "pairs" in self.outputs:
            self.pair_sides = nn.Linear(size, 2 * size)
            self.pair_layers = nn.Sequential(nn.ReLU(), nn.Linear(size, size), nn.Tanh())
        if pair_head:
            self.head = nn.Linear(size, 1)

    def forward(self, paragraphs: Paragraphs, contexts: Contexts | None = None) -> PairEncoding:
        """Read each sentence once, after its paragraph's context if there is one."""
        mask, whole = self.sentence_mask(paragraphs), self.backbone.rows.tokenize_paragraphs(paragraphs)
        read, kept = self._read(
            [[words[: self.max_sentence_length] for words in text] for text in whole],
            self.backbone.rows.tokenize_contexts(contexts, len(paragraphs), self.context_length),
        )
        vectors = read.new_zeros(*mask.shape, self.hidden_size)
        vectors[mask] = read
        cut = [count < len(words) for count, words in zip(kept, chain.from_iterable(whole), strict=True)]
        encoding = PairEncoding(
            vectors.new_zeros(*mask.shape, mask.shape[1]),
            mask,
            sentences=vectors if "sentences" in self.outputs else None,
            truncated=mask.masked_scatter(mask, mask.new_tensor(cut)),
        )
        if self.has_logits or "pairs" in self.outputs:
            as_first, as_second = self.pair_sides(vectors).chunk(2, dim=-1)
            pairs = self.pair_layers(as_first[:, :, None] + as_second[:, None, :])
            encoding.pairs = pairs if "pairs" in self.outputs else None
            encoding.logits = self.head(pairs).squeeze(-1) if self.has_logits else encoding.logits
        return encoding

    def _read(self, paragraphs: list[list[Tokens]], contexts: list[Tokens]) -> tuple[Tensor, list[int]]:
        """The vectors [S,H] of all the batch's sentences, and how many tokens of each were read."""
        raise NotImplementedError


class LstmEncoder(SentenceEncoder):
    """An LSTM over each sentence alone, starting from the backbone's word embeddings."""

    def __init__(
        self,
        backbone: StrPath,
        *,
        outputs: Sequence[str] = (),
        pair_head: bool = True,
        max_length: int | None = None,
        max_sentence_length: int | None = None,
        size: int = 128,
        layers: int = 1,
        bidirectional: bool = True,
        pooling: str = "last",
        dropout: float = 0.1,
        context_length: int = 0,
    ) -> None:
        check_count("size", size)
        check_count("layers", layers)
        check_choice("bidirectional", bidirectional, (True, False))
        check_choice("pooling", pooling, ("last", "attention"))
        check_fraction("dropout", dropout)
        if bidirectional and size % 2:
            raise OptionError(f"size must be even, since each direction gets half of it, not {size}")
        super().__init__(
            WordEmbeddings(backbone),
            size,
            outputs,
            pair_head,
            max_length,
            max_sentence_length,
            context_length,
        )
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTM(
            self.backbone.hidden_size, size // (1 + bidirectional), layers, bidirectional=bidirectional
        )
        self.pooling = AttentionPooling(size) if pooling == "attention" else None

    def _read(self, paragraphs: list[list[Tokens]], contexts: list[Tokens]) -> tuple[Tensor, list[int]]:
        sentences = [*chain.from_iterable(paragraphs)]
        rows = [
            self.backbone.rows.row([words], context=context)
            for text, context in zip(paragraphs, contexts, strict=True)
            for words in text
        ]
        return self.backbone.map_rows(rows, self._read_chunk)["vectors"], [*map(len, sentences)]

    def _read_chunk(self, tokens: TokenBatch) -> dict[str, Tensor]:
        words, lengths = self.dropout(self.backbone(tokens)), tokens.attention_mask.sum(1).cpu()
        states, (last, _) = self.lstm(pack_padded_sequence(words, lengths, True, enforce_sorted=False))
        if self.pooling is None:
            return {"vectors": last[-1 - self.lstm.bidirectional :].transpose(0, 1).flatten(1)}
        padded = pad_packed_sequence(states, batch_first=True)[0]
        return {"vectors": self.pooling(padded, tokens.is_word[:, None])[:, 0]}


class ClsEncoder(SentenceEncoder):
    """The CLS state of `CLS sentence SEP`, or the last state if the backbone is not read at a CLS token.

    With `together`, one row holds a whole paragraph. It alternates its segment ids, and is made to fit by
    cutting its longest sentences.
    """

    def __init__(
        self,
        backbone: StrPath,
        *,
        outputs: Sequence[str] = (),
        pair_head: bool = True,
        max_length: int | None = None,
        max_sentence_length: int | None = None,
        together: bool = False,
        context_length: int = 0,
    ) -> None:
        check_choice("together", together, (True, False))
        loaded = Backbone(backbone)
        super().__init__(
            loaded, loaded.hidden_size, outputs, pair_head, max_length, max_sentence_length, context_length
        )
        self.sentences_per_row = max(self._text_length // _LEAST_SHARE, 1) if together else 1

    def _read(self, paragraphs: list[list[Tokens]], contexts: list[Tokens]) -> tuple[Tensor, list[int]]:
        most = self.sentences_per_row
        groups, rows = [], []
        for text, context in zip(paragraphs, contexts, strict=True):
            for at in range(0, len(text), most):
                groups.append(self._fitted(text[at : at + most]))
                rows.append(self._row(groups[-1], context))
        read = partial(self._read_chunk, width=max(map(len, groups)))
        found = self.backbone.map_rows(rows, read)
        return found["vectors"][found["real"]], [len(words) for group in groups for words in group]

    def _fitted(self, group: list[Tokens]) -> list[Tokens]:
        room = self._text_length - len(group) * self.backbone.rows.special_count(1)
        cap = max(map(len, group))
        while sum(min(len(words), cap) for words in group) > room:
            cap -= 1
        return [words[:cap] for words in group]

    def _row(self, group: list[Tokens], context: Tokens) -> TokenRow:
        row = TokenRow()
        for index, words in enumerate(group):
            own = self.backbone.rows.row([words], context=context if index == 0 else None)
            row.extend(own.input_ids, index % 2, index, True)
        return row

    def _read_chunk(self, tokens: TokenBatch, *, width: int) -> dict[str, Tensor]:
        """The state that stands for each of a row's sentences [R,width,H], and which of those are `real`."""
        states = self.backbone(tokens, first_only=width == 1)
        owned = tokens.sentence_ids[:, None] == torch.arange(width, device=states.device)[:, None]
        if width > 1:
            # The first of the greatest values: where a sentence starts, or where its tokens' count is full.
            places = (owned.int() if self.backbone.kind == "cls" else owned.cumsum(2)).argmax(2)
            states = states.take_along_dim(places[..., None], dim=1)
        return {"vectors": states, "real": owned.any(2)}
