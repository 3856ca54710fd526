"""Leaving out duplicates and unrelated sentences, and ordering the rest as if those had never been there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pairwise_plugins.answers.constraints import Requirements
from pairwise_plugins.answers.results import Alternative, Drop, Ordering
from pairwise_plugins.answers.scoring import Model, OnBatch, scored_batches, verdict_of
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.checkpoints.catalog import LARGE
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Scores
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.duplicates import near_duplicates
from pairwise_plugins.text.paragraph import Paragraph


class Rest(Slots):
    """The slots of what `drops` leave of a `whole` paragraph.

    kept:         the index in the whole of each sentence that is left
    is_scattered: as in `Verdict`
    """

    def __init__(self, whole: Slots, drops: Sequence[Drop], *, is_scattered: bool = False) -> None:
        self.whole, self.is_scattered = whole, is_scattered
        self.drops = sorted(drops, key=lambda drop: drop.index)
        self.kept = sorted(set(range(len(whole.given))) - {drop.index for drop in drops})
        if drops:
            super().__init__(_part(whole.given, self.kept), _demands_on(self.kept, whole))
        else:
            super().__init__(whole.given, whole.demands)

    def in_whole(self, ordering: Ordering) -> Ordering:
        """An ordering of the rest, as one of the whole paragraph."""

        def renumbered(order: Alternative) -> Alternative:
            return replace(order, indices=[self.kept[index] for index in order.indices])

        matrix, count = None, len(self.whole.given)
        if ordering.pair_probabilities is not None:
            matrix = np.full((count, count), np.nan)
            matrix[np.ix_(self.kept, self.kept)] = ordering.pair_probabilities
        return replace(
            ordering,
            indices=[self.kept[index] for index in ordering.indices],
            pair_probabilities=matrix,
            alternatives=list(map(renumbered, ordering.alternatives)),
            declined=ordering.declined and renumbered(ordering.declined),
            given=self.whole.given,
            drops=self.drops,
            is_scattered=self.is_scattered,
        )


def without_duplicates(whole: Slots) -> Rest:
    """What is left once each near duplicate has gone."""
    given, origins = whole.given, whole.origins.tolist()

    def preference(slot: int) -> tuple[int, int, list[str]]:
        # Copies may differ in their items alone, and the input's order must not choose between those.
        item = given.items[origins[slot]] if given.items else {}
        fields = sorted(f"{name}={value}" for name, value in item.items())
        # Of two with the same words, the longer has its punctuation.
        return -len(whole.shown.sentences[slot]), int(whole.texts[slot]), fields

    slots = sorted(range(len(given)), key=preference)
    indices, placed = [origins[slot] for slot in slots], _placed(whole)
    found = near_duplicates(
        [whole.shown.sentences[slot] for slot in slots],
        {at for at, index in enumerate(indices) if index in placed},
    )
    drops = [
        Drop(indices[at], given.sentences[indices[at]], "duplicate", duplicate_of=indices[original])
        for at, original in found.items()
    ]
    return Rest(whole, drops)


def without_unrelated(
    model: Model, batches: Iterable[list[tuple[Rest, Scores]]], on_batch: OnBatch
) -> Iterator[list[tuple[Rest, Scores]]]:
    """Each batch less its unrelated sentences. A paragraph that loses any is read again."""
    for batch in batches:
        rests = [_related(model, *pair) for pair in batch]
        shorter = [new for new, (old, _) in zip(rests, batch, strict=True) if new.kept != old.kept]
        again = dict(pair for read in scored_batches(model, shorter, None, len(batch), None) for pair in read)
        found = [again.get(rest, scores) for rest, (_, scores) in zip(rests, batch, strict=True)]
        if on_batch is not None:
            on_batch(found)
        yield list(zip(rests, found, strict=True))


def _related(model: Model, rest: Rest, scores: Scores) -> Rest:
    if len(rest.kept) < 2:
        return rest
    verdict = verdict_of(model, scores, rest)
    if verdict is None:
        raise OptionError(
            f"this model has not learnt to find unrelated sentences; leave out {spell('drop_unrelated')}, "
            f"or use one that has, such as {spell('model', LARGE)}"
        )
    chances = {rest.kept[at]: verdict.probabilities[at] for at in verdict.unrelated}
    chances = {index: chances[index] for index in chances.keys() - _placed(rest.whole)}
    if not chances and not verdict.is_scattered:
        return rest
    # A duplicate always names a sentence that stays, so the duplicates of an unrelated one are unrelated too.
    chances |= {drop.index: chances[drop.duplicate_of] for drop in rest.drops if drop.duplicate_of in chances}
    sentences = rest.whole.given.sentences
    drops = [drop for drop in rest.drops if drop.index not in chances]
    drops += [Drop(index, sentences[index], "unrelated", chance) for index, chance in chances.items()]
    return Rest(rest.whole, drops, is_scattered=verdict.is_scattered)


def _placed(whole: Slots) -> set[int]:
    """The sentences that must stay, since a constraint or an exercise's choices say where they go."""
    if whole.given.choices:
        return set(range(len(whole.given)))
    return set() if whole.demands is None else set(np.flatnonzero(whole.demands.placed).tolist())


def _part(whole: Paragraph, kept: list[int]) -> Paragraph:
    return replace(
        whole,
        sentences=tuple(whole.sentences[index] for index in kept),
        parses=whole.parses and tuple(whole.parses[index] for index in kept),
        items=whole.items and tuple(whole.items[index] for index in kept),
        document=whole.document and whole.document.without(set(range(len(whole))) - set(kept)),
        before=(),
        dated=None if whole.dated is None else whole.dated[np.ix_(kept, kept)],
    )


def _demands_on(kept: list[int], whole: Slots) -> Requirements | None:
    """The constraints among the `kept` sentences. A pin's position counts among these."""
    if whole.demands is None:
        return None
    rest = whole.demands.among(kept)
    if rest is None or not rest.pins:
        return rest
    if max(rest.pins.values()) >= len(kept) or not Rules(rest.required, rest.pins).can_be_met():
        name = "" if whole.given.id is None else f"paragraph {whole.given.id!r}: "
        raise InputError(
            f"{name}too few sentences are left for the pins once some are dropped; "
            f"to end with a sentence, use {spell('last')}"
        )
    return rest
