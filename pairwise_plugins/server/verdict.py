"""The one verdict of "Check my draft", and the marks that the page puts on rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from pairwise_plugins.answers.display import percent
from pairwise_plugins.answers.results import Coherence
from pairwise_plugins.server.layout import Layout, layout_of
from pairwise_plugins.text.document import Document
from pairwise_plugins.text.moving import with_move

#: Reads a changed text as the draft was read.
Reader = Callable[[str], Document]
# What a model with no opinion scores.
_CHANCE = 0.5


@dataclass(frozen=True)
class Fix:
    """A button's `label`, the text that it makes, and the `position` of the unit to look at in that."""

    label: str
    layout: Layout
    position: int


@dataclass(frozen=True)
class Mark:
    """A remark on the unit at `position`. Its `note` may lead up to the `side` of a `neighbour`."""

    position: int
    headline: str
    note: str
    fix: Fix | None = None
    neighbour: int | None = None
    side: Literal["before", "after"] | None = None


@dataclass(frozen=True)
class Verdict:
    """A `headline`, and in `detail` how far to trust it."""

    tone: Literal["clear", "doubt"]
    headline: str
    detail: str
    marks: list[Mark] = field(default_factory=list)


def verdict_on(rating: Coherence, misses: float | None, read: Reader) -> Verdict:
    """What to tell the writer. `misses` is the share of misplaced sentences that the model overlooks."""
    if rating.score is None:
        return Verdict("doubt", "Nothing to check", "No paragraph or list has two parts to compare.")
    undated = [group for group in rating.groups or [rating] if group.score is not None and not group.by_date]
    if undated and _is_unreadable(rating):
        return Verdict("doubt", "This model cannot check this text", "It cannot read enough of the words.")
    if marks := [*unrelated_marks(rating), *_misplaced(rating, read)]:
        headline = ". ".join(dict.fromkeys(mark.headline for mark in marks))
        return Verdict("doubt", headline, "The check can be wrong, so judge for yourself.", marks)
    if not undated:
        return Verdict("clear", "In order of date", "No part stands before one with an earlier date or time.")
    if any(group.is_scattered for group in undated):
        detail = "So many look unrelated that none can be singled out."
        return Verdict("doubt", "Some parts seem to share no subject", detail)
    # The model's score of a dated list says nothing, so beside one the others are judged one by one.
    if any((one.score or 0) < _CHANCE for one in (undated if rating.by_date else [rating])):
        detail = "No single move clearly mends it. \u201cPut in order\u201d shows what the model would do."
        return Verdict("doubt", "Several parts may be out of order", detail)
    return Verdict("clear", "Nothing was found out of place", _how_much_it_misses(misses))


def _is_unreadable(rating: Coherence) -> bool:
    return rating.other_language is not None or rating.mostly_unknown


def _how_much_it_misses(misses: float | None) -> str:
    if misses is None:
        return "That is no proof: this check can miss a misplaced sentence."
    return f"That is no proof: in tests, this model missed {misses:.0%} of misplaced sentences."


def _misplaced(rating: Coherence, read: Reader) -> Iterator[Mark]:
    document, index, position = rating.document, rating.most_out_of_place, rating.better_position
    if document is None or index is None or position is None:
        return
    own = next(number for number, members in enumerate(document.ranges) if index in members)
    target = own
    if rating.better_paragraph is not None:
        target = [group.id for group in rating.groups].index(rating.better_paragraph)
    others = [at for at in range(len(rating.sentences)) if at != index]
    side: Literal["before", "after"] = "before"
    if position > 0 and others[position - 1] in document.ranges[target]:
        side = "after"
    unit = document.groups[own].unit
    where = "" if target == own else "in another paragraph, "
    is_by_date = (rating.groups or [rating])[own].by_date and rating.move_probability == 1
    yield Mark(
        index,
        f"{_one(unit)} {'is out of date order' if is_by_date else 'looks out of place'}",
        f"By its date, this goes {side}" if is_by_date else f"This probably belongs {where}{side}",
        Fix("Move it there", layout_of(read(with_move(document, index, position, target))), position),
        neighbour=others[position - 1 if side == "after" else position],
        side=side,
    )


def unrelated_marks(rating: Coherence) -> Iterator[Mark]:
    """A mark on each unit that probably does not belong."""
    if rating.document is None or rating.unrelated_probabilities is None or _is_unreadable(rating):
        return
    units = [group.unit for group in rating.document.groups for _ in group.spans]
    chance = "chance" if rating.unrelated_calibrated else "uncalibrated chance"
    for index in rating.unrelated:
        subject = _one(units[index]) if len(rating.unrelated) == 1 else "More than one part"
        figure = percent(rating.unrelated_probabilities[index])
        yield Mark(
            index, f"{subject} may not belong", f"{figure} {chance} that this is unrelated to the rest"
        )


def _one(unit: str) -> str:
    return f"{'An' if unit == 'item' else 'A'} {unit}"
