"""A run's result file: everything that its tables, figures and verdicts are made from."""

from dataclasses import dataclass
from pathlib import Path

from pairwise_plugins.experiments.config import Spec
from pairwise_plugins.experiments.report.cells import FAILED, NOT_RUN
from pairwise_plugins.experiments.run.folder import read_record
from pairwise_plugins.support.schema import check_entry


@dataclass(frozen=True, kw_only=True)
class Results:
    """The content of `results.json`; docs/reproducing.md describes it."""

    name: str
    summary: str
    departures: list[str]
    version: str
    corpora: dict[str, Spec]
    models: dict[str, str]
    decoders: dict[str, Spec]
    jobs: list[Spec]
    cells: list[Spec]
    tables: list[Spec]
    figures: list[Spec]
    claims: list[Spec]

    @classmethod
    def read(cls, path: Path) -> "Results":
        """Read a result file."""
        content = read_record(path)
        check_entry(content, cls.__annotations__, f"the result file {path}", required=cls.__annotations__)
        return cls(**content)

    def cell(self, row: str, corpus: str) -> Spec:
        """A cell's record: its `metrics`, or else a `status` that says why it has none."""
        found = (cell for cell in self.cells if (cell["row"], cell["corpus"]) == (row, corpus))
        return next(found, {"status": NOT_RUN})

    def failed_cells(self) -> list[str]:
        """The cells whose training or decoding failed."""
        return [f"{cell['row']} on {cell['corpus']}" for cell in self.cells if cell.get("status") == FAILED]

    def jobs_of(self, row: str, corpus: str) -> list[Spec]:
        """The finished jobs behind a cell, one a seed."""
        return [job for job in self.jobs if (job["model"], job["corpus"]) == (row.partition("/")[0], corpus)]

    def trained_jobs(self) -> list[Spec]:
        """The jobs of the rows that were trained in this run."""
        return [job for job in self.jobs if "source" not in job]

    def shared_options(self) -> Spec:
        """The training options that every trained job has."""
        first, *others = (job["options"] for job in self.trained_jobs())
        return {name: value for name, value in first.items() if all(one.get(name) == value for one in others)}

    def label(self, row: str) -> str:
        """What tables call `model/decoder`."""
        model, _, decoder = row.partition("/")
        return str(self.models[model] + self.decoders[decoder]["suffix"])
