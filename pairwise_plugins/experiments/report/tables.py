"""Tables: checking their entries in a config, and building them from a result file with their sizes."""

import re

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.config import Experiment, Row, Spec
from pairwise_plugins.experiments.report.cells import NOT_RUN
from pairwise_plugins.experiments.report.comparison_table import COMPARISON_TABLE
from pairwise_plugins.experiments.report.lapata_tables import ANOVA_TABLE
from pairwise_plugins.experiments.report.notes import row_notes
from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.experiments.report.table_formats import Entry, Table
from pairwise_plugins.experiments.report.table_kinds import GENERAL_KINDS, STATISTICS
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.schema import check_entry

KINDS = GENERAL_KINDS | {"anova": ANOVA_TABLE, "comparison": COMPARISON_TABLE}
_KEYS: Spec = {
    **dict.fromkeys(("title", "kind", "note"), str),
    **dict.fromkeys(("rows", "decoders", "metrics", "published_metrics", "corpora"), list[str]),
    "published": dict,
}
_FIGURE_KEYS = dict.fromkeys(("title", "table", "metric", "decoder"), str)
_PUBLISHED_FIGURE = re.compile(r"-|[-+]?\d*\.?\d+")
_COLUMNS = [*METRICS, *(f"{metric}.{statistic}" for metric in METRICS for statistic in STATISTICS)]


def check_tables(experiment: Experiment) -> None:
    """Refuse a table or figure that could not be made, before anything trains."""
    for key, table in experiment.tables.items():
        where = f"tables.{key}"
        name = table.get("kind", "metrics")
        check_choice(f"{where}: kind", name, KINDS)
        kind = KINDS[name]
        check_entry(table, _KEYS | kind.keys | kind.optional_keys, where, tuple(kind.keys))
        for column in [*table.get("metrics", []), *table.get("published_metrics", [])]:
            check_choice(f"{where}: a metric", column, _COLUMNS)
        for corpus in table.get("corpora", []):
            check_choice(f"{where}: a corpus", corpus, experiment.corpora)
        for name, figures in table.get("published", {}).items():
            _check_published(figures, f"{where}.published.{name}")
        for part in ("rows", "metrics", "corpora"):
            if not resolved(experiment, key)[part]:
                raise OptionError(f"{where}: {part} must list one or more")
        for row in experiment.rows(key):
            experiment.check_row(str(row), where)
        if kind.check:
            kind.check(experiment, table, where)
    for key, figure in experiment.figures.items():
        check_entry(figure, _FIGURE_KEYS, f"figures.{key}", tuple(_FIGURE_KEYS))
        check_choice(f"figures.{key}: table", figure["table"], experiment.tables)
        table = resolved(experiment, figure["table"])
        means = [column for column in table["metrics"] if column in METRICS]
        check_choice(f"figures.{key}: metric", figure["metric"], means)
        decoders = dict.fromkeys(Row.parse(row).decoder for row in table["rows"])
        check_choice(f"figures.{key}: decoder", figure["decoder"], decoders)


def _check_published(by_corpus: Spec, where: str) -> None:
    check_entry(by_corpus, dict.fromkeys(by_corpus if isinstance(by_corpus, dict) else (), str), where)
    for corpus, figures in by_corpus.items():
        if not all(_PUBLISHED_FIGURE.fullmatch(figure) for figure in figures.split()):
            raise OptionError(f"{where}: {corpus} must hold a number or - for each metric, not {figures!r}")


def resolved(experiment: Experiment, key: str) -> Spec:
    """A table as a result file keeps it: with its defaults, and its rows spelt out."""
    defaults = {"title": key, "kind": "metrics", "metrics": ["accuracy", "tau", "pmr"]}
    table = {"key": key, **defaults, "corpora": list(experiment.corpora), **experiment.tables[key]}
    table["rows"] = [str(row) for row in experiment.rows(key)]
    given = table.pop("published_metrics", table["metrics"])

    def by_column(figures: str) -> str:
        known = dict(zip(given, figures.split(), strict=False))
        return " ".join(known.get(column, "-") for column in table["metrics"])

    published, table["published"] = table.get("published", {}), {}
    for name, by_corpus in published.items():
        row = str(Row.parse(name)) if Row.parse(name).model in experiment.models else name
        table["published"][row] = {corpus: by_column(figures) for corpus, figures in by_corpus.items()}
    table.pop("decoders", None)
    return table


