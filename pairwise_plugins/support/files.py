"""Writing files so that a reader, or a crash, finds either the old content or the whole new one."""

import gzip
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

StrPath = str | os.PathLike[str]
STAGING_PREFIX = ".partial-"
CACHE_VARIABLE = "PAIRWISE_CACHE"
_CACHE_NAME = "pairwise-plugins"


def cache_folder() -> Path:
    """`PAIRWISE_CACHE`, or this library's part of the user's cache folder."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).expanduser()
    # platformdirs ignores this variable on Windows, and anywhere if it is relative or starts with ~.
    if base := os.environ.get("XDG_CACHE_HOME"):
        return Path(base).expanduser() / _CACHE_NAME
    import platformdirs

    # Without these two options, Windows gets further levels of folders.
    return platformdirs.user_cache_path(_CACHE_NAME, appauthor=False, opinion=False)


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A scratch folder inside `parent`, so that moving a file out of it is a rename."""
    folder = parent / f"{STAGING_PREFIX}{uuid.uuid4().hex[:12]}"
    # The file to be replaced may be private. On Windows, the folder's mode would stay with its files.
    folder.mkdir(0o700 if os.name == "posix" else 0o777, parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(moves: list[tuple[Path, Path]]) -> None:
    """Rename finished files into place, in order, once all are on disk. A replaced file keeps its mode."""
    for staged, target in moves:
        with staged.open("rb+") as stream:
            os.fsync(stream.fileno())
        with suppress(OSError):  # there is no old file, or the file system has no modes
            shutil.copymode(target, staged)
    for staged, target in moves:
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """A path to write to, which replaces `path` if the block ends without an error."""
    target = Path(path).resolve()
    with staging_folder(target.parent) as folder:
        yield folder / target.name
        publish([(folder / target.name, target)])


@contextmanager
def atomic_text(path: StrPath) -> Iterator[TextIO]:
    """A UTF-8 stream that replaces `path` if the block ends without an error.

    Newlines are not translated, and a name that ends in .gz is gzipped.
    """
    if Path(path).exists() and not Path(path).is_file():
        # A device or a pipe must be written to, not replaced; a folder fails here, before any work.
        with Path(path).open("w", encoding="utf-8", newline="") as stream:
            yield stream
    else:
        opener: Any = gzip.open if Path(path).suffix == ".gz" else open
        with atomic_path(path) as staged, opener(staged, "wt", encoding="utf-8", newline="") as stream:
            yield stream


def visible_entries(folder: Path) -> list[Path]:
    """What `folder` holds, leaving out the remains of interrupted writes."""
    if not folder.exists():
        return []
    return [entry for entry in folder.iterdir() if not entry.name.startswith(STAGING_PREFIX)]
