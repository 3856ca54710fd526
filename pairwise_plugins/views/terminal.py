"""Results go to standard output and everything else to standard error. Users' text stays text."""

import io
import json
import logging
import re
import sys
from typing import Any, TextIO

from tqdm import tqdm

# Control characters but the tab, and the marks that reverse the direction of what follows.
_CONTROLS = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_LINE_BREAKS = re.compile("[\r\n]+")
# JSON allows these unescaped, but terminals act on some and line splitters on others.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with anything a terminal would act on written as an escape."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def sentence_line(sentence: str, stream: TextIO | None = None) -> str:
    """A sentence as one line of output. Only a terminal needs its control characters escaped."""
    line = _LINE_BREAKS.sub(" ", sentence)
    return printable(line) if (stream or sys.stdout).isatty() else line


def json_line(value: Any) -> str:
    """One line of JSON, with other scripts left readable."""
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def show(text: str) -> None:
    """Print a result. Pipes and files get UTF-8, whatever the locale, as the readers expect."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    print(text, flush=True)


def tell(message: str) -> None:
    """Print one line for the user, above any progress bar."""
    tqdm.write(f"pairwise: {printable(message)}", file=sys.stderr)


class LogHandler(logging.Handler):
    """Shows the library's log through `tell`."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print the record."""
        tell(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())
