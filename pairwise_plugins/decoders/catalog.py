"""The built-in decoders. Each fixes its objective, so that no option can change what a name means."""

from abc import abstractmethod
from collections.abc import Mapping

from pairwise_plugins.decoders.arrays import Flags, Floats
from pairwise_plugins.decoders.base import Decoder, check_width
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.approximate import approximate_search
from pairwise_plugins.decoders.searches.exact import check_exact_size, exact_search
from pairwise_plugins.decoders.searches.greedy import greedy_search
from pairwise_plugins.decoders.searches.paper_beam import paper_beam

_AUTO_WIDTH = 32
# Without precedence terms a prefix says less about the rest, so the beam is wider while that is cheap.
_WIDE, _WIDE_SENTENCES = 256, 200
_AUTO_EXACT_SENTENCES = 12  # Up to here the exact search is about as quick as the approximate one.


class _Search(Decoder):
    """A search over `OrderScores`, which reads a matrix of pair probabilities as the term that it names."""

    takes_constraints = True
    _term = "precedence"
    takes_scores = True

    def decode(self, probabilities: Floats) -> list[int]:
        return self._run(OrderScores(**{self._term: probabilities}), None)

    def decode_within(self, probabilities: Floats, required: Flags) -> list[int]:
        return self._run(OrderScores(**{self._term: probabilities}), Rules(required))

    def decode_pinned(self, probabilities: Floats, required: Flags, pins: Mapping[int, int]) -> list[int]:
        return self._run(OrderScores(**{self._term: probabilities}), Rules(required, pins))

    def search(self, scores: OrderScores) -> list[int]:
        return self._run(scores, None) if self.takes_scores else super().search(scores)

    def search_within(self, scores: OrderScores, required: Flags) -> list[int]:
        return self._run(scores, Rules(required)) if self.takes_scores else super().search(scores)

    def search_pinned(self, scores: OrderScores, required: Flags, pins: Mapping[int, int]) -> list[int]:
        return self._run(scores, Rules(required, pins)) if self.takes_scores else super().search(scores)

    @abstractmethod
    def _run(self, scores: OrderScores, rules: Rules | None) -> list[int]: ...


class Auto(_Search):
    """Objective 2, or the host's own: exact for short paragraphs, else a look-ahead beam and local search."""

    follows_host = True

    def __init__(self, width: int | None = None) -> None:
        if width is not None:
            check_width("width", width)
        # Left open, a host with a beam of its own keeps its own width.
        self.width = None if width is None else int(width)

    def _run(self, scores: OrderScores, rules: Rules | None) -> list[int]:
        if scores.sentence_count <= _AUTO_EXACT_SENTENCES:
            return exact_search(scores, rules)
        is_wide = scores.precedence is None and scores.sentence_count <= _WIDE_SENTENCES
        return approximate_search(scores, self.width or (_WIDE if is_wide else _AUTO_WIDTH), rules)


class _PaperBeam(_Search):
    def __init__(self, width: int = 64) -> None:
        check_width("width", width)
        self.width: int = int(width)

    def _run(self, scores: OrderScores, rules: Rules | None) -> list[int]:
        return paper_beam(scores, self.width, rules)


class Beam1(_PaperBeam):
    """The paper's decoder 1: a beam over the sum of P(i precedes j) for neighbours."""

    _term = "adjacency"


class Beam2(_PaperBeam):
    """The paper's decoder 2: a beam over the sum of P(i precedes j) for all pairs."""

    takes_scores = False


class _Exact(_Search):
    def check_size(self, sentence_count: int) -> None:
        check_exact_size(sentence_count)

    def _run(self, scores: OrderScores, rules: Rules | None) -> list[int]:
        return exact_search(scores, rules)


class Exact1(_Exact):
    """The optimum of decoder 1's objective."""

    _term = "adjacency"


class Exact2(_Exact):
    """The optimum of decoder 2's objective."""

    takes_scores = False


class Greedy(_Search):
    """Repeatedly places the sentence i with the highest sum of P(i,j) - P(j,i) over the unplaced j."""

    def _run(self, scores: OrderScores, rules: Rules | None) -> list[int]:
        return greedy_search(scores, rules)
