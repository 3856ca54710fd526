"""`pairwise reproduce`, and `pairwise results`, which makes one page of several runs."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.errors import OptionError
from pairwise_plugins.experiments import SCALES
from pairwise_plugins.views.terminal import printable, show, table
from pairwise_plugins.views.wording import counted

if TYPE_CHECKING:
    from pairwise_plugins.experiments.reproduce import ExperimentRun, Plan

_SELECTIONS = ("tables", "corpora", "models")


def add_parser(commands: shared.Commands) -> None:
    """Declare the commands."""
    summary = "train and evaluate a grid of models, and write its tables and figures"
    parser = shared.add_command(commands, "reproduce", run, summary)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--scale", choices=SCALES, help="Manku and Paul's experiments, at this size")
    source.add_argument("--config", metavar="FILE", help="a TOML file, or the name of a shipped config")
    parser.add_argument("--output", type=_path, required=True, metavar="DIR", help="a run here is resumed")
    parser.add_argument("--data-dir", type=_path, metavar="DIR", help="holds CORPUS/SPLIT.jsonl.gz")
    for name in _SELECTIONS:
        parser.add_argument(
            f"--{name}", nargs="+", action="extend", default=[], metavar="KEY", help=f"run only these {name}"
        )
    parser.add_argument(
        "--set",
        dest="settings",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override a training option, such as epochs=2, or a config key, such as seeds=[0,1]",
    )
    parser.add_argument(
        "--stage",
        choices=("all", "score", "report"),
        default="all",
        help="score: only train and score; report: only decode and report, without data or weights",
    )
    parser.add_argument(
        "--workers", type=shared.positive, default=1, metavar="N", help="jobs at a time, spread over the GPUs"
    )
    parser.add_argument("--discard-weights", action="store_true", help="delete each model once it is scored")
    parser.add_argument(
        "--dry-run", action="store_true", help="list the jobs, estimate their hours, and stop"
    )
    parser.add_argument(
        "--no-timing", dest="timing", action="store_false", help="in a dry run, load and time no model"
    )

    summary = "write a page of verdicts and headline tables from result files, and the rest in a folder"
    parser = shared.add_command(commands, "results", run_results, summary)
    parser.add_argument("files", type=_path, nargs="+", metavar="FILE", help="a run's results.json")
    parser.add_argument("--output", type=_path, required=True, metavar="PAGE", help="details go beside it")
    shared.add_overwrite_argument(parser)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _setting(text: str) -> tuple[str, Any]:
    key, value = shared.key_value(text)
    # The keys of models and corpora keep their dashes.
    return text.partition("=")[0] if "." in key else key, value


def run(arguments: argparse.Namespace) -> None:
    """Run the stages that were asked for."""
    from pairwise_plugins.experiments.reproduce import ExperimentRun

    experiment = ExperimentRun(
        arguments.scale or arguments.config,
        arguments.output,
        data_dir=arguments.data_dir,
        settings=dict(arguments.settings),
        tables=arguments.tables,
        corpora=arguments.corpora,
        models=arguments.models,
    )
    if arguments.dry_run:
        _show_plan(experiment.plan())
        if arguments.timing:
            _show_estimates(experiment)
        return
    page = experiment.run(
        arguments.stage,
        workers=arguments.workers,
        discard_weights=arguments.discard_weights,
        command=shlex.join(["pairwise", *arguments.argv]),
    )
    if page is not None:
        show(f"{printable(str(page))} has the report, and tables/ beside it each table")


def _show_plan(plan: "Plan") -> None:
    first: dict[str, str] = {}
    rows = []
    for job in plan.jobs:
        original = first.setdefault(job.key, job.model)
        state = "done" if job.key in plan.done else "to do"
        trained = "none" if job.source else job.train_paragraphs or "?"
        sizes = f"train {trained}, test {job.test.paragraphs or '?'}"
        rows.append([str(job), sizes, state if original == job.model else f"the same as {original}"])
    show(table(rows, "<<<"))
    show(f"jobs: {len(first)}, to do: {len(first) - len(plan.done)}, models to train: {plan.models_to_train}")


def _show_estimates(experiment: "ExperimentRun") -> None:
    try:
        estimates = experiment.estimate()
    except OptionError as error:
        show(f"no estimate of the time: {error}")
        return
    seconds, timed, untimed = 0.0, 0, 0
    for one in estimates:
        if one.reason is not None:
            untimed += 1
            show(printable(f"{one.job}: not timed: {one.reason}"))
            continue
        timed += 1
        seconds += one.training + one.scoring
        training, scoring = map(tqdm.format_interval, (one.training, one.scoring))
        show(printable(f"{one.job}: about {training} to train and {scoring} to score"))
    if timed:
        others = f", without the {counted(untimed, 'job')} not timed" if untimed else ""
        show(f"about {seconds / 3600:.2f} hours on this machine, one job at a time{others}")


def run_results(arguments: argparse.Namespace) -> None:
    """Write the page."""
    from pairwise_plugins.experiments.report.page import write_page

    # Without a suffix, the folder would have the page's own name.
    write_page(
        arguments.files, arguments.output, split=bool(arguments.output.suffix), overwrite=arguments.overwrite
    )
