"""The exact and approximate searches over every mix of terms, against plain loops and enumeration."""

from itertools import combinations, pairwise, permutations

import numpy as np
import pytest

from pairwise_plugins import create_decoder
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.approximate import approximate_search
from pairwise_plugins.decoders.searches.exact import exact_search, exact_searches
from pairwise_plugins.decoders.searches.local_search import improve_order
from pairwise_plugins.decoders.searches.look_ahead import look_ahead_beam
from pairwise_plugins.errors import InputError

DIMENSIONS = {"precedence": 2, "adjacency": 2, "first": 1, "last": 1}
MIXES = [mix for size in range(1, 5) for mix in combinations(DIMENSIONS, size)]
every_mix = pytest.mark.parametrize("mix", MIXES, ids="+".join)


def random_terms(mix, count, seed=0, *, tied=False):
    rng = np.random.default_rng([seed, count])
    terms = {name: rng.normal(size=(count,) * DIMENSIONS[name]) for name in mix}
    return {name: (term.round() if tied else term).tolist() for name, term in terms.items()}


def total(terms, order):
    earned = 0
    if "precedence" in terms:
        earned += sum(terms["precedence"][i][j] for i, j in combinations(order, 2))
    if "adjacency" in terms:
        earned += sum(terms["adjacency"][i][j] for i, j in pairwise(order))
    if "first" in terms and order:
        earned += terms["first"][order[0]]
    if "last" in terms and order:
        earned += terms["last"][order[-1]]
    return earned


def enumerate_best(terms, count):
    return list(max(permutations(range(count)), key=lambda order: total(terms, order)))


@every_mix
def test_total_is_the_sum_of_the_terms(mix):
    terms, order = random_terms(mix, 5), [2, 4, 0, 3, 1]
    assert OrderScores(**terms).total(order) == pytest.approx(total(terms, order))


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({}, "at least one"),
        ({"precedence": np.zeros((3, 3)), "last": [0, 0]}, "one size"),
        ({"adjacency": np.zeros((2, 3))}, "adjacency must be square"),
        ({"first": np.zeros((2, 2))}, "first must be a vector"),
        ({"last": [0, np.nan]}, "last must hold finite"),
    ],
)
def test_bad_terms_are_refused(terms, message):
    with pytest.raises(InputError, match=message):
        OrderScores(**terms)


@every_mix
def test_exact_search_matches_enumeration(mix):
    for count in range(8):
        terms = random_terms(mix, count)
        order = exact_search(OrderScores(**terms))
        assert sorted(order) == list(range(count))
        assert total(terms, order) == pytest.approx(total(terms, enumerate_best(terms, count)))


@every_mix
def test_a_batch_is_searched_as_each_paragraph_alone(mix):
    for count, tied in [(2, False), (5, False), (5, True), (6, True)]:
        batch = [OrderScores(**random_terms(mix, count, seed, tied=tied)) for seed in range(12)]
        assert exact_searches(batch) == [exact_search(scores) for scores in batch]


@every_mix
def test_exact_search_breaks_ties_toward_lower_indices(mix):
    for seed in range(10):
        terms = random_terms(mix, 5, seed, tied=True)
        assert exact_search(OrderScores(**terms)) == enumerate_best(terms, 5)


@pytest.mark.parametrize(("name", "term"), [("exact-1", "adjacency"), ("exact-2", "precedence")])
def test_each_exact_decoder_has_its_own_objective(name, term):
    for matrix in np.random.default_rng(0).random((10, 6, 6)):
        assert create_decoder(name)(matrix) == enumerate_best({term: matrix.tolist()}, 6)


@pytest.mark.parametrize(("name", "count"), [("exact-1", 16), ("exact-2", 20)])
def test_exact_decoders_find_a_planted_order_among_many_subsets(name, count):
    positions = np.random.default_rng(0).permutation(count)
    assert create_decoder(name)(positions[:, None] < positions) == np.argsort(positions).tolist()


@pytest.mark.parametrize("name", ["exact-1", "exact-2"])
def test_exact_decoders_refuse_past_their_limit(name):
    decoder = create_decoder(name)
    decoder.check_size(20)
    with pytest.raises(InputError, match=r"at most 20 sentences, not 21.*'auto'"):
        decoder.check_size(21)
    with pytest.raises(InputError, match="at most 20"):
        decoder(np.full((21, 21), 0.5))


@every_mix
def test_a_look_ahead_beam_that_holds_every_state_is_exact(mix):
    # Six sentences have at most 60 (set, last) states a step, against 720 unmerged prefixes.
    for seed in range(3):
        terms = random_terms(mix, 6, seed)
        scores = OrderScores(**terms)
        order = look_ahead_beam(scores.margins(), scores.links(), 60).tolist()
        assert total(terms, order) == pytest.approx(total(terms, enumerate_best(terms, 6)))


@every_mix
def test_local_search_leaves_no_gainful_move(mix):
    count = 11
    terms = random_terms(mix, count)
    scores = OrderScores(**terms)
    order = improve_order(np.arange(count), scores.margins(), scores.links()).tolist()
    reached = total(terms, order)
    assert sorted(order) == list(range(count))
    assert reached >= total(terms, range(count))
    # Any move of a run swaps two adjacent stretches.
    for low, middle, high in combinations(range(count + 1), 3):
        moved = order[:low] + order[middle:high] + order[low:middle] + order[high:]
        assert total(terms, moved) <= reached + 1e-9


@every_mix
def test_approximate_search_comes_close_to_the_optimum(mix):
    reached = best = 0
    for count in (0, 1, 2, 3, 13, 14):
        terms = random_terms(mix, count)
        order = approximate_search(OrderScores(**terms), width=32)
        assert sorted(order) == list(range(count))
        reached += total(terms, order)
        best += total(terms, exact_search(OrderScores(**terms)))
    assert 0.95 * best <= reached <= best + 1e-9


@every_mix
def test_auto_is_exact_up_to_twelve_sentences_at_any_width(mix):
    scores = OrderScores(**random_terms(mix, 12))
    assert create_decoder("auto", width=1).search(scores) == exact_search(scores)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_auto_follows_a_long_chain_of_adjacency_terms(scale):
    rng = np.random.default_rng(0)
    positions = rng.permutation(60)
    # Some sentences score well after anything, as frequent words make them do in a count model.
    popularity = rng.normal(0, 5, 60)
    adjacency = 5 * (positions - positions[:, None] == 1) + rng.normal(size=(60, 60)) + popularity
    scores = OrderScores(adjacency=scale * adjacency, first=scale * (5 * (positions == 0) + popularity))
    assert create_decoder("auto").search(scores) == np.argsort(positions).tolist()


@pytest.mark.parametrize("value", [0, 0.1, -3])
def test_auto_copes_with_constant_terms(value):
    square, vector = np.full((15, 15), value), np.full(15, value)
    assert sorted(create_decoder("auto").search(OrderScores(square, square, vector, vector))) == [*range(15)]
