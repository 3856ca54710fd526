"""The order that is returned when the model is not sure enough of its own."""

import numpy as np

from pairwise_plugins.answers.search import search
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.host import Scores
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.text.paragraph import Paragraph


def least_changed(slots: Slots) -> list[int]:
    """The input's indices; or, if they break the constraints, the order that meets those in fewest swaps."""
    indices = list(range(len(slots.given)))
    if slots.allows(slots.given_order()):
        return indices
    # Stand-ins that all differ, since the search would pool the scores of copies.
    stand_ins = Slots(Paragraph(tuple(f"x{at}" for at in indices)), slots.demands)
    kept = OrderScores(precedence=np.less.outer(stand_ins.origins, stand_ins.origins).astype(float))
    return stand_ins.restore(search(Scores(None, kept), create_decoder("auto"), stand_ins))
