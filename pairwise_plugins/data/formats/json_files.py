"""JSON Lines, and whole JSON documents: an array of paragraphs, or SIND's annotations."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pairwise_plugins.data.groups import Grouping, grouped
from pairwise_plugins.data.layouts import from_rows
from pairwise_plugins.data.lines import BadLine, Line, Lines, LongLine, sound
from pairwise_plugins.data.records import Reading, Records, Row, excerpt
from pairwise_plugins.errors import InputError, first_line
from pairwise_plugins.text.limits import MAX_JSON_CHARACTERS, MAX_JSON_DEPTH

_JSON_START = re.compile(
    r"""\s*(\{\s*(["'}]|$)|\[\s*($|\]\s*$|\{|\[\s*("|$|\])|"(?:[^"\\]|\\.)*+"\s*(,|\]\s*$))"""
    r"""|\[+\s*['\u201c].*['"\u201d]\s*(,\s*['"\u201c].*\]|,)\s*$)"""
)
_SPACE = re.compile(r"[ \t\r\n]*")
_RECORD_SHAPE = 'each line must be one object, {"sentences": [...]}'
_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels"
#: Fields under which an object may hold the array of paragraphs.
_WRAPPERS = ("data", "paragraphs", "documents", "stories", "records", "rows", "items")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        seen: set[str] = set()
        twice = next(name for name, _ in pairs if name in seen or seen.add(name))  # type: ignore[func-returns-value]
        raise InputError(f"the field {excerpt(twice)} occurs twice in one object; keep one")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def json_format(head: list[Line], has_json_suffix: bool) -> str | None:
    """ "jsonl" or "json", if the first lines are either."""
    lines = [line for _, line in head if line.strip()]
    first = lines[0].strip() if lines else ""
    if first.startswith("[") and (has_json_suffix or _JSON_START.match(first)):
        return (
            "jsonl" if len(lines) > 1 and re.match(r'\[\s*"', first) and lines[1].startswith("[") else "json"
        )
    if not _JSON_START.match(first):
        has_record = any(line.lstrip().startswith("{") and '"sentences"' in line for line in lines)
        return "jsonl" if has_record or has_json_suffix else None
    if len(lines) == 1:
        is_wrapper = re.match(rf'\{{\s*"({"|".join(_WRAPPERS)})"', first)
        return "json" if is_wrapper or '"sentences"' not in first else "jsonl"
    has_more_records = any(line.lstrip().startswith("{") for line in lines[1:2]) and not first.endswith(
        ("[", ",")
    )
    has_whole_lines = any(line.startswith("{") and line.rstrip().endswith("}") for line in lines)
    return (
        "jsonl" if first != "{" and (has_more_records or has_whole_lines or first.endswith("}")) else "json"
    )


def read_json_lines(lines: Lines, reading: Reading) -> Records:
    """An object a line; or, if the file starts that way, a list of sentences a line."""
    return from_rows(_line_rows(lines), reading)


def _line_rows(lines: Lines) -> Iterator[Row]:
    kind: type | None = None
    for number, line in lines:
        if line.strip():
            try:
                value = _parse_line(sound(number, line))
                kind = kind or (type(value) if isinstance(value, dict | list) else None)
                if not isinstance(value, dict) and type(value) is not kind:
                    raise InputError(_RECORD_SHAPE)
            except InputError as error:
                value = error
            yield number, value


def _parse_line(line: str) -> Any:
    try:
        value = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise InputError(f"{_syntax(error)}; {_RECORD_SHAPE}") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"unreadable JSON: {first_line(error)}") from None
    if line.count("[") + line.count("{") > MAX_JSON_DEPTH and _is_too_deep(value):
        raise InputError(_TOO_DEEP)
    return value


def _syntax(error: json.JSONDecodeError) -> str:
    is_quote = error.doc[error.pos : error.pos + 1] in ("'", "\u201c", "\u2018")
    remedy = '; strings need straight double quotation marks (")' * is_quote
    return f"not valid JSON ({error.msg}: column {error.colno}){remedy}"


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [
            inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)
        ]
    return True


