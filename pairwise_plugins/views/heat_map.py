"""Pair probabilities as a picture: a table with figures while they fit, and a pixel a pair beyond that."""

import base64
import struct
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.views.markup import Markup, tag
from pairwise_plugins.views.wording import percent

MOST_WITH_FIGURES = 14
_DOUBTS_LISTED = 5
# Drawn over the page's own background, so one colour must stand out from the light theme and the dark.
_INK = (47, 124, 232)


def heat_map(probabilities: NDArray[np.float64], indices: Sequence[int]) -> Markup:
    """`probabilities` [N,N] of P(i precedes j) by input position, with rows and columns in the new order."""
    ordered = probabilities[np.ix_(indices, indices)]
    if len(indices) <= MOST_WITH_FIGURES:
        picture = _table(ordered, indices)
        reading = "A ring marks a pair that is likelier the other way round."
        reading = reading if (np.triu(ordered < 0.5, 1)).any() else ""
    else:
        picture, reading = _image(ordered, indices), _doubts(ordered, indices)
    caption = (
        "The chance, in percent, that the row's sentence comes before the column's. Both follow the new "
        "order, so a sure answer fills the upper right."
    )
    return tag(
        "figure.pairs" + ".wide" * (len(indices) > MOST_WITH_FIGURES),
        tag("h4", "Pair probabilities"),
        picture,
        tag("figcaption.note", tag("p", caption), tag("p", reading) if reading else None),
    )


def _table(ordered: NDArray[np.float64], indices: Sequence[int]) -> Markup:
    def cell(row: int, column: int) -> Markup:
        if row == column:
            return tag("td.self")
        value = float(ordered[row, column])
        against = row < column and value < 0.5
        return tag(
            f"td.p{round(5 * value)}" + ".against" * against,
            percent(value).removesuffix("%"),
            title=f"{indices[row]} before {indices[column]}: {percent(value)}",
        )

    places = range(len(indices))
    head = tag("tr", tag("td.self"), (tag("th", index, scope="col") for index in indices))
    rows = (
        tag("tr", tag("th", indices[row], scope="row"), (cell(row, column) for column in places))
        for row in places
    )
    label = "Percent chance that the row's sentence precedes the column's"
    content = tag("table.heat", tag("thead", head), tag("tbody", rows), aria_label=label)
    return tag("div.scrolls", content, tabindex=0, role="group", aria_label="Pair probabilities")


def _image(ordered: NDArray[np.float64], indices: Sequence[int]) -> Markup:
    opacity = np.rint(255 * ordered).astype(np.uint8)
    np.fill_diagonal(opacity, 0)
    count = len(indices)
    places = sorted({round(step * (count - 1) / 6) for step in range(7)})

    def axis(side: str) -> Markup:
        ticks = (tag("span", indices[at], style=f"{side}:{100 * (at + 0.5) / count:.1f}%") for at in places)
        return tag(f"div.axis.{side}", ticks, aria_hidden="true")

    image = tag(
        "img",
        src="data:image/png;base64," + base64.b64encode(_png(opacity)).decode(),
        alt=f"Heat map of {count} by {count} pair probabilities; the caption lists the least likely pairs",
    )
    ramp = tag("span", style=f"background:linear-gradient(90deg,transparent,rgb{_INK})")
    return tag("div.plot", axis("left"), axis("top"), image, tag("p.scale.note", "0", ramp, "100"))


def _doubts(ordered: NDArray[np.float64], indices: Sequence[int]) -> str:
    rows, columns = np.triu_indices(len(indices), 1)
    weakest = np.argsort(ordered[rows, columns], kind="stable")[:_DOUBTS_LISTED]
    pairs = (
        f"{indices[row]} before {indices[column]} ({percent(ordered[row, column])})"
        for row, column in zip(rows[weakest], columns[weakest], strict=True)
    )
    return f"The least likely pairs in this order: {', '.join(pairs)}."


def _png(opacity: NDArray[np.uint8]) -> bytes:
    """A PNG of the ink at `opacity` [N,N]: a palette of one colour, from clear to solid."""
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", *opacity.shape, 8, 3, 0, 0, 0),
        b"PLTE": bytes(_INK) * 256,
        b"tRNS": bytes(range(256)),
        b"IDAT": zlib.compress(np.pad(opacity, ((0, 0), (1, 0))).tobytes()),  # a row starts with its filter
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
