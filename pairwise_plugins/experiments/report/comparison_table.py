"""The table of kind "comparison": all corpora side by side, with the best in bold and significance marks."""

from typing import Literal

import numpy as np

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.comparison import compare_scores
from pairwise_plugins.evaluation.significance import PairedBootstrap
from pairwise_plugins.experiments.config import Experiment, Row, Spec
from pairwise_plugins.experiments.report.cells import FAILED, Cells
from pairwise_plugins.experiments.report.notes import row_notes
from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.experiments.report.table_kinds import GENERAL_KINDS, Kind
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.views.paper_table import SPREADS, Column, PaperTable, check_label


def _against(table: Spec) -> str | None:
    return str(Row.parse(table["against"])) if "against" in table else None


def _analyse(cells: Cells, table: Spec, corpus: str) -> Spec:
    found = {row: cell for row in table["rows"] if (cell := cells.get(Row.parse(row), corpus))}
    analysis = {}
    for metric in table["metrics"]:
        having = {row: cell for row, cell in found.items() if metric in cell.values}
        weights = next((cell.weights(metric) for cell in having.values()), np.zeros(0))
        if np.count_nonzero(weights) > 1:
            scores, runs = (
                [cell.values[metric] for cell in having.values()],
                [one.runs for one in having.values()],
            )
            bootstrap = PairedBootstrap(scores, weights, runs=runs)
            analysis[metric] = compare_scores(metric, list(having), bootstrap, _against(table))
    return analysis


def _whole(results: Results, table: Spec) -> PaperTable:
    published = {f"published {key}": figures for key, figures in table["published"].items()}
    names = {key: results.label(key) if key in table["rows"] else key for key in table["published"]}
    rows = {f"published {key}": f"{name} (published)" for key, name in names.items()}
    rows |= {row: results.label(row) for row in table["rows"]}
    columns, sizes = [], []
    for corpus in table["corpora"]:
        about = results.corpora[corpus]
        sizes += [f"{about['label']} {about['test_paragraphs']:,}"] if about["test_paragraphs"] else []
        texts = {row: FAILED for row in table["rows"] if results.cell(row, corpus).get("status") == FAILED}
        for at, metric in enumerate(table["metrics"]):
            theirs = {
                row: figures[corpus].split()[at] for row, figures in published.items() if corpus in figures
            }
            columns.append(
                Column(about["label"], metric, table["analysis"][corpus].get(metric), texts | theirs)
            )
    jobs = [
        found[0] for row in table["rows"] for key in table["corpora"] if (found := results.jobs_of(row, key))
    ]
    notes = [f"Test paragraphs: {', '.join(sizes)}."] * bool(sizes)
    notes += [*row_notes(results, jobs, name_corpora=True), table.get("note", "")]
    caption, label = str(table.get("caption", table["title"])), table.get("label", f"tab:{table['key']}")
    spread = table.get("spread", "sd")
    return PaperTable(rows, columns, caption, label, spread, _against(table), notes, list(published))


def _check(experiment: Experiment, table: Spec, where: str) -> None:
    check_label(table.get("label"), f"{where}: label")
    if statistics := [column for column in table.get("metrics", []) if "." in column]:
        raise OptionError(f"{where}: a comparison takes whole metrics, not {statistics[0]}; see its spread")
    if against := _against(table):
        check_choice(
            f"{where}: against", against, [*map(str, experiment.rows(where.removeprefix("tables.")))]
        )


COMPARISON_TABLE = Kind(
    GENERAL_KINDS["metrics"].body,
    _analyse,
    check=_check,
    optional_keys={"against": str, "caption": str, "label": str, "spread": Literal[*SPREADS]},
    whole=_whole,
)
