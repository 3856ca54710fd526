"""What every decoder is."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import ArrayLike

from pairwise_plugins.decoders.arrays import Floats, read_probabilities
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import PairwiseError


class Decoder(ABC):
    """Turns pair probabilities into an order. Subclasses write `decode`; callers call the object."""

    spec: dict[str, Any] | None = None
    """The name and options that rebuild this decoder; the registry fills it in."""

    follows_host: bool = False
    """Whether a host with an objective of its own should pass that to `search`, not its pair matrix."""

    def __call__(self, matrix: ArrayLike) -> list[int]:
        """The row numbers of `matrix` [N,N], P(i precedes j), first to last. The diagonal is ignored."""
        probabilities = read_probabilities(matrix)
        positions = list(range(len(probabilities)))
        self.check_size(len(positions))
        if len(positions) < 2:
            return positions
        order = list(self.decode(probabilities))
        # A plugin's slip would otherwise drop or repeat sentences in silence.
        if sorted(order) != positions:
            raise PairwiseError(
                f"{type(self).__name__}.decode must return each of 0 to {positions[-1]} exactly once"
            )
        return [int(index) for index in order]

    @abstractmethod
    def decode(self, probabilities: Floats) -> list[int]:
        """Order a checked float64 [N,N] copy, with N of at least 2 and a zero diagonal."""

    def search(self, scores: OrderScores) -> list[int]:
        """Order by a host's own objective. Only a decoder that sets `follows_host` offers this."""
        raise NotImplementedError(f"{type(self).__name__} decodes only a matrix of pair probabilities")

    def check_size(self, sentence_count: int) -> None:  # noqa: B027 (most decoders have no limit)
        """Raise `InputError` if a paragraph is too long, so that callers can ask before running a model."""
