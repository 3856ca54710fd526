"""The `random` host: the chance baseline, as a model that can be saved, evaluated and compared."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from pairwise_plugins.checkpoint import Checkpoint, writing_checkpoint
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.host import Capabilities, Scores


class RandomHost:
    """All orders tie. Sentences arrive in hash order, so the answer is random, and the same every time."""

    capabilities = Capabilities(pair_probabilities=False, fitting=True, learning=False)

    def __init__(self) -> None:
        self.history: list[dict[str, Any]] = []

    def fit(self, paragraphs: Sequence[Paragraph]) -> None:
        """There is nothing to learn."""

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """The uniform distribution over each paragraph's orders."""
        return [Scores(potentials=OrderScores(first=np.zeros(len(one)))) for one in paragraphs]

    def save(self, folder: Path) -> None:
        """Write a checkpoint without weights."""
        with writing_checkpoint(Checkpoint(folder, {"name": "random", "options": {}}, history=self.history)):
            pass

    @classmethod
    def load(cls, checkpoint: Checkpoint, **_: Any) -> Self:
        """Rebuild a saved host."""
        host = cls()
        host.history = list(checkpoint.history)
        return host
