"""What every host must do for `Orderer`, the trainer and checkpoints to work with it."""

from itertools import permutations
from pathlib import Path
from typing import Any

import pytest
import torch

from pairwise_plugins.backbones.tiny import tiny_backbone
from pairwise_plugins.data.batches import training_example
from pairwise_plugins.decoders.arrays import check_both_directions
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.host import capabilities_of
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.hosts.warm_start import neural_host_class
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.registry import create_host
from pairwise_plugins.testing.encoder_contract import CONTEXT, CONTEXT_LENGTH, LONG, SHORT
from pairwise_plugins.text.paragraph import Paragraph


class HostContract:
    """Subclass this as `TestSomething` and set `name` to a registered host.

    A `NeuralHost` is built on a tiny `joint` encoder. For any other, override the `host` fixture.

    Example:
        >>> class TestCrf(HostContract):
        ...     name = "crf"
    """

    name: str

    def options(self) -> dict[str, Any]:
        """Options for a small host."""
        return {}

    @pytest.fixture
    def host(self, tmp_path: Path) -> Any:
        """A host that is ready to order."""
        defaults = {
            **neural_host_class(self.name).encoder_defaults_for(self.options()),
            "backbone": tiny_backbone(tmp_path / "b"),
            "context_length": CONTEXT_LENGTH,
        }
        torch.manual_seed(0)
        return create_host(self.name, encoder=create_with_defaults("joint", {}, defaults), **self.options())

    def test_an_answer_depends_on_neither_input_order_nor_batch_mates(self, host: Any) -> None:
        """Each sentence comes back once, in the same order however the paragraph is given."""
        orderer, paragraphs = Orderer(host), [SHORT, LONG, SHORT[:2], LONG[:1]]
        for paragraph, together in zip(paragraphs, orderer.order_many(paragraphs), strict=True):
            assert sorted(together.indices) == list(range(len(paragraph)))
            assert together.sentences == orderer.order(paragraph[::-1]).sentences

    def test_constraints_hold(self, host: Any) -> None:
        """Any order can be demanded."""
        for first, second, last in permutations(range(3)):
            assert Orderer(host).order(SHORT, first=first, last=last).indices == [first, second, last]
            pinned = {"sentences": SHORT, "constraints": {"pins": {second: 1, last: 2}}}
            assert Orderer(host).order(pinned).indices == [first, second, last]

    def test_probabilities_sum_to_one(self, host: Any) -> None:
        """Over all orders, and over all places for a new sentence."""
        alternatives = Orderer(host).order(SHORT, top_k=6).alternatives
        assert sum(alternative.probability for alternative in alternatives) == pytest.approx(1, abs=1e-4)
        assert sum(Orderer(host).insert(SHORT, LONG[0]).probabilities) == pytest.approx(1, abs=1e-4)

    def test_both_directions_of_each_pair_are_estimated(self, host: Any) -> None:
        """A matrix of which only one triangle is filled would decode to a wrong order."""
        [scores] = host.score_paragraphs([Paragraph(tuple(LONG))])
        if scores.pair_probabilities is not None:
            check_both_directions(scores.pair_probabilities)

    def test_capabilities_are_true(self, host: Any) -> None:
        """It offers what it declares."""
        declared, orderer = capabilities_of(host), Orderer(host)
        assert (orderer.order(SHORT).pair_probabilities is not None) == declared.pair_probabilities
        assert not declared.explanations or len(orderer.explain(SHORT)) == len(SHORT)
        assert declared.fitting != isinstance(host, NeuralHost), "it must be trainable in exactly one way"

    def test_loss(self, host: Any) -> None:
        """One loss a paragraph, independent of the rest of the batch, with a gradient for every parameter."""
        if not isinstance(host, NeuralHost):
            pytest.skip("this host has no loss")
        examples = [
            training_example(Paragraph(tuple(text)), max_sentences=9, seed=0, epoch=0, index=0)
            for text in (SHORT, LONG)
        ]
        losses = host.eval()(examples).losses
        alone = torch.cat([host([example]).losses for example in examples])
        torch.testing.assert_close(losses, alone, atol=1e-4, rtol=1e-4)
        losses.sum().backward()
        trained = {name: weight.grad for name, weight in host.named_parameters() if weight.requires_grad}
        assert [name for name, grad in trained.items() if grad is None or not grad.isfinite().all()] == []

    def test_a_context_reaches_the_loss_and_the_scores_as_declared(self, host: Any) -> None:
        """Both depend on it if the host `reads_context`, and otherwise neither does."""
        if not isinstance(host, NeuralHost):
            pytest.skip("this host has no encoder")
        paragraphs = [Paragraph(tuple(LONG), context=context) for context in (CONTEXT, None)]
        examples = [training_example(one, max_sentences=9, seed=0, epoch=0, index=0) for one in paragraphs]
        losses = [host.eval()([example]).losses.item() for example in examples]
        assert (losses[0] != losses[1]) == host.reads_context, "the loss"
        answers = [Orderer(host).order(one, confidence=True).probability for one in paragraphs]
        assert (answers[0] != answers[1]) == host.reads_context, "the scores"

    def test_saving_and_loading(self, host: Any, tmp_path: Path) -> None:
        """A saved copy gives the same order with the same probability."""
        Orderer(host).save_pretrained(tmp_path / "saved")
        loaded = Orderer.from_pretrained(tmp_path / "saved", device="cpu", local_files_only=True)
        before, after = (orderer.order(LONG, confidence=True) for orderer in (Orderer(host), loaded))
        assert after.indices == before.indices
        assert after.probability == pytest.approx(before.probability, rel=1e-3)
