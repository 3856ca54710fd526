"""The table of file formats, and reading a file in the one that it has."""

import io
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from pairwise_plugins.data.data_sets import name_and_parts
from pairwise_plugins.data.formats import (
    archives,
    btsort_pairs,
    conllu,
    document,
    docx,
    eos,
    html,
    json_files,
    logeswaran,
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
from pairwise_plugins.data.streams import START_BYTES, Recording, open_bytes
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.reading.markdown_syntax import is_markdown
from pairwise_plugins.reading.plain_blocks import RULE
from pairwise_plugins.reading.splitting import EOS
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.limits import HEAD_LINES


class Reader(NamedTuple):
    """How to read a format, and how to detect it from a file's first lines (None: only when it is named)."""

    read: Callable[[Lines, Reading], Records | Rows]
    detect: Callable[[list[Line], Reading], bool] | None = None
    has_columns: bool = False


class BinaryReader(NamedTuple):
    """How to read a format that is not text, and the bytes with which its files start."""

    read: Callable[[IO[bytes], Reading], Records | Rows]
    signature: bytes
    has_columns: bool = True


class DocumentReader(NamedTuple):
    """Running text that is read whole, as a `Document`. With `markdown` at None, the text tells."""

    markdown: bool | None


#: Detection takes the first format that accepts the file. A file that none accepts is a document.
READERS: dict[str, Reader | BinaryReader | DocumentReader] = {
    "parquet": BinaryReader(parquet.read, b"PAR1\x15"),
    "xlsx": BinaryReader(xlsx.read, archives.SIGNATURE),
    "docx": BinaryReader(docx.read, archives.SIGNATURE, has_columns=False),
    "html": Reader(html.read),
    "logeswaran": Reader(logeswaran.read, logeswaran.detect),
    "json": Reader(json_files.read_document, json_files.detect_document, has_columns=True),
    "jsonl": Reader(json_files.read_lines, json_files.detect_lines, has_columns=True),
    "conllu": Reader(conllu.read, conllu.detect),
    "btsort": Reader(btsort_pairs.read, btsort_pairs.detect),
    "eos": Reader(eos.read, eos.detect),
    "csv": Reader(tables.read_csv, tables.detect, has_columns=True),
    "tsv": Reader(tables.read_tsv, has_columns=True),
    "tsv-literal": Reader(tables.read_literal_tsv, has_columns=True),
    "markdown": DocumentReader(markdown=True),
    "prose": Reader(plain_text.read_prose),
    "prose-lines": Reader(plain_text.read_prose_lines),
    "text": Reader(plain_text.read_text, plain_text.detect_text),
}
_FENCE, _COMMENT = re.compile(r"\s*```\w*\s*"), re.compile(r"\s*(#|//|$)")


@contextmanager
def open_records(source: StrPath, format: str | None, reading: Reading) -> Iterator[tuple[Records, Reading]]:
    """The records of a file in the given or the detected format, and the reading that applies to them."""
    reading = replace(reading, detected=format is None)
    with _open(source, format, reading) as (found, start, stream):
        if found is not None:
            yield _as_records(found, reading)
        else:
            yield _text_records(start, stream, format, reading)


@contextmanager
def open_rows(source: StrPath, reading: Reading) -> Iterator[Rows]:
    """The rows of a file that holds no paragraphs. Text that is neither JSON nor a table gives its lines."""
    with _open(source, None, reading) as (rows, start, stream):
        if rows is not None and not isinstance(rows, Rows):
            raise InputError(f"{reading.name} is a Word document; save it as plain text or CSV")
        yield rows or _text_rows(decode_lines(start, stream, reading), reading)


def file_and_sheet(source: StrPath) -> tuple[StrPath, str | None]:
    """`book.xlsx:Sheet`, taken apart."""
    name, parts = name_and_parts(source)
    has_sheet = len(parts) == 1 and not Path(source).expanduser().exists() and Path(name).is_file()
    return (name, parts[0]) if has_sheet else (source, None)


@contextmanager
def _open(
    source: StrPath, format: str | None, reading: Reading
) -> Iterator[tuple[Records | Rows | None, bytes, Any]]:
    """The content of a file in a binary format; or else None, with what `open_bytes` gives."""
    path, sheet = file_and_sheet(source)
    with open_bytes(path, reading.name, reading.pipe) as (start, stream):
        binary = {name: one for name, one in READERS.items() if isinstance(one, BinaryReader)}
        is_archive = format is None and start.startswith(archives.SIGNATURE)
        format = format or next((name for name in binary if start.startswith(binary[name].signature)), "")
        if format not in binary:
            _check_sheet(path, sheet, format)
            yield None, start, stream
            return
        # These formats are read from their end, which a pipe or a gzip stream does not allow.
        with tempfile.NamedTemporaryFile() as copy:  # mammoth takes its name for a path
            shutil.copyfileobj(stream, copy)
            if is_archive:
                format = archives.format_of(copy, reading)
            _check_sheet(path, sheet, format)
            _check_columns(format, binary[format].has_columns, reading)
            yield binary[format].read(copy, replace(reading, sheet=sheet)), start, stream


def _check_sheet(path: StrPath, sheet: str | None, format: str) -> None:
    if sheet is not None and format != "xlsx":
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}")


