"""Where a command's `--output` leads, and what it may replace."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import atomic_text


def check_not_replaced(source: object, target: Path) -> None:
    """Refuse to write over the file that is being read."""
    if isinstance(source, str | Path) and Path(source).expanduser().resolve() == target.resolve():
        raise OptionError(f"the output would replace the input, {source}; name another --output")


def output_file(output: str, name_in_folder: str, *, source: str, overwrite: bool) -> Path | None:
    """The file that `output` names, itself or as a folder; None for `-`, which is standard output."""
    if output == "-":
        return None
    if not output:
        raise OptionError("--output is empty; name a file, a folder, or - for standard output")
    target = Path(output).expanduser()
    if target.is_dir() or output.endswith(("/", os.sep)):
        target /= name_in_folder
    if blocker := next((parent for parent in target.parents if parent.is_file()), None):
        raise OptionError(f"{blocker} is a file, not a folder; name another --output")
    check_not_replaced(source, target)
    if target.is_file() and not overwrite:
        raise OptionError(f"{target} exists; name another --output, or pass --overwrite")
    return target


@contextmanager
def open_output(target: Path | None) -> Iterator[TextIO]:
    """A UTF-8 stream with newlines untranslated. A file is replaced only if the block succeeds."""
    if target is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
    else:
        with atomic_text(target) as stream:
            yield stream
