"""The limits that Linux sets on this process, as a container or a cluster's scheduler does."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def group_numbers(controller: str, *, v1: Sequence[str], v2: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The two numbers in these files of version 1 or 2, for each group of this process that has a limit."""
    try:
        memberships = [line.split(":", 2) for line in _OWN_CGROUPS.read_text(errors="replace").splitlines()]
    except OSError:
        return
    for _, controllers, group in memberships:
        if not controllers:
            root, names = _CGROUPS, v2
        elif controller in controllers.split(","):
            root, names = _CGROUPS / controller, v1
        else:
            continue
        # The limits of the groups above it hold too. A container may see its own group as the root.
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            try:
                first, second = map(
                    int, " ".join((root / folder / name).read_text() for name in names).split()
                )
            except (OSError, ValueError):  # no such file, an empty one, or "max"
                continue
            yield first, second
