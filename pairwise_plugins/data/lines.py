"""Bytes to numbered lines: encodings, line ends, and lines that cannot be used."""

import codecs
import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, groupby
from typing import Any, Self

from pairwise_plugins.data.pipes import first_items
from pairwise_plugins.data.records import LineError, Reading
from pairwise_plugins.data.streams import open_bytes
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.limits import MAX_BLANK_LINES, MAX_LINE_BYTES
from pairwise_plugins.text.list_markers import INVISIBLE

Line = tuple[int, str]
Lines = Iterable[Line]

TOO_LONG = f"the line is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB; put each record on its own"
_NAME_ENCODING = "name its encoding with --encoding, such as cp1251 or shift-jis, or save the file as UTF-8"
_BAD_BYTE, _BEYOND_ASCII = re.compile("[\udc00-\udcff]"), re.compile("[^\x00-\x7f\udc00-\udcff]")
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
_UPPER, _LOWER = "À-ÖØ-ÞŠŒŽŸ", "ß-öø-ÿšœž"
# What other encodings look like when they are read as Windows-1252.
_MISREAD = re.compile(
    f"[{_UPPER}{_LOWER}]{{4}}|[^\x00-\x7f\xa0]{{6}}|\ufffd"  # other scripts, and undefined bytes
    f"|[a-z][{_UPPER}]|(?<!\\w)Ò[A-Z][a-z]"  # the quotes and accents of Mac Roman
    "|[A-Za-z][\u201a\u0192\u201e\u2020\u2021\u02c6\u2030\u02dc¡-©¬¯±³¶\xb8¹¼-¿][a-z]"  # DOS, Polish
)
_HEAD_LINES, _HEAD_CHARACTERS, _HEAD_LINE_CHARACTERS = 100, 2**20, 20_000
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, or an Excel or Word file, not text",
    b"\xd0\xcf\x11\xe0": "an old Excel or Word file; save it as .xlsx, CSV or plain text",
    b"%PDF-": "a PDF file; save its text as plain text",
    rb"\{\\rtf": "rich text; save it as plain text",
    b"PAR1\x15": "a Parquet file, not text",
    b"\xfd7zXZ|\\(\xb5/\xfd|BZh[1-9]1AY": "compressed with xz, Zstandard or bzip2; unpack it, or use gzip",
}


def _escape_bad_bytes(error: Any) -> tuple[str, int]:
    """Like "surrogateescape", but also for bytes below 128, which a broken UTF-16 character has."""
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("pairwise-escape", _escape_bad_bytes)


class BadLine(str):
    """A line that cannot be used. It is passed on with its error, so that only its own record is lost."""

    error: LineError

    def __new__(cls, text: str, error: LineError) -> Self:
        line = super().__new__(cls, text)
        line.error = error
        return line


def checked(line: str) -> str:
    """Return `line`, or raise its error if it is a `BadLine`."""
    if isinstance(line, BadLine):
        raise line.error
    return line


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

    head, later = first_items(within_size(), _HEAD_LINES, reading.pipe, is_enough)
    cut = _HEAD_LINE_CHARACTERS
    starts = [(n, BadLine(s[:cut], s.error) if isinstance(s, BadLine) else s[:cut]) for n, s in head]
    return starts, chain(head, later, lines)


def read_lines(source: StrPath, reading: Reading) -> Generator[Line, None, None]:
    """The lines of a file ("-" is standard input), as `decode_lines` gives them."""
    with open_bytes(source, reading.name) as (start, stream):
        yield from decode_lines(start, stream, reading)


def decode_lines(start: bytes, stream: Any, reading: Reading) -> Iterator[Line]:
    """The lines of what `open_bytes` gave, numbered from 1, without their ends.

    A line above the limit comes as several `BadLine` pieces under one number.
    """
    for magic, kind in _NOT_TEXT.items():
        if re.match(magic, start):
            raise InputError(f"{reading.name} is {kind}")
    encoding = _declared_encoding(start, reading.encoding)
    reading.found_encoding = encoding or "utf-8"
    # Bad bytes are escaped, so that they can be reported on the line where they stand.
    text = io.TextIOWrapper(stream, encoding or "utf-8", errors="pairwise-escape")
    return _decoded(_with_bounded_gaps(_pieces(text), reading), encoding, reading)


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
    number, ended = 1, True
    while piece := text.readline(MAX_LINE_BYTES + 1):
        line = piece.removesuffix("\n")
        if not ended or len(line.encode(errors="replace")) > MAX_LINE_BYTES:
            yield number, BadLine(line, LineError(TOO_LONG, number))
        else:
            # Joining files leaves byte-order marks on later lines, and Windows' `copy` adds a Ctrl-Z.
            yield number, line.lstrip("\ufeff") if line.strip(INVISIBLE + "\x1a") else " " * len(line)
        ended = piece.endswith("\n")
        number += ended


def _is_windows_1252(sample: bytes) -> bool:
    # At any threshold that refuses other scripts, the detector also refuses short text with many symbols.
    if not _MISREAD.search(sample.decode("cp1252", "replace")):
        return True
    from charset_normalizer import from_bytes

    return bool(from_bytes(sample, cp_isolation=["cp1252"], preemptive_behaviour=False))


def _declared_encoding(start: bytes, named: str | None) -> str | None:
    """The encoding that the first bytes show or the user named. None leaves UTF-8 and Windows-1252 open."""
    for encoding, marks in _BYTE_ORDER_MARKS.items():
        if start.startswith(marks):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte that goes with each ASCII character.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if named == "utf-16" or (named is None and min(even, odd) == 0 and 4 * max(even, odd) > len(start)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return named


def _decoded(lines: Iterator[Line], encoding: str | None, reading: Reading) -> Iterator[Line]:
    """Mark the lines that are not in the encoding. If it is None, the first line beyond ASCII decides."""
    first_cp1252 = None
    while (item := next(lines, None)) is not None:
        number, line = item
        if encoding is None and not line.isascii():
            encoding = "utf-8"
            if not _BEYOND_ASCII.search(line):
                head, lines = take_head(lines, reading)
                sample = "\n".join(text for _, text in (item, *head) if not _BEYOND_ASCII.search(text))
                if _is_windows_1252(sample.encode(errors="surrogateescape")):
                    encoding, first_cp1252 = "cp1252", number
                    reading.found_encoding = encoding
                    reading.warn("not UTF-8, so read as Windows-1252; if accents look wrong, pass --encoding")
        cause = None
        if first_cp1252 and _BAD_BYTE.search(line):
            text = line.encode(errors="surrogateescape").decode("cp1252", "pairwise-escape")
            line = BadLine(text, line.error) if isinstance(line, BadLine) else text
        elif first_cp1252 and not line.isascii():
            cause = f"this is UTF-8 text, but line {first_cp1252} is not; {_NAME_ENCODING}"
        if "\0" in line:
            cause = f"this is not text, since it holds a zero byte; if the file is text, {_NAME_ENCODING}"
        elif encoding and not line.isascii() and _BAD_BYTE.search(line):
            cause = f"this is not {encoding.upper()} text; {_NAME_ENCODING}"
        yield number, BadLine(line, LineError(cause, number)) if cause else line
