import json
import shutil
from pathlib import Path

from pairwise_plugins import Orderer
from pairwise_plugins.data import Paragraph

TEXT = ("third rain", "first birds", "second rain birds")


def test_form_2_reads_running_text_and_a_context_as_its_weights_do():
    folder = Path(__file__).parent / "onnx-v2"
    onnx, torch = (Orderer.from_pretrained(folder, backend=backend) for backend in ("auto", "torch"))
    texts = Paragraph(TEXT), Paragraph(TEXT, context="birds first")
    plain, titled = map(torch.pair_probabilities, texts)
    for text, exact in zip(texts, (plain, titled), strict=True):
        assert 0 < abs(onnx.pair_probabilities(text) - exact).max() < 0.2 * abs(plain - titled).max()


def test_a_form_that_an_earlier_release_left_in_the_cache_is_used(tmp_path, monkeypatch):
    model = shutil.copytree(Path(__file__).parent / "onnx-v1", tmp_path / "model")
    source = json.loads((model / "onnx-form" / "settings.json").read_text())["source"]
    shutil.move(model / "onnx-form", tmp_path / "cache" / "onnx-v1" / source[:16])
    monkeypatch.setenv("PAIRWISE_CACHE", str(tmp_path / "cache"))
    assert sorted(Orderer.from_pretrained(model, backend="onnx").order(TEXT).indices) == [0, 1, 2]
    assert [folder.name for folder in (tmp_path / "cache").iterdir()] == ["onnx-v1"]


def test_form_3_runs_both_spans_of_a_split_encoder_as_its_weights_do():
    folder = Path(__file__).parent / "onnx-v3"
    found, exact = (
        Orderer.from_pretrained(folder, backend=backend).pair_probabilities(TEXT)
        for backend in ("auto", "torch")
    )
    assert 0 < abs(found - exact).max() < 0.1 * abs(exact - 0.5).max()
