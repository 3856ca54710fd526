"""Rows from the `datasets` library, or from any collection in memory."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pairwise_plugins.data.layouts import from_rows
from pairwise_plugins.data.records import Reading, Records
from pairwise_plugins.errors import InputError, first_line, import_extra
from pairwise_plugins.support.files import StrPath

_FILE_SUFFIXES = {".jsonl", ".ndjson", ".json", ".txt", ".gz", ".csv", ".tsv", ".conllu", ".lower"}
#: `save_to_disk` leaves one of these.
_SAVED = ("state.json", "dataset_dict.json")


def is_data_set_name(source: StrPath) -> bool:
    """Whether `source` is a folder, or something like a hub id that is not a file."""
    if Path(source).expanduser().is_file():
        return False
    path = Path(str(source).partition(":")[0])
    if Path(source).expanduser().is_dir() or path.expanduser().is_dir():
        return True
    if not isinstance(source, str) or Path(source).exists() or path.suffix.lower() in _FILE_SUFFIXES:
        return False
    # Inside a folder that exists, it is a mistyped file, whose name is none of the hub's business.
    return len(path.parts) == 2 and source[0] not in "./~" and not path.parent.is_dir()


def name_and_parts(source: StrPath) -> tuple[str, list[str]]:
    """`name[:config][:split]`, taken apart."""
    name, *parts = [str(source)] if Path(source).expanduser().is_dir() else str(source).split(":", 2)
    return str(Path(name).expanduser()) if name.startswith("~") else name, parts


def data_set_records(source: StrPath, split: str, reading: Reading) -> Records:
    """The records of a data set in a folder or on the hub. `split` counts if `source` names none."""
    name, parts = name_and_parts(source)
    split = parts[-1] if parts else split
    datasets = import_extra("datasets", f"{source} is not a file, and reading it as a data set")
    try:
        if any((Path(name) / marker).is_file() for marker in _SAVED):
            rows = datasets.load_from_disk(name)
        else:
            rows = datasets.load_dataset(name, parts[0] if len(parts) == 2 else None, split=split)
    except Exception as error:  # datasets passes on the errors of its HTTP and Arrow libraries
        raise InputError(f"{source} is not a file, and as a data set it gave: {first_line(error)}") from error
    yield from memory_records(rows, split, reading)


def memory_records(rows: Iterable[Any], split: str, reading: Reading) -> Records:
    """The records of a `Dataset`, of one split of a `DatasetDict`, or of any other paragraphs or rows."""
    if isinstance(rows, Mapping):
        if split not in rows:
            raise InputError(f"{reading.name} has no {split!r} split; it has {', '.join(map(repr, rows))}")
        rows = rows[split]
    if isinstance(rows, bytes) or not isinstance(rows, Iterable):
        raise InputError(f"expected a path or a collection of paragraphs, not {reading.name}")
    reading.unit = "row"
    yield from from_rows(enumerate(rows), reading)
