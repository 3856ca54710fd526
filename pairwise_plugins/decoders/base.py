"""The interface of decoders."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from pairwise_plugins.decoders.arrays import Flags, Floats, read_probabilities
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import OptionError, PairwiseError
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.limits import MAX_BEAM_WIDTH

_CAPABILITIES = {"search": "takes_scores", "graph": "gives_graph", "decode_pinned": "takes_pins"}


def check_width(name: str, width: int) -> None:
    """Refuse a beam that is empty, or so wide that it would exhaust memory."""
    check_count(name, width)
    if width > MAX_BEAM_WIDTH:
        raise OptionError(f"{name} is {width:,} and the limit is {MAX_BEAM_WIDTH:,}")


class Decoder(ABC):
    """Turns pair probabilities into an order. Subclasses write `decode`; callers call the object.

    Attributes:
        spec: the name and options that rebuild this decoder; the registry fills it in.
        follows_host: a host with an objective of its own passes that to `search`, not its pair matrix.
        takes_constraints: it has `decode_within`, and `search_within` if it has `search`.
        takes_pins: it also has `decode_pinned`, and `search_pinned` if it has `search`.
        takes_scores: it has `search`, and so suits a host without pair probabilities.
        gives_graph: it has `graph(matrix)`, the constraint graph that Rouge-S is computed from.
        width: the width of its beam, which a host's own beam then takes too.

    Example:
        >>> from pairwise_plugins import create_decoder
        >>> create_decoder("auto")([[0, 0.2], [0.8, 0]])
        [1, 0]
    """

    spec: dict[str, Any] | None = None
    follows_host: bool = False
    takes_constraints: bool = False
    takes_pins: bool = False
    takes_scores: bool = False
    gives_graph: bool = False
    width: int | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Defining the method, even in a mixin, declares the capability, unless that class says otherwise.
        for method, capability in _CAPABILITIES.items():
            nearest = next(vars(owner) for owner in cls.__mro__ if {method, capability} & vars(owner).keys())
            if capability not in nearest:
                setattr(cls, capability, True)
        # Inherited methods for pins would bypass a subclass's own search under constraints.
        own = vars(cls).keys()
        if own & {"decode_within", "search_within"} and not own & {"decode_pinned", "takes_pins"}:
            cls.takes_pins = False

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
        # A bug in a plugin would otherwise drop or repeat sentences with no error.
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

    def decode_pinned(self, probabilities: Floats, required: Flags, pins: Mapping[int, int]) -> list[int]:
        """`decode_within`, with each row i of `pins` at the position `pins[i]`. Some order meets them all."""
        raise OptionError(f"{self.label} takes no pins; use auto")

    def search_pinned(self, scores: OrderScores, required: Flags, pins: Mapping[int, int]) -> list[int]:
        """`search`, under the constraints of `decode_pinned`."""
        raise OptionError(f"{self.label} takes no pins on a model's own objective; use auto")

    def check_constraints(self, *, pinned: bool) -> None:
        """Raise `OptionError` unless it takes constraints, and pins if there are any."""
        if not self.takes_constraints or (pinned and not self.takes_pins):
            kind = "pins" if self.takes_constraints else "constraints"
            raise OptionError(f"{self.label} takes no {kind}; use auto")

    def check_size(self, sentence_count: int) -> None:  # noqa: B027 (most decoders have no limit)
        """Raise `InputError` if a paragraph is too long, so that callers can ask before running a model."""


class _Function(Decoder):
    """Any callable from a matrix to an order, with whichever of a decoder's members it has."""

    def __init__(self, function: Callable[[ArrayLike], list[int]]) -> None:
        self._function = function
        members = "follows_host", "takes_constraints", "width", "decode_within", "search_within"
        for name in (*members, "search_pinned", *_CAPABILITIES):
            if hasattr(function, name):
                setattr(self, name, getattr(function, name))
        for method, capability in _CAPABILITIES.items():
            setattr(self, capability, method in vars(self))

    @property
    def label(self) -> str:
        return str(getattr(self._function, "label", "this decoder"))

    def __call__(self, matrix: ArrayLike) -> list[int]:
        return self._function(matrix)

    def decode(self, probabilities: Floats) -> list[int]:
        return self._function(probabilities)


def as_decoder(decoder: Callable[[ArrayLike], list[int]]) -> Decoder:
    """`decoder` itself, or a plain function as a `Decoder`."""
    return decoder if isinstance(decoder, Decoder) else _Function(decoder)
