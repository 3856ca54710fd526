"""An experiment's output folder. Files are named by the hash of what made them, so none can be stale."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.experiments.config import Experiment
from pairwise_plugins.experiments.run.records import InputRecord, RunRecord

_ENTRIES = ("models", "scores", "cells", "failures", "synthetic", "tables", "results.json", "results.md")


def digest(value: Any) -> str:
    """A short hash of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class OutputFolder:
    """Where everything goes. Only `run.json` and `scores/` are needed to report."""

    root: Path

    @property
    def run_file(self) -> Path:
        """The latest config that was run here, and the hashes of the data that any has read."""
        return self.root / "run.json"

    @property
    def results_file(self) -> Path:
        """Every figure of the report."""
        return self.root / "results.json"

    @property
    def page(self) -> Path:
        """The report, for reading."""
        return self.root / "results.md"

    def model(self, training_key: str) -> Path:
        """A training run's folder."""
        return self.root / "models" / training_key

    def training_record(self, training_key: str) -> Path:
        """Exists while a finished model does."""
        return self.root / "models" / f"{training_key}.json"

    def scores(self, key: str) -> Path:
        """A job's answers on the test set."""
        return self.root / "scores" / f"{key}.npz"

    def job_record(self, key: str) -> Path:
        """A job's sizes, times and hardware. It is written last."""
        return self.root / "scores" / f"{key}.json"

    def is_scored(self, key: str) -> bool:
        """Whether a job is done."""
        return self.job_record(key).exists() and self.scores(key).exists()

    def failure(self, key: str) -> Path:
        """Why a job's last attempt failed."""
        return self.root / "failures" / f"{key}.json"

    def cell(self, key: str) -> Path:
        """Each paragraph's metrics for one job and decoder: a cache."""
        return self.root / "cells" / f"{key}.npz"

    def lock(self, name: str) -> BaseFileLock:
        """A lock of the operating system, which ends with the process that holds it."""
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / name)

    def read_run(self) -> RunRecord:
        """The content of `run.json`, which is empty in a new folder."""
        return (
            RunRecord.read(self.run_file) if self.run_file.exists() else RunRecord(experiment=None, inputs={})
        )

    def update_run(self, experiment: Experiment, inputs: dict[str, InputRecord]) -> None:
        """Claim the folder, or add to its record. Someone else's files are never replaced."""
        clashes = [name for name in _ENTRIES if (self.root / name).exists()]
        if clashes and not self.run_file.exists():
            raise CheckpointError(
                f"{self.root} is not the output of pairwise reproduce, which would write to its "
                f"{', '.join(clashes)}; name another folder"
            )
        with self.lock("run"):
            inputs = self.read_run().inputs | inputs
            record = RunRecord(experiment=experiment.content, overridden=experiment.overridden, inputs=inputs)
            record.write(self.run_file)
