"""Reading a folder in which other code saved a model around a stock BERT. Only tensors are unpickled."""

import hashlib
import json
import logging
import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from pairwise_plugins.backbones.loading import Redirects, quiet_transformers, redirected
from pairwise_plugins.checkpoints.format import CHECKPOINT_ENTRIES
from pairwise_plugins.checkpoints.writing import check_model_folder
from pairwise_plugins.encoders import PairEncoder
from pairwise_plugins.errors import CheckpointError, first_line
from pairwise_plugins.hosts.weights import check_tensors, read_tensors
from pairwise_plugins.inputs import pretrained_files
from pairwise_plugins.registry import create_encoder
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.outputs import check_inputs_kept

logger = logging.getLogger(__name__)

VOCABULARY_FILES = ("tokenizer.json", "vocab.txt")
TOKENIZER_FILES = (*VOCABULARY_FILES, "tokenizer_config.json", "added_tokens.json")

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_OLD_ENDINGS = {"gamma": "weight", "beta": "bias"}
# Ranges and zeros that some releases of transformers store beside the weights.
_BUFFERS = {"bert.embeddings.position_ids", "bert.embeddings.token_type_ids"}
_BERT_ATTENTION = re.compile(r"bert\.encoder\.layer\.\d+\.attention\.self\.(query|key|value)\.")
_ONLY_BERT = "only BERT checkpoints can be imported"
_OTHER_BACKBONE = "use it in the code that trained it, or train that backbone with pairwise train"
_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
# A size in BERT's config -> the weight and the axis that also tell it.
_SIZES = {
    "vocab_size": ("bert.embeddings.word_embeddings.weight", 0),
    "hidden_size": ("bert.embeddings.word_embeddings.weight", 1),
    "max_position_embeddings": ("bert.embeddings.position_embeddings.weight", 0),
    "type_vocab_size": ("bert.embeddings.token_type_embeddings.weight", 0),
    "intermediate_size": ("bert.encoder.layer.0.intermediate.dense.weight", 0),
}
_DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout")
# Other keys, such as return_dict and torchscript, say how the other code called the model.
_SETTINGS = (*_DROPOUTS, "hidden_act", "layer_norm_eps", "initializer_range", "is_decoder")
_NAMES_SHOWN = 6


def check_target(folder: Path, target: Path, other_input: StrPath | None, *, overwrite: bool) -> None:
    """Refuse to write the converted model over its inputs, or over anything else without `overwrite`."""
    if target.resolve() == folder.resolve():
        raise CheckpointError(f"{target} is the checkpoint to import; name another output folder")
    check_inputs_kept(target, CHECKPOINT_ENTRIES, pretrained_files(folder, other_input))
    check_model_folder(target, overwrite=overwrite)


def read_checkpoint(folder: Path, remedy: str = _OTHER_BACKBONE) -> tuple[Path, dict[str, Tensor], Any]:
    """The weights file in `folder`, its weights, and BERT's config. `remedy` is for another backbone."""
    path, weights = find_weights(folder)
    return path, weights, _read_config(folder, weights, remedy)


def find_weights(folder: Path) -> tuple[Path, dict[str, Tensor]]:
    """The weights file in `folder`, and its weights."""
    if not folder.is_dir():
        raise CheckpointError(f"{folder} is not a folder; name the one that holds pytorch_model.bin")
    for path in (folder / name for name in _WEIGHT_FILES):
        if path.is_file():
            return path, _read_weights(path)
    raise CheckpointError(f"{folder} has no {' or '.join(_WEIGHT_FILES)}; name a checkpoint's own folder")


def _read_weights(path: Path) -> dict[str, Tensor]:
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
    most_weights = max(map(numbers.count, numbers), default=0)
    return 1 + max((number for number in numbers if 2 * numbers.count(number) > most_weights), default=0)


def _read_config(folder: Path, weights: Mapping[str, Tensor], remedy: str) -> Any:
    """BERT's config. Sizes that the file leaves out are taken from the weights."""
    path = folder / "config.json"
    stated = read_object(path)
    if "format_version" in stated:
        raise CheckpointError(f"{folder} is already a pairwise-plugins model; use it as it is")
    # Early releases of transformers wrote no model_type.
    if stated.get("model_type", "bert") != "bert":
        raise CheckpointError(f"{path} describes {stated['model_type']!r}, and {_ONLY_BERT}; {remedy}")
    # A model whose backbone was swapped still saves BERT's config.
    if any(name.startswith("bert.") for name in weights) and not any(map(_BERT_ATTENTION.match, weights)):
        raise CheckpointError(f"the backbone in {folder} is not a BERT, and {_ONLY_BERT}; {remedy}")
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
    for key in _DROPOUTS:
        if isinstance(rate := stated.get(key), int | float) and not 0 <= rate < 1:
            raise CheckpointError(f"{path}: {key} must be at least 0 and below 1, not {rate!r}")
    try:
        return transformers.BertConfig(**sizes, **{key: stated[key] for key in _SETTINGS if key in stated})
    except Exception as error:  # the hub's library checks the types, with errors of its own
        raise CheckpointError(f"{path} is not a BERT config: {' '.join(str(error).split())}") from error


