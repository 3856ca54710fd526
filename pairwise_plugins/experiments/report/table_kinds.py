"""The kinds of table. To add one, write its `body`, and its `analyse` if it needs each paragraph's values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np
from pydantic import TypeAdapter

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.config import Experiment
from pairwise_plugins.experiments.entries import System
from pairwise_plugins.experiments.report.cells import Cells, statistics
from pairwise_plugins.experiments.report.claims import paired_test
from pairwise_plugins.experiments.report.results import (
    NOT_APPLICABLE,
    Difference,
    Figures,
    Results,
    TableResult,
)
from pairwise_plugins.experiments.run.records import Record
from pairwise_plugins.views.paper_table import PaperTable
from pairwise_plugins.views.tables import Entry, Number

#: What may follow a metric's name after a dot.
STATISTICS = {"sd": "sd", "min": "min", "max": "max", "seed_sd": "sd over seeds"}


@dataclass
class Body:
    """A table on one corpus. `rows` are keyed by `model/decoder`, or by a baseline's name."""

    header: list[str]
    rows: dict[str, list[Entry]]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Kind:
    """What `analyse` gives goes into the result file, where `body` finds it as `table.analysis[corpus]`.

    `keys` are those that such a table needs in a config, and `check` refuses bad values of them.
    A kind with `whole` makes one table of all corpora, in the place of one for each.
    """

    body: Callable[[Results, TableResult, str], Body]
    analyse: Callable[[Cells, TableResult, str], object] | None = None
    keys: tuple[str, ...] = ()
    check: Callable[[Experiment, TableResult, str], None] | None = None
    optional_keys: tuple[str, ...] = ()
    whole: Callable[[Results, TableResult], PaperTable] | None = None


class _LengthGroup(Record):
    sentences: str
    paragraphs: int
    cells: dict[str, Figures]


_Differences = dict[str, dict[str, Difference | None]]
_DIFFERENCES, _LENGTH_GROUPS = TypeAdapter(_Differences), TypeAdapter(list[_LengthGroup])


def column_name(column: str) -> str:
    """The heading of `metric` or `metric.statistic`."""
    metric, _, statistic = column.partition(".")
    return f"{METRICS[metric].label} {STATISTICS.get(statistic, '')}".strip()


def entry(cell: Figures, column: str) -> Entry:
    """A cell's mean with its interval, or another statistic, or the reason that there is none."""
    metric, _, statistic = column.partition(".")
    found = cell.metrics.get(metric)
    if found is None:
        return cell.status or NOT_APPLICABLE
    if not statistic:
        return Number(metric, found.mean, (found.low, found.high))
    value = getattr(found, statistic)
    return NOT_APPLICABLE if value is None else Number(metric, value)


def difference_entry(metric: str, test: Difference) -> Number:
    """A paired test's difference with its interval."""
    return Number(metric, test.mean, (test.low, test.high), signed=True)


def _metrics(results: Results, table: TableResult, corpus: str) -> Body:
    header, blanks = ["Model", *map(column_name, table.metrics)], ["" for _ in table.metrics]
    rows: dict[str, list[Entry]] = {
        name: [_published_label(results, name), *blanks] for name in table.published if name not in table.rows
    }
    for row in table.rows:
        rows[row] = [results.label(row), *(entry(results.cell(row, corpus), name) for name in table.metrics)]
    if any(corpus in figures for figures in table.published.values()):
        header += [f"published {name}" for name in header[1:]]
        for key, entries in rows.items():
            entries += table.published.get(key, {}).get(corpus, "").split() or blanks
    return Body(header, {key: entries for key, entries in rows.items() if set(entries[1:]) - {"", "-"}})


def _published_label(results: Results, name: str) -> str:
    """A published row may be one of the config's, even if the table does not run it."""
    model, decoder = System.parse(name)
    return results.label(name) if model in results.models and decoder in results.decoders else name


