"""`backbone_layers`, against the hidden states of the whole stock model."""

import numpy as np
import pytest
import torch
import transformers

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.encoders import Backbone
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.model import build_host

STORY = ["rain fell", "we left home", "birds sang"]
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
SIZES |= {"initializer_range": 0.2, "pad_token_id": 0}


@pytest.mark.parametrize("kind", ["bert", "albert", "xlm-roberta", "distilbert", "modernbert", "longformer"])
def test_the_states_are_those_of_that_layer(kind, other_backbone):
    folder = other_backbone(kind, **SIZES, **({"attention_window": [4] * 3} if kind == "longformer" else {}))
    backbone = create_encoder("joint", backbone=folder, backbone_layers=2).eval().backbone
    tokens = backbone.rows.pad([backbone.rows.row(backbone.rows.tokenize(STORY[:1]))], torch.device("cpu"))
    stock = transformers.AutoModel.from_pretrained(folder).eval()
    states = stock(**backbone.model_inputs(tokens), output_hidden_states=True).hidden_states
    last_step = getattr(stock, "final_norm", torch.nn.Identity())
    torch.testing.assert_close(backbone(tokens), last_step(states[2]), atol=1e-5, rtol=0)
    assert not torch.allclose(backbone(tokens), states[3], atol=1e-2)


@pytest.mark.parametrize("light", [True, False])
def test_a_trained_model_keeps_its_depth_in_both_backends(light, other_backbone, make_corpus, tmp_path):
    folder = other_backbone("bert", **SIZES)
    options = {"train": make_corpus(8), "lora_rank": 2, "lora_layers": 1, "light": light, "max_steps": 2}
    shallow = {"backbone": folder, "encoder_options": {"backbone_layers": 2}}
    train(TrainingConfig(output=tmp_path / "1", cpu=True, **shallow, **options))
    train(TrainingConfig(output=tmp_path / "2", init=tmp_path / "1", cpu=True, **options))
    orderer = Orderer.from_pretrained(tmp_path / "2", backend="torch", device="cpu")
    model = orderer.host.encoder.backbone.model
    before = transformers.AutoModel.from_pretrained(folder).state_dict()
    changed = [name for name, weight in model.state_dict().items() if not torch.equal(weight, before[name])]
    assert len(model.encoder.layer) == 2 and {name.split(".")[2] for name in changed} == {"1"}
    rounded = Orderer.from_pretrained(tmp_path / "2", backend="onnx").pair_probabilities(STORY)
    np.testing.assert_allclose(rounded, orderer.pair_probabilities(STORY), atol=0.02)


@pytest.mark.parametrize(
    ("layers", "groups", "message"),
    [(4, 1, "has only 3"), (0, 1, "at least 1"), ("2", 1, "whole number"), (2, 3, "several groups")],
)
def test_an_impossible_depth_is_refused(layers, groups, message, other_backbone):
    folder = other_backbone("albert", num_hidden_groups=groups, **SIZES)
    with pytest.raises(OptionError, match=message):
        create_encoder("joint", backbone=folder, backbone_layers=layers)
    with pytest.raises(OptionError, match=message):
        Backbone(folder, layers=layers)


@pytest.mark.parametrize("start", ["init", "init_encoder"])
def test_a_saved_models_depth_cannot_change(start, other_backbone, tmp_path):
    encoder = create_encoder("joint", backbone=other_backbone("bert", **SIZES), backbone_layers=2)
    create_host("pairwise", encoder=encoder).save(tmp_path / "saved")

    def build(layers):
        options = {start: tmp_path / "saved", "encoder_options": {"backbone_layers": layers}}
        return build_host(TrainingConfig(train="x", output="x", **options))

    assert len(build(2).encoder.backbone.model.encoder.layer) == 2
    for layers in (1, 3, None):
        with pytest.raises(OptionError, match="backbone_layers cannot change"):
            build(layers)


def test_one_backbone_at_two_depths_is_refused_before_training(tiny_bert):
    members = [{"name": "joint", "options": {"backbone_layers": layers}} for layers in (1, 2)]
    options = {"encoder": "ensemble", "backbone": tiny_bert, "encoder_options": {"members": members}}
    with pytest.raises(CheckpointError, match="the same backbone_layers"):
        build_host(TrainingConfig(train="x", output="x", **options))
