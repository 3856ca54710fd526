"""An experiment from its config to its report, and the list of what that would do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairwise_plugins.errors import OptionError, TrainingError
from pairwise_plugins.experiments.config import Experiment, checked_experiment, config_files, load_experiment
from pairwise_plugins.experiments.report.build import collect_results, write_report
from pairwise_plugins.experiments.run import runner
from pairwise_plugins.experiments.run.estimates import Estimate, estimate_jobs
from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.experiments.run.plan import Job, recorded_jobs
from pairwise_plugins.experiments.run.process_group import ProcessGroup
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.launch import current_launch
from pairwise_plugins.support.options import check_choice, check_count
from pairwise_plugins.support.outputs import check_inputs_kept
from pairwise_plugins.support.spelling import spell

_REPORT_ENTRIES = ("tables", "results.json", "results.md")


@dataclass(frozen=True)
class Plan:
    """A run's `jobs`, the keys of those that are `done`, and the number of `models_to_train`."""

    jobs: list[Job]
    done: set[str]
    models_to_train: int


class ExperimentRun:
    """An experiment in its output folder. A run that is there already is resumed.

    Args:
        config: A TOML file or a shipped config, such as "smoke"; None for the one recorded in `output`.
        output: The folder for the models, the scores and the report.
        data_dir: Holds `CORPUS/SPLIT.jsonl.gz`.
        settings: Values for training options, such as "epochs", or for the config's dotted keys.
        tables, corpora, models: Run only these keys of the config.

    Example:
        >>> ExperimentRun("smoke", "runs/smoke").plan().done
        set()
    """

    def __init__(
        self,
        config: StrPath | None,
        output: StrPath,
        *,
        data_dir: StrPath | None = None,
        settings: Mapping[str, Any] | None = None,
        tables: Sequence[str] = (),
        corpora: Sequence[str] = (),
        models: Sequence[str] = (),
    ) -> None:
        self._config = str(config) if config else None
        self._folder = OutputFolder(Path(output).expanduser())
        self._data_dir = None if data_dir is None else Path(data_dir).expanduser()
        self._selection = runner.Selection(tables, corpora, models)
        self._experiment = self._load(settings)
        runner.check_experiment(self._experiment)

    def plan(self) -> Plan:
        """What `run` would do. Nothing is written."""
        folder = self._folder
        jobs = runner.preview(self._experiment, folder, self._data_dir, self._selection)
        done = {job.key for job in jobs if folder.is_scored(job.key)}
        pending = {job.key: job for job in jobs if job.key not in done}
        needed = {
            one.training_key for job in pending.values() for one in (job, *job.ancestors()) if not one.source
        }
        return Plan(jobs, done, sum(not folder.training_record(key).exists() for key in needed))

    def estimate(self) -> Iterator[Estimate]:
        """The seconds of `training` and `scoring` that each unfinished `job` needs on this machine.

        Each model is built, which downloads its backbone, and timed on a few steps and test paragraphs.
        Nothing is written to the output folder. A job that cannot be timed has a `reason` instead.

        Raises:
            OptionError: The corpora are not at hand, or this is one of several processes.
        """
        if self._experiment.synthetic:
            raise OptionError("only a real run makes this config's synthetic inputs")
        if self._data_dir is None:
            raise OptionError(f"timing needs the corpora; pass {spell('data_dir')}")
        if current_launch().processes > 1:
            raise OptionError("timing needs a process of its own, without accelerate launch")
        return estimate_jobs(self.plan().jobs, self._folder)

    def run(
        self,
        stage: str = "all",
        *,
        workers: int = 1,
        discard_weights: bool = False,
        command: str | None = None,
    ) -> Path | None:
        """Do the jobs that are not done yet, and write the report.

        Args:
            stage: "score" only trains and scores; "report" only decodes and reports, without data or weights.
            workers: Jobs at a time, spread over the GPUs.
            discard_weights: Delete each model once it is scored.
            command: What the report says was run; by default, this call.

        Returns:
            The report's page, or None if this process wrote none.

        Raises:
            TrainingError: Some jobs failed. The report covers the others.
        """
        check_choice("stage", stage, ("all", "score", "report"))
        check_count("workers", workers)
        experiment, folder = self._experiment, self._folder
        self._selection.resolve(experiment)
        check_inputs_kept(folder.root, _REPORT_ENTRIES, self._inputs())
        failures = []
        if stage != "report":
            group = ProcessGroup(cpu=bool((experiment.training | experiment.overrides).get("cpu")))
            unfinished = runner.train_and_score(
                experiment,
                folder,
                self._data_dir,
                self._selection,
                group,
                command=command or f"ExperimentRun({self._config!r}, ...).run({stage!r})",
                workers=workers,
                discard_weights=discard_weights,
            )
            if not group.is_main:
                return None
            failures = [str(job) for job in unfinished]
        page = None
        # If every job failed, that is the error to show.
        all_failed = failures and not any(
            folder.is_scored(job.key) for job in recorded_jobs(experiment, folder)
        )
        if stage != "score" and not all_failed:
            results = collect_results(experiment, folder, self._selection.tables)
            write_report(results, folder)
            page, failures = folder.page, failures or results.failed_cells()
        if failures:
            message = f"these failed, and running again tries only them: {'; '.join(failures)}"
            raise TrainingError(message if page is None else f"{page} has the report, but {message}")
        return page

    def _load(self, settings: Mapping[str, Any] | None) -> Experiment:
        recorded = self._folder.read_run()
        if self._config is not None:
            return load_experiment(self._config, settings)
        if recorded.experiment is None or settings:
            raise OptionError(f"name the experiment, such as {spell('config', 'smoke')}")
        return checked_experiment(recorded.experiment, str(self._folder.run_file), recorded.overridden)

    def _inputs(self) -> list[Path]:
        inputs = config_files(self._config) if self._config else []
        if self._data_dir is not None:
            inputs += filter(Path.is_file, self._data_dir.glob("*/*.jsonl*"))
        for job in recorded_jobs(self._experiment, self._folder):
            if job.source and job.source.kind == "orders":
                inputs.append(Path(job.source.name))
        return inputs
