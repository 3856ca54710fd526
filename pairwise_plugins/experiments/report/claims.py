"""Claims, and what paired tests say of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.significance import ALPHA, Estimate, PairedBootstrap, holm, paired_bootstrap
from pairwise_plugins.experiments.config import Experiment, Row, Spec
from pairwise_plugins.experiments.report.cells import Cell, Cells, rounded
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.schema import check_entry

#: As result files spell them.
HELD, FAILED, INCONCLUSIVE = "held", "failed", "could not be told"
_TEST_KEYS: Spec = {"label": str, "metric": str, "differences": list, "expect": str, "margin": float}
# a - b, and (a - b) - (c - d)
_SIGNS = {2: (1, -1), 4: (1, -1, -1, 1)}


def check_claims(experiment: Experiment) -> None:
    """Refuse a claim that could not be tested, before anything trains."""
    for key, claim in experiment.claims.items():
        where = f"claims.{key}"
        check_entry(claim, {"statement": str, "tests": list}, where, ("statement", "tests"))
        for test in claim["tests"]:
            check_entry(test, _TEST_KEYS, f"{where}.tests", ("label", "metric", "differences"))
            check_choice(f"{where}: metric", test["metric"], METRICS)
            check_choice(f"{where}: expect", test.get("expect", "gain"), ("gain", "level", "no-gain"))
            if (test.get("margin", 0) > 0) == (test.get("expect", "gain") == "gain"):
                raise OptionError(f"{where}: level and no-gain need a margin above 0, and gain takes none")
            for rows in test["differences"]:
                if not isinstance(rows, list) or len(rows) not in _SIGNS:
                    raise OptionError(f"{where}: a difference lists two rows or four, not {rows!r}")
                for row in rows:
                    experiment.check_row(row, where)


@dataclass(frozen=True)
class _Contrast:
    """A sum of rows: each one's factor, `scores` [S,P] on the shared seeds, and `runs`."""

    factors: list[float]
    scores: list[Floats]
    runs: list[tuple[str, ...]]
    weights: Floats
    used: list[list[str]]

    def record(self, estimate: Estimate | None = None) -> Spec:
        """Its difference, by default with only the paragraphs resampled."""
        terms = (
            factor * np.nan_to_num(scores) for factor, scores in zip(self.factors, self.scores, strict=True)
        )
        values = sum(terms, np.zeros((1, len(self.weights)))) / len(self.used)  # [S,P]
        difference = estimate.difference() if estimate else paired_bootstrap(values.mean(0), self.weights)
        found = {key: rounded(value) for key, value in asdict(difference).items()}
        return {
            **found,
            "by_seed": [*map(rounded, np.average(values, 1, self.weights))],
            "differences": self.used,
        }

    def estimate(self) -> Estimate:
        """With the seeds resampled too."""
        factors = (factor / len(self.used) for factor in self.factors)
        return PairedBootstrap(self.scores, self.weights, runs=self.runs).estimate(enumerate(factors))


def _contrast(
    cells: Cells, corpus: str, metric: str, differences: Iterable[Sequence[str]]
) -> _Contrast | None:
    terms: list[tuple[int, Cell]] = []
    used = []
    for names in differences:
        found = [cells.get(Row.parse(name), corpus) for name in names]
        complete = [cell for cell in found if cell is not None and metric in cell.values]
        if len(complete) == len(names):
            terms += zip(_SIGNS[len(names)], complete, strict=True)
            used.append(list(names))
    if not terms:
        return None
    seeded, weights = [cell.seeds for _, cell in terms if cell.seeds], terms[0][1].weights(metric)
    seeds = [seed for first in seeded[:1] for seed in first if all(seed in others for others in seeded)]
    if (seeded and not seeds) or np.count_nonzero(weights) < 2:
        return None
    scores = [
        cell.values[metric][[*map(cell.seeds.index, seeds)] if cell.seeds else [0]] for _, cell in terms
    ]
    return _Contrast([sign for sign, _ in terms], scores, [cell.runs for _, cell in terms], weights, used)


def paired_test(cells: Cells, corpus: str, metric: str, differences: Iterable[Sequence[str]]) -> Spec | None:
    """The mean of those `differences` whose rows were run, on the seeds that they share; None if none was."""
    contrast = _contrast(cells, corpus, metric, differences)
    return contrast.record() if contrast else None


def verdict(low: float, high: float, expect: str, margin: float) -> str:
    """What a gain's interval says. Only a margin can show equality: finding no difference does not."""
    held, failed = {
        "gain": (low > 0, high < 0),
        "level": (-margin < low and high < margin, low > margin or high < -margin),
        "no-gain": (high < margin, low > margin),
    }[expect]
    return HELD if held else FAILED if failed else INCONCLUSIVE


def judge_claims(cells: Cells, claims: Mapping[str, Spec], corpus: str) -> dict[str, Spec]:
    """Each claim's record on one corpus. Several seeds are resampled, with Holm's correction."""
    tests = [(key, test) for key, claim in claims.items() for test in claim["tests"]]
    contrasts = [
        (key, test, _contrast(cells, corpus, test["metric"], test["differences"])) for key, test in tests
    ]
    run = [(key, test, contrast) for key, test, contrast in contrasts if contrast]
    has_seeds = any(len(scores) > 1 for _, _, contrast in run for scores in contrast.scores)
    records, p_values = [], []
    for _, test, contrast in run:
        estimate, direction = contrast.estimate() if has_seeds else None, METRICS[test["metric"]].direction
        found, expect, margin = contrast.record(estimate), test.get("expect", "gain"), test.get("margin", 0)
        low, high = sorted(direction * found[end] for end in ("low", "high"))
        records.append({**test, **found, "verdict": verdict(low, high, expect, margin)})
        if estimate:
            # A verdict needs the interval clear of each bound, so its p is the largest of theirs.
            bounds = [direction * margin, -direction * margin][: 1 + (expect == "level")]
            p_values.append(max(map(estimate.p, bounds)))
    for record, p in zip(records, holm(p_values), strict=False):
        record |= {"p_holm": rounded(p), "verdict": record["verdict"] if p < ALPHA else INCONCLUSIVE}
    return {
        key: _judged(
            key, claim, corpus, [one for one, found in zip(records, run, strict=True) if found[0] == key]
        )
        for key, claim in claims.items()
    }


def _judged(key: str, claim: Spec, corpus: str, tests: list[Spec]) -> Spec:
    """A claim holds if all its tests do, and fails if one does."""
    outcomes = {test["verdict"] for test in tests}
    if 0 < len(tests) < len(claim["tests"]):
        outcomes.add(INCONCLUSIVE)  # a claim with an untested part cannot hold
    return {
        "claim": key,
        "statement": claim["statement"],
        "corpus": corpus,
        "verdict": next((word for word in (FAILED, INCONCLUSIVE, HELD) if word in outcomes), None),
        "comparisons": sum(len(test["differences"]) for test in claim["tests"]),
        "tests": tests,
    }
