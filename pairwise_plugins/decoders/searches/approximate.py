"""A good order for a paragraph of any length."""

import numpy as np

from pairwise_plugins.decoders.arrays import Flags
from pairwise_plugins.decoders.required import penalised
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.greedy import greedy_search
from pairwise_plugins.decoders.searches.local_search import improve_order
from pairwise_plugins.decoders.searches.look_ahead import look_ahead_beam


def approximate_search(scores: OrderScores, width: int, required: Flags | None = None) -> list[int]:
    """The better of a look-ahead beam's order and a sort by total margin, each after local search."""
    if scores.sentence_count < 2:
        return list(range(scores.sentence_count))
    margins, links = scores.margins(), scores.links()
    starts = [look_ahead_beam(margins, links, width, required)]
    if required is not None:
        starts.append(np.array(greedy_search(scores, required)))
        # Both starts obey the constraints, and no move can then gain by breaking one.
        margins = penalised(scores, required).margins()
    elif scores.precedence is not None:
        starts.append(np.argsort(-margins.sum(axis=1), kind="stable"))
    best = max((improve_order(start, margins, links) for start in starts), key=scores.total)
    return [int(index) for index in best]
