"""A run's paragraphs: read, filtered, counted and fingerprinted before any model is built."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.additions import title_of, with_unrelated
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.corpus import corpus_name, load_corpus
from pairwise_plugins.data.data_sets import is_data_set_name
from pairwise_plugins.data.derived import DERIVATIONS
from pairwise_plugins.data.records import ReadingOptions
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.metrics import MAIN_METRICS
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.mixture import CorpusEntry, corpus_entry

# A title is optional, so a model must learn to do without one too. A paragraph's own context is always shown.
_TITLE_SHARE = 0.5


@dataclass(frozen=True)
class _Part:
    entry: CorpusEntry
    texts: list[Paragraph]
    unrelated_share: float

    def draw(self, epoch: int, seed: list[int]) -> list[Paragraph]:
        """One epoch's examples. Texts are drawn without replacement across epochs, and derived anew."""
        size = len(self.texts)
        count = max(round(self.entry.weight * size), 1)
        first, skipped = divmod(epoch * count, size)
        passes = range(first, first + (skipped + count) // size + 1)
        turns = np.concatenate([np.random.default_rng([*seed, 0, at]).permutation(size) for at in passes])
        texts = [self.texts[index] for index in np.sort(turns[skipped : skipped + count])]
        examples, rng = texts, np.random.default_rng([*seed, 1, epoch])
        if self.entry.derive is not None:
            derive = DERIVATIONS[self.entry.derive]
            examples = [replace(derive(text, rng), context=text.context) for text in texts]
        if self.entry.context is not None:
            examples = [
                replace(example, context=title_of(text, self.entry.context))
                if rng.random() < _TITLE_SHARE
                else example
                for example, text in zip(examples, texts, strict=True)
            ]
        if self.unrelated_share:
            examples = [with_unrelated(example, examples, self.unrelated_share, rng) for example in examples]
        return examples


@dataclass(frozen=True)
class Split:
    """The corpora of one split, and for each a description for the log and the model card."""

    parts: list[_Part]
    corpora: list[dict[str, Any]]

    def draw(self, epoch: int, seed: int) -> list[Paragraph]:
        """One epoch's paragraphs, corpus by corpus. Every epoch has as many."""
        return [text for at, part in enumerate(self.parts) for text in part.draw(epoch, [seed, 2, at])]

    @property
    def context_count(self) -> int:
        """How many of the texts have a context of their own. A document's heading does not count."""
        return sum(1 for part in self.parts for text in part.texts if text.explicit_context)

    def context_hash(self) -> str:
        """A fingerprint of the texts' own contexts, which the corpora's hashes leave out."""
        contexts = [text.context for part in self.parts for text in part.texts]
        return hashlib.sha256(json.dumps(contexts).encode()).hexdigest()[:12]

    @cached_property
    def paragraphs(self) -> list[Paragraph]:
        """One fixed draw, the same in every run: all the paragraphs, if no corpus is weighted or derived."""
        return self.draw(0, 0)


def load_split(config: TrainingConfig, split: str) -> Split:
    """Read "train" or "validation". Paragraphs with too few sentences are left out and counted."""
    sources, limits = getattr(config, split), getattr(config, f"{split}_limit") or [None]
    if len(limits) == 1:
        limits = limits * len(sources)
    options = {name: getattr(config, name) for name in (*ReadingOptions.__annotations__, "context_column")}
    if len(config.columns) == 1:  # A,B as the other commands take it
        options["columns"] = config.columns[0].split(",")
    parts, corpora = [], []
    for given, limit in zip(sources, limits, strict=True):
        entry = corpus_entry(given)
        located = source = entry.corpus
        data_dir = entry.data_dir or config.data_dir
        if data_dir is not None and isinstance(source, str | Path):
            inside = Path(data_dir).expanduser() / Path(source).expanduser()
            located = inside if inside.exists() or not is_data_set_name(source) else source
        read = load_corpus(
            located, split=split, limit=None if entry.languages else limit, format=config.format, **options
        )
        if entry.languages:
            wanted = (text for text in read if text.annotations.get("language") in entry.languages)
            read = list(islice(wanted, limit))
        fewest = DERIVATIONS[entry.derive].fewest if entry.derive else 2
        kept = [paragraph for paragraph in read if len(paragraph) >= fewest]
        if not kept:
            among = f' whose "language" is {" or ".join(entry.languages)}' if entry.languages else ""
            count = "two" if fewest == 2 else fewest
            raise InputError(f"{corpus_name(located)} has no paragraph of {count} or more sentences{among}")
        if entry.context and not any(title_of(paragraph, entry.context) for paragraph in kept):
            raise InputError(
                f'{corpus_name(located)} has no text in a field "{entry.context}" to use as context'
            )
        if config.stated_context_length == 0:
            kept = [replace(paragraph, context=None) for paragraph in kept]
        parts.append(_Part(entry, kept, (config.unrelated_share or 0) if split == "train" else 0))
        corpora.append(
            {
                "name": corpus_name(source),
                "paragraphs": len(kept),
                "left_out": len(read) - len(kept),
                "hash": fingerprint(kept),
                **entry.settings(),
            }
        )
    return Split(parts, corpora)


def history_entry(
    config: TrainingConfig, training: Split, validation: Split, report: dict[str, Any] | None, **facts: Any
) -> dict[str, Any]:
    """A run as the checkpoint's `history` records it."""
    corpora = {"train": training.corpora, "validation": validation.corpora}
    scores = {name: report[name] for name in (*MAIN_METRICS, "signature")} if report else None
    licence = {"license": config.license} if config.license else {}
    return {"notes": config.notes, **licence, **corpora, **facts, "validation_scores": scores}
