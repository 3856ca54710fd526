"""The authors' file of predictions, `output_order.txt`."""

from pairwise_plugins.data import Paragraph
from pairwise_plugins.orderer import Ordering
from pairwise_plugins.text.presentation import present


def output_order_line(paragraph: Paragraph, ordering: Ordering) -> str:
    """`predicted|||gold` for a paragraph in its true order. Slots are the places the model saw."""
    slots = {origin: slot for slot, origin in enumerate(present(paragraph).origins)}
    orders = ordering.indices, range(len(paragraph))
    return "|||".join(" ".join(str(slots[position]) for position in order) for order in orders)
