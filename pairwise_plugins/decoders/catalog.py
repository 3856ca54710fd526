"""The built-in decoders. Each fixes its objective, so that no option can change what a name means."""

import numpy as np

from pairwise_plugins.decoders.approximate import approximate_search
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.decoders.base import Decoder
from pairwise_plugins.decoders.exact import check_exact_size, exact_search
from pairwise_plugins.decoders.paper_beam import paper_beam
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.options import check_count

_AUTO_WIDTH = 32
_AUTO_EXACT_SENTENCES = 12  # Up to here the exact search is about as quick as the approximate one.


class Auto(Decoder):
    """Objective 2, or the host's own: exact for short paragraphs, else a look-ahead beam and local search."""

    follows_host = True

    def __init__(self, width: int | None = None) -> None:
        if width is not None:
            check_count("width", width)
        # Left open, a host with a beam of its own keeps its own width.
        self.width = None if width is None else int(width)

    def decode(self, probabilities: Floats) -> list[int]:
        return self.search(OrderScores(precedence=probabilities))

    def search(self, scores: OrderScores) -> list[int]:
        """The order with the highest total that can be found quickly."""
        if scores.sentence_count <= _AUTO_EXACT_SENTENCES:
            return exact_search(scores)
        return approximate_search(scores, self.width or _AUTO_WIDTH)


class _PaperBeam(Decoder):
    def __init__(self, width: int = 64) -> None:
        check_count("width", width)
        self.width = int(width)


class Beam1(_PaperBeam):
    """The paper's decoder 1: a beam over the sum of P(i precedes j) for neighbours."""

    def decode(self, probabilities: Floats) -> list[int]:
        return paper_beam(probabilities, self.width, whole_prefix=False)


class Beam2(_PaperBeam):
    """The paper's decoder 2: a beam over the sum of P(i precedes j) for all pairs."""

    def decode(self, probabilities: Floats) -> list[int]:
        return paper_beam(probabilities, self.width, whole_prefix=True)


class _Exact(Decoder):
    def check_size(self, sentence_count: int) -> None:
        check_exact_size(sentence_count)


class Exact1(_Exact):
    """The optimum of decoder 1's objective."""

    def decode(self, probabilities: Floats) -> list[int]:
        return exact_search(OrderScores(adjacency=probabilities))


class Exact2(_Exact):
    """The optimum of decoder 2's objective."""

    def decode(self, probabilities: Floats) -> list[int]:
        return exact_search(OrderScores(precedence=probabilities))


class Greedy(Decoder):
    """Repeatedly places the sentence i with the highest sum of P(i,j) - P(j,i) over the unplaced j."""

    def decode(self, probabilities: Floats) -> list[int]:
        margins = probabilities - probabilities.T
        leads = margins.sum(axis=1)
        order = []
        for _ in range(len(margins)):
            leader = int(leads.argmax())
            order.append(leader)
            leads -= margins[:, leader]
            leads[leader] = -np.inf
        return order


auto, beam_1, beam_2, exact_1, exact_2, greedy = Auto, Beam1, Beam2, Exact1, Exact2, Greedy
