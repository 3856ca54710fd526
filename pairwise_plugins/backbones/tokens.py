"""Sentences to rows of token ids, for any tokenizer, and rows to padded batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

Tokens = list[int]


@dataclass
class TokenRow:
    """One input of the backbone, unpadded. The lists are those of `TokenBatch`."""

    input_ids: list[int] = field(default_factory=list)
    segment_ids: list[int] = field(default_factory=list)
    sentence_ids: list[int] = field(default_factory=list)
    is_word: list[bool] = field(default_factory=list)

    def extend(self, tokens: Tokens, segment: int, sentence: int, is_word: bool) -> None:
        """Append tokens that share their segment, sentence and kind."""
        self.input_ids += tokens
        self.segment_ids += [segment] * len(tokens)
        self.sentence_ids += [sentence] * len(tokens)
        self.is_word += [is_word] * len(tokens)

    def __len__(self) -> int:
        return len(self.input_ids)


@dataclass(frozen=True)
class TokenBatch:
    """R rows padded to L tokens; every tensor is [R,L].

    `sentence_ids` numbers the sentences of a row from 0 and covers each one's closing separator; it is -1
    at the opening token and at padding. `is_word` is false at special tokens and padding.
    """

    input_ids: Tensor
    attention_mask: Tensor
    segment_ids: Tensor
    sentence_ids: Tensor
    is_word: Tensor


class RowBuilder:
    """Tokenises each sentence once, and joins sentences the way the tokenizer itself would join a pair."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._unknown: int = tokenizer.unk_token_id or 0
        self._special = frozenset(tokenizer.all_special_ids)
        # Segment ids have to be asked for: ALBERT's tokenizer leaves them out, and its accuracy collapses.
        probe = tokenizer("a", "b", return_token_type_ids=True)
        ids, owners = probe["input_ids"], probe.sequence_ids()
        first, second = ([at for at, owner in enumerate(owners) if owner == side] for side in (0, 1))
        self._opening: Tokens = ids[: first[0]]
        self._between: Tokens = ids[first[-1] + 1 : second[0]]
        self._closing: Tokens = ids[second[-1] + 1 :]
        self._segments = probe["token_type_ids"][first[0]], probe["token_type_ids"][second[0]]

    def tokenize(self, sentences: Sequence[str]) -> list[Tokens]:
        """Each sentence's tokens, never empty. Text that spells a special token stays text."""
        encoded = self._tokenizer(
            list(sentences),
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )["input_ids"]
        # SentencePiece vocabularies hold special tokens as ordinary pieces, which splitting does not stop.
        return [
            tokens
            if tokens and self._special.isdisjoint(tokens)
            else [self._unknown if token in self._special else token for token in tokens] or [self._unknown]
            for tokens in encoded
        ]

    def special_count(self, sentence_count: int) -> int:
        """How many special tokens a row of that many sentences has."""
        return len(self._opening) + (sentence_count - 1) * len(self._between) + len(self._closing)

    def row(self, sentences: Sequence[Tokens]) -> TokenRow:
        """CLS, then each sentence and its separator, with segment ids alternating."""
        row = TokenRow()
        row.extend(self._opening, self._segments[0], -1, False)
        for index, tokens in enumerate(sentences):
            segment = self._segments[index % 2]
            row.extend(tokens, segment, index, True)
            row.extend(self._between if index + 1 < len(sentences) else self._closing, segment, index, False)
        return row

    def pad(self, rows: Sequence[TokenRow], device: torch.device) -> TokenBatch:
        """Stack rows, padded on the right."""
        lengths = np.array([len(row) for row in rows])
        real = np.arange(lengths.max()) < lengths[:, None]

        def stack(lists: Iterable[Sequence[int]], filler: int, dtype: type = np.int64) -> Tensor:
            grid: Any = np.full(real.shape, filler, dtype)
            grid[real] = np.fromiter(chain.from_iterable(lists), dtype, lengths.sum())
            return torch.from_numpy(grid).to(device)

        return TokenBatch(
            input_ids=stack((row.input_ids for row in rows), self._tokenizer.pad_token_id or 0),
            attention_mask=torch.from_numpy(real).to(device).long(),
            segment_ids=stack((row.segment_ids for row in rows), 0),
            sentence_ids=stack((row.sentence_ids for row in rows), -1),
            is_word=stack((row.is_word for row in rows), False, np.bool_),
        )


def shortened(tokens: Tokens, most: int, keep: str) -> Tokens:
    """At most `most` tokens: the "start", or both "ends" in equal shares."""
    if len(tokens) <= most:
        return tokens
    from_end = most // 2 if keep == "ends" else 0
    return tokens[: most - from_end] + tokens[len(tokens) - from_end :]


def fit_pair(first: int, second: int, room: int) -> tuple[int, int]:
    """How many tokens of two sentences to keep within `room`, cutting the longer one first."""
    kept_first = min(first, max(room - second, room // 2 + room % 2 * (first > second)))
    return kept_first, min(second, room - kept_first)
