"""What a reader sees of a web page, as Markdown. This module needs the `documents` extra."""

import html
import re
import warnings
from string import ascii_lowercase
from textwrap import indent
from typing import Any
from urllib.parse import quote

from bs4 import BeautifulSoup, Tag
from bs4.element import PreformattedString
from markdownify import ATX, MarkdownConverter

from pairwise_plugins.errors import InputError
from pairwise_plugins.reading.choices import find_choices
from pairwise_plugins.reading.plain_blocks import RULE
from pairwise_plugins.text.limits import MAX_SENTENCES

_NOT_TEXT = {"audio", "head", "iframe", "nav", "noscript", "rp", "rt", "select", "svg", "template", "title"}
_NOT_TEXT_ROLES = {"banner", "contentinfo", "navigation", "search"}
_HIDDEN_STYLE = re.compile(r"(?i)display\s*:\s*none")
#: Blocks that markdownify would run together or not let move, and the tags that they are read as.
_READ_AS = {
    **dict.fromkeys(("address", "center", "dd", "details", "fieldset", "figure", "footer", "form"), "div"),
    **dict.fromkeys(("dialog", "header", "hgroup", "legend", "main", "textarea"), "div"),
    **dict.fromkeys(("dt", "summary"), "h6"),
    "aside": "blockquote",
    "figcaption": "blockquote",
    "tt": "code",
}
_TABLE_PARTS = ("thead", "tbody", "tfoot", "tr", "td", "th")
_LISTS = ("ol", "ul")
_BLOCKS = (*_LISTS, "blockquote", "div", "figure", "p", "pre", "table")
_LABEL = "shown-label"
_MATH_TAG = re.compile("m[a-z]+")
# In Markdown, only something between two lists keeps them apart.
_LIST_END = "<!-- -->"
_NEEDLESS_LIST_END = re.compile(rf"\n\n{_LIST_END}(?!\n\n(?:-|\d+\.) )")
# Only what would be taken for markup is escaped, since the model reads the backslashes.
_MARKUP = re.compile(
    r"""(?x) ` | \\(?![\w ]) | ~(?=~) | \](?=[(:]) | &(?=\#?\w+;) | <(?![\s\d=])
    | (?<!\ )\* | \*(?!\ ) | (?<![^\W_])_ | _(?![^\W_])"""
)
_BLOCK_MARK = re.compile(r"^(\s*)(#{1,6} |>)")
_NUMBER = re.compile(r"[0-9]{1,9}")
_LIST_STYLE = re.compile(r"(?i)list-style(?:-type)?\s*:[^;]*?(upper|lower)-(alpha|latin|roman)")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
# Japanese and Chinese have no spaces, so a line of the source may end anywhere.
_WIDE = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"
_BREAK_IN_WORD = re.compile(rf"(?<={_WIDE})\n(?={_WIDE})")
_NOTE = re.compile(r"#?(foot|end)note-(ref-)?(\d+)")


def as_markdown(page: str) -> str:
    """The main text of `page`, with its headings, lists, code, tables and pictures, but no links or fonts."""
    with warnings.catch_warnings(action="ignore"):  # that it looks like XML, or like a file's name
        soup = BeautifulSoup(page, "lxml", huge_tree=True)  # or lxml would silently cut a deep page short
    converter = _Converter(heading_style=ATX, bullets="-", strip=["b", "em", "i", "strong"])
    mains = soup.find_all(lambda tag: "main" in (tag.name, tag.get("role")) and not _is_left_out(tag))
    text = converter.process_tag(mains[0] if len(mains) == 1 else soup, set())
    return _NEEDLESS_LIST_END.sub("", text).strip()


def _is_left_out(tag: Tag) -> bool:
    if tag.name in _NOT_TEXT or tag.get("role") in _NOT_TEXT_ROLES:
        return True
    if tag.name in ("button", "footer"):  # unless a step shows the button, or a quotation its source
        return tag.find_parent(["blockquote", "li", "p"]) is None
    if tag.name == "dialog" and not tag.has_attr("open"):
        return True
    if "katex-html" in tag.get_attribute_list("class"):  # the drawn copy of a formula in <math>
        return True
    is_hidden = tag.get("hidden") not in (None, "until-found")  # that one is a folded section
    return is_hidden or _HIDDEN_STYLE.search(str(tag.get("style", ""))) is not None


