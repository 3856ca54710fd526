"""Text as people hold it: a string, a cell or a record, as a `Document` or a paragraph of its units."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

from pairwise_plugins.errors import InputError
from pairwise_plugins.reading.blocks import Block, sentence_spans
from pairwise_plugins.reading.choices import exercises_of, find_choices, without_choices
from pairwise_plugins.reading.grouping import find_groups, is_line_corpus
from pairwise_plugins.reading.markdown_syntax import has_structure
from pairwise_plugins.reading.plain_blocks import plain_blocks
from pairwise_plugins.reading.splitting import language_code
from pairwise_plugins.reading.unfenced import with_unfenced_code
from pairwise_plugins.support.json_values import is_missing
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.text.document import UNITS, Document, Group
from pairwise_plugins.text.labels import own_labels
from pairwise_plugins.text.language import detect_language
from pairwise_plugins.text.limits import HEAD_LINES, STRING_LIMITS, TextLimits, too_much_text
from pairwise_plugins.text.paragraph import (
    Paragraph,
    ParagraphLike,
    as_paragraph,
    check_context,
    with_context,
)

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SUBTITLES = re.compile(r"\W*(?:WEBVTT\b|(?:\d+\s+)?[\d:]+[,.]\d{3} --> [\d:]+[,.]\d{3})")


def read_document(
    text: str,
    unit: str | None = None,
    language: str | None = None,
    *,
    markdown: bool | None = None,
    limits: TextLimits = STRING_LIMITS,
) -> Document:
    """Find the units of running text, and the groups within which they may move.

    Args:
        text: plain text or Markdown.
        unit: "sentence", "line", "paragraph" or "section". By default it follows from the text.
        language: a code such as "de". By default it is detected.
        markdown: whether the text is Markdown. By default that is detected.
        limits: the sizes beyond which the text is refused.

    Example:
        >>> document = read_document("# Tea\\n\\n1. Pour it.\\n2. Boil the water.")
        >>> document.write([1, 0])
        '# Tea\\n\\n1. Boil the water.\\n2. Pour it.'
    """
    limits.check(text)
    if _SURROGATE.search(text):
        raise InputError("the text has half of a surrogate pair, which is not text")
    if _SUBTITLES.match(text):
        raise InputError("these are subtitles, whose timings give their order; save their text alone")
    language = checked_language(unit, language)

    def parse(source: str) -> list[Group]:
        groups, units = [], 0
        for group in _groups(source, unit, language, markdown, limits):
            units += len(group.spans)
            if limits.units is not None and units > limits.units:
                raise too_much_text(limits.units, unit or "sentence")
            groups.append(group)
        return groups

    lists = find_choices(text)
    exercises = exercises_of(text, parse(without_choices(text, lists)), lists) if lists else []
    return Document(text, tuple(exercises or parse(text)))


def holds_line_corpus(text: str, *, is_gold: bool = False) -> bool:
    """Whether `text` starts as a sentence a line, with blank lines between paragraphs and nothing fixed."""
    lines = list(islice(_LINE.finditer(text.lstrip("\ufeff\r\n")), HEAD_LINES))
    head = "".join(line[0] for line in lines)
    if _SUBTITLES.match(head) or has_structure(head):
        return False
    blocks = list(plain_blocks(head))
    if len(lines) == HEAD_LINES and len(blocks) > 1:
        del blocks[-1]  # it may have been cut short
    return is_line_corpus(blocks, is_gold=is_gold)


def _groups(
    text: str, unit: str | None, language: str | None, markdown: bool | None, limits: TextLimits
) -> Iterable[Group]:
    if unit is None and not markdown and holds_line_corpus(text):
        return (Group(tuple(block.lines), "line") for block in plain_blocks(text) if block.lines)
    if markdown is None:
        markdown = has_structure(text)
    if markdown or unit == "section":
        from pairwise_plugins.reading.markdown_blocks import Page  # its parser takes time to import

        page = Page(text, limits)
        if unit == "section":
            return page.sections()
        blocks = page.blocks(unit)
    else:
        blocks = list(plain_blocks(text))
    if unit != "line":  # whoever asks for lines may mean those of code
        blocks = list(with_unfenced_code(text, blocks))
    return find_groups(blocks, unit, language or _language_of(blocks))


def _language_of(blocks: Sequence[Block]) -> str:
    lines = (line.text for block in blocks if block.kind in ("text", "list") for line in block.lines)
    return detect_language(" ".join(islice(lines, HEAD_LINES))) or "en"


def split_sentences(text: str, language: str | None = None) -> list[str]:
    """The sentences of running text. A line break inside one becomes a space.

    Args:
        text: plain text, of one paragraph or several.
        language: a code such as "de" or "pt-BR". By default it is detected.

    Example:
        >>> split_sentences("Dr. Lee lost a key. It was in her coat.")
        ['Dr. Lee lost a key.', 'It was in her coat.']
    """
    if not isinstance(text, str):
        raise InputError(f"expected one string but got a value of type {type(text).__name__}")
    blocks = [block for block in plain_blocks(text) if block.lines]
    language = checked_language(None, language) or _language_of(blocks)
    return [span.text for block in blocks for span in sentence_spans(block.lines, language)]


def checked_language(unit: str | None, language: str | None) -> str | None:
    """The language's code, if both it and the unit exist."""
    if unit is not None:
        check_choice("unit", unit, UNITS)
    return None if language is None else language_code(language)


