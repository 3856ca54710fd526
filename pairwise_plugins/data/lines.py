"""Bytes to numbered lines: the one place that knows about standard input, gzip, encodings and newlines."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pairwise_plugins.errors import InputError, first_line
from pairwise_plugins.files import StrPath

_GZIP_MAGIC = b"\x1f\x8b"
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKED_ENCODINGS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def source_name(source: StrPath) -> str:
    """What messages call `source`."""
    return "standard input" if source == "-" else str(source)


def numbered_lines(source: StrPath) -> Iterator[tuple[int, str]]:
    """The lines of a file ("-" is standard input), without their ends, numbered from 1."""
    name, number = source_name(source), 0
    try:
        with ExitStack() as stack:
            raw: Any = (
                sys.stdin.buffer
                if source == "-"
                else stack.enter_context(Path(source).expanduser().open("rb"))
            )
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(raw)
            if raw.peek(2).startswith(_GZIP_MAGIC):
                raw = stack.enter_context(gzip.GzipFile(fileobj=raw))
            start = raw.peek(4)
            encoding = next((found for marks, found in _MARKED_ENCODINGS if start.startswith(marks)), "utf-8")
            # Bad bytes are kept, not raised, so that they can be reported on the line where they stand.
            text = io.TextIOWrapper(raw, encoding, errors="surrogateescape")
            stack.callback(text.detach)
            for number, line in enumerate(text, 1):
                if "\0" in line or _UNDECODED_BYTE.search(line):
                    raise InputError(f"{name}, line {number}: this is not UTF-8 text; save the file as UTF-8")
                # Joining files leaves byte-order marks at the start of later lines too.
                yield number, line.removesuffix("\n").lstrip("\ufeff")
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise InputError(f"{name}, line {number + 1}: the file is damaged: {first_line(error)}") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or first_line(error)}") from error