def has_plain_vocabulary(folder: Path) -> bool:
    """Whether the tokenizer in `folder` is a `vocab.txt` that no other file claims for another model."""
    if not (folder / "vocab.txt").is_file() or (folder / "tokenizer.json").is_file():
        return False
    stated = read_object(folder / "config.json", optional=True)
    stated |= read_object(folder / "tokenizer_config.json", optional=True)
    known = (None, "BertTokenizer", "BertTokenizerFast")
    return stated.get("model_type", "bert") == "bert" and stated.get("tokenizer_class") in known


def read_tokenizer(folder: Path, lower_case: bool | None = None) -> Any:
    """BERT's tokenizer. Unless told, it lower-cases if its files say so, or else if it has no capitals."""
    stated = read_object(folder / "tokenizer_config.json", optional=True)
    if lower_case is None:
        lower_case = stated.get("do_lower_case")
    try:
        with quiet_transformers():
            if (folder / "tokenizer.json").is_file():
                return _from_tokenizer_json(folder, lower_case)
            return _from_vocab_txt(folder, lower_case, stated)
    except CheckpointError:
        raise
    except Exception as error:  # transformers passes on the errors of several libraries
        raise CheckpointError(
            f"the tokenizer in {folder} is damaged (copy its files again): {first_line(error)}"
        ) from error


def check_vocabulary(tokenizer: Any, config: Any, source: object, remedy: str) -> None:
    """Refuse a vocabulary longer than the embedding table. A shorter one may be right, so it only warns."""
    size = 1 + max(tokenizer.get_vocab().values())
    sizes = f"the tokenizer of {source} has {size} tokens but the model has {config.vocab_size}"
    if size > config.vocab_size:
        raise CheckpointError(f"{sizes}; {remedy}")
    if size < config.vocab_size:
        logger.warning("%s; unless the model's table was padded, its results are wrong: %s", sizes, remedy)


def empty_encoder(config: Any, tokenizer: Any, folder: Path, options: Mapping[str, Any]) -> PairEncoder:
    """A `bert` encoder for this config and tokenizer, with weights yet to be filled in."""
    # A checkpoint keeps one config and tokenizer for each name, so different ones need different names.
    content = f"{config.to_json_string()}{tokenizer.backend_tokenizer.to_str()}{tokenizer.model_max_length}"
    name = f"imported-bert-{hashlib.sha256(content.encode()).hexdigest()[:8]}"
    with tempfile.TemporaryDirectory() as scratch:
        with quiet_transformers():
            config.save_pretrained(scratch)
            tokenizer.save_pretrained(scratch)
        try:
            with redirected(Redirects(skeletons={name: Path(scratch)})):
                return create_encoder("bert", backbone=name, **options)
        except CheckpointError as error:
            cause = first_line(error.__cause__ or error)
            raise CheckpointError(f"{folder / 'config.json'} describes no usable BERT: {cause}") from error


def convert_weights(
    theirs: Mapping[str, Tensor],
    ours: Mapping[str, Tensor],
    names: Mapping[str, str],
    path: Path,
    *,
    head: str,
    remedy: str,
    unused: Collection[str] = (),
) -> dict[str, Tensor]:
    """A state dict like `ours` with the values of `theirs`. Faults are reported under their names.

    `names` gives their name for each of ours, and `unused` the others that they store. Our weights that start
    with `head` are [1,...], and theirs [2,...], with class 1 for "the first sentence precedes the second".
    """
    _check_names(set(theirs), {*names.values(), *unused}, path, remedy)
    expected = {names[name]: torch.cat([t, t]) if name.startswith(head) else t for name, t in ours.items()}
    check_tensors({name: theirs[name] for name in expected}, expected, path)
    for name in expected:
        if not theirs[name].isfinite().all():
            raise CheckpointError(f"{path}: the weight {name} is not finite; import an earlier checkpoint")
    converted = {name: theirs[source] for name, source in names.items()}
    # A softmax of two logits is the sigmoid of their difference.
    return {name: t[1:] - t[:1] if name.startswith(head) else t for name, t in converted.items()}


