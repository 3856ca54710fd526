"""A text of several groups: each is answered alone, and their answers make up the text's."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice, pairwise
from typing import Any, TypeVar

import numpy as np

from pairwise_plugins.answers.constraints import Requirements
from pairwise_plugins.answers.results import Alternative, Coherence, ConfidenceKind, Drop, Ordering, Result
from pairwise_plugins.answers.slots import log_order_count
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.errors import InputError
from pairwise_plugins.reading.units import paragraph_of
from pairwise_plugins.text.paragraph import Paragraph, with_context
from pairwise_plugins.text.presentation import present

Group = TypeVar("Group")
Answer = TypeVar("Answer", bound=Result)


def groups_of(text: Paragraph) -> list[Paragraph]:
    """A paragraph for each group of `text`, numbered from "1". Without two groups, `text` itself."""
    if text.document is None or len(text.document.groups) < 2:
        return [text]
    parts = (paragraph_of(part, str(number)) for number, part in enumerate(text.document.parts(), 1))
    return [with_context(part, text.context) for part in parts]


def demands_by_group(groups: Sequence[Paragraph], demands: Requirements | None) -> list[Requirements | None]:
    """What the constraints on a whole text demand of each of its `groups`."""
    if demands is None or len(groups) == 1:
        return [demands for _ in groups]
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    leaving = [index for index, position in demands.pins.items() if owners[index] != owners[position]]
    leaving += np.argwhere(demands.required & (owners[:, None] > owners))[:1, 0].tolist()
    if leaving:
        raise InputError(
            f"the constraints would move sentence {leaving[0]} past the bounds of its paragraph or list; "
            "to order all the sentences together, give them as a list"
        )
    found: list[Requirements | None] = []
    start = 0
    for group in groups:
        found.append(demands.among(range(start, start + len(group)), start))
        start += len(group)
    return found


def by_text(
    texts: Iterable[Paragraph],
    split: Callable[[Paragraph], list[Group]],
    answer: Callable[[Iterator[Group]], Iterator[Answer]],
    join: Callable[[Paragraph, list[Answer]], Answer],
) -> Iterator[Answer]:
    """One answer for each of `texts`, lazily. `answer` gets all their groups as one stream, to batch them."""
    waiting: deque[tuple[Paragraph, int]] = deque()

    def groups() -> Iterator[Group]:
        for text in texts:
            found = split(text)
            waiting.append((text, len(found)))
            yield from found

    def joined(answers: Iterator[Answer]) -> Iterator[Answer]:
        for first in answers:
            text, count = waiting.popleft()
            yield first if count == 1 else join(text, [first, *islice(answers, count - 1)])

    return joined(answer(groups()))


def joined_ordering(text: Paragraph, groups: list[Ordering], top_k: int) -> Ordering:
    """The groups are independent, so their probabilities multiply."""
    indices = _joined_indices(groups, [group.indices for group in groups])
    explanations = [group.explanation for group in groups if group.explanation is not None]
    ordering = Ordering(
        indices,
        [text.sentences[index] for index in indices],
        text.id,
        pair_probabilities=_joined_matrix(groups),
        abstained=any(group.abstained for group in groups),
        min_confidence=groups[0].min_confidence,
        explanation=[links for found in explanations for links in found] if explanations else None,
        is_exercise=groups[0].is_exercise,
        groups=groups,
        drops=_joined_drops(groups),
        **_shared_fields(text, groups),
    )
    movable = [group for group in groups if len(group.indices) > 1]
    if not movable or any(group.probability is None for group in movable):
        return ordering
    alternatives = _best_combinations(text, groups, top_k)
    declined = None
    if ordering.abstained:
        declined = _combination(text, groups, [group.declined or _options(group)[0] for group in groups])
    return replace(
        ordering,
        probability=alternatives[0].probability,
        sentence_confidence=[value for group in groups for value in group.sentence_confidence or [1.0]],
        alternatives=alternatives,
        confidence_kind=_joined_kind(movable),
        calibrated=movable[0].calibrated,
        declined=declined,
    )


def joined_coherence(text: Paragraph, groups: list[Coherence]) -> Coherence:
    """The rating of a whole text, with the likeliest of its groups' moves."""
    starts, start = {}, 0
    for group in groups:
        starts[group.id] = start
        start += len(group.sentences)
    log_probability = sum(group.log_probability for group in groups)
    log_orders = sum(_log_orders(group) for group in groups)
    rating = Coherence(
        2 ** (log_probability / log_orders) if log_orders else None,
        log_probability,
        list(text.sentences),
        [fit for group in groups for fit in group.sentence_fit],
        None,
        None,
        _joined_kind(groups),
        groups[0].calibrated,
        text.id,
        groups=groups,
        unrelated=[starts[group.id] + index for group in groups for index in group.unrelated],
        unrelated_probabilities=_joined_probabilities(groups),
        unrelated_calibrated=any(group.unrelated_calibrated for group in groups),
        **_shared_fields(text, groups),
    )
    suspects = [(group, group.most_out_of_place) for group in groups if group.most_out_of_place is not None]
    if not suspects:
        return rating
    worst, index = max(suspects, key=lambda one: (one[0].move_probability or 0, -one[0].sentence_fit[one[1]]))
    rating = replace(rating, most_out_of_place=starts[worst.id] + index)
    if worst.better_position is None:
        return rating
    target = worst.id if worst.better_paragraph is None else worst.better_paragraph
    # Once the sentence has left, every later paragraph starts one place sooner.
    position = starts[target] + worst.better_position - (starts[target] > starts[worst.id])
    return replace(
        rating,
        better_position=position,
        better_paragraph=worst.better_paragraph,
        move_probability=worst.move_probability,
    )


