"""Which paragraphs go together. Training plans depend on the seed and the epoch alone, never on the rank."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pairwise_plugins.text.paragraph import Paragraph, Word
from pairwise_plugins.text.presentation import present

# Length bucketing sorts within pools of this many batches, so that batches still vary between epochs.
_BATCHES_PER_POOL = 50
# A prediction batch has at most this many padded sentence pairs, unless one paragraph alone has more.
_PAIRS_PER_BATCH = 8192
# Likewise for its text: about 64,000 tokens of English, counted here without a tokenizer.
_CHARACTERS_PER_BATCH = 2**18


@dataclass(frozen=True)
class MixedParagraph(Paragraph):
    """A paragraph to train on, and sentences of other documents to show among its own."""

    unrelated: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class TrainingExample:
    """A shuffled crop. `positions[slot]` is the true place of `sentences[slot]`; `seed` is for sampling.

    `opens` and `closes` say whether the crop starts, and ends, where its text does.
    `parses` are the sentences' own, if the corpus has them.
    `unrelated` has sentences of other documents, by their places in `with_unrelated()`.
    """

    sentences: tuple[str, ...]
    positions: list[int]
    seed: int
    opens: bool = True
    closes: bool = True
    parses: tuple[tuple[Word, ...], ...] | None = None
    context: str | None = None
    unrelated: Mapping[int, str] = field(default_factory=dict, hash=False)

    def with_unrelated(self) -> tuple[str, ...]:
        """`sentences` with the unrelated ones among them."""
        shown = list(self.sentences)
        for place, sentence in sorted(self.unrelated.items()):
            shown.insert(place, sentence)
        return tuple(shown)


def plan_epoch(
    paragraphs: Sequence[Paragraph],
    *,
    batch_size: int,
    max_sentences: int,
    bucket: bool,
    seed: int,
    epoch: int,
) -> list[list[int]]:
    """The global batches of one epoch, as indices into `paragraphs`. Only the last can be short."""
    rng = np.random.default_rng([seed, epoch, 0])
    order: list[int] = rng.permutation(len(paragraphs)).tolist()
    whole = len(order) - len(order) % batch_size
    order, rest = order[:whole], order[whole:]
    if bucket:
        sizes = [_crop_size(paragraph, max_sentences) for paragraph in paragraphs]
        pool = batch_size * _BATCHES_PER_POOL
        for start in range(0, whole, pool):
            order[start : start + pool] = sorted(order[start : start + pool], key=sizes.__getitem__)
    starts = rng.permutation(whole // batch_size) * batch_size
    return [order[start : start + batch_size] for start in starts] + ([rest] if rest else [])


def _crop_size(paragraph: Paragraph, max_sentences: int) -> tuple[int, float]:
    return min(len(paragraph), max_sentences), sum(map(len, paragraph.sentences)) / len(paragraph)


def training_example(
    paragraph: Paragraph, *, max_sentences: int, seed: int, epoch: int, index: int
) -> TrainingExample:
    """A contiguous crop of the corpus's `index`-th paragraph, shuffled; both are fresh each epoch."""
    rng = np.random.default_rng([seed, epoch, 1, index])
    start = int(rng.integers(max(len(paragraph) - max_sentences, 0) + 1))
    crop, parses = slice(start, start + max_sentences), paragraph.parses
    cropped = Paragraph(paragraph.sentences[crop], parses=parses and parses[crop], context=paragraph.context)
    presentation = present(cropped, rng)
    unrelated = paragraph.unrelated if isinstance(paragraph, MixedParagraph) else ()
    # The seed comes first, so that it is the same with and without unrelated sentences.
    example_seed = int(rng.integers(2**63))
    places = rng.permutation(len(cropped) + len(unrelated))[: len(unrelated)].tolist()
    return TrainingExample(
        presentation.shown.sentences,
        presentation.origins,
        example_seed,
        opens=start == 0,
        closes=start + max_sentences >= len(paragraph),
        parses=presentation.shown.parses,
        context=presentation.shown.context,
        unrelated=dict(zip(places, unrelated, strict=True)),
    )


def balanced_shards(
    batches: Sequence[list[TrainingExample]], ranks: int
) -> list[list[list[TrainingExample]]]:
    """Each process's shard of each batch, balanced by length of text so that none waits long."""
    if ranks == 1:
        return [list(batches)]
    shards: list[list[list[TrainingExample]]] = [[[] for _ in batches] for _ in range(ranks)]
    loads = [0] * ranks
    for index, batch in enumerate(batches):
        longest_first = sorted(batch, key=_characters, reverse=True)
        for start in range(0, len(batch), ranks):
            idlest_first = sorted(range(ranks), key=loads.__getitem__)
            for rank, example in zip(idlest_first, longest_first[start : start + ranks], strict=False):
                shards[rank][index].append(example)
                loads[rank] += _characters(example)
    return shards


def _characters(example: TrainingExample) -> int:
    return sum(map(len, example.with_unrelated()))


def prediction_batches(paragraphs: Iterable[Paragraph], batch_size: int) -> Iterator[list[Paragraph]]:
    """Consecutive paragraphs, read lazily, in groups bounded by count, by N squared and by length of text."""
    batch: list[Paragraph] = []
    widest = characters = 0
    try:
        for paragraph in paragraphs:
            size = sum(map(len, paragraph.sentences))
            pairs = (len(batch) + 1) * max(widest, len(paragraph)) ** 2
            if batch and (pairs > _PAIRS_PER_BATCH or characters + size > _CHARACTERS_PER_BATCH):
                yield batch
                batch, widest, characters = [], 0, 0
            batch.append(paragraph)
            widest, characters = max(widest, len(paragraph)), characters + size
            if len(batch) == batch_size:
                yield batch
                batch, widest, characters = [], 0, 0
    except Exception:
        # The good records before a bad one still get their answers.
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def fingerprint(paragraphs: Iterable[Paragraph]) -> str:
    """A short hash of the sentences and their order, whatever the file's format and ids."""
    digest = hashlib.sha256()
    for paragraph in paragraphs:
        digest.update(json.dumps(paragraph.sentences).encode())
    return digest.hexdigest()[:12]
