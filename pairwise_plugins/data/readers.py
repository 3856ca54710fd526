"""Paragraphs from any source, and what happens to a bad record."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Unpack

from pairwise_plugins.data.data_sets import (
    data_set_records,
    is_data_set_name,
    memory_records,
    name_and_parts,
    needs_datasets,
    sliced_split,
)
from pairwise_plugins.data.folders import split_files
from pairwise_plugins.data.formats.detection import READERS, file_and_sheet, open_records
from pairwise_plugins.data.formats.logeswaran import is_corpus_folder, split_list
from pairwise_plugins.data.pipes import Pipe, bursts, is_pipe
from pairwise_plugins.data.records import ContextOptions, Reading, Records, source_name
from pairwise_plugins.data.rows.answer_keys import RECORDS_TO_JUDGE, KeyFinder
from pairwise_plugins.data.rows.contexts import with_its_context
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice, check_known
from pairwise_plugins.text.document import UNITS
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
    unit: str | None = None,
    **options: Unpack[ContextOptions],
) -> Generator[Paragraph, None, None]:
    """Read paragraphs lazily, in any of the formats in docs/formats.md.

    Args:
        source: A file ("-" is standard input), a folder, a data set on the hub, or rows in memory.
        format: The file's format. By default it is detected.
        split: The split to take from a source that has several.
        check: Called with each paragraph. Raising `InputError` or `OptionError` makes it a bad record.
        unit: What running text is split into; by default it follows from the text. The `text` of the
            orderings of a text or Markdown file adds up to the whole file.
        **options: The reading options, such as `encoding`, `columns`, `context_column` and `on_error`.

    Yields:
        Each paragraph, in the source's own order. One from a file that has no id gets its number, from "1".

    Raises:
        InputError: At a bad record, unless `on_error="skip"`.

    Example:
        >>> next(read_paragraphs([{"s1": "Tom baked.", "s2": "He ate."}])).sentences
        ('Tom baked.', 'He ate.')
    """
    return _read(source, format, check, options, unit, split=split)


def read_gold(
    source: CorpusSource, format: str | None, split: str, check: Check, options: ContextOptions
) -> Generator[Paragraph, None, None]:
    """`read_paragraphs` for evaluation and training, where a line like a greeting is a sentence too."""
    return _read(source, format, check, options, None, split=split, gold=True)


@contextmanager
def read_bursts(
    source: StrPath,
    format: str | None = None,
    *,
    check: Check | None = None,
    unit: str | None = None,
    limit: int | None = None,
    keep_empty: bool = False,
    **options: Unpack[ContextOptions],
) -> Iterator[Iterator[Iterator[Paragraph]]]:
    """The first `limit` of `read_paragraphs`, in runs to be answered before more input is awaited.

    A file is one run, and a pipe starts a new one after each pause. No run is empty. Answer keys are not
    looked for, since that takes a look ahead.
    """
    pipe = Pipe() if is_pipe(source) and unit is None else None
    paragraphs = _read(source, format, check, options, unit, pipe=pipe, keep_empty=keep_empty, keys=False)

    def limited() -> Generator[Paragraph, None, None]:
        with closing(paragraphs):
            yield from islice(paragraphs, limit)

    if pipe is not None:
        yield bursts(limited(), pipe)  # another thread runs the reader, so only that one may close it
        return
    with closing(limited()) as found:
        yield (chain([first], found) for first in found)


def check_file(
    source: StrPath,
    format: str | None = None,
    *,
    split: str = "test",
    check: Check | None = None,
    unit: str | None = None,
    limit: int | None = None,
    **options: Unpack[ContextOptions],
) -> int | None:
    """Check a file in a pass that keeps and logs nothing. The arguments are those of `read_paragraphs`.

    Returns:
        The number of paragraphs, up to `limit`. None for a source that may not be read twice, such as a pipe.
    """
    with closing(_read(source, format, check, options, unit, split=split, quiet=True)) as paragraphs:
        if not _can_be_read_twice(source):
            return None
        return sum(1 for _ in islice(paragraphs, limit))


def _read(
    source: CorpusSource,
    format: str | None,
    check: Check | None,
    options: ContextOptions,
    unit: str | None,
    *,
    split: str = "test",
    quiet: bool = False,
    keys: bool = True,
    gold: bool = False,
    pipe: Pipe | None = None,
    keep_empty: bool = False,
) -> Generator[Paragraph, None, None]:
    check_known(options, ["format", *ContextOptions.__annotations__], "reading")
    if format is not None:
        check_choice("format", format, READERS)
    if unit is not None:
        check_choice("unit", unit, UNITS)
    if source == "":
        raise OptionError("the input's name is empty; name a file, or - for standard input")
    reading = Reading.checked(source_name(source), **options)
    reading = replace(
        reading, text_unit=unit, keeps_empty=keep_empty, finds_keys=keys, is_gold=gold, quiet=quiet, pipe=pipe
    )
    by_row = replace(reading, unit="row")
    if not isinstance(source, str | os.PathLike):
        return _accepted(memory_records(source, split, by_row), by_row, check, numbered=False)
    if _is_folder_of_files(source):
        return _read_folder(source, format, split, check, reading)
    if file_and_sheet(source)[1] is None and is_data_set_name(source):
        return _accepted(data_set_records(source, split, by_row), by_row, check, numbered=False)
    return _read_file(source, format, check, reading)


def _read_file(
    source: StrPath, format: str | None, check: Check | None, reading: Reading
) -> Generator[Paragraph, None, None]:
    with open_records(source, format, reading) as (records, reading):
        yield from _accepted(records, reading, check)


def _is_folder_of_files(source: StrPath) -> bool:
    name, parts = name_and_parts(source)
    folder = Path(name)
    if source == "-" or Path(source).expanduser().is_file() or not folder.is_dir():
        return False
    return is_corpus_folder(folder) or not needs_datasets(folder, parts)


def _can_be_read_twice(source: StrPath) -> bool:
    # On some systems, a second opening of /dev/stdin or /dev/fd/N shares the first one's position.
    if source == "-" or str(source).startswith(("/dev/fd/", "/dev/stdin")):
        return False
    return Path(file_and_sheet(source)[0]).expanduser().is_file() or _is_folder_of_files(source)


def _read_folder(
    source: StrPath, format: str | None, split: str, check: Check | None, reading: Reading
) -> Generator[Paragraph, None, None]:
    """Each file of the split, as it would be read alone."""
    name, parts = name_and_parts(source)
    folder, (split, part) = Path(name), sliced_split(parts[-1] if parts else split)
    files = (
        [split_list(folder, split)]
        if is_corpus_folder(folder)
        else split_files(folder, split, reading, is_named=bool(parts))
    )

    def paragraphs() -> Generator[Paragraph, None, None]:
        for path in files:
            prefix = f"{path.relative_to(folder).as_posix()}:" if len(files) > 1 else ""
            yield from _read_file(path, format, check, replace(reading, name=str(path), id_prefix=prefix))

    with closing(paragraphs()) as found:
        yield from islice(found, part.start, part.stop)


def _with_keys(records: Records, reading: Reading) -> Records:
    head = list(islice(records, RECORDS_TO_JUDGE))
    sample = [content for _, content in head if isinstance(content, Paragraph)]
    try:
        finder = KeyFinder(sample, reading.order_by, reading.warn)
    except InputError as error:
        raise reading.error(head[0][0], error) from None
    for line, content in chain(head, records):
        yield line, finder.attach(content) if isinstance(content, Paragraph) else content


def _accepted(
    records: Records, reading: Reading, check: Check | None, *, numbered: bool = True
) -> Generator[Paragraph, None, None]:
    skipped, first_fault = 0, ""
    if reading.finds_keys:
        records = _with_keys(records, reading)
    try:
        for number, (line, content) in enumerate(records, 1):
            try:
                if isinstance(content, InputError):
                    raise content
                paragraph = reading.with_id(content, number) if numbered else content
                paragraph = with_its_context(paragraph, reading)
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
