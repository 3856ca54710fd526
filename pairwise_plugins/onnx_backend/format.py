"""A model's ONNX form: a folder with its graphs and their settings."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.checkpoints.format import ONNX_FOLDER, WEIGHTS_FILE, check_format_version, file_sha256
from pairwise_plugins.errors import CheckpointError, OptionError, first_line
from pairwise_plugins.support.files import publish, staging_folder

#: Version 2 added `separators`, `context_length` and `pooling` to the windows; version 1 has their defaults.
#: Version 3 added `spans`.
FORMAT_VERSION = 3
GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
SETTINGS_FILE = "settings.json"
_SPAN_KEYS = {"backbone", "start", "stop", "from_embeddings"}


@dataclass(frozen=True, kw_only=True)
class OnnxSettings:
    """The content of `SETTINGS_FILE`; docs/checkpoints.md describes each key."""

    format_version: int = FORMAT_VERSION
    source: str = ""
    checksums: dict[str, str] = field(default_factory=dict)
    quantized: bool
    tokens: dict[str, Any] = field(default_factory=dict)
    windows: dict[str, Any] = field(default_factory=dict)
    features: dict[str, int] = field(default_factory=dict)
    crf: dict[str, float] | None = None
    #: None for `joint`, which has one graph from tokens to features.
    spans: list[dict[str, Any]] | None = None

    def __post_init__(self) -> None:
        if any(set(entry) != _SPAN_KEYS for entry in self.spans or []):
            raise ValueError(f"each of its spans must have the keys {', '.join(sorted(_SPAN_KEYS))}")

    @property
    def files(self) -> list[str]:
        """The names of the form's other files: `joint`'s graph and tokenizer, or a graph for each span."""
        if self.spans is None:
            return [GRAPH_FILE, TOKENIZER_FILE]
        return [f"span-{index}.onnx" for index in range(len(self.spans))]


def check_convertible(checkpoint: Checkpoint) -> None:
    """Refuse a model that can have no ONNX form."""
    if checkpoint.encoder is None:
        raise OptionError(f"a {checkpoint.host['name']} model has no encoder, and so no ONNX form")


def source_hash(checkpoint: Checkpoint) -> str:
    """Changes with anything that the ONNX form depends on, and not with the calibration or the card."""
    weights = checkpoint.weights_sha256 or file_sha256(checkpoint.folder / WEIGHTS_FILE)
    parts = [weights, checkpoint.host, checkpoint.encoder, checkpoint.backbones]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@contextmanager
def writing_onnx_form(checkpoint: Checkpoint, folder: Path, settings: OnnxSettings) -> Iterator[Path]:
    """Give a scratch folder for `settings.files`, then move them to `folder` with the settings."""
    with staging_folder(folder) as staging:
        yield staging
        checksums = {name: file_sha256(staging / name) for name in settings.files}
        content = asdict(replace(settings, source=source_hash(checkpoint), checksums=checksums))
        (staging / SETTINGS_FILE).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
        publish([(staging / name, folder / name) for name in (*checksums, SETTINGS_FILE)])


def read_settings(folder: Path) -> OnnxSettings | None:
    """The settings in `folder`, or None if it has none. They are written last, so the rest is there too."""
    path = folder / SETTINGS_FILE
    if not path.is_file():
        return None
    try:
        found = json.loads(path.read_text(encoding="utf-8"))
        check_format_version(found["format_version"], FORMAT_VERSION, path)
        return OnnxSettings(**found)
    except CheckpointError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise damaged(path, first_line(error)) from error


def remove_stale_form(saved: Checkpoint) -> None:
    """Delete the ONNX form that a model which `saved` replaced left in its folder."""
    folder = saved.folder / ONNX_FOLDER
    with suppress(CheckpointError):
        if (settings := read_settings(folder)) and settings.source == source_hash(saved):
            return
    shutil.rmtree(folder, ignore_errors=True)


def check_file(path: Path, settings: OnnxSettings) -> None:
    """Refuse a graph or a tokenizer that is not the one that was written."""
    if not path.is_file():
        raise damaged(path, "it is missing")
    if file_sha256(path) != settings.checksums.get(path.name):
        raise damaged(path, f"its checksum is not the one in {SETTINGS_FILE}")


def damaged(path: Path, cause: str) -> CheckpointError:
    """The error for a file of the ONNX form, all of which can be made again."""
    return CheckpointError(f"{path} is damaged: {cause}; delete the folder {path.parent}, or export it again")
