"""The blocks and sections of a Markdown page. Moving their units never changes the page's structure."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from markdown_it.tree import SyntaxTreeNode as Node

from pairwise_plugins.reading.blocks import Block, Line, cut_where_safe
from pairwise_plugins.reading.lists import find_lists, has_lettered_lines, starts_with_marker
from pairwise_plugins.reading.markdown_syntax import FRONT_MATTER, Steps, free_cuts, parser
from pairwise_plugins.text.document import Document, Group, Span
from pairwise_plugins.text.limits import (
    FILE_LIMITS,
    MAX_SENTENCES,
    TextLimits,
    check_prose,
    too_many_sentences,
    too_much_text,
)

# What site generators act on, though CommonMark takes it for prose.
_DIRECTIVE = re.compile(r"(?m)^(?:\$\$|:::|!!! |\{%|\{\{.*\}\}$|\||: |\[\^[^\]]+\]:)")
# A task's box and an alert's kind belong to the block.
_LEAD = re.compile(r"\[[ xX]\] +|\[![A-Za-z]+\]\s*")
_PICTURE = re.compile(r"\[?!\[[^\]]*\]\([^()]*\)(?:\]\([^()]*\))?")
_MAY_START_A_BLOCK = re.compile(r"(?m)^(?![^\W\d_])")
_MARKUP = re.compile(r"[*_~`\[<$]")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)[^<>]*>")
_NUMBER = re.compile(r"[ \t]*(\d{1,9})[.)][ \t]+(?=\S)")


class Page:
    """A page's blocks. The parser's line numbers count in `lines`, which begin at `starts` in the source."""

    def __init__(self, source: str, limits: TextLimits = FILE_LIMITS) -> None:
        self.source = source
        breaks = re.finditer(r"\r\n?|\n", source)
        self.starts = [int(source.startswith("\ufeff")), *(found.end() for found in breaks)]
        text = re.sub(r"\r\n?", "\n", source[self.starts[0] :]).replace("\0", "\ufffd")
        if front := FRONT_MATTER.match(text):
            text = "\n" * front[0].count("\n") + text[front.end() :]
        # Text pasted from a word processor has a no-break space where Markdown wants a plain one.
        text = re.sub(r"(?m)^([ \t>]*(?:[0-9]{1,9}[.)]|[-*+]|#{1,6}))\xa0", r"\1 ", text)
        self.lines = text.split("\n")
        self._steps = Steps(limits.markdown_steps)
        self.definitions: dict[str, Any] = {"steps": self._steps}
        self.root = Node(parser(inline=False).parse(text, self.definitions))

    def blocks(self, unit: str | None) -> list[Block]:
        """The page's blocks, with those inside the quotations and lists that `unit` reaches into."""
        return list(self._blocks(self.root, unit))

    def _blocks(self, parent: Node, unit: str | None) -> Iterator[Block]:
        enclosed = _inside_html(parent.children)
        is_page = parent is self.root and unit != "paragraph"
        lettered = dict(self._lettered_lists(enclosed)) if is_page else {}
        for at, node in enumerate(parent.children):
            is_list = node.type.endswith("_list")
            if at in lettered:
                yield from lettered[at]
            elif at in enclosed or self._is_doctest(node):
                yield Block("fixed")
            elif node.type == "hr":
                yield Block("rule")
            elif _is_ruled_prose(node) and self._is_prose(node):
                yield self._paragraph(node, is_pinned=True)
                yield Block("rule")
            elif node.type == "heading":
                title = " ".join(node.children[0].content.split())
                yield Block("heading", [Span(0, 0, title)] if title else [])
            elif node.type == "paragraph" and self._is_prose(node):
                following = parent.children[at + 1 : at + 2]
                leads_on = node.children[0].content.endswith(":") and any(
                    other.type != "paragraph" or not self._is_prose(other) for other in following
                )
                # Right under a link's definition, a quotation would become its title.
                is_below_definition = self._line(_lines_of(node)[0] - 1).lstrip("> ").startswith("[")
                yield self._paragraph(node, is_pinned=leads_on or is_below_definition)
            elif is_list and unit in (None, "line") and not _holds_exercise(node.children[0]):
                items = self._items(node)
                yield Block("list", items) if items else Block("fixed")
            elif (is_list or node.type in ("list_item", "blockquote")) and unit != "paragraph":
                yield Block("rule")
                yield from _with_question(node, list(self._blocks(node, unit)))
                yield Block("rule")
            else:
                yield Block("fixed")

    def _lettered_lists(self, enclosed: set[int]) -> Iterator[tuple[int, list[Block]]]:
        """The blocks that replace nodes, by index, where something is nested in an item such as "a.".

        CommonMark knows no such item, and would count the next one to the nested list.
        """
        nodes = self.root.children

        def may_belong(at: int) -> bool:
            is_indented = self._line(_lines_of(nodes[at])[0]).startswith(("  ", "\t"))
            return at not in enclosed and (is_indented or nodes[at].type in ("paragraph", "bullet_list"))

        for belongs, run in groupby(range(len(nodes)), key=may_belong):
            members = list(run)
            if not belongs or len({nodes[at].type == "paragraph" for at in members}) < 2:
                continue
            owners, lines = self._plain_lines(members)
            taken = -1
            for found in find_lists(lines):
                first, last = owners[found.start], owners[found.end - 1]
                is_plain = all(node.type == "paragraph" for node in nodes[first : last + 1])
                if is_plain or nodes[first].type != "paragraph" or first == taken:
                    continue
                lead = [line.span for line in lines[bisect_left(owners, first) : found.start]]
                yield first, [*([Block("fixed", lead)] if lead else []), Block("list", found.items)]
                yield from ((at, []) for at in range(first + 1, last + 1))
                taken = last

    def _plain_lines(self, members: Sequence[int]) -> tuple[list[int], list[Line]]:
        """The lines of these top-level nodes as plain text has them, and the node of each."""
        owners, lines, paragraph = [], [], 0
        for member in members:
            for at in range(*_lines_of(self.root.children[member])):
                if text := self.lines[at].strip():
                    paragraph += not self._line(at - 1)
                    margin = self.lines[at][: self.lines[at].index(text)]
                    span = Span(self.starts[at] + len(margin), self._end_of(at), text, margin)
                    owners.append(member)
                    lines.append(Line(span, paragraph))
        return owners, lines

    def _is_doctest(self, node: Node) -> bool:
        """CommonMark takes Python's prompt for three quotations."""
        return node.type == "blockquote" and self._line(_lines_of(node)[0]).lstrip().startswith(">>> ")

    def _paragraph(self, node: Node, *, is_pinned: bool) -> Block:
        lines = self._content(node)
        # A picture on a line of its own stays where it is, and so does text between two of them.
        worded = [at for at, line in enumerate(lines) if not _PICTURE.fullmatch(line.text)]
        if not worded or worded[-1] - worded[0] >= len(worded):
            return Block("fixed")
        is_pinned = is_pinned or len(worded) < len(lines)
        lines = lines[worded[0] : worded[-1] + 1]
        if lead := _LEAD.match(lines[0].text):
            lines[0] = Span(lines[0].start + lead.end(), lines[0].end, lines[0].text[lead.end() :])
        lines = [line for line in lines if line.text]
        if not lines:
            return Block("fixed")
        return Block("text", lines, partial(self._movable, lines), is_pinned or lead is not None)

    def _items(self, node: Node) -> list[Span]:
        """The items that start with text or a heading, each with what is nested in it. Markers stay."""
        spans = []
        for item in node.children:
            first, end = _lines_of(item)
            if not item.children or item.children[0].type not in ("paragraph", "heading"):
                continue
            opening = item.children[0]
            lines = self._content(opening)
            column = lines[0].start - self.starts[first] if lines else len(self.lines[first])
            if opening.markup.startswith("#") and column < len(self.lines[first]):
                column = self.lines[first].index("#")
            # A heading alone says little, so the model also reads the paragraph under it.
            if (
                opening.type == "heading"
                and opening.next_sibling
                and opening.next_sibling.type == "paragraph"
            ):
                lines += self._content(opening.next_sibling)
            last = next((at for at in range(end - 1, first, -1) if self._line(at).strip("> \t")), first)
            # After another item, a paragraph that touches the list would be read as part of it.
            is_touched = item is node.children[-1] and self._line(last + 1).strip("> \t") != ""
            if column >= len(self.lines[first]) or (is_touched and item.children[-1].type != "paragraph"):
                continue
            if _has_open_block(item):
                continue
            strays = self._stray_items(item)
            for start, stop in pairwise([first, *strays, last + 1]):
                if start == first:
                    text = " ".join(one.text for one in lines if one.start < self._end_of(stop - 1))
                    text = f"{item.info}{item.markup} {text}"
                else:
                    column, text = strays[start], " ".join(" ".join(self.lines[start:stop]).split())
                margin = re.sub(r"[^>\t]", " ", self.lines[start][:column])
                bottom = next((at for at in range(stop - 1, start, -1) if self._line(at)), start)
                spans.append(Span(self.starts[start] + column, self._end_of(bottom), text, margin))
        return spans

    def _stray_items(self, item: Node) -> dict[int, int]:
        """The lines in `item` that go on counting and were indented by mistake, with their text's column."""
        has_only_text = all(
            child.type == "paragraph" or (child.type == "ordered_list" and "start" in child.attrs)
            for child in item.children
        )
        strays: dict[int, int] = {}
        first, end = _lines_of(item)
        for at in range(first + 1, end) if item.info and has_only_text else ():
            found = _NUMBER.match(self.lines[at])
            if found and int(found[1]) == int(item.info) + len(strays) + 1:
                strays[at] = found.end()
        return strays

    def _movable(self, lines: Sequence[Span], spans: list[Span]) -> list[Span]:
        """`spans` of a paragraph's `lines`, joined wherever a cut could change its markup."""
        if len(spans) > MAX_SENTENCES:
            raise too_many_sentences()
        # Work in the paragraph's own text, which has none of the marks of its quotations and lists.
        text = "\n".join(line.text for line in lines)
        places = [at for line in lines for at in range(line.start, line.end + 1)]
        own = []
        for span in spans:
            start, end = bisect_left(places, span.start), bisect_left(places, span.end)
            # A backslash is a line break at the end of a line, and nowhere else.
            own.append(Span(start, start + len(text[start:end].rstrip("\\")), span.text.rstrip("\\")))
        has_markup = _MARKUP.search(text) is not None
        free = [True] * (len(own) - 1)
        if has_markup:
            # Lines that are fixed may share markup with the first or last unit; the reversal shows that.
            free = free_cuts([text[span.start : span.end] for span in own], self.definitions)
        own = cut_where_safe(own, [True, *free, not text.endswith(":")])  # a colon leads to the next block
        alone = [_fits_anywhere(text[span.start : span.end], self._steps) for span in own]
        own = cut_where_safe(own, [left and right for left, right in pairwise([True, *alone, True])])
        if has_markup:
            # Stray marks in two units may pair up. Reversing the units reverses every two.
            reverse = Document(text, (Group(tuple(own), "sentence"),)).write(range(len(own))[::-1])
            if self._markup(reverse) != self._markup(text):
                return []
        return [Span(places[span.start], places[span.end - 1] + 1, span.text) for span in own]

    def sections(self) -> Iterator[Group]:
        """Sections of the highest level that has two, each with its subsections."""
        enclosed = _inside_html(self.root.children)
        nodes = enumerate(self.root.children)
        headings = {node for at, node in nodes if node.type == "heading" and at not in enclosed}
        levels = sorted(node.tag for node in headings)
        level = next((tag for tag, other in pairwise(levels) if tag == other), min(levels, default=""))
        runs: list[list[list[Node]]] = [[]]
        titles: list[str | None] = [None]
        for node in self.root.children:
            if node in headings and node.tag < level:
                runs.append([])
                titles.append(node.children[0].content or None)
            elif node in headings and node.tag == level:
                runs[-1].append([node])
            elif runs[-1]:
                runs[-1][-1].append(node)
        for run, title in zip(runs, titles, strict=True):
            if run and (spans := self._siblings(run)):
                yield Group(tuple(spans), "section", title)

    def _siblings(self, sections: list[list[Node]]) -> list[Span]:
        if len(sections) > MAX_SENTENCES:
            raise too_much_text(MAX_SENTENCES, "section")
        ranges = [self._extent(nodes) for nodes in sections]
        texts = ["\n".join(self.lines[first : last + 1]) for first, last in ranges]
        # Only a blank line ends HTML, or lets an underlined heading begin.
        may_touch = all(text.startswith("#") and _ends_before(text, "\n") for text in texts)
        safe = [True] * (len(sections) + 1)
        for at, (first, last) in enumerate(ranges):
            below = self._line(last + 1)
            following = next(filter(str.strip, map(self._line, range(last + 1, len(self.lines)))), "")
            # What is indented would join a list above it.
            safe[at] &= self.lines[first][0] != " " and (may_touch or not self._line(first - 1))
            safe[at + 1] &= (not below or (may_touch and below[0] == "#")) and not following[:1].isspace()
        safe[-1] &= _ends_before(texts[-1], "\n\n")  # as an unclosed fence does not
        spans = [
            Span(self.starts[first], self.starts[last] + len(self.lines[last]), "") for first, last in ranges
        ]
        return [
            span._replace(text=re.sub(r"\r\n?", "\n", self.source[span.start : span.end]))
            for span in cut_where_safe(spans, safe)
        ]

    def _extent(self, nodes: list[Node]) -> tuple[int, int]:
        """A section's first and last line. Rules and footnotes at its end belong to the page."""
        own = [
            node
            for node in nodes
            if node.type != "hr" and not (node.type == "paragraph" and node.children[0].content[:2] == "[^")
        ]
        first, end = _lines_of(nodes[0])[0], _lines_of(own[-1])[1]
        return first, next(filter(self._line, range(end - 1, first, -1)), first)

    def _line(self, number: int) -> str:
        return self.lines[number].rstrip(" \t") if 0 <= number < len(self.lines) else ""

    def _end_of(self, number: int) -> int:
        return self.starts[number] + len(self.lines[number].rstrip())

    def _content(self, paragraph: Node) -> list[Span]:
        """A paragraph's lines, less the marks of its quotations and lists."""
        texts = [line.strip() for line in paragraph.children[0].content.split("\n") if line.strip()]
        check_prose(texts)
        lines = []
        number = _lines_of(paragraph)[0]
        for text in texts:
            while (column := self.lines[number].rfind(text)) < 0:
                number += 1
            start = self.starts[number] + column
            lines.append(Span(start, start + len(text), text))
            number += 1
        return lines

    def _is_prose(self, node: Node) -> bool:
        text = node.children[0].content
        # A row of badges or images is not prose.
        depth, has_words = 0, text[:1].isalnum()
        for token in [] if has_words else parser().parseInline(text, self.definitions)[0].children or []:
            if token.type.startswith("link"):
                depth += token.nesting
            has_words |= not depth and token.type in ("text", "code_inline") and bool(token.content.strip())
        return has_words and not _DIRECTIVE.search(text)

    def _markup(self, text: str) -> list[str]:
        tokens = parser().parseInline(text, self.definitions)[0].children or []
        return sorted(f"{one.type}{one.content.split()}" for one in tokens if one.type != "text")


