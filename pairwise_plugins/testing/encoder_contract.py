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
from pairwise_plugins.encoders.base import create_with_defaults, encode, encode_selected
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
CONTEXT = "Why so late?"
CONTEXT_LENGTH = 4


class EncoderContract:
    """Subclass this as `TestSomething` and set `name` to a registered encoder.

    The encoder gets a tiny `backbone` if it has that option. Override `options` to give it others, and set
    `vectors = False` if it offers logits only. If it has the option `context_length`, that is tested too.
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

    @pytest.fixture
    def context_encoder(self, encoder_name: str, tmp_path: Path) -> PairEncoder:
        """A fresh encoder with a `context_length` and all its vectors, in evaluation mode."""
        defaults = {
            "backbone": tiny_backbone(tmp_path / "sources" / "backbone"),
            "outputs": ("pairs", "sentences") if self.vectors else (),
            "context_length": CONTEXT_LENGTH,
        }
        options = self.options(tmp_path / "sources")
        torch.manual_seed(0)
        encoder = create_with_defaults(encoder_name, options, defaults).eval()
        if not encoder.reads_context:
            pytest.skip("this encoder reads no context")
        return encoder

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

    def test_a_context_changes_only_its_own_paragraph(self, context_encoder: PairEncoder) -> None:
        """It reaches every result, also through `selected_logits`, and a paragraph may have none."""
        paragraphs, contexts = [SHORT, LONG, SHORT, SHORT], [CONTEXT, "Storms", None, "Who?"]
        together = encode(context_encoder, paragraphs, contexts)
        for index, (paragraph, context) in enumerate(zip(paragraphs, contexts, strict=True)):
            alone = encode(context_encoder, [paragraph], [context])
            _assert_same(_real_values(together, index), _real_values(alone, 0))
        asked, plain, other = (_real_values(together, index) for index in (0, 2, 3))
        _assert_same(plain, _real_values(context_encoder([SHORT]), 0))
        for name in asked:
            if name != "logits" or context_encoder.has_logits:
                assert not torch.allclose(asked[name], other[name], atol=1e-5), f"{name} ignore the context"
        if context_encoder.is_local:
            selected = together.pair_mask
            part = encode_selected(context_encoder, paragraphs, selected, contexts)
            _assert_same({"logits": part.logits[selected]}, {"logits": together.logits[selected]})

    def test_a_long_context_keeps_to_its_budget(self, context_encoder: PairEncoder) -> None:
        """Only its start is read, and no more sentences are cut than without it."""
        paragraphs = [SHORT, [*SHORT, " ".join(LONG * 3)]]
        long, longer = (encode(context_encoder, paragraphs, [CONTEXT * times] * 2) for times in (50, 500))
        _assert_same(_real_values(long, 1), _real_values(longer, 1))
        torch.testing.assert_close(longer.truncated, context_encoder(paragraphs).truncated)

    def test_a_saved_encoder_still_reads_a_context(
        self, context_encoder: PairEncoder, tmp_path: Path
    ) -> None:
        """The checkpoint keeps its `context_length`."""
        create_host("pairwise", encoder=context_encoder).save(tmp_path / "saved")
        loaded = NeuralHost.load(open_checkpoint(tmp_path / "saved"), device="cpu", local_files_only=True)
        before, after = (encode(one, [SHORT], [CONTEXT * 9]) for one in (context_encoder, loaded.encoder))
        _assert_same(_real_values(after, 0), _real_values(before, 0))


def _real_values(encoding: PairEncoding, index: int) -> dict[str, Tensor]:
    """One paragraph's tensors, without the diagonal and the padding."""
    pairs, sentences = encoding.pair_mask[index], encoding.mask[index]
    masks = {"logits": pairs, "pairs": pairs, "sentences": sentences}
    tensors = {name: getattr(encoding, name) for name in masks}
    return {name: tensor[index][masks[name]] for name, tensor in tensors.items() if tensor is not None}


def _assert_same(found: dict[str, Tensor], expected: dict[str, Tensor]) -> None:
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
