"""An experiment's output folder. Files are named by the hash of what made them, so none can be stale."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from pairwise_plugins.checkpoints.format import check_format_version
from pairwise_plugins.errors import CheckpointError, first_line
from pairwise_plugins.support.files import atomic_text

FORMAT_VERSION = 1
_ENTRIES = ("models", "scores", "cells", "failures", "synthetic", "tables", "results.json", "results.md")


def digest(value: Any) -> str:
    """A short hash of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def read_record(path: Path) -> dict[str, Any]:
    """A JSON object that `write_record` wrote, less its version."""
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
    except (ValueError, RecursionError) as error:
        raise CheckpointError(f"{path} is damaged: {first_line(error)}") from error
    if not isinstance(record, dict) or "format_version" not in record:
        raise CheckpointError(f"{path} was not written by pairwise reproduce")
    check_format_version(record.pop("format_version"), FORMAT_VERSION, path)
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    """Write a versioned JSON object, with a line for each item of its lists so that it compares well."""
    parts = []
    for key, value in {"format_version": FORMAT_VERSION, **record}.items():
        text = _compact(value)
        if isinstance(value, list) and value:
            text = "[\n" + ",\n".join(map(_compact, value)) + "\n]"
        parts.append(f"{_compact(key)}:{text}")
    with atomic_text(path) as stream:
        stream.write("{\n" + ",\n".join(parts) + "\n}\n")


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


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

    def read_run(self) -> dict[str, Any]:
        """The content of `run.json`, which is empty in a new folder."""
        return read_record(self.run_file) if self.run_file.exists() else {"inputs": {}}

    def update_run(self, experiment: dict[str, Any], inputs: dict[str, Any]) -> None:
        """Claim the folder, or add to its record. Someone else's files are never replaced."""
        clashes = [name for name in _ENTRIES if (self.root / name).exists()]
        if clashes and not self.run_file.exists():
            raise CheckpointError(
                f"{self.root} is not the output of pairwise reproduce, which would write to its "
                f"{', '.join(clashes)}; name another folder"
            )
        with self.lock("run"):
            known = self.read_run()["inputs"]
            write_record(self.run_file, {"experiment": experiment, "inputs": known | inputs})
