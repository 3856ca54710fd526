"""The padding-free path against stock transformers on the same weights."""

import random
import shutil
from dataclasses import replace

import pytest
import torch
import transformers

from pairwise_plugins import create_encoder
from pairwise_plugins.backbones import backbone, padding_free
from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.backbones.lora import add_lora
from pairwise_plugins.encoders import Backbone

WORDS = ["first", "second", "third", "rain", "we"]


def paragraphs(seed=0):
    rng = random.Random(seed)
    return [[" ".join(rng.choices(WORDS, k=rng.randint(1, 6))) for _ in range(size)] for size in (4, 1, 2, 3)]


def batch(model):
    """Rows of many lengths, in no order."""
    rows = [model.rows.row(model.rows.tokenize(paragraph)) for paragraph in paragraphs() + paragraphs(1)]
    return model.rows.pad(rows, torch.device("cpu"))


def results(encoder, *, fast):
    for _, part in named_backbones(encoder):
        part.padding_free = fast
    encoder.zero_grad()
    encoding = encoder(paragraphs())
    logits = encoding.logits[encoding.pair_mask].float()
    (logits * torch.linspace(-1, 2, len(logits))).sum().backward()
    return logits, {name: weight.grad for name, weight in encoder.named_parameters() if weight.requires_grad}


def with_lora(encoder):
    for _, part in named_backbones(encoder):
        add_lora(part, 2, 6)
    for name, weight in encoder.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.05)


@pytest.fixture(params=[None, 12, 4096], ids=["as-on-a-cpu", "as-on-a-gpu-in-bands", "as-on-a-gpu"])
def _layout(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(padding_free, "_CPU_SLACK", request.param)
        monkeypatch.setattr(padding_free, "_folding_pays", lambda device: True)


@pytest.fixture(params=["tiny_bert", "tiny_albert", "tiny_roberta"])
def folder(request):
    torch.manual_seed(0)
    return request.getfixturevalue(request.param)


@pytest.mark.usefixtures("_layout")
@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("name", ["bert", "bert-global", "joint"])
def test_logits_and_gradients_are_the_stock_ones(name, lora, folder, monkeypatch):
    encoder = create_encoder(name, backbone=folder)
    for key, weight in encoder.backbone.named_parameters():
        if key.endswith("bias"):  # they start at zero, which would hide mistakes
            torch.nn.init.normal_(weight, std=0.2)
    if lora:
        with_lora(encoder)
    expected = results(encoder.eval(), fast=False)
    monkeypatch.setattr(encoder.backbone.model, "forward", None)
    found = results(encoder, fast=True)
    assert all(gradient is not None for gradient in found[1].values())
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)
    with torch.no_grad():
        encoding = encoder(paragraphs())
    torch.testing.assert_close(encoding.logits[encoding.pair_mask], expected[0], atol=1e-4, rtol=1e-3)


@pytest.mark.usefixtures("_layout")
@pytest.mark.parametrize("name", ["bert", "joint"])
def test_autocast_stays_near_float32(name, folder):
    encoder = create_encoder(name, backbone=folder)
    with_lora(encoder)
    logits, gradients = results(encoder.eval(), fast=False)
    encoder.forward = torch.autocast("cpu", torch.bfloat16)(encoder.forward)
    rounded, rounded_gradients = results(encoder, fast=True)
    assert 0 < (rounded - logits).abs().max() < 0.1
    exact, near = (torch.cat([*map(torch.flatten, g.values())]) for g in (gradients, rounded_gradients))
    assert torch.cosine_similarity(exact, near, dim=0) > 0.99


@pytest.mark.parametrize("architecture", ["roberta", "camembert"])
def test_the_other_robertas_are_the_stock_ones_too(other_backbone, monkeypatch, architecture):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    encoder = create_encoder(
        "joint", backbone=other_backbone(architecture, initializer_range=0.2, **sizes)
    ).eval()
    expected = results(encoder, fast=False)
    monkeypatch.setattr(encoder.backbone.model, "forward", None)
    torch.testing.assert_close(results(encoder, fast=True), expected, atol=1e-4, rtol=1e-3)


def test_albert_with_several_groups_and_inner_layers(tiny_albert, tmp_path):
    shutil.copytree(tiny_albert, tmp_path, dirs_exist_ok=True)
    sizes = {"num_hidden_layers": 5, "num_hidden_groups": 2, "inner_group_num": 2}
    config = transformers.AutoConfig.from_pretrained(tiny_albert, **sizes)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    encoder = create_encoder("albert", backbone=tmp_path).eval()
    torch.testing.assert_close(
        results(encoder, fast=True), results(encoder, fast=False), atol=1e-4, rtol=1e-3
    )


