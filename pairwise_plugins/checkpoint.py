"""Opening and writing a saved model: what a host needs for `load` and `save`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoints.catalog import MODEL_VARIABLE, chosen_model
from pairwise_plugins.checkpoints.format import CONFIG_FILE as CONFIG_FILE
from pairwise_plugins.checkpoints.format import WEIGHTS_FILE as WEIGHTS_FILE
from pairwise_plugins.checkpoints.format import file_sha256, read_config
from pairwise_plugins.checkpoints.locate import locate_model
from pairwise_plugins.checkpoints.model_card import render_model_card
from pairwise_plugins.checkpoints.writing import MODEL_KEYS, new_config, publish_checkpoint
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.support.files import StrPath, staging_folder


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's config. `host` and `encoder` are `{"name", "options"}`; see docs/checkpoints.md."""

    folder: Path
    host: dict[str, Any]
    encoder: dict[str, Any] | None = None
    backbones: list[dict[str, str]] = field(default_factory=list)
    light: bool = False
    history: list[dict[str, Any]] = field(default_factory=list)
    calibration: Calibration | None = None
    weights_sha256: str | None = None


def open_checkpoint(source: StrPath | None, *, local_files_only: bool = False) -> Checkpoint:
    """Find a saved model and read its config.

    Args:
        source: A folder, a name from `list_models()`, `owner/name[@revision]` on the hub, or None for
            `PAIRWISE_MODEL` or else "default".
        local_files_only: Look for a hub id only in the hub's cache.

    Raises:
        CheckpointError: There is no such model, or it is damaged or from a later release.

    Example:
        >>> open_checkpoint("default").host["name"]
        'crf'
    """
    chosen = chosen_model(source)
    try:
        folder = locate_model(chosen, local_files_only)
        return Checkpoint(folder, **read_config(folder, chosen))
    except CheckpointError as error:
        if chosen is source:
            raise
        raise CheckpointError(f"{MODEL_VARIABLE} is set to {chosen}: {error}") from error


def model_label(source: StrPath | None, checkpoint: Checkpoint) -> str:
    """The model's name, without any path, and a hash of its config, which tells its versions apart."""
    source = chosen_model(source)
    is_folder = source is None or Path(source).expanduser().is_dir()
    name = checkpoint.folder.resolve().name if is_folder else str(source)
    return f"{name}#{file_sha256(checkpoint.folder / CONFIG_FILE)[:8]}"


@contextmanager
def writing_checkpoint(checkpoint: Checkpoint) -> Iterator[Path]:
    """Give a scratch folder for the host's files, and move them into `checkpoint.folder` if all goes well.

    The model card and the config are added, with a checksum of `model.safetensors` if the host wrote one.
    The config goes last, so a folder that has one is complete.

    Example:
        >>> from pathlib import Path
        >>> with writing_checkpoint(Checkpoint(Path("mine"), {"name": "mine", "options": {}})) as staging:
        ...     _ = (staging / "model.safetensors").write_bytes(b"")
    """
    parts = {key: getattr(checkpoint, key) for key in (*MODEL_KEYS, "history")}
    config = new_config(parts, checkpoint.calibration)
    with staging_folder(checkpoint.folder) as staging:
        yield staging
        if (staging / WEIGHTS_FILE).exists():
            config["weights_sha256"] = file_sha256(staging / WEIGHTS_FILE)
        publish_checkpoint(staging, checkpoint.folder, config, render_model_card(config))
