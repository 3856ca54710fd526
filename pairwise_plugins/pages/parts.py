"""The pieces that both pages are made of."""

from collections.abc import Iterable, Sequence

from pairwise_plugins.pages.markup import Content, Markup, tag, users_text
from pairwise_plugins.pages.wording import arrow, counted


def tiles(figures: Iterable[tuple[str, str, str]]) -> Markup:
    """Headline figures, each a label, a value and a remark."""
    return tag(
        "dl.tiles",
        (
            tag("div", tag("dt", label), tag("dd.figure", value), tag("dd.note", remark) if remark else None)
            for label, value, remark in figures
        ),
    )


def bar(share: float, text: str) -> Markup:
    """`text`, after a bar that is filled to `share`."""
    filled = tag("span", style=f"width:{100 * min(max(share, 0), 1):.0f}%")
    return tag("span.measure", tag("span.bar", filled, aria_hidden="true"), tag("span.value", text))


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Markup:
    """A table whose first column names its rows. It scrolls sideways where the screen is too narrow."""
    head = tag("tr", (tag("th", heading, scope="col") for heading in headings))
    body = (
        tag("tr", tag("th", name, scope="row"), (tag("td", cell) for cell in cells)) for name, *cells in rows
    )
    content = tag("table.scores", tag("thead", head), tag("tbody", body), aria_label=caption)
    return tag("div.scrolls", content, tabindex=0, role="group", aria_label=caption)


def card(title: Content, remark: str, *content: Content) -> Markup:
    """The frame around one paragraph."""
    return tag("article", tag("header", tag("h3", title), tag("p.note", remark)), content)


def sentence_list(heading: str, rows: Iterable[tuple[int, str, Content]]) -> Markup:
    """Sentences, each with its index and anything there is to say about it."""
    items = (
        tag("li", tag("span.index", index), tag("span.text", users_text(sentence)), remarks)
        for index, sentence, remarks in rows
    )
    return tag("div.sentences", tag("h4", heading), tag("ol", items, role="list"))


def move(index: int, place: int) -> Markup:
    """How far the sentence at `index` went to reach `place`."""
    words = f"moved {'up' if place < index else 'down'} {counted(abs(place - index), 'place')}"
    label = "not moved" if index == place else words
    return tag("span.move", arrow(index, place), role="img", aria_label=label, title=label)