@pytest.mark.usefixtures("_layout")
def test_each_dropout_acts_where_the_stock_one_does(folder):
    """At a rate of 1, dropout is not random."""
    model = Backbone(folder).train()
    tokens, dropouts = batch(model), [m for m in model.modules() if isinstance(m, torch.nn.Dropout)]
    real = tokens.attention_mask.bool()
    for chosen in dropouts:
        for dropout in dropouts:
            dropout.p = float(dropout is chosen)
        expected = model.model(**model.model_inputs(tokens)).last_hidden_state
        torch.testing.assert_close(model(tokens)[real], expected[real], atol=1e-4, rtol=1e-3)
        torch.testing.assert_close(model(tokens, first_only=True), expected[:, :1], atol=1e-4, rtol=1e-3)


def test_the_quick_gelu_is_torchs_and_never_subnormal():
    values = torch.linspace(-100, 100, 40_000).view(200, 200)
    found = padding_free._tanh_gelu_in_place(values.clone())
    torch.testing.assert_close(
        found, torch.nn.functional.gelu(values, approximate="tanh"), atol=1e-6, rtol=1e-6
    )
    assert found.abs().min() > 1e-20


def test_a_mask_with_holes_takes_the_stock_path(tiny_bert):
    model = Backbone(tiny_bert).eval()
    tokens = batch(model)
    tokens = replace(tokens, attention_mask=tokens.attention_mask.index_fill(1, torch.tensor([1]), 0))
    assert model(tokens).equal(model.model(**model.model_inputs(tokens)).last_hidden_state)


def test_a_hook_inside_the_model_is_called(tiny_bert):
    model, calls = Backbone(tiny_bert), []
    model.model.encoder.layer[0].register_forward_hook(lambda *_: calls.append(1))
    model(batch(model))
    assert calls == [1]


def test_no_linear_layer_sees_padding_and_the_last_sees_only_first_tokens(tiny_bert, monkeypatch):
    model, heights, linear = Backbone(tiny_bert), [], torch.nn.functional.linear
    tokens = batch(model)

    def counted(states, weight, bias):
        heights.append(len(states))
        return linear(states, weight, bias)

    monkeypatch.setattr(torch.nn.functional, "linear", counted)
    model(tokens, first_only=True)
    every, first = tokens.attention_mask.sum().item(), len(tokens.input_ids)
    assert heights == [every] * 4 + [first, every] + [first] * 3


@pytest.mark.parametrize("source", ["pairs", "single"])
def test_a_batch_is_tokenised_in_one_call(source, tiny_bert, monkeypatch):
    encoder = create_encoder("bert-global", backbone=tiny_bert, sentence_source=source)
    calls, tokenize = [], encoder.backbone.rows.tokenize
    monkeypatch.setattr(
        encoder.backbone.rows, "tokenize", lambda texts: calls.append(texts) or tokenize(texts)
    )
    encoder(paragraphs())
    assert calls == [[sentence for paragraph in paragraphs() for sentence in paragraph]]


def test_chunks_keep_every_row_within_every_limit():
    rng = random.Random(0)
    for _ in range(50):
        lengths = [rng.randint(1, 40) for _ in range(rng.randint(1, 60))]
        chunks = list(backbone._chunks(lengths, 100, 130, 35))
        assert sorted(index for chunk in chunks for index in chunk) == list(range(len(lengths)))
        for sizes in ([lengths[index] for index in chunk] for chunk in chunks):
            area = len(sizes) * max(sizes)
            assert sum(sizes) <= 100 and area <= 130 and area - sum(sizes) <= 35


def test_a_lowered_backbone_still_gives_float32_logits(folder, monkeypatch):
    monkeypatch.setattr(backbone, "_LOWERING_DEVICES", ("cpu",))
    encoder = create_encoder("bert", backbone=folder).eval()
    exact = encoder(paragraphs()).logits
    encoder.backbone.inference_dtype = torch.bfloat16
    assert encoder(paragraphs()).logits.equal(exact)
    with torch.no_grad():
        lowered = encoder(paragraphs()).logits
    assert 0 < (lowered - exact).abs().max() < 0.1
    assert not lowered.equal(lowered.bfloat16().float())
