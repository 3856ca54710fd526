"""A run's result file: everything that its tables, figures and verdicts are made from."""

from typing import Any, Literal

from pydantic import Field

from pairwise_plugins.experiments.entries import (
    ClaimTest,
    DecoderConfig,
    FigureConfig,
    Options,
    System,
    TableConfig,
)
from pairwise_plugins.experiments.run.records import JobRecord, Record

NOT_RUN, FAILED, NOT_APPLICABLE = "not run", "failed", "n/a"


class CorpusResult(Record):
    """`test_documents` is None if its paragraphs were resampled singly: it has none, or they are unknown."""

    label: str
    published_sizes: list[int] | None
    test_paragraphs: int | None
    test_hash: str | None
    test_documents: int | None = None
    documents_known: bool = False


class Candidate(Record):
    """One combination of a sweep's values, and its mean validation score over this many seeds."""

    options: Options
    seeds: int
    score: float | None


class Sweep(Record):
    """The combinations that were `tried`, and the one that was `chosen` by its validation `metric`."""

    metric: str
    chosen: Options
    tried: list[Candidate]


class JobResult(JobRecord):
    """A finished job. It has a `source` if it was not trained."""

    model: str
    corpus: str
    key: str
    options: Options
    source: Literal["model", "orders"] | None = None
    train_on: list[str] | None = None
    sweep: Sweep | None = None


class Statistics(Record):
    """A metric's mean and 95% interval, its range and deviation over paragraphs, and that over seeds."""

    mean: float
    low: float
    high: float
    min: float
    max: float
    sd: float | None = None
    seed_sd: float | None = None


class Figures(Record):
    """Some paragraphs' `metrics`, or else a `status` that says why there are none."""

    metrics: dict[str, Statistics] = Field(default={})
    status: str | None = None


class CellResult(Figures):
    """A system on a corpus."""

    row: str
    corpus: str
    seeds: list[int] | None = None


class TableResult(TableConfig):
    """A table with its rows spelt out. Its kind decides what its `analysis` of each corpus holds."""

    key: str
    analysis: dict[str, Any] = Field(default={})


class FigureResult(FigureConfig):
    """A figure to draw."""

    key: str


class Difference(Record):
    """The mean of those `differences` that were run, with its 95% interval and its p against zero."""

    mean: float
    low: float
    high: float
    p: float
    by_seed: list[float]
    differences: list[list[str]]


class JudgedTest(Difference, ClaimTest):
    """A claim's test. Version 1 has no `p_holm` for a run with one seed."""

    verdict: str
    p_holm: float | None = None


class ClaimResult(Record):
    """A claim on one corpus, with those of its tests that were run."""

    claim: str
    statement: str
    corpus: str
    verdict: str | None
    comparisons: int
    tests: list[JudgedTest]


class Results(Record):
    """The content of `results.json`. The defaults are those of version 1."""

    name: str
    summary: str
    departures: list[str]
    version: str
    resampling: Literal["bootstrap", "jackknife"] = "bootstrap"
    overridden: dict[str, str] | None = None
    corpora: dict[str, CorpusResult]
    models: dict[str, str]
    decoders: dict[str, DecoderConfig]
    jobs: list[JobResult]
    cells: list[CellResult]
    tables: list[TableResult]
    figures: list[FigureResult]
    claims: list[ClaimResult]

    def cell(self, row: str, corpus: str) -> Figures:
        """The figures of `model/decoder` on a corpus."""
        found = (cell for cell in self.cells if (cell.row, cell.corpus) == (row, corpus))
        return next(found, Figures(status=NOT_RUN))

    def failed_cells(self) -> list[str]:
        """The cells whose training or decoding failed."""
        return [f"{cell.row} on {cell.corpus}" for cell in self.cells if cell.status == FAILED]

    def jobs_of(self, row: str, corpus: str) -> list[JobResult]:
        """The finished jobs behind a cell, one a seed."""
        return [job for job in self.jobs if (job.model, job.corpus) == (System.parse(row).model, corpus)]

    def trained_jobs(self) -> list[JobResult]:
        """The jobs of the rows that were trained in this run."""
        return [job for job in self.jobs if job.source is None]

    def shared_options(self) -> Options:
        """The training options that every trained job has."""
        first, *others = (job.options for job in self.trained_jobs())
        return {name: value for name, value in first.items() if all(one.get(name) == value for one in others)}

    def label(self, row: str) -> str:
        """What tables call `model/decoder`."""
        model, decoder = System.parse(row)
        return self.models[model] + self.decoders[decoder].suffix
