"""The Accelerate loop, for every neural host."""

import json
import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from tqdm.auto import tqdm

from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.data.batches import TrainingExample, balanced_shards, plan_epoch, training_example
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import OptionError, TrainingError
from pairwise_plugins.evaluation.metrics import MAIN_METRICS
from pairwise_plugins.host import capabilities_of
from pairwise_plugins.hosts.neural import evaluating
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.files import visible_entries
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.contexts import check_contexts, log_contexts, wants_context
from pairwise_plugins.training.corpora import Split, history_entry
from pairwise_plugins.training.folder import (
    LOG_FILE,
    PENDING_LOG_FILE,
    STATE_FILE,
    drop_earlier_run,
    replacing_model,
)
from pairwise_plugins.training.model import build_host, build_optimizer, frozen_sources
from pairwise_plugins.training.schedule import Schedule
from pairwise_plugins.training.state import Progress, TrainingState
from pairwise_plugins.training.trackers import start_trackers
from pairwise_plugins.training.validation import validate

logger = logging.getLogger(__name__)
_SECONDS_BETWEEN_SAVES = 600

#: The global batches of one update.
Window = list[list[TrainingExample]]


class Trainer:
    """All processes follow one batch plan and see the same totals, so they save and stop together."""

    def __init__(
        self,
        config: TrainingConfig,
        accelerator: Accelerator,
        training: Split,
        validation: Split,
        decoder: Decoder,
    ) -> None:
        self.config, self.accelerator = config, accelerator
        self.training, self.validation = training, validation
        self.schedule = Schedule(config, len(training.paragraphs))
        # An earlier run stays whole until this one first saves.
        self._spares_earlier_run = config.overwrite and bool(visible_entries(config.folder))
        self.host = build_host(config, wants_context=wants_context(config, training)).to(accelerator.device)
        check_contexts(config, training, self.host.reads_context)
        if validation.paragraphs:
            has_pairs = capabilities_of(self.host).pair_probabilities
            decoder.check_model(has_pair_probabilities=has_pairs)
            if config.metric == "pair_accuracy" and not has_pairs:
                raise OptionError(
                    f"this model gives no pair probabilities, so choose another {spell('metric')}"
                )
        self.orderer = Orderer(self.host, decoder=decoder)
        self._earlier_history = self.host.history
        optimizer = build_optimizer(self.host, config)
        identity = config.recipe() | {
            "the training data": [corpus["hash"] for corpus in training.corpora],
            "the use of the corpora": [part.entry.settings() for part in training.parts + validation.parts],
            "the validation data": [corpus["hash"] for corpus in validation.corpora],
            "the hash of the frozen weights": frozen_sources(self.host, config),
        }
        if self.host.reads_context:
            identity["the contexts"] = [training.context_hash(), validation.context_hash()]
        self.state = TrainingState(self.host, optimizer, accelerator.scaler, identity)
        self._state_path = config.folder / STATE_FILE
        resuming = config.resume and self._state_path.exists()
        self.progress = self.state.load(self._state_path) if resuming else Progress()
        self.model, self.optimizer = accelerator.prepare(self.host, optimizer)

    def run(self, on_progress: Callable[[float], None] | None = None) -> Progress:
        """Train until the budget or the patience is spent, and leave the best model in the output folder."""
        config, progress = self.config, self.progress
        self._begin()
        started, saved_at = time.monotonic() - progress.seconds, progress.seconds
        windows = self.windows()
        window = next(windows)
        if self.is_finished() and progress.judged_step < progress.step:
            # Resumed with a budget that is already spent: the user wants the model as it stands.
            self._checkpoint(window[0][0], validating=True)
        with tqdm(
            total=self.schedule.total_steps,
            initial=progress.step,
            unit="step",
            disable=None if self.accelerator.is_main_process else True,
        ) as bar:
            while not self.is_finished():
                if on_progress is not None:
                    on_progress(self._spent())
                totals = self._backward(window)
                # Drawn now, while a GPU is still busy with the backward pass.
                upcoming = next(windows)
                self._update(totals, sum(map(len, window)), started)
                finished = self._spent() >= 1
                bar.update()
                if finished or progress.step % config.log_every == 0:
                    self._log_training(bar)
                validating = finished or progress.step % self.schedule.validate_every == 0
                if config.save_every:
                    saving = progress.step % config.save_every == 0
                else:
                    saving = progress.seconds - saved_at >= _SECONDS_BETWEEN_SAVES
                if validating or saving:
                    self._checkpoint(window[0][0], validating)
                    saved_at = progress.seconds
                window = upcoming
        self.accelerator.wait_for_everyone()
        if self._spent() < 1 and self.accelerator.is_main_process:
            logger.info(
                "stopped early at step %d: validation %s has not improved since step %d",
                *(progress.step, config.metric, progress.kept_step),
            )
        if progress.truncated_sentences and self.accelerator.is_main_process:
            logger.warning("in training, %s", Tally(progress.truncated_sentences).messages()[0])
        return progress

    def is_finished(self) -> bool:
        """It follows from the progress alone, which is saved, and is the same in every process."""
        progress = self.progress
        return self._spent() >= 1 or self.schedule.is_out_of_patience(
            progress.kept_step, progress.judged_step
        )

    def trial_step(self, window: Window) -> None:
        """One update for timing, which is neither logged nor saved."""
        self._update(self._backward(window), sum(map(len, window)), time.monotonic())

    def _spent(self) -> float:
        return self.schedule.spent(self.progress.step, self.progress.seconds)

    def _begin(self) -> None:
        # Every process has looked at the folder before the first one changes it.
        self.accelerator.wait_for_everyone()
        if self.accelerator.is_main_process:
            if self._log_size() > self.progress.log_bytes:
                # A resumed run repeats the steps after its last save, so their lines are dropped.
                os.truncate(self._log_path, self.progress.log_bytes)
            for corpus in self.training.corpora + self.validation.corpora:
                logger.info(
                    "%(name)s: %(paragraphs)d paragraphs; %(left_out)d with too few sentences left out",
                    corpus,
                )
            log_contexts(self.training, self.host.reads_context)
            logger.info(
                "training on %s in %d process(es), from step %d",
                *(self.accelerator.device, self.accelerator.num_processes, self.progress.step),
            )
            if self.progress.step == 0:
                if not self._spares_earlier_run:
                    self.state.save(self._state_path, self.progress)
                corpora = {"train": self.training.corpora, "validation": self.validation.corpora}
                self._write_log(event="start", **corpora, options=self.config.recipe())
        if self.config.trackers:
            start_trackers(self.config, self.accelerator)

    def windows(self) -> Iterator[Window]:
        """The updates from the current step on, without end."""
        config = self.config
        epoch, done = divmod(self.progress.step, self.schedule.steps_per_epoch)
        while True:
            paragraphs = self.training.draw(epoch, config.seed)
            draw = {"max_sentences": config.max_sentences, "seed": config.seed, "epoch": epoch}
            batches = plan_epoch(paragraphs, batch_size=config.batch_size, bucket=config.bucket, **draw)
            for start in range(done * config.accumulation_steps, len(batches), config.accumulation_steps):
                yield [
                    [training_example(paragraphs[index], index=index, **draw) for index in batch]
                    for batch in batches[start : start + config.accumulation_steps]
                ]
            epoch, done = epoch + 1, 0

    def _backward(self, window: Window) -> torch.Tensor:
        """The gradient of the mean loss of the window's paragraphs, however they fall among the processes."""
        accelerator, progress = self.accelerator, self.progress
        rank, ranks = accelerator.process_index, accelerator.num_processes
        torch.manual_seed(
            int(np.random.SeedSequence([self.config.seed, progress.step, rank]).generate_state(1)[0])
        )
        count = sum(map(len, window))
        totals = torch.zeros(3, device=accelerator.device)  # loss, truncated sentences, seconds
        for batch, shard in zip(window, balanced_shards(window, ranks)[rank], strict=True):
            with nullcontext() if batch is window[-1] else accelerator.no_sync(self.model):
                # A process that a short batch leaves empty must still take part, so it runs with weight 0.
                weight = 1 if shard else 0
                losses, truncated = self.model(shard or batch[:1])
                loss = losses.sum() * weight
                # Accelerate divides by its own accumulation count, which a launcher may have set.
                accelerator.backward(loss * ranks * accelerator.gradient_accumulation_steps / count)
            totals[0] += loss.detach()
            totals[1] += truncated.sum() * weight
        return totals

    def _update(self, totals: torch.Tensor, count: int, started: float) -> None:
        """One step along that gradient, unless it or the loss in `totals` is not finite."""
        accelerator, progress = self.accelerator, self.progress
        norm = accelerator.clip_grad_norm_(self.model.parameters(), self.config.max_grad_norm or math.inf)
        if accelerator.is_main_process:  # one clock, so that all stop at the same step
            totals[2] = time.monotonic() - started
        loss_sum, truncated_sum, seconds = accelerator.reduce(totals, "sum").tolist()
        # In fp16 an overflowing gradient is routine: the scaler skips that step.
        if not math.isfinite(loss_sum) or (accelerator.scaler is None and not norm.isfinite()):
            raise self._diverged(progress.step + 1)
        factor = self.schedule.factor(progress.step, progress.seconds)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * factor
        self.optimizer.step()
        self.optimizer.zero_grad()
        self._rate = self.config.peak_rate * factor
        progress.step, progress.seconds = progress.step + 1, seconds
        progress.truncated_sentences += round(truncated_sum)
        progress.loss_sum += loss_sum
        progress.loss_count += count

    def _checkpoint(self, probe: TrainingExample, validating: bool) -> None:
        """Save the state, and the model if it is the best so far (without validation, the latest)."""
        progress = self.progress
        self._check_finite(probe)
        keep, is_first = not self.validation.paragraphs, progress.kept_step == 0
        if validating:
            progress.judged_step = progress.step
        if validating and self.validation.paragraphs:
            report = validate(self.orderer, self.validation.paragraphs, self.accelerator)
            self._log_validation(report)
            metric = self.config.metric
            keep = progress.kept_report is None or report[metric] > progress.kept_report[metric]
            if keep:
                progress.kept_report = report
        if keep:
            progress.kept_step = progress.step
        if self.accelerator.is_main_process:
            # The model goes first: if the state is then lost, the resumed run writes the same model again.
            if keep:
                self._save_model(is_first)
            if self._spares_earlier_run:
                drop_earlier_run(self.config.folder)
                self._spares_earlier_run = False
            progress.log_bytes = self._log_size()
            self.state.save(self._state_path, progress)

    def _check_finite(self, probe: TrainingExample) -> None:
        """A step's loss predates its update, so the new weights are tried before they are saved."""
        with evaluating(self.host):
            broken = ~self.host([probe]).losses.isfinite().all()
        if self.accelerator.reduce(broken.float(), "sum").item():
            raise self._diverged(self.progress.step)

    def _diverged(self, step: int) -> TrainingError:
        kept = self.progress.kept_step
        intact = (
            f"{self.config.folder} still holds the model of step {kept}" if kept else "no model was saved yet"
        )
        return TrainingError(
            f"the loss or its gradient is not finite at step {step}; {intact}. Try a lower rate"
        )

    def _save_model(self, is_first: bool) -> None:
        config, progress = self.config, self.progress
        options = {name: value for name, value in config.recipe().items() if value not in (None, [], {})}
        facts = {
            "options": options,
            "step": progress.step,
            "truncated_sentences": progress.truncated_sentences,
        }
        run = history_entry(config, self.training, self.validation, progress.kept_report, **facts)
        self.host.history = [*self._earlier_history, run]
        with replacing_model(config.folder) if is_first else nullcontext(config.folder) as folder:
            self.host.save(folder, light=config.light)

    def _log_training(self, bar: Any) -> None:
        progress = self.progress
        loss = progress.loss_sum / progress.loss_count
        progress.loss_sum, progress.loss_count = 0.0, 0
        bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
        if bar.disable and self.accelerator.is_main_process:
            total = f" of {self.schedule.total_steps}" if self.schedule.total_steps else ""
            left = tqdm.format_interval(progress.seconds * max(1 / self._spent() - 1, 0))
            logger.info("step %d%s: loss %.4f, %s left", progress.step, total, loss, left)
        truncated = progress.truncated_sentences
        self._record("train", loss=loss, learning_rate=self._rate, truncated_sentences=truncated)

    def _log_validation(self, report: dict[str, Any]) -> None:
        if self.accelerator.is_main_process:
            scores = ", ".join(
                f"{name} {report[name]:.4f}" for name in MAIN_METRICS if report[name] is not None
            )
            logger.info("step %d: validation %s", self.progress.step, scores)
            if report["truncated_sentences"]:
                logger.warning("in validation, %s", Tally(report["truncated_sentences"]).messages()[0])
        logged = (*MAIN_METRICS, "paragraphs", "truncated_sentences")
        self._record("validation", **{name: report[name] for name in logged})

    def _record(self, event: str, **values: Any) -> None:
        step = self.progress.step
        epoch = step / self.schedule.steps_per_epoch
        self._write_log(event=event, step=step, epoch=epoch, seconds=self.progress.seconds, **values)
        tracked = {f"{event}/{name}": value for name, value in values.items() if value is not None}
        self.accelerator.log(tracked, step)

    @property
    def _log_path(self) -> Path:
        return self.config.folder / (PENDING_LOG_FILE if self._spares_earlier_run else LOG_FILE)

    def _log_size(self) -> int:
        return self._log_path.stat().st_size if self._log_path.exists() else 0

    def _write_log(self, **line: Any) -> None:
        if self.accelerator.is_main_process:
            with self._log_path.open("a", encoding="utf-8") as log:
                log.write(json.dumps(line) + "\n")
