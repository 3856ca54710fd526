"""From corpora to the files on which the authors' code trains and tests."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pairwise_plugins.data import Paragraph
from pairwise_plugins.inputs import files_read
from pairwise_plugins.integrations.btsort.corpora import read_corpus
from pairwise_plugins.integrations.btsort.pairs import Row, as_documents, training_rows
from pairwise_plugins.integrations.btsort.tsv import write_rows
from pairwise_plugins.support.files import StrPath, publish, staging_folder
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.outputs import check_inputs_kept, check_output_folder

#: The authors' name for each split.
SPLITS = {"train": "train", "validation": "dev", "test": "test"}


def prepare(
    sources: Mapping[str, StrPath],
    output: StrPath,
    *,
    seed: int = 0,
    limit: int | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> list[Path]:
    """Write the authors' pair file for each corpus, all or none, and give their paths.

    Args:
        sources: Corpus files or hub data sets, under "train", "validation" or "test".
        output: The folder to write.
        seed: Of the directions of the test pairs.
        limit: Use each corpus's first paragraphs.
        overwrite: Whether `output` may be a folder that is not empty.
        reading: As for `read_paragraphs`.
    """
    for split in sources:
        check_choice("a split", split, SPLITS)
    folder = Path(output).expanduser()
    targets = {split: folder / f"{SPLITS[split]}.tsv" for split in sources}
    check_inputs_kept(folder, [target.name for target in targets.values()], files_read(sources.values()))
    corpora = {split: read_corpus(source, split, limit=limit, **reading) for split, source in sources.items()}
    check_output_folder(folder, overwrite=overwrite)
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
