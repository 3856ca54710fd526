"""What `Orderer` needs from a model. Nothing here needs torch, so neither does every host."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.checkpoints.format import Checkpoint
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.scores import OrderScores


class Stepper(Protocol):
    """A model of one paragraph that chooses a sentence at a time. A state holds S prefixes of one length."""

    #: The width of the host's own beam.
    width: int

    def start(self) -> Any:
        """The state of the empty prefix, with S = 1."""

    def next_scores(self, state: Any) -> NDArray[np.float64]:
        """log P(each sentence comes next) [S,N]. Entries for placed sentences are ignored."""

    def advance(self, state: Any, parents: NDArray[np.intp], added: NDArray[np.intp]) -> Any:
        """The state of the prefixes `parents` [S'], each extended by its one of `added` [S']."""


@dataclass(frozen=True)
class Prediction:
    """A host's answer for one paragraph, in the numbering in which the host saw it.

    `pair_probabilities` [N,N] holds P(i precedes j), or is None for a host that has no such thing.
    `truncated` counts the sentences of which the model read only a part.
    `scores` is the host's own objective, if it has that form: log-potentials of a distribution over orders.
    `stepper` is its own objective if that is a probability for each next sentence instead.
    `unknown_share` is the fraction of the text's characters for which the model has no tokens.
    `search_scores` is what to maximise instead of `scores`, where the likeliest order is not the best answer.
    """

    order: list[int]
    pair_probabilities: NDArray[np.float64] | None = None
    truncated: int = 0
    scores: OrderScores | None = None
    stepper: Stepper | None = None
    unknown_share: float = 0.0
    search_scores: OrderScores | None = None


class Host(Protocol):
    """Turns paragraphs into orders, and saves itself in the one checkpoint format.

    A host may also have `explain(paragraph, top) -> list[list[tuple[str, str, float]]]`, for `Orderer`.
    """

    def predict(self, paragraphs: Sequence[Paragraph], decoder: Decoder) -> list[Prediction]:
        """Order each paragraph. All have at least two sentences, in an order that carries no information."""

    def save(self, folder: Path) -> None:
        """Write a complete checkpoint, replacing one that is there."""

    @classmethod
    def load(
        cls, checkpoint: Checkpoint, *, device: str | None, dtype: str | None, local_files_only: bool
    ) -> Self:
        """Rebuild what `save` wrote, ready to predict."""
