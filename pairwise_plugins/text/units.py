"""Text as people hold it: a string, a cell or a record, as a paragraph of sentences or of other units."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, count, pairwise, product
from typing import Any

from pairwise_plugins.errors import InputError
from pairwise_plugins.support.json_values import is_missing
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.text.layout import UNITS, Layout, Span
from pairwise_plugins.text.limits import FILE_LIMITS, STRING_LIMITS, TextLimits, too_much_text
from pairwise_plugins.text.markdown_syntax import has_structure
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike, as_paragraph
from pairwise_plugins.text.plain_units import plain_parts
from pairwise_plugins.text.splitting import language_code


def split_sentences(text: str, language: str | None = None) -> list[str]:
    """The sentences of running text. A line break inside one becomes a space.

    Args:
        text: plain text, of one paragraph or several.
        language: a code such as "de" or "pt-BR"; by default, English.

    Example:
        >>> split_sentences("Dr. Lee lost a key. It was in her coat.")
        ['Dr. Lee lost a key.', 'It was in her coat.']
    """
    if not isinstance(text, str):
        raise InputError(f"expected one string but got a value of type {type(text).__name__}")
    parts = plain_parts(text, "sentence", checked_language("sentence", language))
    return [span.text for part in parts for span in part]


def checked_language(unit: str, language: str | None) -> str | None:
    """The language's code, if both it and the unit exist."""
    check_choice("unit", unit, UNITS)
    return None if language is None else language_code(language)


def find_parts(
    text: str, unit: str, language: str | None, *, markdown: bool, limits: TextLimits = FILE_LIMITS
) -> list[list[Span]]:
    """A text's units, in the sets that are ordered among themselves. Only Markdown has sections."""
    limits.check(text)
    found: Iterable[list[Span]]
    if markdown or unit == "section":
        from pairwise_plugins.text.markdown_units import Page  # its parser takes time to import

        found = Page(text, limits).parts(unit, language)
    else:
        found = plain_parts(text, unit, language)
    parts, units = [], 0
    for part in filter(None, found):
        units += len(part)
        if limits.units is not None and units > limits.units:
            raise too_much_text(limits.units, unit)
        parts.append(part)
    return parts


def split_text(
    text: str, unit: str = "sentence", language: str | None = None, limits: TextLimits = STRING_LIMITS
) -> Paragraph:
    """One paragraph of all a text's units, with their layout. In Markdown, none may leave its part."""
    limits.check(text)
    markdown = unit == "section" or has_structure(text)
    parts = find_parts(text, unit, checked_language(unit, language), markdown=markdown, limits=limits)
    spans = [span for part in parts for span in part]
    ranges = [range(*ends) for ends in pairwise(accumulate(map(len, parts), initial=0))] if markdown else []
    before = tuple(pair for earlier, later in pairwise(ranges) for pair in product(earlier, later))
    return Paragraph(tuple(span.text for span in spans), layout=Layout.of(text, spans, unit), before=before)


def read_text(
    value: ParagraphLike,
    unit: str = "sentence",
    language: str | None = None,
    limits: TextLimits = STRING_LIMITS,
) -> Paragraph:
    """`as_paragraph`, which also takes running text, a record with a "text", and a data frame of items."""
    check_choice("unit", unit, UNITS)
    if value is not None and is_missing(value):  # as `Series.map` passes on
        return Paragraph(())
    if isinstance(value, tuple) and len(value) == 2 and _is_pandas(value[1]):  # as `groupby` gives
        name, group = value
        names: tuple[object, ...] = name if isinstance(name, tuple) else (name,)
        value = {"id": "/".join(map(str, names)), "sentences": _filled(group)}
    if isinstance(value, str):
        return split_text(value, unit, language, limits)
    if isinstance(value, Mapping) and "sentences" not in value and "text" in value:
        text = "" if is_missing(value["text"]) else value["text"]
        if not isinstance(text, str):
            raise InputError(f'"text" is of type {type(text).__name__}; it must be a string')
        record = as_paragraph({name: value[name] for name in value if name != "text"} | {"sentences": ()})
        return replace(split_text(text, unit, language, limits), id=record.id, annotations=record.annotations)
    return as_paragraph(_filled(value) if _is_frame(value) else value)


def read_texts(rows: Any, unit: str = "sentence", language: str | None = None) -> Iterator[Paragraph]:
    """`read_text` for each row, lazily. An empty cell is a paragraph of no sentences."""
    check_many(rows)
    language = checked_language(unit, language)

    def read(number: int, row: Any) -> Paragraph:
        if isinstance(row, Mapping) and is_missing(row.get("sentences", ())):
            row = {**row, "sentences": ()}
        try:
            return Paragraph(()) if row is None else read_text(row, unit, language)
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None

    return map(read, count(), _rows(rows))


def check_many(paragraphs: object) -> None:
    """Refuse one paragraph where many belong."""
    if isinstance(paragraphs, str | bytes):
        raise InputError("expected a list of paragraphs but got one string")
    # A torch `Dataset` has only `__getitem__`.
    iterable = isinstance(paragraphs, Iterable) or hasattr(paragraphs, "__getitem__")
    if isinstance(paragraphs, Mapping | Paragraph) or not iterable:
        raise InputError(f"expected a list of paragraphs but got one {type(paragraphs).__name__}")


def _rows(value: Any) -> Any:
    """Iterating over a data frame would give the names of its columns."""
    if not _is_frame(value):
        return value
    rows = value.to_dict("records")
    for row in rows:
        # A gap in a column is NaN, and turns its whole numbers into floats.
        if is_missing(row.get("id", "")):
            row["id"] = None
        elif isinstance(row.get("id"), float) and row["id"].is_integer():
            row["id"] = int(row["id"])
    return rows


def _filled(group: Any) -> list[Any]:
    """A sentence for each row of a data frame or a column. As in a file, a row without text is left out."""
    if _is_frame(group):
        return [row for row in group.to_dict("records") if not is_missing(row.get("text", ""))]
    return [cell for cell in group if not is_missing(cell)]


def _is_pandas(value: object) -> bool:
    return hasattr(value, "iloc")


def _is_frame(value: object) -> bool:
    return hasattr(value, "itertuples")
