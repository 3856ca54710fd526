"""Format version 4: the config of `checksum-v3`, saved again with `unrelated`. It is never edited."""

import shutil
from pathlib import Path

from pairwise_plugins import Orderer
from pairwise_plugins.calibration import Calibration

HERE = Path(__file__).parent


def test_a_calibration_of_unrelated_sentences(tmp_path):
    folder = shutil.copytree(HERE / "checksum-v3", tmp_path / "model")
    assert Orderer.from_pretrained(folder).calibration.unrelated is None
    shutil.copyfile(HERE / "unrelated-v4" / "config.json", folder / "config.json")
    assert Orderer.from_pretrained(folder).calibration == Calibration((2, 3), (1.5, 0.5), [], (0.75, 1.25))
