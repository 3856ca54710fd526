"""The table of file formats, and reading a file in the one that it has."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from pairwise_plugins.data.data_sets import name_and_parts
from pairwise_plugins.data.formats import (
    btsort_pairs,
    conllu,
    document,
    eos,
    json_files,
    logeswaran,
    markdown,
    parquet,
    plain_text,
    tables,
    xlsx,
)
from pairwise_plugins.data.lines import (
    Line,
    Lines,
    decode_lines,
    ends_in_blank,
    line_fault,
    non_blank,
    take_head,
    whole_lines,
)
from pairwise_plugins.data.records import Reading, Records, Rows
from pairwise_plugins.data.rows.layouts import from_rows
from pairwise_plugins.data.rows.table_layouts import from_table
from pairwise_plugins.data.streams import open_bytes
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.markdown_syntax import is_markdown
from pairwise_plugins.text.splitting import EOS


class Reader(NamedTuple):
    """How to read a format, and how to detect it from a file's first lines (None: only when it is named)."""

    read: Callable[[Lines, Reading], Records | Rows]
    detect: Callable[[list[Line], Reading], bool] | None = None
    has_columns: bool = False


class BinaryReader(NamedTuple):
    """How to read a format that is not text, and the bytes with which its files start."""

    read: Callable[[IO[bytes], Reading], Rows]
    signature: bytes


#: Detection takes the first format that accepts the file.
READERS: dict[str, Reader | BinaryReader] = {
    "parquet": BinaryReader(parquet.read, b"PAR1\x15"),
    "xlsx": BinaryReader(xlsx.read, b"PK\x03\x04"),
    "logeswaran": Reader(logeswaran.read, logeswaran.detect),
    "json": Reader(json_files.read_document, json_files.detect_document, has_columns=True),
    "jsonl": Reader(json_files.read_lines, json_files.detect_lines, has_columns=True),
    "conllu": Reader(conllu.read, conllu.detect),
    "btsort": Reader(btsort_pairs.read, btsort_pairs.detect),
    "eos": Reader(eos.read, eos.detect),
    "csv": Reader(tables.read_csv, tables.detect, has_columns=True),
    "tsv": Reader(tables.read_tsv, has_columns=True),
    "tsv-literal": Reader(tables.read_literal_tsv, has_columns=True),
    "markdown": Reader(markdown.read, markdown.detect),
    "prose": Reader(plain_text.read_prose, plain_text.detect_prose),
    "prose-lines": Reader(plain_text.read_prose_lines),
    "text": Reader(plain_text.read_text, plain_text.detect_text),
}
_FENCE, _COMMENT = re.compile(r"\s*```\w*\s*"), re.compile(r"\s*(#|//|$)")
_DOCUMENTS = ("markdown", "prose", "text")


@contextmanager
def open_records(source: StrPath, format: str | None, reading: Reading) -> Iterator[tuple[Records, Reading]]:
    """The records of a file in the given or the detected format, and the reading that applies to them."""
    reading = replace(reading, detected=format is None)
    with _open(source, format, reading) as (rows, start, stream):
        if rows is not None:
            yield _as_records(rows, reading)
        elif reading.text_unit is None:
            yield _text_records(decode_lines(start, stream, reading), format, reading)
        else:
            # A document is read as bytes, once its lines have shown that it is one.
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                yield _unit_records(start, copy, format, reading, reading.text_unit)


@contextmanager
def open_rows(source: StrPath, reading: Reading) -> Iterator[Rows]:
    """The rows of a file that holds no paragraphs. Text that is neither JSON nor a table gives its lines."""
    with _open(source, None, reading) as (rows, start, stream):
        yield rows or _text_rows(decode_lines(start, stream, reading), reading)


def file_and_sheet(source: StrPath) -> tuple[StrPath, str | None]:
    """`book.xlsx:Sheet`, taken apart."""
    name, parts = name_and_parts(source)
    has_sheet = len(parts) == 1 and not Path(source).expanduser().exists() and Path(name).is_file()
    return (name, parts[0]) if has_sheet else (source, None)


@contextmanager
def _open(source: StrPath, format: str | None, reading: Reading) -> Iterator[tuple[Rows | None, bytes, Any]]:
    """The rows of a file in a binary format; or else None, with what `open_bytes` gives."""
    path, sheet = file_and_sheet(source)
    with open_bytes(path, reading.name, reading.pipe) as (start, stream):
        binary = {name: one for name, one in READERS.items() if isinstance(one, BinaryReader)}
        format = format or next((name for name in binary if start.startswith(binary[name].signature)), "")
        if sheet is not None and format != "xlsx":
            raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
        if format not in binary:
            yield None, start, stream
            return
        # These formats are read from their end, which a pipe or a gzip stream does not allow.
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            yield binary[format].read(copy, replace(reading, sheet=sheet)), start, stream


