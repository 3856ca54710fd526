"""From paragraphs' metrics to one report, with intervals and a signature."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.paragraph import Paragraph, ParagraphLike, as_paragraph
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import metrics
from pairwise_plugins.evaluation.intervals import RESAMPLES, bootstrap_intervals
from pairwise_plugins.orderer import Orderer, Ordering, check_decodable, ordering_record
from pairwise_plugins.version import __version__

METRICS = ("accuracy", "tau", "pmr", "pair_accuracy")


@dataclass(frozen=True)
class ParagraphScore:
    """One paragraph's metrics by name, less any that cannot be had."""

    values: dict[str, float]
    truncated: int = 0


def score_order(predicted: Sequence[Hashable], gold: Sequence[Hashable]) -> dict[str, float]:
    """The metrics that need only the two orders."""
    places = metrics.gold_places(predicted, gold)
    return {
        "accuracy": metrics.accuracy(places),
        "tau": metrics.kendall_tau(places),
        "pmr": metrics.perfect_match(places),
    }


def score_ordering(ordering: Ordering, gold: Paragraph) -> ParagraphScore:
    """Score the answer to `gold`, a paragraph that was given to the orderer in its true order."""
    values = score_order(ordering.sentences, gold.sentences)
    if ordering.pair_probabilities is not None:
        values["pair_accuracy"] = metrics.pair_accuracy(ordering.pair_probabilities, gold.sentences)
    return ParagraphScore(values, ordering.truncated)


def summarize(scores: Sequence[ParagraphScore], *, decoder: str, data: str) -> dict[str, Any]:
    """Means over paragraphs with their 95% intervals. A metric that some paragraph lacks is None."""
    if not scores:
        raise InputError("there is nothing to evaluate: no paragraph has a sentence")
    available = [name for name in METRICS if all(name in score.values for score in scores)]
    table = np.array([[score.values[name] for name in available] for score in scores])
    report: dict[str, Any] = dict.fromkeys(METRICS) | dict(
        zip(available, table.mean(0).tolist(), strict=True)
    )
    report["pair_accuracy_std"] = None
    if "pair_accuracy" in available and len(scores) > 1:
        report["pair_accuracy_std"] = float(table[:, available.index("pair_accuracy")].std(ddof=1))
    intervals = dict(zip(available, bootstrap_intervals(table, np.ones_like(table)).tolist(), strict=True))
    return report | {
        "intervals": dict.fromkeys(METRICS) | intervals,
        "paragraphs": len(scores),
        "truncated_sentences": sum(score.truncated for score in scores),
        "signature": f"average:paragraph|one-sentence:perfect|decoder:{decoder}|data:{data}"
        f"|bootstrap:{RESAMPLES}|version:{__version__}",
    }


def describe_decoder(decoder: object) -> str:
    """A decoder's name and options, for the signature."""
    spec = getattr(decoder, "spec", None)
    if spec is None:
        return str(getattr(decoder, "__name__", type(decoder).__name__))
    return ",".join([spec["name"], *(f"{key}={value}" for key, value in sorted(spec["options"].items()))])


def evaluate(
    orderer: Orderer,
    paragraphs: Iterable[ParagraphLike],
    *,
    on_prediction: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Order paragraphs that are given in their true order, and report how well that went.

    Empty paragraphs are left out and counted. `on_prediction` gets a record for each of the others.
    """
    given = [as_paragraph(paragraph) for paragraph in paragraphs]
    kept = [paragraph for paragraph in given if len(paragraph)]
    for paragraph in kept:
        check_decodable(paragraph, orderer.decoder)
    scores = []
    for paragraph, ordering in zip(kept, orderer.order_many(kept), strict=True):
        scores.append(score_ordering(ordering, paragraph))
        if on_prediction is not None:
            on_prediction({**ordering_record(ordering), "metrics": scores[-1].values})
    report = summarize(scores, decoder=describe_decoder(orderer.decoder), data=fingerprint(kept))
    return report | {"empty_paragraphs": len(given) - len(kept)}


def evaluate_orders(
    predictions: Iterable[Sequence[Hashable]], references: Iterable[Sequence[Hashable]]
) -> dict[str, Any]:
    """The same report for orders from anywhere, each a list of indices or of sentences."""
    predicted, gold = _as_lists(predictions), _as_lists(references)
    if len(predicted) != len(gold):
        raise InputError(f"got {len(predicted)} predictions for {len(gold)} references")
    scores = []
    for index, (order, reference) in enumerate(zip(predicted, gold, strict=True)):
        try:
            if order or reference:
                scores.append(ParagraphScore(score_order(order, reference)))
        except InputError as error:
            raise InputError(f"prediction {index}: {error}") from None
    data = hashlib.sha256(json.dumps(gold, default=str).encode()).hexdigest()[:12]
    return summarize(scores, decoder="unknown", data=data) | {"empty_paragraphs": len(gold) - len(scores)}


def _as_lists(orders: Iterable[Sequence[Hashable]]) -> list[list[Hashable]]:
    lists = []
    for order in orders:
        if isinstance(order, str) or not isinstance(order, Iterable):
            raise InputError("expected a list of orders, each a list of indices or of sentences")
        lists.append(order.tolist() if hasattr(order, "tolist") else list(order))
    return lists
