"""From paragraphs' metrics to one report, with intervals and a signature."""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pairwise_plugins.answers.constraints import unconstrained
from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.rows.items import gold_paragraphs
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.decoders.base import Decoder
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import metrics
from pairwise_plugins.evaluation.intervals import count_documents, document_numbers
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.overlap import overlap, overlap_records
from pairwise_plugins.evaluation.references import as_plain, reference_orders, reference_taus, references_hash
from pairwise_plugins.evaluation.score_table import ParagraphScore, ScoreTable, mean_score
from pairwise_plugins.host import history_of
from pairwise_plugins.orderer import Orderer, check_decodable
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike
from pairwise_plugins.text.presentation import present
from pairwise_plugins.version import __version__

OrderMany = Callable[[list[Paragraph]], Iterable[Ordering]]
OnPrediction = Callable[[dict[str, Any]], None]


def field_value(paragraph: Paragraph, field: str) -> str | None:
    """A field of a record as text, to group records by; None if it is absent, null or empty."""
    value = as_plain(paragraph.id if field == "id" else paragraph.annotations.get(field))
    if value is None or (isinstance(value, float) and np.isnan(value)):  # as a data frame spells null
        return None
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)) or None


def score_order(
    predicted: Sequence[Hashable], gold: Sequence[Hashable], names: Collection[str] = METRICS
) -> dict[str, float]:
    """Those of the metrics with these `names` that need only the two orders."""
    metrics.gold_places(predicted, gold)  # refuses other items, before any metric divides by their number
    counted = (METRICS[name] for name in names if METRICS[name].weight(len(gold)))
    return {metric.name: metric.of_order(predicted, gold) for metric in counted if metric.of_order}


def score_pairs(
    probabilities: Floats, gold: Sequence[Hashable], origins: Sequence[int], decoder: Any
) -> dict[str, float]:
    """The metrics that need `probabilities` [N,N], by gold position. Rouge-S needs a decoder with a `graph`.

    `origins[node]` is the gold position of the sentence that the decoder knew as `node`.
    """
    values = {"pair_accuracy": metrics.pair_accuracy(probabilities, gold)}
    # Numbered by gold position, the graph's cycles and ties would resolve toward the answer.
    graph = None if decoder is None else decoder.model_graph(probabilities[np.ix_(origins, origins)])
    if graph is not None and len(gold) > 1:
        places = metrics.gold_places([gold[origins[node]] for node in graph.order], gold)
        edges = ((edge.before, edge.after) for edge in graph.kept)
        values["rouge_s"] = metrics.rouge_s(edges, dict(zip(graph.order, places, strict=True)))
    return values


def score_answer(
    predicted: Sequence[Hashable],
    gold: Sequence[Hashable],
    *,
    references: Iterable[Sequence[int]],
    probabilities: Floats | None,
    origins: Sequence[int],
    decoder: object,
    names: Collection[str] = METRICS,
) -> dict[str, float]:
    """Every metric that applies to a model's answer, whether it is fresh or was kept by an experiment."""
    values = score_order(predicted, gold, names) | reference_taus(predicted, gold, references)
    if probabilities is not None:
        values |= score_pairs(probabilities, gold, origins, decoder if "rouge_s" in names else None)
    return values


def score_ordering(ordering: Ordering, gold: Paragraph, decoder: object = None) -> ParagraphScore:
    """Score the answer of `decoder` to `gold`, a paragraph that an orderer was given in its true order."""
    values = score_answer(
        ordering.sentences,
        gold.sentences,
        references=reference_orders(gold),
        probabilities=ordering.pair_probabilities,
        origins=present(gold).origins,
        decoder=decoder,
    )
    return ParagraphScore(values, len(gold), ordering.truncated, field_value(gold, "document"))


def summarize(
    scores: Sequence[ParagraphScore], paragraphs: Sequence[Paragraph], decoder: object, **settings: str | None
) -> dict[str, Any]:
    """The `averages` of the `scores` on `paragraphs`, and their `signature`."""
    return averages(scores) | {"signature": signature(paragraphs, decoder, scores, **settings)}


def signature(
    paragraphs: Sequence[Paragraph],
    decoder: object,
    scores: Sequence[ParagraphScore],
    **settings: str | None,
) -> str:
    """How `paragraphs` got their `scores`. `settings` add or replace fields."""
    documents = count_documents(document_numbers(score.document for score in scores))
    fields = {
        "average": "paragraph",
        "one-sentence": "perfect",
        "btsort-average": "micro",
        "btsort-one-sentence": "left-out",
        "decoder": describe_decoder(decoder),
        **settings,
        "references": references_hash(paragraphs),
        "data": fingerprint(paragraphs),
        "interval": "jackknife",
        "resample": "document" if documents else None,
        "version": __version__,
    }
    return "|".join(f"{key}:{value.replace('|', '_')}" for key, value in fields.items() if value)


def averages(scores: Sequence[ParagraphScore]) -> dict[str, Any]:
    """Means with their 95% intervals. A metric is None if no paragraph counts, or one that does lacks it."""
    if not scores:
        raise InputError("there is nothing to evaluate: no paragraph has a sentence")
    samples = ScoreTable.of(scores).samples()
    means = {name: mean_score(name, sample) for name, sample in samples.items()}
    missing = dict.fromkeys(METRICS)
    deviation = None
    if "pair_accuracy" in samples and len(scores) > 1:
        deviation = float(samples["pair_accuracy"].values.std(ddof=1))
    return {
        **missing,
        **{name: score.mean for name, score in means.items()},
        "pair_accuracy_std": deviation,
        "intervals": missing | {name: [score.low, score.high] for name, score in means.items()},
        "paragraphs": len(scores),
        "reference_paragraphs": sum("reference_tau" in score.values for score in scores),
        "truncated_sentences": sum(score.truncated for score in scores),
    }


def describe_decoder(decoder: object) -> str:
    """A decoder's name and options, for the signature."""
    if decoder is None:
        return "unknown"
    spec = getattr(decoder, "spec", None)
    if spec is None:
        return type(decoder).__name__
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
        `overlap` is empty unless the model was trained or validated on these paragraphs.

    Raises:
        InputError: There is no sentence to evaluate, or a paragraph cannot be ordered.
    """
    given = gold_paragraphs(paragraphs)
    report = evaluate_with(
        by_model_alone(orderer), orderer.decoder, given, on_prediction, orderer.signature_name
    )
    return report | {"overlap": overlap_with(orderer, {"paragraphs": given})}


def by_model_alone(orderer: Orderer) -> OrderMany:
    """`orderer.order_many`, without the help of any dates in the text."""
    return partial(orderer.order_many, dates="off")


def overlap_with(orderer: Orderer, corpora: Mapping[str, Sequence[Paragraph]]) -> list[dict[str, Any]]:
    """A report's `overlap`: which of these whole corpora the model has seen."""
    history = history_of(orderer.scorer)
    return overlap_records({name: overlap(history, paragraphs, name) for name, paragraphs in corpora.items()})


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
            on_prediction({**ordering.record(None, **extra), "metrics": scores[-1].values})
    return scores
