"""Several reports side by side, by corpus or by a field of the records, and their mean."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from pairwise_plugins.data.rows.items import gold_paragraphs
from pairwise_plugins.decoders.base import Decoder
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.intervals import Sample, document_numbers
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.report import (
    OnPrediction,
    OrderMany,
    averages,
    by_model_alone,
    checked_paragraphs,
    field_value,
    overlap_with,
    score_paragraphs,
    signature,
)
from pairwise_plugins.evaluation.score_table import ParagraphScore, ScoreTable, mean_score
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike

#: The row of the records that lack the field.
NO_VALUE = "(none)"


def evaluate_rows(
    orderer: Orderer,
    corpora: Mapping[str, Iterable[ParagraphLike]],
    *,
    by: str | None = None,
    on_prediction: OnPrediction | None = None,
) -> dict[str, Any]:
    """Evaluate several corpora, with a row for each and the mean of the rows.

    Args:
        orderer: The model and its decoder.
        corpora: By name, paragraphs as `evaluate` takes them.
        by: A field of the records, such as "language". The rows are then its values, over all the corpora.
        on_prediction: As for `evaluate`. With several corpora, each record names its own under "corpus".

    Returns:
        The `rows` and `mean` of `summarize_rows`, with a `signature` for each row and one for the whole,
        and the `overlap` of `evaluate`.

    Raises:
        InputError: A corpus has no sentence, no record has the field, or a paragraph cannot be ordered.
    """
    given = {name: gold_paragraphs(corpus) for name, corpus in corpora.items()}
    model = orderer.signature_name
    report = evaluate_rows_with(by_model_alone(orderer), orderer.decoder, given, by, on_prediction, model)
    return report | {"overlap": overlap_with(orderer, given)}


def evaluate_rows_with(
    order_many: OrderMany,
    decoder: Decoder,
    corpora: Mapping[str, Iterable[ParagraphLike]],
    by: str | None = None,
    on_prediction: OnPrediction | None = None,
    model: str | None = None,
) -> dict[str, Any]:
    """`evaluate_rows`, with any function in the place of `Orderer.order_many`."""
    checked = {name: checked_paragraphs(corpus, decoder) for name, corpus in corpora.items()}
    kept = {name: paragraphs for name, (paragraphs, _) in checked.items()}
    check_corpora(kept, by)
    names, scores = [], []
    for name, paragraphs in kept.items():
        extra = {"corpus": name} if len(kept) > 1 else {}
        scores += score_paragraphs(order_many, decoder, paragraphs, on_prediction, **extra)
        names += [name if by is None else field_value(paragraph, by) or NO_VALUE for paragraph in paragraphs]
    everything = [paragraph for paragraphs in kept.values() for paragraph in paragraphs]
    report = report_rows(names, scores, everything, decoder, by, model=model)
    return report | {"empty_paragraphs": sum(empty for _, empty in checked.values())}


def report_rows(
    names: Sequence[str],
    scores: Sequence[ParagraphScore],
    paragraphs: Sequence[Paragraph],
    decoder: object,
    by: str | None,
    **settings: str | None,
) -> dict[str, Any]:
    """`summarize_rows` with signatures, given each paragraph's row and score."""
    texts: dict[str, list[Paragraph]] = defaultdict(list)
    rows: dict[str, list[ParagraphScore]] = defaultdict(list)
    for row, paragraph, score in zip(names, paragraphs, scores, strict=True):
        texts[row].append(paragraph)
        rows[row].append(score)
    if by is not None:
        # Whole numbers in their order, not as text.
        rows = {
            row: rows[row] for row in sorted(rows, key=lambda row: row.zfill(20) if row.isdigit() else row)
        }
    report = summarize_rows(rows)
    for found in report["rows"]:
        row = found["name"]
        found["signature"] = signature(texts[row], decoder, rows[row], **settings)
    return report | {
        "paragraphs": len(paragraphs),
        "signature": signature(paragraphs, decoder, scores, rows=by or "corpus", **settings),
    }


def check_corpora(corpora: Mapping[str, Sequence[Paragraph]], by: str | None) -> None:
    """Refuse a corpus with no sentence, or a field that no record has."""
    for name, paragraphs in corpora.items():
        if not any(paragraphs):
            raise InputError(f"{name} has no sentences to evaluate")
    records = [paragraph for paragraphs in corpora.values() for paragraph in paragraphs]
    if by is not None and not any(field_value(record, by) for record in records):
        fields = dict.fromkeys(field for record in records for field in record.annotations)
        known = ", ".join(map(repr, list(fields)[:8])) or "no other fields"
        raise InputError(f"no record has a value for {by!r} to make rows by (the records have {known})")


def summarize_rows(rows: Mapping[str, Sequence[ParagraphScore]]) -> dict[str, Any]:
    """Each row's averages, and their mean, in which every row counts equally. No model is needed.

    Args:
        rows: By the row's name, its paragraphs' scores, such as `score_ordering` gives.

    Returns:
        `rows`, a list, and `mean`. Each has the metrics by name, their `intervals`, its number of
        `paragraphs`, and under `random` the expected scores of a random order. A row also has its `name`.
        The mean of a metric that any row lacks is None.

    Raises:
        InputError: There is no row, or one is empty.

    Example:
        >>> right, wrong = ParagraphScore({"pmr": 1}, 2), ParagraphScore({"pmr": 0}, 2)
        >>> mean = summarize_rows({"de": [right], "fr": [wrong, wrong, wrong]})["mean"]
        >>> mean["pmr"], mean["random"]["pmr"]
        (0.5, 0.5)
    """
    if not rows:
        raise InputError("there is nothing to evaluate: no row was given")
    found = [{"name": name, **averages(scores), "random": _chance(scores)} for name, scores in rows.items()]
    missing = dict.fromkeys(METRICS)
    guessed = [name for name in METRICS if all(name in row["random"] for row in found)]
    means = {
        name: fmean(row[name] for row in found)
        for name in METRICS
        if all(row[name] is not None for row in found)
    }
    return {
        "rows": found,
        "mean": {
            **missing,
            **means,
            "intervals": missing | _intervals_of_mean(list(rows.values()), means),
            "paragraphs": sum(row["paragraphs"] for row in found),
            "random": {name: fmean(row["random"][name] for row in found) for name in guessed},
        },
    }


def _chance(scores: Sequence[ParagraphScore]) -> dict[str, float]:
    sizes = [score.sentence_count for score in scores]
    return {
        name: fmean(map(metric.chance, sizes), [*map(metric.weight, sizes)])
        for name, metric in METRICS.items()
        if metric.chance and any(map(metric.weight, sizes))
    }


def _intervals_of_mean(rows: list[Sequence[ParagraphScore]], means: dict[str, float]) -> dict[str, Any]:
    """All rows are resampled at once, since a document may lie in several, as a translated one does."""
    samples = [ScoreTable.of(scores).samples() for scores in rows]
    documents = document_numbers(score.document for scores in rows for score in scores)
    intervals = {}
    for name, mean in means.items():
        parts = [row[name] for row in samples]
        # Leaving a document out changes the rows' shares. Moving all to one mean cancels that.
        values = np.hstack([part.values - part.by_seed() + mean for part in parts])
        shares = np.hstack([part.weights / part.weights.sum() for part in parts])
        score = mean_score(name, Sample(values, shares, documents))
        intervals[name] = [score.low, score.high]
    return intervals
