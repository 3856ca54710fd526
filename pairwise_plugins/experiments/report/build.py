"""The second stage: from a folder's scores to its result file, tables, figures and page."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict

from tqdm import tqdm

from pairwise_plugins.errors import InputError
from pairwise_plugins.experiments.config import Experiment, Row, Spec
from pairwise_plugins.experiments.report.cells import NOT_RUN, Cell, Cells
from pairwise_plugins.experiments.report.claims import judge_claims
from pairwise_plugins.experiments.report.page import write_page
from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.experiments.report.sweeps import settle_sweeps
from pairwise_plugins.experiments.report.table_formats import FORMATS
from pairwise_plugins.experiments.report.tables import KINDS, build_table, resolved
from pairwise_plugins.experiments.run.folder import OutputFolder, read_record, write_record
from pairwise_plugins.experiments.run.plan import Job, recorded_jobs
from pairwise_plugins.support.files import atomic_text
from pairwise_plugins.version import __version__
from pairwise_plugins.views.paper_table import PAPER_FORMATS


def collect_results(experiment: Experiment, folder: OutputFolder, tables: Sequence[str] = ()) -> Results:
    """Decode and test everything of `experiment` that the folder has scores for. No model is needed."""
    jobs, sweeps = settle_sweeps(recorded_jobs(experiment, folder), folder)
    corpora = experiment.corpora
    scored = [job for job in jobs if folder.is_scored(job.key)]
    if not scored:
        raise InputError(
            f"{folder.root} has no scores for {experiment.name}; run --stage score first, or give the "
            "config and the --set options that were used there"
        )
    cells = Cells(experiment, folder, jobs)
    specs = [resolved(experiment, key) for key in experiment.tables if key in tables or not tables]
    wanted = [(row, corpus) for spec in specs for corpus in spec["corpora"] for row in spec["rows"]]
    for row, corpus in tqdm(dict.fromkeys(wanted), unit="cell", disable=None, leave=False):
        cells.get(Row.parse(row), corpus)
    for spec in specs:
        if analyse := KINDS[spec["kind"]].analyse:
            spec["analysis"] = {corpus: analyse(cells, spec, corpus) for corpus in spec["corpora"]}
    judged = [judge_claims(cells, experiment.claims, corpus) for corpus in corpora]
    keys = {spec["key"] for spec in specs}
    return Results(
        name=experiment.name,
        summary=experiment.summary,
        departures=experiment.departures,
        version=__version__,
        corpora={key: _corpus(experiment, key, scored) for key in corpora},
        models={key: experiment.model(key)["label"] for key in experiment.models},
        decoders={row.decoder: experiment.decoder(row.decoder) for row, _ in cells.known},
        jobs=[_job(experiment, job, folder, sweeps.get((job.model, job.corpus))) for job in scored],
        cells=[_cell(row, corpus, cell) for (row, corpus), cell in cells.known.items() if cell != NOT_RUN],
        tables=specs,
        figures=[{"key": key, **one} for key, one in experiment.figures.items() if one["table"] in keys],
        claims=[on_corpus[key] for key in experiment.claims for on_corpus in judged],
    )


def _corpus(experiment: Experiment, key: str, scored: Sequence[Job]) -> Spec:
    entry = experiment.corpora[key]
    test = next((job.test for job in scored if job.corpus == key), {})
    about = {"label": entry.get("label", key), "published_sizes": entry.get("published_sizes")}
    return about | {"test_paragraphs": test.get("paragraphs"), "test_hash": test.get("hash")}


def _job(experiment: Experiment, job: Job, folder: OutputFolder, sweep: Spec | None) -> Spec:
    about = {"model": job.model, "corpus": job.corpus, "key": job.key, "options": job.recipe}
    record = read_record(folder.job_record(job.key))
    for run, ancestor in zip(reversed(record["inherited"]), job.ancestors(), strict=True):
        run["model"] = ancestor.model
    origin = {"source": experiment.source(job.model), "train_on": experiment.model(job.model).get("train_on")}
    return about | record | {key: value for key, value in {**origin, "sweep": sweep}.items() if value}


def _cell(row: Row, corpus: str, cell: Cell | str) -> Spec:
    content = {"status": cell} if isinstance(cell, str) else {"seeds": cell.seeds, "metrics": cell.summary()}
    return {"row": str(row), "corpus": corpus, **content}


def write_report(results: Results, folder: OutputFolder) -> None:
    """Write `results.json`, each table in each format, and the page with its figures."""
    with folder.lock("report"):
        write_record(folder.results_file, asdict(results))
        # What an earlier config left would pass for this one's.
        shutil.rmtree(folder.root / "tables", ignore_errors=True)
        for image in folder.root.glob(f"{folder.page.stem}-figure-*.png"):
            image.unlink()
        for table in results.tables:
            for ending, text in _table_files(results, table).items():
                with atomic_text(folder.root / "tables" / f"{table['key']}.{ending}") as stream:
                    stream.write(text)
        write_page([folder.results_file], folder.page)


def _table_files(results: Results, table: Spec) -> dict[str, str]:
    if whole := KINDS[table["kind"]].whole:
        return {ending: write(whole(results, table)) for ending, write in PAPER_FORMATS.items()}
    built = [build_table(results, table, corpus) for corpus in table["corpora"]]
    for one in built:
        one.notes += ["Brackets hold 95% intervals.", table.get("note", "")]
    return {ending: write(table["title"], built) for ending, write in FORMATS.items()}
