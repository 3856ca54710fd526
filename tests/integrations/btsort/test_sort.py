"""Scoring results files: the authors' figures, and no help from the gold order."""

import csv
from itertools import combinations

import numpy as np
import pytest

from pairwise_plugins import create_decoder
from pairwise_plugins.integrations.btsort.sort import score_results

TOPOLOGICAL = create_decoder("topological")


def write_results(path, logits_of, documents=300, count=5):
    """`logits_of(label, rng)` gives a row's last three columns."""
    rng = np.random.default_rng(7)
    pairs = list(combinations(range(count), 2))
    with path.open("w", newline="") as stream:
        for number in range(1, documents + 1):
            for pair in pairs:
                a, b = rng.permutation(pair)
                row = [f"{number}-{count}-{len(pairs)}", "same", "same", int(a < b), a, b]
                csv.writer(stream, delimiter="\t").writerow([*row, *logits_of(int(a < b), rng)])
    return path


@pytest.fixture(scope="module")
def coin_flips(tmp_path_factory):
    path = tmp_path_factory.mktemp("coins") / "test_results.tsv"
    # Every row is equally confident, so that ties get their chance to leak too.
    return write_results(path, lambda _, rng: (0, 1, 1) if rng.random() < 0.5 else (1, 0, 0))


@pytest.mark.parametrize(
    "name", ["topological", "topological-weighted", "auto", "beam-1", "beam-2", "greedy"]
)
def test_coin_flips_score_at_chance(coin_flips, name):
    assert abs(score_results(coin_flips, create_decoder(name))["tau"]) < 0.07


def test_gold_numbering_inflates_coin_flips_and_says_so(coin_flips, caplog):
    assert score_results(coin_flips, TOPOLOGICAL)["rouge_s"] < 0.45
    assert not caplog.text
    assert score_results(coin_flips, TOPOLOGICAL, gold_numbering=True)["tau"] == pytest.approx(0.4, abs=0.06)
    assert "inflated" in caplog.text


def test_the_seed_decides_the_numbering(coin_flips):
    first, again, other = (score_results(coin_flips, TOPOLOGICAL, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first["tau"] != other["tau"]
    assert "|numbering:random,seed=2|" in other["signature"]


@pytest.mark.parametrize("size", [0, 1, 1e308])
def test_right_predictions_are_perfect_whatever_the_size_of_the_logits(tmp_path, size):
    path = write_results(tmp_path / "r.tsv", lambda y, _: (-size, size, 1) if y else (size, -size, 0), 5)
    report = score_results(path, TOPOLOGICAL)
    assert [report[name] for name in ("pmr", "pair_accuracy", "rouge_s", "lcs")] == [1, 1, 1, 1]


def test_edges_follow_the_prediction_and_sentences_their_index(tmp_path, caplog):
    path = write_results(tmp_path / "r.tsv", lambda label, _: (1 - label, label, 1 - label), 2)
    assert score_results(path, TOPOLOGICAL)["tau"] == -1
    assert "in 20 of 20 rows" in caplog.text


def test_the_authors_figures_to_the_printed_digit(shared):
    report = score_results(shared / "conformance/btsort/test_results.tsv", TOPOLOGICAL, gold_numbering=True)
    names = "pmr", "sentence_accuracy", "rouge_s", "lcs", "window_1", "window_2", "window_3", "accuracy"
    printed = [f"{100 * report[name]:.2f}" for name in names]
    assert printed == ["32.34", "62.22", "87.79", "82.41", "87.24", "95.32", "98.14", "65.61"]
    assert (f"{report['tau']:.3f}", report["paragraphs"]) == ("0.807", 402)


def test_the_same_predictions_renumbered(shared):
    report = score_results(shared / "conformance/btsort/test_results.tsv", TOPOLOGICAL)
    assert report["tau"] == pytest.approx(0.778, abs=0.006)
    assert report["sentence_accuracy"] == pytest.approx(0.5827, abs=0.01)