def _as_records(found: Records | Rows, reading: Reading) -> tuple[Records, Reading]:
    if not isinstance(found, Rows):
        return found, reading
    if found.start is None:
        return from_rows(found.rows, found.reading), found.reading
    return from_table(found, found.start), found.reading


def _text_rows(pieces: Lines, reading: Reading) -> Rows:
    # A chat program puts a fence around a file, and a script may put comments above JSON.
    head, lines = _from_first_text((line for line in pieces if not _FENCE.fullmatch(line[1])), reading)
    bare = list(dropwhile(lambda line: _COMMENT.match(line[1]), head))
    if bare and json_files.detect_lines(bare, replace(reading, name="")):
        lines = dropwhile(lambda line: line[0] < bare[0][0], lines)
        if json_files.detect_document(bare, reading):
            return json_files.read_document(lines, reading)
        return json_files.read_lines(whole_lines(lines), reading)
    if head and tables.text_shape(head, reading)[1].has_header:
        return tables.read_csv(whole_lines(lines), reading)
    return Rows(((line[0], line_fault(line) or line[1]) for line in non_blank(whole_lines(lines))), reading)


def _unit_records(
    start: bytes, file: IO[bytes], format: str | None, reading: Reading, unit: str
) -> tuple[Records, Reading]:
    """Prose and Markdown as a document, and any other format as usual."""

    def rewound() -> IO[bytes]:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        return open(file.fileno(), "rb", closefd=False)  # the decoder closes what it is given

    file.flush()
    quiet = replace(reading, quiet=True)
    head, _ = _from_first_text(decode_lines(start, rewound(), quiet), quiet)
    if not head:
        return iter(()), reading
    is_table = reading.describes_table or reading.suffix in (".csv", ".tsv")
    is_page = format == "markdown" or (format is None and not is_table and markdown.detect(head, quiet))
    others = (one for name, one in READERS.items() if isinstance(one, Reader) and name not in _DOCUMENTS)
    has_records = any(one.detect and one.detect(head, quiet) for one in others if not format and not is_page)
    if format == "prose-lines":
        raise OptionError(
            "--unit keeps a text's layout, so blank lines must part its paragraphs; leave out one flag"
        )
    if has_records or format not in (None, *_DOCUMENTS):
        return _text_records(decode_lines(start, rewound(), reading), format, reading)
    reading = replace(reading, on_error="stop")  # skipping a part would delete it from the document
    return document.read(rewound(), reading, unit, markdown=is_page if format or is_page else None), reading


def _text_records(pieces: Lines, format: str | None, reading: Reading) -> tuple[Records, Reading]:
    head, lines = _from_first_text(pieces, reading)
    if head and format != "markdown" and _is_one_code_block(head):  # pasted from a page of Markdown
        head, lines = _from_first_text(
            (line for line in islice(lines, 1, None) if line[1].strip() != "```"), reading
        )
    if not head:
        return iter(()), reading
    readers = {name: reader for name, reader in READERS.items() if isinstance(reader, Reader)}
    format = format or next(
        name
        for name, reader in readers.items()
        if (reader.has_columns or not reading.describes_table or name == "logeswaran")
        and reader.detect
        and reader.detect(head, reading)
    )
    if reading.names_columns and not readers[format].has_columns:
        raise OptionError(f"{reading.name} is read as {format}, which has no columns to name")
    # A JSON document may stand on one line of any length.
    found = readers[format].read(lines if format == "json" else whole_lines(lines), reading)
    return _as_records(found, reading)


def _is_one_code_block(head: list[Line]) -> bool:
    first, *others = (line.strip() for _, line in head if line.strip())
    return re.fullmatch(r"```\w*", first) is not None and "```" not in others[:-1]


def _from_first_text(lines: Lines, reading: Reading) -> tuple[list[Line], Iterator[Line]]:
    filled = dropwhile(lambda line: not line[1].strip(), lines)
    return take_head(filled, reading, partial(_holds_a_record, reading=reading))


def _holds_a_record(head: list[Line], reading: Reading) -> bool:
    """Whether the writer of a pipe may now be waiting for an answer, and not merely be slow."""
    if not head or not reading.detected:
        return bool(head)
    filled = [line.strip() for _, line in non_blank(head)]
    if ends_in_blank(head):
        # Below a heading, the next line still decides between Markdown and text.
        return is_markdown(filled) == is_markdown([*filled, "text"])
    if any(line[0] + line[-1] in ("{}", "[]") or EOS.search(line) for line in (filled[0], filled[-1])):
        return True
    with suppress(InputError):
        return len(head) > 1 and tables.detect(head, replace(reading, quiet=True))
    return False
