"""Encoder-decoders and decoder-only models as backbones, against the stock model run on one row."""

import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.backbones.lora import add_lora
from pairwise_plugins.encoders import Backbone, LocalPair
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.hosts import load_encoder
from pairwise_plugins.hosts.transformers_export import export_transformers
from pairwise_plugins.training import TrainingConfig, train

STORY = ["rain fell", "we left home quietly today", "birds sang again"]
LONGER = ["first " * 9, "second", "third rain", "fourth birds"]
WORDS = sorted({*" ".join(STORY + LONGER).split(), "fifth", "a", "b"})
IDS = {word: index for index, word in enumerate(["<unk>", "<s>", "</s>", *WORDS])}
START, END = [IDS["<s>"]], [IDS["</s>"]]

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.2}
LLAMA = SIZES | {"intermediate_size": 32, "num_key_value_heads": 1}
T5 = {"d_model": 16, "d_kv": 4, "d_ff": 32, "num_layers": 2, "num_heads": 3}
MBART = {"d_model": 16, "init_std": 0.2} | {
    f"{side}_{key}": size
    for side in ("encoder", "decoder")
    for key, size in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 32))
}
ENDS = {"eos_token": "</s>"}
# The stock class and its sizes; the tokenizer's template and settings; what opens, joins and closes a row.
FAMILIES = {
    "gpt2": ("GPT2LMHeadModel", SIZES, None, ENDS, ([], END, END)),
    "llama": (
        "LlamaForCausalLM",
        LLAMA,
        ("<s> $A", "<s> $A <s>:1 $B:1"),
        # This padding token is a new one, past the end of the model's embeddings.
        ENDS | {"bos_token": "<s>", "pad_token": "<pad>", "padding_side": "left"},
        (START, START, END),
    ),
    "no-special-tokens": ("MistralModel", LLAMA, None, {}, ([], [], [])),
    "t5": ("T5ForConditionalGeneration", T5, ("$A </s>", "$A </s> $B </s>"), ENDS, ([], END, END)),
    "t5-encoder": ("T5EncoderModel", T5, ("$A </s>", "$A </s> $B </s>"), ENDS, ([], END, END)),
    "mbart": (
        "MBartForConditionalGeneration",
        MBART,
        ("$A </s>", "$A $B </s>"),
        {"cls_token": "<s>", "sep_token": "</s>"},
        ([], END, END),
    ),
}
CAUSAL = ("gpt2", "llama", "no-special-tokens")


