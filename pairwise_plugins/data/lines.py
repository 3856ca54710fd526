"""Bytes to numbered lines: the one place that knows about standard input, gzip and newlines."""

import gzip
import io
import sys
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from pairwise_plugins.data.encoding import KEEP_BAD_BYTES, LineDecoder, encoding_from_start
from pairwise_plugins.data.records import LineError, Reading
from pairwise_plugins.errors import InputError, first_line
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.limits import MAX_LINE_BYTES
from pairwise_plugins.text.list_markers import INVISIBLE

Line = tuple[int, str]
Lines = Iterable[Line]

_GZIP_MAGIC = b"\x1f\x8b"
# A line of these looks blank. The last is the end-of-file mark that Windows' `copy` adds.
_UNSEEN = INVISIBLE + "\x1a"
_START_BYTES = 64
_HEAD_LINES, _HEAD_CHARACTERS, _HEAD_LINE_CHARACTERS = 100, 2**20, 20_000
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, or an Excel or Word file; unpack it, or save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file; save it as CSV or plain text",
    b"%PDF-": "a PDF file; save its text as plain text",
    b"{\\rtf": "rich text; save it as plain text",
    b"PAR1\x15": "a Parquet file; name its folder instead, which is then read as a data set",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it, or use gzip",
    **{b"BZh%d1AY" % level: "compressed with bzip2; unpack it, or use gzip" for level in range(1, 10)},
}


class BadLine(str):
    """A line that cannot be used. It is passed on, so that only its own record is lost."""

    cause: str


class LongLine(BadLine):
    """A piece of a line above the limit. Further pieces follow under the same number."""

    cause = f"the line is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB; put each record on its own"


def sound(number: int, line: str) -> str:
    """`line`, unless it is a bad one."""
    if isinstance(line, BadLine):
        raise LineError(line.cause, number)
    return line


def source_name(source: StrPath) -> str:
    """What messages call `source`."""
    return "standard input" if source == "-" else str(source)


def whole_lines(lines: Lines) -> Iterator[Line]:
    """`lines` with only the first piece of each long one."""
    previous = 0
    for number, line in lines:
        if number != previous:
            yield number, line
        previous = number


def take_head(lines: Lines) -> tuple[list[Line], Iterator[Line]]:
    """The starts of the first lines, by which a format is told, and all the lines."""
    lines = iter(lines)
    head: list[Line] = []
    size = 0
    for line in lines:
        head.append(line)
        size += len(line[1])
        if len(head) == _HEAD_LINES or size > _HEAD_CHARACTERS:
            break
    starts = [(number, type(line)(line[:_HEAD_LINE_CHARACTERS])) for number, line in head]
    return starts, chain(head, lines)


def read_lines(source: StrPath, reading: Reading) -> Generator[Line, None, None]:
    """The lines of a file ("-" is standard input), without their ends, numbered from 1.

    A bad line comes as a `BadLine`, and a long one as `LongLine` pieces.
    """
    number = 1
    try:
        with ExitStack() as stack:
            text, decoder = _open_text(source, reading, stack)
            continued = False
            while piece := text.readline(MAX_LINE_BYTES + 1):
                ended = piece.endswith("\n")
                line = piece.removesuffix("\n")
                is_long = continued or (
                    4 * len(line) > MAX_LINE_BYTES and len(line.encode(errors="replace")) > MAX_LINE_BYTES
                )
                try:
                    # Joining files leaves byte-order marks at the start of later lines too.
                    line = decoder.repair(line, number).lstrip("\ufeff")
                    line = line if line.strip(_UNSEEN) else ""
                except InputError as error:
                    line = BadLine(line)
                    line.cause = str(error)
                else:
                    line = LongLine(line) if is_long else line
                yield number, line
                number, continued = number + ended, not ended
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise reading.error(number, f"the file is damaged: {first_line(error)}") from error
    except OSError as error:
        raise InputError(f"cannot read {reading.name}: {error.strerror or first_line(error)}") from error


def _open_text(source: StrPath, reading: Reading, stack: ExitStack) -> tuple[io.TextIOWrapper, LineDecoder]:
    if source == "-" and sys.stdin is None:
        raise InputError("standard input is closed; name a file")
    raw: Any = (
        sys.stdin.buffer if source == "-" else stack.enter_context(Path(source).expanduser().open("rb"))
    )
    start, raw = _look_ahead(raw)
    if start.startswith(_GZIP_MAGIC):
        start, raw = _look_ahead(stack.enter_context(gzip.GzipFile(fileobj=raw)))
    for magic, kind in _NOT_TEXT.items():
        if start.startswith(magic):
            raise InputError(f"{reading.name} is {kind}")
    encoding = encoding_from_start(start, reading.encoding)
    # Bad bytes are kept, not raised, so that they can be reported on the line where they stand.
    return io.TextIOWrapper(raw, encoding or "utf-8", errors=KEEP_BAD_BYTES), LineDecoder(encoding, reading)


def _look_ahead(stream: Any) -> tuple[bytes, Any]:
    """A stream's first bytes, and the stream from its start. `peek` may give just one byte of a pipe."""
    start = stream.read(_START_BYTES)
    return start, io.BufferedReader(_Rewound(start, stream), 2**16)


class _Rewound(io.RawIOBase):
    """`start`, then the rest of `stream`, which it never closes."""

    def __init__(self, start: bytes, stream: Any) -> None:
        self._start, self._stream = start, stream
        # Reading on after the end would make a terminal wait for a second Ctrl-D.
        self._ended = len(start) < _START_BYTES

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._start = self._start[: len(buffer)], self._start[len(buffer) :]
        if not data and not self._ended:
            data = self._stream.read1(len(buffer))
            self._ended = not data
        buffer[: len(data)] = data
        return len(data)
