"""The decoders that can search a host's own objective."""

import itertools

import numpy as np
import pytest

from pairwise_plugins import create_decoder
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.exact import exact_search
from pairwise_plugins.errors import OptionError


def transitions(rng, count):
    return OrderScores(adjacency=rng.normal(size=(count, count)), first=rng.normal(size=count))


def test_greedy_takes_the_best_opening_and_then_each_best_successor():
    rng = np.random.default_rng(0)
    for count in range(9):
        scores, expected = transitions(rng, count), []
        while unplaced := set(range(count)) - set(expected):
            row = scores.adjacency[expected[-1]] if expected else scores.first
            expected.append(max(unplaced, key=row.__getitem__))
        assert create_decoder("greedy").search(scores) == expected


@pytest.mark.parametrize(("name", "options"), [("exact-1", {}), ("beam-1", {"width": 120})])
def test_a_full_search_finds_the_optimum_of_all_four_terms(name, options):
    rng = np.random.default_rng(1)
    for count in (0, 1, 2, 3, 4, 5, 5, 5):
        scores = OrderScores(*rng.normal(size=(2, count, count)), *rng.normal(size=(2, count)))
        best = max(itertools.permutations(range(count)), key=scores.total)
        assert create_decoder(name, **options).search(scores) == list(best)


@pytest.mark.parametrize("name", ["beam-2", "exact-2", "topological", "topological-weighted"])
def test_the_others_refuse(name):
    with pytest.raises(OptionError, match=f"'{name}' .* pair probabilities"):
        create_decoder(name).search(OrderScores(first=[0, 1]))


def test_auto_finds_the_best_transitions_just_past_its_exact_range():
    rng = np.random.default_rng(2)
    for count in (13, 14, 15) * 3:
        scores = transitions(rng, count)
        assert create_decoder("auto").search(scores) == exact_search(scores)


@pytest.mark.parametrize("name", ["auto", "beam-1", "beam-2"])
def test_the_width_has_a_limit(name):
    assert create_decoder(name, width=10_000).width == 10_000
    with pytest.raises(OptionError, match=r"limit.*10,000"):
        create_decoder(name, width=10_001)
