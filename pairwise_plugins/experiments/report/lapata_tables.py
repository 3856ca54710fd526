"""Lapata's table: tau for each row beside a random baseline, with her ANOVA and Tukey's test."""

import math

import numpy as np

from pairwise_plugins.evaluation.anova import repeated_measures_anova, tukey
from pairwise_plugins.evaluation.metrics import kendall_tau
from pairwise_plugins.experiments.config import Row, Spec
from pairwise_plugins.experiments.report.cells import Cell, Cells, rounded
from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.experiments.report.table_kinds import Body, Kind, column_name, entry

_RANDOM = "random"
_COLUMNS = ("tau", "tau.sd", "tau.min", "tau.max")
_ALPHA = 0.05


def _analyse(cells: Cells, table: Spec, corpus: str) -> Spec:
    found = {row: cell for row in table["rows"] if (cell := cells.get(Row.parse(row), corpus))}
    if not found:
        return {}
    sizes, rng = next(iter(found.values())).sizes, np.random.default_rng(0)
    taus = [kendall_tau(rng.permutation(size).tolist(), range(size)) for size in sizes]
    baseline = Cell([0], sizes, {"tau": np.array([taus])})
    analysis: Spec = {_RANDOM: {"metrics": baseline.summary()}}
    if len(sizes) > 1:
        scores = {row: cell.values["tau"].mean(0).tolist() for row, cell in found.items()}
        anova = repeated_measures_anova({_RANDOM: taus, **scores})
        analysis["anova"] = {
            "f": rounded(anova.f) if math.isfinite(anova.f) else None,
            "df": [anova.condition_df, anova.error_df],
            "p": rounded(anova.p),
        }
        analysis["tukey"] = [
            {"rows": [pair.one, pair.other], "difference": rounded(pair.difference), "p": rounded(pair.p)}
            for pair in tukey(anova)
        ]
    return analysis


def _body(results: Results, table: Spec, corpus: str) -> Body:
    analysis = table["analysis"][corpus]
    cells = {_RANDOM: analysis[_RANDOM]} if analysis else {}
    cells |= {row: results.cell(row, corpus) for row in table["rows"]}
    numbers = {row: number for number, row in enumerate(cells, 1)}
    beaten: dict[str, list[int]] = {row: [] for row in cells}
    for pair in analysis.get("tukey", []):
        if pair["p"] < _ALPHA:
            better, worse = pair["rows"] if pair["difference"] > 0 else reversed(pair["rows"])
            beaten[better].append(numbers[worse])
    body = Body(["Model", *map(column_name, _COLUMNS), "Better than"], {})
    for row, cell in cells.items():
        label = f"({numbers[row]}) {'Random order' if row == _RANDOM else results.label(row)}"
        figures = [entry(cell, column) for column in _COLUMNS]
        body.rows[row] = [label, *figures, ", ".join(map(str, sorted(beaten[row])))]
    if anova := analysis.get("anova"):
        f = "infinite" if anova["f"] is None else f"{anova['f']:.2f}"
        p = "p < 0.001" if anova["p"] < 0.001 else f"p = {anova['p']:.3f}"
        body.notes.append(
            f"Repeated-measures ANOVA over texts: F({anova['df'][0]}, {anova['df'][1]}) = {f}, {p}. "
            f'"Better than" lists the rows that Tukey\'s test on its error term puts lower at p < {_ALPHA}.'
        )
    return body


#: The kind of table that configs call "anova".
ANOVA_TABLE = Kind(_body, _analyse)
