"""What runs a saved model: ONNX Runtime or torch. It is chosen once, when the model is loaded."""

import logging
from pathlib import Path
from typing import cast

from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.checkpoints.format import ONNX_FOLDER
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.onnx_backend.format import (
    FORMAT_VERSION,
    OnnxSettings,
    check_convertible,
    read_settings,
    source_hash,
)
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.support.files import cache_folder
from pairwise_plugins.support.options import check_choice

logger = logging.getLogger(__name__)

BACKENDS = ("auto", "onnx", "torch")


def choose_backend(
    checkpoint: Checkpoint,
    backend: str,
    device: str | None,
    dtype: str | None,
    *,
    is_pretrained: bool,
    local_files_only: bool,
) -> OnnxModel | None:
    """The checkpoint's ONNX form, if `backend` and the other options call for it; None for torch."""
    check_choice("backend", backend, BACKENDS)
    needs_torch = runs_in_torch(backend, device, dtype)
    if backend == "onnx" and needs_torch:
        raise OptionError(
            "the onnx backend runs on the CPU in its own precision; give no device and no dtype"
        )
    if needs_torch:
        return None
    folder = checkpoint.folder / ONNX_FOLDER
    settings = read_settings(folder)
    if settings is not None and settings.source != source_hash(checkpoint):
        logger.warning("%s was exported from other weights, and is not used; export it again", folder)
        settings = None
    if settings is None:
        if backend == "auto" and not is_pretrained:
            return None
        try:
            folder, settings = _converted(checkpoint, local_files_only)
        except OSError as error:
            problem = f"cannot write the converted model under {cache_folder()}: {error.strerror}"
            if backend == "onnx":
                raise CheckpointError(
                    f"{problem}; set PAIRWISE_CACHE to another folder, or use the torch backend"
                ) from error
            logger.warning("%s; using torch, which is slower, unless you set PAIRWISE_CACHE", problem)
            return None
    mention_gpu = backend == "auto" and device is None
    return OnnxModel(checkpoint, folder, settings, local_files_only=local_files_only, mention_gpu=mention_gpu)


def runs_in_torch(backend: str, device: str | None, dtype: str | None) -> bool:
    """Whether these options rule out an ONNX form."""
    return backend == "torch" or dtype is not None or device not in (None, "cpu")


def has_onnx_form(checkpoint: Checkpoint) -> bool:
    """Whether the checkpoint came with its ONNX form, or has been converted on this machine."""
    forms = map(read_settings, [checkpoint.folder / ONNX_FOLDER, *_cache_folders(checkpoint)])
    try:
        return any(settings and settings.source == source_hash(checkpoint) for settings in forms)
    except CheckpointError:  # loading the model says what is damaged
        return False


def _cache_folders(checkpoint: Checkpoint) -> list[Path]:
    """Where its converted form may be, today's format first."""
    name = source_hash(checkpoint)[:16]
    # What an earlier release converted still serves, perhaps on a machine that no longer has the backbone.
    return [cache_folder() / f"onnx-v{version}" / name for version in range(FORMAT_VERSION, 0, -1)]


def _converted(checkpoint: Checkpoint, local_files_only: bool) -> tuple[Path, OnnxSettings]:
    """The checkpoint's ONNX form in the cache. One process converts it, while any others wait."""
    check_convertible(checkpoint)
    folders = _cache_folders(checkpoint)
    for folder in folders:
        if settings := read_settings(folder):
            return folder, settings
    from filelock import FileLock

    folder = folders[0]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if read_settings(folder) is None:
            logger.info("converting the model for ONNX Runtime, once, into %s", folder)
            from pairwise_plugins.onnx_backend.convert.form import write_onnx_form

            write_onnx_form(checkpoint, folder, local_files_only=local_files_only)
    return folder, cast(OnnxSettings, read_settings(folder))
