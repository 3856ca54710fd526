"""A paragraph's answer as people see it, on a page or in a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pairwise_plugins.answers.results import Alternative, Answer, Coherence
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.orderer import Ordering
from pairwise_plugins.text.labels import spelt
from pairwise_plugins.views.terminal import printable
from pairwise_plugins.views.wording import arrow, counted, move_in_words, percent

_SHOWN_OF_A_SECTION, _QUOTED = 160, 36


class Row(NamedTuple):
    """A sentence of the result. `move` is a short sign, and `move_in_words` is for screen readers."""

    origin: int
    sentence: str
    move: str
    move_in_words: str
    confidence: float | None
    reasons: list[str]
    name: str


def names_of(answer: Answer) -> dict[int, str]:
    """What each sentence is called, by its index in the input: its label, or else that index."""
    indices = answer.ordering.indices
    return dict(zip(indices, answer.labels or map(str, indices), strict=True))


def title(result: Ordering | Coherence) -> str:
    """The word before a result's id. A part of a document has its first line for an id."""
    layout = None if result.given is None else result.given.layout
    return "From" if layout is not None and layout.encoding else "Paragraph"


def shortened(text: str, result: Ordering | Coherence) -> str:
    """A unit of `result`; of a section, only the start."""
    if _unit(result) != "section" or len(text) <= _SHOWN_OF_A_SECTION:
        return text
    return text[:_SHOWN_OF_A_SECTION].rstrip() + "..."


def _unit(result: Ordering | Coherence) -> str:
    return "sentence" if result.given is None or result.given.layout is None else result.given.layout.unit


def rows_of(answer: Answer) -> Iterator[Row]:
    """The sentences in their new order."""
    ordering, names = answer.ordering, names_of(answer)
    for place, (index, sentence) in enumerate(zip(ordering.indices, ordering.sentences, strict=True)):
        confidence = ordering.sentence_confidence[place] if ordering.sentence_confidence else None
        move = arrow(index, place), move_in_words(index, place)
        if answer.insertion is not None:
            is_new = place == answer.insertion.position
            move = ("new", "inserted") if is_new else ("=", "kept in order")
            confidence = answer.insertion.probability if is_new else None
        links = answer.explanation[place] if answer.explanation else []
        reasons = [f"{one}, then {other} ({value:.2g})" for one, other, value in links]
        yield Row(index, shortened(sentence, ordering), *move, confidence, reasons, names[index])


def in_words(other: Alternative, answer: Answer) -> str:
    """How another order differs from the answer, or how it starts if it differs much."""
    ours, theirs, labels = answer.ordering.indices, other.indices, answer.labels
    names, texts = names_of(answer), dict(zip(ours, answer.ordering.sentences, strict=True))

    def name(index: int) -> str:
        text = " ".join(texts[index].split())
        start = text if len(text) <= _QUOTED else text[:_QUOTED].rsplit(" ", 1)[0] + "..."
        return names[index] if labels else f'"{start}"'

    changed = [place for place, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0] != pair[1]]
    if not changed:
        return "the same order"
    start, end = changed[0], changed[-1] + 1
    old, new = ours[start:end], theirs[start:end]
    if len(changed) == 2:
        words = f"swap {name(old[0])} and {name(old[-1])}"
    elif new == [*old[1:], old[0]]:
        words = f"move {name(old[0])} after {name(old[-1])}"
    elif new == [old[-1], *old[:-1]]:
        words = f"move {name(old[-1])} before {name(old[0])}"
    else:
        words = f"after {name(ours[start - 1])} put " if start else "start with "
        words += ", then ".join(map(name, new))
    return f"{spelt([names[index] for index in theirs])}: {words}" if labels else words


def label_line(answer: Answer) -> str:
    """An exercise's answer, after its question if it had one."""
    ordering = answer.ordering
    order = "abstained" if ordering.abstained else spelt(answer.labels or ()) if ordering.indices[1:] else "-"
    question = ordering.annotations.get("question")
    if not isinstance(question, str):
        return printable(order)
    return printable(f"{question}{':' * question[-1:].isalnum()} {order}")


def summary(answer: Answer) -> str:
    """What happened to the paragraph."""
    indices = answer.ordering.indices
    if answer.insertion is not None:
        return f"{counted(len(indices) - 1, 'sentence')} and a new one"
    moved = sum(index != place for place, index in enumerate(indices))
    words = f"{counted(len(indices), _unit(answer.ordering))}, {moved or 'none'} moved"
    return f"{spelt(labels)}; {words}" if moved and (labels := answer.labels) else words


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
    words = f"probability of this {subject} {percent(ordering.probability)}"
    if ordering.declined is not None:
        words = f"abstained: the model's own order has probability {percent(ordering.declined.probability)}"
    return words + f" ({listed})" * bool(listed)


@dataclass
class Totals(Tally):
    """Totals over a run's orderings."""

    paragraphs: int = 0
    sentences: int = 0
    changed: int = 0
    longest: int = 0
    abstained: int = 0
    lettered: int = 0

    def add(self, ordering: Ordering) -> None:
        """Count one paragraph."""
        self.paragraphs += 1
        self.sentences += len(ordering.indices)
        self.changed += ordering.indices != sorted(ordering.indices)
        self.longest = max(self.longest, len(ordering.indices))
        self.abstained += ordering.abstained
        self.count(ordering)

    def count_labels(self, answer: Answer) -> None:
        """Count an exercise that had no labels of its own."""
        self.lettered += answer.lettered and len(answer.ordering.indices) > 1 and not answer.ordering.labels

    def messages(self) -> list[str]:
        """What the model could not read, and where labels were made up."""
        lettered = (
            f"found no labels in {counted(self.lettered, 'paragraph')}, so A is the first sentence given"
        )
        return super().messages() + [lettered] * bool(self.lettered)
