"""Claims, and what paired tests say of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.comparison import holm
from pairwise_plugins.evaluation.intervals import ALPHA, Estimate, estimate
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.config import Experiment
from pairwise_plugins.experiments.entries import ClaimConfig, ClaimTest, Expectation
from pairwise_plugins.experiments.report.cells import Cell, Cells, rounded
from pairwise_plugins.experiments.report.results import ClaimResult, Difference, JudgedTest
from pairwise_plugins.support.options import check_choice

#: As result files spell them.
HELD, FAILED, INCONCLUSIVE = "held", "failed", "could not be told"
# a - b, and (a - b) - (c - d)
_SIGNS = {2: (1, -1), 4: (1, -1, -1, 1)}


def check_claims(experiment: Experiment) -> None:
    """Refuse a claim that could not be tested, before anything trains."""
    for key, claim in experiment.claims.items():
        where = f"claims.{key}"
        for test in claim.tests:
            check_choice(f"{where}: metric", test.metric, METRICS)
            if (test.margin > 0) == (test.expect == "gain"):
                raise OptionError(f"{where}: level and no-gain need a margin above 0, and gain takes none")
            for rows in test.differences:
                if len(rows) not in _SIGNS:
                    raise OptionError(f"{where}: a difference lists two rows or four, not {rows!r}")
                for row in rows:
                    experiment.check_system(row, where)


def paired_test(
    cells: Cells, corpus: str, metric: str, differences: Iterable[Sequence[str]]
) -> tuple[Difference, Estimate] | None:
    """The mean of those `differences` whose rows were run, on the seeds that they share; None if none was."""
    signed: list[tuple[int, Cell]] = []
    used = []
    for rows in differences:
        complete = [cell for row in rows if (cell := cells.get(row, corpus)) and cell.sample(metric)]
        if len(complete) == len(rows):
            signed += zip(_SIGNS[len(rows)], complete, strict=True)
            used.append(list(rows))
    seeded = [cell.seeds for _, cell in signed if cell.seeds]
    seeds = [seed for seed in seeded[0] if all(seed in others for others in seeded)] if seeded else []
    if not signed or (seeded and not seeds):
        return None
    terms = []
    for sign, cell in signed:
        sample = cell.sample(metric)
        assert sample is not None
        if cell.seeds:
            sample = replace(sample, values=sample.values[[cell.seeds.index(seed) for seed in seeds]])
        terms.append((sign / len(used), sample))
    found = estimate(terms)
    if len(found.totals) < 2:
        return None
    low, high = found.interval()
    by_seed = sum((factor * sample.by_seed() for factor, sample in terms), np.zeros(1))
    difference = Difference(
        mean=rounded(found.mean),
        low=rounded(low),
        high=rounded(high),
        p=rounded(found.p()),
        by_seed=[rounded(value) for value in by_seed],
        differences=used,
    )
    return difference, found


def verdict(low: float, high: float, expect: Expectation, margin: float) -> str:
    """What a gain's interval says. Only a margin can show equality: finding no difference does not."""
    if expect == "gain":
        held, failed = low > 0, high < 0
    elif expect == "level":
        held, failed = -margin < low and high < margin, low > margin or high < -margin
    else:
        held, failed = high < margin, low > margin
    if held:
        return HELD
    return FAILED if failed else INCONCLUSIVE


def judge_claims(cells: Cells, claims: Mapping[str, ClaimConfig], corpus: str) -> dict[str, ClaimResult]:
    """Each claim on one corpus, with Holm's correction for all their tests."""
    run = []
    for key, claim in claims.items():
        for test in claim.tests:
            if outcome := paired_test(cells, corpus, test.metric, test.differences):
                run.append((key, test, *outcome))
    corrected = holm([_p_of_verdict(test, found) for _, test, _, found in run])
    judged: dict[str, list[JudgedTest]] = {key: [] for key in claims}
    for (key, test, difference, _), p in zip(run, corrected, strict=True):
        low, high = sorted(METRICS[test.metric].direction * end for end in (difference.low, difference.high))
        word = verdict(low, high, test.expect, test.margin) if p < ALPHA else INCONCLUSIVE
        judged[key].append(JudgedTest(**dict(test) | dict(difference), verdict=word, p_holm=rounded(p)))
    return {key: _judged(key, claim, corpus, judged[key]) for key, claim in claims.items()}


def _p_of_verdict(test: ClaimTest, found: Estimate) -> float:
    """A verdict needs the interval clear of each bound, so its p is the largest of theirs."""
    bound = METRICS[test.metric].direction * test.margin
    return max(found.p(bound), found.p(-bound)) if test.expect == "level" else found.p(bound)


def _judged(key: str, claim: ClaimConfig, corpus: str, tests: list[JudgedTest]) -> ClaimResult:
    """A claim holds if all its tests do, and fails if one does."""
    outcomes = {test.verdict for test in tests}
    if 0 < len(tests) < len(claim.tests):
        outcomes.add(INCONCLUSIVE)  # a claim with an untested part cannot hold
    return ClaimResult(
        claim=key,
        statement=claim.statement,
        corpus=corpus,
        verdict=next((word for word in (FAILED, INCONCLUSIVE, HELD) if word in outcomes), None),
        comparisons=sum(len(test.differences) for test in claim.tests),
        tests=tests,
    )
