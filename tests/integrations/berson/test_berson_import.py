"""Checkpoints of the authors' code, in the shapes and the states in which people have them."""

import argparse
import json
import shutil
import tempfile

import pytest
import torch

from pairwise_plugins import Orderer, PairwiseError, create_host
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.integrations.berson.host import BersonHost
from pairwise_plugins.integrations.berson.importer import import_checkpoint

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
SENTENCES = ["Rain fell.", "Birds sang.", "We left."]


@pytest.fixture
def load(tmp_path):
    def run(folder, **options):
        import_checkpoint(folder, tmp_path / "ours", overwrite=True, **options)
        return Orderer.from_pretrained(tmp_path / "ours", device="cpu", local_files_only=True).host

    return run


@pytest.fixture
def refusal(tmp_path):
    def run(folder, **options):
        with pytest.raises(PairwiseError) as raised:
            import_checkpoint(folder, tmp_path / "ours", **options)
        assert not (tmp_path / "ours").exists()
        assert "\n" not in str(raised.value)
        return str(raised.value)

    return run


def test_a_fresh_berson_has_the_architecture_of_an_imported_one(
    authors_weights, authors_folder, load, tmp_path
):
    imported = load(authors_folder(*authors_weights(feed_forward=64)))
    backbone = imported.encoder.backbone
    backbone.model.save_pretrained(tmp_path / "bert")
    backbone.tokenizer.save_pretrained(tmp_path / "bert")
    encoder = create_with_defaults("bert", {"backbone": tmp_path / "bert"}, BersonHost.encoder_defaults)
    fresh = create_host("berson", encoder=encoder).eval()
    assert repr(fresh) == repr(imported)
    options = [host.encoder.spec["options"] | {"backbone": None} for host in (fresh, imported)]
    assert json.dumps(options[0]) == json.dumps(options[1])
    fresh.load_state_dict(imported.state_dict())
    torch.testing.assert_close(*(host.remember(host.encoder([SENTENCES])) for host in (fresh, imported)))


@pytest.mark.parametrize(
    ("size", "backbone_layers", "layers", "feed_forward"), [(24, 3, 1, 7), (8, 1, 11, 50)]
)
def test_sizes_come_from_the_weights(
    authors_weights, authors_folder, load, size, backbone_layers, layers, feed_forward
):
    weights, _ = authors_weights(size, backbone_layers, layers, feed_forward)
    host = load(authors_folder(weights, {"num_attention_heads": 2}, file="model.safetensors"), heads=4)
    assert len(host.encoder.backbone.model.encoder.layer) == backbone_layers
    assert [layer.heads for layer in host.paragraph_encoder.layers] == [4] * layers
    last = weights[f"encoder.transformer_inter.{layers - 1}.feed_forward.w_2.weight"]
    assert torch.equal(host.paragraph_encoder.layers[-1].contract.weight, last)


