"""The default model's graph, and ordering with it."""

import os
import random
import subprocess
import sys

import numpy as np
import onnx
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.format import ONNX_FOLDER
from pairwise_plugins.onnx_backend.convert.form import sample_paragraphs
from pairwise_plugins.onnx_backend.format import read_settings, source_hash

EVERY_JOB = """
import sys
from pairwise_plugins import Orderer
from pairwise_plugins.cli import main

def refuse(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event

sys.addaudithook(refuse)
story = sys.argv[1]
for flags in ([], ["--top-k", "3", "--first", "2"], ["--insert", "It rained."], ["--report", "page.html"]):
    assert main(["order", story, *flags]) == 0
orderer, text = Orderer.from_pretrained(device="cpu"), ["He ate it.", "Tom baked a cake."]
assert orderer.order(text, confidence=True).calibrated and orderer.pair_probabilities(text)[1, 0] > 0.5
assert main(["score", story]) == 0
assert not {"torch", "transformers", "scipy", "onnx", "huggingface_hub"} & set(sys.modules)
assert main(["evaluate", story]) == 0
assert not {"torch", "transformers"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def form():
    return open_checkpoint("default").folder / ONNX_FOLDER


def test_every_job_runs_with_no_torch_no_backbone_and_no_network(root, tmp_path):
    empty = {name: str(tmp_path / "empty") for name in ("HF_HOME", "HF_HUB_CACHE", "PAIRWISE_CACHE")}
    command = [sys.executable, "-c", EVERY_JOB, root / "examples" / "story.txt"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | empty, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "") and not (tmp_path / "empty").exists()


def test_one_copy_of_the_weights_that_cannot_saturate_without_vnni(form):
    [loop] = (node for node in onnx.load(form / "model.onnx").graph.node if node.op_type == "Loop")
    constants = map(onnx.numpy_helper.to_array, loop.attribute[0].g.initializer)
    weights = [matrix.astype(int) for matrix in constants if matrix.dtype == np.int8]
    assert sum(matrix.size for matrix in weights) == 12 * 768**2
    for matrix in weights:
        # vpmaddubsw adds two neighbouring products of an unsigned and a signed byte in 16 bits.
        for part in (matrix.clip(min=0), matrix.clip(max=0)):
            assert 255 * np.abs(part[::2] + part[1::2]).max() < 2**15
    assert sum(path.stat().st_size for path in form.iterdir()) < 16e6


def test_an_answer_depends_on_neither_the_input_order_nor_batch_mates_nor_threads(monkeypatch):
    orderer, rng = Orderer.from_pretrained(backend="onnx"), random.Random(0)
    texts = [list(paragraph.sentences) for paragraph in sample_paragraphs()[:6]]
    alone = [orderer.order(text, confidence=True) for text in texts]
    for module in ("session", "runner"):
        monkeypatch.setattr(f"pairwise_plugins.onnx_backend.{module}.thread_count", lambda: 3)
    sharing = Orderer.from_pretrained(backend="onnx")  # its threads share a lone call
    assert [sharing.order(text, confidence=True).probability for text in texts] == [
        one.probability for one in alone
    ]
    shuffled = [rng.sample(text, len(text)) for text in texts]
    for one, other in zip(alone[::-1], orderer.order_many(shuffled[::-1], confidence=True), strict=True):
        assert (one.sentences, one.probability) == (other.sentences, other.probability)


def test_the_graph_was_made_from_the_shipped_weights(form):
    settings = read_settings(form)
    assert settings.quantized and settings.source == source_hash(open_checkpoint("default"))


@pytest.mark.hub
def test_the_graph_agrees_with_torch(root):
    texts = [
        path.read_text().splitlines()
        for path in map((root / "examples").joinpath, ["story.txt", "recipe.txt"])
    ]
    fast, exact = (Orderer.from_pretrained(backend=name) for name in ("onnx", "torch"))
    for text in texts:
        assert 0 < np.abs(fast.pair_probabilities(text) - exact.pair_probabilities(text)).mean() < 0.03
