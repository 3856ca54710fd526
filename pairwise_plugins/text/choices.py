"""The choices of a multiple-choice exercise, such as "(a) QSPR (b) PQRS".

They are found before the text is parsed, as orders of the same few labels that stand together. The text is
then parsed without them, so they never become units, in plain text or in Markdown.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pairwise_plugins.text.document import Group, Offer, Span
from pairwise_plugins.text.labels import labels_of
from pairwise_plugins.text.list_markers import marker_of, without_markers

_SPACE, _EMPHASIS = r"[^\S\r\n]", r"[*_`]{0,2}"
_NAME = r"(?:[ivx]{2,4}|[IVX]{2,4}|S?[0-9]{1,2}|[A-Za-z])"
_DASH = r" ?(?:->|[-,>\u2013\u2014\u2192]) ?"
_ORDER = (
    rf"{_NAME}(?:(?:{_DASH}| ){_NAME}){{1,25}}"  # Q-S-P-R
    rf"|\({_NAME}\)(?:(?:{_DASH})?\({_NAME}\)){{1,25}}"  # (B), (A), (C)
    r"|[A-Z0-9]{2,10}|[a-z]{2,10}"  # QSPR
)
_LABEL = rf"{_EMPHASIS}(?:Option )?[(\[]?(?P<label>{_NAME}) ?[.:)\]]{{1,2}}{_EMPHASIS}"
_ANY_LABEL = _LABEL.replace("?P<label>", "?:")
_CHOICE = re.compile(
    rf"(?<!\S)(?:(?:Options|Choices):{_SPACE}*+)?(?:{_LABEL}{_SPACE}*+)?{_EMPHASIS}(?P<order>{_ORDER}){_EMPHASIS}"
    # It ends its line, or another choice follows it.
    rf"[.,;]?(?=[ \t\xa0|]*+(?:[\r\n]|\Z)|{_SPACE}++(?:{_ANY_LABEL}|[A-Z0-9]{{3,10}}\b))"
)
_OTHER_CHOICE = re.compile(rf"[^\r\n\w]*+(?P<gap>[\r\n][^\w(\[]*+)?{_LABEL}[^\r\n]*")
_KEY = re.compile(r"\W*+(?:Correct [Aa]nswer|Ans(?:wer)?|Explanation|Solution)[*_ ]{0,3}[.:][^\r\n]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_WORD = re.compile(r"[^\W_]+")


class ChoiceList(NamedTuple):
    """Choices that stand together in `source[start:end]`. Their labels are in capitals."""

    start: int
    end: int
    offers: tuple[Offer, ...]


def find_choices(source: str) -> list[ChoiceList]:
    """Each run of two or more orders of the same labels. They are choices if an exercise has those."""
    return [found for run in _runs(source) for found in _choice_lists(source, run)]


def without_choices(source: str, lists: Sequence[ChoiceList]) -> str:
    """`source` with a rule in place of each list of choices. Every other character keeps its place."""
    pieces, copied = [], 0
    for found in lists:
        pieces += [source[copied : found.start], "\n***".ljust(found.end - found.start)]
        copied = found.end
    return "".join(pieces) + source[copied:]


def exercises_of(source: str, groups: Sequence[Group], lists: Sequence[ChoiceList]) -> list[Group]:
    """The labelled lists among `groups`, each with the choices below it; or none, if no choices fit.

    A text with choices is an exam sheet, whose instructions, questions and explanations never move.
    """
    labelled = [group for group in groups if group.unit == "item" and _labels(group.spans)]
    ends = [group.spans[-1].end for group in labelled]
    for found in lists:
        above = bisect_right(ends, found.start) - 1
        if above >= 0 and not labelled[above].choices:
            labelled[above] = _exercise(source, labelled[above], found.offers) or labelled[above]
    return labelled if any(group.choices for group in labelled) else []


def _runs(source: str) -> Iterator[list[re.Match[str]]]:
    """What may be choices, in runs that no word interrupts."""
    run: list[re.Match[str]] = []
    for match in _CHOICE.finditer(source):
        if run and _WORD.search(source, run[-1].end(), match.start()):
            yield run
            run = []
        run.append(match)
    yield run


def _choice_lists(source: str, run: list[re.Match[str]]) -> Iterator[ChoiceList]:
    """The part of `run` that orders one set of labels, if any. A misprinted choice is passed over."""
    if len(run) < 2:
        return
    orders = [_names(match["order"]) for match in run]
    counts = Counter(frozenset(order) for order in set(orders) if len(set(order)) == len(order))
    if not counts or max(counts.values()) < 2:
        return
    names = sorted(max(counts, key=counts.__getitem__))
    kept = [(match, order) for match, order in zip(run, orders, strict=True) if sorted(order) == names]
    offers = tuple(Offer(match["label"], order) for match, order in kept)
    yield ChoiceList(_start(source, kept[0][0]), _end(source, kept[-1][0]), offers)


def _names(order: str) -> tuple[str, ...]:
    words = _WORD.findall(order.upper())
    return tuple(words if len(words) > 1 else words[0])


def _start(source: str, first: re.Match[str]) -> int:
    """A bullet or a quotation's mark goes with the first choice."""
    start = first.start()
    while start > 0 and source[start - 1] in " \t\xa0>|*+-\u2022":
        start -= 1
    return start if start == 0 or source[start - 1] in "\r\n" else first.start()


