"""The entry to training: everything that can be refused without a model is refused here first."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairwise_plugins import registry
from pairwise_plugins.evaluation.report import checked_paragraphs
from pairwise_plugins.support.launch import check_not_sharded, current_launch
from pairwise_plugins.support.outputs import keeping_modes
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.corpora import load_split
from pairwise_plugins.training.fitting import fit_and_save, fitting_host
from pairwise_plugins.training.folder import RUN_ENTRIES, check_run_folder, locked_run_folder


@dataclass(frozen=True)
class TrainingResult:
    """`output` holds the model of step `kept_step`, whose report is `validation` (None without such data).

    A host that fits itself takes no steps, so both counts are 0.
    """

    output: Path
    steps: int
    kept_step: int
    validation: dict[str, Any] | None


def train(config: TrainingConfig) -> TrainingResult:
    """Train a model into `config.output`, in one process or in each that `accelerate launch` started.

    Raises:
        InputError: A corpus cannot be used.
        CheckpointError: The output folder is in use or not empty, or a model or state cannot be read.
        TrainingError: The loss is not finite, or the device ran out of memory.

    Example:
        >>> stories = [["Tom baked a cake.", "He ate it."]]
        >>> train(TrainingConfig(train=stories, output="runs/mine", lora_rank=4, max_steps=1)).steps
        1
    """
    check_not_sharded()
    check_run_folder(config)
    with keeping_modes(config.folder, RUN_ENTRIES if config.overwrite else ()):
        return _train(config)


def _train(config: TrainingConfig) -> TrainingResult:
    decoder = registry.create_decoder(config.decoder)
    host = fitting_host(config)
    training, validation = load_split(config, "train"), load_split(config, "validation")
    checked_paragraphs(validation.paragraphs, decoder)
    if host is not None and current_launch().processes == 1:
        with locked_run_folder(config):
            report = fit_and_save(host, config, training, validation, decoder)
        return TrainingResult(config.folder, 0, 0, report)

    from pairwise_plugins.training.loop import Trainer
    from pairwise_plugins.training.processes import accelerated, locked_by_main_process

    with accelerated(config) as accelerator, locked_by_main_process(config, accelerator):
        if host is not None:
            is_main = accelerator.is_main_process
            report = fit_and_save(host, config, training, validation, decoder) if is_main else None
            accelerator.wait_for_everyone()
            return TrainingResult(config.folder, 0, 0, report)
        progress = Trainer(config, accelerator, training, validation, decoder).run()
    return TrainingResult(config.folder, progress.step, progress.kept_step, progress.kept_report)
