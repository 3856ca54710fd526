"""Setting up Accelerate, and refusing launches that would silently train wrongly."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState, PartialState
from accelerate.tracking import get_available_trackers
from accelerate.utils import broadcast_object_list, parse_flag_from_env

from pairwise_plugins.errors import CheckpointError, OptionError, TrainingError, first_line, is_out_of_memory
from pairwise_plugins.support.launch import current_launch, without_stray_world_size
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.folder import locked_run_folder

if torch.distributed.is_available():
    # Imported after the processes connect, it would keep their group in its default arguments. The group's
    # threads would then outlive `leave_process_group`, and could abort the program as Python exits.
    import torch.distributed.nn


@contextmanager
def accelerated(config: TrainingConfig) -> Iterator[Accelerator]:
    """An `Accelerator` on the best device there is."""
    owns_state = not PartialState._shared_state
    accelerator = None
    try:
        with without_stray_world_size():
            accelerator = _start(config)
        _check_launch(accelerator, config)
        yield accelerator
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise TrainingError(
            f"the device ran out of memory; lower {spell('batch_size')} (and raise "
            f"{spell('accumulation_steps')}), {spell('max_sentences')} or {spell('max_length')}"
        ) from error
    finally:
        if accelerator is not None and accelerator.is_main_process:
            for tracker in accelerator.trackers:
                tracker.finish()
        # Accelerate's settings are global, even half-made ones, and would bind the next run in this process.
        if owns_state and (accelerator is None or accelerator.num_processes == 1):
            AcceleratorState._reset_state(reset_partial_state=True)


def _start(config: TrainingConfig) -> Accelerator:
    installed = sorted(str(tracker) for tracker in get_available_trackers())
    for tracker in config.trackers:
        if tracker not in installed:
            found = ", ".join(installed) or "none"
            raise OptionError(f"the tracker {tracker!r} is unknown or not installed (installed: {found})")
    try:
        return Accelerator(
            cpu=config.cpu,
            mixed_precision=config.mixed_precision,
            log_with=config.trackers or None,
            project_dir=config.folder,
        )
    except ValueError as error:
        raise OptionError(f"Accelerate cannot start: {first_line(error)}") from error


@contextmanager
def locked_by_main_process(config: TrainingConfig, accelerator: Accelerator) -> Iterator[None]:
    """The first process locks the output folder for all. If it cannot, all of them raise its error."""
    with ExitStack() as held:
        in_main_process(accelerator, lambda: held.enter_context(locked_run_folder(config)))
        yield


def in_main_process(accelerator: Accelerator, action: Callable[[], object]) -> None:
    """The first process does `action` for all. If it is refused, all of them raise its error."""
    refusal: list[Exception | None] = [None]
    if accelerator.is_main_process:
        try:
            action()
        except (CheckpointError, OSError) as error:
            refusal = [error]
    if failure := broadcast_object_list(refusal)[0]:
        raise failure


def join_process_group(*, cpu: bool) -> PartialState:
    """Connect to the other processes of a launch. Here, `torch.distributed.nn` is already imported."""
    try:
        # `Accelerator` reads this variable itself, and `PartialState` does not.
        return PartialState(cpu=cpu or parse_flag_from_env("ACCELERATE_USE_CPU"))
    except (ValueError, RuntimeError) as error:
        raise OptionError(f"Accelerate cannot start: {first_line(error)}") from error


def group_without_timeout() -> Any:
    """A group of all processes for sending Python objects, in which one may keep the others waiting.

    The default group ends a process that has waited for ten minutes on a GPU, or thirty on a CPU.
    """
    return torch.distributed.new_group(backend="gloo", timeout=timedelta(days=365))


def leave_process_group() -> None:
    """End a launched program cleanly. `train` leaves the group open, so that a program can train again."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def _check_launch(accelerator: Accelerator, config: TrainingConfig) -> None:
    ranks, launched = accelerator.num_processes, current_launch().processes
    if launched > ranks:
        raise OptionError(
            f"{launched} processes started but Accelerate connected {ranks}, so each would train alone; "
            "without GPUs, set ACCELERATE_USE_CPU=true"
        )
    if ranks > config.batch_size:
        raise OptionError(
            f"{ranks} processes cannot share a batch of {config.batch_size}: the batch size is global, so "
            f"raise {spell('batch_size')} to at least {ranks} or launch fewer processes"
        )
    if accelerator.mixed_precision == "fp16" and accelerator.device.type == "cpu":
        raise OptionError("fp16 mixed precision needs a GPU; on a CPU use bf16, or none")
