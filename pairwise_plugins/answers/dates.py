"""Following the dates that open a paragraph's units, so that the model settles only ties."""

import re
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from pairwise_plugins.answers.choices import offered_orders
from pairwise_plugins.answers.constraints import Requirements
from pairwise_plugins.answers.scoring import Answer
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Flags, Indices
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import clean

Dates = Literal["auto", "day-first", "month-first", "off"]
DATES = get_args(Dates)
# No stamp is longer, nor has its first digit later.
_HEAD, _DIGIT = 100, re.compile(r".{0,40}\d", re.DOTALL)


class Dating(NamedTuple):
    """`precedes` [N,N]: by its date, sentence i comes before j; None without dates. `note` is a warning."""

    precedes: Flags | None = None
    note: str | None = None

    def shown_in(self, result: Answer) -> Answer:
        """`result` with its `by_date` and `date_note`."""
        if self.precedes is None and self.note is None:
            return result
        return replace(result, by_date=self.precedes is not None, date_note=self.note)


def dating(paragraph: Paragraph, dates: str) -> Dating:
    """What the paragraph's column of dates, or else those that open its sentences, say of its order."""
    if dates == "off" or len(paragraph) < 2:
        return Dating()
    if paragraph.dated is not None:
        return Dating(paragraph.dated if paragraph.dated.any() else None)
    if not all(map(_DIGIT.match, paragraph.sentences)):
        return Dating()
    from pairwise_plugins.text.timeline import opening_stamps, timeline  # most text is spared its import

    stamps = opening_stamps([clean(sentence[:_HEAD]) for sentence in paragraph.sentences])
    if stamps is None:
        return Dating()
    found = timeline(stamps, None if dates == "auto" else dates == "day-first")
    if found is None:
        # Unless the user has spoken of dates, these were most likely some other numbers.
        return Dating(
            note=None if dates == "auto" else f"the dates cannot all be read as {spell('dates', dates)}"
        )
    note = found.note
    if found.is_ambiguous:
        note = (
            "day and month could be swapped, which changes the order, so the model settled what they leave "
            f"open; use {spell('dates', 'day-first')} or {spell('dates', 'month-first')}"
        )
    return Dating(found.precedes if found.precedes is not None and found.precedes.any() else None, note)


def following_dates(slots: Slots, dates: str, decoder: Decoder) -> tuple[Slots, Dating]:
    """`slots`, bound to the dates as far as their own constraints allow. The model's scores hold for both."""
    found = dating(slots.given, dates)
    if found.precedes is None:
        return slots, found
    if not decoder.takes_constraints:
        return slots, Dating(note=f"the dates were not followed, since {decoder.label} takes no constraints")
    count = len(slots.given)
    nobody = np.zeros(count, dtype=bool)
    own = slots.demands or Requirements(np.zeros((count, count), dtype=bool), nobody, {}, nobody)
    note = found.note
    # The user's word counts for more: first the sentences that were placed lose their dates, then sources'.
    for undated in (nobody, own.placed, own.named):
        precedes = found.precedes & ~undated & ~undated[:, None]
        if precedes.any() and (both := _together(own, precedes, slots)) is not None:
            return Slots(slots.given, both), Dating(precedes, note)
        note = "the constraints or choices contradict the dates, and were followed instead"
    return slots, Dating(note=note)


def _together(own: Requirements, precedes: Flags, slots: Slots) -> Requirements | None:
    """What the constraints and the dates demand together; None if no order on offer meets both."""
    required = own.required | precedes
    if own.required.any():  # each alone already has all that it implies
        for middle in range(len(required)):
            required |= required[:, [middle]] & required[middle]
    if required.diagonal().any():
        return None
    rules = Rules(required, own.pins)
    if own.pins and not rules.can_be_met():
        return None
    if slots.given.choices and not any(map(rules.allow, offered_orders(slots.given))):
        return None
    # Copies stay interchangeable unless their dates tell them apart.
    texts = slots.texts[slots.given_order()]
    twins = slots.origins[texts]
    relations = np.hstack([precedes, precedes.T])
    differs = (relations != relations[twins]).any(axis=1)
    return Requirements(required, own.named | np.isin(texts, texts[differs]), own.pins, own.placed)


def pairs_mended(precedes: Flags) -> Indices:
    """[N,N]: how many fewer pairs stand against their dates once sentence i has moved to position j."""
    return _passed(precedes) - _passed(precedes.T)


def sure_moves(precedes: Flags) -> Indices:
    """`pairs_mended`, but -1 for a move that puts any pair against its dates. Unless all agree, one mends."""
    return np.where(_passed(precedes.T) > 0, -1, _passed(precedes))


def _passed(precedes: Flags) -> Indices:
    """[N,N]: on its way to position j, how many earlier sentences i passes going down, or later going up."""
    down = np.triu(precedes.T, 1).cumsum(axis=1)
    up = np.tril(precedes, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]
    passed: Indices = down + up
    return passed