def _check_columns(format: str, has_columns: bool, reading: Reading) -> None:
    if reading.names_columns and not has_columns:
        raise OptionError(f"{reading.name} is read as {format}, which has no columns to name")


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


def _text_records(start: bytes, stream: Any, format: str | None, reading: Reading) -> tuple[Records, Reading]:
    recording = Recording(stream)
    head, lines = _from_first_text(decode_lines(start, io.BufferedReader(recording, 2**16), reading), reading)
    # A corpus may have been pasted from a page of Markdown.
    is_fenced = bool(head) and format != "markdown" and reading.text_unit is None and _is_one_code_block(head)
    if is_fenced:
        inside = (line for line in islice(lines, 1, None) if line[1].strip() != "```")
        head, lines = _from_first_text(inside, reading)
    if not head:
        return iter(()), reading
    format = format or _detected_format(head, reading)
    has_rules = format == "text" and reading.detected and any(RULE.fullmatch(line) for _, line in head)
    if has_rules and not (is_fenced or reading.is_gold or _goes_on(start, head, reading)):
        format = None  # a document has the same units, and is written back with its rules
    reader = _text_reader(format, reading)
    _check_columns(format or "text", isinstance(reader, Reader) and reader.has_columns, reading)
    if isinstance(reader, DocumentReader):
        if format is None and (is_fenced or _must_stream(start, head, reading)):
            reader = Reader(plain_text.read_each_as_document)
        else:
            reading = replace(reading, on_error="stop")  # skipping a part would delete it from the document
            return document.read(
                whole_lines(lines), recording.stop, reading, markdown=reader.markdown
            ), reading
    recording.stop()
    # A JSON document may stand on one line of any length.
    return _as_records(reader.read(lines if format == "json" else whole_lines(lines), reading), reading)


def _detected_format(head: list[Line], reading: Reading) -> str | None:
    """None for running text."""
    if html.detect(head, reading):  # before all else, since a page may show any other format
        return "html"
    is_table = reading.describes_table or reading.suffix in (".csv", ".tsv")
    is_page = reading.suffix in (".md", ".markdown") or is_markdown([line for _, line in non_blank(head)])
    # Asked for a unit, a page is a page even if it has a table of sentences near its top.
    if reading.text_unit is not None and is_page and not is_table:
        return None
    for name, reader in READERS.items():
        if not isinstance(reader, Reader) or reader.detect is None:
            continue
        is_possible = reader.has_columns or not reading.describes_table or name == "logeswaran"
        if is_possible and reader.detect(head, reading):
            return name
    return None


def _text_reader(format: str | None, reading: Reading) -> Reader | DocumentReader:
    """A unit makes a document of a corpus of plain text too."""
    if format is None:
        return DocumentReader(markdown=None)
    if reading.text_unit is not None and format in ("text", "prose"):
        return DocumentReader(markdown=None if reading.detected else False)
    if reading.text_unit is not None and format == "prose-lines":
        raise OptionError(
            f"with {spell('unit')}, blank lines must separate the paragraphs; leave out {spell('format')}"
        )
    return cast(Reader | DocumentReader, READERS[format])


def _must_stream(start: bytes, head: list[Line], reading: Reading) -> bool:
    """Whether to give each paragraph as it comes: a pipe may be waiting, or a file too long to hold."""
    if reading.text_unit is not None:
        return False
    return _goes_on(start, head, reading) and document.has_separate_paragraphs(head, reading)


def _goes_on(start: bytes, head: list[Line], reading: Reading) -> bool:
    """Whether the input may be more than can be waited for, or has parts to skip."""
    if reading.on_error == "skip":
        return True
    if reading.pipe is not None:
        return reading.pipe.has_cut_sample or len(head) >= HEAD_LINES
    return len(start) >= START_BYTES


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
