"""The units of a Markdown page. Each can take the place of any other in its part."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from markdown_it.tree import SyntaxTreeNode as Node

from pairwise_plugins.text.layout import Layout, Span
from pairwise_plugins.text.limits import (
    FILE_LIMITS,
    MAX_SENTENCES,
    TextLimits,
    check_prose,
    too_many_sentences,
    too_much_text,
)
from pairwise_plugins.text.markdown_syntax import (
    FRONT_MATTER,
    NOT_PROSE,
    Steps,
    free_cuts,
    is_flat_list,
    parser,
)
from pairwise_plugins.text.plain_units import filled_lines, sentence_spans

# What site generators act on, though CommonMark takes it for prose.
_DIRECTIVE = re.compile(r"(?m)^(?:\$\$|:::|!!! |\{%|\{\{.*\}\}$|\||: |\[\^[^\]]+\]:)")
# A task's box and an alert's kind belong to the block.
_LEAD = re.compile(r"\[[ xX]\] +|\[![A-Za-z]+\]\s*")
_MAY_START_A_BLOCK = re.compile(r"(?m)^(?![^\W\d_])")
_MARKUP = re.compile(r"[*_~`\[<]")


class Page:
    """A page's blocks. The parser's line numbers count in `lines`, which begin at `starts` in the source."""

    def __init__(self, source: str, limits: TextLimits = FILE_LIMITS) -> None:
        self.source = source
        breaks = re.finditer(r"\r\n?|\n", source)
        self.starts = [int(source.startswith("\ufeff")), *(found.end() for found in breaks)]
        text = re.sub(r"\r\n?", "\n", source[self.starts[0] :]).replace("\0", "\ufffd")
        if front := FRONT_MATTER.match(text):
            text = "\n" * front[0].count("\n") + text[front.end() :]
        self.lines = text.split("\n")
        self._steps = Steps(limits.markdown_steps)
        self.definitions: dict[str, Any] = {"steps": self._steps}
        self.root = Node(parser(inline=False).parse(text, self.definitions))

    def parts(self, unit: str, language: str | None) -> Iterator[list[Span]]:
        """The sets of units that are ordered among themselves, lazily."""
        if unit == "section":
            return self._sections()
        return self._paragraphs() if unit == "paragraph" else self._within(self.root, unit, language)

    def _within(self, parent: Node, unit: str, language: str | None) -> Iterator[list[Span]]:
        for node in parent.children:
            if unit == "line" and is_flat_list(node) and _items_can_move(node):
                yield [self._item(item) for item in node.children]
            elif self._is_prose(node):
                text, places = self._content(node)
                start = lead.end() if (lead := _LEAD.match(text)) else 0
                spans = filled_lines(text, start)
                spans = self._movable(text, spans if unit == "line" else sentence_spans(spans, language))
                yield [Span(places[one.start], places[one.end - 1] + 1, one.text) for one in spans]
            else:
                yield from self._within(node, unit, language)

    def _item(self, item: Node) -> Span:
        """Its marker stays, so that the list is still numbered in order."""
        text, places = self._content(item.children[0])
        return Span(places[0], places[-1] + 1, f"{item.info}{item.markup} {' '.join(text.split())}")

    def _movable(self, text: str, spans: list[Span]) -> list[Span]:
        """`spans` of a paragraph's text, joined wherever a cut could change its markup."""
        if not spans:
            return []
        if len(spans) > MAX_SENTENCES:
            raise too_many_sentences()
        # A backslash is a line break at the end of a line, and nowhere else.
        spans = [Span(a, a + len(text[a:b].rstrip("\\")), shown.rstrip("\\")) for a, b, shown in spans]
        pieces = [text[span.start : span.end] for span in spans]
        has_markup = _MARKUP.search(text) is not None
        free = free_cuts(pieces, self.definitions) if has_markup else [True] * (len(spans) - 1)
        spans = _cut(spans, [True, *free, not text.endswith(":")])  # a colon leads on to the next block
        alone = [_fits_anywhere(text[span.start : span.end], self._steps) for span in spans]
        spans = _cut(spans, [left and right for left, right in pairwise([True, *alone, True])])
        # Stray marks in two units may pair up. Reversing the units reverses every two.
        reverse = Layout.of(text, spans).joined(range(len(spans))[::-1])
        return spans if not has_markup or self._markup(reverse) == self._markup(text) else []

    def _paragraphs(self) -> Iterator[list[Span]]:
        blocks = pairwise([*self.root.children, None])
        for _, run in groupby(blocks, key=lambda pair: pair[0] and pair[0].type in ("heading", "hr")):
            spans = []
            for node, following in run:
                if node is not None and self._is_prose(node):
                    text, places = self._content(node)
                    leads_on = text.endswith(":") and following is not None and not self._is_prose(following)
                    # Right under a link's definition, a quotation would become its title.
                    if not leads_on and not self._line(_lines_of(node)[0] - 1).lstrip().startswith("["):
                        spans.append(Span(places[0], places[-1] + 1, " ".join(text.split())))
            yield spans

    def _sections(self) -> Iterator[list[Span]]:
        """Sections of the highest level that has two, each with its subsections."""
        levels = sorted(node.tag for node in self.root.children if node.type == "heading")
        level = next((tag for tag, other in pairwise(levels) if tag == other), min(levels, default=""))
        runs: list[list[list[Node]]] = [[]]
        for node in self.root.children:
            if node.type == "heading" and node.tag < level:
                runs.append([])
            elif node.type == "heading" and node.tag == level:
                runs[-1].append([node])
            elif runs[-1]:
                runs[-1][-1].append(node)
        return map(self._siblings, filter(None, runs))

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
        return [Span(a, b, re.sub(r"\r\n?", "\n", self.source[a:b])) for a, b, _ in _cut(spans, safe)]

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

    def _content(self, paragraph: Node) -> tuple[str, list[int]]:
        """A paragraph less the marks of its quotations and lists, and where each character stands."""
        lines = [line.strip() for line in paragraph.children[0].content.split("\n") if line.strip()]
        check_prose(lines)
        places: list[int] = []
        number, column = _lines_of(paragraph)[0], -1
        for line in lines:
            while (column := self.lines[number].rfind(line)) < 0:
                number += 1
            places += range(self.starts[number] + column, self.starts[number] + column + len(line) + 1)
            number += 1
        return "\n".join(lines), places[:-1]

    def _is_prose(self, node: Node) -> bool:
        if node.type != "paragraph" or NOT_PROSE.match(text := node.children[0].content):
            return False
        # A row of badges or images is not prose.
        depth, has_words = 0, text[:1].isalnum()
        for token in [] if has_words else parser().parseInline(text, self.definitions)[0].children or []:
            depth += token.nesting * token.type.startswith("link")
            has_words |= not depth and token.type in ("text", "code_inline") and bool(token.content.strip())
        return has_words and not _DIRECTIVE.search(text)

    def _markup(self, text: str) -> list[str]:
        tokens = parser().parseInline(text, self.definitions)[0].children or []
        return sorted(f"{one.type}{one.content.split()}" for one in tokens if one.type != "text")


