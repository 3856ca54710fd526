"""Whether a launcher, such as `accelerate launch` or `torchrun`, started this process among others."""

import os
from typing import NamedTuple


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
