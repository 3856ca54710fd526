"""The paper's beams and the greedy decoder, against their definitions written as plain loops."""

import numpy as np
import pytest

from pairwise_plugins import create_decoder


def plain_beam(matrix, width, name):
    sentences = range(len(matrix))
    beam = [([sentence], 0.0) for sentence in sentences]
    while len(beam[0][0]) < len(matrix):
        extended = []
        for prefix, score in beam:
            for new in sentences:
                if new not in prefix:
                    gain = 0.0
                    for earlier in prefix if name == "beam-2" else prefix[-1:]:
                        gain += matrix[earlier][new]
                    extended.append(([*prefix, new], score + gain))
        beam = sorted(extended, key=lambda entry: -entry[1])[:width]
    return beam[0][0]


def plain_greedy(matrix):
    unplaced, order = list(range(len(matrix))), []
    while unplaced:
        order.append(max(unplaced, key=lambda i: sum(matrix[i][j] - matrix[j][i] for j in unplaced)))
        unplaced.remove(order[-1])
    return order


def matrices(tied):
    rng = np.random.default_rng(0)
    for count in (2, 3, 4, 5, 6, 8, 11, 17) * 3:
        matrix = rng.integers(0, 3, (count, count)) / 2 if tied else rng.random((count, count))
        yield matrix * (1 - np.eye(count))


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("width", [1, 3, 64])
@pytest.mark.parametrize("name", ["beam-1", "beam-2"])
def test_beams_are_the_papers(name, width, tied):
    decoder = create_decoder(name, width=width)
    for matrix in matrices(tied):
        assert decoder.decode(matrix) == plain_beam(matrix, width, name)


@pytest.mark.parametrize("tied", [False, True])
def test_greedy_places_the_sentence_that_most_outweighs_the_rest(tied):
    for matrix in matrices(tied):
        assert create_decoder("greedy").decode(matrix) == plain_greedy(matrix)
