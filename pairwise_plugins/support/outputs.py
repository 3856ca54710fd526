"""The files that commands write: never in place of an input, and whole or not at all."""

import gzip
import io
import json
import os
import signal
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from pathlib import Path
from threading import current_thread, main_thread
from typing import TextIO

from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import StrPath, atomic_text, visible_entries


def check_outputs(
    outputs: Mapping[str, StrPath | None], inputs: Iterable[StrPath], *, overwrite: bool = False
) -> None:
    """Refuse output files, given by flag, that would replace each other, an input or a file of another kind.

    An input is a file, `-`, or a folder with all that it holds. `overwrite` never allows replacing one.
    """
    paths = {flag: Path(name).expanduser() for flag, name in outputs.items() if name is not None}
    existing = {flag: path for flag, path in paths.items() if path.is_file()}
    read = _files_in(inputs) if existing else {}
    for flag, path in paths.items():
        if str(outputs[flag]) in ("-", ""):
            raise OptionError(f"{flag} needs a file's name, and cannot go to standard output")
        if blocker := next((parent for parent in path.parents if parent.is_file()), None):
            raise OptionError(f"{blocker} is a file, not a folder; name another {flag}")
    for flag, path in existing.items():
        if _files_in([path]).keys() & read.keys():
            raise OptionError(f"{flag} would replace the input {path}; name another file")
        # In `pairwise order --report story.txt`, the file was meant to be read.
        if flag == "--report" and not {".html", ".htm"} & set(Path(path.name.lower()).suffixes):
            raise OptionError(f"--report would replace {path}, which is not a page; name a file FILE.html")
        if flag == "--predictions" and not overwrite and not _holds_our_predictions(path):
            raise OptionError(
                f"--predictions names a file to write, and would replace {path}, which pairwise evaluate "
                "did not write; name another file, or pass --overwrite"
            )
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


def check_folder_outputs(folder: StrPath, names: Iterable[str], inputs: Iterable[StrPath]) -> None:
    """Refuse to replace the files and subfolders of `folder` with these `names` if one holds an input."""
    replaced = _files_in(Path(folder, name) for name in names)
    if replaced and (both := replaced.keys() & _files_in(inputs).keys()):
        raise OptionError(
            f"--output would replace the input {replaced[min(both)]}; name another output folder"
        )


@contextmanager
def keeping_modes(folder: StrPath, names: Iterable[str]) -> Iterator[None]:
    """For a block that deletes these entries of `folder` and writes them anew: files get their modes back."""
    modes = {path: status.st_mode for path, status in _walk(Path(folder, name) for name in names)}
    try:
        yield
    finally:
        for path, mode in modes.items():
            with suppress(OSError):  # it was not written again
                path.chmod(mode)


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


def _files_in(sources: Iterable[StrPath]) -> dict[tuple[int, int], Path]:
    """The files at or below `sources` by device and inode, so that no link or spelling hides one."""
    return {(status.st_dev, status.st_ino): path for path, status in _walk(sources)}


def _walk(sources: Iterable[StrPath]) -> Iterator[tuple[Path, os.stat_result]]:
    for source in filter(None, sources):
        top = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser fails on an unknown ~user)
        below = (Path(at, name) for at, _, names in os.walk(top, followlinks=True) for name in names)
        for path in (top, *below):
            with suppress(OSError, ValueError):  # the reader reports a missing file
                status = os.fstat(sys.stdin.fileno()) if source == "-" else path.stat()
                if stat.S_ISREG(status.st_mode):
                    yield path, status


def _holds_our_predictions(path: Path) -> bool:
    """Whether every line is a record of `evaluate --predictions`. An empty file has nothing to lose."""
    unreadable = suppress(OSError, EOFError, ValueError, TypeError, RecursionError, zlib.error)
    with unreadable, gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
        records = map(json.loads, filter(bytes.strip, lines))
        return all({"indices", "metrics", "format_version"} <= set(record) for record in records)
    return False
