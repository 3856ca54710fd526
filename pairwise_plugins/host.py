"""What `Orderer` needs from a model. Nothing here needs torch, so neither does every host."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.scores import OrderScores


@dataclass(frozen=True)
class Prediction:
    """A host's answer for one paragraph, in the numbering in which the host saw it.

    `pair_probabilities` [N,N] holds P(i precedes j), or is None for a host that has no such thing.
    `truncated` counts the sentences of which the model read only a part.
    `scores` is the host's own objective, if it has that form: log-potentials of a distribution over orders.
    """

    order: list[int]
    pair_probabilities: NDArray[np.float64] | None = None
    truncated: int = 0
    scores: OrderScores | None = None


class Host(Protocol):
    """Turns paragraphs into orders, and saves itself in the one checkpoint format."""

    def predict(self, paragraphs: Sequence[Paragraph], decoder: Decoder) -> list[Prediction]:
        """Order each paragraph. All have at least two sentences, in an order that carries no information."""

    def save(self, folder: Path) -> None:
        """Write a complete checkpoint, replacing one that is there."""

    @classmethod
    def load(
        cls, checkpoint: Checkpoint, *, device: str | None, dtype: str | None, local_files_only: bool
    ) -> Self:
        """Rebuild what `save` wrote, ready to predict."""
