"""The pieces that both pages are made of."""

from collections.abc import Iterable, Sequence

from pairwise_plugins.views.markup import Content, Markup, tag, users_text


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


def card(identifier: str | int | None, remark: str, *content: Content) -> Markup:
    """The frame around one paragraph."""
    title = ["Paragraph ", None if identifier is None else users_text(identifier)]
    return tag("article", tag("header", tag("h3", title), tag("p.note", remark)), content)


def sentence_list(heading: str, rows: Iterable[tuple[int, Content, Content]], key: str = "") -> Markup:
    """Sentences, each with its index and anything there is to say about it, which `key` names."""
    items = (
        tag("li", tag("span.index", index), tag("span.text", sentence), remarks)
        for index, sentence, remarks in rows
    )
    return tag(
        "div.sentences", tag("header", tag("h4", heading), tag("span", key)), tag("ol", items, role="list")
    )


def move(sign: str, words: str) -> Markup:
    """A sign for a sentence's move, which reads aloud as `words`."""
    return tag("span.move", sign, role="img", aria_label=words, title=words)
