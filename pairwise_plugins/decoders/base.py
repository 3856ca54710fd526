"""The interface of decoders."""

from typing import Any

from numpy.typing import ArrayLike

from pairwise_plugins.decoders.arrays import Floats, check_both_directions, read_probabilities
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import OptionError, PairwiseError
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.limits import MAX_BEAM_WIDTH


def check_width(name: str, width: int) -> None:
    """Refuse a beam that is empty, or so wide that it would exhaust memory."""
    check_count(name, width)
    if width > MAX_BEAM_WIDTH:
        raise OptionError(f"{name} is {width:,} and the limit is {MAX_BEAM_WIDTH:,}")


class Decoder:
    """Turns pair probabilities into an order; callers call the object.

    A simple subclass writes `decode`. Any other writes `search`, and declares below what that can be given.

    Attributes:
        takes_constraints: `search` obeys its `rules`.
        takes_scores: `search` takes any terms, so it suits a host without pair probabilities.
        follows_host: `search` takes any terms, and gets a host's own even where there is a pair matrix.
        width: the width of its beam, which a host's own beam then takes too.
        spec: the name and options that rebuild this decoder; the registry fills it in.

    Example:
        >>> from pairwise_plugins import create_decoder
        >>> create_decoder("auto")([[0, 0.2], [0.8, 0]])
        [1, 0]
    """

    takes_constraints: bool = False
    takes_scores: bool = False
    follows_host: bool = False
    width: int | None = None
    spec: dict[str, Any] | None = None

    @property
    def label(self) -> str:
        """What messages call this decoder."""
        return f"the decoder {self.spec['name'] if self.spec else type(self).__name__!r}"

    def __call__(self, matrix: ArrayLike) -> list[int]:
        """The row numbers of `matrix` [N,N], P(i precedes j), first to last. The diagonal is ignored."""
        check_both_directions(read_probabilities(matrix))
        return self.model_order(matrix)

    def model_order(self, matrix: ArrayLike) -> list[int]:
        """The order of a model's own estimates [N,N], which may look like a placeholder by chance."""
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

    def decode(self, probabilities: Floats) -> list[int]:
        """Order a checked float64 [N,N] copy, with N of at least 2 and a zero diagonal."""
        return self.search(self.objective(probabilities), None)

    def objective(self, probabilities: Floats) -> OrderScores:
        """What `search` is given for pair probabilities [N,N]; by default, they are the precedence term."""
        return OrderScores(precedence=probabilities)

    def search(self, scores: OrderScores, rules: Rules | None = None) -> list[int]:
        """The best order under `scores` that obeys `rules`. Some order always does."""
        raise OptionError(f"{self.label} has no search method, so it decodes only pair probabilities")

    def graph(self, matrix: ArrayLike) -> Any:
        """The constraint graph of `matrix` [N,N], which Rouge-S is computed from; None if it builds none."""
        return None

    def model_graph(self, matrix: ArrayLike) -> Any:
        """`graph` of a model's own estimates, which may look like a placeholder by chance."""
        return self.graph(matrix)

    def check_model(self, *, has_pair_probabilities: bool) -> None:
        """Raise `OptionError` if it needs pair probabilities and the model has none."""
        if not (has_pair_probabilities or self.takes_scores or self.follows_host):
            raise OptionError(
                f"{self.label} needs pair probabilities, which this model does not give; "
                "use auto, greedy, beam-1 or exact-1"
            )

    def check_terms(self, scores: OrderScores) -> None:
        """Raise `OptionError` if it needs pair probabilities and `scores` has other terms than precedence."""
        other_terms = scores.adjacency, scores.first, scores.last
        self.check_model(has_pair_probabilities=all(term is None for term in other_terms))

    def check_size(self, sentence_count: int) -> None:
        """Raise `InputError` if a paragraph is too long, so that callers can ask before running a model."""
