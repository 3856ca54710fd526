"""A corpus, wherever it lives: a local file, a data set on the hub, or objects in memory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Unpack

from pairwise_plugins.data.paragraph import Paragraph, ParagraphLike, as_paragraph
from pairwise_plugins.data.readers import Check, read_paragraphs
from pairwise_plugins.data.reading import ReadingOptions
from pairwise_plugins.errors import InputError, first_line, import_extra
from pairwise_plugins.files import StrPath

CorpusSource = StrPath | Iterable[ParagraphLike]
_FILE_SUFFIXES = {".jsonl", ".ndjson", ".json", ".txt", ".gz", ".csv", ".tsv"}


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
    if not isinstance(source, str | os.PathLike):
        paragraphs = _from_rows(source, split, corpus_name(source))
    elif is_data_set_name(source):
        paragraphs = _from_rows(_load_data_set(str(source), split), split, str(source))
    else:
        paragraphs = read_paragraphs(source, format, check=check, **options)
    return list(islice(paragraphs, limit))


def corpus_name(source: CorpusSource) -> str:
    """What logs and model cards call `source`."""
    return str(source) if isinstance(source, str | os.PathLike) else f"a {type(source).__name__} in memory"


def is_data_set_name(source: StrPath) -> bool:
    """Whether `source` is for `datasets`: a folder, or something like a hub id that is not a file."""
    path = Path(str(source).partition(":")[0])
    if Path(source).is_dir() or path.is_dir():
        return True
    if not isinstance(source, str) or Path(source).exists() or path.suffix.lower() in _FILE_SUFFIXES:
        return False
    return len(path.parts) == 2 and source[0] not in "./~"


def _load_data_set(source: str, split: str) -> Iterable[ParagraphLike]:
    name, *parts = [source] if Path(source).is_dir() else source.split(":", 2)
    datasets = import_extra("datasets", f"{source} is not a file, and reading it as a data set")
    try:
        rows: Iterable[ParagraphLike] = datasets.load_dataset(
            name, parts[0] if len(parts) == 2 else None, split=parts[-1] if parts else split
        )
    except Exception as error:  # datasets passes on the errors of its HTTP and Arrow libraries
        raise InputError(f"{source} is not a file, and as a data set it gave: {first_line(error)}") from error
    return rows


def _from_rows(rows: Iterable[ParagraphLike], split: str, name: str) -> Iterator[Paragraph]:
    if isinstance(rows, Mapping):
        if split not in rows:
            raise InputError(f"{name} has no {split!r} split; it has {', '.join(map(repr, rows))}")
        rows = rows[split]
    for index, row in enumerate(rows):
        try:
            yield as_paragraph(row)
        except InputError as error:
            raise InputError(f"{name}, row {index}: {error}") from None
