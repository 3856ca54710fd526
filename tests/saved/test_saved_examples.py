"""What earlier releases saved. The files beside this one are never edited or regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.data import read_paragraphs


@pytest.fixture
def version_1(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1"))
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize("name", ["run", "ensemble", "berson"])
def test_checkpoints(version_1, name):
    """A light `joint`, an ensemble with a member of each kind, and a BERSON."""
    result = Orderer.from_pretrained(name, device="cpu").order(version_1["sentences"])
    assert result.indices == version_1["models"][name]["indices"]
    np.testing.assert_allclose(
        result.pair_probabilities, version_1["models"][name]["pair_probabilities"], atol=1e-4
    )


def test_training_state(version_1, cli):
    flags = "--train corpus.jsonl --output run --backbone backbone --encoder-option rank=2"
    flags += " --lora-rank 1 --light"
    flags += " --learning-rate 0.02 --schedule constant --batch-size 2 --max-steps 6 --resume --cpu"
    code, _, err = cli("train", *flags.split())
    assert code == 0, err
    assert "from step 4" in err
    found = Orderer.from_pretrained("run").pair_probabilities(version_1["sentences"])
    np.testing.assert_allclose(found, version_1["run_after_6_steps"], atol=2e-3)


def test_predictions(version_1):
    pairs = list(zip(read_paragraphs("predictions.jsonl"), read_paragraphs("corpus.jsonl"), strict=True))
    assert len(pairs) == 3
    for predicted, gold in pairs:
        assert predicted.annotations["format_version"] == 1
        assert predicted.sentences == tuple(
            gold.sentences[index] for index in predicted.annotations["indices"]
        )
