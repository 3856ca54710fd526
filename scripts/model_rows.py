"""The passages of a row of a pretrained model's card."""

from pathlib import Path
from typing import Any

from pairwise_plugins.data import Paragraph
from pairwise_plugins.training import TrainingConfig
from pairwise_plugins.training.corpora import load_split

Record = dict[str, Any]


def row_file(row: Record, split: str) -> str:
    """The row's file. The corpora in this repository, which name their `data_dir`, are not compressed."""
    return f"{row['corpus']}/{split}.jsonl" if "data_dir" in row else f"{row['corpus']}/{split}.jsonl.gz"


def row_paragraphs(row: Record, corpora: Path, split: str) -> list[Paragraph]:
    """The first passages of the row's `split`, or the examples derived from them."""
    settings: Record = {key: row[key] for key in ("weight", "derive", "languages", "data_dir") if key in row}
    table = {"corpus": row_file(row, split), **settings}
    config = TrainingConfig(train=[table], train_limit=row[split], data_dir=corpora, output="unused")
    return load_split(config, "train").paragraphs
