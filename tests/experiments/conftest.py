import gzip
import json
import os
import random
from pathlib import Path

import pytest

CONFIG = """
[training]
host = "toy"
[corpora.toy]
[models.good]
host_options.noise = 1.5
[models.bad]
host_options.noise = 4.0
[decoders]
gold = { name = "topological", numbering = "gold" }
[tables.main]
rows = ["*"]
decoders = ["auto", "beam-1", "topological", "gold"]
metrics = ["accuracy", "tau", "pmr", "pair_accuracy", "pair_accuracy.sd"]
[claims.better]
statement = "Good beats bad"
tests = [{ label = "good - bad", metric = "tau", differences = [["good", "bad"]] }]
"""


class Lab:
    """A corpus, a config and an output folder, and `pairwise reproduce` on them."""

    def __init__(self, folder, cli):
        self.folder, self.cli = folder, cli
        self.data, self.output, self.config = folder / "data", folder / "out", folder / "toy.toml"
        self.log = folder / "fits.log"
        self.log.touch()
        self.config.write_text(CONFIG)
        self.write_split("train", 10)
        self.write_split("test", 60)

    def write_split(self, split, count):
        rng = random.Random(split)
        paragraphs = [[f"{k} {rng.random()}" for k in range(rng.randint(1, 6))] for _ in range(count)]
        paragraphs[0] = ["0 twin", "1 other", "0 twin"]
        (self.data / "toy").mkdir(parents=True, exist_ok=True)
        with gzip.open(self.data / "toy" / f"{split}.jsonl.gz", "wt") as stream:
            stream.writelines(json.dumps({"sentences": sentences}) + "\n" for sentences in paragraphs)

    def add(self, text):
        self.config.write_text(self.config.read_text() + text + "\n")

    def run(self, *arguments, code=0):
        where = ["--config", self.config, "--data-dir", self.data, "--output", self.output]
        found, out, err = self.cli("reproduce", *where, *arguments)
        assert found == code, err
        return out + err

    def fits(self):
        return self.log.read_text().split()

    def results(self):
        from pairwise_plugins.experiments.report.results import Results

        return Results.read(self.output / "results.json")


@pytest.fixture
def lab(tmp_path, cli, monkeypatch, scratch_registry):
    # Announced by an entry point, so that worker processes find the host too.
    announcement = tmp_path / "site" / "toy-1.dist-info"
    announcement.mkdir(parents=True)
    (announcement / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
    (announcement / "entry_points.txt").write_text("[pairwise_plugins.hosts]\ntoy = toy_host:ToyHost\n")
    for folder in (announcement.parent, Path(__file__).parent):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("TOY_LOG", str(tmp_path / "fits.log"))
    return Lab(tmp_path, cli)
