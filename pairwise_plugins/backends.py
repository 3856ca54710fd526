"""What runs a saved model: ONNX Runtime or torch. Neither is imported before it is needed."""

import logging
import platform
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from pairwise_plugins.checkpoints.format import ONNX_FOLDER, Checkpoint
from pairwise_plugins.errors import CheckpointError, OptionError, first_line
from pairwise_plugins.host import Scorer, Scores
from pairwise_plugins.runtime.format import (
    FORMAT_VERSION,
    GRAPH_FILE,
    TOKENIZER_FILE,
    OnnxSettings,
    read_settings,
    source_hash,
    writing_onnx_form,
)
from pairwise_plugins.runtime.loading import check_convertible, load_host, onnx_scorer
from pairwise_plugins.support.files import cache_folder
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.text.paragraph import Paragraph

logger = logging.getLogger(__name__)

BACKENDS = ("auto", "onnx", "torch")
# Two cores read about this much in the time that torch takes to start on a GPU.
_CHARACTERS_BEFORE_GPU = 50_000


class OnnxBackend:
    """Scores with a checkpoint's ONNX form. With `may_use_gpu`, a large input moves it to a GPU for good."""

    def __init__(
        self, checkpoint: Checkpoint, folder: Path, settings: OnnxSettings, offline: bool, may_use_gpu: bool
    ) -> None:
        self._checkpoint, self._folder, self._settings = checkpoint, folder, settings
        self._offline, self._may_use_gpu, self._characters = offline, may_use_gpu, 0
        self.scorer = onnx_scorer(checkpoint, folder, settings, offline)

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """Read each paragraph once."""
        if self._may_use_gpu:
            self._characters += sum(len(sentence) for one in paragraphs for sentence in one.sentences)
            if self._characters > _CHARACTERS_BEFORE_GPU:
                self._may_use_gpu = False
                self._move_to_gpu()
        return self.scorer.score_paragraphs(paragraphs)

    def save_into(self, saved: Checkpoint) -> None:
        """Add this ONNX form to another checkpoint of the same weights."""
        with writing_onnx_form(saved, saved.folder / ONNX_FOLDER, self._settings) as staging:
            for name in (GRAPH_FILE, TOKENIZER_FILE):
                shutil.copyfile(self._folder / name, staging / name)

    def _move_to_gpu(self) -> None:
        from pairwise_plugins.backbones.devices import choose_device

        try:
            if choose_device(None).type != "cpu":
                self.scorer = cast(Scorer, load_host(self._checkpoint, None, None, self._offline))
        except (CheckpointError, RuntimeError) as error:  # no backbone offline, or a GPU that is full
            logger.warning("cannot move the model to the GPU, so the CPU goes on: %s", first_line(error))


def choose_backend(
    checkpoint: Checkpoint,
    backend: str,
    device: str | None,
    dtype: str | None,
    *,
    is_pretrained: bool,
    local_files_only: bool,
) -> OnnxBackend | None:
    """The checkpoint's ONNX form, if `backend` and the other options call for it; None for torch."""
    check_choice("backend", backend, BACKENDS)
    needs_torch = dtype is not None or device not in (None, "cpu")
    if backend == "onnx" and needs_torch:
        raise OptionError(
            "the onnx backend runs on the CPU in its own precision; give no device and no dtype"
        )
    if backend == "torch" or needs_torch:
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
    may_use_gpu = backend == "auto" and device is None and _has_gpu_driver()
    return OnnxBackend(checkpoint, folder, settings, local_files_only, may_use_gpu)


def _converted(checkpoint: Checkpoint, local_files_only: bool) -> tuple[Path, OnnxSettings]:
    """The checkpoint's ONNX form in the cache. One process converts it, while any others wait."""
    check_convertible(checkpoint)
    folder = cache_folder() / f"onnx-v{FORMAT_VERSION}" / source_hash(checkpoint)[:16]
    if read_settings(folder) is None:
        from filelock import FileLock

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if read_settings(folder) is None:
                logger.info("converting the model for ONNX Runtime, once, into %s", folder)
                from pairwise_plugins.export.onnx_form import write_onnx_form

                host: Any = load_host(checkpoint, "cpu", "float32", local_files_only)
                write_onnx_form(host, checkpoint, folder)
    return folder, cast(OnnxSettings, read_settings(folder))


def _has_gpu_driver() -> bool:
    """Only torch can tell for certain whether there is a GPU, and it is slow to import."""
    is_apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return is_apple_silicon or Path("/dev/kfd").exists() or shutil.which("nvidia-smi") is not None
