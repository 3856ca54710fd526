"""The one saved format: a folder with a JSON config, safetensors, backbones' tokenizers and a model card."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from pairwise_plugins.checkpoints.calibration import Calibration
from pairwise_plugins.checkpoints.model_card import render_model_card
from pairwise_plugins.errors import CheckpointError, OptionError, first_line
from pairwise_plugins.support.files import StrPath, publish, staging_folder, visible_entries
from pairwise_plugins.support.hub import split_revision
from pairwise_plugins.version import __version__

#: Version 2 adds the calibration. A model without one is written as version 1, which every release reads.
FORMAT_VERSION = 2
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
CARD_FILE = "README.md"
BACKBONES_FOLDER = "backbones"
CHECKPOINT_ENTRIES = (CONFIG_FILE, WEIGHTS_FILE, CARD_FILE, BACKBONES_FOLDER)
DEFAULT_MODEL = Path(__file__).parent / "pretrained" / "default"

_CONFIG_TYPES: dict[str, type | tuple[type, ...]] = {
    "format_version": int,
    "light": bool,
    "host": dict,
    "encoder": (dict, type(None)),
    "backbones": list,
    "history": list,
    "libraries": dict,
}
_CALIBRATION_TYPES: dict[str, type | tuple[type, ...]] = {"lengths": list, "temperatures": list, "data": list}
_SPEC_TYPES: dict[str, type | tuple[type, ...]] = {"name": str, "options": dict}
_BACKBONE_TYPES: dict[str, type | tuple[type, ...]] = {"name": str, "source": str, "fingerprint": str}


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


def backbone_folder(folder: Path, index: int) -> Path:
    """Where a complete checkpoint keeps the config and tokenizer of its `index`-th backbone."""
    return folder / BACKBONES_FOLDER / str(index)


def open_checkpoint(source: StrPath | None, *, local_files_only: bool = False) -> Checkpoint:
    """Find a model (None or "default", a folder, or a hub id) and read and check its config."""
    folder = _locate(source, local_files_only)
    path = folder / CONFIG_FILE
    try:
        config = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        raise CheckpointError(f"{folder} is not a saved model: it has no {CONFIG_FILE}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise CheckpointError(f"{path} is damaged: {first_line(error)}") from error
    if not isinstance(config, dict) or "format_version" not in config:
        raise CheckpointError(
            f"{source} is not a pairwise-plugins model; to train one on it, use pairwise train --backbone"
        )
    check_format_version(config["format_version"], FORMAT_VERSION, path)
    calibration = (
        _read_calibration(config.pop("calibration", None), path) if config["format_version"] > 1 else None
    )
    _check_keys(config, _CONFIG_TYPES, str(path))
    for part in ("host", "encoder"):
        if config[part] is not None:
            _check_keys(config[part], _SPEC_TYPES, f"{path}: {part}")
    for backbone in config["backbones"]:
        entry = {"fingerprint": ""} | backbone if isinstance(backbone, dict) else backbone
        _check_keys(entry, _BACKBONE_TYPES, f"{path}: backbones")
    if not all(isinstance(run, dict) for run in config["history"]):
        raise CheckpointError(f"{path} is damaged: history must be a list of objects")
    del config["format_version"], config["libraries"]
    return Checkpoint(folder, **config, calibration=calibration)


def _read_calibration(found: Any, path: Path) -> Calibration | None:
    if found is None:
        return None
    _check_keys(found, _CALIBRATION_TYPES, f"{path}: calibration")
    try:
        return Calibration(**found)
    except OptionError as error:
        raise CheckpointError(f"{path} is damaged: the calibration's {error}") from None


def check_format_version(found: object, newest: int, path: Path) -> None:
    """Refuse a file from a later release, or one whose version makes no sense."""
    if type(found) is not int or found < 1:
        raise CheckpointError(f"{path} is damaged: its format version is {found!r}")
    if found > newest:
        raise CheckpointError(
            f"{path} has format version {found} and this release reads up to {newest}; "
            "upgrade pairwise-plugins"
        )


@contextmanager
def writing_checkpoint(checkpoint: Checkpoint) -> Iterator[Path]:
    """A scratch folder for the host's files. On success they, the card and the config are moved into place.

    The config goes last, so a folder that has one is complete.
    """
    config = {
        "format_version": 1,
        "light": checkpoint.light,
        "host": checkpoint.host,
        "encoder": checkpoint.encoder,
        "backbones": checkpoint.backbones,
        "history": checkpoint.history,
        "libraries": _library_versions(),
    }
    text = _config_text(config, checkpoint.calibration)
    with staging_folder(checkpoint.folder) as staging:
        yield staging
        (staging / CARD_FILE).write_text(render_model_card(json.loads(text)), encoding="utf-8")
        (staging / CONFIG_FILE).write_text(text, encoding="utf-8")
        _publish_folder(staging, checkpoint.folder)


def save_calibration(source: Path, calibration: Calibration, output: Path | None = None) -> None:
    """Add `calibration` to the checkpoint in `source`, or to a copy in `output`. No weight changes."""
    old = json.loads((source / CONFIG_FILE).read_text(encoding="utf-8"))
    text = _config_text(old, calibration)
    with staging_folder(output or source) as staging:
        for name in CHECKPOINT_ENTRIES if output else ():
            if (source / name).is_dir():
                shutil.copytree(source / name, staging / name, copy_function=shutil.copyfile)
            elif (source / name).exists():
                shutil.copyfile(source / name, staging / name)
        card = source / CARD_FILE
        # A card that its owner has edited is left alone.
        if not card.exists() or card.read_text(encoding="utf-8", errors="replace") == render_model_card(old):
            (staging / CARD_FILE).write_text(render_model_card(json.loads(text)), encoding="utf-8")
        (staging / CONFIG_FILE).write_text(text, encoding="utf-8")
        _publish_folder(staging, output or source)


def _config_text(config: dict[str, Any], calibration: Calibration | None) -> str:
    if calibration is not None:
        config = config | {"format_version": 2, "calibration": asdict(calibration)}
    return json.dumps(config, indent=2, default=_as_json) + "\n"


def _publish_folder(staging: Path, folder: Path) -> None:
    files = [path for path in staging.rglob("*") if path.is_file()]
    files.sort(key=lambda path: path == staging / CONFIG_FILE)
    for path in files:
        # safetensors creates its files readable by their owner alone.
        path.chmod((staging / CONFIG_FILE).stat().st_mode)
    publish([(path, folder / path.relative_to(staging)) for path in files])


def check_output_folder(folder: Path, *, overwrite: bool, remedy: str) -> None:
    """Refuse to write a model into a folder that holds anything, unless asked to."""
    if folder.exists() and not folder.is_dir():
        raise CheckpointError(f"{folder} is a file; name a folder for the model")
    if not overwrite and visible_entries(folder):
        raise CheckpointError(f"{folder} is not empty; name another folder, or {remedy}")
    clashes = [name for name in CHECKPOINT_ENTRIES if (folder / name).exists()]
    config = folder / CONFIG_FILE
    if clashes and not (config.is_file() and _is_our_config(config)):
        raise CheckpointError(
            f"{folder} is not a saved model, and writing one would replace its {', '.join(clashes)}; "
            "name another folder"
        )


def _is_our_config(path: Path) -> bool:
    return b'"format_version"' in path.read_bytes()


def _locate(source: StrPath | None, local_files_only: bool) -> Path:
    if source == "default" and Path("default", CONFIG_FILE).exists():
        raise CheckpointError(
            "'default' names the default model and also a folder here; for that, say ./default"
        )
    if source is None or source == "default":
        return DEFAULT_MODEL
    folder = Path(source).expanduser()
    if folder.is_dir():
        return folder
    name, revision = split_revision(str(source))
    if folder.exists() or not isinstance(source, str) or name.count("/") != 1 or name[0] in "./~":
        raise CheckpointError(f"no model at {source}: give a model's folder, or a hub id such as owner/name")
    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        # The config comes first, so that some other kind of model is refused before its weights are fetched.
        config = Path(
            hf_hub_download(name, CONFIG_FILE, revision=revision, local_files_only=local_files_only)
        )
        if not _is_our_config(config):
            return config.parent
        return Path(
            snapshot_download(
                name,
                revision=revision,
                local_files_only=local_files_only,
                allow_patterns=[*CHECKPOINT_ENTRIES, f"{BACKBONES_FOLDER}/*"],
            )
        )
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise CheckpointError(
            f"no model at {source}: it is not a folder, and the hub gave: {first_line(error)}"
        ) from error


def _check_keys(found: object, types: dict[str, type | tuple[type, ...]], where: str) -> None:
    if not isinstance(found, dict):
        raise CheckpointError(f"{where} is damaged: expected an object")
    if unknown := sorted(found.keys() - types.keys()):
        raise CheckpointError(
            f"{where} has the unknown key {', '.join(map(repr, unknown))}; upgrade pairwise-plugins"
        )
    for key, expected in types.items():
        if key not in found or not isinstance(found[key], expected):
            raise CheckpointError(f"{where} is damaged: {key!r} is missing or of the wrong type")


def _as_json(value: object) -> Any:
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise CheckpointError(f"an option of type {type(value).__name__} cannot be saved; use JSON values")


def _library_versions() -> dict[str, str]:
    versions = {"pairwise-plugins": __version__}
    for library in ("torch", "transformers", "numpy"):
        try:
            versions[library] = metadata.version(library)
        except metadata.PackageNotFoundError:
            continue
    return versions
