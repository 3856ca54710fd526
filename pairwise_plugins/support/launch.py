"""Whether a launcher, such as `accelerate launch` or `torchrun`, started this process among others."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pairwise_plugins.errors import OptionError

# By the end of the variable that `accelerate launch` sets for each.
_SHARDING = {
    "FSDP": "FSDP",
    "DEEPSPEED": "DeepSpeed",
    "MEGATRON_LM": "Megatron-LM",
    "PARALLELISM_CONFIG": "a parallelism config",
}


class Launch(NamedTuple):
    """This process's number, from 0, and how many were started."""

    rank: int
    processes: int


def current_launch() -> Launch:
    """What the environment says; a process that was started directly is number 0 of 1."""
    # Some schedulers set WORLD_SIZE for a whole job; only a launcher also numbers the processes of a machine.
    if "LOCAL_RANK" not in os.environ:
        return Launch(0, 1)
    return Launch(int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)))


@contextmanager
def without_stray_world_size() -> Iterator[None]:
    """Hide a WORLD_SIZE that comes with no rank. On a CPU, Accelerate would take it for a launch."""
    size = None if {"RANK", "LOCAL_RANK"} & os.environ.keys() else os.environ.pop("WORLD_SIZE", None)
    try:
        yield
    finally:
        if size is not None:
            os.environ.setdefault("WORLD_SIZE", size)


def check_not_sharded() -> None:
    """Refuse a launch that splits the model or optimiser, since the first process saves them whole."""
    for variable, name in _SHARDING.items():
        if os.environ.get(f"ACCELERATE_USE_{variable}", "").lower() == "true":
            raise OptionError(
                f"training with {name} is not supported; use accelerate launch --multi_gpu, with an "
                "Accelerate config that does not enable it"
            )
