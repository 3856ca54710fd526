"""A run's paragraphs: read, filtered, counted and fingerprinted before any model is built."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.corpus import corpus_name, is_data_set_name, load_corpus
from pairwise_plugins.data.reading import ReadingOptions
from pairwise_plugins.errors import InputError
from pairwise_plugins.training.config import TrainingConfig


@dataclass(frozen=True)
class Split:
    """All paragraphs of one split, and for each corpus in it a description for the log and the model card."""

    paragraphs: list[Paragraph]
    corpora: list[dict[str, Any]]


def load_split(config: TrainingConfig, split: str) -> Split:
    """Read "train" or "validation". Paragraphs under two sentences are left out and counted."""
    sources, limits = getattr(config, split), getattr(config, f"{split}_limit") or [None]
    options = {name: getattr(config, name) for name in ReadingOptions.__annotations__}
    if len(config.columns) == 1:  # A,B as the other commands take it
        options["columns"] = config.columns[0].split(",")
    paragraphs, corpora = [], []
    for source, limit in zip(sources, limits * len(sources) if len(limits) == 1 else limits, strict=True):
        located = source
        if config.data_dir is not None and isinstance(source, str | Path):
            inside = Path(config.data_dir).expanduser() / Path(source).expanduser()
            located = inside if inside.exists() or not is_data_set_name(source) else source
        read = load_corpus(located, split=split, limit=limit, format=config.format, **options)
        kept = [paragraph for paragraph in read if len(paragraph) > 1]
        if not kept:
            raise InputError(f"{corpus_name(located)} has no paragraph of two or more sentences")
        paragraphs += kept
        corpora.append(
            {
                "name": corpus_name(source),
                "paragraphs": len(kept),
                "left_out": len(read) - len(kept),
                "hash": fingerprint(kept),
            }
        )
    return Split(paragraphs, corpora)