def was_run(results: Results, table: Spec, corpus: str) -> bool:
    """Whether any of a table's rows was tried on `corpus`."""
    return any(results.cell(row, corpus).get("status") != NOT_RUN for row in table["rows"])


def build_table(results: Results, table: Spec, corpus: str, *, brief: bool = False) -> Table:
    """A table on one corpus. A `brief` one names the rows that were not run in a note."""
    body = KINDS[table["kind"]].body(results, table, corpus)
    jobs = {key: found for key in body.rows if "/" in key and (found := results.jobs_of(key, corpus))}
    trained = {key: _training(results, found) for key, found in jobs.items()}
    if len(set(trained.values())) > 1:
        body.header.append("Training")
        for key, entries in body.rows.items():
            entries.append(trained.get(key, ""))
    firsts = {found[0]["model"]: found[0] for found in jobs.values()}.values()
    body.notes += [note for job in firsts for note in _inheritance(results, job)]
    body.notes += row_notes(results, firsts)
    # Equal training is not equal input: BERSON reads only the start of a long sentence.
    cuts = [(results.models[job["model"]], job["truncated_sentences"]) for job in firsts]
    if listed := "; ".join(f"{count:,} by {label}" for label, count in cuts if count):
        body.notes.append(f"Test sentences read only in part: {listed}.")
    rows: list[list[Entry]] = list(body.rows.values())
    missing = [row for row in rows if NOT_RUN in row and all(isinstance(item, str) for item in row)]
    if brief and missing:
        rows = [row for row in rows if row not in missing]
        body.notes.append(f"Not run: {'; '.join(dict.fromkeys(str(row[0]) for row in missing))}.")

    about = results.corpora[corpus]
    caption = f"{about['label']}: not run."
    facts = {"corpus": corpus, "training": "", "test paragraphs": ""}
    if trained:
        training = next(iter(trained.values())) if len(set(trained.values())) == 1 else "see the last column"
        caption = f"{about['label']}. Training: {training}. Test: {about['test_paragraphs']:,} paragraphs."
        facts |= {"training": training, "test paragraphs": str(about["test_paragraphs"])}
    if table["published"] and about.get("published_sizes"):
        caption += " Published: {:,} training and {:,} test paragraphs.".format(*about["published_sizes"])
    return Table(caption, body.header, rows, body.notes, facts)


def _training(results: Results, jobs: list[Spec]) -> str:
    job = jobs[0]
    if "source" in job:
        given = "a saved model" if job["source"] == "model" else "orders from a file"
        return given + f", {len(jobs)} seeds" * (len(jobs) > 1)
    corpora = " and ".join(results.corpora[key]["label"] for key in job.get("train_on", []))
    parts = [f"{job['train_paragraphs']:,} paragraphs" + f" of {corpora}" * bool(corpora)]
    parts += [f"{job['steps']:,} steps"] if job["steps"] else []
    if job["inherited"]:
        parts[-1] += f" after {sum(run['steps'] for run in job['inherited']):,} inherited"
    return ", ".join([*parts, "1 seed" if len(jobs) == 1 else f"{len(jobs)} seeds"])


def _inheritance(results: Results, job: Spec) -> list[str]:
    label, options = results.models[job["model"]], job["options"]
    frozen = ", kept frozen" if options.get("freeze_encoder") else ""
    if job["inherited"]:
        run = job["inherited"][-1]
        origin = f"{results.models[run['model']]} ({run['train_paragraphs']:,} paragraphs)"
        return [f"{label} starts from the trained encoder of {origin}{frozen}."]
    if options.get("init") or options.get("init_encoder"):
        return [f"{label} starts from a saved model{frozen}, whose training is not counted."]
    return [f"{label} has a frozen backbone."] if frozen else []
