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
_THINKING = re.compile(r"(?s)\A.*</think(?:ing)?>")
_WORD = re.compile(r"[^\W_]+")
_NOUN = re.compile(r"(?i)(?<![^\W_])(?:sentences? ?|s)(?=[0-9])|\bsentences? (?=\W{0,3}\w\b)")
# Between two labels of one order. A full stop or a line's end closes it.
_BETWEEN = re.compile(r"""(?:[ ,;|/>=*_`'"()\[\]\-\u2013\u2014\u2192\u21d2\u3001]|\band\b|\bthen\b)*""")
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
    def _texts(self) -> list[str]:
        bare = unmarked(self.paragraph)
        return [_squeezed(bare[position]) for position in self.positions]

    def read(self, answer: Any, first_number: int = 0) -> Named:
        """The sentences that `answer` names, first to last. Numbers count from `first_number`."""
        labels = {str(first_number + place): place for place in range(self.size)}
        labels |= {letter.casefold(): place for place, letter in enumerate(self.letters)}
        if isinstance(answer, list):
            return self._entries([*map(_text, answer)], labels)
        text = _THINKING.sub("", unicodedata.normalize("NFKC", _text(answer))).strip()
        with suppress(ValueError, RecursionError):
            if isinstance(listed := json.loads(text), list):
                return self.read(listed, first_number)
        best: Named = []
        for named in self._readings(text, labels):
            if len(named) == self.size == _distinct(named):
                return named
            best = max(best, named, key=_distinct)
        return best

    def _readings(self, text: str, labels: dict[str, int]) -> Iterator[Named]:
        """The ways to read a text, the most certain first."""
        plain = _NOUN.sub("", text)
        words = _WORD.findall(plain.casefold())
        if len(words) == 1 and (self.size < 10 or not words[0].isdecimal()):
            words = list(words[0])
        unknown = sum(word not in labels for word in words)
        if all(len(word) == 1 or word.isdecimal() for word in words) and 2 * unknown < len(words):
            yield [labels.get(word) for word in words]
        # A text may list the labels as they were given, and may weigh other orders before its last word.
        runs = sorted(self._runs(plain, labels), key=lambda run: run != list(range(self.size)))
        yield from reversed(runs)
        lines = [line for line in text.splitlines() if line.strip()]
        named = [place for place in self._entries(lines, labels) if place is not None]
        yield list(named) if len(named) > 1 else []
        yield self._quoted(_squeezed(text))

    def _runs(self, text: str, labels: dict[str, int]) -> list[Named]:
        """Each stretch of two labels or more. Among other words, a letter counts only in its own case."""
        runs: list[Named] = [[]]
        end = 0
        # The letter after the last names no sentence, but belongs to the answer. "I" is more likely a word.
        letters = {*self.letters} | {chr(ord(last[0]) + 1) for last in self.letters[-1:]} - {"I"}
        for word in _WORD.finditer(text):
            is_joined = set(word[0]) <= letters or (word[0].isdecimal() and self.size < 10)
            if is_joined or word[0].isdecimal():
                if not _BETWEEN.fullmatch(text, end, word.start()):
                    runs.append([])
                runs[-1] += [labels.get(part.casefold()) for part in (word[0] if is_joined else [word[0]])]
                end = word.end()
        return [run for run in runs if _distinct(run) > 1]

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
    """A spreadsheet or a data frame may have made 2.0 of 2."""
    return re.sub(r"^([0-9]+)\.0+$", r"\1", str(value))


def _distinct(named: Named) -> int:
    return len(set(named) - {None})


def _where(value: Hashable, values: Sequence[Hashable]) -> list[int]:
    return [place for place, other in enumerate(values) if other == value]


def _squeezed(text: str) -> str:
    """A text without what tokenisers and copying change: case, spaces and punctuation."""
    return "".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))