def _is_layout(table: Tag) -> bool:
    """Whether a table only arranges the page, as in e-mail and on old sites."""
    if table.get("role") == "presentation":
        return True
    if table.find(["h1", "h2", "table"]):
        return True
    return not table.find("th") and (len(table.find_all("td", limit=2)) == 1 or bool(table.find(_LISTS)))


def _read_as_blocks(part: Tag) -> None:
    part.name = "div"
    for child in part.find_all(_TABLE_PARTS, recursive=False):
        _read_as_blocks(child)


def _wraps_items(block: Tag) -> bool:
    return block.find("li", recursive=False) is not None and not _is_left_out(block)


def _gather_items(listing: Tag) -> None:
    """Editors put a nested list or a picture after its item, where it belongs inside."""
    while wrappers := [one for one in listing.find_all("div", recursive=False) if _wraps_items(one)]:
        for wrapper in wrappers:
            wrapper.unwrap()
    children = listing.find_all(True, recursive=False)
    if len(children) > MAX_SENTENCES:  # now, since markdownify's time grows with the square of this
        raise InputError(f"a list has more than the limit of {MAX_SENTENCES:,} items; split it")
    item = None
    for child in children:
        if child.name == "li":
            item = child
        elif item is not None:
            item.append(child)


def _label_items(listing: Tag) -> None:
    """Give each item of an <ol> the label that a browser shows, since an exercise's choices name those."""
    items = [item for item in listing.find_all("li", recursive=False) if not _is_left_out(item)]
    step = -1 if listing.has_attr("reversed") else 1
    number = _number(listing, "start", len(items) if step < 0 else 1)
    types = [_list_type(item) or _list_type(listing) for item in items]
    # Markdown has no lettered lists, so only a number keeps an item together with what is under it.
    if any(kind.isalpha() and _has_more_below(item) for item, kind in zip(items, types, strict=True)):
        types = [""] * len(items)
    for item, kind in zip(items, types, strict=True):
        number = _number(item, "value", number)
        item[_LABEL] = _label(max(number, 0), kind)
        number += step


def _has_more_below(item: Tag) -> bool:
    """Whether an item has more than one paragraph, not counting an exercise's choices."""
    whole = item.get_text(strip=True)
    blocks = item.find_all(_BLOCKS)
    below = [block.get_text("\n") for block in blocks if block.get_text(strip=True) != whole]
    return bool(below) and not find_choices("\n".join(below))


def _number(tag: Tag, attribute: str, default: int) -> int:
    given = str(tag.get(attribute, "")).strip()
    return int(given) if _NUMBER.fullmatch(given) else default


def _list_type(tag: Tag) -> str:
    if style := _LIST_STYLE.search(str(tag.get("style", "")).lower()):
        first = "i" if style[2] == "roman" else "a"
        return first.upper() if style[1] == "upper" else first
    return str(tag.get("type", ""))


