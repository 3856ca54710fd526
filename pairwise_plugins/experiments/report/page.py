"""The results page, made from result files alone. A section is a function in `_SECTIONS`."""

import html
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from pairwise_plugins.errors import InputError, PairwiseError
from pairwise_plugins.evaluation.significance import PAIRED_RESAMPLES
from pairwise_plugins.experiments.config import Spec
from pairwise_plugins.experiments.report.claims import HELD
from pairwise_plugins.experiments.report.figures import draw_figure
from pairwise_plugins.experiments.report.measure import NOT_RUN
from pairwise_plugins.experiments.report.results import Results, reading
from pairwise_plugins.experiments.report.table_formats import (
    Entry,
    Number,
    Table,
    markdown,
    markdown_code,
    markdown_text,
)
from pairwise_plugins.experiments.report.table_kinds import column_name, difference_entry
from pairwise_plugins.experiments.report.tables import build_table, was_run
from pairwise_plugins.support.files import atomic_text

logger = logging.getLogger(__name__)
_METHOD = (
    f"Each test is a paired bootstrap over test paragraphs ({PAIRED_RESAMPLES:,} resamples). A gain **held** "
    "if its 95% interval lies above zero, and **failed** if it lies below. A claim of equality held if the "
    "interval lies within its margin (for a claim of no gain, below the margin), and failed if it lies "
    "wholly beyond. Anything else **could not be told**. A claim with several tests held if all were run and "
    "held, and failed if one failed. There is no correction for the number of claims."
)
_SEEDS = (
    "The intervals cover the choice of test paragraphs, **not the variance of training**: a verdict is "
    "about these trained models, and with a single seed a small difference may reverse under another."
)


def write_page(sources: Sequence[Path], path: Path) -> None:
    """Write the page for these result files, and its figures beside it."""
    runs = [Results.read(source) for source in sources]
    if len({run.name for run in runs}) < len(runs):
        raise InputError("two result files have the same name; report one again with --set name=NAME")
    with reading(", ".join(map(str, sources))):
        # The run that judges the most claims leads, however a shell sorts the files.
        runs.sort(
            key=lambda run: (-len({claim["claim"] for claim in run.claims if claim["verdict"]}), run.name)
        )
        images = {}
        try:
            for figure in _figures_of(runs):
                name = figure_name(path, figure)
                draw_figure(runs, figure, path.with_name(name))
                images[figure["title"]] = name
        except PairwiseError as error:
            logger.warning("the page has no figures: %s", error)
        text = page_text(runs, images)
    with atomic_text(path) as stream:
        stream.write(text)


def figure_name(page: Path, figure: Spec) -> str:
    """The file of a figure, which stands beside its page."""
    return f"{page.stem}-figure-{figure['key']}.png"


def _figures_of(runs: Sequence[Results]) -> list[Spec]:
    return list({figure["key"]: figure for run in runs for figure in run.figures}.values())


def page_text(runs: Sequence[Results], images: dict[str, str]) -> str:
    """The page in Markdown, given each figure's file by its title."""
    parts = ["# Results", "<!-- Written by `pairwise results` from result files. Do not edit. -->"]
    parts += [*_overview(runs), *_verdicts(runs)]
    if images:
        parts += [
            "## Figures",
            *(f"![{markdown_text(title)}]({quote(name)})" for title, name in images.items()),
        ]
    for run in runs:
        parts.append(f"## The run {markdown_text(run.name)}")
        parts += [part for section in _SECTIONS for part in section(run)]
    return "\n\n".join(parts) + "\n"


def _overview(runs: Sequence[Results]) -> list[str]:
    parts = [
        "\n".join(f"- **{markdown_text(run.name)}**: {markdown_text(run.summary)}".strip() for run in runs)
    ]
    sizes = [
        (job["train_paragraphs"], run.corpora[job["corpus"]]["test_paragraphs"], published)
        for run in runs
        for job in run.jobs
        if (published := run.corpora[job["corpus"]].get("published_sizes"))
    ]
    units = "Tau runs from -1 to 1, and the other metrics are percentages. Brackets hold 95% intervals."
    if any([train, test] != published for train, test, published in sizes):
        units += " Our data differs from that of the published figures, so the two are not like for like."
    return [*parts, units]


def _verdicts(runs: Sequence[Results]) -> list[str]:
    statements = {claim["claim"]: claim["statement"] for run in runs for claim in run.claims}
    columns: dict[str, dict[str, str]] = {}
    for run in runs:
        for corpus, about in run.corpora.items():
            found = [claim for claim in run.claims if claim["corpus"] == corpus and claim["verdict"]]
            if found:
                columns[f"{run.name}, {about['label']}"] = {
                    claim["claim"]: _verdict(claim) for claim in found
                }
    if not columns:
        return ["## Verdicts", "The rows that the claims compare were not run."] if statements else []
    rows: list[list[Entry]] = [
        [statement, *(column.get(key, NOT_RUN) for column in columns.values())]
        for key, statement in statements.items()
    ]
    partial = any("(" in word for column in columns.values() for word in column.values())
    notes = ["(1 of 3) means that one of the claim's three comparisons was run."] if partial else []
    return ["## Verdicts", markdown(Table("", ["Claim", *columns], rows, notes)), _SEEDS, _METHOD]


