"""ONNX Runtime's threads, and its running out of memory."""

import os
import subprocess
import sys
import threading

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from pairwise_plugins.onnx_backend import runner, session

AFTER_THE_MAIN_THREAD = """
import threading

def order():
    threading.main_thread().join()
    from pairwise_plugins import Orderer
    texts = [["He ate it.", "Tom baked a cake."]] * 3
    print([result.indices for result in Orderer.from_pretrained().order_many(texts)])

threading.Thread(target=order).start()
"""


def test_a_thread_can_load_and_order_after_the_main_one_has_returned():
    command, environment = (
        [sys.executable, "-c", AFTER_THE_MAIN_THREAD],
        os.environ | {"OMP_NUM_THREADS": "2"},
    )
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.stdout.strip(), result.stderr) == ("[[1, 0], [1, 0], [1, 0]]", "")


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.setattr(session, "thread_count", lambda: 3)


def test_threads_work_at_once_and_keep_the_order(three_threads):
    together = threading.Barrier(3, timeout=60)

    def negate(number):
        together.wait()
        return -number

    assert session.map_in_threads(negate, range(6)) == [0, -1, -2, -3, -4, -5]


def test_an_error_in_any_thread_reaches_the_caller(three_threads):
    with pytest.raises(ZeroDivisionError):
        session.map_in_threads(lambda number: 1 / number, [3, 2, 1, 0, 4])


def test_the_caller_does_the_work_if_no_thread_can_start(three_threads, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(session.Thread, "start", refuse)
    assert session.map_in_threads(abs, [-1, -2, -3]) == [1, 2, 3]


@pytest.fixture
def zeros():
    """A session that allocates as many floats as it is told to."""
    size = helper.make_tensor_value_info("size", TensorProto.INT64, [1])
    output = helper.make_tensor_value_info("zeros", TensorProto.FLOAT, ["size"])
    graph = helper.make_graph(
        [helper.make_node("ConstantOfShape", ["size"], ["zeros"])], "g", [size], [output]
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    return session.Session(model.SerializeToString())


def test_a_session_switches_off_the_events_of_a_runtime_that_was_imported_first(request, monkeypatch):
    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    request.getfixturevalue("zeros")
    assert calls == ["off"]


# More than an address space holds, so that the allocation fails at once on any machine.
TOO_MANY = {"size": np.array([2**56])}


def test_only_a_lack_of_memory_is_a_memory_error(zeros, capfd):
    with pytest.raises(MemoryError, match="ONNX Runtime ran out of memory"):
        zeros(TOO_MANY)
    with pytest.raises(Exception, match="INVALID_ARGUMENT") as caught:
        zeros({"size": np.array([2.0])})
    assert not isinstance(caught.value, MemoryError)
    assert zeros({"size": np.array([2])}).tolist() == [0, 0] and capfd.readouterr().err == ""


@pytest.mark.parametrize("stage", ["loading", "scoring"])
def test_a_command_that_runs_out_of_memory_ends_with_one_line(cli, root, zeros, monkeypatch, stage):
    if stage == "loading":
        run = zeros._session.run
        monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: run(None, TOO_MANY))
    else:
        monkeypatch.setattr(runner.GraphRunner, "map", lambda *_: zeros(TOO_MANY))
    code, _, errors = cli("order", root / "examples" / "story.txt")
    assert code == 1 and "out of memory" in errors and errors.count("\n") == 1
