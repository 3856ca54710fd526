"""The smoke scale's inputs, made offline: corpora that a tiny model can learn, and tiny backbones."""

import json
import random
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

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
                    cues = [
                        word if rng.random() < 0.85 else "then" for word in _ORDINALS[: rng.randint(3, 5)]
                    ]
                    sentences = [" ".join([cue, *rng.choices(_FILLERS, k=2)]) for cue in cues]
                    stream.write(json.dumps({"sentences": sentences}) + "\n")


def make_backbones(folder: Path) -> None:
    """Save the tiny backbones that are missing: one layer of random weights each."""
    for name, architecture in TINY_BACKBONES.items():
        if not (folder / name).exists():
            with staging_folder(folder) as staging:
                _save_backbone(staging / name, architecture)
                (staging / name).rename(folder / name)


def _save_backbone(folder: Path, architecture: str) -> None:
    import torch
    import transformers

    from pairwise_plugins.backbones.loading import quiet_transformers

    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "then",
        *_ORDINALS,
        *_FILLERS,
        *string.punctuation,
    ]
    sizes: dict[str, Any] = {"embedding_size": 16} if architecture == "albert" else {}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(pieces),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.2,  # at the usual 0.02, so small a model barely tells its inputs apart
        **sizes,
    )
    with torch.random.fork_rng(devices=[]), quiet_transformers():
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        vocabulary = {piece: index for index, piece in enumerate(pieces)}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