def _label(number: int, list_type: str) -> str:
    label = str(number)
    if list_type in ("a", "A") and 1 <= number <= len(ascii_lowercase):
        label = ascii_lowercase[number - 1]
    elif list_type in ("i", "I") and 1 <= number < 40:
        label = "x" * (number // 10) + _ROMAN_UNITS[number % 10]
    return label.upper() if list_type.isupper() else label


def _formula(formula: Tag) -> str:
    """The TeX that a <math> carries, or else its bare tags, without which a half would read as 12."""
    source = formula.find("annotation", encoding="application/x-tex")
    tex = " ".join(str(source.get_text() if source else formula.get("alttext", "")).split())
    return f"${tex.replace('<', '< ')}$" if tex else _bare_tags(formula)


def _bare_tags(part: Any) -> str:
    if not isinstance(part, Tag):
        return "" if isinstance(part, PreformattedString) else html.escape(part.strip())
    content = "" if part.name.startswith("annotation") else "".join(map(_bare_tags, part.children))
    return f"<{part.name}>{content}</{part.name}>" if _MATH_TAG.fullmatch(part.name) else content


class _Converter(MarkdownConverter):
    """markdownify calls `convert_NAME` with each tag of that name and the Markdown of its content."""

    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        if _is_left_out(node):
            return ""
        if node.name == "math":
            return _formula(node)
        if node.name in _LISTS:
            _gather_items(node)
            if node.name == "ol":
                _label_items(node)
        elif node.name == "table" and _is_layout(node):
            _read_as_blocks(node)
        node.name = _READ_AS.get(node.name, node.name)
        return super().process_tag(node, parent_tags)

    def process_text(self, el: Any, parent_tags: Any = None) -> str:
        if isinstance(el, PreformattedString):  # such as <?xml ...?>
            return ""
        text = super().process_text(el, parent_tags)
        if "_noformat" in parent_tags:
            return text
        if el.previous_sibling is None or el.previous_sibling.name == "br":
            return _BLOCK_MARK.sub(r"\1\\\2", text.lstrip(" ") if el.previous_sibling else text)
        return text

    def escape(self, text: str, parent_tags: Any) -> str:
        text = _BREAK_IN_WORD.sub("", text).replace("\n", " ")  # in HTML, only <br> breaks a line
        if "_inline" in parent_tags and not parent_tags.isdisjoint(("td", "th")):
            return _MARKUP.sub(r"\\\g<0>", text).replace("|", r"\|")
        return text if RULE.fullmatch(text) else _MARKUP.sub(r"\\\g<0>", text)

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        target = str(el.get("href", ""))
        if target.startswith("#") and not any(map(str.isalnum, text)) and len(text.strip()) == 1:
            return ""  # the mark that links to a heading, or back from a note
        if (note := _NOTE.fullmatch(target)) and not note[2]:
            return f"[^{_note_label(note)}]"
        return text

    def convert_list(self, el: Tag, text: str, parent_tags: Any) -> str:
        is_outermost = parent_tags.isdisjoint(("li", "blockquote", "_inline", "_noformat"))
        end = f"{_LIST_END}\n\n" if is_outermost and text.strip() else ""
        return f"{super().convert_list(el, text, parent_tags).rstrip()}\n\n{end}"

    convert_ol = convert_ul = convert_list

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        if note := _NOTE.fullmatch(str(el.get("id", ""))):
            return f"\n\n[^{_note_label(note)}]: {' '.join(text.split())}\n\n"
        if el.parent is None or el.parent.name != "ol" or not text.strip():
            return super().convert_li(el, text, parent_tags)
        marker = f"{el[_LABEL]}. "
        return f"{marker}{indent(text.strip(), ' ' * len(marker)).lstrip()}\n"

    def convert_input(self, el: Tag, text: str, parent_tags: Any) -> str:
        return " "  # a box to tick may be all that stands between two choices

    def convert_tr(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"|{text}\n"  # markdownify's own searches the whole table for each row of a head

    def convert_table(self, el: Tag, text: str, parent_tags: Any) -> str:
        """The first row is the header, and is made as wide as the widest, since Markdown cuts rows to it."""
        lines = text.strip().split("\n")
        widths = {at: line.count(" |") for at, line in enumerate(lines) if line.startswith("| ")}
        if widths:
            first, width = min(widths), max(widths.values())
            lines[first] += " |" * (width - widths[first]) + "\n|" + " --- |" * width
        return "\n\n" + "\n".join(lines) + "\n\n"

    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        source = str(el.get("src", ""))
        description = re.sub(r"[\[\]]", "", " ".join(str(el.get("alt", "")).split()))
        target = "" if source.startswith("data:") else quote(source, safe="/:?&=%#")
        return f"![{self.escape(description, parent_tags)}]({target})"

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        # Without its tags, ten cubed would read as 103.
        is_plain = "_noformat" in parent_tags or text.strip()[:1] in ("", "[")
        return text if is_plain else f"<sup>{text}</sup>"

    def convert_pre(self, el: Tag, text: str, parent_tags: Any) -> str:
        if not text.strip():
            return ""
        # The fence must be longer than any in the code.
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        code = text.strip("\n").rstrip()
        return f"\n\n{fence}\n{code}\n{fence}\n\n"


def _note_label(note: re.Match[str]) -> str:
    """Footnotes and endnotes are numbered apart."""
    return note[3] if note[1] == "foot" else f"e{note[3]}"
