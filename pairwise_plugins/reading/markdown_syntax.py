"""What is known of Markdown: how to recognise it, which of it is prose, and where prose may be cut."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from pairwise_plugins.errors import InputError
from pairwise_plugins.text.limits import (
    FILE_LIMITS,
    MAX_PROSE_CHARACTERS,
    MAX_SENTENCES,
    check_prose,
    too_many_sentences,
)

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_core import StateCore
    from markdown_it.rules_inline import StateInline

_BETWEEN_RULES = r"(?s)\s*(---|\+\+\+)[ \t]*\n{}.*?\n(\1|\.\.\.)[ \t]*(\n|$)"
#: mdit-py-plugins' rule knows no TOML, and would take a story between two rules for front matter.
#: After any comments: a key of a few words or in quotes, a TOML table, or JSON.
FRONT_MATTER = re.compile(
    _BETWEEN_RULES.format(
        r"""(?:[ \t]*(?:#[^\n]*)?\n)*[ \t]*"""
        r"""(?:(?:[\w$@./-]+(?: [\w-]+){0,2}|"[^"\n]*"|'[^'\n]*')[ \t]*[:=]|\[+[\w.-]+\]+[ \t]*(?=\n)|\{)"""
    )
)
# Plain text may have "Tom said:" between two rules, so only a plain key shows that a text is Markdown.
_SURE_FRONT_MATTER = re.compile(_BETWEEN_RULES.format(r"(?:#[^\n]*\n)*(?:[\w.-]+ *[:=]|\[+[\w.-]+\]+(?=\n))"))
# In plain text, bare tildes are a rule between paragraphs.
_HEADING, _FENCE = re.compile(r"#{1,6} "), re.compile(r"(```|~~~(?=\w))[\w+-]* *$")
# The starts of lines that plain prose, and a plain list of sentences, do not have.
_STRUCTURE = re.compile(
    r"""(?mx)^(?:
        \#{1,6}[ ] | >[ ] | ```  | \[[^\]\n]+\]:[ ]      # a heading, quotation, fence or definition
        | \$\$ | ::: | [ ]*!\[                          # a formula, container or picture
        | <(?:!--|/?(?:details|div|p|pre|table)\b)      # HTML
        | [^\n]*:\n\n(?:[ ]{4}|\t)                      # indented code, with its introduction
        | (?=[^\n|]*\|)[ |:]*-[-|: ]*$                  # the rule of a table
        | [^\n]*[^\s.!?"\u201d\u3002][ ]*\n(?:=+|--+)[ \t]*$  # an underlined heading
        | (?:[-*+]|\d+[.)])[ ][^\n]*\n+[ \t]+(?:(?:[-*+]|\d+[.)])[ ]|```)  # a list or code in a list
    )"""
)
_PAIRED_TAG = re.compile(r"(?i)<(/?)(?!(?:br|hr|img|input|wbr)\b)[a-z][^>]*(?<!/)>")
_DATA_URL = re.compile(r"data:[\w/+;,=.%-]*")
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


class Steps:
    """The work that the parser may still do. Parses share it if it is under "steps" in their `env`."""

    def __init__(self, limit: int) -> None:
        self._limit = self._left = limit

    def take(self, count: int) -> None:
        """Stop the parse if `count` more steps pass the limit."""
        self._left -= count
        if self._left < 0:
            raise InputError(
                f"the Markdown has too many blocks or marks, such as brackets: the limit is {self._limit:,} "
                "steps of its parser; split it into shorter texts"
            )


def _start_counting(state: "StateCore") -> None:
    # Starting a parse takes about as long as ten steps.
    state.env.setdefault("steps", Steps(FILE_LIMITS.markdown_steps)).take(10)
    state.env["counted_tokens"] = 0
    if not state.inlineMode:
        FILE_LIMITS.check(state.src)


def _count_line(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """A rule that matches nothing. Tokens count too, since one short row of a table can make thousands."""
    state.env["steps"].take(1 + 2 * (len(state.tokens) - state.env["counted_tokens"]))
    state.env["counted_tokens"] = len(state.tokens)
    if not silent and state.src.startswith("$$", state.bMarks[start] + state.tShift[start]):
        state.env["steps"].take((end - start) // 10)  # an unclosed formula is searched to the last line
    return False


def _count_mark(state: "StateInline", silent: bool) -> bool:
    # A picture's data is skipped in one step, and is not running text.
    if state.pos == 0 and len(state.src) > MAX_PROSE_CHARACTERS:
        check_prose([_DATA_URL.sub("", state.src)])
    state.env["steps"].take(1)
    return False


@cache
def parser(*, inline: bool = True) -> "MarkdownIt":
    """CommonMark, with tables, strikethrough, formulas and `:::` containers.

    Without `inline`, it finds only the blocks. It raises an `InputError` when it runs out of `Steps`.
    """
    from markdown_it import MarkdownIt
    from mdit_py_plugins.colon_fence import colon_fence_plugin
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    found = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable([] if inline else ["inline"])
    # With spaces or digits allowed beside a dollar sign, two prices would make a formula.
    found.use(dollarmath_plugin, allow_space=False, allow_digits=False).use(colon_fence_plugin)
    found.core.ruler.before("normalize", "count", _start_counting)
    # With `alt`, the rule is also tried wherever one of these looks for its last line.
    found.block.ruler.before("table", "count", _count_line, {"alt": ["paragraph", "reference", "blockquote"]})
    found.inline.ruler.before("text", "count", _count_mark)
    found.parse("*a*\n\n> b")  # its rules are compiled at the first use, which threads must not share
    return found


def free_cuts(units: Sequence[str], definitions: dict[str, Any] | None = None) -> list[bool]:
    """For each two neighbours, whether no emphasis, link, HTML, code or formula spans them."""
    if len(units) > MAX_SENTENCES:
        raise too_many_sentences()
    text = f" {_CUT} ".join(unit.replace(_CUT, "") for unit in units)
    free, depth = [], 0
    for token in parser().parseInline(text, definitions)[0].children or []:
        if token.type == "html_inline" and (tag := _PAIRED_TAG.match(token.content)):
            depth = max(depth + (-1 if tag[1] else 1), 0)
        free += [token.type == "text" and token.level == depth == 0] * token.content.count(_CUT)
    # No token shows a cut in a link's title.
    return free if len(free) == len(units) - 1 else [False] * (len(units) - 1)
