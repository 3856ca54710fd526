"""What every encoder must do for hosts, the trainer and checkpoints to work with it."""

import shutil
from pathlib import Path
from typing import Any

import pytest
import torch
from torch import Tensor

from pairwise_plugins.backbones.tiny import tiny_backbone
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.registry import create_host

SHORT = ["Ana woke.", "She ran to the bus.", "It left."]
LONG = [
    "A storm came in over the bay at dusk.",
    "Boats hid.",
    "Rain fell all night.",
    "Dawn.",
    "All was calm.",
]


class EncoderContract:
    """Subclass this as `TestSomething` and set `name` to a registered encoder.

    The encoder gets a tiny `backbone` if it has that option. Override `options` to give it others, and set
    `vectors = False` if it offers logits only.
    """

    name: str
    vectors: bool = True

    def options(self, folder: Path) -> dict[str, Any]:
        """Options for a small encoder. Files that it is built from go in `folder`."""
        return {}

    @pytest.fixture
    def encoder_name(self) -> str:
        """The encoder under test; override this with a parametrised fixture to test several."""
        return self.name

    @pytest.fixture(params=["logits", "pairs", "sentences", "pairs+sentences"])
    def outputs(self, request: pytest.FixtureRequest) -> tuple[str, ...]:
        """Each thing that a host can ask for."""
        if request.param != "logits" and not self.vectors:
            pytest.skip("this encoder offers logits only")
        return () if request.param == "logits" else tuple(request.param.split("+"))

    @pytest.fixture
    def encoder(self, encoder_name: str, outputs: tuple[str, ...], tmp_path: Path) -> PairEncoder:
        """A fresh encoder in evaluation mode."""
        defaults = {"backbone": tiny_backbone(tmp_path / "sources" / "backbone"), "outputs": outputs}
        torch.manual_seed(0)
        return create_with_defaults(encoder_name, self.options(tmp_path / "sources"), defaults).eval()

    @pytest.mark.parametrize("lengths", [(3, 5), (1,), (2,), (1, 2, 4)], ids=str)
    def test_shapes(self, encoder: PairEncoder, outputs: tuple[str, ...], lengths: tuple[int, ...]) -> None:
        """Finite tensors of the documented shapes, down to one sentence, and no vectors unasked."""
        encoding = encoder([LONG[:length] for length in lengths])
        count, width, size = len(lengths), max(lengths), encoder.hidden_size
        shapes = {
            "logits": (count, width, width),
            "pairs": (count, width, width, size),
            "sentences": (count, width, size),
        }
        assert encoding.mask.dtype == torch.bool
        assert encoding.mask.tolist() == [[slot < length for slot in range(width)] for length in lengths]
        for name, shape in shapes.items():
            tensor = getattr(encoding, name)
            if name == "logits" or name in outputs:
                assert tensor.shape == shape, name
                assert tensor.isfinite().all(), name
            else:
                assert tensor is None, f"{name} were not asked for"
        assert encoding.truncated is None or encoding.truncated.shape == (count, width)

    def test_independent_of_padding_and_batch_mates(self, encoder: PairEncoder) -> None:
        """A paragraph gives the same alone as among longer and shorter ones."""
        paragraphs = [SHORT, LONG, SHORT[:2], LONG[:1]]
        together = encoder(paragraphs)
        for index, paragraph in enumerate(paragraphs):
            _assert_same(_real_values(together, index), _real_values(encoder([paragraph]), 0))

    def test_every_trainable_parameter_gets_a_gradient(self, encoder: PairEncoder) -> None:
        """Training on several processes fails on a parameter that gets none."""
        for paragraphs in ([SHORT, LONG], [SHORT[:2]]):
            encoder.train().zero_grad()
            values = torch.cat([value.flatten() for value in _real_values(encoder(paragraphs), 0).values()])
            (values * torch.randn_like(values)).sum().backward()
            for name, parameter in encoder.named_parameters():
                if parameter.requires_grad:
                    assert parameter.grad is not None, f"{name} got no gradient"
                    assert parameter.grad.isfinite().all(), name

    def test_save_and_load(self, encoder: PairEncoder, tmp_path: Path) -> None:
        """A checkpoint gives the same results, with the files that the encoder was built from gone."""
        with torch.no_grad():
            for parameter in encoder.parameters():
                parameter.add_(0.05 * torch.randn_like(parameter))
        create_host("pairwise", encoder=encoder).save(tmp_path / "saved")
        shutil.rmtree(tmp_path / "sources")
        loaded = NeuralHost.load(open_checkpoint(tmp_path / "saved"), device="cpu", local_files_only=True)
        _assert_same(_real_values(loaded.encoder([LONG]), 0), _real_values(encoder([LONG]), 0))

    def test_selected_logits(self, encoder: PairEncoder) -> None:
        """An encoder that calls itself local gives the same logit for a pair with or without the others."""
        if encoder.is_local:
            whole = encoder([SHORT, LONG])
            selected = whole.pair_mask & (torch.rand(whole.logits.shape) < 0.4)
            part = encoder.selected_logits([SHORT, LONG], selected)
            _assert_same({"logits": part.logits[selected]}, {"logits": whole.logits[selected]})
        else:
            with pytest.raises(ValueError, match="local encoder"):
                create_host("pairwise", encoder=encoder, sample_pairs=2)


def _real_values(encoding: PairEncoding, index: int) -> dict[str, Tensor]:
    """One paragraph's tensors, without the diagonal and the padding."""
    pairs, sentences = encoding.pair_mask[index], encoding.mask[index]
    masks = {"logits": pairs, "pairs": pairs, "sentences": sentences}
    tensors = {name: getattr(encoding, name) for name in masks}
    return {name: tensor[index][masks[name]] for name, tensor in tensors.items() if tensor is not None}


def _assert_same(found: dict[str, Tensor], expected: dict[str, Tensor]) -> None:
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