def read_json(pieces: Lines, reading: Reading) -> Records:
    """One document, or several after one another. Unlike the line formats, it is held in memory."""
    document = _Document(pieces, reading)
    rows = list(document.rows())
    whole = rows[0][1] if len(rows) == 1 and document.is_object else None
    if isinstance(whole, dict) and "sentences" not in whole:
        if isinstance(whole.get("annotations"), list):
            return _read_sind(whole["annotations"], reading)
        wrappers = [name for name in _WRAPPERS if isinstance(whole.get(name), list)]
        if len(wrappers) == 1 and not set(reading.columns or ()) & set(whole):
            reading.unit = f'"{wrappers[0]}", item'
            return from_rows(enumerate(whole[wrappers[0]], 1), reading)
    if len(rows) > 1 and rows[0][0] == rows[-1][0]:
        reading.unit = f"line {rows[0][0]}, item"
        rows = [(number, row) for number, (_, row) in enumerate(rows, 1)]
    return from_rows(rows, reading)


def _read_sind(annotations: list[Any], reading: Reading) -> Records:
    reading.unit = "annotation"
    grouping = Grouping(
        reading.columns[0] if reading.columns else "original_text",
        reading.group_by or "story_id",
        reading.order_by or "worker_arranged_photo_order",
    )
    unwrapped = (item[0] if isinstance(item, list) and len(item) == 1 else item for item in annotations)
    fault = InputError(f"expected one of SIND's stories in sequence, an object with {grouping.group}")
    rows = (item if isinstance(item, Mapping) and grouping.group in item else fault for item in unwrapped)
    return grouped(enumerate(rows, 1), grouping, reading)


class _Document:
    """Walks JSON text an item at a time, so that each item knows its line."""

    def __init__(self, pieces: Lines, reading: Reading) -> None:
        parts, size, previous = [], 0, 1
        for number, piece in pieces:
            if isinstance(piece, BadLine) and not isinstance(piece, LongLine):
                raise reading.error(number, piece.cause)
            size += len(piece) + 1
            if size > MAX_JSON_CHARACTERS:
                raise reading.error(number, "the JSON document is above the limit of 1 GiB; use JSON Lines")
            parts += ["\n" * (number - previous), piece]
            previous = number
        self._text, self._reading = "".join(parts), reading
        self._at, self._counted, self._line = 0, 0, 1
        self.is_object = self._next_character() == "{"

    def rows(self) -> Iterator[Row]:
        while start := self._next_character():
            if start != "[":
                yield self._value()
                continue
            line, items = self._current_line(), list(self._items())
            # An array of strings is one paragraph, not so many paragraphs that are each a bare string.
            if items and isinstance(items[0][1], str):
                items = [(line, [item for _, item in items])]
            yield from items

    def _items(self) -> Iterator[Row]:
        self._at += 1
        if self._next_character() != "]":
            yield self._value()
            while self._next_character() == ",":
                self._at += 1
                yield self._value()
            if self._next_character() != "]":
                raise self._reading.error(self._current_line(), "not valid JSON (expecting ',' or ']')")
        self._at += 1

    def _value(self) -> Row:
        self._next_character()
        line = self._current_line()
        try:
            value, self._at = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            raise self._reading.error(error.lineno, _syntax(error)) from None
        except RecursionError:
            raise self._reading.error(line, _TOO_DEEP) from None
        except ValueError as error:
            raise self._reading.error(line, f"unreadable JSON: {first_line(error)}") from None
        return line, InputError(_TOO_DEEP) if _is_too_deep(value) else value

    def _next_character(self) -> str:
        space = _SPACE.match(self._text, self._at)
        self._at = space.end() if space else self._at
        return self._text[self._at : self._at + 1]

    def _current_line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line
