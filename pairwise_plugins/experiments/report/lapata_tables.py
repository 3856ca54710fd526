"""Lapata's table: tau for each row beside a random baseline, with her ANOVA and Tukey's test."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pairwise_plugins.evaluation.anova import repeated_measures_anova, tukey
from pairwise_plugins.evaluation.intervals import ALPHA, count_documents
from pairwise_plugins.evaluation.metrics import kendall_tau
from pairwise_plugins.experiments.report.cells import Cell, Cells, rounded, statistics
from pairwise_plugins.experiments.report.results import Figures, Results, TableResult
from pairwise_plugins.experiments.report.table_kinds import Body, Kind, column_name, entry
from pairwise_plugins.experiments.run.records import Record

_RANDOM = "random"
_COLUMNS = ("tau", "tau.sd", "tau.min", "tau.max")


class _Anova(Record):
    f: float | None
    df: list[int]
    p: float


class _Pair(Record):
    rows: list[str]
    difference: float
    p: float


class _Analysis(Record):
    random: Figures | None = None
    anova: _Anova | None = None
    tukey: Sequence[_Pair] = ()


def _analyse(cells: Cells, table: TableResult, corpus: str) -> _Analysis:
    found = cells.of_rows(table.rows, corpus)
    if not found:
        return _Analysis()
    first, rng = next(iter(found.values())), np.random.default_rng(0)
    taus = [kendall_tau(rng.permutation(size).tolist(), range(size)) for size in first.sizes]
    baseline = replace(first, values={"tau": np.array([taus])})
    random = Figures(metrics=statistics(baseline))
    if len(taus) < 2:
        return _Analysis(random=random)
    anova = repeated_measures_anova(
        {row: _by_text(cell) for row, cell in {_RANDOM: baseline, **found}.items()}
    )
    f = rounded(anova.f) if math.isfinite(anova.f) else None
    return _Analysis(
        random=random,
        anova=_Anova(f=f, df=[anova.condition_df, anova.error_df], p=rounded(anova.p)),
        tukey=[
            _Pair(rows=[pair.one, pair.other], difference=rounded(pair.difference), p=rounded(pair.p))
            for pair in tukey(anova)
        ],
    )


def _by_text(cell: Cell) -> list[float]:
    """The ANOVA takes its texts to be independent, so the paragraphs of a document give one mean."""
    taus = cell.values["tau"].mean(0)
    if count_documents(cell.documents):
        _, documents = np.unique(cell.documents, return_inverse=True)
        taus = np.bincount(documents, taus) / np.bincount(documents)
    return list(taus)


def _body(results: Results, table: TableResult, corpus: str) -> Body:
    analysis = _Analysis.model_validate(table.analysis[corpus])
    cells = {_RANDOM: analysis.random} if analysis.random else {}
    cells |= {row: results.cell(row, corpus) for row in table.rows}
    numbers = {row: number for number, row in enumerate(cells, 1)}
    beaten: dict[str, list[int]] = {row: [] for row in cells}
    for pair in analysis.tukey:
        if pair.p < ALPHA:
            better, worse = pair.rows if pair.difference > 0 else reversed(pair.rows)
            beaten[better].append(numbers[worse])
    body = Body(["Model", *map(column_name, _COLUMNS), "Better than"], {})
    for row, cell in cells.items():
        label = f"({numbers[row]}) {'Random order' if row == _RANDOM else results.label(row)}"
        figures = [entry(cell, column) for column in _COLUMNS]
        body.rows[row] = [label, *figures, ", ".join(map(str, sorted(beaten[row])))]
    if anova := analysis.anova:
        f = "infinite" if anova.f is None else f"{anova.f:.2f}"
        p = "p < 0.001" if anova.p < 0.001 else f"p = {anova.p:.3f}"
        texts = "documents" if results.corpora[corpus].test_documents else "texts"
        if any(len(results.jobs_of(row, corpus)) > 1 for row in table.rows):
            texts += ", which takes the mean over seeds as fixed"
        body.notes.append(
            f"Repeated-measures ANOVA over {texts}: F({anova.df[0]}, {anova.df[1]}) = {f}, {p}. "
            f'"Better than" lists the rows that Tukey\'s test on its error term puts lower at p < {ALPHA}.'
        )
    return body


#: The kind of table that configs call "anova".
ANOVA_TABLE = Kind(_body, _analyse)
