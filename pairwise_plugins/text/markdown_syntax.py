"""What is known of Markdown: how to recognise it, which of it is prose, and where prose may be cut."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

_BETWEEN_RULES = r"(?s)\s*(---|\+\+\+)[ \t]*\n{}.*?\n(\1|\.\.\.)[ \t]*(\n|$)"
#: After any comments: a key of a few words or in quotes, a TOML table, or JSON.
FRONT_MATTER = re.compile(
    _BETWEEN_RULES.format(
        r"""(?:[ \t]*(?:#[^\n]*)?\n)*[ \t]*"""
        r"""(?:(?:[\w$@./-]+(?: [\w-]+){0,2}|"[^"\n]*"|'[^'\n]*')[ \t]*[:=]|\[+[\w.-]+\]+[ \t]*(?=\n)|\{)"""
    )
)
# Plain text may have "Tom said:" between two rules, so only a plain key shows that a text is Markdown.
_SURE_FRONT_MATTER = re.compile(_BETWEEN_RULES.format(r"(?:#[^\n]*\n)*(?:[\w.-]+ *[:=]|\[+[\w.-]+\]+(?=\n))"))
#: Formulas and the texts of footnotes, which CommonMark takes for prose.
NOT_PROSE = re.compile(r"\$\$|\[\^[^\]]+\]:")
# In plain text, bare tildes are a rule between paragraphs.
_HEADING, _FENCE = re.compile(r"#{1,6} "), re.compile(r"(```|~~~(?=\w))[\w+-]* *$")
# The starts of lines that plain prose, and a plain list of sentences, do not have.
_STRUCTURE = re.compile(
    r"""(?mx)^(?:
        \#{1,6}[ ] | >[ ] | ```  | \[[^\]\n]+\]:[ ]      # a heading, quotation, fence or definition
        | (?=[^\n|]*\|)[ |:]*-[-|: ]*$                  # the rule of a table
        | [^\n]*[^\s.!?"\u201d\u3002][ ]*\n(?:=+|--+)[ \t]*$  # an underlined heading
        | (?:[-*+]|\d+[.)])[ ][^\n]*\n+[ \t]+(?:[-*+]|\d+[.)])[ ]  # a nested list
    )"""
)
_PAIRED_TAG = re.compile(r"(?i)<(/?)(?!(?:br|hr|img|input|wbr)\b)[a-z][^>]*(?<!/)>")
#: Put between units, to see where they end in the parse. Unicode keeps it for such internal use.
_CUT = "\ufdd0"


def is_markdown(lines: Sequence[str]) -> bool:
    """Whether an opening heading, front matter or a code fence is among these lines, which are not blank."""
    return bool(lines) and (
        (_HEADING.match(lines[0]) is not None and not all(map(_HEADING.match, lines)))
        or _SURE_FRONT_MATTER.match("\n".join(lines)) is not None
        or any(map(_FENCE.match, lines))
    )


def has_structure(text: str) -> bool:
    """Whether a whole text has Markdown's blocks anywhere, which moving it as plain text would break."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    is_listed = all(map(_HEADING.match, filter(str.strip, text.split("\n"))))
    return not is_listed and bool(_STRUCTURE.search(text) or is_markdown(text.lstrip().split("\n")))


@cache
def parser(*, inline: bool = True) -> "MarkdownIt":
    """CommonMark, with GitHub's tables and strikethrough. Without `inline`, it finds only the blocks."""
    from markdown_it import MarkdownIt

    found = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable([] if inline else ["inline"])
    found.parse("*a*\n\n> b")  # its rules are compiled at the first use, which threads must not share
    return found


def is_flat_list(node: "SyntaxTreeNode") -> bool:
    """Whether `node` is a list of which each item is one paragraph."""
    return node.type.endswith("_list") and all(
        [block.type for block in item.children] == ["paragraph"] and item.children[0].children[0].content
        for item in node.children
    )


def free_cuts(units: Sequence[str], definitions: dict[str, Any] | None = None) -> list[bool]:
    """For each two neighbours, whether no emphasis, link, HTML element or code runs from one to the other."""
    text = f" {_CUT} ".join(unit.replace(_CUT, "") for unit in units)
    free, depth = [], 0
    for token in parser().parseInline(text, definitions)[0].children or []:
        if token.type == "html_inline" and (tag := _PAIRED_TAG.match(token.content)):
            depth = max(depth + (-1 if tag[1] else 1), 0)
        free += [token.type == "text" and token.level == depth == 0] * token.content.count(_CUT)
    # No token shows a cut in a link's title.
    return free if len(free) == len(units) - 1 else [False] * (len(units) - 1)
