"""The choices of a multiple-choice exercise, such as "(a) QSPR (b) PQRS".

They are found before the text is parsed, as orders of the same few labels that stand together. The text is
then parsed without them, so they never become units, in plain text or in Markdown.
"""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pairwise_plugins.text.document import Group, Offer, Span
from pairwise_plugins.text.labels import labels_of
from pairwise_plugins.text.list_markers import OTHER_LETTERS, marker_of, without_markers
from pairwise_plugins.text.stops import is_finished

_SPACE, _EMPHASIS, _CIRCLED = r"[^\S\r\n]", r"[*_`]{0,2}", r"[\u2460-\u2468]"
_NAME = rf"(?:[ivx]{{2,4}}|[IVX]{{2,4}}|S?[0-9]{{1,2}}|[A-Za-z{OTHER_LETTERS}])"
_DASH = r" ?(?:->|[-,>\u2013\u2014\u2192\u3001\u30fb\uff0d]) ?"
_ORDER = (
    # Starting in the middle of a long row of letters or numbers would only waste time.
    rf"(?<![A-Za-z0-9,] )(?<![A-Za-z0-9] \W ){_NAME}(?:(?:{_DASH}| ){_NAME}){{1,25}}"  # Q-S-P-R
    rf"|\({_NAME}\)(?:(?:{_DASH})?\({_NAME}\)){{1,25}}"  # (B), (A), (C)
    rf"|[A-Z0-9]{{2,10}}|[a-z]{{2,10}}|[{OTHER_LETTERS}]{{2,10}}|{_CIRCLED}{{2,9}}"  # QSPR
)
_LABEL = (
    rf"{_EMPHASIS}(?:(?:Option )?[(\[]?{_NAME} ?[.:)\]\uff0e]{{1,2}}|{_CIRCLED}(?!{_CIRCLED})){_EMPHASIS}"
)
# A choice ends its line, or another one follows it.
_CHOICE_END = (
    rf"[.,;]?(?=[ \t\xa0|]*+(?:[\r\n]|\Z)|\({_NAME}\)|{_SPACE}++(?:{_LABEL}|(?:[/|] )?[A-Z0-9]{{3,10}}\b))"
)
_CHOICE = re.compile(
    rf"(?:(?<!\S)|(?=\())(?:(?:Options|Choices):{_SPACE}*+)?(?:(?P<label>{_LABEL})\s{{0,8}}+)?"
    rf"{_EMPHASIS}(?P<order>{_ORDER}){_EMPHASIS}{_CHOICE_END}"
)
_NONE_OF_THEM = re.compile(rf"[^\w(\[]*+{_LABEL}{_SPACE}*+No(?:ne)?\b[^\r\n]*")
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
    return [found for run in _runs(source) if len(run) > 1 and (found := _choice_list(source, run))]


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


def _choice_list(source: str, run: list[re.Match[str]]) -> ChoiceList | None:
    """The part of `run` that orders one set of labels, if any. A misprinted choice is passed over."""
    orders = [_names(match["order"]) for match in run]
    counts = Counter(frozenset(order) for order in dict.fromkeys(orders) if len(set(order)) == len(order))
    if max(counts.values(), default=0) < 2:
        return None
    names = sorted(counts.most_common(1)[0][0])
    kept = [(match, order) for match, order in zip(run, orders, strict=True) if sorted(order) == names]
    offers = tuple(
        Offer(_words(match["label"])[-1] if match["label"] else None, order) for match, order in kept
    )
    return ChoiceList(_start(source, kept[0][0]), _end(source, kept[-1][0]), offers)


def _words(text: str) -> list[str]:
    """A circled number becomes a plain one, as in `labels_of`."""
    return _WORD.findall(unicodedata.normalize("NFKC", text))


def _names(order: str) -> tuple[str, ...]:
    words = _words(order.upper())
    return tuple(words if len(words) > 1 else words[0])


def _start(source: str, first: re.Match[str]) -> int:
    """A bullet or a quotation's mark goes with the first choice."""
    start = first.start()
    while start > 0 and source[start - 1] in " \t\xa0>|*+-\u2022":
        start -= 1
    return start if start == 0 or source[start - 1] in "\r\n" else first.start()


def _end(source: str, last: re.Match[str]) -> int:
    """Past any "(e) None of these", and any lines that give the answer."""
    end = last.end()
    while line := _NONE_OF_THEM.match(source, end) or _KEY.match(source, end):
        end = line.end()
    rest = _REST_OF_LINE.match(source, end)
    return rest.end() if rest else end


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
    spans = (*spans[:-1], _without_question(source, spans))
    return replace(group, spans=tuple(_with_numbers(source, spans)), choices=choices)


def _without_question(source: str, spans: Sequence[Span]) -> Span:
    """The last item, less the line below it, which Markdown would count in even if no other item has two."""
    *others, (first, *below) = (source[span.start : span.end].splitlines() for span in spans)
    last = spans[-1]
    if (
        not below
        or any(len(lines) > 1 for lines in others)
        or not is_finished(first)
        or below[0][:1].isspace()
    ):
        return last
    text = last.text.removesuffix(" ".join(map(str.strip, below))).rstrip()
    return last._replace(end=last.start + len(first.rstrip()), text=text)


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
