"""Backbones of a few thousand random weights, built offline."""

import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers

from pairwise_plugins.backbones.loading import quiet_transformers
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_CHARACTERS = string.ascii_lowercase + string.digits


def tiny_backbone(
    folder: StrPath,
    architecture: str = "bert",
    *,
    words: Iterable[str] = (),
    hidden_size: int = 16,
    max_length: int = 128,
    seed: int = 0,
) -> str:
    """Save a two-layer "bert" or "albert" in `folder`, and return that as a name for `backbone=`.

    Its tokenizer knows `words`, and spells any other word out letter by letter.
    """
    check_choice("architecture", architecture, ("bert", "albert"))
    pieces = [
        *_SPECIAL,
        *_CHARACTERS,
        *string.punctuation,
        *(f"##{letter}" for letter in _CHARACTERS),
        *words,
    ]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    sizes: dict[str, Any] = {"embedding_size": 8} if architecture == "albert" else {}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(vocabulary),
        hidden_size=hidden_size,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=2 * hidden_size,
        max_position_embeddings=max_length,
        # At the usual 0.02, so small a model gives nearly the same output for every input.
        initializer_range=0.2,
        **sizes,
    )
    with torch.random.fork_rng(devices=[]), quiet_transformers():
        torch.manual_seed(seed)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(Path(folder))
