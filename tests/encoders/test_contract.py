"""The contract, over the registry: an encoder is tested by being registered."""

import runpy
import shutil

import pytest
import torch

from pairwise_plugins import create_encoder, list_encoders, register_encoder
from pairwise_plugins.encoders import LocalPair
from pairwise_plugins.testing import EncoderContract, tiny_backbone


class TestRegisteredEncoders(EncoderContract):
    @pytest.fixture(params=list_encoders())
    def encoder_name(self, request):
        return request.param

    def test_it_reads_a_context_only_with_a_budget(self, encoder_name, tiny_bert):
        """Otherwise the contract would skip its tests of contexts."""
        for length in (0, 4):
            encoder = create_encoder(encoder_name, backbone=tiny_bert, context_length=length)
            assert encoder.reads_context == bool(length)


class TestUnevenEnsemble(EncoderContract):
    name = "ensemble"

    def options(self, folder):
        backbones = [tiny_backbone(folder / "a", "albert", hidden_size=24), tiny_backbone(folder / "b")]
        return {"members": ["joint", "bert-global"], "backbone": backbones, "learned_weights": True}


class TestBersonStyleOptions(EncoderContract):
    name = "bert"

    def options(self, folder):
        return {
            "pair_vector": "cls",
            "pool_separator": True,
            "pair_pooling": "linear",
            "max_sentence_length": 6,
        }


class TestBartOnItsOwnArchitecture(EncoderContract):
    name = "bart"

    @pytest.fixture(autouse=True)
    def backbone(self, tiny_bart):
        self.source = tiny_bart

    def options(self, folder):
        return {"backbone": shutil.copytree(self.source, folder / "bart")}


class TestDocumentedPlugin(EncoderContract):
    @pytest.fixture
    def encoder_name(self, scratch_registry, root):
        runpy.run_path(str(root / "examples" / "plugin" / "layer_mix.py"))
        return "layer-mix"


class Leaky(LocalPair):
    def __init__(self, backbone, **options):
        super().__init__(backbone, **options)
        self.unused = torch.nn.Linear(2, 2)
        self.unsaved = torch.rand(())

    def token_states(self, tokens):
        states = self.backbone(tokens)
        return states + states.mean(0) + self.unsaved


def test_the_contract_catches_a_faulty_encoder(scratch_registry, tmp_path):
    register_encoder("leaky", Leaky)
    encoder = create_encoder("leaky", backbone=tiny_backbone(tmp_path / "sources")).eval()
    contract = EncoderContract()
    with pytest.raises(AssertionError, match="not close"):
        contract.test_independent_of_padding_and_batch_mates(encoder)
    with pytest.raises(AssertionError, match="not close"):
        contract.test_save_and_load(encoder, tmp_path)
    with pytest.raises(AssertionError, match=r"unused\.weight got no gradient"):
        contract.test_every_trainable_parameter_gets_a_gradient(encoder)
