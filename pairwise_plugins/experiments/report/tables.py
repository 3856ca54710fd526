"""Tables: checking their entries in a config, and building them from a result file with their sizes."""

import re

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.config import Experiment
from pairwise_plugins.experiments.entries import System, TableConfig
from pairwise_plugins.experiments.report.comparison_table import COMPARISON_TABLE
from pairwise_plugins.experiments.report.lapata_tables import ANOVA_TABLE
from pairwise_plugins.experiments.report.notes import method_note, override_note, row_notes
from pairwise_plugins.experiments.report.results import NOT_RUN, JobResult, Results, TableResult
from pairwise_plugins.experiments.report.table_kinds import GENERAL_KINDS, STATISTICS
from pairwise_plugins.support.options import check_choice, check_known
from pairwise_plugins.views.paper_table import corpus_size
from pairwise_plugins.views.tables import Table
from pairwise_plugins.views.wording import counted

KINDS = GENERAL_KINDS | {"anova": ANOVA_TABLE, "comparison": COMPARISON_TABLE}
_KEYS_OF_SOME_KINDS = {key for kind in KINDS.values() for key in (*kind.keys, *kind.optional_keys)}
_PUBLISHED_FIGURE = re.compile(r"-|[-+]?\d*\.?\d+")
_COLUMNS = [*METRICS, *(f"{metric}.{statistic}" for metric in METRICS for statistic in STATISTICS)]


def check_tables(experiment: Experiment) -> None:
    """Refuse a table or figure that could not be made, before anything trains."""
    for key, table in experiment.tables.items():
        where = f"tables.{key}"
        _check_keys(table, where)
        for column in [*table.metrics, *(table.published_metrics or ())]:
            check_choice(f"{where}: a metric", column, _COLUMNS)
        for corpus in table.corpora:
            check_choice(f"{where}: a corpus", corpus, experiment.corpora)
        for name, figures in table.published.items():
            _check_published(figures, f"{where}.published.{name}")
        full = resolved(experiment, key)
        for part in ("rows", "metrics", "corpora"):
            if not getattr(full, part):
                raise OptionError(f"{where}: {part} must list one or more")
        for row in full.rows:
            experiment.check_system(row, where)
        if check := KINDS[table.kind].check:
            check(experiment, full, where)
    for key, figure in experiment.figures.items():
        check_choice(f"figures.{key}: table", figure.table, experiment.tables)
        means = [column for column in experiment.tables[figure.table].metrics if column in METRICS]
        check_choice(f"figures.{key}: metric", figure.metric, means)
        decoders = dict.fromkeys(system.decoder for system in experiment.systems(figure.table))
        check_choice(f"figures.{key}: decoder", figure.decoder, decoders)


def _check_keys(table: TableConfig, where: str) -> None:
    check_choice(f"{where}: kind", table.kind, KINDS)
    kind, general = KINDS[table.kind], TableConfig.model_fields.keys() - _KEYS_OF_SOME_KINDS
    check_known(table.model_fields_set, {*general, *kind.keys, *kind.optional_keys}, where)
    for key in kind.keys:
        if key not in table.model_fields_set:
            raise OptionError(f"{where} needs the key {key!r}")


def _check_published(by_corpus: dict[str, str], where: str) -> None:
    for corpus, figures in by_corpus.items():
        if not all(_PUBLISHED_FIGURE.fullmatch(figure) for figure in figures.split()):
            raise OptionError(f"{where}: {corpus} must hold a number or - for each metric, not {figures!r}")


def resolved(experiment: Experiment, key: str) -> TableResult:
    """A table as a result file keeps it: its rows spelt out, and published figures under its own metrics."""
    table = experiment.tables[key]

    def by_column(figures: str) -> str:
        known = dict(zip(table.published_metrics or table.metrics, figures.split(), strict=False))
        return " ".join(known.get(column, "-") for column in table.metrics)

    published = {}
    for name, by_corpus in table.published.items():
        row = str(System.parse(name)) if System.parse(name).model in experiment.models else name
        published[row] = {corpus: by_column(figures) for corpus, figures in by_corpus.items()}
    kept = table.model_dump(exclude={"rows", "decoders", "published", "published_metrics"})
    rows = [str(system) for system in experiment.systems(key)]
    return TableResult(key=key, rows=rows, published=published, **kept)


