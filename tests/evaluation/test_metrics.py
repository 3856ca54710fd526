"""Each metric against scipy or a plain reading of its definition."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from pairwise_plugins.evaluation import metrics
from pairwise_plugins.evaluation.report import score_order

ORDERS = [np.random.default_rng(count).permutation(count).tolist() for count in (2, 3, 4, 5, 8, 13, 40)]


def plain_lcs(first, second):
    table = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            table[i + 1][j + 1] = table[i][j] + 1 if a == b else max(table[i][j + 1], table[i + 1][j])
    return table[-1][-1]


@pytest.mark.parametrize("order", [*ORDERS, [0, 1, 2], [2, 1, 0]])
def test_order_metrics_follow_their_definitions(order):
    count, gold = len(order), sorted(order)
    distances = [abs(place - item) for place, item in enumerate(order)]
    assert score_order(order, gold) == pytest.approx(
        {
            "accuracy": distances.count(0) / count,
            "tau": stats.kendalltau(order, gold).statistic,
            "pmr": float(order == gold),
            "sentence_accuracy": distances.count(0) / count,
            "lcs": plain_lcs(order, gold) / count,
            **{f"window_{w}": sum(distance <= w for distance in distances) / count for w in (1, 2, 3)},
        }
    )


def test_tau_compares_places_whatever_the_items_are_called():
    predicted, gold = [2, 0, 3, 1], [3, 2, 1, 0]
    expected = stats.kendalltau(np.argsort(predicted), np.argsort(gold)).statistic
    assert score_order(predicted, gold)["tau"] == pytest.approx(expected)


def test_repeated_sentences_get_their_most_favourable_reading():
    gold = list("abaca")
    for predicted in set(permutations(gold)):
        readings = [order for order in permutations(range(5)) if tuple(gold[i] for i in order) == predicted]
        values = score_order(predicted, gold)
        for name in ("accuracy", "tau", "pmr", "lcs"):
            assert values[name] == max(score_order(order, range(5))[name] for order in readings)
        assert values["lcs"] == plain_lcs(predicted, gold) / 5


def test_one_sentence_is_perfect_and_has_none_of_btsorts_metrics():
    assert score_order(["a"], ["a"]) == {"accuracy": 1, "tau": 1, "pmr": 1}
    assert metrics.pair_accuracy(np.full((1, 1), 0.5), ["a"]) == 1


@pytest.mark.parametrize("count", [2, 3, 9])
def test_pair_accuracy_judges_both_directions(count):
    matrix = np.random.default_rng(count).random((count, count))
    right = [(matrix[i, j] > 0.5) == (i < j) for i, j in permutations(range(count), 2)]
    assert metrics.pair_accuracy(matrix, list(range(count))) == pytest.approx(np.mean(right))


@pytest.mark.parametrize("constant", [0.1, 0.5, 0.9])
def test_a_constant_model_gets_half_the_pairs(constant):
    assert metrics.pair_accuracy(np.full((4, 4), constant), list("abcd")) == 0.5


def test_pair_accuracy_lets_copies_trade_places():
    believed = np.array([2, 1, 0])
    assert metrics.pair_accuracy(np.less.outer(believed, believed).astype(float), list("aba")) == 1


def test_rouge_s_counts_agreeing_edges_among_all_pairs():
    assert metrics.rouge_s([(2, 0), (1, 0)], {2: 0, 0: 1, 1: 2}) == pytest.approx(1 / 3)
