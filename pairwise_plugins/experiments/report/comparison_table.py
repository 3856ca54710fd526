"""The table of kind "comparison": all corpora side by side, with the best in bold and significance marks."""

from pydantic import TypeAdapter

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.comparison import MetricComparison, compare_tables
from pairwise_plugins.experiments.config import Experiment
from pairwise_plugins.experiments.entries import System
from pairwise_plugins.experiments.report.cells import Cells
from pairwise_plugins.experiments.report.notes import method_note, override_note, row_notes
from pairwise_plugins.experiments.report.results import FAILED, Results, TableResult
from pairwise_plugins.experiments.report.table_kinds import GENERAL_KINDS, Kind
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.views.paper_table import Column, PaperTable, corpus_size
from pairwise_plugins.views.tables import check_label

_ANALYSIS = TypeAdapter(dict[str, MetricComparison])


def _against(table: TableResult) -> str | None:
    return None if table.against is None else str(System.parse(table.against))


def _analyse(cells: Cells, table: TableResult, corpus: str) -> dict[str, MetricComparison]:
    systems = cells.of_rows(table.rows, corpus)
    compared = {metric: compare_tables(systems, metric, _against(table)) for metric in table.metrics}
    return {metric: found for metric, found in compared.items() if found}


def _whole(results: Results, table: TableResult) -> PaperTable:
    rows = {}
    for key in table.published:
        rows[f"published {key}"] = f"{results.label(key) if key in table.rows else key} (published)"
    rows |= {row: results.label(row) for row in table.rows}
    columns, sizes = [], []
    for corpus in table.corpora:
        about, compared = results.corpora[corpus], _ANALYSIS.validate_python(table.analysis[corpus])
        if about.test_paragraphs:
            sizes.append(f"{about.label} {corpus_size(about.test_paragraphs, about.test_documents)}")
        for place, metric in enumerate(table.metrics):
            texts = {row: FAILED for row in table.rows if results.cell(row, corpus).status == FAILED}
            for key, figures in table.published.items():
                if corpus in figures:
                    texts[f"published {key}"] = figures[corpus].split()[place]
            columns.append(Column(about.label, metric, compared.get(metric), texts))
    jobs = [job for row in table.rows for corpus in table.corpora for job in results.jobs_of(row, corpus)]
    return PaperTable(
        rows=rows,
        columns=columns,
        caption=table.title if table.caption is None else table.caption,
        label=table.label or f"tab:{table.key}",
        spread=table.spread,
        against=_against(table),
        published=len(table.published),
        notes=[
            f"Test: {', '.join(sizes)}." if sizes else "",
            method_note(results, jobs, bootstrapped_seeds=True),
            override_note(results, jobs),
            *row_notes(results, jobs, name_corpora=True),
            table.note,
        ],
    )


def _check(experiment: Experiment, table: TableResult, where: str) -> None:
    check_label(table.label, f"{where}: label")
    if statistics := [column for column in table.metrics if "." in column]:
        raise OptionError(f"{where}: a comparison takes whole metrics, not {statistics[0]}; see its spread")
    if against := _against(table):
        check_choice(f"{where}: against", against, table.rows)


COMPARISON_TABLE = Kind(
    GENERAL_KINDS["metrics"].body,
    _analyse,
    check=_check,
    optional_keys=("against", "caption", "label", "spread"),
    whole=_whole,
)
