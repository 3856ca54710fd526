"""The cells of the tables: kept scores are decoded, and each paragraph's metrics are cached."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.errors import CheckpointError, OptionError, first_line
from pairwise_plugins.evaluation.intervals import bootstrap_intervals
from pairwise_plugins.evaluation.metrics import MAIN_METRICS, METRICS
from pairwise_plugins.evaluation.outside.marking import lowest
from pairwise_plugins.evaluation.references import reference_taus
from pairwise_plugins.evaluation.report import score_pairs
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
    """A row on a corpus: each metric's `values` [S,P] by seed and paragraph, and the `sizes` [P].

    A value that does not apply is NaN. A given model or file has one row of values, and no `seeds`.
    `runs` names the trained models, which other rows may share.
    """

    seeds: list[int]
    sizes: NDArray[np.int32]
    values: dict[str, NDArray[np.float64]]
    runs: tuple[str, ...] = ()

    def weights(self, metric: str) -> NDArray[np.float64]:
        """[P], what each paragraph counts in the mean of `metric`."""
        weights = np.array([*map(METRICS[metric].weight, self.sizes.tolist())], dtype=float)
        return np.where(np.isnan(self.values[metric][0]), 0, weights)

    def summary(self) -> dict[str, Spec]:
        """Each metric's statistics over paragraphs, averaged over seeds, and how far the seeds differ."""
        weights = {name: counts for name in self.values if (counts := self.weights(name)).any()}
        shares = np.column_stack(list(weights.values()))
        table = np.nan_to_num(np.column_stack([self.values[name].mean(0) for name in weights]))
        summaries = {}
        for name, (low, high) in zip(
            weights, bootstrap_intervals(table * shares, shares).tolist(), strict=True
        ):
            values, counts = self.values[name][:, weights[name] > 0], weights[name][weights[name] > 0]
            by_seed = np.average(values, 1, counts)
            found = {"mean": by_seed.mean(), "low": low, "high": high}
            found |= {"min": values.min(), "max": values.max()}
            found |= {"sd": values.std(1, ddof=1).mean()} if values.shape[1] > 1 else {}
            found |= {"seed_sd": by_seed.std(ddof=1)} if len(values) > 1 else {}
            summaries[name] = {key: rounded(value) for key, value in found.items()}
        return summaries


def rounded(value: float) -> float:
    """As many digits as a result file keeps."""
    return round(float(value), 6) + 0.0


class Cells:
    """Every cell that a folder's scores allow, worked out when first asked for."""

    def __init__(self, experiment: Experiment, folder: OutputFolder, jobs: Sequence[Job]) -> None:
        self._experiment, self._folder, self._jobs = experiment, folder, jobs
        asked = {
            column.partition(".")[0]
            for one in experiment.tables.values()
            for column in one.get("metrics", [])
        }
        asked |= {test["metric"] for claim in experiment.claims.values() for test in claim["tests"]}
        self._metrics = tuple(name for name in METRICS if name in MAIN_METRICS or name in asked)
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
        values = {
            name: np.stack([one[name] for one in found])
            for name in self._metrics
            if all(name in one for one in found)
        }
        seeds = [job.seed for job in scored if job.seed is not None]
        return Cell(seeds, found[0]["sizes"], values, tuple(job.training_key for job in scored))

    def _cached(self, job: Job, decoder: str, *, own: bool = False) -> Arrays:
        spec, source = self._experiment.decoder(decoder), self._folder.scores(job.key)
        search = decoder if own or (decoder in job.searches and spec["numbering"] != "gold") else None
        # The scores count by content: a job that is run again need not give the same ones.
        scores = load_arrays(source)
        content = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in scores.items()}
        decoding = [search, spec["name"], spec["options"], spec["numbering"]]
        path = self._folder.cell(digest([content, decoding, self._metrics, __version__]))
        with suppress(FileNotFoundError, CheckpointError):
            return load_arrays(path)
        if search is None and "logits" not in scores:
            return {}
        measured = measure(scores, spec, search, self._metrics)
        if search is None:
            # Pair accuracy is the same under every decoder, so it is worked out once.
            measured["pair_accuracy"] = self._cached(job, next(iter(job.searches)), own=True)["pair_accuracy"]
        save_arrays(path, measured)
        return measured


def measure(scores: Arrays, decoder: Spec, search: str | None, metrics: tuple[str, ...]) -> Arrays:
    """Each paragraph's `metrics` [P] under a decoder's entry. `search` names the host's own orders by it."""
    wants_graph = "rouge_s" in metrics
    decode: Any = create_decoder(decoder["name"], **decoder["options"]) if wants_graph or not search else None
    if search is None and decode.follows_host:
        raise OptionError(f"only the host can run {decoder['name']}; list it in the model's searches")
    rows = []
    for paragraph in scored_paragraphs(scores):
        gold, matrix = paragraph.gold, paragraph.probabilities
        # The matrix is kept by gold position, which would leak the answer to a decoder.
        origins = range(len(gold)) if decoder["numbering"] == "gold" else paragraph.origins
        if search is None:
            assert matrix is not None
            order = [origins[slot] for slot in decode(matrix[origins][:, origins])]
        else:
            order = paragraph.orders[search]
        predicted = tuple(gold[index] for index in order)
        values = _order_metrics(predicted, tuple(gold), metrics) | reference_taus(
            predicted, gold, paragraph.references
        )
        if matrix is not None and (search or wants_graph):
            values |= score_pairs(matrix, gold, origins, decode if wants_graph else None)
        rows.append(lowest(values) if paragraph.is_wrong else values)
    found = [name for name in metrics if any(name in row for row in rows)]
    return {"sizes": scores["sizes"]} | {
        name: np.array([row.get(name, np.nan) for row in rows]) for name in found
    }


@lru_cache(maxsize=2**14)  # short paragraphs have few orders
def _order_metrics(
    predicted: tuple[int, ...], gold: tuple[int, ...], metrics: tuple[str, ...]
) -> dict[str, float]:
    return {name: of_order(predicted, gold) for name in metrics if (of_order := METRICS[name].of_order)}
