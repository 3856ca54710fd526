"""The statistics that quantisation rests on, against one pass of the stock model."""

import copy
import sys
import weakref

import pytest
import torch
import transformers

from pairwise_plugins.backbones.padding_free import Span
from pairwise_plugins.encoders import Backbone
from pairwise_plugins.onnx_backend.convert import graph_layers, joint_graph, layer_inputs, memory
from pairwise_plugins.onnx_backend.convert.quantization import (
    InputStatistics,
    quantize_linear,
)

ROWS = [[5, 7, 8], [9]]


def convert(folder):
    backbone = Backbone(folder).eval()
    with layer_inputs.recorded_inputs(backbone) as found:
        backbone(backbone.rows.pad([backbone.rows.row([words]) for words in ROWS], torch.device("cpu")))
    span = Span(0, None, True)
    graph_layers.graph_layers(backbone.model, span, found[span])


@pytest.mark.parametrize("architecture", ["bert", "albert"])
@torch.no_grad()
def test_the_statistics_are_those_of_a_stock_pass(request, architecture, monkeypatch):
    folder, found = request.getfixturevalue(f"tiny_{architecture}"), []
    monkeypatch.setattr(
        graph_layers,
        "quantize_linear",
        lambda *given: found.append(copy.deepcopy(given[1])) or quantize_linear(*given),
    )
    convert(folder)
    model = transformers.AutoModel.from_pretrained(folder)
    stack = model.encoder.layer if architecture == "bert" else model.encoder.albert_layer_groups
    seen = {
        one: []
        for name, one in stack.named_modules()
        if isinstance(one, torch.nn.Linear) and not name.endswith(("key", "value"))
    }
    for linear in seen:
        linear.register_forward_hook(lambda one, given, _: seen[one].append(given[0][0]))
    for words in ROWS:
        model(torch.tensor([[2, *words, 3]]))
    for statistics, parts in zip(found, seen.values(), strict=True):
        inputs = torch.cat(parts)
        assert statistics.count == len(inputs) == 8 * model.config.num_hidden_layers // len(stack)
        assert statistics.largest == pytest.approx(inputs.abs().amax(0).numpy(), abs=1e-4)
        assert statistics.products == pytest.approx((inputs.T @ inputs).tril().numpy(), abs=1e-3)


@torch.no_grad()
def test_only_one_layers_statistics_are_held_at_a_time(tiny_bert, monkeypatch):
    alive, counts = weakref.WeakSet(), []

    def counted(width):
        alive.add(statistics := InputStatistics(width))
        counts.append(len(alive))
        return statistics

    monkeypatch.setattr(layer_inputs, "InputStatistics", counted)
    convert(tiny_bert)
    assert counts == [1, 2, 3, 4] * 2


def test_every_row_of_an_embedding_table_is_rounded_by_its_own_scale():
    torch.manual_seed(0)
    table = torch.randn(600, 16) * torch.logspace(-2, 2, 600)[:, None]
    integers, scales = map(torch.from_numpy, joint_graph._quantized_table(table.clone()))
    assert (integers.abs().amax(1) == 127).all()
    assert ((integers * scales - table).abs() <= 0.501 * scales).all()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked to free the pages")
def test_discarding_a_weight_spares_its_neighbours():
    values = torch.ones(100_000)
    memory.discard(values[7:-9])
    memory.discard(values[:3])
    assert values[:7].all() and values[-9:].all() and values.mean() < 0.5
