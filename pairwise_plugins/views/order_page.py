"""The page of `pairwise order`: each text before and after, with its pair probabilities."""

from collections.abc import Sequence
from dataclasses import replace

from pairwise_plugins.orderer import Ordering
from pairwise_plugins.views import parts
from pairwise_plugins.views.answer import Answer, Row, Totals
from pairwise_plugins.views.heat_map import MOST_WITH_FIGURES, heat_map
from pairwise_plugins.views.markup import Content, Markup, document, tag, users_text
from pairwise_plugins.views.wording import counted, percent

FIRST_SHOWN = 40
DOUBTFUL_SHOWN = 10
ORDERS_SHOWN = 10


class OrderPage:
    """Keeps the first paragraphs and the least certain of the rest, so any input makes a page that opens."""

    def __init__(self) -> None:
        self._first: list[Answer] = []
        self._doubtful: list[Answer] = []

    def add(self, answer: Answer) -> None:
        """Consider one paragraph."""
        # One more than is shown, so that the page can tell that it left some out.
        orders = answer.ordering.alternatives[: ORDERS_SHOWN + 1]
        answer = replace(answer, ordering=replace(answer.ordering, alternatives=orders))
        if len(self._first) < FIRST_SHOWN:
            self._first.append(answer)
        elif answer.ordering.probability is not None:
            ranked = sorted([*self._doubtful, answer], key=lambda kept: kept.ordering.probability or 0)
            self._doubtful = ranked[:DOUBTFUL_SHOWN]

    def html(self, totals: Totals, facts: dict[str, str], warnings: Sequence[str] = ()) -> str:
        """The page. `totals` must be of the paragraphs that were added."""
        counts = {"Paragraphs": totals.paragraphs, "Sentences": totals.sentences, "Reordered": totals.changed}
        rest = totals.paragraphs - len(self._first)
        left_out = rest - len(self._doubtful)
        heading = f"The first {len(self._first)} paragraphs" if rest else "The text"
        rest_heading = (
            f"The {len(self._doubtful)} least certain of the other {rest:,}" if left_out else "The rest"
        )
        return document(
            "Sentence order",
            facts,
            parts.tiles((name, f"{count:,}", "") for name, count in counts.items())
            if totals.paragraphs > 1
            else None,
            (tag("p.caution", f"Warning: {warning}.") for warning in warnings),
            tag("p.note", f"This page leaves out {counted(left_out, 'paragraph')}.") if left_out else None,
            tag("h2" if rest else "h2.unseen", heading),
            map(_card, self._first),
            tag("h2", rest_heading) if self._doubtful else None,
            map(_card, self._doubtful),
            tag("p.note.more", self._key()),
        )

    def _key(self) -> str:
        orderings = [answer.ordering for answer in self._first + self._doubtful]
        rated = [ordering for ordering in orderings if ordering.probability is not None]
        lines = {
            "A sentence's number is its place in the input, from 0.": True,
            "Its confidence is the probability that it now stands in the right place.": bool(rated),
            "The heat map judges each pair alone, while confidence weighs whole orders.": any(
                ordering.pair_probabilities is not None for ordering in rated
            ),
            "An approximate figure is an estimate of the model's probability.": any(
                ordering.confidence_kind == "approximate" for ordering in rated
            ),
            "Uncalibrated figures may be too sure; pairwise calibrate fits them to data.": any(
                not ordering.calibrated for ordering in rated
            ),
        }
        return " ".join(line for line, applies in lines.items() if applies)


def _card(answer: Answer) -> Markup:
    ordering, rows = answer.ordering, list(answer.rows())
    given = sorted(rows)[:-1] if answer.insertion else sorted(rows)
    key = "move" if ordering.probability is None else "move, confidence"
    columns = [
        parts.sentence_list("Before", ((row.origin, users_text(row.sentence), None) for row in given)),
        parts.sentence_list("After", map(_result_row, rows), key),
    ]
    missing = None
    if len(rows) > 1 and ordering.pair_probabilities is not None:
        # Below a long text, nobody would find it.
        place = 0 if len(rows) > MOST_WITH_FIGURES else len(columns)
        columns.insert(place, heat_map(ordering.pair_probabilities, ordering.indices))
    elif len(rows) > 1:
        missing = tag("p.note", "This model gives no pair probabilities, so there is no heat map.")
    content = [tag("div.columns", columns), missing, _alternatives(ordering)] if rows else None
    return parts.card(ordering.id, f"{answer.summary()} · {answer.trust()}", content)


def _result_row(row: Row) -> tuple[int, Content, Content]:
    reasons = tag("span.note", map(users_text, row.reasons)) if row.reasons else None
    confidence = None if row.confidence is None else parts.bar(row.confidence, percent(row.confidence))
    return (
        row.origin,
        [users_text(row.sentence), reasons],
        [parts.move(row.move, row.move_in_words), confidence],
    )


def _alternatives(ordering: Ordering) -> Markup | None:
    if len(ordering.alternatives) < 2:
        return None
    items = (
        tag(
            "li",
            parts.bar(other.probability, percent(other.probability)),
            tag("span.text", ([tag("span.index", index), " "] for index in other.indices)),
        )
        for other in ordering.alternatives[1:ORDERS_SHOWN]
    )
    more = len(ordering.alternatives) > ORDERS_SHOWN
    heading = f"The {ORDERS_SHOWN - 1} likeliest other orders" if more else "Other orders"
    return tag("div.more", tag("h4", heading), tag("ol", items, role="list"))