def _verdict(claim: Spec) -> str:
    count = sum(len(test["differences"]) for test in claim["tests"])
    return str(
        claim["verdict"] + (f" ({count} of {claim['comparisons']})" if count < claim["comparisons"] else "")
    )


def _setup(run: Results) -> list[str]:
    hardware = ", ".join(dict.fromkeys(job["hardware"] for job in run.jobs))
    commands = dict.fromkeys(job["command"] for job in run.jobs)
    parts = [markdown_text(f"Trained and scored on {hardware}, by:"), "\n".join(map(markdown_code, commands))]
    if run.departures:
        parts += [
            "Departures from the papers:",
            "\n".join(f"- {markdown_text(text)}" for text in run.departures),
        ]
    return parts


def _tests(run: Results) -> list[str]:
    rows: list[list[Entry]] = []
    for corpus, about in run.corpora.items():
        for claim in (claim for claim in run.claims if claim["corpus"] == corpus):
            for test in claim["tests"]:
                count, metric = len(test["differences"]), test["metric"]
                margin = Number(metric, test.get("margin", 0))
                needed = {"level": f"within {margin} of 0", "no-gain": f"below {margin}"}
                rows.append(
                    [
                        about["label"],
                        test["label"] + (f" (mean of {count})" if count > 1 else ""),
                        column_name(metric),
                        difference_entry(metric, test),
                        needed.get(test.get("expect"), "above 0"),
                        test["verdict"] + _seed_warning(test),
                    ]
                )
    header = ["Corpus", "Test", "Metric", "Difference", "Claimed", "Verdict"]
    return ["### Paired tests", markdown(Table("", header, rows))] if rows else []


def _seed_warning(test: Spec) -> str:
    is_gain = test["verdict"] == HELD and test.get("expect", "gain") == "gain"
    return ", but not for every seed" if is_gain and min(test["by_seed"]) <= 0 else ""


def _tables(run: Results) -> list[str]:
    parts, missing = ["### Tables"], []
    for table in run.tables:
        corpora = [corpus for corpus in table["corpora"] if was_run(run, table, corpus)]
        if not corpora:
            missing.append(table["title"])
            continue
        others = [run.corpora[corpus]["label"] for corpus in table["corpora"] if corpus not in corpora]
        notes = [table.get("note", ""), f"Not run on {', '.join(others)}." if others else ""]
        blocks = [markdown(build_table(run, table, corpus, brief=True)) for corpus in corpora]
        parts.append(_folded(table["title"], [*blocks, markdown_text(" ".join(notes))]))
    return parts + ([markdown_text(f"Not run: {'; '.join(missing)}.")] if missing else [])


def _jobs(run: Results) -> list[str]:
    shared = {
        name: value
        for name, value in run.jobs[0]["options"].items()
        if all(job["options"].get(name) == value for job in run.jobs)
    }
    rows: list[list[Entry]] = [
        [
            run.models[job["model"]],
            run.corpora[job["corpus"]]["label"],
            *(f"{job[name]:,.0f}" for name in ("train_paragraphs", "steps")),
            f"{job['seconds']:,.0f}" + (" since resuming" if job["resumed"] else ""),
            f"{job['truncated_sentences']:,}",
            _options({name: value for name, value in job["options"].items() if name not in shared}),
        ]
        for job in run.jobs
    ]
    header = ["Model", "Corpus", "Paragraphs", "Steps", "Seconds", "Test sentences cut", "Own options"]
    workers = max(job["workers"] for job in run.jobs)
    notes = [f"Up to {workers} jobs ran at once, so the seconds are no benchmark."] if workers > 1 else []
    return [_folded("Training", [markdown(Table(f"Every job: {_options(shared)}.", header, rows, notes))])]


def _options(options: Spec) -> str:
    def text(value: object) -> str:
        if isinstance(value, dict):
            return f"({_options(value)})"
        return " + ".join(map(text, value)) if isinstance(value, list) else str(value)

    return ", ".join(f"{name.replace('_', ' ')} {text(value)}" for name, value in options.items())


def _folded(title: str, blocks: Sequence[str]) -> str:
    summary = f"<details><summary>{html.escape(' '.join(title.split()), quote=False)}</summary>"
    return "\n\n".join([summary, *filter(None, blocks), "</details>"])


#: Each gives the paragraphs of Markdown that it adds for one run.
_SECTIONS: tuple[Callable[[Results], list[str]], ...] = (_setup, _tests, _tables, _jobs)
