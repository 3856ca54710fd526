"""Opening a file or standard input, gzipped or not."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pairwise_plugins.errors import InputError, first_line
from pairwise_plugins.support.files import StrPath

_START_BYTES = 64


@contextmanager
def open_bytes(source: StrPath, name: str) -> Iterator[tuple[bytes, Any]]:
    """The first bytes of a file ("-" is standard input), and a stream of them all. `name` is for errors."""
    if source == "-" and sys.stdin is None:
        raise InputError("standard input is closed; name a file")
    try:
        with ExitStack() as stack:
            path = Path(source).expanduser()
            start, stream = _peek(sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb")))
            if start.startswith(b"\x1f\x8b"):
                start, stream = _peek(stack.enter_context(gzip.GzipFile(fileobj=stream)))
            yield start, stream
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise InputError(f"{name} is damaged: {first_line(error)}") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or first_line(error)}") from error


def _peek(stream: Any) -> tuple[bytes, Any]:
    """A stream's first bytes, and the stream from its start. Its own `peek` may give one byte of a pipe."""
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
