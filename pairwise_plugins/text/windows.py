"""Paragraphs as overlapping windows of whole sentences, and the weights that stitch the results together."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pairwise_plugins.text.tokens import RowBuilder, TokenRow, Tokens


class Windows:
    """R `rows` of at most `max_length` tokens, over a batch's S sentences. A row holds `width` at most.

    A sentence keeps `cap` tokens, from its "start" or from both "ends"; `truncated` [S] marks the cut ones.
    Given a vector for each sentence of each row, flattened to [R*width,H], stitching adds `weights[k]` times
    the vector at `places[k]` to the sentence `owners[k]`: its mean over the rows that hold it.
    """

    def __init__(
        self, builder: RowBuilder, paragraphs: Sequence[Sequence[str]], max_length: int, cap: int, keep: str
    ) -> None:
        self.rows: list[TokenRow] = []
        members: list[range] = []
        cut: list[bool] = []
        for whole in builder.tokenize_paragraphs(paragraphs):
            tokens = [shortened(sentence, cap, keep) for sentence in whole]
            for start, stop in _spans(builder, tokens, max_length):
                self.rows.append(builder.row(tokens[start:stop]))
                members.append(range(len(cut) + start, len(cut) + stop))
            cut += [len(sentence) > cap for sentence in whole]
        sizes = np.array([len(held) for held in members])
        self.width, self.truncated = int(sizes.max()), np.array(cut)
        self.places = np.flatnonzero(np.arange(self.width) < sizes[:, None])
        self.owners = np.array([sentence for held in members for sentence in held])
        self.weights = (1 / np.bincount(self.owners)[self.owners]).astype(np.float32)


def mean_weights(sentence_ids: Any, is_word: Any, numbers: Any) -> Any:
    """Weights [R,W,L] that average the words of the sentences `numbers` [W], from arrays or tensors [R,L]."""
    words = (sentence_ids[:, None, :] == numbers[:, None]) & is_word[:, None, :]
    return words / words.sum(-1)[:, :, None].clip(min=1)


def shortened(tokens: Tokens, most: int, keep: str) -> Tokens:
    """At most `most` tokens: the "start", or both "ends" in equal shares."""
    if len(tokens) <= most:
        return tokens
    from_end = most // 2 if keep == "ends" else 0
    return tokens[: most - from_end] + tokens[len(tokens) - from_end :]


def _spans(builder: RowBuilder, sentences: Sequence[Tokens], max_length: int) -> Iterator[tuple[int, int]]:
    """(start, stop) of runs of sentences that fill a row, each starting halfway through the one before."""
    start = stop = 0
    while stop < len(sentences):
        stop, words = start, 0
        while stop < len(sentences):
            words += len(sentences[stop])
            if words + builder.special_count(stop + 1 - start) > max_length:
                break
            stop += 1
        yield start, stop
        start += (stop - start + 1) // 2
