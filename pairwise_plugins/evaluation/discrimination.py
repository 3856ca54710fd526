"""The shuffle test: whether a model prefers a paragraph to random permutations of it."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from pairwise_plugins.answers.coherence import shuffle_results
from pairwise_plugins.answers.scoring import is_unread, scored
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.intervals import mean_interval
from pairwise_plugins.evaluation.report import field_value
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.paragraph import ParagraphLike

logger = logging.getLogger(__name__)


def shuffle_test(
    orderer: Orderer, paragraphs: Iterable[ParagraphLike], *, shuffles: int = 20
) -> dict[str, Any]:
    """Measure how often a paragraph, as it is given, outscores a shuffle of itself.

    Returns:
        The share of `original_wins` with its 95% `interval`, the numbers of `paragraphs` and of `shuffles`
        for each, and the number that were `left_out` for having only one order.

    Raises:
        InputError: No paragraph has two different sentences.

    Example:
        >>> shuffle_test(Orderer.from_pretrained(), [["Tom baked a cake.", "He ate it."]])["original_wins"]
        1.0
    """
    check_count("shuffles", shuffles)
    rng, tally = np.random.default_rng(0), Tally()
    wins, documents, left_out = [], [], 0
    for slots, scores in scored(orderer, paragraphs, None):
        tally.count(scores)
        tally.unread_context |= is_unread(orderer, slots.given)
        results = shuffle_results(scores, slots, shuffles, rng)
        if len(results):
            wins.append(results.mean())
            documents.append(field_value(slots.given, "document"))
        else:
            left_out += 1
    if not wins:
        raise InputError("the input has no paragraph with two different sentences, so nothing to shuffle")
    tally.log(logger)
    return {
        "original_wins": float(np.mean(wins)),
        "interval": list(mean_interval(wins, documents, 0.0, 1.0)),
        "paragraphs": len(wins),
        "shuffles": shuffles,
        "left_out": left_out,
    }
