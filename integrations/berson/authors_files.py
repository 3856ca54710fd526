"""Reading the folder that the authors' code saves. Its pickled `training_args.bin` is never opened."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from pairwise_plugins.errors import CheckpointError, first_line
from pairwise_plugins.hosts.weights import read_tensors

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_OLD_ENDINGS = {"gamma": "weight", "beta": "bias"}
# Ranges and zeros that some releases of transformers store beside the weights.
_BUFFERS = {"bert.embeddings.position_ids", "bert.embeddings.token_type_ids"}
_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
# A size in BERT's config -> the weight and the axis that also tell it.
_SIZES = {
    "vocab_size": ("bert.embeddings.word_embeddings.weight", 0),
    "hidden_size": ("bert.embeddings.word_embeddings.weight", 1),
    "max_position_embeddings": ("bert.embeddings.position_embeddings.weight", 0),
    "type_vocab_size": ("bert.embeddings.token_type_embeddings.weight", 0),
    "intermediate_size": ("bert.encoder.layer.0.intermediate.dense.weight", 0),
}
_SETTINGS = (
    *("hidden_act", "hidden_dropout_prob", "attention_probs_dropout_prob"),
    *("layer_norm_eps", "initializer_range"),
)


def find_weights(folder: Path) -> Path:
    """The weights file in `folder`."""
    if not folder.is_dir():
        raise CheckpointError(f"{folder} is not a folder; name the one that holds pytorch_model.bin")
    for name in _WEIGHT_FILES:
        if (folder / name).is_file():
            return folder / name
    raise CheckpointError(f"{folder} has no {' or '.join(_WEIGHT_FILES)}; name a BERSON checkpoint's folder")


def read_weights(path: Path) -> dict[str, Tensor]:
    """Every weight in float32, without DataParallel's prefix and with today's names for the norms' parts."""
    weights = {}
    for stored, tensor in (read_tensors(path) if path.suffix == ".safetensors" else _unpickle(path)).items():
        owner, dot, ending = re.sub(r"^(module\.)+", "", stored).rpartition(".")
        name = owner + dot + _OLD_ENDINGS.get(ending, ending)
        if name in weights:
            raise CheckpointError(f"{path} has the surplus weight {stored}, a second {name}; remove one")
        if name not in _BUFFERS:
            weights[name] = tensor.float()
    return weights


def count_layers(weights: Mapping[str, Tensor], prefix: str) -> int:
    """How many layers are numbered after `prefix`. A stray weight or two do not make another."""
    found = [re.match(rf"{re.escape(prefix)}\.(\d\d?\d?)\.", name) for name in weights]
    numbers = [int(match[1]) for match in found if match]
    fullest = max(map(numbers.count, numbers), default=0)
    return 1 + max((number for number in numbers if 2 * numbers.count(number) > fullest), default=0)


def read_backbone_config(folder: Path, weights: Mapping[str, Tensor]) -> Any:
    """BERT's config. Sizes that the file leaves out are taken from the weights."""
    path = folder / "config.json"
    stated = _read_object(path)
    if "format_version" in stated:
        raise CheckpointError(f"{folder} is already a pairwise-plugins model; use it with --model")
    if stated.get("model_type", "bert") != "bert":
        raise CheckpointError(f"{path} describes {stated['model_type']!r}; only BERT backbones are imported")
    sizes: dict[str, Any] = {
        key: weights[name].shape[axis]
        for key, (name, axis) in _SIZES.items()
        if name in weights and weights[name].ndim == 2
    }
    sizes |= {"num_hidden_layers": count_layers(weights, "bert.encoder.layer"), "num_attention_heads": None}
    sizes |= {key: stated[key] for key in (*_SIZES, *sizes) if key in stated}
    for key, size in sizes.items():
        if type(size) is not int or size < 1:
            raise CheckpointError(f"{path}: {key} must be a whole number above 0, not {size!r}")
    try:
        return transformers.BertConfig(**sizes, **{key: stated[key] for key in _SETTINGS if key in stated})
    except Exception as error:  # the hub's library checks the types, with errors of its own
        raise CheckpointError(f"{path} is not a BERT config: {' '.join(str(error).split())}") from error


def read_tokenizer(folder: Path, vocabulary_size: int, lower_case: bool | None) -> Any:
    """The tokenizer of `vocab.txt`. Unless told, it lower-cases if its config or else its pieces say so."""
    path = folder / "vocab.txt"
    # Not splitlines: a piece may be a character that only Unicode counts as a line break.
    pieces = _read_text(path).removesuffix("\n").split("\n")
    if absent := [token for token in _SPECIAL_TOKENS if token not in pieces]:
        raise CheckpointError(
            f"{path} lacks {', '.join(absent)}; it must be BERT's vocabulary, a piece a line"
        )
    if lower_case is None:
        lower_case = _read_object(folder / "tokenizer_config.json", optional=True).get("do_lower_case")
    if lower_case is None:
        lower_case = not any(re.search("[A-Z]", piece) for piece in pieces if piece[:1] not in "[<")
    added = _read_object(folder / "added_tokens.json", optional=True)
    added = {token: number for token, number in added.items() if token not in pieces}
    if len(pieces) + len(added) > vocabulary_size:
        raise CheckpointError(
            f"{path} gives {len(pieces) + len(added)} tokens but the model has {vocabulary_size}; "
            "use the vocabulary that it was trained with"
        )
    tokenizer = transformers.BertTokenizer(
        vocab={piece: number for number, piece in enumerate(pieces)}, do_lower_case=bool(lower_case)
    )
    tokenizer.add_tokens(sorted(added, key=added.__getitem__))
    return tokenizer


def _unpickle(path: Path) -> Mapping[str, Tensor]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file can fail in the zip reader, the unpickler or torch
        raise CheckpointError(
            f"{path} is damaged or holds more than tensors ({type(error).__name__}); "
            "save the model's state_dict() alone"
        ) from error
    if not isinstance(content, Mapping) or not all(
        isinstance(name, str) and isinstance(tensor, Tensor) for name, tensor in content.items()
    ):
        raise CheckpointError(f"{path} does not map names to tensors; save the model's state_dict() alone")
    return content


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise CheckpointError(f"{path} is missing; copy it from the BERT that was fine-tuned") from None
    except (OSError, UnicodeError) as error:
        raise CheckpointError(f"cannot read {path}: {first_line(error)}") from error


def _read_object(path: Path, *, optional: bool = False) -> dict[str, Any]:
    if optional and not path.exists():
        return {}
    text = _read_text(path)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CheckpointError(f"{path} is damaged: {first_line(error)}") from error
    if not isinstance(content, dict):
        raise CheckpointError(f"{path} is damaged: expected a JSON object")
    return content
