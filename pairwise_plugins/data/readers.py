"""Paragraphs from any source, and what happens to a bad record."""

import os
import stat
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Unpack

from pairwise_plugins.data.data_sets import data_set_records, is_data_set_name, memory_records, name_and_parts
from pairwise_plugins.data.formats.detection import READERS, file_records
from pairwise_plugins.data.formats.logeswaran import is_corpus_folder, split_list
from pairwise_plugins.data.lines import source_name
from pairwise_plugins.data.records import Reading, ReadingOptions, Records, start_reading
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.text.limits import check_limits
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike

__all__ = ["READERS", "Check", "CorpusSource", "check_file", "read_paragraphs"]

CorpusSource = StrPath | Iterable[ParagraphLike]
Check = Callable[[Paragraph], object]


def read_paragraphs(
    source: CorpusSource,
    format: str | None = None,
    *,
    split: str = "test",
    check: Check | None = None,
    **options: Unpack[ReadingOptions],
) -> Generator[Paragraph, None, None]:
    """Read lazily: a file ("-" is standard input), a folder, a data set on the hub, or rows in memory.

    The format is detected unless given, and `split` is taken from a source that has several. A file's
    paragraph without an id gets its number, from 1, as a string. `check` sees each paragraph, and makes it
    a bad record by raising `InputError` or `OptionError`. docs/formats.md describes the other options.
    """
    if not isinstance(source, str | os.PathLike):
        reading = start_reading(f"a {type(source).__name__} in memory", options)
        return _accepted(memory_records(source, split, reading), reading, check, numbered=False)
    source = _located(source, format, split)
    reading = start_reading(source_name(source), options)
    if is_data_set_name(source):
        return _accepted(data_set_records(source, split, reading), reading, check, numbered=False)
    return _accepted(file_records(source, format, reading), reading, check)


def check_file(
    source: StrPath,
    format: str | None = None,
    *,
    split: str = "test",
    check: Check | None = None,
    limit: int | None = None,
    **options: Unpack[ReadingOptions],
) -> int | None:
    """A first pass: raise what `read_paragraphs` would with the same arguments, or count its paragraphs.

    It keeps and logs nothing. What is not a regular file, such as a pipe, is left unread and gives None.
    """
    source = _located(source, format, split)
    reading = start_reading(source_name(source), options, quiet=True)
    if not _can_be_read_twice(source):
        return None
    with closing(_accepted(file_records(source, format, reading), reading, check)) as paragraphs:
        return sum(1 for _ in islice(paragraphs, limit))


def _located(source: StrPath, format: str | None, split: str) -> StrPath:
    """`source`, or for one of Logeswaran's folders the list of the split."""
    if format is not None:
        check_choice("format", format, READERS)
    if source == "":
        raise OptionError("the input's name is empty; name a file, or - for standard input")
    name, parts = name_and_parts(source)
    if source != "-" and is_corpus_folder(Path(name)):
        return split_list(Path(name), parts[-1] if parts else split)
    return source


def _can_be_read_twice(source: StrPath) -> bool:
    path = Path(source).expanduser()
    # On some systems, opening /dev/stdin or /dev/fd/N shares its place in the file with the first opening.
    if source == "-" or str(path).startswith(("/dev/fd/", "/dev/stdin")):
        return False
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except OSError:
        return False


def _accepted(
    records: Records, reading: Reading, check: Check | None, *, numbered: bool = True
) -> Generator[Paragraph, None, None]:
    skipped, first_fault = 0, ""
    try:
        for number, (line, content) in enumerate(records, 1):
            try:
                if isinstance(content, InputError):
                    raise content
                paragraph = replace(content, id=str(number)) if numbered and content.id is None else content
                check_limits(paragraph)
                if check is not None:
                    check(paragraph)
            except (InputError, OptionError) as error:
                if reading.on_error != "skip":
                    kind = OptionError if isinstance(error, OptionError) else InputError
                    raise kind(str(reading.error(line, error))) from None
                skipped, first_fault = skipped + 1, first_fault or f"{reading.unit} {line}: {error}"
            else:
                yield paragraph
    finally:
        if skipped:
            reading.warn_of_skipped(skipped, first_fault)
