"""The kinds of table. To add one, write its `body`, and its `analyse` if it needs each paragraph's values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

import numpy as np

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.config import Experiment, Row, Spec
from pairwise_plugins.experiments.report.cells import NOT_APPLICABLE, Cell, Cells
from pairwise_plugins.experiments.report.claims import paired_test
from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.experiments.report.table_formats import Entry, Number
from pairwise_plugins.views.paper_table import PaperTable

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
    """`analyse` gives JSON for the result file, where `body` finds it as `table["analysis"][corpus]`.

    `keys` are those that such a table needs in a config, and `check` refuses bad values of them.
    A kind with `whole` makes one table of all corpora, in the place of one for each.
    """

    body: Callable[[Results, Spec, str], Body]
    analyse: Callable[[Cells, Spec, str], Any] | None = None
    keys: Spec = field(default_factory=dict)
    check: Callable[[Experiment, Spec, str], None] | None = None
    optional_keys: Spec = field(default_factory=dict)
    whole: Callable[[Results, Spec], PaperTable] | None = None


def column_name(column: str) -> str:
    """The heading of `metric` or `metric.statistic`."""
    metric, _, statistic = column.partition(".")
    return f"{METRICS[metric].label} {STATISTICS.get(statistic, '')}".strip()


def entry(cell: Spec, column: str) -> Entry:
    """A cell's mean with its interval, or another statistic, or the reason that there is none."""
    metric, _, statistic = column.partition(".")
    found = cell.get("metrics", {}).get(metric, {})
    if (statistic or "mean") not in found:
        return str(cell.get("status", NOT_APPLICABLE))
    if statistic:
        return Number(metric, found[statistic])
    return Number(metric, found["mean"], (found["low"], found["high"]))


def difference_entry(metric: str, test: Spec) -> Number:
    """A paired test's difference with its interval."""
    return Number(metric, test["mean"], (test["low"], test["high"]), signed=True)


def _metrics(results: Results, table: Spec, corpus: str) -> Body:
    columns, published = table["metrics"], table.get("published", {})
    header = ["Model", *map(column_name, columns)]
    rows: dict[str, list[Entry]] = {
        name: [name, *[""] * len(columns)] for name in published if name not in table["rows"]
    }
    for row in table["rows"]:
        rows[row] = [results.label(row), *(entry(results.cell(row, corpus), column) for column in columns)]
    if any(corpus in figures for figures in published.values()):
        header += [f"published {name}" for name in header[1:]]
        for key, entries in rows.items():
            entries += published.get(key, {}).get(corpus, "").split() or [""] * len(columns)
    return Body(header, {key: entries for key, entries in rows.items() if set(entries[1:]) - {"", "-"}})


def _decoders(results: Results, table: Spec, corpus: str) -> Body:
    models, decoders = map(dict.fromkeys, zip(*map(Row.parse, table["rows"]), strict=True))
    body = Body(["Model", "Metric", *(results.decoders[key]["label"] for key in decoders)], {})
    for column, model in product(table["metrics"], models):
        entries = [entry(results.cell(f"{model}/{key}", corpus), column) for key in decoders]
        body.rows[f"{model}/{column}"] = [results.models[model], column_name(column), *entries]
    return body


def _check_decoders(experiment: Experiment, table: Spec, where: str) -> None:
    named = [Row.parse(row).decoder for row in table.get("rows", []) if "/" in row]
    keys = {*named, *table.get("decoders", ["auto"])}
    if len({experiment.decoder(key)["label"] for key in keys}) < len(keys):
        raise OptionError(f"{where}: its decoders head the columns, so each needs a label of its own")


def _test_differences(cells: Cells, table: Spec, corpus: str) -> Spec:
    return {
        row: {
            metric: paired_test(cells, corpus, metric, [[row, table["against"]]])
            for metric in table["metrics"]
            if "." not in metric
        }
        for row in table["rows"]
        if Row.parse(row) != Row.parse(table["against"])
    }


def _differences(results: Results, table: Spec, corpus: str) -> Body:
    body, tests = _metrics(results, table, corpus), table["analysis"][corpus]
    for metric in (column for column in table["metrics"] if "." not in column):
        body.header += [f"{column_name(metric)} difference", f"{column_name(metric)} difference by seed"]
        for key, entries in body.rows.items():
            if test := tests.get(key, {}).get(metric):
                by_seed = ", ".join(str(Number(metric, value, signed=True)) for value in test["by_seed"])
                entries += [difference_entry(metric, test), f"({by_seed})"]
            else:
                entries += ["", ""]
    body.notes.append(f"Differences are paired, from {results.label(str(Row.parse(table['against'])))}.")
    return body


def _check_against(experiment: Experiment, table: Spec, where: str) -> None:
    experiment.check_row(table["against"], where)


def _split_by_length(cells: Cells, table: Spec, corpus: str) -> list[Spec]:
    groups = []
    found = {row: cell for row in table["rows"] if (cell := cells.get(Row.parse(row), corpus))}
    for shortest, beyond in pairwise([*table["lengths"], np.inf]):
        summaries = {}
        for row, cell in found.items():
            if (chosen := (shortest <= cell.sizes) & (cell.sizes < beyond)).any():
                sizes = cell.sizes[chosen]
                values = {name: kept[:, chosen] for name, kept in cell.values.items()}
                summaries[row] = {"metrics": Cell(cell.seeds, sizes, values).summary()}
        if summaries:
            span = " to ".join(map(str, dict.fromkeys((sizes.min(), sizes.max()))))
            groups.append({"sentences": span, "paragraphs": len(sizes), "cells": summaries})
    return groups


def _lengths(results: Results, table: Spec, corpus: str) -> Body:
    groups = table["analysis"][corpus]
    names = [f"{group['sentences']} sentences ({group['paragraphs']} paragraphs)" for group in groups]
    body = Body(["Model", "Metric", "all", *names], {})
    for column in table["metrics"]:
        for row in table["rows"]:
            whole = results.cell(row, corpus)
            cells = [whole, *(group["cells"].get(row, whole) for group in groups)]
            entries = [entry(cell, column) for cell in cells]
            body.rows[f"{row}/{column}"] = [results.label(row), column_name(column), *entries]
    return body


def _check_lengths(experiment: Experiment, table: Spec, where: str) -> None:
    lengths = table["lengths"]
    if lengths != sorted(set(lengths)):
        raise OptionError(f"{where}: lengths must be rising whole numbers, each the shortest of its group")


GENERAL_KINDS = {
    "metrics": Kind(_metrics),
    "decoders": Kind(_decoders, check=_check_decoders),
    "differences": Kind(_differences, _test_differences, {"against": str}, _check_against),
    "lengths": Kind(_lengths, _split_by_length, {"lengths": list[int]}, _check_lengths),
}
