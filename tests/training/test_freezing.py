"""What --freeze-encoder fixes, in any encoder, and that frozen layers have no dropout."""

import pytest
import torch
import transformers
from torch import nn

from pairwise_plugins import register_encoder
from pairwise_plugins.encoders import PairEncoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.training import TrainingConfig
from pairwise_plugins.training.model import build_host


class Stock(PairEncoder):
    def __init__(self, backbone=None, outputs=()):
        super().__init__(outputs)
        self.bert = backbone and transformers.AutoModel.from_pretrained(backbone)
        self.head = nn.Linear(16, 1)


@pytest.fixture
def frozen(scratch_registry, make_corpus, tmp_path):
    register_encoder("stock", Stock)
    fixed = {"train": make_corpus(2), "output": tmp_path / "out", "freeze_encoder": True}
    return lambda **options: build_host(TrainingConfig(**fixed, **options))


def test_a_stock_transformer_is_frozen(frozen, tiny_bert):
    encoder = frozen(encoder="stock", backbone=tiny_bert).encoder
    learning = [name for name, weight in encoder.named_parameters() if weight.requires_grad]
    assert learning == ["head.weight", "head.bias"]
    assert not any(module.training for module in encoder.bert.modules())


def test_an_encoder_with_nothing_to_freeze_is_refused(frozen):
    with pytest.raises(OptionError, match="no pretrained transformer"):
        frozen(encoder="stock")


def test_frozen_context_layers_have_no_dropout_and_new_layers_keep_theirs(frozen, run, tiny_bert):
    host = frozen(host="berson", init_encoder=run(encoder="bert-global", max_steps=1).folder)
    assert not any(module.training for module in host.encoder.context.modules())
    assert all(module.training for module in host.paragraph_encoder.modules())
    assert frozen(encoder="bert-global", backbone=tiny_bert).encoder.context[0].training


@pytest.mark.parametrize("padding_free", [True, False])
@pytest.mark.parametrize("layers", [1, None])
def test_with_lora_only_attention_with_a_gradient_has_dropout(tiny_bert, monkeypatch, layers, padding_free):
    options = {"backbone": tiny_bert, "lora_rank": 2, "lora_layers": layers, "dropout": 0.1}
    encoder = build_host(TrainingConfig(train="unused", output="unused", **options)).encoder
    encoder.backbone.padding_free = padding_free
    attention, calls = torch.nn.functional.scaled_dot_product_attention, set()

    def noting(query, key, value, attn_mask=None, dropout_p=0.0, **others):
        calls.add((query.requires_grad, dropout_p))
        return attention(query, key, value, attn_mask, dropout_p, **others)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", noting)
    encoder([["first rain", "second birds"]])
    assert calls == ({(False, 0.0), (True, 0.1)} if layers else {(True, 0.1)})
    assert encoder.backbone.model.embeddings.training == (layers is None)
