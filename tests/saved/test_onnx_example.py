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
