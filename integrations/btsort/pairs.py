"""The rows of B-TSort's files, and making them from paragraphs. Label 1 means that A precedes B."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pairwise_plugins.data import Paragraph
from pairwise_plugins.text.presentation import clean

Row = tuple[str | int | float, ...]


class Verdict(NamedTuple):
    """A classifier's answer for one pair: the last three columns of `test_results.tsv`."""

    logit_0: float
    logit_1: float
    label: int


class Pair(NamedTuple):
    """A row of `test.tsv`, or with a `verdict` one of `test_results.tsv`. The indices are gold positions."""

    text_a: str
    text_b: str
    index_a: int
    index_b: int
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Document:
    """A paragraph of two sentences or more, with each of its pairs once, in gold (i < j) order."""

    id: str
    sentences: tuple[str, ...]
    pairs: list[Pair]

    def rows(self) -> Iterator[Row]:
        """The columns of each pair: six, or nine if it has a verdict."""
        for text_a, text_b, index_a, index_b, verdict in self.pairs:
            yield self.id, text_a, text_b, int(index_a < index_b), index_a, index_b, *(verdict or ())


def training_rows(paragraphs: Iterable[Paragraph], split: str) -> Iterator[Row]:
    """The rows of `train.tsv` or `dev.tsv`: each pair twice, once each way, under one id."""
    pairs = (
        (number, first, second)
        for number, paragraph in enumerate(paragraphs, 1)
        for first, second in combinations(map(_field, paragraph.sentences), 2)
    )
    for pair_number, (number, first, second) in enumerate(pairs, 1):
        yield f"{split}-{number}-{pair_number}", first, second, 1
        yield f"{split}-{number}-{pair_number}", second, first, 0


def as_documents(paragraphs: Iterable[Paragraph], seed: int) -> Iterator[Document]:
    """What `test.tsv` holds: each pair in a random direction. A paragraph with no pair uses up its number."""
    rng = np.random.default_rng([seed, 1])
    for number, paragraph in enumerate(paragraphs, 1):
        texts = tuple(map(_field, paragraph.sentences))
        indices = [pair if rng.random() < 0.5 else pair[::-1] for pair in combinations(range(len(texts)), 2)]
        if indices:
            pairs = [Pair(texts[a], texts[b], a, b) for a, b in indices]
            yield Document(f"{number}-{len(texts)}-{len(pairs)}", texts, pairs)


def _field(sentence: str) -> str:
    """With no tab, line break or NUL left, a row stays one row even for a reader that ignores quotes."""
    return clean(sentence.replace("\0", " "))
