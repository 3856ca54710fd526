"""Paragraphs from files: choosing a reader, and what happens to its records."""

import json
import re
import stat
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, dropwhile, groupby, islice
from pathlib import Path
from typing import Unpack

from pairwise_plugins.data.conllu import looks_like_conllu, read_conllu
from pairwise_plugins.data.limits import MAX_SENTENCES, check_limits
from pairwise_plugins.data.lines import Line, Lines, read_lines, sound, source_name, whole_lines
from pairwise_plugins.data.paragraph import Paragraph, as_paragraph
from pairwise_plugins.data.reading import Reading, ReadingOptions, Records, attempt, start_reading
from pairwise_plugins.errors import InputError, OptionError, first_line
from pairwise_plugins.files import StrPath
from pairwise_plugins.options import check_choice

Check = Callable[[Paragraph], object]

_JSON_START = re.compile(r"""\s*(\{\s*(["'}]|$)|\[\s*($|\{|\[\s*"|"(?:[^"\\]|\\.)*"\s*(,|\]\s*$)))""")
_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
_TABLE_SUFFIXES = {".csv", ".tsv"}
_EOS = "<eos>"
_LINES_TO_DETECT = 100
_RECORD_SHAPE = 'each line must be one object, {"sentences": [...]}'


def _json_line(number: int, line: str) -> Paragraph:
    sound(number, line)
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON ({error.msg}: column {error.colno}); {_RECORD_SHAPE}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"unreadable JSON: {first_line(error)}") from None
    if not isinstance(record, dict):
        raise InputError(_RECORD_SHAPE)
    return as_paragraph(record)


def _read_json_lines(lines: Lines, reading: Reading) -> Records:
    return (attempt(number, _json_line, number, line) for number, line in lines if line.strip())


def _read_text(lines: Lines, reading: Reading) -> Records:
    for blank, group in groupby(lines, key=lambda item: not item[1].strip()):
        if not blank:
            block = list(islice(group, MAX_SENTENCES + 1))
            yield attempt(block[0][0], lambda block: Paragraph(tuple(sound(*item) for item in block)), block)


def _eos_line(number: int, line: str) -> Paragraph:
    return Paragraph(tuple(filter(None, map(str.strip, sound(number, line).split(_EOS)))))


def _read_eos_lines(lines: Lines, reading: Reading) -> Records:
    return (attempt(number, _eos_line, number, line) for number, line in lines if line.strip())


READERS: dict[str, Callable[[Lines, Reading], Records]] = {
    "jsonl": _read_json_lines,
    "text": _read_text,
    "eos": _read_eos_lines,
    "conllu": read_conllu,
}


def read_paragraphs(
    source: StrPath,
    format: str | None = None,
    *,
    check: Check | None = None,
    **options: Unpack[ReadingOptions],
) -> Generator[Paragraph, None, None]:
    """Read a file lazily ("-" is standard input). The format is detected unless given.

    A paragraph without an id gets its number in the file, from 1, as a string. `check` sees each paragraph,
    and makes it a bad record by raising `InputError` or `OptionError`.
    """
    reading = start_reading(source_name(source), options)
    return _accepted(_file_records(source, format, reading), reading, check)


def check_file(
    source: StrPath,
    format: str | None = None,
    *,
    check: Check | None = None,
    limit: int | None = None,
    **options: Unpack[ReadingOptions],
) -> int | None:
    """A first pass: raise what `read_paragraphs` would with the same arguments, or count its paragraphs.

    It keeps and logs nothing. What is not a regular file, such as a pipe, is left unread and gives None.
    """
    reading = start_reading(source_name(source), options, quiet=True)
    if not _can_be_read_twice(source):
        return None
    with closing(_accepted(_file_records(source, format, reading), reading, check)) as paragraphs:
        return sum(1 for _ in islice(paragraphs, limit))


def _can_be_read_twice(source: StrPath) -> bool:
    path = Path(source).expanduser()
    # On some systems, opening /dev/stdin or /dev/fd/N shares its place in the file with the first opening.
    if source == "-" or str(path).startswith(("/dev/fd/", "/dev/stdin")):
        return False
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except OSError:
        return False


def _accepted(records: Records, reading: Reading, check: Check | None) -> Generator[Paragraph, None, None]:
    skipped, first_fault = 0, ""
    try:
        for number, (line, content) in enumerate(records, 1):
            try:
                if isinstance(content, InputError):
                    raise content
                paragraph = content if content.id is not None else replace(content, id=str(number))
                check_limits(paragraph)
                if check is not None:
                    check(paragraph)
            except (InputError, OptionError) as error:
                if reading.on_error != "skip":
                    raise reading.error(line, error) from None
                skipped, first_fault = skipped + 1, first_fault or f"{reading.unit} {line}: {error}"
            else:
                yield paragraph
    finally:
        if skipped:
            reading.warn(f"skipped {skipped} bad record{'s' * (skipped > 1)}; the first at {first_fault}")


def _file_records(source: StrPath, format: str | None, reading: Reading) -> Records:
    if format is not None:
        check_choice("format", format, READERS)
    with closing(read_lines(source, reading)) as pieces:
        lines: Iterator[Line] = dropwhile(lambda item: not item[1].strip(), whole_lines(pieces))
        head = list(islice(lines, _LINES_TO_DETECT))
        if head:
            yield from READERS[format or _detect_format(reading.name, head)](chain(head, lines), reading)


def _detect_format(name: str, head: list[tuple[int, str]]) -> str:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    has_record = any(line.lstrip().startswith("{") and '"sentences"' in line for _, line in head)
    if has_record or _JSON_START.match(head[0][1]) or suffix in _JSON_SUFFIXES:
        return "jsonl"
    if looks_like_conllu(head):
        return "conllu"
    if marked := [(number, line) for number, line in head if _EOS in line]:
        is_typical = 2 * len(marked) > sum(bool(line.strip()) for _, line in head)
        has_columns = all("\t" in line.strip() for _, line in marked)
        if is_typical and not has_columns:
            return "eos"
        raise InputError(
            f"{name}, line {marked[0][0]}: cannot tell what {_EOS} means here; pass --format eos if each "
            "line is a paragraph and nothing else, or --format text if each is a sentence"
        )
    # Read a sentence a line, a table's whole paragraphs would quietly be ordered as if they were sentences.
    if suffix in _TABLE_SUFFIXES:
        raise InputError(
            f"{name}, line {head[0][0]}: tables are not supported; convert the file to JSON Lines, "
            "or pass --format text if each line is one sentence"
        )
    return "text"
