"""A paragraph's answer as people see it, on a page or in a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from pairwise_plugins.answers.results import Alternative, Insertion, Ordering, Result
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.checkpoints.catalog import DEFAULT, LARGE, PretrainedModel, pretrained_model
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.labels import own_labels, spelt
from pairwise_plugins.views.terminal import printable
from pairwise_plugins.views.wording import arrow, counted, move_in_words, percent

_SHOWN_OF_A_SECTION, _QUOTED = 160, 36
# Below this, an order is more likely wrong than right.
_UNSURE = 0.5


class SentenceView(NamedTuple):
    """A sentence of the result. `move` is a short sign, and `move_in_words` is for screen readers."""

    origin: int
    sentence: str
    move: str
    move_in_words: str
    confidence: float | None
    reasons: list[str]
    name: str


class DropView(NamedTuple):
    """A sentence that was left out."""

    origin: int
    name: str
    sentence: str
    why: str


def names_of(ordering: Ordering) -> dict[int, str]:
    """What each sentence is called, by its index in the input: its label, or else that index."""
    indices = ordering.indices + ordering.dropped
    labels = replace(ordering, indices=indices, drops=None).labels
    return dict(zip(indices, labels or map(str, indices), strict=True))


def drops_of(ordering: Ordering) -> Iterator[DropView]:
    """The sentences that were left out, in the order of the input."""
    names = names_of(ordering)
    for drop in ordering.drops or ():
        why = drop.why if drop.duplicate_of is None else f"duplicate of {names[drop.duplicate_of]}"
        yield DropView(drop.index, names[drop.index], shortened(drop.sentence, ordering), why)


def drop_lines(ordering: Ordering) -> Iterator[str]:
    """A line for each sentence that was left out, for output that has room only for the text."""
    place = f"{title(ordering).lower()} {ordering.id}"
    for _, name, sentence, why in drops_of(ordering):
        yield f"{place}: dropped {name}, {why}: {' '.join(sentence.split())}"


def title(result: Result) -> str:
    """The word before a result's id. With a unit, a part of a file has its first line for an id."""
    is_line = result.document is not None and result.given is not None and "line " in str(result.given.id)
    return "From" if is_line else "Paragraph"


def shortened(text: str, result: Result) -> str:
    """A unit of `result`; of a section, only the start."""
    if _unit(result) != "section" or len(text) <= _SHOWN_OF_A_SECTION:
        return text
    return text[:_SHOWN_OF_A_SECTION].rstrip() + "..."


def _unit(result: Result) -> str:
    groups = () if result.document is None else result.document.groups
    return groups[0].unit if groups else "sentence"


def rows_of(ordering: Ordering) -> Iterator[SentenceView]:
    """The sentences in their new order."""
    names = names_of(ordering)
    # A sentence has not moved just because one above it was dropped.
    starts = {index: start for start, index in enumerate(sorted(ordering.indices))}
    for place, (index, sentence) in enumerate(zip(ordering.indices, ordering.sentences, strict=True)):
        confidence = ordering.sentence_confidence[place] if ordering.sentence_confidence else None
        move = arrow(starts[index], place), move_in_words(starts[index], place)
        if isinstance(ordering, Insertion):
            is_new = place == ordering.position
            move = ("new", "inserted") if is_new else ("=", "kept in order")
            confidence = ordering.probability if is_new else None
        links = ordering.explanation[place] if ordering.explanation else []
        reasons = [f"{one}, then {other} ({value:.2g})" for one, other, value in links]
        yield SentenceView(index, shortened(sentence, ordering), *move, confidence, reasons, names[index])


def in_words(other: Alternative, ordering: Ordering) -> str:
    """How another order differs from the answer, or how it starts if it differs much."""
    ours, theirs, labels = ordering.indices, other.indices, ordering.labels
    names, texts = names_of(ordering), dict(zip(ours, ordering.sentences, strict=True))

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


