"""Markdown: only prose and flat lists are ordered, and everything else is carried along as it is."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from pairwise_plugins.data.lines import Line, Lines, line_fault, non_blank
from pairwise_plugins.data.records import Reading, Records, Row, to_records
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import MAX_LINE_BYTES
from pairwise_plugins.text.markdown_syntax import (
    FRONT_MATTER,
    NOT_PROSE,
    free_cuts,
    is_flat_list,
    is_markdown,
    parser,
)
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.plain_units import sentences_of

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

SUFFIXES = (".md", ".markdown")


def detect(head: list[Line], reading: Reading) -> bool:
    """Whether the suffix, an opening heading, front matter or a code fence shows Markdown."""
    return reading.suffix in SUFFIXES or is_markdown([line for _, line in non_blank(head)])


def read(lines: Lines, reading: Reading) -> Records:
    """A paragraph for each block of prose and each flat list. The document is held in memory."""
    source: list[str] = []
    size = 0
    for number, line in lines:
        if fault := line_fault((number, line)):
            raise reading.error(number, fault)
        if (size := size + len(line) + 1) > MAX_LINE_BYTES:
            raise reading.error(
                number, "Markdown has a limit of 16 MiB; pass --format text or --format prose"
            )
        source += [""] * (number - 1 - len(source)) + [line]
    return to_records(_blocks(source, reading), lambda build: build())


def with_surroundings(
    sentences: Iterable[str], fields: Mapping[str, Any], show: Callable[[str], str] = str
) -> str:
    """A sentence a line, inside any Markdown that `read` kept in `fields`. Each line goes through `show`."""
    around = fields.get("markdown")
    around = around if isinstance(around, Mapping) else {}
    before, after = (str(around.get(side, "")).split("\n") for side in ("before", "after"))
    lines = [f"{around.get('prefix', '')}{sentence}" for sentence in sentences]
    return "\n\n".join("\n".join(map(show, part)) for part in (before, lines, after) if any(part))


def _blocks(source: list[str], reading: Reading) -> Iterator[Row]:
    """Each block to order: its first line, and a function that builds its paragraph."""
    from markdown_it.tree import SyntaxTreeNode

    text = "\n".join(source)
    if front := FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    try:
        tokens = parser().parse(text)
    except InputError as error:
        raise InputError(f"{reading.name}: {error}") from None
    nodes = list(_movable(SyntaxTreeNode(tokens), ""))
    if not nodes:
        reading.warn("this Markdown has no prose and no flat list; --format text orders its lines")
    previous = 0
    for node, prefix in nodes:
        start, end = node.map or (0, 0)
        end -= node.type == "heading"  # its rule stays where it is
        around = {"before": _verbatim(source[previous:start]), "prefix": prefix}
        around["after"] = _verbatim(source[end:]) if node is nodes[-1][0] else ""
        fields = {"markdown": around} if any(around.values()) else {}
        yield start + 1, partial(_paragraph, node, fields, reading)
        previous = end


def _verbatim(lines: list[str]) -> str:
    """The lines, less the blank ones at both ends, in a quotation too."""
    filled = [at for at, line in enumerate(lines) if line.strip("> \t")]
    return "\n".join(lines[filled[0] : filled[-1] + 1]) if filled else ""


def _movable(parent: "SyntaxTreeNode", prefix: str) -> Iterator[tuple["SyntaxTreeNode", str]]:
    for node in parent.children:
        if node.type == "blockquote":
            yield from _movable(node, prefix + "> ")
        elif _is_ruled_prose(node) or (
            node.type == "paragraph" and not NOT_PROSE.match(node.children[0].content)
        ):
            # A row of badges or images is not prose.
            inside = (one for one in node.children[0].children if one.type not in ("image", "link"))
            if any(one.children or one.content.strip() for one in inside):
                yield node, prefix
        elif is_flat_list(node):
            yield node, prefix


def _is_ruled_prose(node: "SyntaxTreeNode") -> bool:
    """Whether a heading is really a paragraph, with no blank line before the rule that follows it."""
    if node.type != "heading" or node.markup != "-":
        return False
    return "\n" in node.children[0].content or node.children[0].content.endswith(".")


def _paragraph(node: "SyntaxTreeNode", fields: dict[str, Any], reading: Reading) -> Paragraph:
    if node.type.endswith("_list"):
        items = (f"{item.info}{item.markup} {item.children[0].children[0].content}" for item in node.children)
        return Paragraph(tuple(re.sub(r"\s*\n\s*", " ", item) for item in items), None, fields)
    lines = node.children[0].content.split("\n")
    sentences = sentences_of([line.strip() for line in lines], reading.language)
    # Moving part of an emphasis, a link or a piece of code would break it, so their sentences stay together.
    units = sentences[:1]
    for sentence, free in zip(sentences[1:], free_cuts(sentences), strict=True):
        units.append(sentence if free else f"{units.pop()} {sentence}")
    return Paragraph(tuple(units), None, fields)
