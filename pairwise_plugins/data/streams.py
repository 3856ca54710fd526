"""Opening a file or standard input, gzipped or not."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pairwise_plugins.data.pipes import Pipe
from pairwise_plugins.errors import InputError, first_line
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.spelling import spell

#: The first bytes show the format and the encoding. A pipe is not kept waiting for more than a few.
START_BYTES, _FEW_BYTES = 2**20, 64


@contextmanager
def open_bytes(source: StrPath, name: str, pipe: Pipe | None = None) -> Iterator[tuple[bytes, Any]]:
    """The first bytes of a file ("-" is standard input), and a stream of them all. `name` is for errors."""
    if source == "-" and sys.stdin is None:
        raise InputError("standard input is closed; name a file")
    try:
        with ExitStack() as stack:
            path = Path(source).expanduser()
            stream: Any = sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb"))
            # A thread that waits inside a buffered stream holds its lock, on which Python aborts at exit.
            read = stream.read1 if pipe is None else partial(pipe.read, partial(os.read, stream.fileno()))
            start, stream = _peek(read, pipe is not None)
            if start.startswith(b"\x1f\x8b"):
                start, stream = _peek(
                    stack.enter_context(gzip.GzipFile(fileobj=stream)).read1, pipe is not None
                )
            yield start, stream
    except UnicodeError as error:
        raise InputError(
            f"{name} is damaged, or needs another {spell('encoding')}: {first_line(error)}"
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is damaged: {first_line(error)}") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or first_line(error)}") from error


def _peek(read: Callable[[int], bytes], is_pipe: bool) -> tuple[bytes, Any]:
    """The first bytes, and a stream from the start."""
    start, ended = b"", False
    while not ended and len(start) < START_BYTES:
        if is_pipe and (len(start) >= _FEW_BYTES or b"\n" in start):
            break
        more = read(START_BYTES - len(start))
        start, ended = start + more, not more
    return start, io.BufferedReader(_Rewound(start, read, ended), 2**16)


class Recording(io.RawIOBase):
    """A stream that keeps the bytes that are read from it, until it is told to stop."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._pieces: list[bytes] | None = []

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(len(buffer))
        if (pieces := self._pieces) is not None:
            pieces.append(data)
        buffer[: len(data)] = data
        return len(data)

    def stop(self) -> bytes:
        """The bytes so far. No more are kept."""
        pieces, self._pieces = self._pieces or [], None
        return b"".join(pieces)


class _Rewound(io.RawIOBase):
    """`start`, then whatever `read` gives."""

    def __init__(self, start: bytes, read: Callable[[int], bytes], ended: bool) -> None:
        self._start, self._read = start, read
        # Reading on after the end would make a terminal wait for a second Ctrl-D.
        self._ended = ended

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._start = self._start[: len(buffer)], self._start[len(buffer) :]
        if not data and not self._ended:
            data = self._read(len(buffer))
            self._ended = not data
        buffer[: len(data)] = data
        return len(data)
