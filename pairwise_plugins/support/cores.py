"""How many threads this process should use."""

import math
import os
import sys
from functools import cache

from pairwise_plugins.support.control_groups import group_numbers


def thread_count() -> int:
    """torch's setting, else `OMP_NUM_THREADS`, else this process's cores; and at most its CPU quota."""
    if get_num_threads := getattr(sys.modules.get("torch"), "get_num_threads", None):
        count = int(get_num_threads())
    elif (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        count = int(chosen)
    else:
        count = _core_count()
    return min(count, cpu_quota() or count)


def keep_libraries_within_quota() -> None:
    """Set `OMP_NUM_THREADS`, unless it is set. Otherwise torch starts a thread for every core."""
    if (quota := cpu_quota()) and quota < _core_count():
        os.environ.setdefault("OMP_NUM_THREADS", str(quota))


@cache
def cpu_quota() -> int | None:
    """The cores' worth of time that Linux allows this process, as `docker run --cpus` sets it; rounded up."""
    quotas = group_numbers("cpu", v1=["cpu.cfs_quota_us", "cpu.cfs_period_us"], v2=["cpu.max"])
    return min((math.ceil(allowed / period) for allowed, period in quotas if allowed > 0), default=None)


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
