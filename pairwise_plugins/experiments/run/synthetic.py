"""The smoke scale's inputs, made offline: corpora that a tiny model can learn, and tiny backbones."""

import json
import random
import string
from collections.abc import Iterable
from pathlib import Path

from pairwise_plugins.support.files import atomic_text, staging_folder

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_FILLERS = ("rain", "fell", "birds", "sang", "we", "left", "home", "today", "quietly", "again")
_SIZES = {"train": 96, "validation": 12, "test": 24}
#: The names that a config's `backbones` may give for a tiny backbone, and its architecture.
TINY_BACKBONES = {"tiny-bert": "bert", "tiny-albert": "albert"}


def make_corpora(folder: Path, corpora: Iterable[str]) -> None:
    """Write the splits that are missing. Most sentences hold the ordinal of their place."""
    for corpus in corpora:
        for split, size in _SIZES.items():
            path, rng = folder / corpus / f"{split}.jsonl.gz", random.Random(f"{corpus} {split}")
            if path.exists():
                continue
            with atomic_text(path) as stream:
                for _ in range(size):
                    ordinals = _ORDINALS[: rng.randint(3, 5)]
                    cues = [word if rng.random() < 0.85 else "then" for word in ordinals]
                    sentences = [" ".join([cue, *rng.choices(_FILLERS, k=2)]) for cue in cues]
                    stream.write(json.dumps({"sentences": sentences}) + "\n")


def make_backbones(folder: Path) -> None:
    """Save the tiny backbones that are missing: one layer of random weights each."""
    for name, architecture in TINY_BACKBONES.items():
        if not (folder / name).exists():
            from pairwise_plugins.backbones.tiny import save_random_backbone

            pieces = ["then", *_ORDINALS, *_FILLERS, *string.punctuation]
            sizes = {"num_hidden_layers": 1} | ({"embedding_size": 16} if architecture == "albert" else {})
            with staging_folder(folder) as staging:
                save_random_backbone(staging / name, architecture, pieces, hidden_size=16, **sizes)
                (staging / name).rename(folder / name)
