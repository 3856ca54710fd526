import json
from pathlib import Path

import pytest
from safetensors.torch import load_file

from pairwise_plugins.training import TrainingConfig, train


class Run:
    """A finished run's folder."""

    def __init__(self, folder, result=None):
        self.folder, self.result = Path(folder), result

    def weights(self, name="model.safetensors"):
        return {key: tensor.clone() for key, tensor in load_file(self.folder / name).items()}

    def trained_weights(self):
        """Less attention's key bias, which has no true gradient: Adam scales its noise up to full steps."""
        weights = self.weights()
        for name, tensor in weights.items():
            if name.endswith("in_proj_bias"):
                tensor.chunk(3)[1].zero_()
        return {name: tensor for name, tensor in weights.items() if not name.endswith("key.bias")}

    def events(self, kind):
        events = map(json.loads, (self.folder / "metrics.jsonl").read_text().splitlines())
        return [event for event in events if event["event"] == kind]

    def column(self, kind, name):
        return [event[name] for event in self.events(kind)]


@pytest.fixture
def open_run():
    return Run


@pytest.fixture
def run(tmp_path, tiny_bert, make_corpus):
    def start(name="run", **options):
        defaults = {
            "train": make_corpus(22),
            "learning_rate": 2e-3,
            "batch_size": 4,
            "log_every": 1,
            "cpu": True,
        }
        if "init_encoder" not in options and ("init" not in options or "encoder" in options):
            defaults["backbone"] = tiny_bert
        result = train(TrainingConfig(**{**defaults, "output": tmp_path / name, **options}))
        return Run(result.output, result)

    return start