def _lines_of(node: Node) -> tuple[int, int]:
    return node.map or (0, 0)


def _inside_html(nodes: Sequence[Node]) -> set[int]:
    """The indices of the nodes within an HTML element, which CommonMark ends at the first blank line."""
    opened: dict[str, list[int]] = defaultdict(list)
    ends: dict[int, int] = {}
    for at, node in enumerate(nodes):
        if node.type == "html_block":
            html = node.content
        elif node.type == "paragraph":  # a closing tag may touch the text above it
            html = "".join(re.findall(r"(?m)</\w+>$", node.children[0].content))
        else:
            continue
        for slash, name in _TAG.findall(html):
            if not slash:
                opened[name.lower()].append(at)
            elif opened[name.lower()]:
                ends[opened[name.lower()].pop()] = at
    inside, end = set(), -1
    for at in range(len(nodes)):
        end = max(end, ends.get(at, -1))
        if at <= end:
            inside.add(at)
    return inside


def _is_ruled_prose(node: Node) -> bool:
    """Whether a heading is really a paragraph, with no blank line before the rule that follows it."""
    return node.type == "heading" and node.markup == "-" and node.children[0].content.endswith(".")


def _with_question(node: Node, blocks: list[Block]) -> list[Block]:
    """A node's `blocks`. If it is an exam's item, its first line is fixed, and has its number."""
    if (
        node.type != "list_item"
        or not node.info
        or not blocks
        or blocks[0].kind != "text"
        or not _holds_exercise(node)
    ):
        return blocks
    question, *rest = blocks[0].lines
    if starts_with_marker(question.text):
        return blocks
    lead = Block("fixed", [question._replace(text=f"{node.info}{node.markup} {question.text}")])
    return [lead, replace(blocks[0], lines=rest), *blocks[1:]] if rest else [lead, *blocks[1:]]


