"""Converting a model to its ONNX form."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from pairwise_plugins.backbones.backbone import Backbone, named_backbones
from pairwise_plugins.backbones.word_embeddings import WordEmbeddings
from pairwise_plugins.checkpoint import Checkpoint
from pairwise_plugins.encoders.base import encode
from pairwise_plugins.encoders.joint import JointEncoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import load_host
from pairwise_plugins.hosts.crf import CrfHost
from pairwise_plugins.hosts.neural import NeuralHost, evaluating
from pairwise_plugins.hosts.pairwise import PairwiseHost
from pairwise_plugins.onnx_backend.convert.graph_layers import has_graph_layers
from pairwise_plugins.onnx_backend.convert.joint_graph import joint_graph
from pairwise_plugins.onnx_backend.convert.layer_inputs import SpanInputs, recorded_inputs
from pairwise_plugins.onnx_backend.convert.span_graph import span_graph
from pairwise_plugins.onnx_backend.convert.traced_graph import traced_graph
from pairwise_plugins.onnx_backend.format import GRAPH_FILE, TOKENIZER_FILE, OnnxSettings, writing_onnx_form
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import present

logger = logging.getLogger(__name__)

# Protocol Buffers cannot write more.
_MOST_BYTES = 2**31
_FAMILIES = "the built-in encoders on BERT, ALBERT, RoBERTa or BART, and joint on any backbone"


def sample_paragraphs() -> list[Paragraph]:
    """Short texts of many kinds and in several languages, on which a model's activations are measured."""
    text = (Path(__file__).parent / "samples.txt").read_text(encoding="utf-8")
    return [Paragraph(tuple(block.splitlines())) for block in text.split("\n\n")]


def write_onnx_form(
    checkpoint: Checkpoint, folder: Path, *, quantize: bool = True, local_files_only: bool = False
) -> None:
    """Write the checkpoint's ONNX form into `folder`."""
    # A copy of its own, since converting may use up its weights.
    host = load_host(checkpoint, "cpu", "float32", local_files_only)
    if not isinstance(host, NeuralHost) or not named_backbones(host):
        raise OptionError("this model has no backbone, and so no ONNX form")
    with evaluating(host):
        if type(host.encoder) is JointEncoder:
            _write_joint(host, checkpoint, folder, quantize)
        else:
            _write_spans(host, checkpoint, folder, quantize)


def _write_joint(host: NeuralHost, checkpoint: Checkpoint, folder: Path, quantize: bool) -> None:
    """One graph from tokens to the heads' features, so that most such models need no torch afterwards."""
    encoder = cast(JointEncoder, host.encoder)
    backbone, heads = encoder.backbone, _heads(host)
    head = _side_by_side(list(heads.values()))
    quantized = quantize and has_graph_layers(backbone.model)
    _check_size(backbone, backbone, quantized)
    if quantized:
        [(span, rows)] = _sample_inputs(host, [backbone])[backbone].items()
        graph = joint_graph(backbone.model, head, span, rows)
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


def _write_spans(host: NeuralHost, checkpoint: Checkpoint, folder: Path, quantize: bool) -> None:
    """A graph for each span of layers that the encoder runs. All else stays in torch."""
    paths = {one: path for path, one in named_backbones(host) if not isinstance(one, WordEmbeddings)}
    inputs = _sample_inputs(host, [backbone for backbone in paths if has_graph_layers(backbone.model)])
    spans = [(one, span) for one in inputs for span in inputs[one] if span.start != span.stop]
    if left := ", ".join(backbone.name for backbone in paths if not inputs.get(backbone)):
        if not spans:
            raise OptionError(f"this encoder on {left} has no ONNX form; there is one for {_FAMILIES}")
        logger.warning("%s stays in torch; there is an ONNX form for %s", left, _FAMILIES)
    entries = [{"backbone": paths[backbone], **span._asdict()} for backbone, span in spans]
    settings = OnnxSettings(quantized=quantize and bool(spans), spans=entries)
    with writing_onnx_form(checkpoint, folder, settings) as staging:
        for name, (backbone, span) in zip(settings.files, spans, strict=True):
            _check_size(backbone, backbone.model.encoder, quantize)
            graph = span_graph(backbone.model, span, inputs[backbone][span] if quantize else None)
            (staging / name).write_bytes(graph.SerializeToString())


def _sample_inputs(host: NeuralHost, backbones: Sequence[Backbone]) -> dict[Backbone, SpanInputs]:
    """What the backbones' layers are given when the encoder reads the samples, as it would any text."""
    with ExitStack() as stack:
        found = {backbone: stack.enter_context(recorded_inputs(backbone)) for backbone in backbones}
        for index, paragraph in enumerate(sample_paragraphs() if backbones else []):
            # A model that reads contexts meets texts with one and without.
            if index % 2 and host.reads_context:
                paragraph = Paragraph(paragraph.sentences[1:], context=paragraph.sentences[0])
            encode(host.encoder, [present(paragraph).shown.sentences], [paragraph.context])
    return found


def _check_size(backbone: Backbone, part: nn.Module, quantized: bool) -> None:
    if sum(weight.numel() for weight in part.parameters()) * (1 if quantized else 4) >= _MOST_BYTES:
        raise OptionError(f"the graph of {backbone.name} would be above the 2 GiB that an ONNX file can hold")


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
