"""The cells of the tables: kept scores are decoded, and each paragraph's metrics are cached."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.decoders.base import as_decoder
from pairwise_plugins.errors import CheckpointError, OptionError, first_line
from pairwise_plugins.evaluation.intervals import bootstrap_intervals
from pairwise_plugins.evaluation.metrics import MAIN_METRICS, METRICS, pair_accuracy
from pairwise_plugins.experiments.config import Experiment, Row, Spec
from pairwise_plugins.experiments.run.folder import OutputFolder, digest
from pairwise_plugins.experiments.run.plan import Job
from pairwise_plugins.experiments.run.scores import Arrays, load_arrays, save_arrays, scored_paragraphs
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.version import __version__

logger = logging.getLogger(__name__)
NOT_RUN, FAILED, NOT_APPLICABLE = "not run", "failed", "n/a"


@dataclass(frozen=True)
class Cell:
    """A row on a corpus: each metric's `values` [S,P] by seed and paragraph, and the `sizes` [P]."""

    seeds: list[int]
    sizes: NDArray[np.int32]
    values: dict[str, NDArray[np.float64]]

    def summary(self) -> dict[str, Spec]:
        """Each metric's statistics over paragraphs, averaged over seeds, and how far the seeds differ."""
        table = np.column_stack([values.mean(0) for values in self.values.values()])
        intervals = bootstrap_intervals(table, np.ones_like(table)).tolist()
        summaries = {}
        for (name, values), (low, high) in zip(self.values.items(), intervals, strict=True):
            found = {"mean": values.mean(), "low": low, "high": high}
            found |= {"min": values.min(), "max": values.max()}
            found |= {"sd": values.std(1, ddof=1).mean()} if values.shape[1] > 1 else {}
            found |= {"seed_sd": values.mean(1).std(ddof=1)} if len(values) > 1 else {}
            summaries[name] = {key: rounded(value) for key, value in found.items()}
        return summaries


def rounded(value: float) -> float:
    """As many digits as a result file keeps."""
    return round(float(value), 6) + 0.0


class Cells:
    """Every cell that a folder's scores allow, worked out when first asked for."""

    def __init__(self, experiment: Experiment, folder: OutputFolder, jobs: Sequence[Job]) -> None:
        self._experiment, self._folder, self._jobs = experiment, folder, jobs
        #: The cells asked for so far; a text says why there is none.
        self.known: dict[tuple[Row, str], Cell | str] = {}

    def get(self, row: Row, corpus: str) -> Cell | None:
        """The cell of `row` on `corpus`, over the seeds that have been scored."""
        if (row, corpus) not in self.known:
            try:
                self.known[row, corpus] = self._measure(row, corpus)
            except Exception as error:  # a plugin may raise anything, and the other cells must go on
                logger.warning("%s on %s failed: %s", row, corpus, first_line(error))
                self.known[row, corpus] = FAILED
        cell = self.known[row, corpus]
        return cell if isinstance(cell, Cell) else None

    def _measure(self, row: Row, corpus: str) -> Cell | str:
        jobs = [job for job in self._jobs if (job.model, job.corpus) == (row.model, corpus)]
        scored = [job for job in jobs if self._folder.is_scored(job.key)]
        if not scored:
            return FAILED if any(self._folder.failure(job.key).exists() for job in jobs) else NOT_RUN
        found = [self._cached(job, row.decoder) for job in scored]
        if not all(found):
            return NOT_APPLICABLE
        values = {name: np.stack([one[name] for one in found]) for name in found[0] if name != "sizes"}
        return Cell([job.seed for job in scored], found[0]["sizes"], values)

    def _cached(self, job: Job, decoder: str, *, own: bool = False) -> Arrays:
        spec, source = self._experiment.decoder(decoder), self._folder.scores(job.key)
        search = decoder if own or (decoder in job.searches and spec["numbering"] != "gold") else None
        # The scores count by content: a job that is run again need not give the same ones.
        scores = load_arrays(source)
        content = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in scores.items()}
        decoding = [search, spec["name"], spec["options"], spec["numbering"]]
        path = self._folder.cell(digest([content, decoding, MAIN_METRICS, __version__]))
        with suppress(FileNotFoundError, CheckpointError):
            return load_arrays(path)
        if search is None and "logits" not in scores:
            return {}
        measured = measure(scores, search or spec)
        if search is None:
            # Pair accuracy is the same under every decoder, so it is worked out once.
            measured = self._cached(job, next(iter(job.searches)), own=True) | measured
        save_arrays(path, measured)
        return measured


def measure(scores: Arrays, decoder: str | Spec) -> Arrays:
    """Each paragraph's metrics [P], for the host's own orders of that name or for a decoder's entry."""
    if isinstance(decoder, dict):
        decode = create_decoder(decoder["name"], **decoder["options"])
        if as_decoder(decode).follows_host:
            raise OptionError(f"only the host can run {decoder['name']}; list it in the model's searches")
    rows = []
    for paragraph in scored_paragraphs(scores):
        gold, matrix, pairs = paragraph.gold, paragraph.probabilities, {}
        if isinstance(decoder, str):
            order = paragraph.orders[decoder]
            pairs = {} if matrix is None else {"pair_accuracy": pair_accuracy(matrix, gold)}
        else:
            assert matrix is not None
            # The matrix is kept by gold position, which would leak the answer to a decoder.
            origins = range(len(gold)) if decoder["numbering"] == "gold" else paragraph.origins
            order = [origins[slot] for slot in decode(matrix[origins][:, origins])]
        rows.append(_order_metrics(tuple(gold[index] for index in order), tuple(gold)) | pairs)
    return {"sizes": scores["sizes"]} | {name: np.array([row[name] for row in rows]) for name in rows[0]}


@lru_cache(maxsize=2**14)  # short paragraphs have few orders
def _order_metrics(predicted: tuple[int, ...], gold: tuple[int, ...]) -> dict[str, float]:
    return {name: of_order(predicted, gold) for name in MAIN_METRICS if (of_order := METRICS[name].of_order)}
