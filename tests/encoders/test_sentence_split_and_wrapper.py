"""The `lstm`, `cls`, `split` and `global` encoders, against stock transformers and torch."""

import itertools
import runpy

import pytest
import torch
import transformers
from tokenizers.processors import TemplateProcessing

from pairwise_plugins import create_encoder, create_host
from pairwise_plugins.backbones import backbone as backbone_module
from pairwise_plugins.backbones.token_batch import BatchBuilder
from pairwise_plugins.hosts import load_encoder
from pairwise_plugins.testing import EncoderContract
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.model import build_host

TEXT = ["third birds sang", "first", "fourth we left home today quietly again"]


def close(found, expected):
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def stock(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return transformers.AutoModel.from_pretrained(folder), [tokenizer(text)["input_ids"] for text in TEXT]


def test_the_lstm_keeps_only_the_word_embeddings_and_joins_its_final_states(tiny_albert):
    encoder = create_encoder("lstm", backbone=tiny_albert, size=6, layers=2, outputs=["sentences"]).eval()
    model, rows = stock(tiny_albert)
    assert [name for name, _ in encoder.backbone.named_parameters()] == ["model.word_embeddings.weight"]
    for found, ids in zip(encoder([TEXT]).sentences[0], rows, strict=True):
        states = encoder.lstm(torch.layer_norm(model.get_input_embeddings()(torch.tensor(ids)), [8]))[0]
        close(found, torch.cat([states[-1, :3], states[0, 3:]]))


def test_cls_states_alone_and_together(tiny_bert):
    model, rows = stock(tiny_bert)
    alone, together = (
        create_encoder("cls", backbone=tiny_bert, outputs=["sentences"], together=both).eval()
        for both in (False, True)
    )
    close(alone([TEXT]).sentences[0], torch.stack([model(torch.tensor([ids]))[0][0, 0] for ids in rows]))
    segments = torch.tensor([[at % 2 for at, ids in enumerate(rows) for _ in ids]])
    states = model(torch.tensor([[*itertools.chain(*rows)]]), token_type_ids=segments)[0][0]
    close(together([TEXT[:2], TEXT]).sentences[1], states[[0, len(rows[0]), len(rows[0] + rows[1])]])


def test_a_shared_row_is_made_to_fit(tiny_bert):
    encoder = create_encoder("cls", backbone=tiny_bert, together=True, max_length=16)
    assert encoder([[TEXT[2], TEXT[2], TEXT[1], TEXT[2], TEXT[2]]]).truncated.tolist() == [[1, 1, 0, 0, 0]]


@pytest.mark.parametrize("backbone", ["tiny_bert", "tiny_albert", "tiny_roberta"])
@pytest.mark.parametrize(("lower", "outputs"), [(0, ["pairs"]), (1, ["pairs"]), (1, ["pairs", "sentences"])])
def test_the_split_runs_the_stock_layers(request, backbone, lower, outputs):
    folder = request.getfixturevalue(backbone)
    model, rows = stock(folder)
    options = {"lower_layers": lower, "outputs": outputs, "pair_vector": "cls"}
    encoder = create_encoder("split", backbone=folder, **options).eval()
    is_bert = backbone != "tiny_albert"
    layers = model.encoder.layer if is_bert else [model.encoder.albert_layer_groups[0]] * 2
    alone = [model(torch.tensor([ids]), output_hidden_states=True).hidden_states[lower] for ids in rows]
    with torch.no_grad():
        lean = encoder([TEXT[:2], TEXT]).pairs[1]
    for found, (i, j) in itertools.product(
        [lean, encoder([TEXT]).pairs[0]], itertools.permutations(range(3), 2)
    ):
        states = torch.cat([alone[i] + encoder.sides.weight[0], alone[j][:, 1:] + encoder.sides.weight[1]], 1)
        for layer in layers[lower:]:
            states = layer(states)
        close(found[i, j], states[0, 0])


def test_the_lower_layers_read_each_sentence_once(tiny_bert, monkeypatch):
    encoder, read = create_encoder("split", backbone=tiny_bert), {0: 0, 1: 0}
    original = encoder.backbone.layer_range

    def counted(tokens, start, *rest, **options):
        read[start] += len(tokens.input_ids)
        return original(tokens, start, *rest, **options)

    monkeypatch.setattr(encoder.backbone, "layer_range", counted)
    encoder([TEXT])
    assert read == {0: 3, 1: 6}


def test_the_split_suits_a_tokenizer_with_two_separators_and_no_segments(tiny_bert):
    """Multilingual MiniLM is a BERT with such a tokenizer."""
    encoder = create_encoder("split", backbone=tiny_bert, outputs=["sentences"]).eval()
    expected, tokenizer = encoder([TEXT]), encoder.backbone.tokenizer
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] [SEP] $B:0 [SEP]", [("[CLS]", 2), ("[SEP]", 3)]
    )
    encoder.backbone.rows = BatchBuilder(tokenizer)
    assert encoder.backbone.rows.special_count(2) == 4
    close(encoder([TEXT]).logits, expected.logits)
    close(encoder([TEXT]).sentences, expected.sentences)


