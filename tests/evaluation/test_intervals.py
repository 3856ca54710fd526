"""The one estimate behind every interval and test: against SciPy, and in simulated experiments."""

import numpy as np
import pytest
from scipy import stats

from pairwise_plugins.evaluation.comparison import compare_tables
from pairwise_plugins.evaluation.intervals import (
    ALPHA,
    Sample,
    document_numbers,
    estimate,
    margin,
    mean_interval,
    variances,
)
from pairwise_plugins.evaluation.score_table import ScoreTable

TRIALS = 2000
# Three standard errors of the simulation.
MOST_ALARMS = ALPHA + 3 * np.sqrt(ALPHA * (1 - ALPHA) / TRIALS)
#: The paragraphs in each document.
TEST_SETS = {
    "no documents": [1] * 60,
    "20 documents": [3] * 20,
    "6 documents": [10] * 6,
    "one long document": [30, 10, 5, 4, 3, 2, 2, 2, 1, 1],
}


def sample(values, weights=None, documents=None, runs=()):
    values = np.atleast_2d(np.array(values, dtype=float))
    count = values.shape[-1]
    weights = np.ones(count) if weights is None else np.array(weights, dtype=float)
    return Sample(values, weights, np.arange(count) if documents is None else documents, runs)


def assert_agrees(found, oracle):
    assert (*found.interval(), found.p()) == pytest.approx((*oracle.confidence_interval(), oracle.pvalue))


def test_without_documents_or_seeds_it_is_the_paired_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 40))
    assert_agrees(estimate([(1, sample(first)), (-1, sample(second))]), stats.ttest_rel(first, second))


def test_with_equal_documents_it_is_the_t_test_of_their_means():
    rng = np.random.default_rng(1)
    values = rng.normal(0.2, 1, 20) + rng.normal(0, 0.5, (5, 20))
    found = estimate([(1, sample(values.ravel(), documents=document_numbers([*range(20)] * 5)))])
    assert_agrees(found, stats.ttest_1samp(values.mean(0), 0))


@pytest.mark.parametrize("seeds", [2, 3, 10])
def test_where_only_one_systems_seeds_differ_it_is_their_t_test(seeds):
    rng = np.random.default_rng(seeds)
    gains, difficulty = rng.normal(1, 1, seeds), rng.normal(size=30)
    found = estimate([(1, sample(gains[:, None] + difficulty)), (-1, sample(difficulty))])
    assert_agrees(found, stats.ttest_1samp(gains, 0))


def test_the_variance_is_that_of_leaving_out_each_document_in_a_plain_loop():
    rng = np.random.default_rng(2)
    documents, weights = rng.integers(9, size=80), rng.integers(0, 9, 80)
    values = rng.normal(size=9)[documents] + rng.normal(0, 0.3, 80)
    without = [np.average(values[documents != one], weights=weights[documents != one]) for one in range(9)]
    expected = 8 / 9 * ((np.array(without) - np.average(values, weights=weights)) ** 2).sum()
    [found] = variances([(1, sample(np.where(weights, values, np.nan), weights, documents))])
    assert found.value == pytest.approx(expected)


def test_on_a_large_test_set_it_is_close_to_the_bootstrap():
    rng = np.random.default_rng(3)
    values, weights = rng.normal(0.08, 1, 400), rng.integers(1, 9, 400)

    def mean(values, shares, axis):
        return np.average(values, axis, shares)

    oracle = stats.bootstrap((values, weights), mean, paired=True, method="percentile", rng=rng)
    interval = estimate([(1, sample(values, weights))]).interval()
    assert interval == pytest.approx(oracle.confidence_interval, abs=0.006)


def test_identical_systems_do_not_differ():
    found = estimate([(1, sample([0.1, 0.7, 0.3])), (-1, sample([0.1, 0.7, 0.3]))])
    assert (found.mean, found.interval(), found.p()) == (0, (0, 0), 1)


@pytest.mark.parametrize(("wins", "losses"), [(2, 0), (5, 0), (6, 1), (6, 4), (12, 4)])
@pytest.mark.parametrize("ties", [0, 100])
def test_a_few_wins_and_losses_are_no_more_than_a_sign_test(wins, losses, ties):
    found = estimate([(1, sample([1] * wins + [-1] * losses + [0] * ties))])
    assert found.p() == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_on_a_few_documents_p_is_at_least_the_permutation_tests():
    means = np.array([0.5, 0.6, 0.4, 0.55, 0.45, 0.5, -0.45])
    found = estimate([(1, sample(means.repeat(3), documents=np.arange(7).repeat(3)))])
    oracle = stats.permutation_test([means], np.mean, permutation_type="samples").pvalue
    assert found.p() == pytest.approx(oracle) and oracle > stats.ttest_1samp(means, 0).pvalue


