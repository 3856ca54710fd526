"""The cells of the tables: kept scores are decoded, and each paragraph's metrics are cached."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairwise_plugins.errors import CheckpointError, OptionError, first_line
from pairwise_plugins.evaluation.metrics import MAIN_METRICS, METRICS
from pairwise_plugins.evaluation.outside.marking import lowest
from pairwise_plugins.evaluation.report import score_answer
from pairwise_plugins.evaluation.score_table import ScoreTable, mean_score
from pairwise_plugins.experiments.config import Experiment
from pairwise_plugins.experiments.entries import DecoderConfig, System
from pairwise_plugins.experiments.report.results import FAILED, NOT_APPLICABLE, NOT_RUN, Statistics
from pairwise_plugins.experiments.run.folder import OutputFolder, digest
from pairwise_plugins.experiments.run.plan import Job
from pairwise_plugins.experiments.run.scores import Arrays, load_arrays, save_arrays, scored_paragraphs
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.version import __version__

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cell(ScoreTable):
    """A system's scores on a corpus. A given model or file has one row of values, and no `seeds`."""

    seeds: Sequence[int] = ()


def statistics(table: ScoreTable) -> dict[str, Statistics]:
    """Each metric's statistics over paragraphs, averaged over seeds, and how far the seeds differ."""
    found = {}
    for name, sample in table.samples().items():
        score, values = mean_score(name, sample), sample.values[:, sample.weights > 0]
        found[name] = Statistics(
            mean=rounded(score.mean),
            low=rounded(score.low),
            high=rounded(score.high),
            min=rounded(values.min()),
            max=rounded(values.max()),
            sd=rounded(values.std(1, ddof=1).mean()) if values.shape[1] > 1 else None,
            seed_sd=None if score.seed_sd is None else rounded(score.seed_sd),
        )
    return found


def rounded(value: float) -> float:
    """As many digits as a result file keeps, and no negative zero."""
    return round(float(value), 6) + 0.0


class Cells:
    """Every cell that a folder's scores allow, worked out when first asked for."""

    def __init__(self, experiment: Experiment, folder: OutputFolder, jobs: Sequence[Job]) -> None:
        self._experiment, self._folder, self._jobs = experiment, folder, jobs
        asked = {column.partition(".")[0] for table in experiment.tables.values() for column in table.metrics}
        asked |= {test.metric for claim in experiment.claims.values() for test in claim.tests}
        self._metrics = tuple(name for name in METRICS if name in MAIN_METRICS or name in asked)
        #: The cells asked for so far; a text says why there is none.
        self.known: dict[tuple[System, str], Cell | str] = {}

    def get(self, row: str, corpus: str) -> Cell | None:
        """The cell of `model/decoder` on `corpus`, over the seeds that have been scored."""
        system = System.parse(row)
        if (system, corpus) not in self.known:
            try:
                self.known[system, corpus] = self._measure(system, corpus)
            except Exception as error:  # a plugin may raise anything, and the other cells must go on
                logger.warning("%s on %s failed: %s", system, corpus, first_line(error))
                self.known[system, corpus] = FAILED
        cell = self.known[system, corpus]
        return cell if isinstance(cell, Cell) else None

    def of_rows(self, rows: Iterable[str], corpus: str) -> dict[str, Cell]:
        """The cells of those `rows` that have one."""
        return {row: cell for row in rows if (cell := self.get(row, corpus))}

    def _measure(self, system: System, corpus: str) -> Cell | str:
        jobs = [job for job in self._jobs if (job.model, job.corpus) == (system.model, corpus)]
        scored = [job for job in jobs if self._folder.is_scored(job.key)]
        if not scored:
            return FAILED if any(self._folder.failure(job.key).exists() for job in jobs) else NOT_RUN
        found = [self._cached(job, system.decoder) for job in scored]
        if not all(found):
            return NOT_APPLICABLE
        values = {
            name: np.stack([one[name] for one in found])
            for name in self._metrics
            if all(name in one for one in found)
        }
        sizes = found[0]["sizes"]
        return Cell(
            values,
            sizes,
            documents=np.array(scored[0].test.documents or range(len(sizes))),
            runs=tuple(job.training_key for job in scored),
            seeds=[job.seed for job in scored if job.seed is not None],
        )

    def _cached(self, job: Job, key: str, *, own: bool = False) -> Arrays:
        decoder = self._experiment.decoder(key)
        search = key if own or (key in job.searches and decoder.numbering != "gold") else None
        # The scores count by content: a job that is run again need not give the same ones.
        scores = load_arrays(self._folder.scores(job.key))
        content = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in scores.items()}
        decoding = [search, decoder.name, decoder.options, decoder.numbering]
        path = self._folder.cell(digest([content, decoding, self._metrics, __version__]))
        with suppress(FileNotFoundError, CheckpointError):
            return load_arrays(path)
        if search is None and "logits" not in scores:
            return {}
        measured = measure(scores, decoder, search, self._metrics)
        if search is None:
            # Pair accuracy is the same under every decoder, so it is worked out once.
            measured["pair_accuracy"] = self._cached(job, next(iter(job.searches)), own=True)["pair_accuracy"]
        save_arrays(path, measured)
        return measured


def measure(scores: Arrays, decoder: DecoderConfig, search: str | None, metrics: Sequence[str]) -> Arrays:
    """Each paragraph's `metrics` [P] under a decoder. `search` names the host's own orders by it."""
    wants_graph = "rouge_s" in metrics
    decode: Any = create_decoder(decoder.name, **decoder.options) if wants_graph or not search else None
    if search is None and decode.follows_host:
        raise OptionError(f"only the host can run {decoder.name}; list it in the model's searches")
    rows = []
    for paragraph in scored_paragraphs(scores):
        gold, matrix = paragraph.gold, paragraph.probabilities
        # The matrix is kept by gold position, which would leak the answer to a decoder.
        origins = range(len(gold)) if decoder.numbering == "gold" else paragraph.origins
        if search is None:
            assert matrix is not None
            order = [origins[slot] for slot in decode.model_order(matrix[origins][:, origins])]
        else:
            order = paragraph.orders[search]
        values = score_answer(
            [gold[index] for index in order],
            gold,
            references=paragraph.references,
            probabilities=matrix if search or wants_graph else None,
            origins=origins,
            decoder=decode,
            names=metrics,
        )
        rows.append(lowest(values) if paragraph.is_wrong else values)
    found = [name for name in metrics if any(name in row for row in rows)]
    return {"sizes": scores["sizes"]} | {
        name: np.array([row.get(name, np.nan) for row in rows]) for name in found
    }
