"""A corpus held in memory, from wherever it lives."""

from contextlib import closing
from itertools import islice
from typing import Unpack

from pairwise_plugins.data.readers import Check, CorpusSource, read_paragraphs
from pairwise_plugins.data.records import ReadingOptions, source_name
from pairwise_plugins.data.rows.items import in_true_order
from pairwise_plugins.text.paragraph import Paragraph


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
    **options: Unpack[ReadingOptions],
) -> list[Paragraph]:
    """Read the first `limit` paragraphs into a list. The other arguments are those of `read_paragraphs`.

    Paragraphs with an answer key are put in their true order, and those known to lack one are refused.
    """

    def check_solved(paragraph: Paragraph) -> None:
        paragraph = in_true_order(paragraph)  # here, a bad key is reported with its line
        if check is not None:
            check(paragraph)

    with closing(read_paragraphs(source, format, split=split, check=check_solved, **options)) as paragraphs:
        return [*map(in_true_order, islice(paragraphs, limit))]


def corpus_name(source: CorpusSource) -> str:
    """What logs and model cards call `source`."""
    if isinstance(source, NamedCorpus):
        return source.name
    return "-" if source == "-" else source_name(source)
