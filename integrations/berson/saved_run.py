"""The folder that the authors' code saves when it has an encoder of this library.

`pytorch_model.bin` has their weights and `encoder/` is a `pairwise` model. Their `config.json` gains one key,
with the settings that they keep only in a pickle, and the checksums that tie the other two together.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor

from pairwise_plugins.checkpoints.format import CONFIG_FILE, WEIGHTS_FILE, check_format_version, file_sha256
from pairwise_plugins.encoders import PairEncoder
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.hosts import NeuralHost, load_encoder
from pairwise_plugins.integrations import _bert_checkpoint as stock
from pairwise_plugins.integrations.berson.host import BersonHost
from pairwise_plugins.registry import create_host
from pairwise_plugins.support.files import publish, staging_folder
from pairwise_plugins.support.settings import Settings

ENCODER_FOLDER = "encoder"
#: The settings that a later run on a saved model may change.
FREE_SETTINGS = {"para_dropout", "beam_size", "pairwise_loss_lam"}
_KEY = "pairwise_plugins"
_VERSION = 1
_THEIR_WEIGHTS = "pytorch_model.bin"
_WEIGHT_FILES = (_THEIR_WEIGHTS, f"{ENCODER_FOLDER}/{WEIGHTS_FILE}")


class RunSettings(Settings):
    """The arguments of their script that describe the model, under their names."""

    encoder: str
    encoder_options: dict[str, Any]
    max_seq_length: int
    heads: int
    inter_layers: int
    ff_size: int
    para_dropout: float
    beam_size: int
    pairwise_loss_lam: float

    def host_around(self, encoder: PairEncoder) -> BersonHost:
        """This library's BERSON of the same shape and search, with new weights outside the encoder."""
        host = create_host(
            "berson",
            encoder=encoder,
            beam_width=self.beam_size,
            pair_loss_weight=self.pairwise_loss_lam,
            layers=self.inter_layers,
            heads=self.heads,
            feed_forward_size=self.ff_size,
            dropout=self.para_dropout,
        )
        return cast(BersonHost, host)


class _Record(Settings):
    version: int
    settings: RunSettings
    sha256: dict[str, str]


def write(
    folder: Path,
    host: NeuralHost,
    weights: Mapping[str, Tensor],
    config: Mapping[str, Any],
    settings: RunSettings,
) -> None:
    """Save the encoder in `host`, and their `weights` and `config`, over those in `folder`."""
    with staging_folder(folder) as staging:
        host.save(staging / ENCODER_FOLDER)
        torch.save({name: tensor.cpu() for name, tensor in weights.items()}, staging / _THEIR_WEIGHTS)
        files = [path for path in staging.rglob("*") if path.is_file()]
        sums = {name: file_sha256(staging / name) for name in _WEIGHT_FILES}
        content = {**config, _KEY: _Record(version=_VERSION, settings=settings, sha256=sums).model_dump()}
        (staging / CONFIG_FILE).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
        publish([(path, folder / path.relative_to(staging)) for path in [*files, staging / CONFIG_FILE]])


def read_settings(folder: Path) -> RunSettings | None:
    """How the model in `folder` was trained; None if it is not a folder that `write` made."""
    record = _read_record(folder)
    return record.settings if record else None


def read_encoder(folder: Path) -> PairEncoder:
    """The trained encoder, if it and their weights come from the same save."""
    record = _read_record(folder)
    for name in _WEIGHT_FILES:
        if not (
            record and (folder / name).is_file() and file_sha256(folder / name) == record.sha256.get(name)
        ):
            raise CheckpointError(
                f"{folder / name} is missing, or is not the file that was saved with {CONFIG_FILE}; "
                "copy the whole folder again"
            )
    return load_encoder(folder / ENCODER_FOLDER, outputs=BersonHost.encoder_defaults["outputs"])


def _read_record(folder: Path) -> _Record | None:
    path = folder / CONFIG_FILE
    stated = stock.read_object(path).get(_KEY) if path.is_file() else None
    if stated is None:
        return None
    check_format_version(stated.get("version") if isinstance(stated, dict) else None, _VERSION, path)
    try:
        return _Record.parse(stated, str(path))
    except OptionError as error:
        raise CheckpointError(str(error)) from None
