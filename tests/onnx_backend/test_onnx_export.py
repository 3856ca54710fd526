"""A model's ONNX form against torch, which is the oracle."""

import itertools
from operator import attrgetter

import numpy as np
import pytest
import torch

from pairwise_plugins import Orderer, create_encoder, create_host, register_host
from pairwise_plugins.answers.search import search
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.onnx_backend import export as onnx_export
from pairwise_plugins.onnx_backend.convert.quantization import (
    InputStatistics,
    _round_in_turn,
    quantize_linear,
)
from pairwise_plugins.onnx_backend.scorer import OnnxScorer
from pairwise_plugins.text.paragraph import Paragraph

# Several windows, a sentence that is cut, text that spells a special token, and an unknown script.
TEXTS = [
    Paragraph(("first rain fell", "second birds sang", "third we left home")),
    Paragraph(tuple(f"fourth {'rain ' * (count % 5)}again" for count in range(14))),
    Paragraph(("first " + "birds sang " * 20 + "today", "second [SEP] home")),
    Paragraph(("\u1200\u1201\u1202\u1203", "\u1208\u1209 a", "\u1210")),
]


def saved(folder, backbone, host="crf", outputs=("sentences",)):
    torch.manual_seed(0)
    encoder = create_encoder("joint", backbone=backbone, outputs=outputs, max_length=32, keep="ends", rank=8)
    create_host(host, encoder=encoder).save(folder)
    return folder


def compare(model, tolerance):
    fast, exact = (Orderer.from_pretrained(model, backend=name) for name in ("auto", "torch"))
    ours, theirs = fast.scorer.score_paragraphs(TEXTS), exact.host.score_paragraphs(TEXTS)
    assert [one.truncated for one in ours] == [one.truncated for one in theirs] and ours[2].truncated
    assert [one.unknown_share for one in ours] == [one.unknown_share for one in theirs]
    # Each kind is judged over all the texts, since one text's few values may happen to be near zero.
    kinds = [lambda scores: scores.pair_probabilities - 0.5]
    for kind in ("potentials", "search_potentials") if theirs[0].potentials else ():
        kinds += [attrgetter(f"{kind}.{name}") for name in ("precedence", "adjacency", "first", "last")]
    for values_of in kinds:
        found, expected = (
            np.concatenate([values_of(one).ravel() for one in side]) for side in (ours, theirs)
        )
        assert np.abs(found - expected).max() < tolerance * np.abs(expected).max()
    return fast.scorer.scorer


@pytest.mark.parametrize(
    ("architecture", "host", "outputs", "in_numpy"),
    [
        ("bert", "crf", ["sentences"], True),
        ("albert", "crf", ["sentences"], True),
        ("roberta", "pairwise", [], True),
        ("bert", "crf", ["sentences", "pairs"], False),
        ("albert", "berson", ["sentences", "pairs"], False),
    ],
)
def test_the_quantized_form_scores_as_torch_does(
    cli, request, other_backbone, tmp_path, architecture, host, outputs, in_numpy
):
    if architecture == "roberta":
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
        backbone = other_backbone(
            "roberta", type_vocab_size=1, pad_token_id=0, initializer_range=0.2, **sizes
        )
    else:
        backbone = request.getfixturevalue(f"tiny_{architecture}")
    model = saved(tmp_path / "model", backbone, host, outputs)
    code, output, errors = cli("export", model, "--to", "onnx", "--output", tmp_path / "fast")
    assert (code, errors) == (0, "") and "in int8" in output and "of 24 orders" in output
    assert isinstance(compare(tmp_path / "fast", 0.1), OnnxScorer) == in_numpy


def test_any_other_backbone_is_exported_exactly_in_float32(cli, other_backbone, tmp_path):
    pytest.importorskip("onnxscript")
    model = saved(
        tmp_path / "model",
        other_backbone("distilbert", dim=16, hidden_dim=32, n_heads=2, n_layers=1, initializer_range=0.2),
    )
    code, output, errors = cli("export", model, "--to", "onnx", "--output", model)
    assert code == 0 and "in float32. Against torch, 24 of 24" in output, errors
    compare(model, 1e-3)
    assert b"site-packages" not in (model / "onnx-form" / "model.onnx").read_bytes()


