"""Format version 2: the config that calibrating `v1/berson` wrote, and an answer. Neither is ever edited."""

import json
import shutil
from pathlib import Path

import pytest

from pairwise_plugins import Orderer

HERE = Path(__file__).parent


def test_a_calibrated_checkpoint(tmp_path):
    folder = shutil.copytree(HERE / "v1" / "berson", tmp_path / "model")
    shutil.copyfile(HERE / "calibrated-v2" / "config.json", folder / "config.json")
    sentences = json.loads((HERE / "v1" / "expected.json").read_text())["sentences"]
    expected = json.loads((HERE / "calibrated-v2" / "answer.jsonl").read_text())
    result = Orderer.from_pretrained(folder, device="cpu").order(sentences, confidence=True)
    assert result.calibrated and result.indices == expected["indices"]
    assert result.probability == pytest.approx(expected["probability"], rel=1e-4)
    assert result.sentence_confidence == pytest.approx(expected["sentence_confidence"], rel=1e-4)
