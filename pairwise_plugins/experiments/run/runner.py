"""Running an experiment: which jobs are meant, and the first stage from start to end."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pairwise_plugins.errors import OptionError
from pairwise_plugins.experiments.config import Experiment
from pairwise_plugins.experiments.report.claims import check_claims
from pairwise_plugins.experiments.report.tables import check_tables
from pairwise_plugins.experiments.run import synthetic
from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.experiments.run.inputs import Inputs
from pairwise_plugins.experiments.run.jobs import JobSettings, Worker, discard_model
from pairwise_plugins.experiments.run.plan import Job, check_names, plan_jobs
from pairwise_plugins.experiments.run.process_group import ProcessGroup
from pairwise_plugins.experiments.run.workers import run_workers
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.spelling import spell


@dataclass(frozen=True)
class Selection:
    """Keys of the config. Where none is given, all are meant but the `optional` models."""

    tables: Sequence[str] = ()
    corpora: Sequence[str] = ()
    models: Sequence[str] = ()

    def resolve(self, experiment: Experiment) -> tuple[list[str], list[str]]:
        """The models and the corpora to run."""
        for section in ("tables", "corpora", "models"):
            for key in getattr(self, section):
                check_choice(f"each of {spell(section)}", key, getattr(experiment, section))
        tables = self.tables or experiment.tables
        in_tables = {one.model for table in tables for one in experiment.systems(table)} or experiment.models
        if self.models:
            models = [key for key in self.models if key in in_tables or not self.tables]
        else:
            models = [key for key, one in experiment.models.items() if key in in_tables and not one.optional]
        corpora = list(dict.fromkeys(self.corpora or experiment.corpora))
        if not any(experiment.runs_on(model, corpus) for model in models for corpus in corpora):
            message = f"{experiment.name} has no job for this choice of tables, corpora and models"
            if unnamed := [key for key in in_tables if experiment.models[key].optional and key not in models]:
                message += f"; to run {' or '.join(sorted(unnamed))}, name it in {spell('models')}"
            raise OptionError(message)
        return list(dict.fromkeys(models)), corpora


def check_experiment(experiment: Experiment) -> None:
    """Refuse now what would otherwise fail only in the report, after hours of training."""
    try:
        check_tables(experiment)
        check_claims(experiment)
        for decoder in experiment.decoders.values():
            create_decoder(decoder.name, **decoder.options)
    except OptionError as error:
        raise OptionError(f"{experiment.name}: {error}") from None


def preview(
    experiment: Experiment, folder: OutputFolder, data_dir: Path | None, selection: Selection
) -> list[Job]:
    """The jobs that a run would do. Nothing is written, and without `data_dir` no corpus is read."""
    inputs = Inputs(data_dir, folder, reads=data_dir is not None)
    jobs = plan_jobs(experiment, inputs, *selection.resolve(experiment))
    check_names(jobs)
    return jobs


def train_and_score(
    experiment: Experiment,
    folder: OutputFolder,
    data_dir: Path | None,
    selection: Selection,
    group: ProcessGroup,
    *,
    command: str,
    workers: int = 1,
    discard_weights: bool = False,
) -> list[Job]:
    """Do the selected jobs that are not done yet, and give those that are still not."""
    started = time.time()
    if workers > 1 and group.size > 1:
        raise OptionError(
            f"accelerate launch shares each job and {spell('workers')} shares out the jobs; choose one"
        )
    models, corpora = selection.resolve(experiment)
    preview(experiment, folder, None, selection)
    if experiment.synthetic:
        made = folder.root / "synthetic"
        # In any process but the first of a launch, transformers saves nothing.
        if group.is_main:
            folder.update_run(experiment, {})
            with folder.lock("synthetic"):
                synthetic.make_backbones(made)
                trained_on = [key for model in experiment.models.values() for key in model.train_on or ()]
                synthetic.make_corpora(made / "corpora", [] if data_dir else [*corpora, *trained_on])
        data_dir = data_dir or made / "corpora"
        group.broadcast(None)
    inputs = Inputs(data_dir, folder, reads=True)
    jobs = plan_jobs(experiment, inputs, models, corpora)
    folder.update_run(experiment, inputs.known)

    settings = JobSettings(
        output=str(folder.root.absolute()),
        command=command,
        started=started,
        score_batch_size=experiment.score_batch_size,
        discard_weights=discard_weights,
        workers=workers,
        total=len({job.key for job in jobs}),
    )
    if pending := group.broadcast([job for job in jobs if not folder.is_scored(job.key)]):
        if workers > 1:
            run_workers(pending, settings, folder)
        else:
            Worker(settings, group).work(pending)
    group.leave()
    unfinished = [job for job in jobs if not folder.is_scored(job.key)]
    if discard_weights and group.is_main:
        needed = {item.training_key for job in unfinished for item in (job, *job.ancestors())}
        for item in (item for job in jobs for item in (job, *job.ancestors())):
            if item.training_key not in needed:
                with folder.lock(item.training_key):
                    discard_model(folder, item)
    return unfinished
