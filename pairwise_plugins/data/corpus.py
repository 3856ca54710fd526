"""A corpus held in memory, from wherever it lives."""

import os
from contextlib import closing
from itertools import islice
from typing import Unpack

from pairwise_plugins.data.data_sets import is_data_set_name
from pairwise_plugins.data.readers import Check, CorpusSource, read_paragraphs
from pairwise_plugins.data.records import ReadingOptions
from pairwise_plugins.text.paragraph import Paragraph

__all__ = ["CorpusSource", "NamedCorpus", "corpus_name", "is_data_set_name", "load_corpus"]


class NamedCorpus(list[Paragraph]):
    """Paragraphs that were read already, and that messages still call by their source's name."""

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
    """The first `limit` paragraphs of `source`. `split` is taken from a data set that names none itself.

    A string is a file if one exists; otherwise `owner/name[:config][:split]` is given to `datasets`.
    """
    with closing(read_paragraphs(source, format, split=split, check=check, **options)) as paragraphs:
        return list(islice(paragraphs, limit))


def corpus_name(source: CorpusSource) -> str:
    """What logs and model cards call `source`."""
    if isinstance(source, NamedCorpus):
        return source.name
    return str(source) if isinstance(source, str | os.PathLike) else f"a {type(source).__name__} in memory"
