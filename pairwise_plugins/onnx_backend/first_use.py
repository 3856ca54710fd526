"""What a pretrained model still needs on this machine, and its download with progress."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pairwise_plugins.checkpoint import Checkpoint, open_checkpoint
from pairwise_plugins.checkpoints.catalog import PretrainedModel
from pairwise_plugins.checkpoints.format import WEIGHTS_FILE
from pairwise_plugins.errors import CheckpointError, PairwiseError
from pairwise_plugins.onnx_backend.choice import has_onnx_form, runs_in_torch
from pairwise_plugins.support.hub import download, hub_failure, is_cached
from pairwise_plugins.support.spelling import spell

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FirstUse:
    """What loading a model would do first: a download of that size, if not 0, and a conversion."""

    download_megabytes: int = 0
    conversion: bool = False


@dataclass(frozen=True)
class Progress:
    """The step that a model's loading has reached. Only a download knows how many `megabytes` are done."""

    step: Literal["downloading", "converting", "loading"]
    megabytes: float = 0


OnProgress = Callable[[Progress], None]


class DownloadError(CheckpointError):
    """A backbone that could not be fetched. Unlike the whole message, its `summary` names no folder."""

    def __init__(self, summary: str, cause: str) -> None:
        super().__init__(f"{summary} ({cause})")
        self.summary = summary


def first_use(
    model: PretrainedModel, *, backend: str = "auto", device: str | None = None, dtype: str | None = None
) -> FirstUse:
    """What `Orderer.from_pretrained` would have to do with these options. It uses no network and no torch."""
    checkpoint = open_checkpoint(model.folder)
    in_torch = runs_in_torch(backend, device, dtype)
    if not in_torch and has_onnx_form(checkpoint):
        return FirstUse()
    return FirstUse(model.download_megabytes if _missing_backbones(checkpoint) else 0, not in_torch)


def download_backbone(
    model: PretrainedModel, on_progress: OnProgress, *, local_files_only: bool = False
) -> None:
    """Fetch the backbone's weights. Loading the model then fetches its few small files.

    Raises:
        DownloadError: the download failed, or is not allowed.
    """
    for source in _missing_backbones(open_checkpoint(model.folder)):
        if local_files_only:
            summary = f"the model is not on this machine, and {spell('local_files_only')} forbids a download"
            raise DownloadError(summary, f"it needs {source}")
        logger.info(
            "downloading %s (%s MB) from the Hugging Face hub, once", source, model.download_megabytes
        )
        on_progress(Progress("downloading"))
        try:
            download(source, WEIGHTS_FILE, lambda count: on_progress(Progress("downloading", count / 1e6)))
        except PairwiseError:  # `on_progress` stopped it
            raise
        except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
            summary = (
                "the model's download failed; check that this machine can reach the Hugging Face hub "
                f"and has {model.download_megabytes:,} MB free, and try again"
            )
            raise DownloadError(summary, hub_failure(error, f"fetching {source}")) from error


def _missing_backbones(checkpoint: Checkpoint) -> list[str]:
    """A light checkpoint holds only what training changed, and names the source of the rest."""
    sources = [backbone["source"] for backbone in checkpoint.backbones] if checkpoint.light else []
    return [one for one in sources if not Path(one).is_dir() and not is_cached(one, WEIGHTS_FILE)]
