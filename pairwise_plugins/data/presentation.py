"""The one door between a paragraph and a model, which the order of the input cannot pass through."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.data.paragraph import Paragraph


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
    """The text that a model reads: composed characters and single spaces."""
    return " ".join(unicodedata.normalize("NFC", sentence).split())


def present(paragraph: Paragraph, rng: np.random.Generator | None = None) -> Presentation:
    """Arrange a paragraph for a model: at random given `rng`, otherwise by a stable hash of each sentence."""
    texts = [clean(sentence) for sentence in paragraph.sentences]
    if rng is None:
        digests = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        origins = sorted(range(len(texts)), key=lambda index: (digests[index], paragraph.sentences[index]))
    else:
        origins = rng.permutation(len(texts)).tolist()
    parses = paragraph.parses and tuple(paragraph.parses[origin] for origin in origins)
    shown = Paragraph(tuple(texts[origin] for origin in origins), paragraph.id, parses=parses)
    return Presentation(paragraph, shown, origins)
