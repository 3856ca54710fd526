"""Several systems on the same paragraphs: each one's score, and a test for each pair."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np

from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.predictions import Predicted, read_paired
from pairwise_plugins.evaluation.report import field_value
from pairwise_plugins.evaluation.rows import NO_VALUE
from pairwise_plugins.evaluation.significance import ALPHA, PAIRED_RESAMPLES, PairedBootstrap, holm
from pairwise_plugins.support.files import StrPath

COMPARISON_FORMAT_VERSION = 1


def compare_scores(
    metric: str, names: Sequence[str], bootstrap: PairedBootstrap, against: str | None
) -> dict[str, Any]:
    """The `scores` of the systems in `bootstrap`, and `tests` of all pairs, or of all `against` one."""
    scores = {}
    for index, (name, by_seed) in enumerate(zip(names, bootstrap.by_seed, strict=True)):
        found = bootstrap.estimate([(index, 1)]).difference()
        spread = float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None
        # With two seeds that differ much, the widened interval may pass what a score can be.
        low, high = max(found.low, 0.0 if METRICS[metric].unit else -1.0), min(found.high, 1.0)
        scores[name] = {
            "mean": found.mean,
            "low": low,
            "high": high,
            "seed_sd": spread,
            "seeds": len(by_seed),
        }
    pairs = [(name, against) for name in names if name != against and against in names]
    tests = []
    for first, second in combinations(names, 2) if against is None else pairs:
        assert second is not None
        found = bootstrap.estimate([(names.index(first), 1), (names.index(second), -1)]).difference()
        figures = asdict(found)
        tests.append({"first": first, "second": second, "difference": figures.pop("mean"), **figures})
    corrected = holm([test["p"] for test in tests])
    return {
        "scores": scores,
        "tests": [test | {"p_holm": p} for test, p in zip(tests, corrected, strict=True)],
    }


def beaten(tests: Sequence[Mapping[str, Any]], metric: str) -> set[tuple[str, str]]:
    """The (better, worse) pairs that are significant after the correction."""
    return {
        (test["first"], test["second"])
        if METRICS[metric].direction * test["difference"] > 0
        else (test["second"], test["first"])
        for test in tests
        if test["p_holm"] < ALPHA
    }


def compare_systems(
    systems: Mapping[str, Sequence[StrPath]],
    metrics: Sequence[str],
    *,
    against: str | None = None,
    by: str | None = None,
) -> dict[str, Any]:
    """Compare systems that each have a predictions file for every seed; docs/comparing.md has the result."""
    paired = iter(read_paired([file for files in systems.values() for file in files]))
    runs = {name: [next(paired) for _ in files] for name, files in systems.items()}
    files = [file for seeds in runs.values() for file in seeds]
    groups: dict[str | None, list[int]] = defaultdict(list)
    for place, records in enumerate(zip(*files, strict=True)):
        values = (field_value(one.record, by) for one in records if by)
        groups[next(filter(None, values), NO_VALUE) if by else None].append(place)
    if list(groups) == [NO_VALUE]:
        raise InputError(f"no record has a value for {by!r} to make groups by")
    found: list[dict[str, Any]] = []
    for group, places in sorted(groups.items(), key=lambda pair: min(files[0][at].number for at in pair[1])):
        part = {name: [[file[at] for at in places] for file in seeds] for name, seeds in runs.items()}
        documents = [next(filter(None, (file[at].score.document for file in files)), None) for at in places]
        compared = {metric: _compare(part, metric, documents, against) for metric in metrics}
        found.append({"name": group, "paragraphs": len(places), **_count(documents), "metrics": compared})
    if not any(metric for group in found for metric in group["metrics"].values()):
        raise InputError(f"{' and '.join(systems)} share no metric over two paragraphs or more")
    return {
        "format_version": COMPARISON_FORMAT_VERSION,
        "systems": {name: [*map(str, files)] for name, files in systems.items()},
        "against": against,
        "resamples": PAIRED_RESAMPLES,
        "groups": found,
    }


def compare_predictions(first: StrPath, second: StrPath) -> dict[str, Any]:
    """Each metric in two files of `pairwise evaluate --predictions`, and the first minus the second."""
    names = [name for name, metric in METRICS.items() if not metric.optional]
    [group] = compare_systems({"first": [first], "second": [second]}, names)["groups"]
    metrics: dict[str, Any] = dict.fromkeys(names)
    for name, found in group["metrics"].items():
        for test in found["tests"] if found else ():
            means = {system: score["mean"] for system, score in found["scores"].items()}
            metrics[name] = means | {key: test[key] for key in ("difference", "low", "high", "p")}
    if not any(metrics.values()):
        raise InputError(f"{first} and {second} share no metric over two paragraphs or more")
    sizes = {unit: group[unit] for unit in ("paragraphs", "documents") if unit in group}
    return {**sizes, "resamples": PAIRED_RESAMPLES, **metrics}


def _compare(
    runs: Mapping[str, list[list[Predicted]]], metric: str, documents: list[str | None], against: str | None
) -> dict[str, Any] | None:
    """`compare_scores` for the systems that have this metric."""
    weights = np.max(
        [[one.score.weight(metric) for one in file] for seeds in runs.values() for file in seeds], 0
    )
    tables = {
        name: np.array(
            [[one.score.values.get(metric, np.nan) for one in file] for file in seeds], dtype=float
        )
        for name, seeds in runs.items()
    }
    tables = {name: table for name, table in tables.items() if np.isfinite(table[:, weights > 0]).all()}
    if not tables or np.count_nonzero(weights) < 2:
        return None
    return compare_scores(
        metric, list(tables), PairedBootstrap(list(tables.values()), weights, documents), against
    )


def _count(documents: Sequence[str | None]) -> dict[str, int]:
    count = len(set(documents) - {None}) + documents.count(None)
    return {"documents": count} if any(documents) and count > 1 else {}
