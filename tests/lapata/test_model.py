"""Counts, smoothing and scores against the equations, worked out with dictionaries."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import sparse

from pairwise_plugins.lapata.counts import NO_FEATURE, START, Counts
from pairwise_plugins.lapata.smoothing import katz_discounts
from pairwise_plugins.lapata.transitions import Transitions


def zipf_texts(count, vocabulary=300, seed=0):
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(1, vocabulary + 1)
    return [
        [
            {f"f{n}" for n in rng.choice(vocabulary, rng.integers(6), p=weights / weights.sum())}
            for _ in range(rng.integers(2, 6))
        ]
        for _ in range(count)
    ]


def count(texts):
    return Counts.of(texts, {feature for text in texts for sentence in text for feature in sentence}, [])


def distributions(counts, smoothing):
    size = len(counts.features)
    return np.exp(Transitions(counts, smoothing, "paper").terms(np.arange(size + 1), np.arange(size)))


def pair_counts(texts):
    steps = (step for text in texts for step in pairwise([{START}, *(s or {NO_FEATURE} for s in text)]))
    return Counter(pair for step in steps for pair in product(*step))


def plain_model(texts, features, smoothing):
    """P(a | b) and P(a), straight from the textbook."""
    pairs = pair_counts(texts)
    n, totals, marginal = Counter(pairs.values()), Counter(), Counter(features)
    for (b, a), r in pairs.items():
        totals[b] += r
        marginal[a] += r
    unigram = {a: marginal[a] / marginal.total() for a in features}
    common = 6 * n[6] / n[1]

    def row(b):
        seen = {a: pairs[b, a] for a in features if pairs[b, a]}
        if not seen:
            return unigram
        if smoothing == "absolute":
            return {
                a: (max(pairs[b, a] - 0.75, 0) + 0.75 * len(seen) * unigram[a]) / totals[b] for a in features
            }
        kept = {
            a: (r if r > 5 else ((r + 1) * n[r + 1] / n[r] - r * common) / (1 - common)) / totals[b]
            for a, r in seen.items()
        }
        alpha = (1 - sum(kept.values())) / (1 - sum(unigram[a] for a in seen))
        return {a: kept.get(a, alpha * unigram[a]) for a in features}

    return {b: row(b) for b in [*features, START]}, unigram


def test_counts_are_those_of_neighbours_and_starts():
    texts = zipf_texts(40)
    counts = count(texts)
    names = [*counts.features, START]
    assert {(names[b], names[a]): r for (b, a), r in counts.matrix.todok().items()} == pair_counts(texts)


@pytest.mark.parametrize("smoothing", ["katz", "absolute"])
@pytest.mark.parametrize("score", ["paper", "pmi"])
def test_scores_and_reasons_follow_the_equations(smoothing, score):
    texts = zipf_texts(400, seed=3)  # Good-Turing holds here up to Katz's limit
    counts = count(texts)
    conditional, unigram = plain_model(texts, counts.features, smoothing)
    model = Transitions(counts, smoothing, score)

    def shares(before, after):
        before, after = (
            {START} if s is None else s & unigram.keys() or {NO_FEATURE} for s in (before, after)
        )
        return {
            (b, a): math.log(conditional[b][a] / (unigram[a] if score == "pmi" else 1))
            / len(before)
            / len(after)
            for b, a in product(before, after)
        }

    for text in [*zipf_texts(15, 330, seed=1), [set(), {"unseen"}, {"f0", "unseen"}]]:
        scores = model.scores(text)
        assert scores.first == pytest.approx([sum(shares(None, after).values()) for after in text])
        for i, j in product(range(len(text)), repeat=2):
            assert i == j or scores.adjacency[i, j] == pytest.approx(sum(shares(text[i], text[j]).values()))
        for before, after in pairwise([None, *text]):
            expected, reasons = shares(before, after), model.reasons(before, after, 1000)
            assert {(b, a): share for b, a, share in reasons} == pytest.approx(expected)
            assert [share for *_, share in reasons] == pytest.approx(sorted(expected.values(), reverse=True))
            assert model.reasons(before, after, 2) == reasons[:2]


CORPORA = {
    "one pair": [[{"a"}, {"b"}]],
    "only reliable counts": [[{"a"}, {"b"}]] * 9,
    "no singletons": [[{"a"}, {"b"}]] * 2 + [[{"b"}, {"c"}]] * 3,
    "a row that saw everything": [[{"a"}, {"a"}, set(), {"a"}]],
    **{f"{size} texts": zipf_texts(size, seed=size) for size in (1, 2, 3, 5, 10, 30, 400)},
    **{f"{size} features": zipf_texts(20, size) for size in (2, 5, 12)},
}


@pytest.mark.parametrize("smoothing", ["katz", "absolute"])
@pytest.mark.parametrize("corpus", CORPORA)
def test_every_distribution_sums_to_one_and_rules_nothing_out(corpus, smoothing):
    table = distributions(count(CORPORA[corpus]), smoothing)
    assert table.sum(axis=1) == pytest.approx(1, abs=1e-10)
    assert table.min() > 0


def test_katz_frees_the_mass_of_the_singletons_even_under_a_lower_limit():
    for pairs, limit in [([0, 2000, 400, 160, 80, 50, 30, 99], 5), ([0, 200, 40, 16, 8, 0, 1, 3], 3)]:
        discounts = katz_discounts(np.array(pairs))
        assert (discounts[1 : limit + 1] < 1).all() and (discounts[limit + 1 :] == 1).all()
        assert sum(r * pairs[r] * (1 - discounts[r]) for r in range(7)) == pytest.approx(pairs[1])


def test_blocks_of_long_and_short_rows_and_of_many_rows():
    rng = np.random.default_rng(0)
    dense = (
        rng.integers(1, 9, (2201, 2200)) * (rng.random((2201, 2200)) < rng.random((2201, 1)) ** 12)
    ).astype("i4")
    counts = Counts([NO_FEATURE, *map(str, range(2199))], sparse.csr_array(dense), [])
    for size in (1, 3, 40, 2200):
        rows, columns = rng.permutation(2201)[:200], np.sort(rng.permutation(2200)[:size])
        assert (counts.block(rows, columns) == dense[np.ix_(rows, columns)]).all()
    assert distributions(counts, "katz").sum(axis=1) == pytest.approx(1)


def test_a_long_text_is_scored_in_pieces_alike(monkeypatch):
    model = Transitions(count(zipf_texts(100)), "katz", "paper")
    text = [sentence for text in zipf_texts(8, seed=1) for sentence in text]
    whole = model.scores(text)
    monkeypatch.setattr("pairwise_plugins.lapata.transitions._PAIRS_AT_ONCE", 200)
    pieces = model.scores(text)
    assert (pieces.adjacency == whole.adjacency).all() and (pieces.first == whole.first).all()
