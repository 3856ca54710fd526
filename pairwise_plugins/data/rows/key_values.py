"""Reading a value as an order of a paragraph's sentences, however it is spelled."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pairwise_plugins.data.rows.columns import as_digits, as_number
from pairwise_plugins.support.json_values import json_value
from pairwise_plugins.text.list_markers import ROMAN

_LABEL = re.compile(r"([^\W\d]*)([0-9]{1,9})|([A-Za-z])")
#: A data set fills its rows to one length with a negative number.
_PADDING = re.compile(r"(?:(?:,\s*|\s+)-1(?:00)?)+\]?$")


@dataclass(frozen=True)
class WrittenKey:
    """What a value says of `count` sentences. One that is no order at all has no `labels`.

    Attributes:
        labels: Numbers or letters, as they stand.
        count: How many sentences there are.
        is_text: Whether the value is the sentences themselves, whose places `labels` then gives.
    """

    labels: Sequence[str]
    count: int
    is_text: bool = False

    @property
    def values(self) -> list[int]:
        """The labels, counted from 0."""
        numbers = self._numbers()
        lowest = min(numbers, default=0)
        return [number - lowest for number in numbers]

    @property
    def is_whole(self) -> bool:
        """Whether it names each sentence once."""
        return sorted(self.values) == list(range(self.count))

    @property
    def is_numbers(self) -> bool:
        """Whether it could as well be each sentence's place as the sentences from first to last."""
        return not self.is_text and all(map(str.isdecimal, self.labels))

    @property
    def is_attempt(self) -> bool:
        """Whether it is a key but for a slip: about as many labels as sentences, each of which may be one."""
        if len(self.labels) != self.count and not (self.count > 3 and abs(len(self.labels) - self.count) < 2):
            return False
        if self.is_whole and self.count > 2:
            return True
        if self.labels[0].isdecimal():
            return max(self._numbers()) <= self.count
        # Exams also letter from P or W. Two such letters are more likely a word, such as NO.
        return (max(self.values) if self.count > 2 else max(self._numbers()) - ord("A")) <= self.count

    def order(self, meaning: str) -> list[int]:
        """The sentences from first to last, if the labels are "indices" or "ranks"."""
        values = self.values
        if meaning == "indices" or self.is_text:
            return values
        return sorted(range(len(values)), key=values.__getitem__)

    def _numbers(self) -> list[int]:
        return [int(label) if label.isdecimal() else ord(label.upper()) for label in self.labels]


def read_key(cells: Sequence[Any], sentences: Sequence[str]) -> WrittenKey:
    """The order in one cell or several: `[2, 0, 1]`, "2-0-1", "CAB", "III, I, II", or the sentences."""
    parts, count = _parts(cells), len(sentences)
    if any(isinstance(part, list | dict) for part in parts):
        return WrittenKey([], count)
    labels = _labels(parts, count)
    is_listed = sorted(map(str, parts)) == sorted(sentences)
    if (is_listed or not labels) and (places := _places(" ".join(map(str, parts)), sentences)):
        return WrittenKey([*map(str, places)], count, is_text=True)
    return WrittenKey(labels, count)


def resembles_key(cells: Sequence[Any], sentences: Sequence[str]) -> bool:
    """Whether a value has nearly the paragraph's words, or a different mark for each of its sentences."""
    parts = _parts(cells)
    given, own = (set(re.findall(r"\w+", " ".join(map(str, one)).casefold())) for one in (parts, sentences))
    if 10 * len(given & own) > 7 * len(given | own):
        return True
    marks = re.split(r"\s*[,;>]\s*", str(parts[0])) if len(parts) == 1 else [*map(str, parts)]
    numbers = [number for mark in marks if (number := as_number(mark)) is not None]
    if len(numbers) == len(marks) and numbers == sorted(numbers):
        return False  # such as where each sentence starts
    return len(set(marks)) == len(sentences) > 2 and not any(" " in mark for mark in marks)


def _parts(cells: Sequence[Any]) -> list[Any]:
    parts = [*map(json_value, cells)]
    while len(parts) == 1 and isinstance(parts[0], list):
        parts = parts[0]
    return [part for part in parts if part is not None]


def _labels(parts: list[Any], count: int) -> list[str]:
    """Numbers, or else letters. Any other text has none."""
    if any((as_number(part) or 0) % 1 for part in parts):
        return []  # 2.1 is one number
    words = re.findall(r"\w+", _PADDING.sub("", " ".join(map(as_digits, parts))[: 40 * count]))
    if len(words) == 1 and len(set(words[0])) == len(words[0]) == count:
        start = ord(min(words[0]))
        if sorted(words[0]) == [chr(start + step) for step in range(count)]:
            words = list(words[0])
    # A word that stands before or between all the labels, such as "then", only joins them.
    times = Counter(word for word in words if word.isalpha() and len(word) > 1)
    words = [word for word in words if times[word] < max(2, count - 1)]
    if all(word.lower() in ROMAN for word in words) and any(len(word) > 1 for word in words):
        words = [str(ROMAN.index(word.lower())) for word in words]
    found = [match for word in words if (match := _LABEL.fullmatch(word))]
    if len(found) < len(words) or len({match[1] and match[1].casefold() for match in found}) > 1:
        return []
    return _without_steps([match[2] or match[3] for match in found])


def _without_steps(labels: list[str]) -> list[str]:
    """30, 10, 20 as 3, 1, 2."""
    numbers = sorted(int(label) for label in labels if label.isdecimal())
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if len(numbers) < 3 or len(steps) > 1 or min(steps) < 2:
        return labels
    return [str(numbers.index(int(label)) + 1) for label in labels]


def _places(text: str, sentences: Sequence[str]) -> list[int]:
    """The sentences in the order of `text`, if it consists of them. Spaces, or case and marks, may differ."""
    if not 0.5 < (len(text) + 1) / (sum(map(len, sentences)) + len(sentences)) < 2:
        return []
    for ignored, fold in ((r"\s+", str.strip), (r"[\W_]+", str.casefold)):
        rest, *texts = (re.sub(ignored, "", fold(one)) for one in (text, *sentences))
        # Longer ones go first, since they may start with another.
        left = sorted(range(len(texts)), key=lambda at: -len(texts[at]))
        places: list[int] = []
        while (place := next((at for at in left if rest.startswith(texts[at])), None)) is not None:
            left.remove(place)
            places.append(place)
            rest = rest[len(texts[place]) :]
        if not left and not rest:
            return places
    return []
