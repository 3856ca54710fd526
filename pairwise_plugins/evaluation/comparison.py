"""Several systems on the same paragraphs: each one's score, and a paired test for each pair."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.intervals import ALPHA, count_documents, document_numbers, estimate
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.predictions import Predicted, read_paired
from pairwise_plugins.evaluation.report import field_value
from pairwise_plugins.evaluation.rows import NO_VALUE
from pairwise_plugins.evaluation.score_table import MeanScore, ScoreTable, mean_score
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.spelling import spell


@dataclass(frozen=True)
class PairedTest:
    """`first` minus `second`, with its 95% interval and its p before and after Holm's correction."""

    first: str
    second: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float


@dataclass(frozen=True)
class MetricComparison:
    """The systems that have a metric, and the tests between them."""

    scores: dict[str, MeanScore]
    tests: list[PairedTest]

    def wins(self, metric: str) -> set[tuple[str, str]]:
        """The (better, worse) pairs that are significant after the correction."""
        pairs = set()
        for test in self.tests:
            if test.p_holm < ALPHA:
                first_is_better = METRICS[metric].direction * test.difference > 0
                pairs.add((test.first, test.second) if first_is_better else (test.second, test.first))
        return pairs


@dataclass(frozen=True)
class Group:
    """The paragraphs with one value of a field. `documents` is None if paragraphs were resampled singly."""

    name: str | None
    paragraphs: int
    documents: int | None
    metrics: dict[str, MetricComparison | None]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Systems' scores, and the tests of their differences; docs/comparing.md describes the fields."""

    format_version: int = 2
    systems: dict[str, list[str]]
    against: str | None
    groups: list[Group]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: p-values that keep the chance of any false finding among them below their level."""
    corrected, least = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        corrected[index] = least = min(1.0, max(least, (len(p_values) - rank) * p_values[index]))
    return corrected


def compare_tables(
    tables: Mapping[str, ScoreTable], metric: str, against: str | None = None
) -> MetricComparison | None:
    """Test all pairs, or all `against` one. None if no system has the metric on two paragraphs or more."""
    samples = {name: sample for name, table in tables.items() if (sample := table.sample(metric))}
    counted = np.any([sample.weights > 0 for sample in samples.values()], axis=0)
    # A system that lacks the metric where another has it cannot be paired with that one.
    samples = {name: sample for name, sample in samples.items() if sample.weights[counted].all()}
    if not samples or np.count_nonzero(counted) < 2:
        return None
    if against is None:
        pairs = list(combinations(samples, 2))
    else:
        pairs = [(name, against) for name in samples if name != against and against in samples]
    differences = [estimate([(1, samples[first]), (-1, samples[second])]) for first, second in pairs]
    p_values = [difference.p() for difference in differences]
    tests = [
        PairedTest(*pair, difference.mean, *difference.interval(), p, p_holm)
        for pair, difference, p, p_holm in zip(pairs, differences, p_values, holm(p_values), strict=True)
    ]
    return MetricComparison({name: mean_score(metric, sample) for name, sample in samples.items()}, tests)


def compare_systems(
    systems: Mapping[str, Sequence[StrPath]],
    metrics: Sequence[str],
    *,
    against: str | None = None,
    by: str | None = None,
) -> Comparison:
    """Compare systems that each have a predictions file for every seed, for each value of the field `by`."""
    metrics = list(dict.fromkeys(metrics))
    for metric in metrics:
        check_choice(f"each of {spell('metrics')}", metric, METRICS)
    if against is not None:
        check_choice(spell("against"), against, systems)
    files = read_paired([file for seeds in systems.values() for file in seeds])
    paragraphs = list(zip(*files, strict=True))
    # One file that names the documents is enough.
    documents = document_numbers(
        next(filter(None, (record.score.document for record in records)), None) for records in paragraphs
    )
    scores = ([record.score for record in file] for file in files)
    tables = {
        name: replace(ScoreTable.of(*(next(scores) for _ in seeds)), documents=documents)
        for name, seeds in systems.items()
    }
    groups = []
    for name, places in _places_by_value(paragraphs, by).items():
        part = {system: table.select(places) for system, table in tables.items()}
        compared = {metric: compare_tables(part, metric, against) for metric in metrics}
        groups.append(Group(name, len(places), count_documents(documents[places]), compared))
    if not any(compared and compared.tests for group in groups for compared in group.metrics.values()):
        raise InputError(f"{' and '.join(systems)} share no metric over two paragraphs or more")
    names = {name: [str(file) for file in seeds] for name, seeds in systems.items()}
    return Comparison(systems=names, against=against, groups=groups)


def _places_by_value(
    paragraphs: Sequence[Sequence[Predicted]], by: str | None
) -> dict[str | None, list[int]]:
    """The paragraphs of each group, given every file's record of each. Groups keep the first file's order."""
    if by is None:
        return {None: list(range(len(paragraphs)))}
    groups: dict[str | None, list[int]] = defaultdict(list)
    for place in sorted(range(len(paragraphs)), key=lambda place: paragraphs[place][0].number):
        values = (field_value(one.record, by) for one in paragraphs[place])
        groups[next(filter(None, values), NO_VALUE)].append(place)
    if list(groups) == [NO_VALUE]:
        raise InputError(f"no record has a value for {by!r} to make groups by")
    return groups
