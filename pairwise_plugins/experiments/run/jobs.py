"""The first stage: train each model once and keep its scores. Any number of workers may share a folder."""

import gc
import logging
import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from filelock import Timeout

from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError, PairwiseError, first_line, is_out_of_memory
from pairwise_plugins.evaluation.outside.marking import count_faults
from pairwise_plugins.evaluation.outside.reports import mark_file
from pairwise_plugins.evaluation.overlap import overlap
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.experiments.run.countdown import Countdown
from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.experiments.run.plan import Job, Source
from pairwise_plugins.experiments.run.process_group import ProcessGroup
from pairwise_plugins.experiments.run.records import FailureRecord, Inherited, JobRecord, TrainingRecord
from pairwise_plugins.experiments.run.scores import Arrays, marked_orders, save_arrays, score_paragraphs
from pairwise_plugins.onnx_backend.model import OnnxModel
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
    """What all jobs of one command share. A job that has failed since `started` is not tried again.

    `total` is the number of its jobs, with those that are done.
    """

    output: str
    command: str
    started: float
    score_batch_size: int
    discard_weights: bool
    workers: int
    total: int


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
        self._countdown = Countdown(waiting, self._settings.total, self._folder, self._settings.workers)
        # Jobs that others hold are asked for again only after the rest, in case their holder has died.
        while waiting := [job for job in waiting if not self._take(job, job.training_key in shared)]:
            time.sleep(_SECONDS_BETWEEN_CLAIMS)

    def _take(self, job: Job, is_shared: bool) -> bool:
        with ExitStack() as held:
            state = self._group.broadcast(self._claim(job, held) if self._group.is_main else "")
            if state == "claimed":
                self._attempt(job, is_shared)
        if state != "taken":
            self._countdown.drop(job)
        return state != "taken"

    def _claim(self, job: Job, held: ExitStack) -> str:
        try:
            held.enter_context(self._folder.lock(job.training_key).acquire(blocking=False))
        except Timeout:
            return "taken"
        failure = self._folder.failure(job.key)
        has_failed = failure.exists() and FailureRecord.read(failure).time >= self._settings.started
        return "settled" if has_failed or self._folder.is_scored(job.key) else "claimed"

    def _attempt(self, job: Job, is_shared: bool) -> None:
        try:
            training = None if job.source else self._trained(job)
            if self._group.is_main:
                self._score(job, training)
                if self._settings.discard_weights and not is_shared:
                    discard_model(self._folder, job)
        except Exception as error:  # a plugin may raise anything, and the other jobs must go on
            cause = first_line(error)
            cause = cause if isinstance(error, PairwiseError) else f"{type(error).__name__}: {cause}"
            logger.warning("%s failed: %s", self._countdown.name(job), cause)
            FailureRecord(error=cause, time=time.time()).write(self._folder.failure(job.key))
            if self._group.size > 1 and (is_out_of_memory(cause) or not isinstance(error, PairwiseError)):
                raise  # the other processes may not have failed, and would wait for this one for ever
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            gc.collect()
            torch.cuda.empty_cache()  # other workers may share this GPU

    def _trained(self, job: Job) -> TrainingRecord:
        """Train unless that is done, and give the run's record. The caller holds the job's lock."""
        group, folder = self._group, self._folder.model(job.training_key)
        record = self._folder.training_record(job.training_key)
        if done := group.broadcast(
            TrainingRecord.read(record) if group.is_main and record.exists() else None
        ):
            return done
        options, inherited = dict(job.options), []
        if job.parent is not None:
            with self._folder.lock(job.parent.training_key) if group.is_main else nullcontext():
                earlier = self._trained(job.parent)
            options["init_encoder"] = self._folder.model(job.parent.training_key)
            own = Inherited(
                train_paragraphs=earlier.train_paragraphs, steps=earlier.steps, seconds=earlier.seconds
            )
            inherited = [*earlier.inherited, own]
        resuming = (folder / STATE_FILE).exists()
        if group.is_main:
            logger.info("%s: %s", self._countdown.name(job), "resuming" if resuming else "training")
            if not resuming:
                shutil.rmtree(folder, ignore_errors=True)
        resuming, started = group.broadcast(resuming), time.monotonic()
        if options.get("trackers"):
            options.setdefault("run_name", str(job))
        on_progress = partial(self._countdown.advance, job) if group.is_main else None
        result = train(TrainingConfig(**options, output=folder, resume=resuming), on_progress=on_progress)
        self._countdown.finish(job)
        sources = [backbone["source"] for backbone in open_checkpoint(folder).backbones]
        metric = options.get("metric", "tau")
        training = TrainingRecord(
            train_paragraphs=job.train_paragraphs or 0,
            steps=result.steps,
            kept_step=result.kept_step,
            seconds=round(time.monotonic() - started, 1),
            resumed=resuming,
            inherited=inherited,
            hardware=hardware(_device(job, uses_torch=result.steps > 0)),
            processes=group.size,
            workers=self._settings.workers,
            backbones=[source for source in sources if not Path(source).is_absolute()],
            command=self._settings.command,
            is_verbatim=True,
            version=__version__,
            validation_score=result.validation[metric] if result.validation else None,
        )
        if group.is_main:
            training.write(record)
            logger.info("%s: trained in %.0f s", self._countdown.name(job), training.seconds)
        return group.broadcast(training)

    def _untrained(self, device: str) -> TrainingRecord:
        """What stands for a training record once a given model or file has been scored."""
        return TrainingRecord(
            train_paragraphs=0,
            steps=0,
            kept_step=0,
            seconds=0,
            resumed=False,
            inherited=[],
            hardware=hardware(device),
            processes=1,
            workers=self._settings.workers,
            backbones=[],
            command=self._settings.command,
            is_verbatim=True,
            version=__version__,
        )

    def _score(self, job: Job, training: TrainingRecord | None) -> None:
        started, device = time.monotonic(), "cpu"
        use = invalid = None
        read = load_corpus(job.test.path, split="test", **job.test.reading)
        if job.source and job.source.kind == "orders":
            arrays, invalid = _marked(job.source, read, is_part=job.test.reading["limit"] is not None)
        else:
            arrays, use, device = self._ordered(job, read)
        save_arrays(self._folder.scores(job.key), arrays)
        record = JobRecord(
            **dict(training or self._untrained(device)),
            score_seconds=round(time.monotonic() - started, 1),
            truncated_sentences=int(arrays["truncated"].sum()),
            overlap=use,
            invalid=invalid,
        )
        record.write(self._folder.job_record(job.key))
        self._folder.failure(job.key).unlink(missing_ok=True)
        name, left = self._countdown.name(job), self._countdown.time_left()
        logger.info("%s: scored in %.0f s%s", name, record.score_seconds, left)

    def _ordered(self, job: Job, read: list[Paragraph]) -> tuple[Arrays, str | None, str]:
        """The model's answers, how it has met the test set if it has, and the device that it ran on."""
        model = job.source.name if job.source else self._folder.model(job.training_key)
        orderer = Orderer.from_pretrained(model, device="cpu" if job.options.get("cpu") else None)
        searches = {key: create_decoder(one.name, **one.options) for key, one in job.searches.items()}
        paragraphs = [paragraph for paragraph in read if len(paragraph)]
        arrays = score_paragraphs(orderer, paragraphs, searches, self._settings.score_batch_size)
        device = _device(job, uses_torch="torch" in sys.modules and not isinstance(orderer.scorer, OnnxModel))
        history = open_checkpoint(model, local_files_only=True).history
        found = overlap(history, read, job.test.path, **job.test.reading)
        if found is None:
            return arrays, None, device
        logger.warning("%s: the test set is not held out, since the model was %s", job, found)
        return arrays, found.extent(), device


def _marked(source: Source, read: list[Paragraph], *, is_part: bool) -> tuple[Arrays, dict[str, Any]]:
    """The orders in a file, and the counts of its invalid ones."""
    name, policy = source.name, source.on_invalid
    marks = mark_file({name: read}, name, policy, column=source.answer_column, is_part=is_part)
    if len(marks) > sum(len(paragraph) > 0 for paragraph in read):
        raise InputError(
            f"{name} has several answers to an item; put each run in a file, named with {{seed}}"
        )
    return marked_orders(marks, policy), count_faults([mark.fault for mark in marks], policy)


def discard_model(folder: OutputFolder, job: Job) -> None:
    """Delete a job's weights and training state."""
    folder.training_record(job.training_key).unlink(missing_ok=True)
    shutil.rmtree(folder.model(job.training_key), ignore_errors=True)


def _device(job: Job, *, uses_torch: bool) -> str:
    """Where a job has just run. A host that fits itself may have no torch."""
    if not uses_torch or job.options.get("cpu"):
        return "cpu"
    import torch

    if torch.cuda.is_initialized():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
