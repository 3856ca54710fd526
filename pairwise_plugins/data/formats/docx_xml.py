"""Mending a Word document's XML where mammoth would lose what Word shows. It needs the `documents` extra."""

import io
import re
import zipfile
from typing import IO, Any

from lxml import etree

_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)
_TEXT_PARTS = re.compile(r"word/(?:document|footnotes|endnotes)\d*\.xml")
#: mammoth drops these with all that they hold: fields, text under furigana, and text with a direction.
_WRAPPERS = ("{*}fldSimple", "{*}ruby", "{*}rubyBase", "{*}dir", "{*}bdo")
#: Word's kinds of numbers that are not digits, as the `type` of HTML.
_TYPES = {"upperLetter": "A", "lowerLetter": "a", "upperRoman": "I", "lowerRoman": "i"}
_MARKED_ITEM = re.compile(r'<li><a id="shown-as-(\w)-(\d+)"></a>')


def mended(parts: dict[str, bytes]) -> IO[bytes]:
    """An archive of the document's XML `parts`, for mammoth. Pass its HTML through `with_item_numbers`."""
    numbering = etree.fromstring(parts.get("word/numbering.xml", b"<none/>"), _PARSER)
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for name, content in parts.items():
            if _TEXT_PARTS.fullmatch(name):
                root = etree.fromstring(content, _PARSER)
                _mend_text(root)
                _mark_items(root, numbering)
                content = etree.tostring(root)
            target.writestr(name, content)
    return copy


def with_item_numbers(page: str) -> str:
    """mammoth's HTML, in which each item has the number or letter that Word shows."""
    return _MARKED_ITEM.sub(r'<li type="\1" value="\2">', page)


def _mend_text(root: Any) -> None:
    etree.strip_tags(root, *_WRAPPERS)
    for run in root.findall(".//{*}r"):
        hidden = run.find("{*}rPr/{*}vanish")
        if hidden is not None and _attribute(hidden, "val") not in ("0", "false", "off"):
            run.clear()
    # mammoth knows only the plainest line break and tab, and joins the words around any other.
    for mark in root.iter("{*}br", "{*}cr", "{*}ptab"):
        mark.tag = _named(root, "tab" if mark.tag.endswith("ptab") else "br")
        mark.attrib.clear()


def _mark_items(root: Any, numbering: Any) -> None:
    """Count as Word does, and start each item with a bookmark that holds its number, which mammoth keeps."""
    levels = {
        (_attribute(kind, "abstractNumId"), _attribute(level, "ilvl")): level
        for kind in numbering.iterfind("{*}abstractNum")
        for level in kind.iterfind("{*}lvl")
    }
    lists = {_attribute(one, "numId"): one for one in numbering.iterfind("{*}num")}
    kinds = {name: _value(one, "abstractNumId") for name, one in lists.items()}
    restarts = {
        (name, _attribute(override, "ilvl")): _value(override, "startOverride")
        for name, one in lists.items()
        for override in one.iterfind("{*}lvlOverride")
    }
    counts: dict[str | None, dict[str, int]] = {}
    for properties in root.findall(".//{*}p/{*}pPr"):
        name, depth = _value(properties, "numPr/{*}numId"), _value(properties, "numPr/{*}ilvl") or "0"
        kind = kinds.get(name)
        level = levels.get((kind, depth))
        if level is None or properties.find("{*}rPr/{*}del") is not None:
            continue
        own = counts[kind] = {at: count for at, count in counts.get(kind, {}).items() if at <= depth}
        if restart := restarts.pop((name, depth), None):
            own[depth] = int(restart)
        else:
            own[depth] = own[depth] + 1 if depth in own else int(_value(level, "start") or 1)
        mark = f"shown-as-{_TYPES.get(_value(level, 'numFmt') or '', '1')}-{own[depth]}"
        properties.addnext(etree.Element(_named(root, "bookmarkStart"), {_named(root, "name"): mark}))


def _named(element: Any, name: str) -> str:
    """`name` in the namespace of `element`, which differs between Word's strict and usual forms."""
    return str(etree.QName(etree.QName(element).namespace, name))


def _attribute(element: Any, name: str) -> str | None:
    found: str | None = element.get(_named(element, name))
    return found


def _value(parent: Any, path: str) -> str | None:
    child = parent.find("{*}" + path)
    return None if child is None else _attribute(child, "val")
