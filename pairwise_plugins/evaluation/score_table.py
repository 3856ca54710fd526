"""A system's metrics by seed and paragraph, from which every mean, interval and test is made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pairwise_plugins.decoders.arrays import Floats, Indices
from pairwise_plugins.evaluation.intervals import Sample, document_numbers, estimate
from pairwise_plugins.evaluation.metrics import METRICS


@dataclass(frozen=True)
class ParagraphScore:
    """One paragraph's metrics by name, without those that do not apply, and its document."""

    values: dict[str, float]
    sentence_count: int
    truncated: int = 0
    document: str | None = None


@dataclass(frozen=True)
class MeanScore:
    """A mean with its 95% interval, and the sample standard deviation over its `seeds`, if several."""

    mean: float
    low: float
    high: float
    seed_sd: float | None
    seeds: int


@dataclass(frozen=True)
class ScoreTable:
    """Each metric's `values` [S,P], NaN where it does not apply, and the paragraphs' `sizes` [P].

    `documents` and `runs` are those of a `Sample`.
    """

    values: dict[str, Floats]
    sizes: Indices
    documents: Indices
    runs: tuple[str, ...] = ()

    @classmethod
    def of(cls, *seeds: Sequence[ParagraphScore]) -> Self:
        """The table of each seed's scores on the same paragraphs."""
        values = {
            name: np.array(
                [[score.values.get(name, np.nan) for score in seed] for seed in seeds], dtype=float
            )
            for name in METRICS
        }
        sizes = np.array([score.sentence_count for score in seeds[0]], dtype=np.intp)
        return cls(values, sizes, document_numbers(score.document for score in seeds[0]))

    def select(self, places: Indices | list[int]) -> Self:
        """The table of only these paragraphs."""
        values = {name: table[:, places] for name, table in self.values.items()}
        return replace(self, values=values, sizes=self.sizes[places], documents=self.documents[places])

    def sample(self, metric: str) -> Sample | None:
        """None if no paragraph counts for this metric, or one that does lacks it."""
        if metric not in self.values:
            return None
        values = self.values[metric]
        weights = np.array([*map(METRICS[metric].weight, self.sizes.tolist())], dtype=float)
        if METRICS[metric].optional:
            weights[np.isnan(values).all(0)] = 0
        if not weights.any() or np.isnan(values[:, weights > 0]).any():
            return None
        return Sample(values, weights, self.documents, self.runs)

    def samples(self) -> dict[str, Sample]:
        """By metric, for those that it has."""
        return {name: sample for name in self.values if (sample := self.sample(name))}


def mean_score(metric: str, sample: Sample) -> MeanScore:
    """The mean of `sample` over paragraphs and seeds."""
    found, by_seed = estimate([(1, sample)]), sample.by_seed()
    deviation = float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None
    return MeanScore(found.mean, *found.interval(*METRICS[metric].limits), deviation, len(by_seed))
