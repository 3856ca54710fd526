"""A paragraph's answer as people see it, on a page or in a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pairwise_plugins.answers.results import Answer
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.orderer import Ordering
from pairwise_plugins.views.wording import arrow, counted, move_in_words, percent


class Row(NamedTuple):
    """A sentence of the result. `move` is a short sign, and `move_in_words` is for screen readers."""

    origin: int
    sentence: str
    move: str
    move_in_words: str
    confidence: float | None
    reasons: list[str]


def rows_of(answer: Answer) -> Iterator[Row]:
    """The sentences in their new order."""
    ordering = answer.ordering
    for place, (index, sentence) in enumerate(zip(ordering.indices, ordering.sentences, strict=True)):
        confidence = ordering.sentence_confidence[place] if ordering.sentence_confidence else None
        move = arrow(index, place), move_in_words(index, place)
        if answer.insertion is not None:
            is_new = place == answer.insertion.position
            move = ("new", "inserted") if is_new else ("=", "kept in order")
            confidence = answer.insertion.probability if is_new else None
        links = answer.explanation[place] if answer.explanation else []
        reasons = [f"{one}, then {other} ({value:.2g})" for one, other, value in links]
        yield Row(index, sentence, *move, confidence, reasons)


def summary(answer: Answer) -> str:
    """What happened to the paragraph."""
    indices = answer.ordering.indices
    if answer.insertion is not None:
        return f"{counted(len(indices) - 1, 'sentence')} and a new one"
    moved = sum(index != place for place, index in enumerate(indices))
    return f"{counted(len(indices), 'sentence')}, {moved or 'none'} moved"


def trust(answer: Answer) -> str:
    """The probability of the whole answer, with any reasons to doubt that figure."""
    ordering = answer.ordering
    if len(ordering.indices) < 2:
        return "nothing to order"
    if ordering.probability is None:
        return "this model gives no confidence"
    flaws = {
        "approximate": ordering.confidence_kind == "approximate",
        "uncalibrated": not ordering.calibrated,
        "text mostly unknown to the model": ordering.mostly_unknown,
        "not English": ordering.other_language is not None and not ordering.mostly_unknown,
    }
    listed = ", ".join(flaw for flaw, holds in flaws.items() if holds)
    subject = "order" if answer.insertion is None else "place"
    return f"probability of this {subject} {percent(ordering.probability)}" + f" ({listed})" * bool(listed)


@dataclass
class Totals(Tally):
    """Totals over a run's orderings."""

    paragraphs: int = 0
    sentences: int = 0
    changed: int = 0
    longest: int = 0

    def add(self, ordering: Ordering) -> None:
        """Count one paragraph."""
        self.paragraphs += 1
        self.sentences += len(ordering.indices)
        self.changed += ordering.indices != sorted(ordering.indices)
        self.longest = max(self.longest, len(ordering.indices))
        self.count(ordering)
