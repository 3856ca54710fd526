"""Whether this process may spend memory to save time."""

import psutil

from pairwise_plugins.support.control_groups import group_numbers


def has_spare_memory(size: int) -> bool:
    """Whether `size` more bytes would leave free half of the machine's memory, and half of a container's."""
    machine = psutil.virtual_memory()
    groups = group_numbers(
        "memory", v1=["memory.usage_in_bytes", "memory.limit_in_bytes"], v2=["memory.current", "memory.max"]
    )
    uses = [(machine.total - machine.available, machine.total), *groups]
    return all(used + size <= limit / 2 for used, limit in uses)
