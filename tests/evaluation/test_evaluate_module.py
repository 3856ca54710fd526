"""The metrics as a module of Hugging Face's `evaluate`."""

import socket
import sys

import numpy as np
import pytest

from pairwise_plugins import PairwiseError
from pairwise_plugins.evaluation import evaluate_orders, load_metric


@pytest.fixture
def metric(monkeypatch, tmp_path):
    pytest.importorskip("evaluate")
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("the metric used the network"))
    return load_metric(cache_dir=str(tmp_path))


@pytest.mark.parametrize(
    ("predictions", "references"),
    [
        ([[1, 0, 2], [0]], [[0, 1, 2], [0]]),
        (np.array([[1, 0, 2]]), np.array([[0, 1, 2]])),
        ([["b", "a", "é"]], [["a", "b", "é"]]),
        ([[], ["b", "a"]], [[], ["a", "b"]]),
        ([["01", "1"], ["b", "a"]], [["1", "01"], ["a", "b"]]),
    ],
    ids=["indices", "arrays", "sentences", "an empty first paragraph", "sentences that look like numbers"],
)
def test_it_gives_the_plain_functions_report(metric, predictions, references):
    report = metric.compute(predictions=predictions, references=references)
    assert report == evaluate_orders(predictions, references)


def test_it_gathers_batches_and_then_starts_afresh(metric):
    metric.add_batch(predictions=[[0, 1], [1, 0]], references=[[0, 1], [0, 1]])
    metric.add(prediction=["a", "b"], reference=["a", "b"])
    metric.add(predictions=[0, 1], references=[0, 1])
    assert metric.compute()["pmr"] == 3 / 4
    assert metric.compute(predictions=[[1, 0]], references=[[0, 1]])["pmr"] == 0


def test_it_refuses_unequal_batches(metric):
    with pytest.raises(PairwiseError, match="1 predictions for 2 references"):
        metric.compute(predictions=[[0]], references=[[0], [0]])


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "evaluate", None)
    with pytest.raises(PairwiseError, match="pip install evaluate"):
        load_metric()
