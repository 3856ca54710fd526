"""A checkpoint that scores with its ONNX form."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pairwise_plugins.checkpoint import Checkpoint, open_checkpoint
from pairwise_plugins.checkpoints.format import ONNX_FOLDER, WEIGHTS_FILE
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.host import Capabilities, Host, Scorer, Scores, capabilities_of, history_of, load_host
from pairwise_plugins.onnx_backend.format import (
    OnnxSettings,
    check_file,
    remove_stale_form,
    source_hash,
    writing_onnx_form,
)
from pairwise_plugins.onnx_backend.idle_gpu import IdleGpuNotice
from pairwise_plugins.text.paragraph import Paragraph

logger = logging.getLogger(__name__)


class OnnxModel:
    """Scores on the CPU with the ONNX form in `folder`, and loads the torch host for whoever asks for it."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        folder: Path,
        settings: OnnxSettings,
        *,
        local_files_only: bool,
        mention_gpu: bool = False,
    ) -> None:
        # The files may be needed again after the working directory has changed.
        self._checkpoint = replace(checkpoint, folder=checkpoint.folder.resolve())
        self._folder, self._settings, self._local_files_only = folder.resolve(), settings, local_files_only
        self._notice = IdleGpuNotice() if mention_gpu else None
        self.scorer = _graph_scorer(checkpoint, folder, settings, local_files_only)
        #: The torch host, once `host()` has been called.
        self.loaded_host: Host | None = None

    def host(self) -> Host:
        """The model that the form was made from, on the CPU."""
        if self.loaded_host is None:
            self.loaded_host = self._load_host()
        return self.loaded_host

    @property
    def history(self) -> list[dict[str, Any]]:
        """The host's training runs."""
        return self._checkpoint.history if self.loaded_host is None else history_of(self.loaded_host)

    @property
    def reads_context(self) -> bool:
        """Whether the model that answers was trained with a context."""
        return bool(getattr(self._answering(), "reads_context", False))

    @property
    def capabilities(self) -> Capabilities:
        """Those of the model that answers, as far as they concern its scores."""
        return Capabilities(pair_probabilities=capabilities_of(self._answering()).pair_probabilities)

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """Read each paragraph once."""
        if self._notice is not None:
            self._notice.count(paragraphs)
        return self._answering().score_paragraphs(paragraphs)

    def save(self, folder: Path) -> None:
        """Write a complete checkpoint. It has the ONNX form unless the host's weights have been changed."""
        if self.loaded_host is None or self._has_weights():
            self._load_host().save(folder)
            saved = open_checkpoint(folder)
            if saved.folder.resolve() == self._checkpoint.folder:  # a light checkpoint is now a complete one
                self._checkpoint = replace(saved, folder=self._checkpoint.folder)
                self._settings = replace(self._settings, source=source_hash(saved))
            self.save_into(saved)
        if self.loaded_host is not None:
            # Only the hash of the saved weights tells for certain whether the caller has edited them.
            self.loaded_host.save(folder)
            remove_stale_form(open_checkpoint(folder))

    def save_into(self, saved: Checkpoint) -> None:
        """Add this ONNX form to another checkpoint of the same weights, if its files are still there."""
        try:
            for name in self._settings.files:
                check_file(self._folder / name, self._settings)
        except CheckpointError:
            logger.warning("the ONNX form is not saved, as %s has changed since it was loaded", self._folder)
            return
        with writing_onnx_form(saved, saved.folder / ONNX_FOLDER, self._settings) as staging:
            for name in self._settings.files:
                shutil.copyfile(self._folder / name, staging / name)

    def _answering(self) -> Scorer:
        # Once the host has been trained or given another encoder, the form is of an older model.
        return self.scorer if self.history == self._checkpoint.history else self.host()

    def _has_weights(self) -> bool:
        """Whether the checkpoint's folder still holds the weights that the form was made from."""
        now = replace(self._checkpoint, weights_sha256=None)
        return (now.folder / WEIGHTS_FILE).is_file() and source_hash(now) == self._settings.source

    def _load_host(self) -> Host:
        if not self._has_weights():
            raise CheckpointError(
                f"the weights in {self._checkpoint.folder} have changed or gone since this model was loaded; "
                "load it again"
            )
        return load_host(self._checkpoint, "cpu", None, self._local_files_only)


def _graph_scorer(
    checkpoint: Checkpoint, folder: Path, settings: OnnxSettings, local_files_only: bool
) -> Scorer:
    # Imported here, so that a model in torch does not load ONNX Runtime, nor one in NumPy torch.
    from pairwise_plugins.onnx_backend.encoder import OnnxEncoder
    from pairwise_plugins.onnx_backend.scorer import OnnxScorer

    if settings.spans is None and "sentences" not in settings.features:
        return OnnxScorer(OnnxEncoder(folder, settings))
    from pairwise_plugins.onnx_backend.torch_heads import TorchHeads

    return TorchHeads(load_host(checkpoint, "cpu", "float32", local_files_only), folder, settings)
