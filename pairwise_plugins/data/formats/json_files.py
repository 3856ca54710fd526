"""JSON Lines, and whole JSON documents: an array of paragraphs, or SIND's annotations."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pairwise_plugins.data.lines import Line, Lines, checked, decoding_fault, non_blank
from pairwise_plugins.data.pipes import SAMPLE_PAUSE
from pairwise_plugins.data.records import LineError, Reading, Row, Rows, excerpt
from pairwise_plugins.data.rows.layouts import is_data_frame
from pairwise_plugins.errors import InputError, first_line
from pairwise_plugins.reading.splitting import has_several_sentences
from pairwise_plugins.text.limits import MAX_JSON_CHARACTERS, MAX_JSON_DEPTH

_JSON_START = re.compile(
    r"""\s*(\{\s*(["'}]|$)|\[\s*($|\]\s*$|\{|\[\s*("|$|\])|"(?:[^"\\]|\\.)*+"\s*(,|\]\s*$))"""
    r"|\[[\[\s]*\d+\s*,[\d\s,.\[\]]*$"
    r"""|\[+\s*['\u201c].*['"\u201d]\s*(,\s*['"\u201c].*\]|,)\s*$)"""
)
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_SUFFIXES = (".jsonl", ".ndjson", ".json")
_RECORD_SHAPE = 'each line must be one object, such as {"sentences": [...]}'
_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels"
#: Fields under which an object may hold the array of paragraphs.
_WRAPPERS = ("data", "paragraphs", "documents", "stories", "records", "rows", "items")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((twice, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise InputError(f"the field {excerpt(twice)} occurs twice in one object; keep one")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def detect_document(head: list[Line], reading: Reading) -> bool:
    """Whether the first lines are JSON that does not have a record a line."""
    first, *others = (line for _, line in non_blank(head))
    first, second = first.strip(), others[0] if others else ""
    # One line is a document only if no other follows it, which a pipe that has paused cannot promise.
    may_go_on = not others and reading.pipe is not None and reading.pipe.has_paused(SAMPLE_PAUSE)
    if first.startswith("[") and (reading.suffix in _SUFFIXES or _JSON_START.match(first)):
        return not (re.match(r'\[\s*["\d]', first) and (second.startswith(("[", "null")) or may_go_on))
    if not _JSON_START.match(first):
        return False
    if not others:
        is_wrapper = re.match(rf'\{{\s*"({"|".join(_WRAPPERS)})"', first) is not None
        return is_wrapper or ('"sentences"' not in first and (not may_go_on or '"annotations"' in first))
    has_more_records = second.lstrip().startswith("{") and not first.endswith(("[", ","))
    has_whole_lines = any(line.startswith("{") and line.rstrip().endswith("}") for line in others)
    return first == "{" or not (has_more_records or has_whole_lines or first.endswith("}"))


def detect_lines(head: list[Line], reading: Reading) -> bool:
    """Whether the first lines are JSON at all, or were meant to be."""
    has_record = any(line.lstrip().startswith("{") and '"sentences"' in line for _, line in head)
    return has_record or reading.suffix in _SUFFIXES or _JSON_START.match(head[0][1]) is not None


def read_lines(lines: Lines, reading: Reading) -> Rows:
    """An object a line; or, if the file starts that way, a list of sentences a line."""
    return Rows(_line_rows(lines), reading)


def _line_rows(lines: Lines) -> Iterator[Row]:
    kind: type | None = None
    for number, line in non_blank(lines):
        try:
            value, *extra = parse_values(checked((number, line)), f"; {_RECORD_SHAPE}")
            kind = kind or (type(value) if isinstance(value, dict | list) else None)
            if extra or (not isinstance(value, dict | None) and type(value) is not kind):
                raise InputError(_RECORD_SHAPE)
            if line.count("[") + line.count("{") > MAX_JSON_DEPTH and _is_deeper(value, MAX_JSON_DEPTH):
                raise InputError(_TOO_DEEP)
        except InputError as error:
            value = InputError(str(error))  # without `parse_values`'s line, which counts within this one
        yield number, value


def parse_values(text: str, advice: str = "") -> list[Any]:
    """The JSON values in `text`. Programs that append to a file leave several."""
    values, end = [], 0
    try:
        while start := _NOT_SPACE.search(text, end):
            value, end = _DECODER.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        if text.startswith(("'", "\u201c", "\u2018"), error.pos):
            advice = f'; strings need straight double quotation marks ("){advice}'
        raise LineError(f"not valid JSON ({error.msg}: column {error.colno}){advice}", error.lineno) from None
    except (RecursionError, ValueError) as error:
        cause = f"unreadable JSON: {first_line(error)}" if isinstance(error, ValueError) else _TOO_DEEP
        raise LineError(cause, text.count("\n", 0, end) + 1) from None
    return values


def _is_deeper(value: Any, levels: int) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, dict | list) and (
        not levels or any(_is_deeper(one, levels - 1) for one in items)
    )


def read_document(pieces: Lines, reading: Reading) -> Rows:
    """One document, or several after one another. Unlike the line formats, it is held in memory."""
    parts, size, previous = [], 0, 1
    for number, piece in pieces:
        if fault := decoding_fault((number, piece)):
            raise reading.error(number, fault)
        if (size := size + len(piece) + 1) > MAX_JSON_CHARACTERS:
            raise reading.error(number, "the JSON document is above the limit of 1 GiB; use JSON Lines")
        parts += ["\n" * (number - previous), piece]
        previous = number
    try:
        values = parse_values("".join(parts))
    except LineError as error:
        raise reading.error(error.line, error) from None
    arrays = (one if _holds_records(one) else [one] for one in values)
    items = [
        InputError(_TOO_DEEP) if _is_deeper(one, MAX_JSON_DEPTH) else one for each in arrays for one in each
    ]
    reading = replace(reading, unit="item")
    if len(values) == 1 and isinstance(values[0], list) and _holds_paragraphs(values[0], reading):
        reading.warn(
            "the strings hold several sentences, but each was kept as one unit; to split each, "
            'write it as {"paragraph": "..."}'
        )
    whole = items[0] if len(values) == 1 and isinstance(values[0], dict) else None
    if isinstance(whole, dict) and "sentences" not in whole:
        if isinstance(whole.get("annotations"), list):
            return _read_sind(whole["annotations"], reading)
        wrappers = [name for name in _WRAPPERS if isinstance(whole.get(name), list)]
        if len(wrappers) == 1 and not is_data_frame(whole) and not set(reading.columns or ()) & set(whole):
            items, reading = whole[wrappers[0]], replace(reading, unit=f'"{wrappers[0]}", item')
    return Rows(enumerate(items, 1), reading)


def _holds_records(value: object) -> bool:
    """An array of strings or numbers is one record: a paragraph, or an order."""
    if not isinstance(value, list):
        return False
    return not value or (not isinstance(value[0], str) and any(isinstance(one, dict | list) for one in value))


def _holds_paragraphs(array: list[Any], reading: Reading) -> bool:
    sample = array[:100]
    several = sum(isinstance(item, str) and has_several_sentences(item, reading.language) for item in sample)
    return 2 * several > len(sample)


def _read_sind(annotations: list[Any], reading: Reading) -> Rows:
    group = reading.group_by or "story_id"
    reading = replace(
        reading,
        unit="annotation",
        columns=reading.columns or ["original_text"],
        group_by=group,
        order_by=reading.order_by or "worker_arranged_photo_order",
    )
    unwrapped = (item[0] if isinstance(item, list) and len(item) == 1 else item for item in annotations)
    fault = InputError(f"expected one of SIND's stories in sequence, an object with {group}")
    rows = (item if isinstance(item, Mapping) and group in item else fault for item in unwrapped)
    return Rows(enumerate(rows, 1), reading)
