"""The one step from a paragraph's scores to its order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pairwise_plugins.answers.objectives import StepObjective, each_text_once, symmetrised
from pairwise_plugins.answers.slots import Slots, groups
from pairwise_plugins.decoders.arrays import read_probabilities
from pairwise_plugins.decoders.base import Decoder, as_decoder
from pairwise_plugins.decoders.catalog import Auto
from pairwise_plugins.decoders.lattice import Lattice
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.exact import exact_searches
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import Prediction, Scores

# Past this, a search is no longer dominated by the cost of calling NumPy.
_MOST_BATCHED_SENTENCES = 8


def search(scores: Scores, decoder: Decoder, slots: Slots | None = None) -> list[int]:
    """The best order of the slots under their constraints, with the scores of identical sentences pooled."""
    if slots is not None and len(slots.shown) < 2:
        return list(range(len(slots.shown)))
    order = _search(scores, decoder, slots)
    if slots is not None:
        _check_order(order, len(slots.shown))
        if not slots.allows(order):
            raise OptionError(f"{as_decoder(decoder).label} returned an order that breaks the constraints")
    return order


def search_batch(batch: Sequence[tuple[Slots, Scores]], decoder: Decoder) -> Iterator[list[int]]:
    """`search` for each paragraph, lazily. Short, plain ones of one length are searched together."""
    by_length: dict[int, dict[int, OrderScores]] = defaultdict(dict)
    for index, (slots, scores) in enumerate(batch if type(decoder) is Auto and len(batch) > 1 else ()):
        terms = scores.search_potentials or scores.potentials
        is_plain = slots.rules is None and not slots.has_copies and scores.own_search is None
        if terms is not None and is_plain and 2 <= terms.sentence_count <= _MOST_BATCHED_SENTENCES:
            by_length[terms.sentence_count][index] = terms
    found: dict[int, list[int]] = {}
    for alike in by_length.values():
        found.update(zip(alike, exact_searches(list(alike.values())), strict=True))
    return (found.get(index) or search(scores, decoder, slots) for index, (slots, scores) in enumerate(batch))


def _search(scores: Scores, given: Decoder, slots: Slots | None) -> list[int]:
    decoder, matrix, stepper = as_decoder(given), scores.pair_probabilities, scores.stepper
    rules = None if slots is None else slots.rules
    texts = np.zeros(0, dtype=np.intp) if slots is None else slots.texts
    potentials = scores.search_potentials or scores.potentials
    if matrix is not None and not decoder.follows_host:
        potentials = stepper = None
    # A host's own search knows nothing of copies and constraints, so ours is preferred for those.
    can_pool = potentials is not None and decoder.follows_host and groups(texts)
    can_constrain = rules is not None and (potentials is not None or stepper is not None)
    if scores.own_search is not None and not can_pool and not can_constrain:
        order = scores.own_search(given)
        if order is not None and (rules is None or rules.allow(_check_order(order, len(texts)))):
            return order
    if potentials is not None:
        pooled = symmetrised(potentials, texts)
        if rules is not None and rules.pins:
            return decoder.search_pinned(pooled, rules.required, rules.pins)
        return decoder.search(pooled) if rules is None else decoder.search_within(pooled, rules.required)
    if slots is not None and stepper is not None and (rules is not None or matrix is None):
        walk = StepObjective(stepper, slots.exchangeable).walk(1, rules)
        beam = Lattice(walk, each_text_once(slots), decoder.width or stepper.width, keep=None, sample=False)
        return [int(slot) for slot in beam.best(1)[0][0]]
    if matrix is None:
        raise OptionError("this model gives only an order and no scores, so it cannot take constraints")
    if rules is None:
        return decoder(matrix)
    averaged = symmetrised(OrderScores(precedence=read_probabilities(matrix)), texts).precedence
    assert averaged is not None
    if rules.pins:
        return decoder.decode_pinned(averaged, rules.required, rules.pins)
    return decoder.decode_within(averaged, rules.required)


def predictions(found: Sequence[Scores], decoder: Decoder) -> list[Prediction]:
    """`Host.predict`, for a host that has scored the paragraphs."""
    return [
        Prediction(
            search(scores, decoder),
            scores.pair_probabilities,
            scores.truncated,
            scores.potentials,
            scores.stepper,
            scores.unknown_share,
            scores.search_potentials,
        )
        for scores in found
    ]


def _check_order(order: list[int], count: int) -> list[int]:
    if sorted(order) != list(range(count)):
        raise OptionError(f"the decoder returned {order}, not an order of {count} sentences")
    return order
