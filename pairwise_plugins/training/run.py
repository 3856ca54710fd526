"""The entry to training: everything that can be refused without a model is refused here first."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairwise_plugins import registry
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.evaluation.report import checked_paragraphs
from pairwise_plugins.support.launch import check_not_sharded, current_launch
from pairwise_plugins.support.outputs import keeping_modes
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.corpora import Split, load_split
from pairwise_plugins.training.fitting import FittingHost, fit_and_save, fitting_host
from pairwise_plugins.training.folder import RUN_ENTRIES, check_run_folder, locked_run_folder
from pairwise_plugins.training.uploading import check_fitting_upload, check_neural_upload, upload


@dataclass(frozen=True)
class TrainingResult:
    """`output` holds the model of step `kept_step`, whose report is `validation` (None without such data).

    A host that fits itself takes no steps, so both counts are 0. `url` is the model's address on the hub,
    in the process that pushed it.
    """

    output: Path
    steps: int
    kept_step: int
    validation: dict[str, Any] | None
    url: str | None = None


def train(config: TrainingConfig, *, on_progress: Callable[[float], None] | None = None) -> TrainingResult:
    """Train a model into `config.output`, in one process or in each that `accelerate launch` started.

    Args:
        config: The run's options.
        on_progress: Called before each update with the share of the budget that is spent.

    Raises:
        InputError: A corpus cannot be used.
        CheckpointError: The output folder is in use or not empty, a model or state cannot be read, or the
            model could not be pushed to the hub, which is checked before it trains.
        TrainingError: The loss is not finite, the device ran out of memory, or the upload failed.

    Example:
        >>> stories = [["Tom baked a cake.", "He ate it."]]
        >>> train(TrainingConfig(train=stories, output="runs/mine", lora_rank=4, max_steps=1)).steps
        1
    """
    check_not_sharded()
    check_run_folder(config)
    with keeping_modes(config.folder, RUN_ENTRIES if config.overwrite else ()):
        return _train(config, on_progress)


def _train(config: TrainingConfig, on_progress: Callable[[float], None] | None) -> TrainingResult:
    decoder = registry.create_decoder(config.decoder)
    host = fitting_host(config)
    training, validation = load_split(config, "train"), load_split(config, "validation")
    checked_paragraphs(validation.paragraphs, decoder)
    if host is not None and current_launch().processes == 1:
        with locked_run_folder(config):
            return _fit(host, config, training, validation, decoder)

    from pairwise_plugins.training.loop import Trainer
    from pairwise_plugins.training.processes import accelerated, in_main_process, locked_by_main_process

    with accelerated(config) as accelerator, locked_by_main_process(config, accelerator):
        if host is not None:
            result = TrainingResult(config.folder, 0, 0, None)
            if accelerator.is_main_process:
                result = _fit(host, config, training, validation, decoder)
            accelerator.wait_for_everyone()
            return result
        trainer = Trainer(config, accelerator, training, validation, decoder)
        in_main_process(accelerator, lambda: check_neural_upload(config, trainer.host))
        progress = trainer.run(on_progress)
        # The other processes do not wait for this, since it may take longer than they are allowed to.
        url = upload(config) if accelerator.is_main_process else None
    return TrainingResult(config.folder, progress.step, progress.kept_step, progress.kept_report, url)


def _fit(
    host: FittingHost, config: TrainingConfig, training: Split, validation: Split, decoder: Decoder
) -> TrainingResult:
    check_fitting_upload(config)
    report = fit_and_save(host, config, training, validation, decoder)
    return TrainingResult(config.folder, 0, 0, report, upload(config))
