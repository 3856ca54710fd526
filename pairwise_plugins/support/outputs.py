"""Outputs: never in place of an input, over anything else only if asked, and whole or not at all."""

import io
import os
import signal
import stat
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from pathlib import Path
from threading import current_thread, main_thread
from typing import TextIO

from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import StrPath, atomic_text, visible_entries
from pairwise_plugins.support.spelling import spell

#: Every output is text, which the programs that open these files would refuse.
_NEVER_WRITTEN = (".doc", ".docx", ".odt", ".rtf", ".pdf", ".epub", ".ods", ".xlsx", ".parquet")
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")


def check_outputs(
    outputs: Mapping[str, StrPath | None],
    inputs: Iterable[StrPath],
    *,
    overwrite: bool = False,
    pages: Collection[str] = ("report",),
) -> None:
    """The rule for files, given by their parameters' names: one that is not empty needs `overwrite`.

    No output may replace another, or an input: a file, `-`, or a folder with all that it holds. None
    may be named for a format that it does not have. Those in `pages` are HTML.
    """
    paths = {name: Path(given).expanduser() for name, given in outputs.items() if given is not None}
    for name, path in paths.items():
        if str(outputs[name]) in ("-", ""):
            raise OptionError(f"{spell(name)} needs a file's name, and cannot go to standard output")
        if blocker := next((parent for parent in path.parents if parent.is_file()), None):
            raise OptionError(f"{blocker} is a file, not a folder; name another {spell(name)}")
    existing = {name: path for name, path in paths.items() if path.is_file()}
    read = _files_in(inputs) if existing else {}
    for name, path in existing.items():
        if _files_in([path]).keys() & read.keys():
            raise OptionError(f"{spell(name)} would replace the input {path}; name another file")
    for (name, path), (other_name, other) in combinations(paths.items(), 2):
        if path.resolve() == other.resolve() and not path.is_char_device():
            raise OptionError(f"{spell(name)} and {spell(other_name)} name the same file")
    for name, path in paths.items():
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in _NEVER_WRITTEN or (suffix in _PAGE_SUFFIXES and name not in pages):
            instead = "an .html file" if name in pages else "a text file, such as .md, .txt, .csv or .jsonl"
            raise OptionError(f"{spell(name)} cannot write a {suffix} file such as {path}; name {instead}")
    for name, path in existing.items():
        if not overwrite and path.stat().st_size > 0:
            raise OptionError(
                f"{path} exists; name another {spell(name)}, or pass {spell('overwrite', True)}"
            )


def check_output_folder(folder: Path, *, overwrite: bool) -> None:
    """The rule for folders: one that is not empty needs `overwrite`."""
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"{folder} is a file; name a folder")
    if not overwrite and visible_entries(folder):
        raise OptionError(f"{folder} is not empty; name another folder, or pass {spell('overwrite', True)}")


def check_inputs_kept(folder: StrPath, names: Iterable[str], inputs: Iterable[StrPath]) -> None:
    """Refuse to replace the files and subfolders of `folder` with these `names` if one holds an input."""
    replaced = _files_in(Path(folder, name) for name in names)
    if replaced and (both := replaced.keys() & _files_in(inputs).keys()):
        raise OptionError(
            f"{spell('output')} would replace the input {replaced[min(both)]}; name another output folder"
        )


def output_file(output: str, name_in_folder: str, *, inputs: Iterable[StrPath], overwrite: bool) -> StrPath:
    """The checked file that `output` names, itself or as a folder; or `-`, for standard output."""
    if output == "-":
        return output
    if not output:
        raise OptionError(f"{spell('output')} is empty; name a file, a folder, or - for standard output")
    target = Path(output).expanduser()
    if target.is_dir() or output.endswith(("/", os.sep)):
        target /= name_in_folder
    check_outputs({"output": target}, inputs, overwrite=overwrite)
    return target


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
