"""The files that `order` and `evaluate` write: never in place of the input, and whole or not at all."""

import argparse
import os
import signal
import sys
from contextlib import ExitStack, suppress
from itertools import combinations
from pathlib import Path
from threading import current_thread, main_thread
from typing import TextIO

from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import atomic_text


def add_report_argument(parser: argparse.ArgumentParser, content: str) -> None:
    """`--report`, for a page that shows `content`."""
    parser.add_argument("--report", metavar="FILE.html", help=f"write a self-contained page with {content}")


def page_facts(arguments: argparse.Namespace) -> dict[str, str]:
    """What a page says of the command that made it."""
    return {
        "Input": "standard input" if arguments.file == "-" else arguments.file,
        "Model": arguments.model or "default",
        "Decoder": ", ".join(
            [arguments.decoder, *(f"{key}={value}" for key, value in arguments.decoder_option)]
        ),
    }


def check_destinations(source: str, what: str, names: dict[str, str | None]) -> None:
    """Refuse the files, by flag, that would destroy each other or `source`, which messages call `what`."""
    paths = {flag: Path(name).expanduser() for flag, name in names.items() if name is not None}
    for flag, path in paths.items():
        if names[flag] in ("-", ""):
            raise OptionError(f"{flag} needs a file's name, since the results go to standard output")
        if path.is_file() and _is_source(path, source):
            raise OptionError(f"{flag} would replace the {what}; name another file")
        # In `pairwise order --report story.txt`, the file was meant to be read.
        if (
            flag == "--report"
            and path.is_file()
            and not {".html", ".htm"} & set(Path(path.name.lower()).suffixes)
        ):
            raise OptionError(f"--report would replace {path}, which is not a page; name a file FILE.html")
    for (flag, path), (other_flag, other) in combinations(paths.items(), 2):
        if path.resolve() == other.resolve() and not path.is_char_device():
            raise OptionError(f"{flag} and {other_flag} name the same file")


def open_destination(stack: ExitStack, name: str | None) -> TextIO | None:
    """A stream that becomes the file `name`, if there is one, when `stack` closes without an error."""
    if name is None:
        return None
    # Schedulers and launchers end a run with SIGTERM, which by default would leave the partial file behind.
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL and current_thread() is main_thread():
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
    return stack.enter_context(atomic_text(Path(name).expanduser()))


def _is_source(path: Path, source: str) -> bool:
    with suppress(OSError, ValueError):  # a missing file is the reader's to report
        read = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat()
        return os.path.samestat(read, path.stat())
    return False
