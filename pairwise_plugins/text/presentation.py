"""Present sentences to a model in hash order or at random, so that the input order cannot leak."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.text.limits import MAX_SENTENCE_CHARACTERS
from pairwise_plugins.text.list_markers import marker_of, without_markers
from pairwise_plugins.text.paragraph import Paragraph, Word


@dataclass(frozen=True)
class Presentation:
    """`shown` is what the model sees; `origins[slot]` is where that sentence stood in the input."""

    given: Paragraph
    shown: Paragraph
    origins: list[int]

    def restore_order(self, slots: Sequence[int]) -> list[int]:
        """An order of slots as input positions. Identical sentences come out in their input order."""
        copies: dict[str, list[int]] = defaultdict(list)
        for origin in reversed(range(len(self.given))):
            copies[self.given.sentences[origin]].append(origin)
        return [copies[self.given.sentences[self.origins[slot]]].pop() for slot in slots]

    def restore_matrix(self, matrix: NDArray[np.float64]) -> NDArray[np.float64]:
        """A matrix [N,N] over slots as one over input positions."""
        slots = np.argsort(np.array(self.origins, dtype=np.intp))
        return matrix[np.ix_(slots, slots)]


def clean(sentence: str) -> str:
    """Composed characters and single spaces. `present` also takes away bullets and list numbers."""
    return " ".join(unicodedata.normalize("NFC", sentence).split())


def present(paragraph: Paragraph, rng: np.random.Generator | None = None) -> Presentation:
    """Arrange a paragraph for a model: at random given `rng`, otherwise by a stable hash of each sentence."""
    marked = [clean(sentence) for sentence in paragraph.sentences]
    texts = without_markers(marked)
    if rng is None:
        # Ties are hashed too: sorted as text, "1. Yes." would always be shown before "2. Yes."
        keys = list(map(_digest, texts))
        if len(set(keys)) < len(keys):
            keys = [key + _digest(given) for key, given in zip(keys, paragraph.sentences, strict=True)]
        origins = sorted(range(len(texts)), key=keys.__getitem__)
    else:
        origins = rng.permutation(len(texts)).tolist()
    parses = paragraph.parses and tuple(
        _without_marker(paragraph.parses[at], marker_of(marked[at], texts[at])) for at in origins
    )
    context = paragraph.context and clean(paragraph.context[:MAX_SENTENCE_CHARACTERS])
    shown = Paragraph(
        tuple(texts[origin] for origin in origins), paragraph.id, parses=parses, context=context
    )
    return Presentation(paragraph, shown, origins)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _without_marker(parse: tuple[Word, ...], marker: str) -> tuple[Word, ...]:
    """`parse` less the first words, if they spell `marker`."""
    rest, count = marker.replace(" ", ""), 0
    while rest and count < len(parse) and rest.startswith(parse[count].form):
        rest, count = rest.removeprefix(parse[count].form), count + 1
    if rest or not count:
        return parse
    return tuple(word._replace(head=max(word.head - count, 0)) for word in parse[count:])
