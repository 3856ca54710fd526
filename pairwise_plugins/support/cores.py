"""How many threads this process should use."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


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
    try:
        memberships = [line.split(":", 2) for line in _OWN_CGROUPS.read_text(errors="replace").splitlines()]
    except OSError:
        return None
    quotas = []
    for _, controllers, group in memberships:
        if not controllers:  # version 2
            root, names = _CGROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, names = _CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # The limits of the groups above it hold too. A container may see its own group as the root.
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                allowed, period = map(
                    int, " ".join((root / folder / name).read_text() for name in names).split()
                )
                if allowed > 0:
                    quotas.append(math.ceil(allowed / period))
    return min(quotas, default=None)


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
