from types import SimpleNamespace

import psutil
import pytest

from pairwise_plugins.support.memory import has_spare_memory

V1 = {"own": "4:memory:/box\n2:cpu,cpuacct:/box\n0::/\n", "memory/box/memory.usage_in_bytes": 50}


@pytest.mark.parametrize(
    ("files", "spare"),
    [
        ({}, 400),
        ({"own": "0::/\n", "memory.current": 50, "memory.max": ""}, 400),
        ({"own": "0::/\n", "memory.current": 50, "memory.max": "max\n"}, 400),
        ({"own": "0::/\n", "memory.current": 50, "memory.max": 300}, 100),
        ({"own": "0::/a/b\n", "a/memory.current": 80, "a/memory.max": 200}, 20),
        (V1 | {"memory/box/memory.limit_in_bytes": 300}, 100),
        (V1 | {"memory/box/memory.limit_in_bytes": 2**63 - 4096}, 400),
    ],
)
def test_half_of_the_machine_and_of_its_container_stays_free(control_files, monkeypatch, files, spare):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1000, available=900))
    control_files(files)
    assert has_spare_memory(spare)
    assert not has_spare_memory(spare + 1)