def test_one_paragraph_says_nothing_of_the_mean():
    assert mean_interval([0.5], [None], -1, 1) == (-1, 1)


def test_systems_that_share_their_runs_are_paired_by_seed():
    base = np.array([[0.0], [5.0], [9.0]]) + np.arange(10)
    assert estimate([(1, sample(base + 1)), (-1, sample(base))]).p() > 0.5
    paired = estimate([(1, sample(base + 1, runs=("a",))), (-1, sample(base, runs=("a",)))])
    assert paired.interval() == pytest.approx((1, 1))


def share_significant(seeds, seed_sd, sizes, gain=0.0):
    """How often two systems with these numbers of seeds are told apart, if the first is better by `gain`.

    A score's noise has deviation 0.2, and so has a system's liking for a document. One run is a fixed system.
    """
    rng = np.random.default_rng([*seeds, len(sizes)])
    documents = np.repeat(np.arange(len(sizes)), sizes)
    tables = []
    for count, mean in zip(seeds, (gain, 0), strict=True):
        liking = rng.normal(0, 0.2, (TRIALS, 1, len(sizes)))[..., documents]
        luck = rng.normal(0, seed_sd if count > 1 else 0, (TRIALS, count, 1))
        tables.append(mean + liking + luck + rng.normal(0, 0.2, (TRIALS, count, len(documents))))
    first, second = (sample(table, documents=documents) for table in tables)
    difference = first.by_seed().mean(-1) - second.by_seed().mean(-1)
    significant = abs(difference) > margin(variances([(1, first), (-1, second)]), ALPHA)
    # All trials were judged at once. `compare` judges one at a time, and on few documents is stricter.
    for trial in {significant.argmin(), significant.argmax()}:
        systems = {
            name: ScoreTable({"tau": table[trial]}, np.full(len(documents), 5), documents)
            for name, table in zip("ab", tables, strict=True)
        }
        [test] = compare_tables(systems, "tau").tests
        if len(sizes) > 16 or test.p_holm < ALPHA:
            assert (test.p_holm < ALPHA) == significant[trial]
    print(f"seeds {seeds}, their sd {seed_sd}, {len(sizes)} documents, gain {gain}: {significant.mean():.1%}")
    return significant.mean()


@pytest.mark.parametrize("test_set", TEST_SETS)
@pytest.mark.parametrize("seeds", [(1, 1), (2, 1), (2, 2), (3, 1), (3, 3), (5, 1), (5, 5), (10, 1), (10, 2)])
def test_equal_systems_are_told_apart_at_most_one_time_in_twenty(seeds, test_set):
    for seed_sd in (0, 0.1, 1) if max(seeds) > 1 else (0,):
        assert share_significant(seeds, seed_sd, TEST_SETS[test_set]) <= MOST_ALARMS


@pytest.mark.parametrize("test_set", ["no documents", "20 documents"])
@pytest.mark.parametrize(("seeds", "gain"), [(1, 0.25), (2, 0.75), (3, 0.3), (5, 0.25), (10, 0.25)])
def test_a_real_gain_is_found(seeds, gain, test_set):
    assert share_significant((seeds, seeds), 0.03, TEST_SETS[test_set], gain) > 0.8


@pytest.mark.parametrize("paragraphs", [10, 30, 200])
@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_the_level_holds_for_exact_matches_which_are_all_or_nothing(paragraphs, rate):
    first, second = np.random.default_rng(paragraphs).random((2, TRIALS, 1, paragraphs)) < rate
    widths = margin(variances([(1, sample(first)), (-1, sample(second))]), ALPHA)
    assert (abs(first.mean((1, 2)) - second.mean((1, 2))) > widths).mean() <= MOST_ALARMS


@pytest.mark.parametrize(("count", "share"), [(10, 0.9), (20, 0.9), (60, 0.03), (200, 0.01), (40, 0.5)])
def test_a_share_near_its_limits_is_still_covered(count, share):
    coverage = 0
    for wins in range(count + 1):
        low, high = mean_interval([1] * wins + [0] * (count - wins), [None] * count, 0, 1)
        wilson = stats.binomtest(wins, count).proportion_ci(method="wilson")
        assert low <= wilson.low + 1e-12 and high >= wilson.high - 1e-12
        coverage += stats.binom.pmf(wins, count, share) * (low <= share <= high)
    assert coverage > 0.94
