"""The first stage: train each model once and keep its scores. Any number of workers may share a folder."""

import gc
import logging
import re
import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from pairwise_plugins.checkpoints.locate import open_checkpoint
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError, PairwiseError, first_line, is_out_of_memory
from pairwise_plugins.evaluation.outside.marking import count_faults
from pairwise_plugins.evaluation.outside.reports import mark_file
from pairwise_plugins.evaluation.overlap import overlap
from pairwise_plugins.experiments.config import Spec
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.experiments.run.folder import OutputFolder, read_record, write_record
from pairwise_plugins.experiments.run.plan import Job
from pairwise_plugins.experiments.run.process_group import ProcessGroup
from pairwise_plugins.experiments.run.scores import Arrays, marked_orders, save_arrays, score_paragraphs
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.folder import STATE_FILE
from pairwise_plugins.version import __version__

logger = logging.getLogger(__name__)
_SECONDS_BETWEEN_CLAIMS = 0.5


@dataclass(frozen=True)
class JobSettings:
    """What all jobs of one command share. A job that has failed since `started` is not tried again."""

    output: str
    command: str
    started: float
    score_batch_size: int
    discard_weights: bool
    workers: int


class Worker:
    """Takes whichever jobs nobody else holds."""

    def __init__(self, settings: JobSettings, group: ProcessGroup) -> None:
        self._settings, self._group = settings, group
        self._folder = OutputFolder(Path(settings.output))

    def work(self, jobs: Sequence[Job]) -> None:
        """Return when every job is scored or has failed, here or in another worker."""
        parents = {parent.training_key for job in jobs for parent in job.ancestors()}
        # A model that other jobs need is kept until the stage ends.
        uses = Counter({job.key: job.training_key for job in jobs}.values())
        shared = parents | {key for key, count in uses.items() if count > 1}
        waiting = sorted(jobs, key=lambda job: (job.training_key not in parents, -job.cost))
        # Jobs that others hold are asked for again only after the rest, in case their holder has died.
        while waiting := [job for job in waiting if not self._take(job, job.training_key in shared)]:
            time.sleep(_SECONDS_BETWEEN_CLAIMS)

    def _take(self, job: Job, is_shared: bool) -> bool:
        with ExitStack() as held:
            state = self._group.broadcast(self._claim(job, held) if self._group.is_main else "")
            if state == "claimed":
                self._attempt(job, is_shared)
        return state != "taken"

    def _claim(self, job: Job, held: ExitStack) -> str:
        try:
            held.enter_context(self._folder.lock(job.training_key).acquire(blocking=False))
        except Timeout:
            return "taken"
        failure = self._folder.failure(job.key)
        has_failed = failure.exists() and read_record(failure)["time"] >= self._settings.started
        return "settled" if has_failed or self._folder.is_scored(job.key) else "claimed"

    def _attempt(self, job: Job, is_shared: bool) -> None:
        try:
            training = self._untrained() if job.source else self._trained(job)
            if self._group.is_main:
                self._score(job, training)
                if self._settings.discard_weights and not is_shared:
                    discard_model(self._folder, job)
        except Exception as error:  # a plugin may raise anything, and the other jobs must go on
            cause = first_line(error)
            cause = cause if isinstance(error, PairwiseError) else f"{type(error).__name__}: {cause}"
            logger.warning("%s failed: %s", job, cause)
            write_record(self._folder.failure(job.key), {"error": cause, "time": time.time()})
            if self._group.size > 1 and (is_out_of_memory(cause) or not isinstance(error, PairwiseError)):
                raise  # the other processes may not have failed, and would wait for this one for ever
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            gc.collect()
            torch.cuda.empty_cache()  # other workers may share this GPU

    def _trained(self, job: Job) -> Spec:
        """Train unless that is done, and give the run's record. The caller holds the job's lock."""
        group, folder = self._group, self._folder.model(job.training_key)
        record = self._folder.training_record(job.training_key)
        if done := group.broadcast(read_record(record) if group.is_main and record.exists() else None):
            return done
        options, inherited = dict(job.options), []
        if job.parent is not None:
            with self._folder.lock(job.parent.training_key) if group.is_main else nullcontext():
                earlier = self._trained(job.parent)
            options["init_encoder"] = self._folder.model(job.parent.training_key)
            own = {name: earlier[name] for name in ("train_paragraphs", "steps", "seconds")}
            inherited = [*earlier["inherited"], own]
        resuming = (folder / STATE_FILE).exists()
        if group.is_main:
            logger.info("%s: %s", job, "resuming" if resuming else "training")
            if not resuming:
                shutil.rmtree(folder, ignore_errors=True)
        resuming, started = group.broadcast(resuming), time.monotonic()
        result = train(TrainingConfig(**options, output=folder, resume=resuming))
        sources = [backbone["source"] for backbone in open_checkpoint(folder).backbones]
        training = {
            "train_paragraphs": job.train_paragraphs,
            "steps": result.steps,
            "kept_step": result.kept_step,
            "seconds": round(time.monotonic() - started, 1),
            "resumed": resuming,
            "inherited": inherited,
            "hardware": hardware(_device(job, uses_torch=result.steps > 0)),
            "processes": group.size,
            "workers": self._settings.workers,
            "backbones": [source for source in sources if not Path(source).is_absolute()],
            "command": self._settings.command,
            "version": __version__,
        }
        if result.validation is not None:
            training["validation_score"] = result.validation[options.get("metric", "tau")]
        if group.is_main:
            write_record(record, training)
            logger.info("%s: trained in %.0f s", job, training["seconds"])
        return group.broadcast(training)

    def _untrained(self) -> Spec:
        """What stands for a training record where a row's model or orders are given."""
        nothing = {"train_paragraphs": 0, "steps": 0, "kept_step": 0, "seconds": 0.0, "resumed": False}
        run = {"processes": 1, "workers": self._settings.workers, "command": self._settings.command}
        return {**nothing, "inherited": [], "backbones": [], **run, "version": __version__}

    def _score(self, job: Job, training: Spec) -> None:
        started, test = time.monotonic(), job.test
        read = load_corpus(test["path"], split="test", **test["reading"])
        arrays, facts = _marked(job, read) if "orders" in job.source else self._ordered(job, read)
        save_arrays(self._folder.scores(job.key), arrays)
        seconds = round(time.monotonic() - started, 1)
        facts |= {"score_seconds": seconds, "truncated_sentences": int(arrays["truncated"].sum())}
        if job.source:
            facts["hardware"] = hardware(
                _device(job, uses_torch="model" in job.source and "torch" in sys.modules)
            )
        write_record(self._folder.job_record(job.key), training | facts)
        self._folder.failure(job.key).unlink(missing_ok=True)
        logger.info("%s: scored in %.0f s", job, seconds)

    def _ordered(self, job: Job, read: list[Paragraph]) -> tuple[Arrays, Spec]:
        model = job.source.get("model") or self._folder.model(job.training_key)
        orderer = Orderer.from_pretrained(model, device="cpu" if job.options.get("cpu") else None)
        searches = {
            key: create_decoder(spec["name"], **spec["options"]) for key, spec in job.searches.items()
        }
        paragraphs = [paragraph for paragraph in read if len(paragraph)]
        arrays = score_paragraphs(orderer, paragraphs, searches, self._settings.score_batch_size)
        history = open_checkpoint(model, local_files_only=True).history
        if use := overlap(history, read, job.test["path"], **job.test["reading"]):
            logger.warning("%s: the test set is not held out, since the model was %s", job, use)
        # The record keeps no path, and a corpus's name in a history may be one.
        return arrays, {"overlap": use.partition(" (")[0]} if use else {}


