"""A good order for a paragraph of any length."""

import numpy as np

from pairwise_plugins.decoders.rules import Rules, penalised
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.greedy import greedy_search, repaired
from pairwise_plugins.decoders.searches.local_search import improve_around_pins, improve_order
from pairwise_plugins.decoders.searches.look_ahead import look_ahead_beam


def approximate_search(scores: OrderScores, width: int, rules: Rules | None = None) -> list[int]:
    """The better of a look-ahead beam's order and a sort by total margin, each after local search."""
    if scores.sentence_count < 2:
        return list(range(scores.sentence_count))
    margins, links = scores.margins(), scores.links()
    starts = [look_ahead_beam(margins, links, width, rules)]
    if rules is not None:
        starts.append(np.array(greedy_search(scores, rules)))
        # The starts obey the constraints, and no move can then gain by breaking one.
        margins = penalised(scores, rules).margins()
    elif scores.precedence is not None:
        starts.append(np.argsort(-margins.sum(axis=1), kind="stable"))
    if rules is not None and rules.pins:
        # With this start, pinning a sentence where it already stands never gives a worse order.
        unpinned = approximate_search(scores, width, Rules(rules.required) if rules.required.any() else None)
        starts.append(np.array(repaired(unpinned, rules)))
        improved = [improve_around_pins(start, margins, links, rules.pins) for start in starts]
    else:
        improved = [improve_order(start, margins, links) for start in starts]
    return [int(index) for index in max(improved, key=scores.total)]
