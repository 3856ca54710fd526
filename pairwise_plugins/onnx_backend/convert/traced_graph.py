"""Any backbone as a float32 ONNX graph, by torch's own exporter."""

import logging
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.encoders.joint import joined_parts
from pairwise_plugins.errors import CheckpointError, first_line, import_extra
from pairwise_plugins.onnx_backend.encoder import graph_inputs


class _PooledBackbone(nn.Module):
    def __init__(self, backbone: Backbone, head: nn.Linear) -> None:
        super().__init__()
        self.model, self.head, self.takes_segments = backbone.model, head, backbone.takes_segments

    def forward(self, input_ids: Tensor, segment_ids: Tensor, pooling: Tensor) -> Any:
        segments = {"token_type_ids": segment_ids[None]} if self.takes_segments else {}
        pooled = pooling @ self.model(input_ids=input_ids[None], **segments).last_hidden_state[0]
        parts = pooled.reshape(-1, self.head.in_features).split(pooled.shape[1], dim=1)
        return self.head(joined_parts(parts))


def traced_graph(backbone: Backbone, head: nn.Linear, pooling: str) -> onnx.ModelProto:
    """A graph with the inputs and the output of `joint_graph`."""
    import_extra("onnxscript", "exporting a model in float32")
    rows, free = backbone.rows, torch.export.Dim.AUTO
    example = {
        name: torch.from_numpy(value)
        for name, value in graph_inputs(rows.row([[0, 0], [0, 0]]), pooling).items()
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every library that is not installed
    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                _PooledBackbone(backbone, head).eval(),
                tuple(example.values()),
                input_names=list(example),
                dynamic_shapes=[dict.fromkeys(range(value.ndim), free) for value in example.values()],
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = first_line(error.__cause__ or error)
        raise CheckpointError(f"torch cannot export the backbone {backbone.name}: {cause}") from error
    graph: onnx.ModelProto = program.model_proto
    # The exporter notes each node's Python stack, with this machine's paths.
    for node in graph.graph.node:
        del node.metadata_props[:]
    return graph
