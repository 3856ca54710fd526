"""Paragraphs as overlapping windows of whole sentences, and the weights that stitch the results together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairwise_plugins.text.tokens import RowBuilder, TokenRow, Tokens

# Overlap doubles the work. Beyond this many sentences a window is a small sample, and a second gains nothing.
_MOST_OVERLAPPED = 100


@dataclass(frozen=True)
class RowLayout:
    """How a paragraph is laid out in rows of at most `max_length` tokens.

    Attributes:
        cap: the most tokens that a sentence keeps.
        keep: which those are: its "start", or both "ends".
        separators: whether a special token follows each sentence. Otherwise they read as running text.
        context_length: the most tokens of a context, which opens every row; with 0, none is read.
        pooling: a sentence's vector is its "mean" state, or with "mean-ends" also its first and its last.
            With "last", for a causal model, it is the state of its last word.
    """

    max_length: int
    cap: int
    keep: str
    separators: bool = True
    context_length: int = 0
    pooling: str = "mean"


class Windows:
    """R `rows` over a batch's S sentences. A row holds `width` at most; `truncated` [S] marks the cut ones.

    Given a vector for each sentence of each row, flattened to [R*width,H], stitching adds `weights[k]` times
    the vector at `places[k]` to the sentence `owners[k]`: its mean over the rows that hold it.
    """

    def __init__(
        self,
        builder: RowBuilder,
        paragraphs: Sequence[Sequence[str]],
        layout: RowLayout,
        contexts: Sequence[str | None] | None = None,
    ) -> None:
        self.rows: list[TokenRow] = []
        members: list[range] = []
        cut: list[bool] = []
        if not layout.separators:
            # In running text, a sentence's first token includes the space before it.
            paragraphs = [[f" {sentence}" for sentence in paragraph] for paragraph in paragraphs]
        context_tokens = builder.tokenize_contexts(contexts, len(paragraphs), layout.context_length)
        for whole, context in zip(builder.tokenize_paragraphs(paragraphs), context_tokens, strict=True):
            tokens = [shortened(sentence, layout.cap, layout.keep) for sentence in whole]
            room = layout.max_length - builder.context_count(len(context))
            for start, stop in _spans(builder, tokens, room, layout.separators):
                self.rows.append(
                    builder.row(tokens[start:stop], separators=layout.separators, context=context)
                )
                members.append(range(len(cut) + start, len(cut) + stop))
            cut += [len(sentence) > layout.cap for sentence in whole]
        sizes = np.array([len(held) for held in members])
        self.width, self.truncated = int(sizes.max()), np.array(cut)
        self.places = np.flatnonzero(np.arange(self.width) < sizes[:, None])
        self.owners = np.array([sentence for held in members for sentence in held])
        self.weights = (1 / np.bincount(self.owners)[self.owners]).astype(np.float32)


def pooling_weights(sentence_ids: Any, is_word: Any, numbers: Any, pooling: str) -> list[Any]:
    """Weights [R,W,L] for each pooled part of the sentences `numbers` [W], from arrays or tensors [R,L]."""
    words = (sentence_ids[:, None, :] == numbers[:, None]) & is_word[:, None, :]
    counts = words.sum(-1)[:, :, None]
    mean = words / counts.clip(min=1)
    if pooling == "mean":
        return [mean]
    places = words.cumsum(-1)
    first, last = words & (places == 1), words & (places == counts)
    return [last] if pooling == "last" else [mean, first, last]


def shortened(tokens: Tokens, most: int, keep: str) -> Tokens:
    """At most `most` tokens: the "start", or both "ends" in equal shares."""
    if len(tokens) <= most:
        return tokens
    from_end = most // 2 if keep == "ends" else 0
    return tokens[: most - from_end] + tokens[len(tokens) - from_end :]


def _spans(
    builder: RowBuilder, sentences: Sequence[Tokens], max_length: int, separators: bool
) -> Iterator[tuple[int, int]]:
    """(start, stop) of runs of sentences that fill a row, each starting halfway through the one before.

    In a very long paragraph they follow one another, and the last overlaps only if it would be short.
    """
    start = stop = 0
    while stop < len(sentences):
        stop, words = start, 0
        while stop < len(sentences):
            words += len(sentences[stop])
            if words + builder.special_count(stop + 1 - start, separators=separators) > max_length:
                break
            stop += 1
        yield start, stop
        half = (stop - start) // 2
        start = stop - half if len(sentences) <= _MOST_OVERLAPPED else min(stop, len(sentences) - half)
