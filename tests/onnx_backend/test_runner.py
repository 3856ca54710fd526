"""Which session a graph's calls get."""

import itertools
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.onnx_backend import runner, session

TEXT = ["third rain", "first birds", "second rain birds"]
FORKING = f"""
import os, shutil, signal, sys, warnings
from pairwise_plugins import Orderer
from pairwise_plugins.onnx_backend import runner

warnings.simplefilter("ignore")
model, case = sys.argv[1:]
runner.thread_count = lambda: 2
orderer = Orderer.from_pretrained(model)
expected = orderer.pair_probabilities({TEXT})
if case == "deleted":
    shutil.rmtree(model)
if case == "busy":  # as if another thread began a call just then
    [graph] = runner._runners
    stop = graph.stop_threads
    graph.stop_threads = lambda: stop() or graph._lock.acquire()
    os.register_at_fork(after_in_parent=graph._lock.release)
if os.fork():
    assert os.wait()[1] == 0
else:
    signal.alarm(30)
print((orderer.pair_probabilities({TEXT}) == expected).all())
"""


@pytest.fixture
def opened(monkeypatch):
    """The threads of each session that is opened, on four cores. Opening and calling each take a second."""
    found = []
    for module in (session, runner):
        monkeypatch.setattr(module, "thread_count", lambda: 4)
    monkeypatch.setattr(runner, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    monkeypatch.setattr(
        runner,
        "Session",
        lambda *given, **named: found.append(named["threads"]) or session.Session(*given, **named),
    )
    return found


@pytest.fixture
def model(root, tmp_path):
    return shutil.copytree(root / "tests" / "saved" / "onnx-v2", tmp_path / "model")


def test_the_session_follows_the_work_but_not_each_call(opened, model, monkeypatch):
    orderer = Orderer.from_pretrained(model)
    for count in (1, 8, 1, 8, 1):
        list(orderer.order_many([TEXT] * count))
    assert opened == [4]
    for count in (8, 8, 8, 8, 1, 1, 1):
        list(orderer.order_many([TEXT] * count))
    assert opened == [4, 1, 4]
    monkeypatch.setattr(runner, "thread_count", lambda: 2)
    orderer.order(TEXT)
    assert opened == [4, 1, 4, 2]


@pytest.mark.parametrize("replaced", [False, True])
def test_a_file_that_has_changed_is_not_opened_again(opened, model, root, replaced):
    orderer = Orderer.from_pretrained(model)
    expected = orderer.order(TEXT, confidence=True).probability
    shutil.rmtree(model)
    if replaced:
        shutil.copytree(root / "tests" / "saved" / "onnx-v1", model)
    for _ in range(4):
        assert {one.probability for one in orderer.order_many([TEXT] * 8, confidence=True)} == {expected}
    assert opened == [4]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.parametrize("case", ["idle", "deleted", "busy"])
def test_a_forked_process_orders_and_ends(model, case):
    command = [sys.executable, "-c", FORKING, model, case]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.stdout, result.stderr) == ("True\n" * 2, "")