def _check_names(found: set[str], expected: set[str], path: Path, remedy: str) -> None:
    """Missing and surplus names are given together, so that a renamed weight shows as such."""
    faults = []
    for fault, names in (("lacks the", expected - found), ("has the surplus", found - expected)):
        if names:
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            faults.append(f"{fault} weight {', '.join(sorted(names)[:_NAMES_SHOWN])}{more}")
    if faults:
        raise CheckpointError(f"{path} {', and '.join(faults)}; {remedy}")


def _from_tokenizer_json(folder: Path, lower_case: bool | None) -> Any:
    path = folder / "tokenizer.json"
    content = read_object(path)
    model, normalizer = content["model"], content.get("normalizer") or {}
    # Early files do not name the kind of model, but only WordPiece has this setting.
    if "max_input_chars_per_word" not in model:
        raise CheckpointError(f"{path} is not a BERT's tokenizer; {_ONLY_BERT}")
    _check_special_tokens(model["vocab"], path)
    if lower_case is None:
        lower_case = normalizer.get("lowercase", _is_uncased(model["vocab"]))
    return transformers.BertTokenizer.from_pretrained(folder, do_lower_case=bool(lower_case))


def _from_vocab_txt(folder: Path, lower_case: bool | None, stated: Mapping[str, Any]) -> Any:
    path = folder / "vocab.txt"
    # Not splitlines: a piece may be a character that only Unicode counts as a line break.
    pieces = _read_text(path).removesuffix("\n").split("\n")
    _check_special_tokens(pieces, path)
    tokenizer = transformers.BertTokenizer(
        vocab={piece: number for number, piece in enumerate(pieces)},
        do_lower_case=_is_uncased(pieces) if lower_case is None else bool(lower_case),
        # An absent mask token would be appended, and take the first added token's id.
        mask_token="[MASK]" if "[MASK]" in pieces else "[UNK]",
        **{key: stated[key] for key in ("strip_accents", "tokenize_chinese_chars") if key in stated},
    )
    _add_tokens(tokenizer, folder / "added_tokens.json")
    return tokenizer


def _add_tokens(tokenizer: Any, path: Path) -> None:
    added = read_object(path, optional=True)
    remedy = "use the vocab.txt and added_tokens.json that the model was trained with"
    for token, number in added.items():
        if type(number) is not int:
            raise CheckpointError(f"{path}: the id of {token!r} is {number!r}, not a whole number; {remedy}")
    known = tokenizer.get_vocab()
    tokenizer.add_tokens([token for token in sorted(added, key=added.__getitem__) if token not in known])
    for token, number in added.items():
        if (actual := tokenizer.convert_tokens_to_ids(token)) != number:
            raise CheckpointError(
                f"{path} gives {token!r} the id {number}, but with vocab.txt it gets {actual}; {remedy}"
            )


def _check_special_tokens(pieces: Collection[str], path: Path) -> None:
    if absent := [token for token in _SPECIAL_TOKENS if token not in pieces]:
        raise CheckpointError(f"{path} lacks {', '.join(absent)}; it must be a BERT's vocabulary")


def _is_uncased(pieces: Collection[str]) -> bool:
    words = (piece for piece in pieces if piece[:1] not in "[<")
    return not any(re.search("[A-Z]", word) for word in words)


def _unpickle(path: Path) -> Mapping[str, Tensor]:
    remedy = "save the model's state_dict() alone"
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise CheckpointError(f"cannot read {path}: {error.strerror}; check its permissions") from error
    except Exception as error:  # torch's own message advises turning weights_only off
        raise CheckpointError(f"{path} is damaged, or holds more than named tensors; {remedy}") from error
    if not isinstance(content, Mapping) or not all(
        isinstance(name, str) and isinstance(tensor, Tensor) for name, tensor in content.items()
    ):
        raise CheckpointError(f"{path} holds more than named tensors; {remedy}")
    return content


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise CheckpointError(f"{path} is missing; copy it from the BERT that was fine-tuned") from None
    except (OSError, UnicodeError) as error:
        raise CheckpointError(f"cannot read {path}: {first_line(error)}") from error


def read_object(path: Path, *, optional: bool = False) -> dict[str, Any]:
    """The JSON object in a file; an empty one if the file is `optional` and absent."""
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