def save_family(folder, family, **changes):
    kind, sizes, template, settings, _ = FAMILIES[family]
    words = Tokenizer(models.WordLevel(IDS, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    if template:
        words.post_processor = processors.TemplateProcessing(*template, [("<s>", 1), ("</s>", 2)])
    transformers.TokenizersBackend(tokenizer_object=words, **settings).save_pretrained(folder)
    stock = getattr(transformers, kind)
    torch.manual_seed(0)
    stock(stock.config_class(vocab_size=len(IDS), **sizes, **changes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def folder(family, tmp_path_factory):
    return save_family(tmp_path_factory.mktemp(family), family)


def ids(sentence):
    return [IDS[word] for word in sentence.split()]


def stock_states(folder, family, row):
    model = transformers.AutoModel.from_pretrained(folder)
    return (model if family in CAUSAL else model.encoder)(input_ids=torch.tensor([row])).last_hidden_state[0]


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


class OwnStates(LocalPair):
    def token_states(self, tokens):
        return self.backbone.model(**self.backbone.model_inputs(tokens)).last_hidden_state


def test_a_pair_is_read_at_its_last_token(folder, family):
    opening, between, closing = FAMILIES[family][4]
    expected = stock_states(folder, family, opening + ids(STORY[2]) + between + ids(STORY[0]) + closing)[-1]
    for kind, outputs in (
        (LocalPair, ["pairs"]),
        (LocalPair, ["pairs", "sentences"]),
        (OwnStates, ["pairs"]),
    ):
        encoder = kind(folder, pair_vector="cls", outputs=outputs).eval()
        assert_close(encoder([LONGER, STORY]).pairs[1, 2, 0], expected)


@pytest.mark.parametrize("together", [False, True])
def test_a_sentence_is_read_at_its_last_token(folder, family, together):
    opening, _, closing = FAMILIES[family][4]
    rows = [opening + ids(sentence) + closing for sentence in STORY]
    if together:
        expected = stock_states(folder, family, rows[0] + rows[1] + rows[2])[len(rows[0] + rows[1]) - 1]
    else:
        expected = stock_states(folder, family, rows[1])[-1]
    encoder = create_encoder("cls", backbone=folder, outputs=["sentences"], together=together).eval()
    assert_close(encoder([LONGER, STORY]).sentences[1, 1], expected)


def test_joint_takes_a_causal_models_last_word_and_anothers_mean(folder, family):
    opening, between, closing = FAMILIES[family][4]
    before, words = opening + ids(STORY[0]) + between, ids(STORY[1])
    states = stock_states(folder, family, before + words + between + ids(STORY[2]) + closing)
    own = states[len(before) : len(before + words)]
    encoder = create_encoder("joint", backbone=folder, outputs=["sentences"]).eval()
    assert_close(encoder([LONGER, STORY]).sentences[1, 1], own[-1] if family in CAUSAL else own.mean(0))


@pytest.mark.parametrize("name", ["bart", "single-global", "ensemble-global", "lstm"])
def test_the_other_encoders_ignore_batch_mates(folder, name):
    encoder = create_encoder(name, backbone=folder).eval()
    alone = encoder([STORY])
    logits = alone.logits[alone.pair_mask]
    assert len(logits.unique()) == 6
    assert_close(encoder([LONGER, STORY]).logits[1, :3, :3][alone.pair_mask[0]], logits)


@pytest.mark.parametrize("light", [False, True])
def test_lora_is_saved_and_loaded(family, light, tmp_path):
    source = save_family(tmp_path / "source", family)
    host = create_host("pairwise", encoder=create_encoder("bert", backbone=source))
    before = Orderer(host).pair_probabilities(STORY)
    add_lora(host.encoder.backbone, rank=2, alpha=4, top_layers=1)
    for name, weight in host.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.5)
    expected = Orderer(host).pair_probabilities(STORY)
    assert abs(expected - before).max() > 0.01
    host.save(tmp_path / "saved", light=light)
    if not light:
        shutil.rmtree(source)
    found = Orderer.from_pretrained(tmp_path / "saved", device="cpu").pair_probabilities(STORY)
    assert found == pytest.approx(expected, abs=2e-3 if light else 1e-5)


def test_a_context_opens_the_row_of_a_pair(folder, family):
    opening, between, closing = FAMILIES[family][4]
    encoder = create_encoder("bert", backbone=folder, pair_vector="cls", outputs=["pairs"], context_length=2)
    found = encoder.eval()([STORY], ["fourth birds sang"]).pairs[0, 0, 1]
    context = ids("fourth birds") + between + closing
    row = opening + context + ids(STORY[0]) + between + ids(STORY[1]) + closing
    assert_close(found, stock_states(folder, family, row)[-1])


def test_every_weight_learns_and_the_export_has_them(folder, family, tmp_path):
    host = create_host("pairwise", encoder=create_encoder("bert", backbone=folder))
    host.encoder([STORY]).logits.sum().backward()
    with torch.no_grad():
        for weight in host.parameters():
            weight -= 0.1 * weight.grad.sign()
    host.save(tmp_path / "saved")
    export_transformers(tmp_path / "saved", tmp_path / "exported")
    row = ids(STORY[1])
    expected = host.eval().encoder.backbone.model(input_ids=torch.tensor([row])).last_hidden_state[0]
    assert_close(stock_states(tmp_path / "exported", family, row), expected)
    assert_close(Backbone(tmp_path / "exported").eval().model(torch.tensor([row]))[0][0], expected)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gpt2", {"encoder": "bert", "lora_rank": 4, "light": True}),
        ("llama", {"encoder": "cls"}),
        ("t5", {"encoder": "joint", "encoder_options": {"backbone_layers": 1}}),
    ],
)
def test_training_learns_the_order(name, options, make_corpus, tmp_path):
    backbone, text = save_family(tmp_path / name, name), ["third rain", "first birds", "second home"]
    settings = {"host": "pairwise", "learning_rate": 0.02, "max_steps": 40, "cpu": True, **options}
    train(TrainingConfig(train=make_corpus(100), output=tmp_path / "run", backbone=backbone, **settings))
    assert list(Orderer.from_pretrained(tmp_path / "run", device="cpu").order(text).indices) == [1, 2, 0]
    assert load_encoder(tmp_path / "run", outputs=["pairs"]).backbone.kind == Backbone(backbone).kind


def test_a_missing_weight_of_the_encoder_is_refused(tmp_path):
    path = f"{save_family(tmp_path, 't5')}/model.safetensors"
    kept = {
        name: t.clone() for name, t in load_file(path).items() if name != "encoder.final_layer_norm.weight"
    }
    save_file(kept, path, {"format": "pt"})
    with pytest.raises(CheckpointError, match=r"lacks 1 weights, such as encoder\.final"):
        Backbone(tmp_path)


def test_rows_stay_within_the_length_at_which_a_batch_would_be_rescaled(tmp_path):
    factors = {"short_factor": [1.0] * 4, "long_factor": [9.0] * 4, "original_max_position_embeddings": 12}
    rotations = {"rope_type": "longrope", "rope_theta": 100.0, "factor": 4.0, **factors}
    backbone = save_family(tmp_path, "llama", rope_parameters=rotations, max_position_embeddings=48)
    encoder = create_encoder("bert", backbone=backbone).eval()
    assert_close(
        encoder([["rain fell", "we"], ["first " * 12, "we"]]).logits[0],
        encoder([["rain fell", "we"]]).logits[0],
    )
    assert encoder.max_length == 12


def test_what_cannot_work_is_explained(tmp_path):
    folder = save_family(tmp_path / "t5", "t5")
    with pytest.raises(OptionError, match="only a BERT, RoBERTa or ALBERT can be split"):
        create_encoder("split", backbone=folder)
    sizes = {"image_size": 8, "patch_size": 4, "intermediate_size": 8, **SIZES}
    transformers.ViTModel(transformers.ViTConfig(**sizes)).save_pretrained(folder)
    with pytest.raises(CheckpointError, match=r"\(ViTModel\) gives no token states for plain text"):
        Backbone(folder)
