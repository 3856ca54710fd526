import itertools
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from pairwise_plugins import Orderer, create_encoder, create_host, list_encoders
from pairwise_plugins.backbones import backbone
from pairwise_plugins.backbones.devices import choose_device
from pairwise_plugins.encoders import Backbone
from pairwise_plugins.errors import CheckpointError, InputError, OptionError, TruncationWarning
from pairwise_plugins.text.tokens import fit_pair

HUB_BACKBONES = [
    "albert/albert-base-v2",
    pytest.param("FacebookAI/roberta-base", marks=pytest.mark.slow),
    pytest.param("distilbert/distilbert-base-uncased", marks=pytest.mark.slow),
    "sentence-transformers/all-MiniLM-L6-v2",
]


@pytest.mark.hub
@pytest.mark.parametrize("name", HUB_BACKBONES)
def test_a_real_backbone_reads_pairs_as_stock_transformers_does(name, tmp_path):
    texts = ["Tom baked a cake.", "He ate it, and wasn't sorry."]
    encoder = create_encoder(
        "bert-global", backbone=name, pair_vector="cls", outputs=["pairs"], context_layers=1
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = tokenizer(*texts, return_tensors="pt", return_token_type_ids="distil" not in name)
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state[0, 0]
        found = encoder.eval()([[*texts, "A third sentence, longer than the others, pads them."]]).pairs[
            0, 0, 1
        ]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert encoder.max_length == 512

    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    assert not special & set(encoder.backbone.rows.tokenize(["a [SEP] <pad> </s> [CLS] <s> [MASK] b"])[0])

    orderer = Orderer(create_host("pairwise", encoder=create_encoder("joint", backbone=name)))
    orderer.save_pretrained(tmp_path)
    loaded = Orderer.from_pretrained(tmp_path, local_files_only=True, device="cpu")
    assert loaded.pair_probabilities(texts) == pytest.approx(orderer.pair_probabilities(texts), abs=1e-6)


def test_a_literal_separator_stays_text(tiny_bert):
    rows = Backbone(tiny_bert).rows
    assert rows.tokenize(["rain [SEP] fell"]) == rows.tokenize(["rain [ sep ] fell"])


def test_pairs_are_cut_as_the_stock_tokenizer_cuts_them(tiny_bert):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    for first, second, room in itertools.product(range(1, 9), range(1, 9), range(2, 12)):
        owners = tokenizer("a " * first, "b " * second, truncation=True, max_length=room + 3).sequence_ids()
        assert fit_pair(first, second, room) == (owners.count(0), owners.count(1)), (first, second, room)


@pytest.mark.parametrize("name", list_encoders())
@pytest.mark.parametrize("limit", [{"max_length": 20}, {"max_sentence_length": 8}, {}])
def test_truncation_is_counted_and_reported(name, limit, tiny_bert):
    encoder = create_encoder(name, backbone=tiny_bert, **limit)
    paragraph = ["rain fell", "birds sang " * (12 if limit else 100), "we left"]
    assert encoder([paragraph[::2], paragraph]).truncated.tolist() == [[False] * 3, [False, True, False]]
    with pytest.warns(TruncationWarning, match="1 sentence was truncated"):
        assert Orderer(create_host("pairwise", encoder=encoder)).order(paragraph).truncated == 1


@pytest.mark.parametrize("name", ["albert-global", "joint"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_recomputed_chunks_give_the_same_gradients(name, device, tiny_bert, monkeypatch):
    """With dropout on, so that the backward pass must replay it."""
    if device == "gpu" and (device := choose_device(None).type) == "cpu":
        pytest.skip("there is no CUDA or MPS device")
    encoder = create_encoder(name, backbone=tiny_bert).to(device).train()
    monkeypatch.setattr(Backbone, "_chunk_tokens", lambda *_: 20)
    monkeypatch.setattr(backbone, "has_spare_memory", lambda _: False)
    calls = []
    encoder.backbone.register_forward_pre_hook(lambda *_: calls.append(1))

    def gradients():
        encoder.zero_grad()
        torch.manual_seed(0)
        encoder([["rain fell", "we left home today", "birds sang again"]] * 3).logits[:, 0].sum().backward()
        return [parameter.grad for parameter in encoder.parameters()]

    recomputed, passes = gradients(), len(calls)
    monkeypatch.setattr(backbone, "_recomputed", lambda read, tokens: read(tokens))
    torch.testing.assert_close(recomputed, gradients())
    assert passes == 2 * (len(calls) - passes) - 1  # all but the last chunk


def test_spare_memory_saves_passes_and_changes_no_gradient(tiny_bert, monkeypatch):
    encoder = create_encoder("bert", backbone=tiny_bert).train()
    paragraph = ["rain fell", "we left", "birds sang"]
    builder = encoder.backbone.rows
    row_length = len(builder.row(builder.tokenize(paragraph[:2])))
    monkeypatch.setattr(Backbone, "_chunk_tokens", lambda *_: 6 * row_length)  # a chunk for each paragraph
    calls = []
    encoder.backbone.register_forward_pre_hook(lambda *_: calls.append(1))

    def step(chunks, answers):
        answers = iter(answers)
        monkeypatch.setattr(backbone, "has_spare_memory", lambda _: next(answers))
        calls.clear()
        encoder.zero_grad()
        torch.manual_seed(0)
        encoder([paragraph] * chunks).logits[:, 0, 1:].sum().backward()
        return len(calls), [parameter.grad for parameter in encoder.parameters()]

    passes, expected = step(3, [False, False])
    assert passes == 5
    for answers, wanted in ([True, True], 3), ([True, False], 4):
        passes, gradients = step(3, answers)
        assert passes == wanted
        torch.testing.assert_close(gradients, expected, rtol=0, atol=0)
    assert step(6, [True] * 5)[0] == 6
    assert step(7, [True] * 6)[0] == 13


def test_a_half_precision_backbone_loads_as_float32(tiny_bert, tmp_path):
    shutil.copytree(tiny_bert, tmp_path, dirs_exist_ok=True)
    transformers.AutoModel.from_pretrained(tiny_bert).half().save_pretrained(tmp_path)
    assert {parameter.dtype for parameter in Backbone(tmp_path).parameters()} == {torch.float32}


def test_an_incomplete_backbone_is_refused(tiny_bert, tmp_path):
    with pytest.raises(CheckpointError, match="does not exist"):
        Backbone(tmp_path / "absent")
    shutil.copytree(tiny_bert, tmp_path / "mute", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(CheckpointError, match="no usable tokenizer"):
        Backbone(tmp_path / "mute")
    weights = shutil.copytree(tiny_bert, tmp_path / "holed") / "model.safetensors"
    save_file({k: v.clone() for k, v in load_file(weights).items() if "layer.1.output" not in k}, weights)
    with pytest.raises(CheckpointError, match=r"lacks 4 weights, such as encoder\.layer\.1\.output"):
        Backbone(weights.parent)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bert", {"max_length": 129}, "reads at most 128"),
        ("bert", {"max_length": 4}, "at least 5"),
        ("bert", {"pair_vector": "mean"}, "one of pooler, cls"),
        ("bert-global", {"colour": 1}, "no option 'colour'.*context_layers.*pair_vector"),
        ("ensemble", {"colour": 1}, "no option 'colour'"),
        ("ensemble", {"members": "bert"}, "a list"),
        ("ensemble", {"backbone": ["a", "b", "c"]}, "3 backbones for 2 members"),
        ("ensemble", {"members": [{"name": "bert", "options": 3}]}, "a member is"),
        ("ensemble", {"member_defaults": 3}, "a table"),
        ("joint", {"outputs": None}, "pairs, sentences"),
        ("joint", {"outputs": ["words"]}, "pairs, sentences"),
        ("joint", {"backbone": ["a", "b"]}, "one backbone"),
    ],
)
def test_bad_options(name, options, message, tiny_bert):
    with pytest.raises(OptionError, match=message):
        create_encoder(name, **{"backbone": tiny_bert, **options})


@pytest.mark.parametrize("batch", [["one sentence", "another"], [], [[]], [["a", None]]])
def test_bad_batches(batch, tiny_bert):
    with pytest.raises(InputError):
        create_encoder("bert", backbone=tiny_bert)(batch)


def test_a_config_that_asks_for_tuples_still_works(tiny_bert, tmp_path):
    shutil.copytree(tiny_bert, tmp_path, dirs_exist_ok=True)
    transformers.AutoConfig.from_pretrained(tiny_bert, return_dict=False).save_pretrained(tmp_path)
    assert create_encoder("bert", backbone=tmp_path)([["a", "b"]]).logits.shape == (1, 2, 2)
