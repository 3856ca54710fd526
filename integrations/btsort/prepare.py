"""From corpora to the files on which the authors' code trains and tests."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pairwise_plugins.data import Paragraph
from pairwise_plugins.integrations.btsort.pairs import Row, as_documents, training_rows
from pairwise_plugins.integrations.btsort.tsv import write_rows
from pairwise_plugins.support.files import publish, staging_folder
from pairwise_plugins.support.outputs import check_output_folder

#: The authors' name for each split.
SPLITS = {"train": "train", "validation": "dev", "test": "test"}


def prepare(
    corpora: Mapping[str, list[Paragraph]], folder: Path, *, seed: int = 0, overwrite: bool = False
) -> list[Path]:
    """Write a file for each split in `corpora`, all or none, and give their paths."""
    check_output_folder(folder, overwrite=overwrite)
    targets = {split: folder / f"{SPLITS[split]}.tsv" for split in corpora}
    with staging_folder(folder) as staging:
        for split, paragraphs in corpora.items():
            with (staging / targets[split].name).open("w", encoding="utf-8", newline="") as stream:
                write_rows(stream, _rows(paragraphs, split, seed))
        publish([(staging / target.name, target) for target in targets.values()])
    return list(targets.values())


def _rows(paragraphs: list[Paragraph], split: str, seed: int) -> Iterator[Row]:
    if split == "test":
        return (row for document in as_documents(paragraphs, seed) for row in document.rows())
    return training_rows(paragraphs, SPLITS[split])
