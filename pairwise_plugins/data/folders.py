"""The files of a folder, and which of them belong to a split."""

import re
from pathlib import Path

from pairwise_plugins.data.records import Reading, excerpt
from pairwise_plugins.errors import InputError

_SPLIT_NAMES = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test", "testing", "eval", "evaluation"),
}
_NOT_DATA = re.compile(r"(readme|licen[cs]e)(\.\w+)?|thumbs\.db|desktop\.ini|dataset_infos?\.json", re.I)


def _data_files(folder: Path) -> list[Path]:
    """The files at any depth, in name order, less hidden ones, Office's lock files and notes on the data."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not _NOT_DATA.fullmatch(path.name)
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
    ]


def split_files(folder: Path, split: str, reading: Reading, *, is_named: bool) -> list[Path]:
    """The files of `split`, or all of them if the folder has no splits. `is_named`: the user wrote it."""
    files = _data_files(folder)
    if not files:
        raise InputError(f"the folder {folder} has no files to read")
    splits = {name: found for name in _SPLIT_NAMES if (found := _named_for(name, files, folder))}
    # Among other files, one such as "the-train.txt" is a story.
    has_splits = len(splits) > 1 or files in splits.values()
    if not has_splits and not is_named:
        return files
    if found := _named_for(split, files, folder):
        if not is_named and (others := sorted(set(files).difference(found, *splits.values()))):
            reading.warn(
                f"read only the files named for the {split} split; {len(others)} belong to no split and "
                f"were left out, such as {excerpt(others[0].name)}"
            )
        return found
    if split == "train" and not splits:  # the name that `datasets` gives to data without splits
        return files
    raise InputError(f"{folder} has no {split!r} split; it has {', '.join(map(repr, splits)) or 'none'}")


def _named_for(split: str, files: list[Path], folder: Path) -> list[Path]:
    names = next((names for names in _SPLIT_NAMES.values() if split in names), (split.lower(),))
    word = re.compile(f"(?<![a-z])({'|'.join(map(re.escape, names))})(?![a-z])")
    return [path for path in files if word.search(str(path.relative_to(folder)).lower())]