def test_old_names_prefixes_buffers_and_half_precision(authors_weights, authors_folder, load):
    weights, config = authors_weights()
    expected = load(
        authors_folder({name: t.half().float() for name, t in weights.items()}, config)
    ).state_dict()
    old = {
        "module." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor.half()
        for name, tensor in weights.items()
    }
    old["module.bert.embeddings.position_ids"] = torch.arange(80)[None]
    folder = authors_folder(old, config)
    torch.save(old, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(load(folder).state_dict(), expected, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("word", "saved", "given", "expected"),
    [
        ("[Unused]", None, None, "cafe"),
        ("Café", None, None, "Café"),
        ("Café", True, None, "cafe"),
        ("Café", True, False, "Café"),
    ],
)
def test_casing(authors_weights, authors_folder, load, word, saved, given, expected):
    pieces = [*SPECIAL, "\u2028", "cafe", word]
    folder = authors_folder(*authors_weights(pieces=pieces), pieces)
    if saved is not None:
        (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": saved}))
    assert load(folder, lower_case=given).encoder.backbone.rows.tokenize(["Café"]) == [
        [pieces.index(expected)]
    ]


def test_added_tokens_keep_their_ids(authors_weights, authors_folder, load):
    folder = authors_folder(*authors_weights(pieces=range(8)), [*SPECIAL, "rain"])
    (folder / "added_tokens.json").write_text('{"[male]": 7, "[female]": 6}')
    assert load(folder).encoder.backbone.rows.tokenize(["[male] rain [female]"]) == [[7, 5, 6]]


def test_a_vocabulary_shorter_than_the_table_is_warned_of(authors_weights, authors_folder, load, caplog):
    load(authors_folder(*authors_weights()))
    assert "tokens but" not in caplog.text
    load(authors_folder(*authors_weights(), [*SPECIAL, "Rain"]))
    assert "has 6 tokens but the model has 12" in caplog.text


def test_a_renamed_weight_is_named_both_ways(authors_weights, authors_folder, refusal):
    weights, config = authors_weights()
    weights["pw.weight"] = weights.pop("pw_k.weight")
    assert "pw_k.weight, and has the surplus weight pw.weight" in refusal(authors_folder(weights, config))


def test_the_result_stands_alone(authors_weights, authors_folder, tmp_path):
    folder = authors_folder(*authors_weights())
    import_checkpoint(folder, tmp_path / "ours")
    shutil.rmtree(folder)
    moved = shutil.move(tmp_path / "ours", tmp_path / "moved")
    assert sorted(Orderer.from_pretrained(moved, local_files_only=True).order(SENTENCES).indices) == [0, 1, 2]
    for path in [*moved.rglob("*.json"), moved / "README.md"]:
        assert tempfile.gettempdir() not in path.read_text(encoding="utf-8"), path


@pytest.mark.parametrize(
    "name",
    [
        "pw_k.weight",
        "decoder.bias_hh_l0",
        "tanh_linear.bias",
        "classifier.weight",
        "bert.embeddings.word_embeddings.weight",
        "encoder.transformer_inter.0.feed_forward.w_1.weight",
        "encoder.transformer_inter.1.layer_norm.bias",
    ],
)
def test_a_missing_weight_is_named(authors_weights, authors_folder, refusal, name):
    weights, config = authors_weights()
    del weights[name]
    assert f"pytorch_model.bin lacks the weight {name};" in refusal(authors_folder(weights, config))


@pytest.mark.parametrize(
    "name",
    ["gate", "bert.pooler.dense.bias", "encoder.transformer_inter.2.layer_norm.bias", "module.pw_k.weight"],
)
def test_a_surplus_weight_is_named(authors_weights, authors_folder, refusal, name):
    weights, config = authors_weights()
    message = refusal(authors_folder(weights | {name: torch.zeros(16)}, config))
    assert f"pytorch_model.bin has the surplus weight {name}" in message


def test_a_misshapen_weight_is_named(authors_weights, authors_folder, refusal):
    weights, config = authors_weights()
    name = "two_level_encoder.pairwise_relationship.weight"
    message = refusal(authors_folder(weights | {name: torch.zeros(3, 16)}, config))
    assert f"{name} has shape [3, 16], not [2, 16]" in message


@pytest.mark.parametrize("extra", [argparse.Namespace(heads=8), {"nested": 1}])
def test_only_tensors_are_unpickled(authors_weights, authors_folder, refusal, extra):
    weights, config = authors_weights()
    assert "state_dict() alone" in refusal(authors_folder(weights | {"args": extra}, config))


@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        ("pytorch_model.bin", None, "has no model.safetensors or pytorch_model.bin"),
        ("pytorch_model.bin", "", "pytorch_model.bin is damaged"),
        ("config.json", None, "config.json is missing"),
        ("config.json", "[", "config.json is damaged"),
        ("config.json", "{}", "num_attention_heads"),
        ("config.json", '{"num_attention_heads": 3}', "config.json describes no usable BERT"),
        ("config.json", '{"num_attention_heads": 2, "hidden_act": "new"}', "config.json describes no usable"),
        ("config.json", '{"num_attention_heads": 2, "layer_norm_eps": "x"}', "layer_norm_eps"),
        ("config.json", '{"num_attention_heads": 2, "num_hidden_layers": 2}', "bert.encoder.layer.1."),
        ("config.json", '{"model_type": "albert"}', "only BERT"),
        ("config.json", '{"format_version": 1}', "already a pairwise-plugins model"),
        (
            "config.json",
            '{"num_attention_heads": 2, "hidden_dropout_prob": 1.0}',
            "json: hidden_dropout_prob",
        ),
        ("added_tokens.json", '{"a": 12, "b": "x"}', "added_tokens.json: the id of 'b' is 'x'"),
        ("added_tokens.json", '{"a": 15}', "gives 'a' the id 15, but with vocab.txt it gets 12"),
        ("added_tokens.json", '{"rain": 12}', "gives 'rain' the id 12, but with vocab.txt it gets 6"),
        ("added_tokens.json", '{"a": 12}', "13 tokens but the model has 12"),
        ("tokenizer.json", "{}", "is damaged"),
        ("tokenizer.json", '{"model": {"type": "BPE"}}', "only BERT checkpoints"),
        ("vocab.txt", None, "vocab.txt is missing"),
        ("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n", "vocab.txt lacks [SEP]"),
        ("vocab.txt", "\n".join([*SPECIAL, *"abcdefghij"]), "15 tokens but the model has 12"),
    ],
)
def test_faulty_files_are_named(authors_weights, authors_folder, refusal, file, content, expected):
    folder = authors_folder(*authors_weights())
    if content is None:
        (folder / file).unlink()
    else:
        (folder / file).write_text(content)
    assert expected in refusal(folder)


def test_impossible_settings_are_refused(authors_weights, authors_folder, refusal):
    folder = authors_folder(*authors_weights(size=12))
    assert "8 heads do not divide the hidden size, 12; pass the `heads`" in refusal(folder)
    assert "max_seq_length must be" in refusal(folder, max_seq_length=0)
    assert "is not a folder" in refusal(folder / "pytorch_model.bin")
    with pytest.raises(PairwiseError, match="name another output folder"):
        import_checkpoint(folder, folder, overwrite=True)
