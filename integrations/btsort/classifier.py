"""Converting the authors' classifier, a stock `BertForSequenceClassification`, into a `bert` pair model."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from pairwise_plugins.checkpoint import check_output_folder
from pairwise_plugins.encoders import PairEncoder
from pairwise_plugins.encoders.catalog import BERT
from pairwise_plugins.encoders.pretrained import Redirects, quiet_transformers, redirected
from pairwise_plugins.errors import CheckpointError, first_line
from pairwise_plugins.hosts.neural import NeuralHost
from pairwise_plugins.hosts.weights import check_tensors, read_tensors
from pairwise_plugins.hub import split_revision
from pairwise_plugins.registry import create_encoder, create_host

logger = logging.getLogger(__name__)

_AUTHORS_MAX_LENGTH = 105
# The fine-tuned weights exist only inside the converted model, so its backbone has a label, not a location.
_BACKBONE = "btsort-classifier"
# Constants that some releases of transformers saved along with the weights.
_BUFFERS = ("bert.embeddings.position_ids", "bert.embeddings.token_type_ids")
_PREFIXES = {"backbone.model.": "bert.", "backbone.pooler.": "bert.pooler.dense.", "head.": "classifier."}


def import_classifier(
    source: Path,
    output: Path,
    *,
    tokenizer: str | None = None,
    max_length: int | None = None,
    overwrite: bool = False,
    local_files_only: bool = False,
) -> None:
    """Write a complete checkpoint. The tokenizer is by default the one in `source`, or else the authors'."""
    if output.resolve() == source.resolve():
        raise CheckpointError(f"the output would replace the checkpoint in {source}; name another folder")
    check_output_folder(output, overwrite=overwrite, remedy="pass --overwrite")
    config = _read_config(source)
    path, weights = _read_weights(source)
    if tokenizer is None:
        has_own = (source / "vocab.txt").is_file() or (source / "tokenizer.json").is_file()
        tokenizer = str(source) if has_own else BERT
    if max_length is None:
        max_length = min(_AUTHORS_MAX_LENGTH, config.max_position_embeddings)
    encoder = _blank_encoder(config, _read_tokenizer(tokenizer, config, local_files_only), max_length)
    _fill(encoder, weights, path)
    host = create_host("pairwise", encoder=encoder)
    assert isinstance(host, NeuralHost)
    host.history = [
        {"notes": "Converted from a checkpoint of B-TSort's classifier.", "imported_from": "btsort"}
    ]
    host.save(output)


def _read_config(folder: Path) -> Any:
    path = folder / "config.json"
    if not path.is_file():
        raise CheckpointError(
            f"{folder} has no config.json; name a classifier's folder, such as checkpoint-2000"
        )
    try:
        values = json.loads(path.read_text(encoding="utf-8-sig"))
        # Early releases of transformers wrote no model_type.
        if values.get("model_type", "bert") == "bert" and "hidden_size" in values:
            with quiet_transformers(), torch.device("meta"):
                config = transformers.BertConfig.from_dict(values)
                transformers.BertModel(config)  # Impossible sizes show only when a model is built.
            return config
    except Exception as error:  # transformers passes on the errors of its validation library
        raise CheckpointError(f"{path} is damaged: {first_line(error)}") from error
    raise CheckpointError(
        f"{path} does not describe a BERT; name the folder of a BertForSequenceClassification"
    )


def _read_weights(folder: Path) -> tuple[Path, dict[str, Tensor]]:
    path = folder / "model.safetensors"
    if path.is_file():
        return path, read_tensors(path)
    path = folder / "pytorch_model.bin"
    if not path.is_file():
        raise CheckpointError(f"{folder} has no weights; it needs model.safetensors or pytorch_model.bin")
    refusal = f"{path} is damaged, or holds more than named tensors; save the model's state_dict() alone"
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise CheckpointError(
            f"cannot read {path}: {error.strerror}; check that the file is whole"
        ) from error
    except Exception as error:  # torch's own message advises turning weights_only off
        raise CheckpointError(refusal) from error
    if not isinstance(weights, dict) or not all(
        isinstance(name, str) and isinstance(tensor, Tensor) for name, tensor in weights.items()
    ):
        raise CheckpointError(refusal)
    return path, weights


def _read_tokenizer(source: str, config: Any, local_files_only: bool) -> Any:
    name, revision = split_revision(source)
    remedy = "pass --tokenizer with the folder or hub id of the one that the classifier was trained with"
    try:
        with quiet_transformers():
            tokenizer = transformers.BertTokenizer.from_pretrained(
                name, revision=revision or "main", local_files_only=local_files_only
            )
    except Exception as error:  # transformers passes on the errors of several libraries
        raise CheckpointError(
            f"cannot load the tokenizer {source} ({remedy}): {first_line(error)}"
        ) from error
    # Without its files, transformers quietly builds a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise CheckpointError(f"found no vocabulary for the tokenizer {source}; {remedy}")
    sizes = f"the tokenizer {source} has {len(tokenizer)} tokens and the classifier {config.vocab_size}"
    if len(tokenizer) > config.vocab_size:
        raise CheckpointError(f"{sizes}; {remedy}")
    if len(tokenizer) < config.vocab_size:
        logger.warning("%s; unless its vocabulary was padded, %s", sizes, remedy)
    return tokenizer


def _blank_encoder(config: Any, tokenizer: Any, max_length: int) -> PairEncoder:
    dropout = config.hidden_dropout_prob if config.classifier_dropout is None else config.classifier_dropout
    with tempfile.TemporaryDirectory() as skeleton:
        with quiet_transformers():
            config.save_pretrained(skeleton)
            tokenizer.save_pretrained(skeleton)
        with redirected(Redirects(skeletons={_BACKBONE: Path(skeleton)})):
            return create_encoder("bert", backbone=_BACKBONE, max_length=max_length, dropout=dropout)


def _fill(encoder: PairEncoder, weights: dict[str, Tensor], path: Path) -> None:
    state = encoder.state_dict()
    stock_names = {
        name: stock + name.removeprefix(ours)
        for name in state
        for ours, stock in _PREFIXES.items()
        if name.startswith(ours)
    }
    head = [name for name in state if name.startswith("head.")]
    expected = {stock_names[name]: torch.cat([t, t]) if name in head else t for name, t in state.items()}
    check_tensors({name: tensor for name, tensor in weights.items() if name not in _BUFFERS}, expected, path)
    converted = {name: weights[stock].float() for name, stock in stock_names.items()}
    for name in head:
        # The softmax of two logits is the sigmoid of their difference, and class 1 is "A precedes B".
        converted[name] = converted[name][1:] - converted[name][:1]
    encoder.load_state_dict(converted)
