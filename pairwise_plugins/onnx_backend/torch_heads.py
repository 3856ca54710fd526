"""A host whose layers have no NumPy form runs them in torch, on the graph's sentence vectors."""

from typing import cast

import torch

from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.encoders.base import Contexts, PairEncoder, PairEncoding, Paragraphs
from pairwise_plugins.encoders.joint import JointEncoder
from pairwise_plugins.host import load_host
from pairwise_plugins.hosts.neural import NeuralHost
from pairwise_plugins.onnx_backend.encoder import OnnxEncoder


class _JointOnGraph(PairEncoder):
    """`joint`, with the graph in its backbone's place."""

    def __init__(self, joint: JointEncoder, graph: OnnxEncoder) -> None:
        super().__init__(joint.outputs)
        self.joint, self.graph = joint, graph
        self.hidden_size, self.reads_context = joint.hidden_size, joint.reads_context

    def forward(self, paragraphs: Paragraphs, contexts: Contexts | None = None) -> PairEncoding:
        mask = self.sentence_mask(paragraphs)
        vectors, truncated = map(torch.from_numpy, self.graph(paragraphs, contexts))
        return self.joint.compare(vectors, truncated, mask)


def host_on_graph(checkpoint: Checkpoint, graph: OnnxEncoder, local_files_only: bool) -> NeuralHost:
    """The checkpoint's host on the CPU, for scoring only."""
    host = cast(NeuralHost, load_host(checkpoint, "cpu", "float32", local_files_only))
    host.encoder = _JointOnGraph(cast(JointEncoder, host.encoder), graph)
    return host.eval()
