"""The statistics that quantisation rests on, against one pass of the stock model."""

import weakref

import pytest
import torch
import transformers

from pairwise_plugins import create_encoder, create_host
from pairwise_plugins.onnx_backend.convert import bert_graph, layer_inputs
from pairwise_plugins.onnx_backend.convert.quantization import quantize_rows
from pairwise_plugins.onnx_backend.export import export_onnx


@pytest.mark.parametrize("architecture", ["bert", "albert"])
@torch.no_grad()
def test_repeated_calls_give_what_a_whole_pass_does(request, architecture):
    model = transformers.AutoModel.from_pretrained(request.getfixturevalue(f"tiny_{architecture}"))
    layers = bert_graph.transformer_layers(model)
    seen = {one: [] for one in layers[-1].modules() if isinstance(one, torch.nn.Linear)}
    hooks = [one.register_forward_hook(lambda one, given, _: seen[one].append(given[0][0])) for one in seen]
    with layer_inputs.recorded_calls(layers) as calls:
        for ids in ([2, 7, 8, 3], [2, 9, 3]):
            model(torch.tensor([ids]))
    for hook in hooks:
        hook.remove()
    found = layer_inputs.input_statistics(layers[-1], calls[layers[-1]], seen)
    assert len(found) == 6
    for linear, parts in seen.items():
        inputs = torch.cat(parts)
        assert found[linear].count == 7 * model.config.num_hidden_layers // len(layers)
        torch.testing.assert_close(found[linear].largest, inputs.abs().amax(0))
        torch.testing.assert_close(found[linear].products, inputs.T @ inputs, rtol=1e-4, atol=1e-4)
    assert not any(module._forward_pre_hooks for module in model.modules())


def test_only_one_layers_statistics_are_held_at_a_time(tiny_bert, tmp_path, monkeypatch):
    alive, counts = weakref.WeakSet(), []

    def counted(*given):
        found = layer_inputs.input_statistics(*given)
        alive.update(found.values())
        counts.append(len(alive))
        return found

    monkeypatch.setattr(bert_graph, "input_statistics", counted)
    create_host("pairwise", encoder=create_encoder("joint", backbone=tiny_bert)).save(tmp_path / "model")
    export_onnx(tmp_path / "model", tmp_path / "fast")
    assert counts == [4, 4]


def test_every_row_of_an_embedding_table_is_rounded_by_its_own_scale():
    torch.manual_seed(0)
    table = torch.randn(150, 8) * torch.logspace(-2, 2, 150)[:, None]
    integers, scales = quantize_rows(table)
    assert (integers.abs().amax(1) == 127).all()
    assert ((integers * scales - table).abs() <= 0.501 * scales).all()
