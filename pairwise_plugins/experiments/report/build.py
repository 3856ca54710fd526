"""The second stage: from a folder's scores to its result file, tables, figures and page."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.intervals import count_documents
from pairwise_plugins.experiments.config import Experiment
from pairwise_plugins.experiments.entries import System
from pairwise_plugins.experiments.report.cells import Cell, Cells, statistics
from pairwise_plugins.experiments.report.claims import judge_claims
from pairwise_plugins.experiments.report.page import write_page
from pairwise_plugins.experiments.report.results import (
    NOT_RUN,
    CellResult,
    CorpusResult,
    FigureResult,
    JobResult,
    Results,
    Sweep,
    TableResult,
)
from pairwise_plugins.experiments.report.sweeps import settle_sweeps
from pairwise_plugins.experiments.report.tables import KINDS, build_table, resolved
from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.experiments.run.plan import Job, recorded_jobs
from pairwise_plugins.experiments.run.records import JobRecord
from pairwise_plugins.support.files import atomic_text
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.version import __version__
from pairwise_plugins.views.tables import TABLE_FORMATS


def collect_results(experiment: Experiment, folder: OutputFolder, tables: Sequence[str] = ()) -> Results:
    """Decode and test everything of `experiment` that the folder has scores for. No model is needed."""
    jobs, sweeps = settle_sweeps(recorded_jobs(experiment, folder), folder)
    scored = [job for job in jobs if folder.is_scored(job.key)]
    if not scored:
        raise InputError(
            f"{folder.root} has no scores for {experiment.name}; run {spell('stage', 'score')} first, or "
            f"give the config and the {spell('settings')} options that were used there"
        )
    cells = Cells(experiment, folder, jobs)
    keys = [key for key in experiment.tables if key in tables or not tables]
    chosen = [resolved(experiment, key) for key in keys]
    wanted = [(row, corpus) for table in chosen for corpus in table.corpora for row in table.rows]
    for row, corpus in tqdm(dict.fromkeys(wanted), unit="cell", disable=None, leave=False):
        cells.get(row, corpus)
    analysed = [_analysed(table, cells) for table in chosen]
    judged = [judge_claims(cells, experiment.claims, corpus) for corpus in experiment.corpora]
    return Results(
        name=experiment.name,
        summary=experiment.summary,
        departures=experiment.departures,
        version=__version__,
        resampling="jackknife",
        overridden=experiment.overridden,
        corpora={key: _corpus(experiment, key, scored) for key in experiment.corpora},
        models={key: model.label for key, model in experiment.models.items()},
        decoders={system.decoder: experiment.decoder(system.decoder) for system, _ in cells.known},
        jobs=[_job(experiment, job, folder, sweeps.get((job.model, job.corpus))) for job in scored],
        cells=[_cell(*place, cell) for place, cell in cells.known.items() if cell != NOT_RUN],
        tables=analysed,
        figures=[
            FigureResult(key=key, **dict(one)) for key, one in experiment.figures.items() if one.table in keys
        ],
        claims=[on_corpus[key] for key in experiment.claims for on_corpus in judged],
    )


def _analysed(table: TableResult, cells: Cells) -> TableResult:
    analyse = KINDS[table.kind].analyse
    if analyse is None:
        return table
    analysis = {corpus: analyse(cells, table, corpus) for corpus in table.corpora}
    return table.model_copy(update={"analysis": analysis})


def _corpus(experiment: Experiment, key: str, scored: Sequence[Job]) -> CorpusResult:
    entry = experiment.corpora[key]
    test = next((job.test for job in scored if job.corpus == key), None)
    documents = test.documents if test else None
    return CorpusResult(
        label=entry.label,
        published_sizes=entry.published_sizes,
        test_paragraphs=test.paragraphs if test else None,
        test_hash=test.hash if test else None,
        test_documents=count_documents(np.array(documents)) if documents else None,
        documents_known=documents is not None,
    )


def _job(experiment: Experiment, job: Job, folder: OutputFolder, sweep: Sweep | None) -> JobResult:
    record, entry = JobRecord.read(folder.job_record(job.key)), experiment.models[job.model]
    inherited = [
        run.model_copy(update={"model": ancestor.model})
        for run, ancestor in zip(record.inherited, reversed(job.ancestors()), strict=True)
    ]
    return JobResult(
        **dict(record.model_copy(update={"inherited": inherited})),
        model=job.model,
        corpus=job.corpus,
        key=job.key,
        options=job.recipe,
        source=entry.source,
        train_on=entry.train_on,
        sweep=sweep,
    )


def _cell(system: System, corpus: str, cell: Cell | str) -> CellResult:
    if isinstance(cell, str):
        return CellResult(row=str(system), corpus=corpus, status=cell)
    return CellResult(row=str(system), corpus=corpus, seeds=list(cell.seeds), metrics=statistics(cell))


def write_report(results: Results, folder: OutputFolder) -> None:
    """Write `results.json`, each table in each format, and the page with its figures."""
    tables = {
        folder.root / "tables" / f"{table.key}.{ending}": text
        for table in results.tables
        for ending, text in _table_files(results, table).items()
    }
    with folder.lock("report"):
        results.write(folder.results_file)
        for path, text in tables.items():
            with atomic_text(path) as stream:
                stream.write(text)
        images = write_page([folder.results_file], folder.page, overwrite=True)
        # Stale files from an earlier config would be mistaken for this one's.
        present = {*folder.root.glob("tables/*"), *folder.root.glob(f"{folder.page.stem}-figure-*.png")}
        for path in present - {*tables, *images}:
            if path.is_file():
                path.unlink()


def _table_files(results: Results, table: TableResult) -> dict[str, str]:
    if whole := KINDS[table.kind].whole:
        paper_table = whole(results, table)
        return {ending: paper_table.text(ending) for ending in TABLE_FORMATS}
    built = [build_table(results, table, corpus) for corpus in table.corpora]
    return {ending: write(built) for ending, write in TABLE_FORMATS.items()}
