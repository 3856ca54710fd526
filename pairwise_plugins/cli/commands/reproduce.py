"""`pairwise reproduce`, and `pairwise results`, which makes one page of several runs."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.errors import OptionError, TrainingError
from pairwise_plugins.experiments import SCALES
from pairwise_plugins.support.outputs import check_inputs_kept
from pairwise_plugins.views.terminal import printable, show, table

if TYPE_CHECKING:
    from pairwise_plugins.experiments.config import Experiment
    from pairwise_plugins.experiments.run.folder import OutputFolder
    from pairwise_plugins.experiments.run.plan import Job

_REPORT = ("tables", "results.json", "results.md")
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
    parser.add_argument("--dry-run", action="store_true", help="list the jobs and stop")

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
    from pairwise_plugins.experiments.config import config_files
    from pairwise_plugins.experiments.report import build as report
    from pairwise_plugins.experiments.run import runner
    from pairwise_plugins.experiments.run.folder import OutputFolder
    from pairwise_plugins.experiments.run.plan import recorded_jobs
    from pairwise_plugins.experiments.run.process_group import ProcessGroup

    folder = OutputFolder(arguments.output)
    experiment = _experiment(arguments, folder)
    runner.check_experiment(experiment)
    selection = runner.Selection(*(getattr(arguments, name) for name in _SELECTIONS))
    if arguments.dry_run:
        _list_jobs(runner.preview(experiment, folder, arguments.data_dir, selection), folder)
        return
    selection.resolve(experiment)
    corpora = arguments.data_dir.glob("*/*.jsonl*") if arguments.data_dir else ()
    inputs = [*(config_files(arguments.config) if arguments.config else ()), *filter(Path.is_file, corpora)]
    sources = [job.source for job in recorded_jobs(experiment, folder) if job.source]
    inputs += [Path(source.name) for source in sources if source.kind == "orders"]
    check_inputs_kept(folder.root, _REPORT, inputs)
    unfinished = []
    if arguments.stage != "report":
        group = ProcessGroup(cpu=bool((experiment.training | experiment.overrides).get("cpu")))
        unfinished = runner.train_and_score(
            experiment,
            folder,
            arguments.data_dir,
            selection,
            group,
            command=shlex.join(["pairwise", *arguments.argv]),
            workers=arguments.workers,
            discard_weights=arguments.discard_weights,
        )
        if not group.is_main:
            return
    failures = [str(job) for job in unfinished]
    all_failed = failures and not any(folder.is_scored(job.key) for job in recorded_jobs(experiment, folder))
    # If every job failed, that is the error to show.
    if arguments.stage != "score" and not all_failed:
        results = report.collect_results(experiment, folder, selection.tables)
        report.write_report(results, folder)
        show(f"{printable(str(folder.page))} has the report, and tables/ beside it each table")
        failures = failures or results.failed_cells()
    if failures:
        raise TrainingError(f"these failed, and running again tries only them: {'; '.join(failures)}")


def _list_jobs(jobs: list["Job"], folder: "OutputFolder") -> None:
    first: dict[str, str] = {}
    rows = []
    for job in jobs:
        original = first.setdefault(job.key, job.model)
        state = "done" if folder.is_scored(job.key) else "to do"
        trained = "none" if job.source else job.train_paragraphs or "?"
        sizes = f"train {trained}, test {job.test.paragraphs or '?'}"
        rows.append([str(job), sizes, state if original == job.model else f"the same as {original}"])
    show(table(rows, "<<<"))
    pending = {job.key: job for job in jobs if not folder.is_scored(job.key)}
    needed = {
        one.training_key for job in pending.values() for one in (job, *job.ancestors()) if not one.source
    }
    untrained = sum(not folder.training_record(key).exists() for key in needed)
    show(f"jobs: {len(first)}, to do: {len(pending)}, models to train: {untrained}")


def run_results(arguments: argparse.Namespace) -> None:
    """Write the page."""
    from pairwise_plugins.experiments.report.page import write_page

    # Without a suffix, the folder would have the page's own name.
    write_page(
        arguments.files, arguments.output, split=bool(arguments.output.suffix), overwrite=arguments.overwrite
    )


def _experiment(arguments: argparse.Namespace, folder: "OutputFolder") -> "Experiment":
    from pairwise_plugins.experiments.config import checked_experiment, load_experiment

    recorded = folder.read_run()
    if source := arguments.scale or arguments.config:
        return load_experiment(source, dict(arguments.set))
    if recorded.experiment is None or arguments.set:
        raise OptionError("name the experiment with --scale or --config")
    return checked_experiment(recorded.experiment, str(folder.run_file), recorded.overridden)
