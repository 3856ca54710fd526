"""The paired bootstrap: whether two systems differ on the same paragraphs."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pairwise_plugins.answers.results import RECORD_FORMAT_VERSION
from pairwise_plugins.data.readers import read_paragraphs
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.intervals import interval, resample, resampling_units
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.report import ParagraphScore, field_value
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.text.paragraph import Paragraph

PAIRED_RESAMPLES = 10_000
_COMPARED = [name for name, metric in METRICS.items() if not metric.optional]


@dataclass(frozen=True)
class Difference:
    """A mean difference, its 95% percentile interval, and the two-sided p that goes with that interval."""

    mean: float
    low: float
    high: float
    p: float


def paired_bootstrap(
    differences: ArrayLike, weights: ArrayLike | None = None, documents: Sequence[str | None] | None = None
) -> Difference:
    """Resample paragraphs, or their `documents`, given each one's difference [P] between two systems."""
    values = np.asarray(differences, dtype=float)
    shares = np.ones_like(values) if weights is None else np.asarray(weights, dtype=float)
    units = resampling_units(list(compress(documents, shares > 0))) if documents else None
    values, shares = values[shares > 0], shares[shares > 0]
    if len(values) < 2 or not np.isfinite(values).all():
        raise InputError("a paired test needs finite scores for two paragraphs or more")
    totals = values * shares
    # Gains and losses that cancel must come to zero, not to a rounding error with a sign.
    means = resample(totals[:, None], shares[:, None], PAIRED_RESAMPLES, units)[0].round(12)
    low, high = interval(means).tolist()
    rarer = int(min((means <= 0).sum(), (means >= 0).sum()))
    p = min(1.0, 2 * (rarer + 1) / (PAIRED_RESAMPLES + 1))
    return Difference(round(float(totals.sum() / shares.sum()), 12) + 0.0, low + 0.0, high + 0.0, p)


def compare_predictions(first: StrPath, second: StrPath) -> dict[str, Any]:
    """Each metric in two files of `pairwise evaluate --predictions`, and the first minus the second."""
    ones, others = _read_predictions(first), _read_predictions(second)
    if unpaired := [*sorted(ones.keys() - others.keys()), *sorted(others.keys() - ones.keys())]:
        has, lacks = (first, second) if unpaired[0] in ones else (second, first)
        raise InputError(
            f"{lacks} lacks the paragraph with id {json.loads(unpaired[0][0])[0]!r} in {has}, or has other "
            "sentences for it; a paired test needs the same paragraphs in both files"
        )
    # Sorted, so that the order of the lines has no effect on the draws.
    pairs = [(ones[key], others[key]) for key in sorted(ones)]
    metrics = {name: _compare(name, pairs) for name in _COMPARED}
    if not any(metrics.values()):
        raise InputError(f"{first} and {second} share no metric over two paragraphs or more")
    units = set(resampling_units([one.document or other.document for one, other in pairs]))
    documents = {"documents": len(units)} if any(isinstance(unit, str) for unit in units) else {}
    return {"paragraphs": len(pairs), **documents, "resamples": PAIRED_RESAMPLES, **metrics}


def _compare(metric: str, pairs: Sequence[tuple[ParagraphScore, ParagraphScore]]) -> dict[str, float] | None:
    counted = [pair for pair in pairs if pair[0].weight(metric)]
    if len(counted) < 2 or not all(metric in score.values for pair in counted for score in pair):
        return None
    values = np.array([[score.values[metric] for score in pair] for pair in counted])
    weights = [one.weight(metric) for one, _ in counted]
    first, second = np.average(values, axis=0, weights=weights).tolist()
    documents = [one.document or other.document for one, other in counted]
    difference = asdict(paired_bootstrap(values[:, 0] - values[:, 1], weights, documents))
    return {"first": first, "second": second, "difference": difference.pop("mean"), **difference}


def _read_predictions(source: StrPath) -> dict[tuple[str, int], ParagraphScore]:
    """Scores by the paragraph's id and sentences, and which copy of that paragraph it is."""
    scores: dict[tuple[str, int], ParagraphScore] = {}
    copies: Counter[str] = Counter()
    for number, paragraph in enumerate(read_paragraphs(source, "jsonl"), 1):
        identity = json.dumps([paragraph.id, sorted(paragraph.sentences)])
        copies[identity] += 1
        scores[identity, copies[identity]] = _score(paragraph, f"{source}, record {number}")
    return scores


def _score(record: Paragraph, where: str) -> ParagraphScore:
    version, values = record.annotations.get("format_version", 1), record.annotations.get("metrics")
    if type(version) is not int or version > RECORD_FORMAT_VERSION:
        raise InputError(f"{where} has format version {version!r}; upgrade pairwise-plugins")
    if not isinstance(values, dict):
        raise InputError(
            f"{where} has no metrics, so pairwise evaluate did not write it; only its files can be compared. "
            "To make one, run pairwise evaluate CORPUS --predictions with the name of a new file"
        )
    for name, value in values.items():
        if name in _COMPARED and (type(value) not in (int, float) or not -1 <= value <= 1):
            raise InputError(f"{where}: {name} must be a number from -1 to 1, not {value!r}")
    return ParagraphScore(values, len(record), document=field_value(record, "document"))
