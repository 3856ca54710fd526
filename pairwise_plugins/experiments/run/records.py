"""The JSON files of an output folder."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pairwise_plugins.checkpoints.format import check_format_version
from pairwise_plugins.errors import CheckpointError, first_line
from pairwise_plugins.experiments.entries import Options
from pairwise_plugins.support.files import atomic_text
from pairwise_plugins.support.schema import describe_error

FORMAT_VERSION = 2


class Record(BaseModel):
    """A file's content, or a part of it. A field that has its default is not written."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read what `write` wrote, in this release or an earlier one."""
        try:
            content = json.loads(path.read_text(encoding="utf-8"))
        except (ValueError, RecursionError) as error:
            raise CheckpointError(f"{path} is damaged: {first_line(error)}") from error
        if not isinstance(content, dict) or "format_version" not in content:
            raise CheckpointError(f"{path} was not written by pairwise reproduce")
        check_format_version(content.pop("format_version"), FORMAT_VERSION, path)
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise CheckpointError(describe_error(error, str(path))) from None

    def write(self, path: Path) -> None:
        """Write a versioned object, with a line for each item of its lists so that it compares well."""
        parts = []
        for key, value in {
            "format_version": FORMAT_VERSION,
            **self.model_dump(exclude_defaults=True),
        }.items():
            text = _compact(value)
            if isinstance(value, list) and value:
                text = "[\n" + ",\n".join(map(_compact, value)) + "\n]"
            parts.append(f"{_compact(key)}:{text}")
        with atomic_text(path) as stream:
            stream.write("{\n" + ",\n".join(parts) + "\n}\n")


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


class InputRecord(Record):
    """A corpus, a model or a file of orders. `identity` stands for the hash of a shipped model.

    A test set's `documents` number each paragraph's, or are empty if it has none. Version 1 lacks them.
    """

    hash: str | None
    paragraphs: int | None = None
    identity: str | None = None
    documents: list[int] | None = None


class RunRecord(Record):
    """`run.json`: the latest config, what was `overridden` in it, and every input that any has read."""

    experiment: Options | None
    overridden: dict[str, str] | None = None
    inputs: dict[str, InputRecord]


class Inherited(Record):
    """An earlier training that a model started from. A result file adds its `model`."""

    train_paragraphs: int
    steps: int
    seconds: float
    model: str | None = None


class TrainingRecord(Record):
    """How a model was trained. Unless the command `is_verbatim`, generic paths stand for its real ones."""

    train_paragraphs: int
    steps: int
    kept_step: int
    seconds: float
    resumed: bool
    inherited: list[Inherited]
    hardware: str
    processes: int
    workers: int
    backbones: list[str]
    command: str
    is_verbatim: bool = False
    version: str
    validation_score: float | None = None


class JobRecord(TrainingRecord):
    """How it was then scored. `invalid` counts the faults in a file of orders, as `evaluate` does."""

    score_seconds: float
    truncated_sentences: int
    overlap: str | None = None
    invalid: dict[str, Any] | None = None


class FailureRecord(Record):
    """Why a job failed, and when."""

    error: str
    time: float
