"""The table of file formats, and reading a file in the one that it has."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import dropwhile, islice
from typing import IO, NamedTuple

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
    non_blank,
    take_head,
    whole_lines,
)
from pairwise_plugins.data.records import Reading, Records
from pairwise_plugins.data.streams import open_bytes
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.markdown_syntax import is_markdown
from pairwise_plugins.text.splitting import EOS


class Reader(NamedTuple):
    """How to read a format, and how to detect it from a file's first lines (None: only when it is named)."""

    read: Callable[[Lines, Reading], Records]
    detect: Callable[[list[Line], Reading], bool] | None = None
    has_columns: bool = False


class BinaryReader(NamedTuple):
    """How to read a format that is not text, and the bytes with which its files start."""

    read: Callable[[IO[bytes], Reading], Records]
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
_DOCUMENTS = ("markdown", "prose", "text")


def file_records(source: StrPath, format: str | None, reading: Reading) -> Records:
    """The records of a file in the given format, or else in the detected one."""
    reading.detected = format is None
    with open_bytes(source, reading.name, reading.pipe) as (start, stream):
        for name, reader in READERS.items():
            if isinstance(reader, BinaryReader) and (
                name == format if format else start.startswith(reader.signature)
            ):
                # These formats are read from their end, which a pipe or a gzip stream does not allow.
                with tempfile.TemporaryFile() as copy:
                    shutil.copyfileobj(stream, copy)
                    yield from reader.read(copy, reading)
                return
        if reading.text_unit is None:
            yield from _text_records(decode_lines(start, stream, reading), format, reading)
            return
        # A document is read as bytes, once its lines have shown that it is one.
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            yield from _unit_records(start, copy, format, reading, reading.text_unit)


def _unit_records(start: bytes, file: IO[bytes], format: str | None, reading: Reading, unit: str) -> Records:
    """Prose and Markdown as a document, and any other format as usual."""

    def rewound() -> IO[bytes]:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        return open(file.fileno(), "rb", closefd=False)  # the decoder closes what it is given

    file.flush()
    quiet = replace(reading, quiet=True)
    head, _ = _from_first_text(decode_lines(start, rewound(), quiet), quiet)
    if not head:
        return
    is_table = reading.describes_table or reading.suffix in (".csv", ".tsv")
    is_page = format == "markdown" or (format is None and not is_table and markdown.detect(head, quiet))
    others = (one for name, one in READERS.items() if isinstance(one, Reader) and name not in _DOCUMENTS)
    has_records = any(one.detect and one.detect(head, quiet) for one in others if not format and not is_page)
    if format == "prose-lines":
        raise OptionError(
            "--unit keeps a text's layout, so blank lines must part its paragraphs; leave out one flag"
        )
    if has_records or format not in (None, *_DOCUMENTS):
        yield from _text_records(decode_lines(start, rewound(), reading), format, reading)
    else:
        yield from document.read(rewound(), reading, unit, markdown=is_page if format or is_page else None)


def _text_records(pieces: Lines, format: str | None, reading: Reading) -> Records:
    head, lines = _from_first_text(pieces, reading)
    if head and format != "markdown" and _is_one_code_block(head):  # pasted from a page of Markdown
        head, lines = _from_first_text(
            (line for line in islice(lines, 1, None) if line[1].strip() != "```"), reading
        )
    if not head:
        return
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
    yield from readers[format].read(lines if format == "json" else whole_lines(lines), reading)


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