def _holds_exercise(item: Node) -> bool:
    """Whether a list's item is a question of an exam, whose own sentences are what is ordered."""
    paragraphs = (block for block in item.children if block.type == "paragraph")
    lines = [line.strip() for block in paragraphs for line in block.children[0].content.split("\n")]
    return has_lettered_lines(lines)


def _has_open_block(item: Node) -> bool:
    """Whether `item` ends in a fence that is never closed, and so holds the blank lines after it."""
    while item.children and item.type != "paragraph":
        item = item.children[-1]
    first, end = _lines_of(item)
    return item.type.endswith("fence") and item.content.count("\n") > end - first - 2


def _fits_anywhere(piece: str, steps: Steps) -> bool:
    """Whether `piece` is only prose, wherever in a line it stands. "1984. It was" would start a list."""
    trials = (piece, f"{piece} x", f"{piece}\nx", f"x|x\n{piece}") if _MAY_START_A_BLOCK.search(piece) else ()
    parses = (parser(inline=False).parse(trial, {"steps": steps}) for trial in trials)
    return all([token.tag for token in tokens] == ["p", "", "p"] for tokens in parses)


def _ends_before(section: str, gap: str) -> bool:
    return parser(inline=False).parse(f"{section}{gap}# x")[-1].type == "heading_close"
