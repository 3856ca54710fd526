"""From paragraphs' metrics to one report, with intervals and a signature."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairwise_plugins.answers.constraints import unconstrained
from pairwise_plugins.answers.results import Ordering, ordering_record
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.rows.items import gold_paragraphs
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.decoders.base import Decoder
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import metrics
from pairwise_plugins.evaluation.intervals import RESAMPLES, bootstrap_intervals, resampling_units
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.references import (
    as_plain,
    reference_orders,
    references_hash,
    score_references,
)
from pairwise_plugins.orderer import Orderer, check_decodable
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike
from pairwise_plugins.text.presentation import present
from pairwise_plugins.version import __version__

OrderMany = Callable[[list[Paragraph]], Iterable[Ordering]]
OnPrediction = Callable[[dict[str, Any]], None]


@dataclass(frozen=True)
class ParagraphScore:
    """One paragraph's metrics by name, without those that do not apply, and its document."""

    values: dict[str, float]
    sentence_count: int
    truncated: int = 0
    document: str | None = None

    def weight(self, metric: str) -> int:
        """How much this paragraph counts in the average of `metric`."""
        if METRICS[metric].optional and metric not in self.values:
            return 0
        return METRICS[metric].weight(self.sentence_count)


def field_value(paragraph: Paragraph, field: str) -> str | None:
    """A field of a record as text, to group records by; None if it is absent, null or empty."""
    value = as_plain(paragraph.id if field == "id" else paragraph.annotations.get(field))
    if value is None or (isinstance(value, float) and np.isnan(value)):  # as a data frame spells null
        return None
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)) or None


def score_order(predicted: Sequence[Hashable], gold: Sequence[Hashable]) -> dict[str, float]:
    """The metrics that need only the two orders."""
    metrics.gold_places(predicted, gold)  # refuses other items, before any metric divides by their number
    counted = (metric for metric in METRICS.values() if metric.weight(len(gold)))
    return {metric.name: metric.of_order(predicted, gold) for metric in counted if metric.of_order}


def score_pairs(
    probabilities: Floats, gold: Sequence[Hashable], origins: Sequence[int], decoder: Any
) -> dict[str, float]:
    """The metrics that need `probabilities` [N,N], by gold position. Rouge-S needs a decoder with a `graph`.

    `origins[node]` is the gold position of the sentence that the decoder knew as `node`.
    """
    values = {"pair_accuracy": metrics.pair_accuracy(probabilities, gold)}
    # Numbered by gold position, the graph's cycles and ties would resolve toward the answer.
    graph = None if decoder is None else decoder.graph(probabilities[np.ix_(origins, origins)])
    if graph is not None and len(gold) > 1:
        places = metrics.gold_places([gold[origins[node]] for node in graph.order], gold)
        edges = ((edge.before, edge.after) for edge in graph.kept)
        values["rouge_s"] = metrics.rouge_s(edges, dict(zip(graph.order, places, strict=True)))
    return values


def score_ordering(ordering: Ordering, gold: Paragraph, decoder: object = None) -> ParagraphScore:
    """Score the answer of `decoder` to `gold`, a paragraph that an orderer was given in its true order."""
    values = score_order(ordering.sentences, gold.sentences) | score_references(ordering.sentences, gold)
    if ordering.pair_probabilities is not None:
        values |= score_pairs(ordering.pair_probabilities, gold.sentences, present(gold).origins, decoder)
    return ParagraphScore(values, len(gold), ordering.truncated, field_value(gold, "document"))


def summarize(
    scores: Sequence[ParagraphScore], paragraphs: Sequence[Paragraph], decoder: object, **settings: str | None
) -> dict[str, Any]:
    """The `averages` of the `scores` on `paragraphs`, and their `signature`."""
    return averages(scores) | {"signature": signature(paragraphs, decoder, units_of(scores), **settings)}


def signature(
    paragraphs: Sequence[Paragraph], decoder: object, units: Iterable[str | int], **settings: str | None
) -> str:
    """How `paragraphs` were scored, and resampled by these `units`. `settings` add or replace fields."""
    fields = {
        "average": "paragraph",
        "one-sentence": "perfect",
        "btsort-average": "micro",
        "btsort-one-sentence": "left-out",
        "decoder": describe_decoder(decoder),
        **settings,
        "references": references_hash(paragraphs),
        "data": fingerprint(paragraphs),
        "bootstrap": str(RESAMPLES),
        "resample": "document" if any(isinstance(unit, str) for unit in units) else None,
        "version": __version__,
    }
    return "|".join(f"{key}:{value.replace('|', '_')}" for key, value in fields.items() if value)