def _log_orders(group: Coherence) -> float:
    return log_order_count(present(Paragraph(tuple(group.sentences))).shown.sentences)


def _shared_fields(text: Paragraph, groups: Sequence[Result]) -> dict[str, Any]:
    return {
        "truncated": sum(group.truncated for group in groups),
        "mostly_unknown": any(group.mostly_unknown for group in groups),
        "other_language": next((group.other_language for group in groups if group.other_language), None),
        "by_date": any(group.by_date for group in groups),
        "date_note": next((group.date_note for group in groups if group.date_note), None),
        "is_scattered": any(group.is_scattered for group in groups),
        "annotations": text.annotations,
        "given": text,
    }


def _joined_kind(groups: Sequence[Ordering | Coherence]) -> ConfidenceKind:
    return "exact" if all(group.confidence_kind == "exact" for group in groups) else "approximate"


def _joined_probabilities(groups: list[Coherence]) -> list[float] | None:
    """A sentence that is alone in its group has no rest to be unrelated to."""
    if all(group.unrelated_probabilities is None for group in groups):
        return None
    return [one for group in groups for one in group.unrelated_probabilities or [0.0] * len(group.sentences)]


def _starts(groups: list[Ordering]) -> list[int]:
    """The index in the whole input at which each group starts, and then the input's length."""
    return [0, *accumulate(len(group.indices) + len(group.dropped) for group in groups)]


def _joined_indices(groups: list[Ordering], orders: list[list[int]]) -> list[int]:
    return [start + index for start, order in zip(_starts(groups), orders, strict=False) for index in order]


def _joined_drops(groups: list[Ordering]) -> list[Drop] | None:
    if groups[0].drops is None:
        return None
    drops = []
    for start, group in zip(_starts(groups), groups, strict=False):
        for drop in group.drops or ():
            original = None if drop.duplicate_of is None else start + drop.duplicate_of
            drops.append(replace(drop, index=start + drop.index, duplicate_of=original))
    return drops


def _joined_matrix(groups: list[Ordering]) -> Floats | None:
    """[N,N], in which each group is certain to precede the next."""
    starts = _starts(groups)
    matrix = np.triu(np.ones((starts[-1], starts[-1])))
    for group, (start, end) in zip(groups, pairwise(starts), strict=True):
        if group.pair_probabilities is None:
            return None
        matrix[start:end, start:end] = group.pair_probabilities
    dropped = np.isnan(matrix.diagonal())
    matrix[dropped] = matrix[:, dropped] = np.nan
    return matrix


def _options(group: Ordering) -> list[Alternative]:
    return group.alternatives or [Alternative(group.indices, group.sentences, 1.0)]


def _combination(text: Paragraph, groups: list[Ordering], chosen: Sequence[Alternative]) -> Alternative:
    indices = _joined_indices(groups, [one.indices for one in chosen])
    probability = math.prod(one.probability for one in chosen)
    return Alternative(indices, [text.sentences[index] for index in indices], probability)


def _best_combinations(text: Paragraph, groups: list[Ordering], top_k: int) -> list[Alternative]:
    """The groups' own orders together, and then the most probable other choices of one order for each."""
    own = tuple(_options(group)[0] for group in groups)
    best: list[tuple[float, tuple[Alternative, ...]]] = [(1.0, ())]
    for group in groups:
        # No pair whose ranks multiply to more than `top_k` can be among the best.
        options = sorted(_options(group), key=lambda option: -option.probability)
        longer = (
            (probability * option.probability, (*chosen, option))
            for rank, (probability, chosen) in enumerate(best, 1)
            for option in options[: top_k // rank]
        )
        best = heapq.nlargest(top_k, longer, key=lambda candidate: candidate[0])
    others = [chosen for _, chosen in best if chosen != own]
    return [_combination(text, groups, chosen) for chosen in [own, *others][:top_k]]
