"""A corpus held in memory, from wherever it lives."""

import logging
from contextlib import closing
from itertools import islice
from typing import Unpack

from pairwise_plugins.data.readers import Check, CorpusSource, read_gold
from pairwise_plugins.data.records import ContextOptions, excerpt, source_name
from pairwise_plugins.data.rows.items import in_true_order
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.document import lines_outside_units
from pairwise_plugins.text.paragraph import Paragraph

logger = logging.getLogger(__name__)


class NamedCorpus(list[Paragraph]):
    """A list of paragraphs with the name of its source, for messages."""

    def __init__(self, name: str, paragraphs: list[Paragraph]) -> None:
        super().__init__(paragraphs)
        self.name = name


def load_corpus(
    source: CorpusSource,
    *,
    split: str,
    limit: int | None = None,
    format: str | None = None,
    check: Check | None = None,
    **options: Unpack[ContextOptions],
) -> list[Paragraph]:
    """Read the first `limit` paragraphs into a list. The other arguments are those of `read_paragraphs`.

    Paragraphs with an answer key are put in their true order, and those known to lack one are refused.
    What running text holds beside its units, such as a title, is left out with a warning.
    """

    def check_solved(paragraph: Paragraph) -> None:
        paragraph = in_true_order(paragraph)  # here, a bad key is reported with its line
        if check is not None:
            check(paragraph)

    corpus: list[Paragraph] = []
    left_out: list[str] = []
    with closing(read_gold(source, format, split, check_solved, options)) as paragraphs:
        for paragraph in islice(paragraphs, limit):
            corpus.append(in_true_order(paragraph))
            if paragraph.document is not None:
                left_out += lines_outside_units(paragraph.document)
    if left_out:
        logger.warning(
            "%s: lines left out as titles, greetings or other fixed text: %d, the first %s; "
            "to keep them, give lists of sentences, or for a text file pass %s or %s",
            corpus_name(source),
            len(left_out),
            excerpt(left_out[0]),
            spell("format", "text"),
            spell("format", "prose"),
        )
    return corpus


def corpus_name(source: CorpusSource) -> str:
    """What logs and model cards call `source`."""
    if isinstance(source, NamedCorpus):
        return source.name
    return "-" if source == "-" else source_name(source)
