"""Claims, and what paired tests say of them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

import numpy as np

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.report import METRICS
from pairwise_plugins.evaluation.significance import paired_bootstrap
from pairwise_plugins.experiments.config import Experiment, Row, Spec, check_entry
from pairwise_plugins.experiments.report.measure import Cell, Cells, rounded
from pairwise_plugins.support.options import check_choice

HELD, FAILED, UNTOLD = "held", "failed", "could not be told"
_TEST_KEYS: Spec = {"label": str, "metric": str, "differences": list, "expect": str, "margin": (int, float)}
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
    seeds = (
        [seed for seed in terms[0][1].seeds if all(seed in cell.seeds for _, cell in terms)] if terms else []
    )
    if not seeds or len(terms[0][1].sizes) < 2:
        return None
    signed = [sign * cell.values[metric][[*map(cell.seeds.index, seeds)]] for sign, cell in terms]
    values = np.sum(signed, axis=0) / len(used)  # [S,P]
    difference = {key: rounded(value) for key, value in asdict(paired_bootstrap(values.mean(0))).items()}
    return {**difference, "by_seed": [*map(rounded, values.mean(1))], "differences": used}


def verdict(low: float, high: float, expect: str = "gain", margin: float = 0.0) -> str:
    """What an interval says. Finding no difference is no evidence of equality: that needs the margin."""
    held, failed = {
        "gain": (low > 0, high < 0),
        "level": (-margin < low and high < margin, low > margin or high < -margin),
        "no-gain": (high < margin, low > margin),
    }[expect]
    return HELD if held else FAILED if failed else UNTOLD


def judge_claims(experiment: Experiment, cells: Cells) -> list[Spec]:
    """A record for each claim and corpus. A claim holds if all its tests do, and fails if one does."""
    records = []
    for key, claim in experiment.claims.items():
        for corpus in experiment.corpora:
            tests = []
            for test in claim["tests"]:
                if found := paired_test(cells, corpus, test["metric"], test["differences"]):
                    rule = {name: test[name] for name in ("expect", "margin") if name in test}
                    outcome = verdict(found["low"], found["high"], **rule)
                    tests.append({**test, **found, "verdict": outcome})
            outcomes = {test["verdict"] for test in tests}
            if 0 < len(tests) < len(claim["tests"]):
                outcomes.add(UNTOLD)  # beating one is not beating both
            records.append(
                {
                    "claim": key,
                    "statement": claim["statement"],
                    "corpus": corpus,
                    "verdict": next((word for word in (FAILED, UNTOLD, HELD) if word in outcomes), None),
                    "comparisons": sum(len(test["differences"]) for test in claim["tests"]),
                    "tests": tests,
                }
            )
    return records
