"""Every encoder and host over its backbones' graphs, against torch."""

import copy
import runpy
import shutil

import numpy as np
import pytest
import torch

from pairwise_plugins import OptionError, Orderer, create_encoder, create_host, list_encoders
from pairwise_plugins.backbones import padding_free
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.hosts.warm_start import neural_host_class
from pairwise_plugins.onnx_backend import runner, session, spans
from pairwise_plugins.onnx_backend.convert import form
from pairwise_plugins.onnx_backend.export import export_onnx
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.text.paragraph import Paragraph

# Rows of many lengths; enough for several calls, with a context; a sentence that is cut.
TEXTS = [
    Paragraph(("first rain fell", "second", "third we left home")),
    Paragraph(tuple(f"fourth {'rain ' * count}again" for count in range(7)), context="birds sang"),
    Paragraph(("first " + "birds sang " * 20 + "today", "second [SEP] home")),
]
CASES = [
    ("bert", "bert", "pairwise", {}),
    ("albert", "albert", "berson", {}),
    ("bart", "bart", "crf", {}),
    ("ensemble", "roberta", "gnn", {}),
    ("bert-global", "roberta", "pairwise", {}),
    ("albert-global", "deep_albert", "pointer", {}),
    ("ensemble-global", "bert", "pairwise", {}),
    ("single-global", "albert", "pairwise", {}),
    ("global", "bert", "seq2seq", {"local": "joint"}),
    ("split", "bert", "berson", {}),
    ("split", "deep_albert", "pairwise", {"lower_layers": 1}),
    ("split", "albert", "pairwise", {"lower_layers": 0}),
    ("cls", "bert", "listwise", {"together": True}),
    ("cls", "no_cls", "pairwise", {}),
    ("bert", "no_cls", "pairwise", {}),
    ("lstm", "bert", "pointer", {}),
]


@pytest.fixture(scope="module")
def tiny_deep_albert(other_backbone):
    sizes = {"hidden_size": 16, "embedding_size": 8, "intermediate_size": 32, "num_attention_heads": 2}
    return other_backbone("albert", num_hidden_layers=3, inner_group_num=2, initializer_range=0.2, **sizes)


