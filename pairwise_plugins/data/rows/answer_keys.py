"""Shuffled sentences with an answer key beside them, as in exams and competitions."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from pairwise_plugins.data.records import Reading, excerpt
from pairwise_plugins.data.rows.columns import NO_COLUMN, as_digits, key
from pairwise_plugins.data.rows.items import solved
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.paragraph import Paragraph

#: As the value of `order_by`: the key lists the sentences from first to last, or gives each one's place.
MEANINGS = ("indices", "ranks")
_KEY_NAME = re.compile(
    r"(?:correct|gold|true)?(answer|answerkey|key|solution|order|sequence|rank|position)s?([0-9]{0,4})"
)
_LABEL = r"[0-9]{1,4}|[A-Za-z]"


def in_key_order(
    build: Callable[[Any], Paragraph], sample: Iterable[Mapping[str, Any]], reading: Reading
) -> Callable[[Any], Paragraph]:
    """`build`, followed by each row's answer key if the user or the `sample` of rows says there is one."""
    if reading.order_by in MEANINGS or (reading.order_by != NO_COLUMN and has_answer_key(build, sample)):
        return lambda row: _sorted_by_key(build(row), reading)
    return build


def has_answer_key(build: Callable[[Any], Paragraph], sample: Iterable[Mapping[str, Any]]) -> bool:
    """Whether a column with a key's name holds keys, unlike one of ranks, dates or answers to questions."""
    found: list[tuple[bool, int]] = []
    for row in sample:
        if _key_columns(row):
            with suppress(InputError):  # it is reported when its turn comes
                paragraph = build(row)
                cells = [paragraph.annotations[name] for name in _key_columns(paragraph.annotations)]
                if (count := len(paragraph)) > 1 and any(cell not in (None, "") for cell in cells):
                    found.append((_names_sentences(_labels(cells, count), count), count))
    # 10, 12 and 21 look like keys to two sentences by chance, so those count only if no row differs.
    convincing = sum(is_key and count > 2 for is_key, count in found)
    return 2 * convincing > len(found) or {is_key for is_key, _ in found} == {True}


def _names_sentences(labels: list[str], count: int) -> bool:
    """Whether there are several labels, and each could stand for one of `count` sentences."""
    if len(labels) < 2 or len({label.isdecimal() for label in labels}) > 1:
        return False
    numbers = _numbers(labels)
    if labels[0].isdecimal():
        return max(numbers) <= count
    # Exams also letter from P or W. Two such letters are more likely a word, such as NO.
    return max(numbers) - (min(numbers) if len(labels) > 2 else ord("A")) <= count


def _numbers(labels: list[str]) -> list[int]:
    return [int(label) if label.isdecimal() else ord(label.upper()) for label in labels]


def _sorted_by_key(paragraph: Paragraph, reading: Reading) -> Paragraph:
    names = _key_columns(paragraph.annotations)
    if not names or len(paragraph) < 2:
        return paragraph
    labels = _labels([paragraph.annotations[name] for name in names], len(paragraph))
    numbers = _numbers(labels)
    values = [number - min(numbers) for number in numbers]
    if sorted(values) != list(range(len(paragraph))):
        if len(labels) == len(paragraph):
            raise InputError(
                f"the answer key in {excerpt(names[0])} must name each of the {len(paragraph)} sentences "
                "once; if it is no key, pass --order-by none"
            )
        reading.warn(f"{excerpt(names[0])} is not a whole answer key in some rows; they keep their order")
        return paragraph
    orders = {"indices": values, "ranks": sorted(range(len(values)), key=values.__getitem__)}
    meaning = reading.order_by
    if meaning not in MEANINGS:
        meaning, other = MEANINGS[:: -1 if re.search("rank|position", key(names[0])) else 1]
        if orders[meaning] != orders[other]:
            reading.warn(
                f"read the answer key in {excerpt(names[0])} as {meaning}; pass --order-by indices if it "
                "lists the sentences from first to last, --order-by ranks if it gives each one's place, or "
                "--order-by none to ignore it"
            )
    return solved(
        paragraph, orders[meaning], [label for _, label in sorted(zip(numbers, labels, strict=True))]
    )


def _key_columns(fields: Mapping[str, Any]) -> list[str]:
    """The longest series such as answer_0, answer_1, ..., which may be one column."""
    series: dict[str, list[tuple[int, str]]] = {}
    for name in fields:
        if found := _KEY_NAME.fullmatch(key(name)):
            series.setdefault(found[1], []).append((int(found[2] or -1), name))
    longest = max([[], *series.values()], key=len)
    return [name for _, name in sorted(longest)]


def _labels(cells: list[Any], count: int) -> list[str]:
    """The numbers or letters in cells such as 2, "2.0", [2, 0, 1], "2-0-1" or "CAB". Other text has none."""
    words = re.findall(r"\w+", " ".join(as_digits(cell) for cell in cells if cell is not None))
    if len(words) == 1 and len(set(words[0])) == len(words[0]) == count:
        start = ord(min(words[0]))
        if sorted(words[0]) == [chr(start + step) for step in range(count)]:
            words = list(words[0])
    return words if all(re.fullmatch(_LABEL, word) for word in words) else []