def test_a_disagreement_is_reported(cli, trained_model, make_corpus, write_corpus, tmp_path, monkeypatch):
    from pairwise_plugins.onnx_backend.convert import joint_graph

    check = write_corpus(tmp_path / "check.jsonl", make_corpus(7))
    command = "export", trained_model, "--to", "onnx", "--output", tmp_path / "fast", "--check", check
    code, output, errors = cli(*command)
    assert (code, errors) == (0, "") and "7 of 7 orders" in output
    assert "is not empty" in cli(*command)[2]
    rows = joint_graph.quantize_rows
    monkeypatch.setattr(joint_graph, "quantize_rows", lambda table: rows(table[::-1]))
    code, output, errors = cli(*command, "--overwrite")
    assert code == 0 and "disagrees with torch; export it again with --float32" in errors
    assert float(output.split("differ by ")[1].split()[0]) > onnx_export.MOST_MEAN_DIFFERENCE


def test_other_orders_alone_are_a_disagreement(trained_model, tmp_path, monkeypatch):
    signs = itertools.cycle((1, -1))
    monkeypatch.setattr(onnx_export, "search", lambda *given: search(*given)[:: next(signs)])
    found = onnx_export.export_onnx(trained_model, tmp_path / "fast")
    assert found.mean_difference <= onnx_export.MOST_MEAN_DIFFERENCE and not found.holds


def test_a_plugin_host_that_passes_no_context_reads_none(tiny_bert, tmp_path, scratch_registry):
    @register_host("mine")
    class Mine(NeuralHost):
        pass

    for name in ("mine", "pairwise"):
        encoder = create_encoder("joint", backbone=tiny_bert, context_length=4)
        create_host(name, encoder=encoder).save(tmp_path / name)
        onnx_export.export_onnx(tmp_path / name, tmp_path / name, check=TEXTS[:1])
        assert Orderer.from_pretrained(tmp_path / name).scorer.reads_context == (name == "pairwise")


def test_rounding_in_turn_is_gptq():
    torch.manual_seed(0)
    inputs, weight = torch.randn(400, 150) @ torch.randn(150, 150), 8 * torch.randn(150, 20)
    products = inputs.T @ inputs + 3000 * torch.eye(150)
    # The paper's first form: after each row, move the others, and drop it from the inverse.
    expected, inverse = weight.double(), products.double().inverse()
    for row in reversed(range(len(weight))):
        expected -= (inverse[:, row] / inverse[row, row]).outer(expected[row] - expected[row].round())
        inverse = inverse - inverse[:, row].outer(inverse[row]) / inverse[row, row]
    found = torch.from_numpy(_round_in_turn(weight.numpy(), products.numpy()))
    assert (found == expected.round()).float().mean() > 0.98 > (found == weight.round()).float().mean() + 0.1


def test_no_two_neighbouring_weights_can_saturate():
    rng, statistics = np.random.default_rng(0), InputStatistics(130)
    statistics.add(np.float32(rng.normal(size=(300, 130)) @ rng.normal(size=(130, 130))))
    # All are of one size, so that many pairs lie at the limit before they are rounded.
    weight = np.float32(rng.choice([-1, 1], (130, 500)))
    statistics.largest[:] = 1
    integers = quantize_linear(weight, statistics, 0).integers.astype(int)
    assert np.abs(integers[::2] + integers[1::2]).max() == 128


def test_outlier_channels_do_not_ruin_the_product():
    torch.manual_seed(0)
    inputs, weight, sizes = torch.randn(2, 500, 64), torch.randn(64, 32), torch.ones(64)
    sizes[[3, 40]] = 100
    used, weight = inputs[1] * sizes, weight / sizes[:, None]

    def error(sample, count):
        statistics = InputStatistics(64)
        statistics.add(sample.numpy())
        found = quantize_linear(weight.numpy(), statistics, count)
        found = found._make(map(torch.from_numpy, found))
        smoothed = used * found.input_scales
        step = smoothed.abs().max() / 127
        product = (smoothed / step).round() @ found.integers.float() * step * found.scales
        product += used[:, found.outliers] @ found.outlier_weights
        return (product - used @ weight).std() / (used @ weight).std()

    assert error(inputs[0] * sizes, 2) < 0.02 and error(inputs[0], 0) > 0.05
