"""The saved format and its config: a folder of JSON, safetensors, tokenizers and a model card."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pairwise_plugins.calibration import Calibration
from pairwise_plugins.errors import CheckpointError, first_line
from pairwise_plugins.support.schema import describe_error

#: Version 2 added the calibration, 3 the weights' checksum, and 4 the calibration's `unrelated`.
FORMAT_VERSION = 4
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
CARD_FILE = "README.md"
BACKBONES_FOLDER = "backbones"
# Not "onnx", where a user may keep an export of their own.
ONNX_FOLDER = "onnx-form"
CHECKPOINT_ENTRIES = (CONFIG_FILE, WEIGHTS_FILE, CARD_FILE, BACKBONES_FOLDER, ONNX_FOLDER)


def backbone_folder(folder: Path, index: int) -> Path:
    """Where a complete checkpoint keeps the config and tokenizer of its `index`-th backbone."""
    return folder / BACKBONES_FOLDER / str(index)


def is_checkpoint(folder: Path) -> bool:
    """Whether `folder` has a config of ours, even a damaged one."""
    return (folder / CONFIG_FILE).is_file() and b'"format_version"' in (folder / CONFIG_FILE).read_bytes()


def read_config(folder: Path, source: object) -> dict[str, Any]:
    """Read the config in `folder`, and check it and the weights. `source` is the user's name for it."""
    path = folder / CONFIG_FILE
    try:
        config = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        raise CheckpointError(f"{folder} is not a saved model: it has no {CONFIG_FILE}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise CheckpointError(f"{path} is damaged: {first_line(error)}") from error
    if not isinstance(config, dict) or "format_version" not in config:
        raise CheckpointError(
            f"{source} is not a pairwise-plugins model; to train one on it, give it to training as the "
            "backbone"
        )
    check_format_version(config["format_version"], FORMAT_VERSION, path)
    config = _validated(config, path)
    if "weights_sha256" in config:
        _check_weights(folder / WEIGHTS_FILE, config["weights_sha256"])
    del config["format_version"], config["libraries"]
    return config


def file_sha256(path: Path) -> str:
    """What `sha256sum` prints."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _check_weights(path: Path, expected: str) -> None:
    try:
        found = file_sha256(path)
    except OSError as error:
        raise CheckpointError(f"{path} is missing or unreadable: {error.strerror}") from error
    if found != expected:
        raise CheckpointError(
            f"{path} is damaged: its checksum is not the one in {CONFIG_FILE}; copy or download it again"
        )


def _validated(config: dict[str, Any], path: Path) -> dict[str, Any]:
    # Every ordering passes through here, and pydantic's core loads in a fifth of the time of pydantic.
    from pydantic_core import SchemaValidator, ValidationError
    from pydantic_core import core_schema as core

    def table(*optional: str, **keys: core.CoreSchema) -> core.CoreSchema:
        fields = {
            key: core.typed_dict_field(kind, required=key not in optional) for key, kind in keys.items()
        }
        return core.typed_dict_schema(fields, extra_behavior="forbid")

    text, array, mapping = core.str_schema(), core.list_schema(), core.dict_schema()
    spec = table(name=text, options=mapping)
    fitted = table("unrelated", lengths=array, temperatures=array, data=array, unrelated=array)
    calibration = core.no_info_after_validator_function(lambda found: Calibration(**found), fitted)
    schema = table(
        "calibration",
        "weights_sha256",
        format_version=core.int_schema(),
        light=core.bool_schema(),
        host=spec,
        encoder=core.nullable_schema(spec),
        backbones=core.list_schema(table("fingerprint", name=text, source=text, fingerprint=text)),
        history=core.list_schema(mapping),
        libraries=mapping,
        weights_sha256=text,
        calibration=core.nullable_schema(calibration),
    )
    try:
        return dict(SchemaValidator(schema).validate_python(config, strict=True))
    except ValidationError as error:
        raise CheckpointError(describe_error(error, str(path))) from None


def check_format_version(found: object, newest: int, path: Path) -> None:
    """Refuse a file from a later release, or one whose version makes no sense."""
    if type(found) is not int or found < 1:
        raise CheckpointError(f"{path} is damaged: its format version is {found!r}")
    if found > newest:
        raise CheckpointError(
            f"{path} has format version {found} and this release reads up to {newest}; "
            "upgrade pairwise-plugins"
        )
