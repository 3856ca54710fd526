"""The constraint graph and its two sorts, against plain readings of their rules."""

from itertools import combinations, permutations

import numpy as np
import pytest

from pairwise_plugins import Orderer, create_decoder
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Scores
from pairwise_plugins.integrations.btsort import constraint_graph

CYCLE = [[0, 0.9, 0.2], [0.1, 0, 0.6], [0.8, 0.4, 0]]


@pytest.fixture(params=["topological", "topological-weighted"])
def decoder(request):
    return create_decoder(request.param)


def pairs(edges):
    return [(edge.before, edge.after) for edge in edges]


def random_matrices():
    rng = np.random.default_rng(0)
    return [rng.random((count, count)) for count in range(2, 13) for _ in range(8)]


def reaches(edges, start, goal):
    return start == goal or any(reaches(edges, after, goal) for before, after in edges if before == start)


@pytest.mark.parametrize(
    ("edges", "order", "dropped"),
    [
        ([(0, 1), (2, 0), (1, 2)], [0, 1, 2], [(2, 0)]),
        ([(1, 0), (0, 2), (2, 1)], [0, 2, 1], [(1, 0)]),
        ([(1, 0), (0, 2), (3, 0), (2, 1), (1, 3), (2, 3)], [0, 2, 1, 3], [(1, 0), (3, 0)]),
    ],
)
def test_cases_from_the_authors_sorter(edges, order, dropped):
    matrix = np.zeros((len(order), len(order)))
    matrix[tuple(zip(*edges, strict=True))] = 1
    graph = create_decoder("topological").graph(matrix)
    assert (pairs(graph.edges), graph.order, pairs(graph.dropped)) == (edges, order, dropped)


def test_topological_is_a_depth_first_search():
    def visit(matrix, path, finished, dropped):
        node = path[-1]
        for successor in np.flatnonzero(matrix[node] > matrix[:, node]):
            if successor in path:
                dropped.add((node, successor))
            elif successor not in finished:
                visit(matrix, [*path, successor], finished, dropped)
        finished.append(node)

    for matrix in random_matrices():
        finished, dropped = [], set()
        for root in range(len(matrix)):
            if root not in finished:
                visit(matrix, [root], finished, dropped)
        graph = create_decoder("topological").graph(matrix)
        assert (graph.order, set(pairs(graph.dropped))) == (finished[::-1], dropped)


def test_weighted_drops_an_edge_only_if_surer_ones_contradict_it():
    for matrix in random_matrices():
        graph = create_decoder("topological-weighted").graph(matrix)
        kept = []
        for before, after, _ in sorted(graph.edges, key=lambda edge: -edge.confidence):
            if not reaches(kept, after, before):
                kept.append((before, after))
        assert set(pairs(graph.kept)) == set(kept)


def test_an_edge_follows_the_difference_of_the_two_directions(decoder):
    assert decoder.graph([[0, 0.6], [0.9, 0]]).edges == [(1, 0, pytest.approx(0.65))]
    assert decoder.graph([[0, 0.3], [0.1, 0]]).edges == [(0, 1, pytest.approx(0.6))]


def test_ties_keep_the_given_order(decoder):
    graph = decoder.graph(np.full((5, 5), 0.7))
    assert (graph.order, pairs(graph.kept)) == ([0, 1, 2, 3, 4], list(combinations(range(5), 2)))


@pytest.mark.parametrize(("matrix", "order"), [([], []), ([[np.nan]], [0])])
def test_the_smallest_graphs(decoder, matrix, order):
    graph = decoder.graph(matrix)
    assert (decoder(matrix), graph.order, graph.edges, graph.dropped) == (order, order, [], [])


def test_a_bad_matrix_is_refused(decoder):
    with pytest.raises(InputError, match="NaN"):
        decoder.graph([[0, np.nan], [0.5, 0]])


def test_a_path_may_be_longer_than_the_recursion_limit(decoder):
    matrix = np.triu(np.random.default_rng(0).uniform(0.8, 1, (1200, 1200)))
    matrix += np.tril(1 - matrix.T, -1)
    matrix[0, -1], matrix[-1, 0] = 0.4, 0.6
    assert decoder(matrix) == list(range(1200))


def test_dot_marks_the_dropped_edges():
    lines = create_decoder("topological-weighted").graph(CYCLE).to_dot().splitlines()
    assert (lines[0], lines[-1]) == ("digraph constraints {", "}")
    assert [line.strip() for line in lines if "->" in line] == [
        '0 -> 1 [label="0.90"];',
        '2 -> 0 [label="0.80"];',
        '1 -> 2 [label="0.60", style=dashed, color=red, constraint=false];',
    ]


def test_dot_keeps_text_as_text():
    graph = create_decoder("topological").graph(CYCLE)
    lines = graph.to_dot(['"]; 0 -> 2 ["', "\\N ends in \\", "é &lt;\nb\0"]).splitlines()
    assert [line.strip() for line in lines[2:5]] == [
        r'0 [label="\"]; 0 -> 2 [\""];',
        r'1 [label="\\N ends in \\"];',
        r'2 [label="é &amp;lt;\nb "];',
    ]
    with pytest.raises(InputError, match="3 sentences, not 2"):
        graph.to_dot(["a", "b"])


class RockPaperScissors:
    def score_paragraphs(self, paragraphs):
        beats = {("rock", "scissors"), ("scissors", "paper"), ("paper", "rock")}
        matrices = [
            np.array(
                [
                    [0.5 if a == b else float((a, b) in beats) for b in paragraph.sentences]
                    for a in paragraph.sentences
                ]
            )
            for paragraph in paragraphs
        ]
        return [Scores(matrix) for matrix in matrices]


@pytest.mark.parametrize("words", [["rock", "paper", "scissors"], ["rock", "rock", "paper", "scissors"]])
def test_a_paragraphs_graph_is_the_orderers_however_it_is_shuffled(decoder, words):
    orderer, dropped = Orderer(RockPaperScissors(), decoder=decoder), set()
    for sentences in permutations(words):
        graph = constraint_graph(orderer, sentences)
        assert graph.order == orderer.order(sentences).indices
        dropped.add(tuple((sentences[before], sentences[after]) for before, after, _ in graph.dropped))
    assert len(dropped) == 1
    assert dropped != {()}


def test_a_paragraphs_graph_needs_a_decoder_that_has_one(decoder):
    assert constraint_graph(Orderer(RockPaperScissors(), decoder=decoder), []).order == []
    with pytest.raises(OptionError, match="decoder='topological'"):
        constraint_graph(Orderer(RockPaperScissors()), ["rock", "paper"])