def _lines_of(node: Node) -> tuple[int, int]:
    return node.map or (0, 0)


def _cut(spans: Sequence[Span], safe: Sequence[bool]) -> list[Span]:
    """What lies between the safe ones of the N + 1 boundaries of `spans`."""
    runs = (spans[left:right] for left, right in pairwise(at for at, is_safe in enumerate(safe) if is_safe))
    return [Span(run[0].start, run[-1].end, " ".join(span.text for span in run)) for run in runs]


def _items_can_move(flat_list: Node) -> bool:
    """Under a wider number, an item's later lines are indented too little, and might start a block."""
    texts = [item.children[0].children[0].content for item in flat_list.children]
    later = (line.strip() for text in texts for line in text.split("\n")[1:])
    is_aligned = len({len(item.info) for item in flat_list.children}) == 1
    return all(map(str.strip, texts)) and (is_aligned or not any(map(_MAY_START_A_BLOCK.match, later)))


def _fits_anywhere(piece: str, steps: Steps) -> bool:
    """Whether `piece` is only prose, wherever in a line it stands. "1984. It was" would start a list."""
    trials = (piece, f"{piece} x", f"{piece}\nx", f"x|x\n{piece}") if _MAY_START_A_BLOCK.search(piece) else ()
    parses = (parser(inline=False).parse(trial, {"steps": steps}) for trial in trials)
    return all([token.tag for token in tokens] == ["p", "", "p"] for tokens in parses)


def _ends_before(section: str, gap: str) -> bool:
    return parser(inline=False).parse(f"{section}{gap}# x")[-1].type == "heading_close"