@pytest.fixture(scope="module")
def tiny_no_cls(tiny_bert, tmp_path_factory):
    """A BERT that is read at its last token."""
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    folder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("no-cls") / "backbone")
    tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    tokenizer.post_processor = None
    special = {"unk_token": "[UNK]", "pad_token": "[PAD]", "sep_token": "[SEP]"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    assert create_encoder("cls", backbone=folder).backbone.kind == "bidirectional"
    return str(folder)


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    samples = form.sample_paragraphs()[:4]
    monkeypatch.setattr(form, "sample_paragraphs", lambda: samples)


def saved(folder, name, backbone, host="pairwise", **options):
    torch.manual_seed(0)
    options |= {"backbone": backbone, "max_length": 40, "context_length": 4}
    encoder = create_with_defaults(name, options, neural_host_class(host).encoder_defaults)
    create_host(host, encoder=encoder).save(folder)
    return folder


def numbers(scores):
    """All that a search can read."""
    parts = [] if scores.pair_probabilities is None else [scores.pair_probabilities - 0.5]
    if scores.potentials:
        parts.append(scores.potentials.adjacency)
    if scores.stepper:
        first = scores.stepper.next_scores(scores.stepper.start())
        parts.append(first - first.mean())
    return np.concatenate([part.ravel() for part in parts])


def read(orderer, texts=TEXTS):
    return np.concatenate([*map(numbers, orderer.scorer.score_paragraphs(texts))])


def test_every_built_in_encoder_has_a_case():
    assert set(list_encoders()) == {"joint", *(name for name, *_ in CASES)}


@pytest.mark.parametrize(("name", "family", "host", "options"), CASES)
def test_the_graphs_compute_what_torch_does(request, tmp_path, monkeypatch, name, family, host, options):
    model = saved(tmp_path / "model", name, request.getfixturevalue(f"tiny_{family}"), host, **options)
    exact = Orderer.from_pretrained(model, device="cpu")
    assert not isinstance(exact.scorer, OnnxModel)
    expected = read(exact)
    for kind in ("float32", "int8"):
        export_onnx(model, tmp_path / kind, quantize=kind == "int8", check=TEXTS[:1])
    for kind in (padding_free.Layer, padding_free._LeanLayer):
        monkeypatch.delattr(kind, "_finish")  # no layer may run in torch
    floats, integers = (Orderer.from_pretrained(tmp_path / kind) for kind in ("float32", "int8"))
    assert np.abs(read(floats) - expected).max() < 2e-3 * np.abs(expected).max()
    assert np.abs(read(integers) - expected).mean() < 0.1 * np.abs(expected).mean()
    assert integers.scorer.reads_context and integers.scorer.capabilities == exact.host.capabilities
    assert sorted(integers.order(TEXTS[0].sentences).indices) == [0, 1, 2]


@pytest.fixture
def exported(tiny_albert, tmp_path):
    model = saved(tmp_path / "model", "albert", tiny_albert, "berson")
    assert export_onnx(model, model).quantized
    return model


def test_scores_depend_on_neither_batch_mates_nor_threads(exported, monkeypatch):
    orderer = Orderer.from_pretrained(exported)
    alone = np.concatenate([read(orderer, [text]) for text in TEXTS])
    assert (read(orderer) == alone).all() and (read(copy.deepcopy(orderer)) == alone).all()
    for module in (session, runner):
        monkeypatch.setattr(module, "thread_count", lambda: 4)
    assert (read(Orderer.from_pretrained(exported)) == alone).all()


@pytest.mark.parametrize(("name", "width"), [("bert", 1), ("bart", 6)])
def test_the_last_layer_gives_only_the_states_that_are_read(tiny_bert, tmp_path, monkeypatch, name, width):
    model = saved(tmp_path / "model", name, tiny_bert)
    export_onnx(model, model)
    shapes, call = [], session.Session.__call__
    monkeypatch.setattr(
        session.Session, "__call__", lambda *given: shapes.append(call(*given).shape) or call(*given)
    )
    Orderer.from_pretrained(model).order(["first rain", "second"])
    assert shapes == [(2 * width, 16)]


def test_calls_get_equal_shares_of_whole_rows():
    rng = np.random.default_rng(0)
    for count in range(1, 200, 7):
        lengths = rng.integers(5, 60, count)
        shares = [part.sum() for part in np.split(lengths, spans._cuts(lengths))]
        assert min(shares) > 0 and max(shares) - min(shares) < 120 and max(shares) < spans._MOST_TOKENS + 60
        assert len(shares) % 2 == 0 or sum(shares) < 2 * spans._LEAST_TOKENS
    assert spans._cuts(np.array([2000, 2000])).tolist() == [1]


def test_a_saved_copy_keeps_its_graphs_and_a_damaged_one_is_named(exported, tmp_path):
    orderer = Orderer.from_pretrained(exported)
    orderer.save_pretrained(tmp_path / "copy")
    assert (read(Orderer.from_pretrained(tmp_path / "copy")) == read(orderer)).all()
    (tmp_path / "copy" / "onnx-form" / "span-0.onnx").write_bytes(b"")
    with pytest.raises(CheckpointError, match=r"span-0\.onnx is damaged"):
        Orderer.from_pretrained(tmp_path / "copy")


def test_an_export_leaves_no_graph_of_the_one_before(exported, trained_model):
    export_onnx(trained_model, exported, overwrite=True)
    assert not list(exported.glob("onnx-form/span-*")) and len(list(exported.glob("onnx-form/*"))) == 3


def test_another_family_is_refused_alone_and_stays_in_torch_in_an_ensemble(
    cli, other_backbone, tiny_bert, tmp_path
):
    other = other_backbone("distilbert", dim=16, hidden_dim=32, n_heads=2, n_layers=1)
    flags = "--to", "onnx", "--output", tmp_path / "fast"
    code, _, errors = cli("export", saved(tmp_path / "alone", "bert", other), *flags)
    assert code == 2 and f"on {other} has no ONNX form" in errors and not list(tmp_path.glob("fast/*"))
    code, output, errors = cli("export", saved(tmp_path / "both", "ensemble", [other, tiny_bert]), *flags)
    assert code == 0 and "in int8" in output and f"{other} stays in torch" in errors


def test_a_plugin_that_calls_the_stock_model_is_refused(root, tiny_bert, tmp_path, scratch_registry):
    from pairwise_plugins import register_encoder

    register_encoder("mix", runpy.run_path(root / "examples" / "plugin" / "layer_mix.py")["LayerMix"])
    with pytest.raises(OptionError, match="has no ONNX form"):
        export_onnx(saved(tmp_path / "model", "mix", tiny_bert), tmp_path / "fast")


def test_a_model_without_pair_probabilities_is_checked_by_its_orders(cli, tiny_bert, tmp_path):
    model = saved(tmp_path / "model", "cls", tiny_bert, "listwise")
    code, output, _ = cli("export", model, "--to", "onnx", "--float32", "--output", model)
    assert code == 0 and output.strip().endswith("4 of 4 orders are the same (tau 1.00).")
