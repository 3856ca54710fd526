"""The page of `pairwise order`: each text before and after, with its pair probabilities."""

from collections.abc import Sequence
from dataclasses import replace

from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.views.answer import (
    Totals,
    choices_heading,
    drops_of,
    in_words,
    names_of,
    rows_of,
    summary,
    title,
    trust,
)
from pairwise_plugins.views.heat_map import HeatMap
from pairwise_plugins.views.html import render_page

FIRST_SHOWN = 40
DOUBTFUL_SHOWN = 10
ORDERS_SHOWN = 10


class OrderPage:
    """Keeps the first paragraphs and the least certain of the rest, so that the page's size is bounded."""

    def __init__(self) -> None:
        self._first: list[Ordering] = []
        self._doubtful: list[Ordering] = []

    def add(self, ordering: Ordering) -> None:
        """Consider one paragraph."""
        # One more than is shown, so that the page can tell that it left some out.
        ordering = replace(ordering, alternatives=ordering.alternatives[: ORDERS_SHOWN + 1])
        if len(self._first) < FIRST_SHOWN:
            self._first.append(ordering)
        elif ordering.probability is not None:
            ranked = sorted(
                [*self._doubtful, ordering],
                key=lambda kept: (kept.declined or kept).probability or 0,
            )
            self._doubtful = ranked[:DOUBTFUL_SHOWN]

    def html(self, totals: Totals, facts: dict[str, str], warnings: Sequence[str] = ()) -> str:
        """The page. `totals` must be of the paragraphs that were added."""
        shown = {"first": self._first, "doubtful": self._doubtful, "orders_shown": ORDERS_SHOWN}
        views = {"HeatMap": HeatMap, "rows_of": rows_of, "summary": summary, "trust": trust}
        views |= {"in_words": in_words, "names_of": names_of, "heading": title}
        views |= {"choices_heading": choices_heading, "drops_of": drops_of}
        return render_page("order.jinja", totals=totals, facts=facts, warnings=warnings, **views, **shown)