def _end(source: str, last: re.Match[str]) -> int:
    """Past any "(e) None of these", and any lines that give the answer."""
    end, label = last.end(), last["label"] or ""
    while (other := _OTHER_CHOICE.match(source, end)) and _is_next(label, other):
        end, label = other.end(), other["label"]
    while key := _KEY.match(source, end):
        end = key.end()
    rest = _REST_OF_LINE.match(source, end)
    return rest.end() if rest else end


def _is_next(label: str, other: re.Match[str]) -> bool:
    # After a blank line, the next number is more likely that of the next question.
    is_apart = label.isdecimal() and len((other["gap"] or "").replace("\r\n", "\n").splitlines(True)) > 1
    return len(label) == 1 and other["label"] == chr(ord(label) + 1) and not is_apart


def _labels(spans: Sequence[Span]) -> list[str] | None:
    return labels_of([span.text for span in spans])


def _exercise(source: str, group: Group, offers: Sequence[Offer]) -> Group | None:
    """`group` with `offers` in its own labels. First and last items that they leave out are fixed."""
    offered = offers[0].labels
    places = [at for at, label in enumerate(_labels(group.spans) or ()) if label.upper() in offered]
    spans = group.spans[places[0] : places[-1] + 1] if places else ()
    own = {label.upper(): label for label in _labels(spans) or ()}
    if not own or len(own) != len(places) or len(own) != len(spans):
        return None
    # The choices may also name a fixed opening and closing line, as "1QSPR6" does.
    if any(name not in own for offer in offers for name in offer.labels[1:-1]):
        return None
    choices = tuple(
        Offer(one.label, tuple(own[name] for name in one.labels if name in own)) for one in offers
    )
    return replace(group, spans=tuple(_with_numbers(source, spans)), choices=choices)


def _with_numbers(source: str, spans: Sequence[Span]) -> Iterator[Span]:
    """The choices call the items by their numbers, so these move with them, unlike those of a list."""
    texts = [span.text for span in spans]
    for span, bare in zip(spans, without_markers(texts), strict=True):
        marker = marker_of(span.text, bare).strip()
        above = source[max(span.start - len(marker) - 8, 0) : span.start]
        if marker and above.rstrip(" \t\xa0").endswith(marker):
            yield Span(span.start - len(above) + above.rindex(marker), span.end, span.text)
        else:
            yield span
