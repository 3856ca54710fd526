"""Backbones of a few thousand random weights, built offline."""

import string
from collections.abc import Iterable
from pathlib import Path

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
    letters = [*_CHARACTERS, *string.punctuation, *(f"##{letter}" for letter in _CHARACTERS)]
    sizes = {"num_hidden_layers": 2, "max_position_embeddings": max_length}
    sizes |= {"embedding_size": 8} if architecture == "albert" else {}
    save_random_backbone(folder, architecture, [*letters, *words], hidden_size, seed, **sizes)
    return str(Path(folder))


def save_random_backbone(
    folder: StrPath, architecture: str, pieces: Iterable[str], hidden_size: int, seed: int = 0, **sizes: int
) -> None:
    """Save a model of these `sizes`, with a WordPiece tokenizer of `pieces`."""
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys([*_SPECIAL, *pieces]))}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(vocabulary),
        hidden_size=hidden_size,
        num_attention_heads=2,
        intermediate_size=2 * hidden_size,
        # At the usual 0.02, so small a model gives nearly the same output for every input.
        initializer_range=0.2,
        **sizes,
    )
    with torch.random.fork_rng(devices=[]), quiet_transformers():
        torch.manual_seed(seed)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
