import runpy

import pytest

from pairwise_plugins import list_hosts
from pairwise_plugins.testing import HostContract


class TestPairwise(HostContract):
    name = "pairwise"


class TestCrf(HostContract):
    name = "crf"


class TestBerson(HostContract):
    name = "berson"


class TestAHostWithItsOwnDecode(HostContract):
    name = "ranker"

    @pytest.fixture(autouse=True)
    def registered(self, root, scratch_registry):
        runpy.run_path(root / "examples" / "own_model.py")


def test_every_built_in_host_is_under_contract():
    # tests/lapata has the first, which needs a parser, and test_systems.py the others.
    elsewhere = {"lapata", "pointer", "listwise", "gnn", "seq2seq", "random"}
    assert set(list_hosts()) == {TestPairwise.name, TestCrf.name, TestBerson.name, *elsewhere}
