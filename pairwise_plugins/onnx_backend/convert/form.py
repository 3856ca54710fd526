"""Converting a `joint` model to its ONNX form."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.encoders.joint import JointEncoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.crf import CrfHost
from pairwise_plugins.hosts.neural import NeuralHost, evaluating
from pairwise_plugins.hosts.pairwise import PairwiseHost
from pairwise_plugins.onnx_backend.convert.bert_graph import (
    bert_graph,
    has_quantized_form,
    transformer_layers,
)
from pairwise_plugins.onnx_backend.convert.layer_inputs import recorded_calls
from pairwise_plugins.onnx_backend.convert.traced_graph import traced_graph
from pairwise_plugins.onnx_backend.format import GRAPH_FILE, TOKENIZER_FILE, OnnxSettings, writing_onnx_form
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import present

# Protocol Buffers cannot write more.
_MOST_BYTES = 2**31


def sample_paragraphs() -> list[Paragraph]:
    """Short texts of many kinds and in several languages, on which a model's activations are measured."""
    text = (Path(__file__).parent / "samples.txt").read_text(encoding="utf-8")
    return [Paragraph(tuple(block.splitlines())) for block in text.split("\n\n")]


def write_onnx_form(host: NeuralHost, checkpoint: Checkpoint, folder: Path, *, quantize: bool = True) -> None:
    """Write `host`, as loaded from `checkpoint` in float32 on the CPU, into `folder`."""
    encoder = cast(JointEncoder, host.encoder)
    backbone, heads = encoder.backbone, _heads(host)
    head = _side_by_side(list(heads.values()))
    quantized = quantize and has_quantized_form(backbone.model.config)
    size = sum(weight.numel() for weight in backbone.parameters()) * (1 if quantized else 4)
    if size >= _MOST_BYTES:
        raise OptionError(f"the graph of {backbone.name} would be above the 2 GiB that an ONNX file can hold")
    with evaluating(host):
        if quantized:
            with recorded_calls(transformer_layers(backbone.model)) as calls:
                for paragraph in sample_paragraphs():  # one at a time, as padding would count too
                    encoder([present(paragraph).shown.sentences])
            graph = bert_graph(backbone.model, head, calls)
        else:
            graph = traced_graph(backbone, head, encoder.layout.pooling)
    crf = None
    if "ends" in heads:
        log_weight, power = cast(CrfHost, host).precedence_weight.tolist()
        crf = {"log_weight": log_weight, "power": power, "long_text": host.long_text}
    settings = OnnxSettings(
        quantized=quantized,
        tokens=backbone.rows.special_ids,
        windows=asdict(encoder.layout),
        features={name: linear.out_features for name, linear in heads.items()},
        crf=crf,
    )
    with writing_onnx_form(checkpoint, folder, settings) as staging:
        (staging / GRAPH_FILE).write_bytes(graph.SerializeToString())
        backbone.tokenizer.backend_tokenizer.save(str(staging / TOKENIZER_FILE), pretty=False)


def _heads(host: NeuralHost) -> dict[str, nn.Linear]:
    """The linear layers that `OnnxScorer` expects of the graph. Any other host gets the plain vectors."""
    encoder: Any = host.encoder
    heads = {"earliness": encoder.earliness, "left": encoder.left, "right": encoder.right}
    if type(host) is PairwiseHost:
        return heads
    if type(host) is CrfHost and host.pair_adjacency is None:
        heads |= {"as_previous": host.as_previous, "as_next": host.as_next, "ends": host.ends}
        return heads if host.unrelated is None else heads | {"unrelated": host.unrelated}
    return {"sentences": _linear(torch.eye(encoder.hidden_size), torch.zeros(encoder.hidden_size))}


def _side_by_side(linears: Sequence[nn.Linear]) -> nn.Linear:
    biases = [linear(torch.zeros(linear.in_features)) for linear in linears]
    return _linear(torch.cat([linear.weight for linear in linears]), torch.cat(biases))


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    linear.load_state_dict({"weight": weight.detach(), "bias": bias.detach()}, assign=True)
    return linear
