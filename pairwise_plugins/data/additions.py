"""What is shown beside a training paragraph's own sentences: its title, and sentences of other documents."""

import re
from collections.abc import Sequence

import numpy as np

from pairwise_plugins.data.batches import MixedParagraph
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import present

# Corpora name documents as in "wikibooks:Corn Chowder", or by the address of an article.
_SOURCE = re.compile(r"^\w+:(//\S+/)?(?=\S)")
# In a corpus of one document, no draw can succeed.
_MOST_DRAWS = 20


def title_of(paragraph: Paragraph, field: str) -> str | None:
    """The text in the record's `field`, without the name or address of its source."""
    value = paragraph.annotations.get(field)
    return _SOURCE.sub("", value).replace("_", " ") if isinstance(value, str) else None


def unrelated_sentence(
    paragraph: Paragraph, corpus: Sequence[Paragraph], rng: np.random.Generator
) -> str | None:
    """A sentence of another document of `corpus`, as a model is shown it; None if none is found."""
    document = paragraph.annotations.get("document")
    for _ in range(_MOST_DRAWS):
        other = corpus[int(rng.integers(len(corpus)))]
        is_same_document = document is not None and other.annotations.get("document") == document
        if not is_same_document and set(other.sentences).isdisjoint(paragraph.sentences):
            return present(other, rng).shown.sentences[0]
    return None


def with_unrelated(
    paragraph: Paragraph, corpus: Sequence[Paragraph], share: float, rng: np.random.Generator
) -> MixedParagraph:
    """Each further unrelated sentence comes with probability `share`, while they stay under a third."""
    unrelated: list[str] = []
    while 2 * (len(unrelated) + 1) < len(paragraph) and rng.random() < share:
        sentence = unrelated_sentence(paragraph, corpus, rng)
        if sentence is None:
            break
        unrelated.append(sentence)
    return MixedParagraph(**vars(paragraph), unrelated=tuple(unrelated))
