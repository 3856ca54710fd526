"""Rows from the `datasets` library, or from any collection in memory."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from pairwise_plugins.data.records import Reading, Records
from pairwise_plugins.data.rows.layouts import from_rows
from pairwise_plugins.errors import InputError, first_line, import_extra
from pairwise_plugins.support.files import StrPath

_FILE_SUFFIX = re.compile(r"\.(jsonl|ndjson|json|txt|gz|csv|tsv|conllu|lower|md|parquet|xlsx)", re.I)
#: `save_to_disk` leaves one of these.
_SAVED = ("state.json", "dataset_dict.json")


def is_data_set_name(source: StrPath) -> bool:
    """Whether `source` is a folder, or something like a hub id that is not a file."""
    if Path(source).expanduser().is_file():
        return False
    path = Path(name_and_parts(source)[0])
    if path.is_dir():
        return True
    if not isinstance(source, str) or Path(source).exists() or _FILE_SUFFIX.fullmatch(path.suffix):
        return False
    # Inside a folder that exists, it is a mistyped file, whose name should not be sent to the hub.
    return len(path.parts) == 2 and source[0] not in "./~" and not path.parent.is_dir()


def name_and_parts(source: StrPath) -> tuple[str, list[str]]:
    """`name[:config][:split]`, taken apart."""
    # A colon before a slash belongs to a path (C:\data), and one in brackets to a slice (train[:100]).
    pieces = re.split(r":(?!.*[/\\]|[^\[]*\])", str(source), maxsplit=2)
    name, *parts = [str(source)] if Path(source).expanduser().is_dir() else pieces
    return str(Path(name).expanduser()) if name.startswith("~") else name, parts


def sliced_split(split: str) -> tuple[str, slice]:
    """`train[:100]` as a name and a slice. Any other form is left whole, for `datasets`."""
    if found := re.fullmatch(r"([\w.-]+)\[([0-9]{0,15}):([0-9]{0,15})\]", split):
        return found[1], slice(int(found[2] or 0), int(found[3]) if found[3] else None)
    return split, slice(0, None)


def needs_datasets(folder: Path, parts: list[str]) -> bool:
    """Whether only the `datasets` library can read a folder, or these parts of `folder:config:split`."""
    card = folder / "README.md"
    return (
        any((folder / marker).is_file() for marker in _SAVED)
        or any(folder.rglob("*.arrow"))
        or (card.is_file() and re.search(rb"(?m)^configs:", card.read_bytes()) is not None)
        or len(parts) == 2
        or any(not re.fullmatch(r"[\w.-]+", sliced_split(split)[0]) for split in parts)
    )


def data_set_records(source: StrPath, split: str, reading: Reading) -> Records:
    """The records of a data set in a folder or on the hub. `split` counts if `source` names none."""
    name, parts = name_and_parts(source)
    split = parts[-1] if parts else split
    datasets = import_extra("datasets", f"{source} is not a file, and reading it as a data set")
    is_saved = any((Path(name) / marker).is_file() for marker in _SAVED)
    try:
        if is_saved:
            rows = datasets.load_from_disk(name)
        else:
            rows = datasets.load_dataset(name, parts[0] if len(parts) == 2 else None, split=split)
    except Exception as error:  # datasets passes on the errors of its HTTP and Arrow libraries
        raise InputError(f"{source} is not a file, and as a data set it gave: {first_line(error)}") from error
    if is_saved:
        split, part = sliced_split(split)
        if parts and not isinstance(rows, Mapping) and split != str(rows.split):
            raise InputError(f"{name} holds one data set, not a {split!r} split; name the folder alone")
        rows = islice(_split_of(rows, split, reading), part.start, part.stop)
    yield from memory_records(rows, split, reading)


def memory_records(rows: Iterable[Any], split: str, reading: Reading) -> Records:
    """The records of a `Dataset`, of one split of a `DatasetDict`, or of any other paragraphs or rows."""
    rows = _split_of(rows, split, reading)
    if isinstance(rows, bytes) or not isinstance(rows, Iterable):
        raise InputError(f"expected a path or a collection of paragraphs, not {reading.name}")
    yield from from_rows(enumerate(rows), reading)


def _split_of(rows: Any, split: str, reading: Reading) -> Any:
    if isinstance(rows, Mapping) and split not in rows:
        raise InputError(f"{reading.name} has no {split!r} split; it has {', '.join(map(repr, rows))}")
    return rows[split] if isinstance(rows, Mapping) else rows