def label_line(ordering: Ordering) -> str:
    """An exercise's answer, after its question if it had one."""
    if ordering.abstained:
        order = "abstained"
    elif ordering.has_one_order:
        order = "-"
    else:
        order = spelt(ordering.labels or ())
    question = ordering.question
    if question is None:
        return printable(order)
    return printable(f"{question}: {order}" if question[-1:].isalnum() else f"{question} {order}")


def choices_line(ordering: Ordering) -> str:
    """An exercise's choices, each with its probability."""
    listed = ", ".join(f"{choice} {percent(choice.probability)}" for choice in ordering.choices)
    return f"chose {ordering.choice or 'none'} from {listed}"


def choices_heading(exercise: Ordering, text: Ordering) -> str:
    """What stands above the choices of an `exercise`, which may be one of several in `text`."""
    return "choices" if exercise is text else f"choices of {exercise.question or f'exercise {exercise.id}'}"


def summary(ordering: Ordering) -> str:
    """What happened to the paragraph."""
    indices = ordering.indices
    if isinstance(ordering, Insertion):
        return f"{counted(len(indices) - 1, 'sentence')} and a new one"
    moved = sum(index != start for index, start in zip(indices, sorted(indices), strict=True))
    words = f"{counted(len(indices), _unit(ordering))}, {moved or 'none'} moved"
    if ordering.by_date:
        words += ", by date"
    if ordering.drops is not None:
        words += f", {len(ordering.drops) or 'none'} dropped"
    if ordering.choice is not None:
        return f"{ordering.choice}; {words}"
    return f"{spelt(labels)}; {words}" if moved and (labels := ordering.labels) else words


def trust(ordering: Ordering) -> str:
    """The probability of the whole answer, with any reasons to doubt that figure."""
    if ordering.has_one_order:
        return "only one order is possible"
    if ordering.probability is None:
        return "this model gives no confidence"
    flaws = {
        "approximate": ordering.confidence_kind == "approximate",
        "uncalibrated": not ordering.calibrated,
        "text mostly unknown to the model": ordering.mostly_unknown,
        "not English": ordering.other_language is not None and not ordering.mostly_unknown,
    }
    listed = ", ".join(flaw for flaw, holds in flaws.items() if holds)
    subject = "place" if isinstance(ordering, Insertion) else "order"
    words = f"probability of this {subject} {percent(ordering.probability)}"
    if ordering.choices:
        words += " among the choices"
    if ordering.declined is not None:
        words = f"abstained: the model's own order has probability {percent(ordering.declined.probability)}"
    return f"{words} ({listed})" if listed else words


@dataclass
class Totals(Tally):
    """Totals over a run's orderings."""

    paragraphs: int = 0
    sentences: int = 0
    changed: int = 0
    longest: int = 0
    abstained: int = 0
    lettered: int = 0
    unsure: int = 0

    def add(self, ordering: Ordering) -> None:
        """Count one paragraph."""
        self.paragraphs += 1
        self.sentences += len(ordering.indices)
        self.changed += ordering.indices != sorted(ordering.indices)
        self.longest = max(self.longest, len(ordering.indices) + len(ordering.dropped))
        self.abstained += ordering.abstained
        if ordering.is_exercise and ordering.given and not ordering.has_one_order:
            self.lettered += own_labels(ordering.given) is None
        own = ordering.declined or ordering
        self.unsure += own.probability is not None and own.probability < _UNSURE
        self.count(ordering)

    def better_model(self, model: PretrainedModel | None) -> str | None:
        """A line that names `large`, if the embedded model was unsure of some English text."""
        large = pretrained_model(LARGE)
        if model is None or model.name != DEFAULT or large is None or not self.unsure or self.language:
            return None
        size = f"{large.download_megabytes / 1000:.1f} GB"
        return f"this model was unsure; {spell('model', LARGE)} is more often right (one download of {size})"

    def messages(self) -> list[str]:
        """What the model could not read, and where labels were made up."""
        messages = super().messages()
        if self.lettered:
            paragraphs = counted(self.lettered, "paragraph")
            messages.append(f"found no labels in {paragraphs}, so A is the first sentence given")
        return messages