def test_a_frozen_split_still_recomputes_its_upper_layers(tiny_bert, monkeypatch):
    encoder, calls = create_encoder("split", backbone=tiny_bert).eval(), []
    encoder.backbone.requires_grad_(False)
    [expected] = torch.autograd.grad(encoder([TEXT]).logits.sum(), encoder.sides.weight)
    original = backbone_module._recomputed
    monkeypatch.setattr(backbone_module, "_CPU_CHUNK_TOKENS", 30)
    monkeypatch.setattr(backbone_module, "has_spare_memory", lambda _: False)
    monkeypatch.setattr(backbone_module, "_recomputed", lambda *given: calls.append(1) or original(*given))
    close(torch.autograd.grad(encoder([TEXT]).logits.sum(), encoder.sides.weight)[0], expected)
    assert calls


class TestPositionsAroundAPlugin(EncoderContract):
    name = "global"

    @pytest.fixture
    def outputs(self):
        return ("sentences",)

    @pytest.fixture(autouse=True)
    def registered(self, scratch_registry, root):
        runpy.run_path(str(root / "examples" / "plugin" / "layer_mix.py"))

    def options(self, folder):
        return {"local": "layer-mix", "sharpness": 0.5, "permutations": 3}


def test_positions_come_from_the_models_own_order_and_never_from_the_slots(tiny_bert):
    encoder = create_encoder("global", backbone=tiny_bert, permutations=3).eval()
    torch.nn.init.normal_(encoder.context_head.weight)
    encoding = encoder([TEXT])
    close(encoder([TEXT[::-1]]).logits[0].flip(0, 1), encoding.logits[0])
    earliness = torch.tensor([0.0, 1, -1])
    logits = (earliness[:, None] - earliness)[None]
    assert encoder._places(logits, encoding).tolist() == [[[0.5, 0, 1]]]
    copies = torch.tensor([0.0, 1e-6, -1])
    assert encoder._places((copies[:, None] - copies)[None], encoding).tolist() == [[[0, 0, 1]]]
    draws = torch.stack([encoder.train()._places(logits, encoding)[:, 0] for _ in range(30)])
    assert draws.shape[1] == 3 and [len(draws[:, k].unique(dim=0)) > 1 for k in range(3)] == [0, 1, 1]


def test_with_zero_position_embeddings_a_second_reading_changes_nothing(tiny_bert):
    plain, twice = (create_encoder("global", backbone=tiny_bert, permutations=k).eval() for k in (0, 1))
    torch.nn.init.normal_(plain.context_head.weight)
    twice.load_state_dict(plain.state_dict(), strict=False)
    assert (twice([TEXT]).logits - plain([TEXT]).logits).abs().max() > 1e-3
    for weight in twice.positions.parameters():
        torch.nn.init.zeros_(weight)
    close(twice([TEXT]).logits, plain([TEXT]).logits)


def test_a_trained_encoder_is_wrapped_unchanged_and_can_stay_frozen(tiny_bert, make_corpus, tmp_path):
    shared = {"train": make_corpus(4), "max_steps": 2, "learning_rate": 0.01, "cpu": True}
    train(TrainingConfig(encoder="bert", backbone=tiny_bert, output=tmp_path / "local", **shared))
    expected = load_encoder(tmp_path / "local")([TEXT]).logits
    shared |= {"encoder": "global", "init_encoder": tmp_path / "local", "freeze_encoder": True}
    config = TrainingConfig(output=tmp_path / "global", **shared)
    close(build_host(config).eval().encoder([TEXT]).logits, expected)
    train(config)
    wrapper = load_encoder(tmp_path / "global")
    close(wrapper.local([TEXT]).logits, expected)
    assert not wrapper([TEXT]).logits.allclose(expected, atol=1e-3)


def test_options_reach_the_trained_encoder_inside_a_wrapper(tiny_bert, tmp_path):
    create_host("pairwise", encoder=create_encoder("bert", backbone=tiny_bert)).save(tmp_path)
    options = {"init_encoder": tmp_path, "max_length": 32, "encoder_options": {"permutations": 2}}
    wrapper = build_host(TrainingConfig(train="unused", output="unused", encoder="global", **options)).encoder
    assert (wrapper.permutations, wrapper.local.max_length) == (2, 32)
    assert wrapper.saved_spec()["options"]["local"]["options"]["max_length"] == 32
