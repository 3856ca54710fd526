"""The constraint graph: an edge for each pair of sentences, and the order that it was sorted into."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Floats, Indices, check_both_directions, read_probabilities
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.text.paragraph import ParagraphLike, as_paragraph, checked_sentences
from pairwise_plugins.text.presentation import present


class Edge(NamedTuple):
    """Sentence `before` precedes `after`. `confidence`, 0.5 to 1, is (1 + P(i,j) - P(j,i)) / 2."""

    before: int
    after: int
    confidence: float


@dataclass(frozen=True)
class ConstraintGraph:
    """`edges` has one edge for each pair. `order` is the topological order of those that were kept."""

    edges: list[Edge]
    order: list[int]

    @property
    def kept(self) -> list[Edge]:
        """The edges that the order obeys."""
        ranks = {node: rank for rank, node in enumerate(self.order)}
        return [edge for edge in self.edges if ranks[edge.before] < ranks[edge.after]]

    @property
    def dropped(self) -> list[Edge]:
        """The edges that were given up to break cycles."""
        kept = set(self.kept)
        return [edge for edge in self.edges if edge not in kept]

    def to_dot(self, sentences: Sequence[str] | None = None) -> str:
        """Graphviz text, with dropped edges dashed and red.

        Args:
            sentences: The nodes' labels, by node number. Without them, nodes show their numbers.
        """
        count = len(self.order)
        labels = list(map(str, range(count))) if sentences is None else checked_sentences(sentences)
        if len(labels) != count:
            raise InputError(f"the graph has {count} sentences, not {len(labels)}; give one for each node")
        lines = ["node [shape=box];", *(f"{node} [label={_quoted(labels[node])}];" for node in self.order)]
        # Without constraint=false, Graphviz would let the dropped edges move the nodes out of order.
        for edges, style in ((self.kept, ""), (self.dropped, ", style=dashed, color=red, constraint=false")):
            lines += [
                f'{edge.before} -> {edge.after} [label="{edge.confidence:.2f}"{style}];' for edge in edges
            ]
        return "digraph constraints {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


class GraphDecoder(Decoder):
    """A decoder that sorts the constraint graph, and can show it."""

    def graph(self, matrix: ArrayLike) -> ConstraintGraph:
        """The graph of `matrix` [N,N], P(i precedes j), with the order that calling this decoder gives."""
        check_both_directions(read_probabilities(matrix))
        return self.model_graph(matrix)

    def model_graph(self, matrix: ArrayLike) -> ConstraintGraph:
        """`graph`, without the check that both directions are given."""
        probabilities = read_probabilities(matrix)
        before, after, margins = pair_edges(probabilities)
        edges = list(map(Edge, before.tolist(), after.tolist(), ((1 + margins) / 2).tolist()))
        return ConstraintGraph(edges, self.model_order(probabilities))


def pair_edges(probabilities: Floats) -> tuple[Indices, Indices, Floats]:
    """Each pair's first and second sentence and |P(i,j) - P(j,i)|, all [N(N-1)/2]. A tie keeps i < j."""
    lower, higher = np.triu_indices(len(probabilities), 1)
    margins = probabilities[lower, higher] - probabilities[higher, lower]
    return np.where(margins >= 0, lower, higher), np.where(margins >= 0, higher, lower), np.abs(margins)


def constraint_graph(orderer: Orderer, sentences: ParagraphLike) -> ConstraintGraph:
    """The graph behind `orderer.order(sentences)`, with its nodes numbered by position in the input.

    Args:
        orderer: An orderer whose decoder is `topological` or `topological-weighted`.
        sentences: One paragraph, in any form that `orderer.order` takes.

    Returns:
        The edges, and the order that `orderer.order` gives.

    Raises:
        OptionError: The orderer has another decoder.

    Example:
        >>> orderer = Orderer.from_pretrained(decoder="topological")
        >>> len(constraint_graph(orderer, ["He ate it.", "He was full.", "Tom baked a cake."]).edges)
        3
    """
    if not isinstance(orderer.decoder, GraphDecoder):
        raise OptionError("this orderer's decoder has no graph; load it with decoder='topological'")
    paragraph = as_paragraph(sentences)
    presentation = present(paragraph)
    # Cycles are broken in the numbering that the orderer uses, which does not depend on the input's order.
    origins = np.array(presentation.origins, dtype=np.intp)
    graph = orderer.decoder.model_graph(orderer.pair_probabilities(paragraph)[np.ix_(origins, origins)])
    order = presentation.restore_order(graph.order)
    positions = dict(zip(graph.order, order, strict=True))
    edges = [Edge(positions[edge.before], positions[edge.after], edge.confidence) for edge in graph.edges]
    return ConstraintGraph(edges, order)


# Graphviz reads backslash escapes and HTML entities inside a quoted label.
_DOT_ESCAPES = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " "),
    ord("\n"): "\\n",
    ord("\\"): "\\\\",
    ord('"'): '\\"',
    ord("&"): "&amp;",
}


def _quoted(text: str) -> str:
    return f'"{text.translate(_DOT_ESCAPES)}"'