def averages(scores: Sequence[ParagraphScore]) -> dict[str, Any]:
    """Means with their 95% intervals. A metric is None if no paragraph counts, or one that does lacks it."""
    if not scores:
        raise InputError("there is nothing to evaluate: no paragraph has a sentence")
    missing = dict.fromkeys(METRICS)
    available = [name for name in missing if _is_available(name, scores)]
    table, weights = tabulate(scores, available)
    means = np.average(table, axis=0, weights=weights).tolist()
    intervals = bootstrap_intervals(table * weights, weights, units_of(scores)).tolist()
    deviation = None
    if "pair_accuracy" in available and len(scores) > 1:
        deviation = float(table[:, available.index("pair_accuracy")].std(ddof=1))
    return {
        **missing,
        **dict(zip(available, means, strict=True)),
        "pair_accuracy_std": deviation,
        "intervals": missing | dict(zip(available, intervals, strict=True)),
        "paragraphs": len(scores),
        "reference_paragraphs": sum(score.weight("reference_tau") for score in scores),
        "truncated_sentences": sum(score.truncated for score in scores),
    }


def tabulate(scores: Sequence[ParagraphScore], names: Sequence[str]) -> tuple[Floats, Floats]:
    """The values [P,M] of these metrics, and their weights [P,M]."""
    values = np.array([[score.values.get(name, 0) for name in names] for score in scores], dtype=float)
    return values, np.array([[score.weight(name) for name in names] for score in scores], dtype=float)


def units_of(scores: Sequence[ParagraphScore]) -> list[str | int]:
    """What the bootstrap draws each paragraph with."""
    return resampling_units([score.document for score in scores])


def _is_available(metric: str, scores: Sequence[ParagraphScore]) -> bool:
    counted = [score for score in scores if score.weight(metric)]
    return bool(counted) and all(metric in score.values for score in counted)


def describe_decoder(decoder: object) -> str:
    """A decoder's name and options, for the signature."""
    if decoder is None:
        return "unknown"
    spec = getattr(decoder, "spec", None)
    if spec is None:
        return str(getattr(decoder, "__name__", type(decoder).__name__))
    given = [f"{key}={value}" for key, value in sorted(spec["options"].items()) if value is not None]
    return ",".join([spec["name"], *given])


def evaluate(
    orderer: Orderer,
    paragraphs: Iterable[ParagraphLike],
    *,
    on_prediction: OnPrediction | None = None,
) -> dict[str, Any]:
    """Order paragraphs that are given in their true order, and report how well that went.

    Args:
        orderer: The model and its decoder.
        paragraphs: Lists of sentences, or records. Empty ones are left out and counted, and a record's
            "constraints" are ignored. Records of one "document" are resampled together.
        on_prediction: Called with each paragraph's record: its order and its `metrics`.

    Returns:
        Each metric by name, with their `intervals`, the counts of paragraphs and a `signature`.

    Raises:
        InputError: There is no sentence to evaluate, or a paragraph cannot be ordered.
    """
    return evaluate_with(orderer.order_many, orderer.decoder, paragraphs, on_prediction, model_name(orderer))


def model_name(orderer: object) -> str | None:
    """The model's name for the signature. A caller's wrapper may have only `order_many` and `decoder`."""
    return getattr(orderer, "signature_name", None)


def evaluate_with(
    order_many: OrderMany,
    decoder: Decoder,
    paragraphs: Iterable[ParagraphLike],
    on_prediction: OnPrediction | None = None,
    model: str | None = None,
) -> dict[str, Any]:
    """`evaluate`, with any function in the place of `Orderer.order_many`."""
    kept, empty = checked_paragraphs(paragraphs, decoder)
    scores = score_paragraphs(order_many, decoder, kept, on_prediction)
    return summarize(scores, kept, decoder, model=model) | {"empty_paragraphs": empty}


def checked_paragraphs(paragraphs: Iterable[ParagraphLike], decoder: Decoder) -> tuple[list[Paragraph], int]:
    """The paragraphs to score, and how many are empty. A bad one is refused before any model runs."""
    given = [unconstrained(paragraph) for paragraph in gold_paragraphs(paragraphs)]
    kept = [paragraph for paragraph in given if len(paragraph)]
    for paragraph in kept:
        check_decodable(paragraph, decoder)
        reference_orders(paragraph)
    return kept, len(given) - len(kept)


def score_paragraphs(
    order_many: OrderMany,
    decoder: Decoder,
    paragraphs: list[Paragraph],
    on_prediction: OnPrediction | None,
    **extra: str,
) -> list[ParagraphScore]:
    """Order and score `paragraphs`. The records for `on_prediction` also get the `extra` fields."""
    scores = []
    for paragraph, ordering in zip(paragraphs, order_many(paragraphs), strict=True):
        scores.append(score_ordering(ordering, paragraph, decoder))
        if on_prediction is not None:
            on_prediction({**ordering_record(ordering, **extra), "metrics": scores[-1].values})
    return scores
