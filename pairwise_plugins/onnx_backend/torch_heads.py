"""A model whose heads have no NumPy form runs them in torch, on the states from its ONNX form."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch

from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.encoders.base import Contexts, PairEncoder, PairEncoding, Paragraphs
from pairwise_plugins.encoders.joint import JointEncoder
from pairwise_plugins.host import Host, Scores, capabilities_of
from pairwise_plugins.hosts.neural import NeuralHost
from pairwise_plugins.onnx_backend.encoder import OnnxEncoder
from pairwise_plugins.onnx_backend.format import OnnxSettings
from pairwise_plugins.onnx_backend.spans import SpanGraphs
from pairwise_plugins.text.paragraph import Paragraph


class TorchHeads:
    """Takes over `host`, in float32 on the CPU, and puts the form's graphs in its backbones' place."""

    def __init__(self, host: Host, folder: Path, settings: OnnxSettings) -> None:
        self._host = neural = cast(NeuralHost, host)
        self.reads_context, self.capabilities = neural.reads_context, capabilities_of(neural)
        if settings.spans is None:
            neural.encoder = _JointOnGraph(cast(JointEncoder, neural.encoder), OnnxEncoder(folder, settings))
        else:
            for path, backbone in named_backbones(neural):
                backbone.span_runner = SpanGraphs(folder, settings, path)
        neural.eval()

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """One at a time, since the rows of a call share a quantisation scale, and torch's rounding varies."""
        return [self._host.score_paragraphs([paragraph])[0] for paragraph in paragraphs]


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
