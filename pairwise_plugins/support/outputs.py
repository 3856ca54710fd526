"""The files that commands write: never in place of an input, and whole or not at all."""

import io
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from pathlib import Path
from threading import current_thread, main_thread
from typing import TextIO

from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import StrPath, atomic_text, visible_entries


def check_outputs(outputs: Mapping[str, StrPath | None], inputs: Iterable[StrPath]) -> None:
    """Refuse output files, given by flag, that would replace each other or one of `inputs`."""
    paths = {flag: Path(name).expanduser() for flag, name in outputs.items() if name is not None}
    sources = list(inputs)
    for flag, path in paths.items():
        if outputs[flag] in ("-", ""):
            raise OptionError(f"{flag} needs a file's name, since the results go to standard output")
        if blocker := next((parent for parent in path.parents if parent.is_file()), None):
            raise OptionError(f"{blocker} is a file, not a folder; name another {flag}")
        if path.is_file() and any(_is_same_file(path, source) for source in sources):
            raise OptionError(f"{flag} would replace the input, {path}; name another file")
        # In `pairwise order --report story.txt`, the file was meant to be read.
        is_page = {".html", ".htm"} & set(Path(path.name.lower()).suffixes)
        if flag == "--report" and path.is_file() and not is_page:
            raise OptionError(f"--report would replace {path}, which is not a page; name a file FILE.html")
    for (flag, path), (other_flag, other) in combinations(paths.items(), 2):
        if path.resolve() == other.resolve() and not path.is_char_device():
            raise OptionError(f"{flag} and {other_flag} name the same file")


def output_file(output: str, name_in_folder: str, *, inputs: Iterable[StrPath], overwrite: bool) -> StrPath:
    """The checked file that `--output` names, itself or as a folder; or `-`, for standard output."""
    if output == "-":
        return output
    if not output:
        raise OptionError("--output is empty; name a file, a folder, or - for standard output")
    target = Path(output).expanduser()
    if target.is_dir() or output.endswith(("/", os.sep)):
        target /= name_in_folder
    check_outputs({"--output": target}, inputs)
    if target.is_file() and not overwrite:
        raise OptionError(f"{target} exists; name another --output, or pass --overwrite")
    return target


def check_empty_folder(folder: Path, content: str, *, overwrite: bool) -> None:
    """Refuse to write `content` into a folder that holds anything, unless asked to."""
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"{folder} is a file; name a folder for {content}")
    if not overwrite and visible_entries(folder):
        raise OptionError(f"{folder} is not empty; name another folder, or pass --overwrite")


@contextmanager
def open_output(target: StrPath) -> Iterator[TextIO]:
    """A UTF-8 stream that replaces the file `target` if the block succeeds. `-` is standard output."""
    if target == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        return
    with ExitStack() as stack:
        # Schedulers and launchers end a run with SIGTERM, which by default would leave the partial file.
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL and current_thread() is main_thread():
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        yield stack.enter_context(atomic_text(Path(target).expanduser()))


def open_outputs(stack: ExitStack, targets: Iterable[StrPath | None]) -> list[TextIO | None]:
    """`open_output` for each target that is not None, until `stack` closes."""
    return [None if target is None else stack.enter_context(open_output(target)) for target in targets]


def _is_same_file(path: Path, source: StrPath) -> bool:
    with suppress(OSError, ValueError):  # the reader reports a missing file
        read = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat()
        return os.path.samestat(read, path.stat())
    return False
