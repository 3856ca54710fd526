"""A CrossEncoder as a backbone; and it, or another plausible object, given where it does not belong."""

import shutil
import subprocess
import sys

import pytest
import torch
import transformers

from pairwise_plugins import Orderer, create_encoder, create_host, list_hosts, registry
from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.options import option_names

PAIR = ["rain fell", "we left home"]
SIZES = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture
def classifier(tiny_bert, tmp_path):
    def make(architecture, labels=1):
        folder = shutil.copytree(tiny_bert, tmp_path / architecture)
        config = transformers.AutoConfig.for_model(
            architecture, vocab_size=200, pad_token_id=0, num_labels=labels, initializer_range=0.3, **SIZES
        )
        torch.manual_seed(0)
        model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
        model.save_pretrained(folder)
        return folder, model

    return make


@pytest.mark.parametrize("architecture", ["bert", "albert", "roberta"])
def test_a_head_with_one_output_is_kept(classifier, architecture, caplog, tmp_path):
    folder, stock = classifier(architecture)
    expected = stock(**transformers.AutoTokenizer.from_pretrained(folder)(*PAIR, return_tensors="pt")).logits
    create_host("pairwise", encoder=create_encoder("bert", backbone=folder)).save(tmp_path / "saved")
    found = Orderer.from_pretrained(tmp_path / "saved", device="cpu").host.encoder([PAIR]).logits
    torch.testing.assert_close(found[0, 0, 1], expected[0, 0], atol=1e-4, rtol=0)
    assert "not kept" not in caplog.text


@pytest.mark.parametrize(
    ("architecture", "labels", "name", "options"),
    [
        ("bert", 2, "bert", {}),
        ("bert", 1, "joint", {}),
        ("bert", 1, "bert", {"pair_vector": "cls"}),
        ("electra", 1, "bert", {}),
        ("gpt2", 1, "bert", {}),
    ],
)
def test_any_other_head_is_reported_once(classifier, architecture, labels, name, options, caplog, tmp_path):
    encoder = create_encoder(name, backbone=classifier(architecture, labels)[0], **options)
    create_host("pairwise", encoder=encoder).save(tmp_path / "saved", light=True)
    Orderer.from_pretrained(tmp_path / "saved", device="cpu", backend="torch")
    assert caplog.text.count("is not kept") == 1


def test_a_head_outside_the_transformer_is_reported(tiny_bert, tmp_path, caplog):
    create_encoder("bert", backbone=shutil.copytree(tiny_bert, tmp_path / "ranker"))
    assert "not kept" not in caplog.text
    (tmp_path / "ranker" / "config_sentence_transformers.json").write_text('{"model_type": "CrossEncoder"}')
    create_encoder("bert", backbone=tmp_path / "ranker")
    assert "not kept" in caplog.text


@pytest.fixture(scope="module")
def foreign_models(tiny_bert):
    library = pytest.importorskip("sentence_transformers")
    kinds = library.CrossEncoder, library.SentenceTransformer, transformers.AutoModel.from_pretrained
    return [kind(tiny_bert) for kind in kinds]


def refusal(call, *arguments, **options):
    with pytest.raises(OptionError) as caught:
        call(*arguments, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_another_librarys_model_is_told_to_be_a_backbone(foreign_models, tiny_bert):
    host = create_host("pairwise", encoder=create_encoder("bert", backbone=tiny_bert))
    with_encoder = [name for name in list_hosts() if "encoder" in option_names(registry.hosts.factory(name))]
    assert len(with_encoder) >= 7
    for model in foreign_models:
        messages = [
            (refusal(Orderer, model), "takes a host"),
            (refusal(host.replace_encoder, model), "must be a PairEncoder"),
            (refusal(create_encoder, model), "must be a name, one of albert"),
            (refusal(create_encoder, "ensemble", members=[model]), "a member is a name"),
            *((refusal(create_host, name, encoder=model), "must be a PairEncoder") for name in with_encoder),
            *(
                (refusal(create_encoder, name, backbone=model), "a hub id or a folder")
                for name in ("bert", "joint", "lstm", "ensemble", "global")
            ),
        ]
        for message, accepted in messages:
            assert accepted in message and type(model).__name__ in message and "backbone=" in message


def test_our_own_objects_in_the_wrong_place(tiny_bert):
    encoder = create_encoder("bert", backbone=tiny_bert)
    host = create_host("pairwise", encoder=encoder)
    assert "takes a host" in refusal(setattr, Orderer(host), "host", encoder)
    assert "create_host('pairwise', encoder=...)" in refusal(Orderer, encoder)
    assert "not 'large'; load a saved model with Orderer.from_pretrained" in refusal(Orderer, "large")
    assert "Orderer.from_comparator" in refusal(Orderer, lambda pairs: [0.5] * len(pairs))
    assert "not the class PairwiseHost" in refusal(Orderer, type(host))
    assert "orderer.host" in refusal(Orderer, Orderer(host))
    assert "not 'bert'; pass create_encoder(name)" in refusal(create_host, "crf", encoder="bert")
    assert "host.encoder" in refusal(create_host, "berson", encoder=host)
    assert "the host must be a name" in refusal(create_host, encoder)


def test_checking_a_scorer_imports_no_torch():
    program = (
        "import contextlib, sys; from pairwise_plugins import Orderer\n"
        "with contextlib.suppress(ValueError): Orderer(object())\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
