"""Claims, and what paired tests say of them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

import numpy as np

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.metrics import MAIN_METRICS, METRICS
from pairwise_plugins.evaluation.significance import paired_bootstrap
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
            check_choice(f"{where}: metric", test["metric"], MAIN_METRICS)
            check_choice(f"{where}: expect", test.get("expect", "gain"), ("gain", "level", "no-gain"))
            if (test.get("margin", 0) > 0) == (test.get("expect", "gain") == "gain"):
                raise OptionError(f"{where}: level and no-gain need a margin above 0, and gain takes none")
            for rows in test["differences"]:
                if not isinstance(rows, list) or len(rows) not in _SIGNS:
                    raise OptionError(f"{where}: a difference lists two rows or four, not {rows!r}")
                for row in rows:
                    experiment.check_row(row, where)


def paired_test(cells: Cells, corpus: str, metric: str, differences: Iterable[Sequence[str]]) -> Spec | None:
    """The mean of those `differences` whose rows were run, on the seeds that they share; None if none was."""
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
    seeds = [seed for seed in terms[0][1].seeds if all(seed in cell.seeds for _, cell in terms)]
    if not seeds or len(terms[0][1].sizes) < 2:
        return None
    signed = [sign * cell.values[metric][[*map(cell.seeds.index, seeds)]] for sign, cell in terms]
    values = np.sum(signed, axis=0) / len(used)  # [S,P]
    difference = {key: rounded(value) for key, value in asdict(paired_bootstrap(values.mean(0))).items()}
    return {**difference, "by_seed": [*map(rounded, values.mean(1))], "differences": used}


def verdict(low: float, high: float, expect: str, margin: float) -> str:
    """What a gain's interval says. Only a margin can show equality: finding no difference does not."""
    held, failed = {
        "gain": (low > 0, high < 0),
        "level": (-margin < low and high < margin, low > margin or high < -margin),
        "no-gain": (high < margin, low > margin),
    }[expect]
    return HELD if held else FAILED if failed else INCONCLUSIVE


def judge_claim(cells: Cells, key: str, claim: Spec, corpus: str) -> Spec:
    """A claim's record on one corpus. It holds if all its tests do, and fails if one does."""
    tests = []
    for test in claim["tests"]:
        if found := paired_test(cells, corpus, test["metric"], test["differences"]):
            low, high = sorted(METRICS[test["metric"]].direction * found[end] for end in ("low", "high"))
            outcome = verdict(low, high, test.get("expect", "gain"), test.get("margin", 0))
            tests.append({**test, **found, "verdict": outcome})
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
