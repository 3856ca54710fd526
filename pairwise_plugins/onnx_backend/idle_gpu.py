"""Telling the user that a large input might be faster on the GPU that the model is not using."""

import logging
import os
import platform
import shutil
from collections.abc import Sequence
from pathlib import Path

from pairwise_plugins.text.paragraph import Paragraph

logger = logging.getLogger(__name__)

# Two cores read about this much in the time that torch takes to start on a GPU.
LARGE_INPUT_CHARACTERS = 50_000


class IdleGpuNotice:
    """Counts the text that a model reads on the CPU, and logs one hint."""

    def __init__(self) -> None:
        self._characters = 0

    def count(self, paragraphs: Sequence[Paragraph]) -> None:
        """Add a batch."""
        if self._characters > LARGE_INPUT_CHARACTERS:
            return
        self._characters += sum(len(sentence) for one in paragraphs for sentence in one.sentences)
        if self._characters > LARGE_INPUT_CHARACTERS and (device := likely_gpu()):
            logger.warning(
                "the model is running on the CPU; for this much text, choosing the device %r may be faster "
                "(choose 'cpu' to hide this message)",
                device,
            )


def likely_gpu() -> str | None:
    """torch's name for the GPU that this machine seems to have. Asking torch would take seconds."""
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return "mps"
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    # torch calls AMD's cards cuda too.
    has_driver = shutil.which("nvidia-smi") is not None or Path("/dev/kfd").exists()
    return "cuda" if has_driver else None
