"""What every decoder promises its caller."""

import subprocess
import sys

import numpy as np
import pytest

from pairwise_plugins import create_decoder
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.errors import InputError, OptionError, PairwiseError

NAMES = ["auto", "beam-1", "beam-2", "exact-1", "exact-2", "greedy"]


@pytest.fixture(params=NAMES)
def decoder(request):
    return create_decoder(request.param)


class Returns(Decoder):
    def __init__(self, order):
        self.order = order

    def decode(self, probabilities):
        self.received = probabilities
        return self.order


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, np.float16, np.float32, np.float64])
def test_a_consistent_matrix_gives_its_order(decoder, dtype):
    gold = [3, 0, 4, 2, 1]
    positions = np.argsort(gold)
    order = decoder((positions[:, None] < positions).astype(dtype))
    assert order == gold
    assert {type(index) for index in order} == {int}


@pytest.mark.parametrize(
    ("matrix", "order"),
    [([], []), (np.zeros((0, 0)), []), ([[np.nan]], [0]), ([[0, 0.2], [0.7, 0]], [1, 0])],
)
def test_the_smallest_paragraphs(decoder, matrix, order):
    assert decoder(matrix) == order


@pytest.mark.parametrize("diagonal", [np.nan, np.inf, -7, 1])
def test_the_diagonal_is_ignored_and_the_matrix_unchanged(decoder, diagonal):
    matrix = np.random.default_rng(0).random((7, 7))
    expected = decoder(matrix)
    np.fill_diagonal(matrix, diagonal)
    before = matrix.copy()
    assert decoder(matrix) == expected
    np.testing.assert_array_equal(matrix, before)


@pytest.mark.parametrize("count", [4, 13])
def test_an_undecided_matrix_keeps_the_given_order(decoder, count):
    assert decoder(np.full((count, count), 0.5)) == list(range(count))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, np.nan], [0.5, 0]], r"NaN at \[0, 1\]"),
        ([[0, 0.5], [-np.inf, 0]], r"-inf at \[1, 0\]"),
        ([[0, 1.5], [0.5, 0]], r"1.5 at \[0, 1\].*sigmoid"),
        ([[0, -0.1], [0.5, 0]], "from 0 to 1"),
        (np.zeros((2, 3)), r"square.*\(2, 3\)"),
        (np.zeros((2, 2, 2)), "square"),
        (np.zeros((0, 2)), "square"),
        ([0.5], "square"),
        (0.5, "square"),
        ([[0, 0.5], [0.5]], "one length"),
        ([["0", "1"], ["0", "0"]], "real numbers"),
        ([[0, None], [1, 0]], "real numbers"),
        ([[0, 1j], [1, 0]], "real numbers"),
        (None, "real numbers"),
    ],
)
def test_a_bad_matrix_is_refused(decoder, matrix, message):
    with pytest.raises(InputError, match=message):
        decoder(matrix)


@pytest.mark.parametrize("name", ["auto", "beam-1", "beam-2"])
@pytest.mark.parametrize("width", [0, 2.5, "8", True])
def test_a_bad_width_is_refused(name, width):
    with pytest.raises(OptionError, match="width"):
        create_decoder(name, width=width)


def test_width_is_the_only_option():
    assert {name: create_decoder(name).spec["options"] for name in NAMES} == {
        "auto": {"width": None},
        "beam-1": {"width": 64},
        "beam-2": {"width": 64},
        "exact-1": {},
        "exact-2": {},
        "greedy": {},
    }
    with pytest.raises(OptionError, match="no option 'whole_prefix'"):
        create_decoder("beam-1", whole_prefix=True)


def test_only_auto_follows_its_host():
    assert [name for name in NAMES if create_decoder(name).follows_host] == ["auto"]
    with pytest.raises(OptionError, match=r"beam-2.*pair probabilities"):
        create_decoder("beam-2").search(OrderScores(first=[0, 1]))


def test_a_plugin_gets_a_clean_copy_and_may_return_an_array():
    plugin = Returns(np.array([1, 0]))
    order = plugin(np.array([[np.nan, 0.25], [0.5, 9]], dtype=np.float32))
    assert order == [1, 0]
    assert type(order[0]) is int
    np.testing.assert_array_equal(plugin.received, np.array([[0, 0.25], [0.5, 0]]), strict=True)


@pytest.mark.parametrize("order", [[0], [0, 0], [1, 2]])
def test_a_plugin_that_loses_a_sentence_is_caught(order):
    with pytest.raises(PairwiseError, match=r"Returns\.decode"):
        Returns(order)(np.full((2, 2), 0.5))


def test_decoding_does_not_import_torch():
    program = (
        "import sys, pairwise_plugins\n"
        "print(pairwise_plugins.create_decoder('auto')([[0, 0], [1, 0]]), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[1, 0] False"


def test_a_plugin_may_write_search_alone():
    class Searches(Decoder):
        def search(self, scores, rules):
            return create_decoder("greedy").search(scores, rules)

    assert Searches()([[0, 0.2], [0.8, 0]]) == [1, 0]
    with pytest.raises(OptionError, match="no search method"):
        Decoder()([[0, 0.2], [0.8, 0]])


# Its order is [2, 0, 3, 1].
WHOLE = np.array([[0, 0.9, 0.2, 0.8], [0.1, 0, 0.05, 0.3], [0.8, 0.95, 0, 0.9], [0.2, 0.7, 0.1, 0]])
ABOVE = np.triu(np.ones((4, 4), dtype=bool), 1)
SHUFFLE = np.ix_([3, 0, 2, 1], [3, 0, 2, 1])
INCOMPLETE = {
    "upper": np.triu(WHOLE),
    "lower": np.tril(WHOLE),
    "upper, as yes or no": np.triu(WHOLE > 0.5),
    "upper, all likely": np.triu(np.maximum(WHOLE, WHOLE.T)),
    "one direction of each pair": np.triu(WHOLE)[SHUFFLE],
    "lower at a half": np.where(ABOVE, WHOLE, 0.5),
    "mirrored": np.triu(WHOLE) + np.triu(WHOLE).T,
    "two sentences": [[0, 0.2], [0, 0]],
}


@pytest.mark.parametrize("name", [*NAMES, "topological", "topological-weighted"])
@pytest.mark.parametrize("kind", INCOMPLETE)
def test_a_matrix_without_both_directions_is_refused(name, kind):
    with pytest.raises(InputError, match=r"give both directions.*1 - P\[i\]\[j\]"):
        create_decoder(name)(INCOMPLETE[kind])


def test_a_completed_triangle_and_two_estimates_of_each_pair_are_decoded(decoder):
    upper = np.triu(WHOLE, 1)
    completed = upper + np.tril(1 - upper.T, -1)
    for matrix in (completed, 0.6 * WHOLE, 0.3 + 0.7 * WHOLE, WHOLE.round()):
        assert decoder(matrix) == [2, 0, 3, 1]
    assert decoder([[0, 1, 1], [0.3, 0, 1], [0, 0, 0]]) == [0, 1, 2], "a confident model's scores round to 1"
    undecided = WHOLE.round()
    undecided[2, 1] = 0  # a judge that says no both ways
    assert decoder(undecided) == [2, 0, 3, 1]
    assert decoder(np.full((3, 3), 0.7)) == [0, 1, 2], "as a pair encoder scores identical sentences"
