"""B-TSort (Prabhumoye, Salakhutdinov and Black, 2020): its graph, its decoders and its files."""

from pairwise_plugins.integrations.btsort.graph import ConstraintGraph, Edge, constraint_graph

__all__ = ["ConstraintGraph", "Edge", "constraint_graph"]