def _marked(job: Job, read: list[Paragraph]) -> tuple[Arrays, Spec]:
    source, policy = job.source["orders"], job.source.get("on_invalid", "stop")
    column, is_part = job.source.get("answer_column"), job.test["reading"]["limit"] is not None
    try:
        marks = mark_file({source: read}, source, policy, column=column, is_part=is_part)
    except InputError as error:
        # Here the settings are a row's keys, not flags.
        cause = re.sub("pass --on-invalid.*", 'give the row on_invalid = "wrong" or "repair"', str(error))
        raise InputError(cause.replace("--answer-column", "answer_column")) from None
    if len(marks) > sum(len(paragraph) > 0 for paragraph in read):
        raise InputError(
            f"{source} has several answers to an item; put each run in a file, named with {{seed}}"
        )
    return marked_orders(marks, policy), {"invalid": count_faults([mark.fault for mark in marks], policy)}


def discard_model(folder: OutputFolder, job: Job) -> None:
    """Delete a job's weights and training state."""
    folder.training_record(job.training_key).unlink(missing_ok=True)
    shutil.rmtree(folder.model(job.training_key), ignore_errors=True)


def _device(job: Job, *, uses_torch: bool) -> str:
    """Where a job has just run. A host that fits itself may have no torch."""
    if not uses_torch or job.options.get("cpu"):
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_initialized() else "mps" if torch.backends.mps.is_available() else "cpu"
