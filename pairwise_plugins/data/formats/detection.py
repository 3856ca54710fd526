"""The table of file formats, and reading a file in the one that it has."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import dropwhile, islice
from typing import NamedTuple

from pairwise_plugins.data.formats import (
    btsort_pairs,
    conllu,
    eos,
    json_files,
    logeswaran,
    plain_text,
    tables,
)
from pairwise_plugins.data.lines import Line, Lines, read_lines, take_head, whole_lines
from pairwise_plugins.data.records import Reading, Records
from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import StrPath


class Reader(NamedTuple):
    """How to read a format, and how to detect it from a file's first lines (None: only when it is named)."""

    read: Callable[[Lines, Reading], Records]
    detect: Callable[[list[Line], Reading], bool] | None = None
    has_columns: bool = False


#: Detection takes the first format that accepts the file.
READERS = {
    "logeswaran": Reader(logeswaran.read, logeswaran.detect),
    "json": Reader(json_files.read_document, json_files.detect_document, has_columns=True),
    "jsonl": Reader(json_files.read_lines, json_files.detect_lines, has_columns=True),
    "conllu": Reader(conllu.read, conllu.detect),
    "btsort": Reader(btsort_pairs.read, btsort_pairs.detect),
    "eos": Reader(eos.read, eos.detect),
    "csv": Reader(tables.read_csv, tables.detect, has_columns=True),
    "tsv": Reader(tables.read_tsv, has_columns=True),
    "prose": Reader(plain_text.read_prose, plain_text.detect_prose),
    "prose-lines": Reader(plain_text.read_prose_lines),
    "text": Reader(plain_text.read_text, lambda head, reading: True),
}


def file_records(source: StrPath, format: str | None, reading: Reading) -> Records:
    """The records of a file in the given format, or else in the detected one."""
    with closing(read_lines(source, reading)) as pieces:
        head, lines = _from_first_text(pieces)
        if head and re.fullmatch(r"```\w* *", head[0][1]):  # pasted from a page of Markdown
            head, lines = _from_first_text(
                line for line in islice(lines, 1, None) if line[1].strip() != "```"
            )
        if not head:
            return
        reading.detected = format is None
        format = format or next(
            name
            for name, reader in READERS.items()
            if (reader.has_columns or not reading.describes_table or name == "logeswaran")
            and reader.detect
            and reader.detect(head, reading)
        )
        if reading.names_columns and not READERS[format].has_columns:
            raise OptionError(f"{reading.name} is read as {format}, which has no columns to name")
        # A JSON document may stand on one line of any length.
        yield from READERS[format].read(lines if format == "json" else whole_lines(lines), reading)


def _from_first_text(lines: Lines) -> tuple[list[Line], Iterator[Line]]:
    return take_head(dropwhile(lambda line: not line[1].strip(), lines))
