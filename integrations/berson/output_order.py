"""The authors' file of predictions, `output_order.txt`."""

import logging
from collections.abc import Iterable, Iterator

from pairwise_plugins.answers.constraints import unconstrained
from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.rows.items import gold_paragraphs
from pairwise_plugins.orderer import Orderer, Ordering
from pairwise_plugins.text.paragraph import ParagraphLike
from pairwise_plugins.text.presentation import present

logger = logging.getLogger(__name__)


def output_order_lines(orderer: Orderer, paragraphs: Iterable[ParagraphLike]) -> Iterator[str]:
    """Order paragraphs that are in their true order, and give the file's line for each that is not empty."""
    given = gold_paragraphs(paragraphs)
    kept = [unconstrained(paragraph) for paragraph in given if len(paragraph)]
    tally = Tally()
    for paragraph, ordering in zip(kept, tally.counting(Request().orderings(orderer, kept)), strict=True):
        yield output_order_line(paragraph, ordering)
    if len(kept) < len(given):
        logger.warning("paragraphs left out for being empty: %d of %d", len(given) - len(kept), len(given))
    tally.log(logger)


def output_order_line(paragraph: Paragraph, ordering: Ordering) -> str:
    """`predicted|||gold` for a paragraph in its true order. Slots are the places the model saw."""
    slots = {origin: slot for slot, origin in enumerate(present(paragraph).origins)}
    orders = ordering.indices, range(len(paragraph))
    return "|||".join(" ".join(str(slots[position]) for position in order) for order in orders)