def was_run(results: Results, table: TableResult, corpus: str) -> bool:
    """Whether any of a table's rows was tried on `corpus`."""
    return any(results.cell(row, corpus).status != NOT_RUN for row in table.rows)


def build_table(results: Results, table: TableResult, corpus: str, *, brief: bool = False) -> Table:
    """A table on one corpus. A `brief` one, for a page, names the rows that were not run in a note."""
    body = KINDS[table.kind].body(results, table, corpus)
    jobs = {key: found for key in body.rows if "/" in key and (found := results.jobs_of(key, corpus))}
    trained = {key: _training(results, found) for key, found in jobs.items()}
    if len(set(trained.values())) > 1:
        body.header.append("Training")
        for key, entries in body.rows.items():
            entries.append(trained.get(key, ""))
    firsts = list({found[0].model: found[0] for found in jobs.values()}.values())
    notes = [*body.notes, *(_inheritance(results, job) for job in firsts), *row_notes(results, firsts)]
    # Equal training is not equal input: BERSON reads only the start of a long sentence.
    cuts = [(results.models[job.model], job.truncated_sentences) for job in firsts]
    if listed := "; ".join(f"{count:,} by {label}" for label, count in cuts if count):
        notes.append(f"Test sentences read only in part: {listed}.")
    rows = list(body.rows.values())
    missing = [row for row in rows if NOT_RUN in row and all(isinstance(item, str) for item in row)]
    if brief and missing:
        rows = [row for row in rows if row not in missing]
        notes.append(f"Not run: {'; '.join(dict.fromkeys(str(row[0]) for row in missing))}.")
    notes.append(method_note(results, firsts))
    if not brief:
        notes += ["Brackets hold 95% intervals.", table.note]

    about, overridden = results.corpora[corpus], override_note(results, firsts)
    caption = f"{about.label}: not run."
    facts = {"corpus": corpus, "training": "", "test paragraphs": ""}
    if trained:
        training = next(iter(trained.values())) if len(set(trained.values())) == 1 else "see the last column"
        size = corpus_size(about.test_paragraphs or 0, about.test_documents)
        caption = f"{about.label}. Training: {training}. Test: {size}. {overridden}"
        facts |= {"training": training, "test paragraphs": str(about.test_paragraphs)}
    if table.published and about.published_sizes:
        caption += " Published: {:,} training and {:,} test paragraphs.".format(*about.published_sizes)
    facts["notes"] = f"{method_note(results, firsts)} {overridden}".strip()
    return Table(body.header, rows, table.title, caption, notes, facts=facts)


def _training(results: Results, jobs: list[JobResult]) -> str:
    job, seeds = jobs[0], counted(len(jobs), "seed")
    if job.source:
        given = "a saved model" if job.source == "model" else "orders from a file"
        return f"{given}, {seeds}" if len(jobs) > 1 else given
    text = f"{job.train_paragraphs:,} paragraphs"
    if job.train_on:
        text += f" of {' and '.join(results.corpora[key].label for key in job.train_on)}"
    if job.steps:
        text += f", {job.steps:,} steps"
    if job.inherited:
        text += f" after {sum(run.steps for run in job.inherited):,} inherited"
    return f"{text}, {seeds}"


def _inheritance(results: Results, job: JobResult) -> str:
    label = results.models[job.model]
    frozen = ", kept frozen" if job.options.get("freeze_encoder") else ""
    if job.inherited:
        run = job.inherited[-1]
        origin = f"{results.models[str(run.model)]} ({run.train_paragraphs:,} paragraphs)"
        return f"{label} starts from the trained encoder of {origin}{frozen}."
    if job.options.get("init") or job.options.get("init_encoder"):
        return f"{label} starts from a saved model{frozen}, whose training is not counted."
    return f"{label} has a frozen backbone." if frozen else ""