def paragraph_of(document: Document, identifier: str | None = None) -> Paragraph:
    """All the units of `document`, as one paragraph that knows their groups."""
    sentences = tuple(span.text for span in document.spans)
    if len(document.groups) != 1:
        return Paragraph(sentences, identifier, document=document)
    [group] = document.groups
    return Paragraph(
        sentences,
        identifier,
        document=document,
        context=group.context,
        heading=group.context,
        choices=group.choices,
    )


def split_text(
    text: str, unit: str | None = None, language: str | None = None, limits: TextLimits = STRING_LIMITS
) -> Paragraph:
    """`read_document`, as a paragraph."""
    return paragraph_of(read_document(text, unit, language, limits=limits))


def rearranged(text: Paragraph, indices: Sequence[int]) -> Paragraph:
    """Running text with its units in this order. It is not split again, which might give other units."""
    if text.document is None or not text.document.allows(indices):
        raise InputError("expected running text, and an order that keeps each unit in its paragraph or list")
    return with_context(paragraph_of(text.document.reordered(indices)), text.explicit_context)


def as_exercise(paragraph: Paragraph, language: str | None = None) -> Paragraph:
    """Only the labelled sentences of `paragraph`. What stands above them is its "question"."""
    if paragraph.document is None and paragraph.items is None and "labels" not in paragraph.annotations:
        found = split_text("\n".join(paragraph.sentences), None, language)
        if found.document and len(found.document.groups) == 1 and own_labels(found):
            paragraph = replace(
                paragraph,
                sentences=found.sentences,
                context=paragraph.explicit_context or found.context,
                heading=found.heading,
                choices=found.choices,
                parses=None,
            )
    if paragraph.heading is None:
        return paragraph
    return replace(paragraph, annotations={"question": paragraph.heading, **paragraph.annotations})


def read_text(
    value: ParagraphLike,
    unit: str | None = None,
    language: str | None = None,
    limits: TextLimits = STRING_LIMITS,
) -> Paragraph:
    """`as_paragraph`, which also takes running text, a record with a "text", and a data frame of items."""
    language = checked_language(unit, language)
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
        units = with_context(split_text(text, unit, language, limits), record.context)
        return replace(units, id=record.id, annotations=record.annotations)
    return as_paragraph(_filled(value) if _is_frame(value) else value)


def read_texts(
    rows: Any, unit: str | None = None, language: str | None = None, context: str | None = None
) -> Iterator[Paragraph]:
    """`read_text` for each row, lazily. An empty cell has no sentences. A `context` replaces a row's own."""
    check_many(rows)
    check_context(context)
    language = checked_language(unit, language)

    def read(number: int, row: Any) -> Paragraph:
        if isinstance(row, Mapping) and is_missing(row.get("sentences", ())):
            row = {**row, "sentences": ()}
        try:
            return Paragraph(()) if row is None else with_context(read_text(row, unit, language), context)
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