def _decoders(results: Results, table: TableResult, corpus: str) -> Body:
    models, decoders = map(dict.fromkeys, zip(*map(System.parse, table.rows), strict=True))
    body = Body(["Model", "Metric", *(results.decoders[key].label for key in decoders)], {})
    for column, model in product(table.metrics, models):
        entries = [entry(results.cell(f"{model}/{key}", corpus), column) for key in decoders]
        body.rows[f"{model}/{column}"] = [results.models[model], column_name(column), *entries]
    return body


def _check_decoders(experiment: Experiment, table: TableResult, where: str) -> None:
    keys = {System.parse(row).decoder for row in table.rows}
    if len({experiment.decoder(key).label for key in keys}) < len(keys):
        raise OptionError(f"{where}: its decoders head the columns, so each needs a label of its own")


def _means(table: TableResult) -> list[str]:
    return [column for column in table.metrics if "." not in column]


def _test_differences(cells: Cells, table: TableResult, corpus: str) -> _Differences:
    assert table.against is not None
    tests: _Differences = {row: {} for row in table.rows if row != str(System.parse(table.against))}
    for row, metric in product(tests, _means(table)):
        outcome = paired_test(cells, corpus, metric, [[row, table.against]])
        tests[row][metric] = outcome[0] if outcome else None
    return tests


def _differences(results: Results, table: TableResult, corpus: str) -> Body:
    assert table.against is not None
    body, tests = _metrics(results, table, corpus), _DIFFERENCES.validate_python(table.analysis[corpus])
    for metric in _means(table):
        body.header += [f"{column_name(metric)} difference", f"{column_name(metric)} difference by seed"]
        for key, entries in body.rows.items():
            if test := tests.get(key, {}).get(metric):
                by_seed = ", ".join(str(Number(metric, value, signed=True)) for value in test.by_seed)
                entries += [difference_entry(metric, test), f"({by_seed})"]
            else:
                entries += ["", ""]
    body.notes.append(f"Differences are paired, from {results.label(table.against)}.")
    return body


def _check_against(experiment: Experiment, table: TableResult, where: str) -> None:
    experiment.check_system(str(table.against), where)


def _split_by_length(cells: Cells, table: TableResult, corpus: str) -> list[_LengthGroup]:
    groups, found = [], cells.of_rows(table.rows, corpus)
    for shortest, beyond in pairwise([*table.lengths, np.inf]):
        figures = {}
        for row, cell in found.items():
            if len(chosen := np.flatnonzero((shortest <= cell.sizes) & (cell.sizes < beyond))):
                sizes = cell.sizes[chosen]
                figures[row] = Figures(metrics=statistics(cell.select(chosen)))
        if figures:
            span = " to ".join(map(str, dict.fromkeys((sizes.min(), sizes.max()))))
            groups.append(_LengthGroup(sentences=span, paragraphs=len(sizes), cells=figures))
    return groups


def _lengths(results: Results, table: TableResult, corpus: str) -> Body:
    groups = _LENGTH_GROUPS.validate_python(table.analysis[corpus])
    names = [f"{group.sentences} sentences ({group.paragraphs} paragraphs)" for group in groups]
    body = Body(["Model", "Metric", "all", *names], {})
    for column, row in product(table.metrics, table.rows):
        whole = results.cell(row, corpus)
        cells = [whole, *(group.cells.get(row, whole) for group in groups)]
        entries = [entry(cell, column) for cell in cells]
        body.rows[f"{row}/{column}"] = [results.label(row), column_name(column), *entries]
    return body


def _check_lengths(experiment: Experiment, table: TableResult, where: str) -> None:
    if table.lengths != sorted(set(table.lengths)):
        raise OptionError(f"{where}: lengths must be rising whole numbers, each the shortest of its group")


GENERAL_KINDS = {
    "metrics": Kind(_metrics),
    "decoders": Kind(_decoders, check=_check_decoders),
    "differences": Kind(_differences, _test_differences, ("against",), _check_against),
    "lengths": Kind(_lengths, _split_by_length, ("lengths",), _check_lengths),
}
