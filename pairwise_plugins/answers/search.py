"""The one step from a paragraph's scores to its order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pairwise_plugins.answers.objectives import StepObjective, each_text_once, symmetrised
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.decoders.arrays import Floats, read_probabilities
from pairwise_plugins.decoders.base import Decoder
from pairwise_plugins.decoders.catalog import Auto
from pairwise_plugins.decoders.lattice import Lattice
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.exact import exact_searches
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import Scores, Stepper

# Past this, a search is no longer dominated by the cost of calling NumPy.
_MOST_BATCHED_SENTENCES = 8


def search(scores: Scores, decoder: Decoder, slots: Slots) -> list[int]:
    """The best order of the slots under their constraints, with the scores of identical sentences pooled."""
    if len(slots.shown) < 2:
        return list(range(len(slots.shown)))
    order = None
    if decoder.follows_host or scores.pair_probabilities is None:
        order = _search_as_host_does(scores, decoder, slots)
    if order is None:
        order = _decode_pairs(scores.pair_probabilities, decoder, slots)
    if not _is_allowed(order, slots):
        raise OptionError(f"{decoder.label} returned an order that breaks the constraints")
    return order


def search_batch(batch: Sequence[tuple[Slots, Scores]], decoder: Decoder) -> Iterator[list[int]]:
    """`search` for each paragraph, lazily. Under `auto`, short plain ones are searched together."""
    found = _search_together(batch) if type(decoder) is Auto and len(batch) > 1 else {}
    return (found.get(index) or search(scores, decoder, slots) for index, (slots, scores) in enumerate(batch))


def _search_together(batch: Sequence[tuple[Slots, Scores]]) -> dict[int, list[int]]:
    """By index in `batch`, the best order of each short paragraph without constraints or copies."""
    by_length: dict[int, dict[int, OrderScores]] = defaultdict(dict)
    for index, (slots, scores) in enumerate(batch):
        terms = scores.search_potentials or scores.potentials
        is_plain = slots.rules is None and not slots.has_copies
        if terms is not None and is_plain and 2 <= terms.sentence_count <= _MOST_BATCHED_SENTENCES:
            by_length[terms.sentence_count][index] = terms
    found: dict[int, list[int]] = {}
    for alike in by_length.values():
        found.update(zip(alike, exact_searches(list(alike.values())), strict=True))
    return found


def _search_as_host_does(scores: Scores, decoder: Decoder, slots: Slots) -> list[int] | None:
    """The order by the host's own objective or search; None leaves the paragraph to its pair matrix."""
    if potentials := scores.search_potentials or scores.potentials:
        decoder.check_model(has_pair_probabilities=False)
        return decoder.search(symmetrised(potentials, slots.texts), slots.rules)
    # A host's own search knows nothing of constraints, so a stepper is better for those.
    if scores.own_search is not None and (slots.rules is None or scores.stepper is None):
        order = scores.own_search(decoder)
        if order is not None and _is_allowed(order, slots):
            return order
    if scores.stepper is not None and (slots.rules is not None or scores.pair_probabilities is None):
        return _beam_search(scores.stepper, decoder, slots)
    return None


def _beam_search(stepper: Stepper, decoder: Decoder, slots: Slots) -> list[int]:
    walk = StepObjective(stepper, slots.exchangeable).walk(1, slots.rules)
    beam = Lattice(walk, each_text_once(slots), decoder.width or stepper.width, keep=None, sample=False)
    return [int(slot) for slot in beam.best(1)[0][0]]


def _decode_pairs(matrix: Floats | None, decoder: Decoder, slots: Slots) -> list[int]:
    if matrix is None:
        raise OptionError(
            "this model gives only an order and no scores, so it cannot take constraints or follow dates"
        )
    if slots.rules is None:
        return decoder.model_order(matrix)
    objective = decoder.objective(read_probabilities(matrix))
    return decoder.search(symmetrised(objective, slots.texts), slots.rules)


def _is_allowed(order: list[int], slots: Slots) -> bool:
    """Whether `order` meets the constraints. One that is no order of the slots is an error."""
    if sorted(order) != list(range(len(slots.shown))):
        raise OptionError(f"the search returned {order}, not an order of {len(slots.shown)} sentences")
    return slots.allows(order)
