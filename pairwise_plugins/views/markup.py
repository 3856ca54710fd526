"""HTML in which every string is text unless it was made here."""

import html
import re
from collections.abc import Iterable
from importlib.resources import files
from typing import TypeAlias

from pairwise_plugins.version import __version__

# Characters that HTML forbids or hides, and the overrides that make text read as something it is not.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WITHOUT_CONTENT = {"img", "meta", "link"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class Markup(str):
    """Finished HTML."""


Content: TypeAlias = "str | int | Iterable[Content] | None"


def render(content: Content) -> Markup:
    """`content` as HTML: text is escaped, lists are joined, and None is nothing."""
    if isinstance(content, Markup):
        return content
    if isinstance(content, str | int):
        shown = _UNSHOWABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(content))
        return Markup(html.escape(shown))
    return Markup("".join(map(render, content or ())))


def tag(element: str, /, *content: Content, **attributes: str | int | None) -> Markup:
    """An element. `"p.note"` has the class `note`; `aria_label=` is `aria-label`; None leaves one out."""
    name, *classes = element.split(".")
    given = {"class": " ".join(classes) or None} | attributes
    written = "".join(
        f' {key.replace("_", "-")}="{render(value)}"' for key, value in given.items() if value is not None
    )
    start = f"<{name}{written}>"
    return Markup(start if name in _WITHOUT_CONTENT else f"{start}{render(content)}</{name}>")


def users_text(text: str | int) -> Markup:
    """Text in any script, whose direction does not spill into what is around it."""
    return tag("bdi", text)


def document(title: str, facts: dict[str, str], *content: Content) -> str:
    """A whole page. `facts` say where its content came from."""
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", ": ".join([title, *list(facts.values())[:1]])),
        tag("link", rel="icon", href="data:,"),
        tag("style", Markup(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))),
    ]
    listed = (tag("div", tag("dt", name), tag("dd", users_text(value))) for name, value in facts.items())
    body = [
        tag("header", tag("h1", title), tag("dl.facts", listed)),
        tag("main", content),
        tag("footer", f"Made by pairwise-plugins {__version__}."),
    ]
    return f"<!doctype html>\n{tag('html', tag('head', head), tag('body', body), lang='en')}\n"
