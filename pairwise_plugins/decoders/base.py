"""What every decoder is."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import ArrayLike

from pairwise_plugins.decoders.arrays import Flags, Floats, read_probabilities
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import OptionError, PairwiseError
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.limits import MAX_BEAM_WIDTH


def check_width(name: str, width: int) -> None:
    """Refuse a beam that is empty, or so wide that it would exhaust memory."""
    check_count(name, width)
    if width > MAX_BEAM_WIDTH:
        raise OptionError(f"{name} is {width:,} and the limit on a beam's width is {MAX_BEAM_WIDTH:,}")


class Decoder(ABC):
    """Turns pair probabilities into an order. Subclasses write `decode`; callers call the object."""

    spec: dict[str, Any] | None = None
    """The name and options that rebuild this decoder; the registry fills it in."""

    follows_host: bool = False
    """Whether a host with an objective of its own should pass that to `search`, not its pair matrix."""

    takes_constraints: bool = False
    """Whether it has `decode_within`, and `search_within` if it has `search`."""

    @property
    def label(self) -> str:
        """What messages call this decoder."""
        return f"the decoder {self.spec['name'] if self.spec else type(self).__name__!r}"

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
        """Order by a host's own objective: always if it `follows_host`, else when there is no matrix."""
        raise OptionError(
            f"{self.label} decodes only pair probabilities, which this model does not give; "
            "use auto, greedy, beam-1 or exact-1"
        )

    def decode_within(self, probabilities: Floats, required: Flags) -> list[int]:
        """`decode`, with i before j wherever `required` [N,N] is true. It is transitive and has no cycle."""
        raise OptionError(f"{self.label} takes no constraints; use auto")

    def search_within(self, scores: OrderScores, required: Flags) -> list[int]:
        """`search`, under the constraints of `decode_within`."""
        raise OptionError(f"{self.label} takes no constraints on a model's own objective; use auto")

    def check_size(self, sentence_count: int) -> None:  # noqa: B027 (most decoders have no limit)
        """Raise `InputError` if a paragraph is too long, so that callers can ask before running a model."""
