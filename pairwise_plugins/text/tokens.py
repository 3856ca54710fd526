"""Sentences to rows of token ids, and rows to padded arrays. Needs only NumPy and `tokenizers`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from pairwise_plugins.errors import InputError

Tokens = list[int]

# By builder, then by sentence.
_cache: ContextVar[dict["RowBuilder", dict[str, Encoding]]] = ContextVar("token_cache")


@contextmanager
def token_cache() -> Iterator[None]:
    """In the block, a sentence is tokenised once for all the builders that have equal tokenizers."""
    previous = _cache.set({})
    try:
        yield
    finally:
        _cache.reset(previous)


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


class RowBuilder:
    """Tokenises sentences, and joins them as the tokenizer would join a pair. The keywords are token ids.

    A `separator` goes between the sentences, and after the last, wherever the tokenizer puts nothing.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        *,
        unknown: int | None,
        padding: int,
        special: Iterable[int],
        separator: int | None = None,
    ) -> None:
        self._tokenizer, self._unknown, self._padding = tokenizer, unknown, padding
        self._special = frozenset(special)
        #: The keywords that rebuild it.
        self.special_ids = {"unknown": unknown, "padding": padding, "special": sorted(self._special)}
        probe = self._configured().encode("a", "b")
        ids, owners = probe.ids, probe.sequence_ids
        first, second = ([at for at, owner in enumerate(owners) if owner == side] for side in (0, 1))
        self._opening: Tokens = ids[: first[0]]
        self._between: Tokens = ids[first[-1] + 1 : second[0]]
        self._closing: Tokens = ids[second[-1] + 1 :]
        self._segments = probe.type_ids[first[0]], probe.type_ids[second[0]]
        if separator is not None:
            self._between, self._closing = self._between or [separator], self._closing or [separator]
            self.special_ids["separator"] = separator

    def tokenize(self, sentences: Sequence[str]) -> list[Tokens]:
        """Each sentence's tokens, never empty. Text that spells a special token stays text."""
        unknown = self._unknown or 0
        # SentencePiece vocabularies hold special tokens as ordinary pieces, which splitting does not stop.
        return [
            [unknown if token in self._special else token for token in encoding.ids] or [unknown]
            for encoding in self._encode(sentences)
        ]

    def tokenize_paragraphs(self, paragraphs: Sequence[Sequence[str]]) -> list[list[Tokens]]:
        """`tokenize` for each paragraph, in one call of the tokenizer."""
        tokens = iter(self.tokenize([*chain.from_iterable(paragraphs)]))
        return [list(islice(tokens, len(paragraph))) for paragraph in paragraphs]

    def tokenize_contexts(self, contexts: Sequence[str | None] | None, count: int, most: int) -> list[Tokens]:
        """The first `most` tokens of each of `count` paragraphs' contexts; none where there is no context."""
        if contexts is None:
            contexts = [None] * count
        if isinstance(contexts, str) or len(contexts) != count:
            raise InputError(f"contexts must be a list with a text or None for each of {count} paragraphs")
        return [self.tokenize([text])[0][:most] if text and most else [] for text in contexts]

    def unknown_share(self, sentences: Sequence[str]) -> float:
        """The fraction of the characters that become unknown tokens, of which one may be a sentence."""
        lost = 0
        for encoding in self._encode(sentences):
            if self._unknown in encoding.ids:
                spans = zip(encoding.ids, encoding.offsets, strict=True)
                lost += sum(end - start for token, (start, end) in spans if token == self._unknown)
        return min(lost / max(len("".join(sentences).replace(" ", "")), 1), 1.0)

    def special_count(self, sentence_count: int, *, separators: bool = True) -> int:
        """How many special tokens a row of that many sentences has."""
        between = len(self._between) if separators else 0
        return len(self._opening) + (sentence_count - 1) * between + len(self._closing)

    def context_count(self, words: int) -> int:
        """How many tokens a context of that many `words` adds to a row."""
        return words + len(self._between) + len(self._closing) if words else 0

    def row(
        self, sentences: Sequence[Tokens], *, separators: bool = True, context: Tokens | None = None
    ) -> TokenRow:
        """CLS, any context, then each sentence and its separator, with segment ids alternating.

        Without `separators`, only the last sentence has one.
        """
        row, between = TokenRow(), self._between if separators else []
        row.extend(self._opening, self._segments[0], -1, False)
        if context:
            # A longer separator than a sentence's marks it as something else.
            row.extend(context + self._between + self._closing, self._segments[1], -1, False)
        for index, tokens in enumerate(sentences):
            segment = self._segments[index % 2]
            row.extend(tokens, segment, index, True)
            row.extend(between if index + 1 < len(sentences) else self._closing, segment, index, False)
        return row

    def arrays(self, rows: Sequence[TokenRow]) -> dict[str, NDArray[Any]]:
        """The fields of `TokenBatch` as arrays [R,L], padded on the right."""
        lengths = np.array([len(row) for row in rows])
        real = np.arange(lengths.max()) < lengths[:, None]
        arrays = {"attention_mask": real.astype(np.int64)}
        fillers = {"input_ids": self._padding, "segment_ids": 0, "sentence_ids": -1, "is_word": False}
        for name, filler in fillers.items():
            grid = arrays[name] = np.full(real.shape, filler, bool if name == "is_word" else np.int64)
            grid[real] = np.fromiter(chain.from_iterable(vars(row)[name] for row in rows), grid.dtype)
        return arrays

    def _encode(self, sentences: Sequence[str]) -> list[Encoding]:
        cache = _cache.get(None)
        known = {} if cache is None else self._share(cache)
        if new := [sentence for sentence in sentences if sentence not in known]:
            known.update(
                zip(new, self._configured().encode_batch(new, add_special_tokens=False), strict=True)
            )
        return [known[sentence] for sentence in sentences]

    def _share(self, cache: dict["RowBuilder", dict[str, Encoding]]) -> dict[str, Encoding]:
        """This builder's part of the cache. Comparing tokenizers is slow, and a lone one needs none of it."""
        if self not in cache:
            alike = (known for other, known in cache.items() if other._identity == self._identity)
            cache[self] = next(alike, {})
        return cache[self]

    @cached_property
    def _identity(self) -> int:
        return hash(self._configured().to_str())

    def _configured(self) -> Tokenizer:
        """The tokenizer, without the settings of its file or of transformers' last call, which shares it."""
        tokenizer = self._tokenizer
        if tokenizer.truncation or tokenizer.padding or not tokenizer.encode_special_tokens:
            tokenizer.no_truncation()
            tokenizer.no_padding()
            tokenizer.encode_special_tokens = True
        return tokenizer


def fit_pair(first: int, second: int, room: int) -> tuple[int, int]:
    """How many tokens of two sentences to keep within `room`, cutting the longer one first."""
    kept_first = min(first, max(room - second, room // 2 + room % 2 * (first > second)))
    return kept_first, min(second, room - kept_first)
