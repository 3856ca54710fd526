"""A set of items for another system or a class to order, from paragraphs in their true order."""

import logging
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.data.rows.items import gold_paragraphs
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.evaluation.outside import shuffling
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike

logger = logging.getLogger(__name__)


def make_items(
    paragraphs: Iterable[ParagraphLike],
    *,
    seed: int = 0,
    labels: str | None = None,
    never_in_order: bool = False,
    exercises: bool = False,
    min_confidence: float | None = None,
    orderer: Orderer | None = None,
) -> list[dict[str, Any]]:
    """Shuffle each paragraph into a record with its `key`, as `evaluate_orders` takes it for a reference.

    Args:
        paragraphs: Lists of sentences, or records, in their true order.
        seed: A paragraph's shuffle depends only on this, its id and its sentences.
        labels: Such as "ABCD", "PQRS" or "1234". Each record then also has `labels` and a `solution`.
        never_in_order: Never leave an item in its true order.
        exercises: Leave out paragraphs with only one order, as `never_in_order` and `min_confidence` do.
        min_confidence: Keep only items whose true order the model chooses, with at least this probability.
        orderer: That model; by default, the default one.

    Raises:
        InputError: Two paragraphs have the same id, or no item is left.

    Example:
        >>> [item] = make_items([["Tom baked a cake.", "He ate it."]], labels="AB", never_in_order=True)
        >>> item["sentences"], item["solution"]
        (['He ate it.', 'Tom baked a cake.'], 'BA')
    """
    if labels is not None:
        shuffling.check_labels(labels)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise OptionError(f"{spell('min_confidence')} must be from 0 to 1, not {min_confidence!r}")
    given = shuffling.numbered(gold_paragraphs(paragraphs))
    kept = [one for one in given if len(one)]
    # A test set stays whole, so that its scores compare with a model's.
    if exercises or never_in_order or min_confidence is not None:
        kept = [one for one in kept if not shuffling.has_one_order(one)]
    shuffling.check_ids(kept)
    if not kept:
        raise InputError("the input has no paragraph to shuffle")
    if len(kept) < len(given):
        logger.warning("paragraphs left out for having nothing to put in order: %d", len(given) - len(kept))
    if min_confidence is not None:
        kept = _unambiguous(kept, orderer or Orderer.from_pretrained(), min_confidence)
    records = [shuffling.item_record(one, seed, labels, never_in_order=never_in_order) for one in kept]
    if marked := sum("originals" in record for record in records):
        items = "1 item" if marked == 1 else f"{marked:,} items"
        logger.warning("took list markers or spaces, which could give the order away, from %s", items)
    return records


def _unambiguous(paragraphs: list[Paragraph], orderer: Orderer, min_confidence: float) -> list[Paragraph]:
    tally = Tally()
    # A record's constraints would help the model, and those who get the items will not see them.
    orderings = tally.counting(Request(None, confidence=True).orderings(orderer, paragraphs))
    kept = []
    with tqdm(paragraphs, unit="paragraph", disable=None, leave=False) as bar:
        for paragraph, ordering in zip(bar, orderings, strict=True):
            if shuffling.is_clear(paragraph, ordering, min_confidence):
                kept.append(paragraph)
    tally.log(logger)
    if not kept:
        raise InputError(
            f"the model finds no paragraph's true order at {min_confidence}; lower {spell('min_confidence')}"
        )
    total = "1 paragraph" if len(paragraphs) == 1 else f"{len(paragraphs):,} paragraphs"
    logger.info("kept %s of %s as clear to the model", f"{len(kept):,}", total)
    return kept
