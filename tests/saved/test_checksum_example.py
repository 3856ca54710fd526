"""Format version 3: `lapata-v1/katz`, saved again with a calibration. It is never edited."""

import shutil
from pathlib import Path

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.errors import CheckpointError

HERE = Path(__file__).parent


def test_a_checkpoint_with_a_checksum(tmp_path):
    folder = shutil.copytree(HERE / "checksum-v3", tmp_path / "model")
    new, old = (Orderer.from_pretrained(path) for path in (folder, HERE / "lapata-v1" / "katz"))
    texts = list(read_paragraphs(HERE / "lapata-v1" / "corpus.conllu"))
    assert texts and [new.order(text).indices for text in texts] == [
        old.order(text).indices for text in texts
    ]
    assert new.calibration.temperatures == (1.5, 0.5)
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"?")
    with pytest.raises(CheckpointError, match="checksum"):
        Orderer.from_pretrained(folder)
