import os
import sys

import pytest

from pairwise_plugins.support import cores

V1 = "4:memory:/box\n2:cpu,cpuacct:/docker/box\n0::/\n"


@pytest.fixture
def machine(control_files, monkeypatch):
    """Makes a Linux of 64 cores, with these files of control groups."""
    monkeypatch.setattr(cores, "_core_count", lambda: 64)
    monkeypatch.setattr(cores, "cpu_quota", cores.cpu_quota.__wrapped__)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setitem(sys.modules, "torch", None)
    return control_files


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"own": "0::/\n", "cpu.max": ""}, 64),
        ({"own": "0::/\n", "cpu.max": "max 100000\n"}, 64),
        ({"own": "0::/\n", "cpu.max": "150000 100000\n"}, 2),
        ({"own": "0::/\n", "cpu.max": "10000 100000\n"}, 1),
        ({"own": "0::/a/b\n", "a/b/cpu.max": "800000 100000\n", "a/cpu.max": "300000 100000\n"}, 3),
        ({"own": V1, "cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "50000\n"}, 4),
        ({"own": V1, "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_the_quota_limits_the_threads(machine, files, expected):
    machine(files)
    assert cores.thread_count() == expected
    cores.keep_libraries_within_quota()
    assert os.environ.get("OMP_NUM_THREADS", "64") == str(expected)


def test_a_smaller_choice_is_kept(machine):
    machine({"own": "0::/\n", "cpu.max": "400000 100000\n"})
    os.environ["OMP_NUM_THREADS"] = "3"
    cores.keep_libraries_within_quota()
    assert cores.thread_count() == 3
