"""Paragraphs from files: JSON Lines, plain text with a sentence a line, or `<eos>` lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, dropwhile, groupby, islice
from pathlib import Path

from pairwise_plugins.data.lines import numbered_lines, source_name
from pairwise_plugins.data.paragraph import Paragraph, as_paragraph
from pairwise_plugins.errors import InputError, first_line
from pairwise_plugins.files import StrPath
from pairwise_plugins.options import check_choice

Lines = Iterable[tuple[int, str]]

_JSON_START = re.compile(r"""\s*(\{\s*(["'}]|$)|\[\s*($|\{|\[\s*"|"(?:[^"\\]|\\.)*"\s*(,|\]\s*$)))""")
_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
_TABLE_SUFFIXES = {".csv", ".tsv"}
_EOS = "<eos>"
_LINES_TO_DETECT = 100
_RECORD_SHAPE = 'each line must be one object, {"sentences": [...]}'


def _read_json_lines(lines: Lines, name: str) -> Iterator[Paragraph]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON ({error.msg}: column {error.colno})"
            raise InputError(f"{name}, line {number}: {cause}; {_RECORD_SHAPE}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {number}: unreadable JSON: {first_line(error)}") from None
        if not isinstance(record, dict):
            raise InputError(f"{name}, line {number}: {_RECORD_SHAPE}")
        try:
            yield as_paragraph(record)
        except InputError as error:
            raise InputError(f"{name}, line {number}: {error}") from None


def _read_text(lines: Lines, name: str) -> Iterator[Paragraph]:
    for blank, group in groupby((line for _, line in lines), key=lambda line: not line.strip()):
        if not blank:
            yield Paragraph(tuple(group))


def _read_eos_lines(lines: Lines, name: str) -> Iterator[Paragraph]:
    for _, line in lines:
        if line.strip():
            yield Paragraph(tuple(filter(None, map(str.strip, line.split(_EOS)))))


READERS: dict[str, Callable[[Lines, str], Iterator[Paragraph]]] = {
    "jsonl": _read_json_lines,
    "text": _read_text,
    "eos": _read_eos_lines,
}


def read_paragraphs(source: StrPath, format: str | None = None) -> Iterator[Paragraph]:
    """Read a file lazily ("-" is standard input). The format is detected unless given.

    A paragraph without an id gets its number in the file, from 1, as a string.
    """
    if format is not None:
        check_choice("format", format, READERS)
    name = source_name(source)
    lines = dropwhile(lambda item: not item[1].strip(), numbered_lines(source))
    head = list(islice(lines, _LINES_TO_DETECT))
    if not head:
        return
    reader = READERS[format or _detect_format(name, head)]
    for number, paragraph in enumerate(reader(chain(head, lines), name), 1):
        yield paragraph if paragraph.id is not None else replace(paragraph, id=str(number))


def _detect_format(name: str, head: list[tuple[int, str]]) -> str:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    has_record = any(line.lstrip().startswith("{") and '"sentences"' in line for _, line in head)
    if has_record or _JSON_START.match(head[0][1]) or suffix in _JSON_SUFFIXES:
        return "jsonl"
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
