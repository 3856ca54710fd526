"""What an answer says: indices, labels or sentences, in a list or somewhere in a text.

An answer is read without knowing the key, so that no reading is chosen for being right.
"""

import difflib
import json
import re
import string
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from pairwise_plugins.data.rows.items import Item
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
_LEAD_IN = re.compile(r"(?i)^[\W_]*(?:(?:so|the|my|final|correct)\W+)*(?:answer|order)(?: is)?\b")
_CUE = re.compile(r"(?i)\b(?:answer|order|sequence)(?: is| (?:would|should) be)?\W*$")
# As in "A: 3", which gives each sentence its place rather than listing them in order.
_PLACED = re.compile(r"[\W_]*[^\W\d_][\W_]+[0-9]+[\W_]*")
_LEADING_LABEL = re.compile(r"[\W_]*([^\W_]+)(?:[\W_]*$|[*_]*(?:[.:)\]]| [-\u2013\u2014(]))")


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
        """The sentences that `answer` names, first to last. Numbers count from `first_number`."""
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
        # A reply often goes through the sentences as they were given, before or after it answers.
        as_given: Named = [*range(self.size)]
        best: Named = []
        has_listing = False
        for named, is_stated in self._readings(self._without_counters(text), labels):
            if not len(named) == self.size == _distinct(named):
                best = max(best, named, key=_distinct)
            elif is_stated or named != as_given:
                return named
            else:
                has_listing = True
        firsts = [place for place in dict.fromkeys(best) if place is not None]
        is_attempt = len(firsts) >= max(3, self.size - 1) and firsts != sorted(firsts)
        return as_given if has_listing and not is_attempt else best

    def _without_counters(self, text: str) -> str:
        """In "1. B 2. D" the numbers only count the letters."""
        found = [one for one in _COUNTER.finditer(text) if one[2].upper() in map(str.upper, self.letters)]
        if len(found) > 1 and [one[1] for one in found] == [str(at + 1) for at in range(len(found))]:
            for one in reversed(found):
                text = text[: one.start()] + text[one.start(2) :]
        return text

    def _readings(self, text: str, labels: dict[str, int]) -> Iterator[tuple[Named, bool]]:
        """The ways to read a text, the most certain first, and whether each is stated as the answer."""
        plain = _NOUN.sub("", text)
        yield self._bare(plain, labels), True
        last, has_lead_in = _LEAD_IN.subn("", plain.rpartition("\n")[2])
        yield (final := self._bare(last, labels)), True
        if has_lead_in and _distinct(final) > 1:
            return  # a faulty answer is not replaced by an order that the reply gave up
        # A text may weigh other orders before its last word.
        runs = self._runs(plain, labels)[::-1]
        yield from ((run, False) for _, run in runs)
        lines = [line for line in text.splitlines() if line.strip()]
        named: Named = [place for place in self._entries(lines, labels) if place is not None]
        if len(named) > self.size and len(named) % self.size == 0:
            yield from ((named[end - self.size : end], False) for end in range(len(named), 0, -self.size))
        elif len(named) > 1:
            yield named, False
        yield from ((run, True) for start, run in runs if not start or _CUE.search(plain[:start][-40:]))
        yield self._quoted(_squeezed(text)), False

    def _bare(self, text: str, labels: dict[str, int]) -> Named:
        """A text that holds little but labels, in either case."""
        words = _WORD.findall(text.casefold())
        if len(words) == 1 and (self.size < 10 or not words[0].isdecimal()):
            words = list(words[0])
        unknown = sum(word not in labels for word in words)
        is_bare = all(len(word) == 1 or word.isdecimal() for word in words) and 2 * unknown < len(words)
        return [labels.get(word) for word in words] if is_bare else []

    def _runs(self, text: str, labels: dict[str, int]) -> list[tuple[int, Named]]:
        """Each stretch of two labels or more, and its start. Here a letter counts only in its own case."""
        runs: list[tuple[int, Named]] = []
        last: re.Match[str] | None = None
        # The letter after the last names no sentence, but belongs to the answer. "I" is more likely a word.
        letters = {*self.letters} | {chr(ord(letter[0]) + 1) for letter in self.letters[-1:]} - {"I"}
        for word in _WORD.finditer(text):
            is_joined = set(word[0]) <= letters or (word[0].isdecimal() and self.size < 10)
            if is_joined or word[0].isdecimal():
                is_alike = last is not None and last[0].isdecimal() == word[0].isdecimal()
                if not (last and is_alike and _BETWEEN.fullmatch(text, last.end(), word.start())):
                    runs.append((word.start(), []))
                runs[-1][1].extend(
                    labels.get(one.casefold()) for one in (word[0] if is_joined else [word[0]])
                )
                last = word
        return [(start, run) for start, run in runs if _distinct(run) > 1]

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
        for first in (0, 1) if re.search("[0-9]", str(answer)) else ():
            named = question.read(answer, first)
            votes += (2 * first - 1) * (len(named) == question.size == _distinct(named))
    return int(votes > 0 if votes else is_numbered)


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
