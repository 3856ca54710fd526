"""What an answer says: indices, labels or sentences, in a list or somewhere in a text.

An answer is read without knowing the key, so that no reading is chosen for being right.
"""

import difflib
import json
import re
import string
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pairwise_plugins.data.rows.items import Item
from pairwise_plugins.evaluation.outside import stance
from pairwise_plugins.evaluation.outside.shuffling import unmarked
from pairwise_plugins.text.list_markers import marker_length
from pairwise_plugins.text.paragraph import Paragraph

#: Sentences by their place in the question. None stands for something that names no sentence.
Named = list[int | None]

_LEAST_SIMILARITY = 0.8
_THINKING = re.compile(r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*")
_WORD = re.compile(r"[^\W_]+")
_NOUN = re.compile(r"(?i)(?<![^\W_])(?:sentences? ?|s)(?=[0-9])|\bsentences? (?=\W{0,3}\w\b)")
# Between two labels of one order. A full stop or a line's end closes it.
_BETWEEN = re.compile(
    r"""(?:,\n|[ ,;|/<>&=*_`'"()\[\]\-\u2013\u2014\u2192\u21d2\u3001]"""
    r"|\b(?:and|then|finally|followed by)\b|\\(?:to|[Rr]ightarrow)\b)*"
)
_COUNTER = re.compile(r"(?i)(?<![^\W_])(?:step )?([0-9]+)[ .:)|*-]*([^\W\d_])(?![^\W_])")
# Words that announce an order. How firmly they do depends on the words before them in their clause.
_CUE = re.compile(
    r"""(?i)(?<![^\W_])(answer|order|ordering|sequence|solution)[*_"' ]*"""
    r"(?:(?:is|(?:would|should|must) be)\b|[:=\n])|\\boxed|<(?:final_)?answer>"
)
# As in "A: 3", which gives each sentence its place rather than listing them in order.
_PLACED = re.compile(r"[\W_]*[^\W\d_][\W_]+[0-9]+[\W_]*")
_LEADING_LABEL = re.compile(r"[\W_]*([^\W_]+)(?:[\W_]*$|[*_]*(?:[.:)\]]| [-\u2013\u2014(]))")


@dataclass
class _Run:
    """Labels that follow each other in a text."""

    start: int
    end: int
    named: Named
    is_rejected: bool = False


class Question:
    """A paragraph as it was set: an item's shuffle, or else the paragraph itself."""

    def __init__(self, paragraph: Paragraph) -> None:
        self.paragraph, self.size = paragraph, len(paragraph)
        key = paragraph.key if isinstance(paragraph, Item) else range(self.size)
        #: The true position of the sentence at each place.
        self.positions = sorted(range(self.size), key=key.__getitem__)
        own = paragraph.labels if isinstance(paragraph, Item) else ()
        self.is_numbered = bool(own) and own[0].isdecimal()
        # A letter means nothing unless there was a shuffle to put it on.
        alphabet = string.ascii_uppercase[: self.size] if isinstance(paragraph, Item) else ""
        self.letters = list(own if own and not self.is_numbered else alphabet)

    @cached_property
    def asked(self) -> list[str]:
        """The sentences as the question shows them, without list numbers."""
        bare = unmarked(self.paragraph)
        return [bare[position] for position in self.positions]

    @cached_property
    def _texts(self) -> list[str]:
        return [*map(_squeezed, self.asked)]

    def read(self, answer: Any, first_number: int = 0) -> Named:
        """The sentences that `answer` names, first to last; none if it leaves several orders open.

        Numbers count from `first_number`.
        """
        labels = {str(first_number + place): place for place in range(self.size)}
        labels |= {letter.casefold(): place for place, letter in enumerate(self.letters)}
        if isinstance(answer, list):
            if len(answer) == 1 < self.size:  # such as a model's list of replies
                return self.read(answer[0], first_number)
            return self._entries([*map(_text, answer)], labels)
        text = _THINKING.sub("", unicodedata.normalize("NFKC", _text(answer))).strip()
        with suppress(ValueError, RecursionError):
            if isinstance(listed := json.loads(text), list):
                return self.read(listed, first_number)
        text = self._without_counters(text)
        plain = _NOUN.sub("", text)
        if self.is_whole(bare := self._bare(plain, labels)):
            return bare
        runs = self._runs(plain, labels)
        if stated := self._stated(plain, runs, labels):
            named, since = _only([one for _, one in stated]), max(at for at, _ in stated)
            return [] if self._is_withdrawn(named, since, plain, runs, labels) else named
        return self._unstated(text, plain, runs, labels, bare)

    def is_whole(self, named: Named) -> bool:
        """Whether `named` has each sentence once."""
        return len(named) == self.size == _distinct(named)

    def is_quoted_in(self, answer: Any) -> bool:
        """Whether `answer` holds the text of every sentence."""
        return len(self._quoted(_squeezed(_text(answer)))) == self.size

    def _stated(self, text: str, runs: list[_Run], labels: dict[str, int]) -> list[tuple[int, Named]]:
        """The orders that a reply states most firmly as its answer, each with its place in the text."""
        final: list[tuple[int, Named]] = []
        answers: list[tuple[int, Named]] = []
        orders: list[tuple[int, Named]] = []
        for cue in _CUE.finditer(text):
            lead, named = stance.lead(text, cue.start()), self._after(text, cue.end(), runs, labels)
            if not stance.is_own(text, cue.start()) or _distinct(named) < 2:
                continue
            is_last_line = "\n" not in text[cue.end() :].strip()
            is_answer = (cue[1] or "").lower() == "answer" or re.search(r"\b(correct|right|best)\b", lead)
            opens_line = not text[: cue.start()].rpartition("\n")[2].strip("*_# ")
            if cue[1] is None or "final" in lead or (is_answer and is_last_line and opens_line):
                final.append((cue.end(), named))
            elif is_answer:
                answers.append((cue.end(), named))
            elif self.is_whole(named) or is_last_line:
                orders.append((cue.end(), named))
        # A first sentence or a last line of labels alone needs no cue.
        first, last = re.split(r"\.\s|\n", text)[0], text.rpartition("\n")[2]
        for start, alone in ((0, first), (len(text) - len(last), last)):
            is_rejected = any(run.is_rejected for run in runs if start <= run.start < start + len(alone))
            if self.is_whole(named := self._bare(alone, labels)) and not is_rejected:
                orders.append((start, named))
        return final[-1:] or answers or orders

    def _is_withdrawn(
        self, named: Named, since: int, text: str, runs: list[_Run], labels: dict[str, int]
    ) -> bool:
        """Whether a reply that stated `named` at `since` goes on to call it wrong, or to give another."""
        # An answer may be in lower case, and so may the one that replaces it.
        for run in (*runs, *self._runs(text.upper(), labels)):
            if run.start < since or not self.is_whole(run.named):
                continue
            if run.named == named:
                if stance.is_called_wrong(text, run.end):
                    return True
            elif self._is_offered(run, text) and stance.may_replace(text, since, run.start, run.end):
                return True
        return stance.is_taken_back(text, since)

    def _is_offered(self, run: _Run, text: str) -> bool:
        """A reply often lists the labels as they were given, whether or not it goes on to answer."""
        is_as_given = run.named == [*range(self.size)]
        return not run.is_rejected and (not is_as_given or stance.is_chosen(text, run.start, run.end))

    def _after(self, text: str, start: int, runs: list[_Run], labels: dict[str, int]) -> Named:
        """The order that stands at `start`: on that line, or with a sentence on each of the next."""
        word = _WORD.search(text, start)
        if word is None:
            return []
        if run := next((run for run in runs if run.start == word.start()), None):
            is_one_of_two = re.match(r"\W*or\b", text[run.end :]) is not None
            return [] if is_one_of_two or run.is_rejected else run.named
        rest = text[start:].lstrip("*_: \n")
        if _distinct(bare := self._bare(re.split(r"\.\s|\n", rest)[0], labels)) > 1:
            return bare
        lines = [line for line in rest.splitlines() if line.strip()][: self.size]
        return (
            named if len(lines) == self.size and self.is_whole(named := self._entries(lines, labels)) else []
        )

    def _unstated(
        self, text: str, plain: str, runs: list[_Run], labels: dict[str, int], bare: Named
    ) -> Named:
        """The one order that a reply holds, or else the nearest that it comes to one."""
        as_given: Named = [*range(self.size)]
        found = [run.named for run in runs if self._is_offered(run, plain)]
        is_kept = as_given in found
        lines = [line for line in text.splitlines() if line.strip()]
        named: Named = [place for place in self._entries(lines, labels) if place is not None]
        if len(named) > self.size and len(named) % self.size == 0:
            found += [named[start : start + self.size] for start in range(0, len(named), self.size)]
        elif len(named) > 1:
            found.append(named)
        if not any(self.is_whole(one) and one != as_given for one in found):
            found.append(self._quoted(_squeezed(text)))
        others = [one for one in found if one != as_given]
        if whole := [one for one in others if self.is_whole(one)]:
            return _only(whole)
        best = max([bare, *reversed(others)], key=_distinct)
        firsts = [place for place in dict.fromkeys(best) if place is not None]
        is_attempt = len(firsts) >= max(3, self.size - 1) and firsts != sorted(firsts)
        if is_attempt:
            return best
        if is_kept:
            return as_given
        if stance.is_reluctant(text, " ".join(self.asked)) or self._is_echoed_in(text):
            return []
        return as_given if as_given in found else best

    def _is_echoed_in(self, text: str) -> bool:
        """Whether a reply copies out the labelled sentences among other words, as a refusal may."""
        lines = zip(self.letters, self._texts, strict=False)
        question = "".join(letter.casefold() + sentence for letter, sentence in lines)
        return bool(question) and question in _squeezed(text) and question != _squeezed(text)

    def _without_counters(self, text: str) -> str:
        """In "1. B 2. D" the numbers only count the letters."""
        found = [one for one in _COUNTER.finditer(text) if one[2].upper() in map(str.upper, self.letters)]
        if len(found) > 1 and [one[1] for one in found] == [str(at + 1) for at in range(len(found))]:
            for one in reversed(found):
                text = text[: one.start()] + text[one.start(2) :]
        return text

    def _bare(self, text: str, labels: dict[str, int]) -> Named:
        """A text that holds little but labels, in either case."""
        words = _WORD.findall(text.casefold())
        if len(words) == 1 and (self.size < 10 or not words[0].isdecimal()):
            words = list(words[0])
        unknown = sum(word not in labels for word in words)
        is_bare = all(len(word) == 1 or word.isdecimal() for word in words) and 2 * unknown < len(words)
        return [labels.get(word) for word in words] if is_bare else []

    def _runs(self, text: str, labels: dict[str, int]) -> list[_Run]:
        """Each stretch of two labels or more. A letter counts only in its own case."""
        runs: list[_Run] = []
        last: re.Match[str] | None = None
        # The letter after the last names no sentence, but belongs to the answer. "I" is more likely a word.
        letters = {*self.letters} | {chr(ord(letter[0]) + 1) for letter in self.letters[-1:]} - {"I"}
        for word in _WORD.finditer(text):
            is_joined = set(word[0]) <= letters or (word[0].isdecimal() and self.size < 10)
            if is_joined or word[0].isdecimal():
                is_alike = last is not None and last[0].isdecimal() == word[0].isdecimal()
                if not (last and is_alike and _BETWEEN.fullmatch(text, last.end(), word.start())):
                    runs.append(_Run(word.start(), word.end(), []))
                runs[-1].named.extend(
                    labels.get(one.casefold()) for one in (word[0] if is_joined else [word[0]])
                )
                runs[-1].end, last = word.end(), word
        return [
            replace(run, is_rejected=stance.is_rejected(text, run.start, run.end))
            for run in runs
            if _distinct(run.named) > 1
        ]

    def _entries(self, entries: Sequence[str], labels: dict[str, int]) -> Named:
        """A label or a sentence each. A sentence that stands twice in the question may be named twice."""
        named: Named = []
        for entry in entries:
            places = self._places(entry, labels)
            named.append(next((place for place in places if place not in named), next(iter(places), None)))
        return named

    def _places(self, entry: str, labels: dict[str, int]) -> list[int]:
        shown = [self.paragraph.sentences[position] for position in self.positions]
        if exact := _where(entry, shown):
            return exact
        if entry.strip().casefold() in labels:
            return [labels[entry.strip().casefold()]]
        if _PLACED.fullmatch(entry):
            return []
        versions = [entry[marker_length(entry) :], entry]
        for version in filter(None, map(_squeezed, versions)):
            if found := _where(version, self._texts):
                return found
        for version in versions:
            label = _LEADING_LABEL.match(_NOUN.sub("", version))
            word = label[1].casefold() if label else ""
            # A number before a text may only count the lines.
            if (
                word in labels
                and not entry.startswith(f"-{word}")
                and not (word.isdecimal() and len(_WORD.findall(_NOUN.sub("", version))) > 1)
            ):
                return [labels[word]]
        close = difflib.get_close_matches(_squeezed(versions[0]), self._texts, 1, _LEAST_SIMILARITY)
        return _where(close[0], self._texts) if close and close[0] else []

    def _quoted(self, text: str) -> Named:
        """The sentences as they stand in running text. Longer ones go first, since they may hold others."""
        starts = {}
        for place, sentence in sorted(enumerate(self._texts), key=lambda pair: -len(pair[1])):
            if sentence and (start := text.rfind(sentence)) >= 0:
                starts[place] = start
                text = text[:start] + " " * len(sentence) + text[start + len(sentence) :]
        return [*sorted(starts, key=starts.__getitem__)]


def first_number(answers: Iterable[tuple[Question, Any]]) -> int:
    """Whether a file's numbers count from 0 or from 1: whichever makes more answers whole orders."""
    votes, is_numbered = 0, False
    for question, answer in answers:
        is_numbered |= question.is_numbered
        if not re.search("[0-9]", str(answer)):
            continue
        for first in (0, 1):
            if question.is_whole(question.read(answer, first)):
                votes += 1 if first else -1
    return int(votes > 0 if votes else is_numbered)


def _only(orders: list[Named]) -> Named:
    return orders[0] if all(order == orders[0] for order in orders) else []


def _text(value: Any) -> str:
    """A spreadsheet or a data frame may have made 2.0 of 2, and a reply may lie inside a record."""
    if isinstance(value, dict):
        return str(value).replace("\\n", "\n")
    return re.sub(r"^([0-9]+)\.0+$", r"\1", str(value))


def _distinct(named: Named) -> int:
    return len(set(named) - {None})


def _where(value: Hashable, values: Sequence[Hashable]) -> list[int]:
    return [place for place, other in enumerate(values) if other == value]


def _squeezed(text: str) -> str:
    """A text without what tokenisers and copying change: case, spaces and punctuation."""
    return "".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))
