"""Print the table of docs/comparator.md: Kendall's tau against the budget, for simulated judges."""

import argparse
import math
from collections.abc import Callable
from statistics import fmean

import numpy as np

from pairwise_plugins import Orderer
from pairwise_plugins.comparator.bradley_terry import sigmoid
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.evaluation.metrics import kendall_tau

#: From how far the second of each pair truly is behind the first, as a share of the text, to the answers.
Judge = Callable[[Floats, np.random.Generator], Floats]

JUDGES: dict[str, Judge] = {
    "Always right": lambda gaps, rng: np.where(gaps > 0, 1.0, 0.0),
    "Yes or no, wrong one time in ten": lambda gaps, rng: np.where(
        (gaps > 0) != (rng.random(len(gaps)) < 0.1), 1.0, 0.0
    ),
    "Noisy probabilities": lambda gaps, rng: sigmoid(6 * gaps + rng.normal(size=len(gaps))),
    "The same, favouring the first": lambda gaps, rng: sigmoid(6 * gaps + rng.normal(size=len(gaps)) + 2),
}


def trial(judge: Judge, count: int, budget: int, rng: np.random.Generator) -> float:
    """Tau for `count` new sentences, whose names say nothing of their order."""
    truth = [f"{name:x}" for name in rng.integers(2**62, size=count)]
    places = {sentence: at / count for at, sentence in enumerate(truth)}

    def compare(pairs: list[tuple[str, str]]) -> Floats:
        return judge(np.array([places[second] - places[first] for first, second in pairs]), rng)

    return kendall_tau(Orderer.from_comparator(compare, max_comparisons=budget).order(truth).sentences, truth)


def main() -> None:
    """Try each judge at each budget."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=20)
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    count, rng = arguments.sentences, np.random.default_rng(0)
    sort, pairs = math.ceil(count * math.log2(count)), count * (count - 1)
    budgets = sorted({count, 2 * count, sort, pairs // 2, pairs})
    print("| Judge | " + " | ".join(map(str, budgets)) + " |\n|---|" + "---|" * len(budgets))
    for name, judge in JUDGES.items():
        taus = (
            fmean(trial(judge, count, budget, rng) for _ in range(arguments.trials)) for budget in budgets
        )
        print(f"| {name} | " + " | ".join(f"{tau:.2f}" for tau in taus) + " |")


if __name__ == "__main__":
    main()
