"""Bytes to numbered lines, and lines that cannot be used."""

import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from pairwise_plugins.data.encodings import find_encoding
from pairwise_plugins.data.pipes import first_items
from pairwise_plugins.data.records import LineError, Reading
from pairwise_plugins.data.streams import open_bytes
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.limits import HEAD_LINES, MAX_BLANK_LINES, MAX_LINE_BYTES
from pairwise_plugins.text.list_markers import INVISIBLE

Line = tuple[int, str]
Lines = Iterable[Line]

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_HEAD_CHARACTERS, _HEAD_LINE_CHARACTERS = 2**20, 20_000
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, or an Excel or Word file, not text",
    b"\xd0\xcf\x11\xe0": (
        "an old Word or Excel file (.doc or .xls), or one with a password; "
        "save it as .docx or .xlsx, without a password"
    ),
    b"%PDF-": "a PDF file; save its text as .docx or plain text",
    rb"\{\\rtf": "rich text (RTF); save it as .docx or plain text",
    rb"(?s)(From: <Saved by|MIME-Version:).{,999}multipart/related": "a web archive (MHTML); save it as HTML",
    # SubStation Alpha and SubViewer. `read_document` knows SRT and WebVTT, which people also paste.
    rb"(\xef\xbb\xbf)?(\[Script Info\]|(\d+:\d\d:\d\d\.\d{3},?){2}\r?\n)": (
        "a file of subtitles, whose timings give their order; save their text alone"
    ),
    b"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture; type its text, or use a program that recognises it",
    b"PAR1\x15": "a Parquet file, not text",
    b"\xfd7zXZ|\\(\xb5/\xfd|BZh[1-9]1AY": "compressed with xz, Zstandard or bzip2; unpack it, or use gzip",
}


def decoding_fault(line: Line) -> LineError | None:
    """Why a line is not text, if it is not."""
    number, text = line
    if "\0" in text:
        cause = f"this is not text, since it holds a zero byte; if the file is text, {_encoding_advice()}"
        return LineError(cause, number)
    if not text.isascii() and _ESCAPED_BYTE.search(text):
        return LineError(
            f"this is not UTF-8, nor an encoding that was found or named; {_encoding_advice()}", number
        )
    return None


def line_fault(line: Line) -> LineError | None:
    """Why a line cannot be used. Readers ask as they build a record, so that only that record is lost."""
    number, text = line
    if 4 * len(text) > MAX_LINE_BYTES and len(text.encode(errors="replace")) > MAX_LINE_BYTES:
        cause = (
            f"the line is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB; put each record on its own"
        )
        return LineError(cause, number)
    return decoding_fault(line)


def checked(line: Line) -> str:
    """The line's text, unless it has a fault."""
    if fault := line_fault(line):
        raise fault
    return line[1]


def non_blank(lines: Lines) -> Iterator[Line]:
    """The lines that hold more than white space."""
    return (line for line in lines if line[1].strip())


def ends_in_blank(head: list[Line]) -> bool:
    """Whether the last line is blank, and so ends a paragraph of text."""
    return bool(head) and not head[-1][1].strip()


def whole_lines(lines: Lines) -> Iterator[Line]:
    """`lines` with only the first piece of each line that is too long."""
    return (next(pieces) for _, pieces in groupby(lines, key=lambda line: line[0]))


def take_head(
    lines: Lines, reading: Reading, is_enough: Callable[[list[Line]], bool] = bool
) -> tuple[list[Line], Iterator[Line]]:
    """The starts of the first lines, for detection, and an iterator over all the lines.

    A pause in `reading.pipe` ends them early, once they are enough.
    """
    lines = iter(lines)

    def within_size() -> Iterator[Line]:
        size = 0
        while size <= _HEAD_CHARACTERS and (line := next(lines, None)) is not None:
            size += len(line[1])
            yield line

    head, later = first_items(within_size(), HEAD_LINES, reading.pipe, is_enough)
    starts = [(number, text[:_HEAD_LINE_CHARACTERS]) for number, text in head]
    return starts, chain(head, later, lines)


def read_lines(source: StrPath, reading: Reading) -> Generator[Line, None, None]:
    """The lines of a file ("-" is standard input), as `decode_lines` gives them."""
    with open_bytes(source, reading.name) as (start, stream):
        yield from decode_lines(start, stream, reading)


def decode_lines(start: bytes, stream: Any, reading: Reading) -> Iterator[Line]:
    """The lines of what `open_bytes` gave, numbered from 1, without their ends.

    A line above the limit comes as several pieces under one number. See `line_fault`.
    """
    for magic, kind in _NOT_TEXT.items():
        if re.match(magic, start):
            raise InputError(f"{reading.name} is {kind}")
    # Bad bytes are escaped, so that they can be reported on the line where they stand.
    text = io.TextIOWrapper(stream, find_encoding(start, reading), errors="surrogateescape")
    return _with_bounded_gaps(_pieces(text), reading)


def _with_bounded_gaps(lines: Lines, reading: Reading) -> Iterator[Line]:
    """Blank lines belong to no record, so no other limit would stop a small gzip file full of them."""
    count = size = 0
    for number, line in lines:
        count, size = (0, 0) if line.strip() else (count + 1, size + len(line))
        if count > MAX_BLANK_LINES or size > 4 * MAX_LINE_BYTES:
            raise reading.error(
                number, f"more than the limit of {MAX_BLANK_LINES:,} blank lines, or 64 MiB of them, in a row"
            )
        yield number, line


def _pieces(text: io.TextIOWrapper) -> Iterator[Line]:
    number = 1
    while piece := text.readline(MAX_LINE_BYTES + 1):
        line = piece.removesuffix("\n")
        # Joining files leaves byte-order marks on later lines, and Windows' `copy` adds a Ctrl-Z.
        if not line.strip(INVISIBLE + "\x1a"):
            line = " " * len(line)
        yield number, line if len(piece) > MAX_LINE_BYTES else line.lstrip("\ufeff")
        number += piece.endswith("\n")


def _encoding_advice() -> str:
    return (
        f"name its encoding with {spell('encoding')}, such as cp1251 or shift-jis, or save the file as UTF-8"
    )
