"""Reading what pairs are made of: a corpus, or a `test.tsv` that holds them already."""

import logging
import math
import re
from typing import Any

from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.integrations.btsort.pairs import Document, as_documents
from pairwise_plugins.integrations.btsort.tsv import holds_pairs, read_documents
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.spelling import spell

logger = logging.getLogger(__name__)


def read_corpus(
    source: StrPath, split: str, *, limit: int | None = None, format: str | None = None, **reading: Any
) -> list[Paragraph]:
    """Paragraphs to make pairs of. A file that already holds pairs is read only if its `format` is given."""
    corpus = load_corpus(source, split=split, limit=limit, format=format, **reading)
    # A stream shows what it holds only once it has been read.
    if format is None and (holds_pairs(source) or any(map(_was_pairs, corpus[:1]))):
        raise InputError(
            f"{source} holds B-TSort's pairs, not paragraphs; to read it, pass {spell('format', 'btsort')}"
        )
    short = sum(len(paragraph) < 2 for paragraph in corpus)
    if short == len(corpus):
        raise InputError(f"{source} has no paragraph of two sentences; in plain text, give each its own line")
    if short:
        logger.warning("%s: paragraphs left out for having no pair: %d of %d", source, short, len(corpus))
    return corpus


def read_test_set(
    source: StrPath, *, seed: int = 0, limit: int | None = None, format: str | None = None, **reading: Any
) -> list[Document]:
    """The documents for `predict`. A `test.tsv` keeps its own rows; any other corpus gets seeded ones."""
    if format == "btsort" or (format is None and holds_pairs(source)):
        if others := sorted(reading.keys() - {"encoding", "on_error"}):
            raise OptionError(
                f"{spell(others[0])} does not apply to a test.tsv, whose rows are all kept as they are"
            )
        return read_documents(source, verdicts=False, **reading)[:limit]
    return list(as_documents(read_corpus(source, "test", limit=limit, format=format, **reading), seed))


def _was_pairs(paragraph: Paragraph) -> bool:
    """Whether the paragraph has the id that a test.tsv would give it."""
    pattern = rf"\w+-{len(paragraph)}-{math.comb(len(paragraph), 2)}"
    return re.fullmatch(pattern, str(paragraph.id)) is not None
