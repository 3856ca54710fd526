"""How well the decoders recover true orders. With `pytest -s` these print the figures in the docs."""

import csv
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest

from pairwise_plugins import create_decoder


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def tau(order, positions):
    return np.mean([1 if early < late else -1 for early, late in combinations(positions[order], 2)])


def objective_2(order, matrix):
    return np.triu(matrix[np.ix_(order, order)], 1).sum()


def row_sum_sort(matrix):
    return np.argsort(matrix.diagonal() - matrix.sum(axis=1), kind="stable")


def noisy_paragraph(rng, count):
    """About 77% of the pairs are right, and the two directions of a pair err independently."""
    positions = rng.permutation(count)
    return sigmoid(
        1.5 * np.sign(positions - positions[:, None]) + rng.normal(0, 2, (count, count))
    ), positions


@pytest.mark.parametrize("count", [20, 50, 100, 200])
def test_auto_stays_sound_where_the_papers_beams_collapse(count):
    rng = np.random.default_rng(count)
    decoders = {name: create_decoder(name) for name in ("auto", "greedy", "beam-1", "beam-2")}
    decoders["row sum"] = row_sum_sort
    taus = defaultdict(list)
    for _ in range(5):
        matrix, positions = noisy_paragraph(rng, count)
        orders = {name: decode(matrix) for name, decode in decoders.items()}
        for name, order in orders.items():
            assert objective_2(orders["auto"], matrix) >= objective_2(order, matrix) - 1e-9
            taus[name].append(tau(order, positions))
    means = {name: round(float(np.mean(values)), 2) for name, values in taus.items()}
    print(count, "sentences, tau:", means)
    assert means["auto"] > max(0.85, means["row sum"], means["greedy"])
    assert max(means["beam-1"], means["beam-2"]) < 0.5


def test_auto_finds_the_optimum_just_past_its_exact_range():
    rng = np.random.default_rng(0)
    for count in (13, 14, 15, 16) * 5:
        matrix, _ = noisy_paragraph(rng, count)
        assert create_decoder("auto")(matrix) == create_decoder("exact-2")(matrix)


@pytest.fixture
def abstracts(shared):
    """A BERT's P(i precedes j) for 402 NIPS abstracts, shuffled, each with its sentences' true positions."""
    matrices = {}
    with (shared / "conformance/btsort/test_results.tsv").open(encoding="utf-8", newline="") as file:
        for key, _, _, _, a, b, logit_after, logit_before, _ in csv.reader(file, delimiter="\t"):
            count = int(key.split("-")[1])
            matrix = matrices.setdefault(key, np.zeros((count, count)))
            matrix[int(a), int(b)] = sigmoid(float(logit_before) - float(logit_after))
            matrix[int(b), int(a)] = 1 - matrix[int(a), int(b)]
    rng = np.random.default_rng(0)
    shuffles = [(matrix, rng.permutation(len(matrix))) for matrix in matrices.values()]
    return [(matrix[np.ix_(positions, positions)], positions) for matrix, positions in shuffles]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("beam-1", (60.1, 0.749, 28.9)),
        ("beam-2", (61.0, 0.753, 29.6)),
        ("exact-2", (62.8, 0.783, 29.9)),
        ("auto", (62.8, 0.783, 29.9)),
    ],
)
def test_reference_figures_on_real_predictions(abstracts, name, expected):
    decoder = create_decoder(name)
    results = []
    for matrix, positions in abstracts:
        order = decoder(matrix)
        in_place = positions[order] == np.arange(len(order))
        results.append((100 * in_place.mean(), tau(order, positions), 100 * in_place.all()))
    accuracy, mean_tau, pmr = np.mean(results, axis=0).tolist()
    figures = (round(accuracy, 1), round(mean_tau, 3), round(pmr, 1))
    print(name, "accuracy, tau, PMR:", figures)
    assert figures == expected


@pytest.mark.parametrize(("name", "misses"), [("beam-2", 52), ("auto", 0)])
def test_how_often_the_optimum_is_missed_on_real_predictions(abstracts, name, misses):
    decoder, exact = create_decoder(name), create_decoder("exact-2")
    gaps = [
        objective_2(exact(matrix), matrix) - objective_2(decoder(matrix), matrix) for matrix, _ in abstracts
    ]
    assert len(gaps) == 402
    assert sum(gap > 1e-9 for gap in gaps) == misses
