"""The built-in decoders. Each fixes its objective, so that no option can change what a name means."""

from pairwise_plugins.decoders.arrays import Floats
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


class Auto(Decoder):
    """Objective 2, or the host's own: exact for short paragraphs, else a look-ahead beam and local search."""

    takes_constraints = takes_scores = follows_host = True

    def __init__(self, width: int | None = None) -> None:
        if width is not None:
            check_width("width", width)
        # If unset, a host with its own beam search keeps its own width.
        self.width = None if width is None else int(width)

    def search(self, scores: OrderScores, rules: Rules | None = None) -> list[int]:
        if scores.sentence_count <= _AUTO_EXACT_SENTENCES:
            return exact_search(scores, rules)
        is_wide = scores.precedence is None and scores.sentence_count <= _WIDE_SENTENCES
        return approximate_search(scores, self.width or (_WIDE if is_wide else _AUTO_WIDTH), rules)


class _PaperBeam(Decoder):
    takes_constraints = True

    def __init__(self, width: int = 64) -> None:
        check_width("width", width)
        self.width: int = int(width)

    def search(self, scores: OrderScores, rules: Rules | None = None) -> list[int]:
        self.check_terms(scores)
        return paper_beam(scores, self.width, rules)


class Beam1(_PaperBeam):
    """The paper's decoder 1: a beam over the sum of P(i precedes j) for neighbours."""

    takes_scores = True

    def objective(self, probabilities: Floats) -> OrderScores:
        return OrderScores(adjacency=probabilities)


class Beam2(_PaperBeam):
    """The paper's decoder 2: a beam over the sum of P(i precedes j) for all pairs."""


class _Exact(Decoder):
    takes_constraints = True

    def check_size(self, sentence_count: int) -> None:
        check_exact_size(sentence_count)

    def search(self, scores: OrderScores, rules: Rules | None = None) -> list[int]:
        self.check_terms(scores)
        return exact_search(scores, rules)


class Exact1(_Exact):
    """The optimum of decoder 1's objective."""

    takes_scores = True

    def objective(self, probabilities: Floats) -> OrderScores:
        return OrderScores(adjacency=probabilities)


class Exact2(_Exact):
    """The optimum of decoder 2's objective."""


class Greedy(Decoder):
    """Repeatedly places the sentence i with the highest sum of P(i,j) - P(j,i) over the unplaced j."""

    takes_constraints = takes_scores = True

    def search(self, scores: OrderScores, rules: Rules | None = None) -> list[int]:
        return greedy_search(scores, rules)
