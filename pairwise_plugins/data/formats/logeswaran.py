"""Logeswaran's folders: lists of names in `split/`, and a file for each paragraph in `txt_tokenized/`."""

from contextlib import closing
from itertools import islice
from pathlib import Path

from pairwise_plugins.data.lines import Line, Lines, checked, line_fault, non_blank, read_lines, whole_lines
from pairwise_plugins.data.records import Reading, Records, excerpt, to_records
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph

_LISTS, _TEXTS = "split", "txt_tokenized"
#: Each split's list, and its name in the NIPS corpus.
_LIST_NAMES = {
    "train": ("train", "2013le_papers"),
    "validation": ("valid", "2014_papers"),
    "test": ("test", "2015_papers"),
}


def is_corpus_folder(path: Path) -> bool:
    """Whether `path` has Logeswaran's layout."""
    return (path / _LISTS).is_dir() and (path / _TEXTS).is_dir()


def detect(head: list[Line], reading: Reading) -> bool:
    """Whether the file is one of the lists in such a folder."""
    folder = Path(reading.name).expanduser().absolute().parent
    return folder.name == _LISTS and is_corpus_folder(folder.parent)


def split_list(folder: Path, split: str) -> Path:
    """The list of one split."""
    names = _LIST_NAMES.get(split, (split,))
    for name in (*names, *(name + ".txt" for name in names)):
        if (folder / _LISTS / name).is_file():
            return folder / _LISTS / name
    raise InputError(f"{folder / _LISTS} has no list for the {split} split: {' or '.join(names)}")


def read(lines: Lines, reading: Reading) -> Records:
    """The paragraphs that a list names."""
    if not detect([], reading):
        raise InputError(f"{reading.name} is not a list in {_LISTS}/ with a folder {_TEXTS}/ beside that")
    texts = Path(reading.name).expanduser().absolute().parent.parent / _TEXTS
    names = ((line[0], line) for line in non_blank(lines))
    return to_records(names, lambda line: _paragraph(checked(line).strip(), texts, reading))


def _paragraph(name: str, texts: Path, reading: Reading) -> Paragraph:
    if Path(name).name != name or len(name) > 200:
        raise InputError(f"{excerpt(name)} is not the name of a file in {_TEXTS}")
    path = next((path for path in (texts / name, texts / f"a{name}.txt") if path.is_file()), None)
    if path is None:
        raise InputError(f"{texts} has neither {name} nor a{name}.txt")
    inner = Reading(str(path), reading.encoding, quiet=reading.quiet)
    with closing(read_lines(path, inner)) as pieces:
        found = list(islice(non_blank(whole_lines(pieces)), MAX_SENTENCES + 1))
    for fault in filter(None, map(line_fault, found)):
        raise inner.error(fault.line, fault)
    return Paragraph(tuple(text for _, text in found), name)
