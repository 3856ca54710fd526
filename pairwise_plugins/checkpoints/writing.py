"""Writing a checkpoint, so that a failure leaves the one that was there."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoints.format import (
    CARD_FILE,
    CHECKPOINT_ENTRIES,
    CONFIG_FILE,
    FORMAT_VERSION,
    is_checkpoint,
)
from pairwise_plugins.checkpoints.model_card import render_model_card, with_calibration
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.support.files import publish, staging_folder
from pairwise_plugins.support.outputs import check_output_folder
from pairwise_plugins.version import __version__

MODEL_KEYS = ("light", "host", "encoder", "backbones")


def new_config(parts: Mapping[str, Any], calibration: Calibration | None) -> dict[str, Any]:
    """The config of a model with these `parts`, in the current format and as JSON values."""
    config = {"format_version": FORMAT_VERSION, **parts, "libraries": _library_versions()}
    return _as_saved(config, calibration)


def save_calibration(source: Path, calibration: Calibration, output: Path | None = None) -> None:
    """Add `calibration` to the checkpoint in `source`, or to a copy in `output`. No weight changes."""
    config = _as_saved(json.loads((source / CONFIG_FILE).read_text(encoding="utf-8")), calibration)
    path = source / CARD_FILE
    card = path.read_bytes().decode(errors="surrogateescape") if path.exists() else render_model_card(config)
    with staging_folder(output or source) as staging:
        if output:
            copy_entries(source, staging)
        publish_checkpoint(staging, output or source, config, with_calibration(card, config["calibration"]))


def copy_entries(source: Path, target: Path, *, skip: str | None = None) -> None:
    """Copy a checkpoint's own files, and nothing else that its folder holds."""
    for name in set(CHECKPOINT_ENTRIES) - {skip}:
        # File by file, since `copytree` would pass on a read-only folder's mode.
        for path in filter(Path.is_file, [source / name, *(source / name).rglob("*")]):
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def check_model_folder(folder: Path, *, overwrite: bool) -> None:
    """The rule for folders. Even with `overwrite`, a model replaces only another model's files."""
    try:
        check_output_folder(folder, overwrite=overwrite)
    except OptionError as error:
        raise CheckpointError(str(error)) from None
    clashes = [name for name in CHECKPOINT_ENTRIES if (folder / name).exists()]
    if clashes and not is_checkpoint(folder):
        raise CheckpointError(
            f"{folder} is not a saved model, and writing one would replace its {', '.join(clashes)}; "
            "name another folder"
        )


def _as_saved(config: dict[str, Any], calibration: Calibration | None) -> dict[str, Any]:
    if calibration is not None:
        fitted = {name: value for name, value in asdict(calibration).items() if value is not None}
        needed = 4 if "unrelated" in fitted else 2
        config = config | {"format_version": max(config["format_version"], needed), "calibration": fitted}
    return dict(json.loads(json.dumps(config, default=_as_json)))


def publish_checkpoint(staging: Path, folder: Path, config: dict[str, Any], card: str) -> None:
    """Add the card and the config to the files in `staging`, and move them all into `folder`."""
    (staging / CARD_FILE).write_bytes(card.encode(errors="surrogateescape"))
    (staging / CONFIG_FILE).write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
    files = [path for path in staging.rglob("*") if path.is_file()]
    files.sort(key=lambda path: path == staging / CONFIG_FILE)
    for path in files:
        # safetensors creates its files readable by their owner alone.
        path.chmod((staging / CONFIG_FILE).stat().st_mode)
    moves = [(path, folder / path.relative_to(staging)) for path in files]
    if interim := _interim_config(folder, config):
        (staging / "interim").write_text(json.dumps(interim, indent=2) + "\n", encoding="utf-8")
        moves.insert(0, (staging / "interim", folder / CONFIG_FILE))
    publish(moves)


def _interim_config(folder: Path, new: dict[str, Any]) -> dict[str, Any] | None:
    """The old config without its checksum, if only the weights change, as they do during a run.

    The weights and the config are two renames. A crash between them must leave a model that still opens.
    """
    with suppress(OSError, ValueError, KeyError, TypeError):  # no old config, or none with a checksum
        old = dict(json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8")))
        if old.pop("weights_sha256") != new["weights_sha256"] and all(
            old[key] == new[key] for key in MODEL_KEYS
        ):
            return old
    return None


def _as_json(value: object) -> Any:
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise CheckpointError(f"an option of type {type(value).__name__} cannot be saved; use JSON values")


def _library_versions() -> dict[str, str]:
    versions = {"pairwise-plugins": __version__}
    for library in ("torch", "transformers", "numpy"):
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
