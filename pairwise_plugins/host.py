"""What `Orderer` needs from a model. Nothing here needs torch, so neither does every host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.registry import hosts
from pairwise_plugins.support.wrong_objects import wrong_object


class Stepper(Protocol):
    """A model of one paragraph that chooses a sentence at a time. A state holds S prefixes of one length.

    Attributes:
        width: the width of the beam that searches it, unless the decoder has one.
    """

    width: int

    def start(self) -> Any:
        """The state of the empty prefix, with S = 1."""

    def next_scores(self, state: Any) -> NDArray[np.float64]:
        """log P(each sentence comes next) [S,N]. Entries for placed sentences are ignored."""

    def advance(self, state: Any, parents: NDArray[np.intp], added: NDArray[np.intp]) -> Any:
        """The state of the prefixes `parents` [S'], each extended by its one of `added` [S']."""


@dataclass(frozen=True)
class Scores:
    """What a host makes of one paragraph, before any search, in the numbering in which it saw the sentences.

    Attributes:
        pair_probabilities: [N,N], P(i precedes j).
        potentials: the log-potentials of a distribution over whole orders.
        search_potentials: what to maximise instead, where the likeliest order is not the best answer.
        stepper: a probability for each next sentence, if the distribution has that form instead.
        own_search: the host's own search, for a host without potentials. It gets the decoder for its options,
            and may return None to leave the paragraph to the pair probabilities.
        truncated: how many sentences the model read only in part.
        unknown_share: the fraction of the text's characters for which the model has no tokens.
        other_language: see `Ordering`. The host leaves it out.
        unrelated: [N], the probability that each sentence does not belong with the rest.
    """

    pair_probabilities: NDArray[np.float64] | None = None
    potentials: OrderScores | None = None
    search_potentials: OrderScores | None = None
    stepper: Stepper | None = None
    own_search: Callable[[Decoder], list[int] | None] | None = None
    truncated: int = 0
    unknown_share: float = 0.0
    other_language: str | None = None
    unrelated: NDArray[np.float64] | None = None

    @property
    def mostly_unknown(self) -> bool:
        """Whether the model has no tokens for most of the paragraph."""
        return self.unknown_share > 0.5


@dataclass(frozen=True)
class Capabilities:
    """What a host class offers, declared as its attribute `capabilities`.

    Attributes:
        pair_probabilities: its scores have them. Otherwise only a decoder that `takes_scores` will do.
        explanations: it has `explain(paragraph, top) -> list[list[tuple[str, str, float]]]`.
        fitting: it has `fit(paragraphs)`, which replaces the neural training loop.
        learning: false if `fit` learns nothing, so that it ignores training options instead of refusing them.
    """

    pair_probabilities: bool = True
    explanations: bool = False
    fitting: bool = False
    learning: bool = True


class Scorer(Protocol):
    """Whatever reads paragraphs: a host, or its ONNX form."""

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """Read each paragraph once. All have two sentences or more, in an order unrelated to the input's."""


class Host(Scorer, Protocol):
    """Scores paragraphs, and saves itself in the one checkpoint format.

    A host that must search for itself puts that search in `Scores.own_search`.
    """

    def save(self, folder: Path) -> None:
        """Write a complete checkpoint, replacing one that is there."""

    @classmethod
    def load(
        cls, checkpoint: Checkpoint, *, device: str | None, dtype: str | None, local_files_only: bool
    ) -> Self:
        """Rebuild what `save` wrote, ready to score."""


def check_scorer(scorer: object) -> None:
    """Refuse what is not a host, such as an encoder, a CrossEncoder or a model's name."""
    if isinstance(scorer, type) or not callable(getattr(scorer, "score_paragraphs", None)):
        raise wrong_object(
            "an Orderer takes a host, from create_host or with its own score_paragraphs "
            "(Orderer.from_comparator takes a function that judges pairs)",
            scorer,
            if_name="load a saved model with Orderer.from_pretrained",
        )


def load_host(checkpoint: Checkpoint, device: str | None, dtype: str | None, local_files_only: bool) -> Host:
    """The host that the checkpoint names, as its own class loads it."""
    kind = cast(type[Host], hosts.factory(checkpoint.host["name"]))
    return kind.load(checkpoint, device=device, dtype=dtype, local_files_only=local_files_only)


def history_of(host: object) -> list[dict[str, Any]]:
    """A copy of the records of a host's training runs. A host need not keep any."""
    return list(getattr(host, "history", ()))


def capabilities_of(host: object) -> Capabilities:
    """What a host, or its factory, declares; the defaults if it declares nothing."""
    declared = getattr(host, "capabilities", None)
    return declared if isinstance(declared, Capabilities) else Capabilities()
