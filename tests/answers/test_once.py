"""A paragraph is read once and searched once, and hosts and decoders of the first release keep working."""

import warnings
from dataclasses import replace

import pytest
import torch

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.request import Request
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.catalog import Auto
from pairwise_plugins.decoders.lattice import Lattice
from pairwise_plugins.errors import OptionError, TruncationWarning
from pairwise_plugins.host import Capabilities, Scores, capabilities_of
from pairwise_plugins.hosts import NeuralHost

TEXT = ["first rain", "second birds", "third home", "fourth today"]


@pytest.fixture(params=["pairwise", "crf", "berson"])
def counted(request, tiny_bert, monkeypatch):
    """An orderer, and the list of its passes and searches."""
    encoder = create_encoder("joint", backbone=tiny_bert, outputs=["pairs", "sentences"])
    host, calls = create_host(request.param, encoder=encoder), []
    encoder.register_forward_hook(lambda *_: calls.append("read"))

    def count(owner, name):
        original = getattr(owner, name)

        def counting(*arguments, **options):
            calls.append("search")
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, counting)

    count(Auto, "_run")
    count(Lattice, "best")
    if request.param == "berson":
        count(host, "decode")
    return Orderer(host), calls


@pytest.mark.parametrize("text", [TEXT, [*TEXT, TEXT[0]]], ids=["distinct", "copies"])
def test_one_pass_and_one_search(counted, text):
    orderer, calls = counted
    for constraints in ({}, {"first": 1}, {"first": 2, "before": [(3, 1)]}):
        calls.clear()
        orderer.order(text, confidence=True, **constraints)
        assert calls == ["read", "search"]
    calls.clear()
    orderer.score(text)
    assert calls == ["read", "search"]


def test_insertion_and_pair_probabilities_do_not_search(counted):
    orderer, calls = counted
    [answer] = Request(new_sentence=TEXT[3]).answers(orderer, [TEXT[:3]])
    assert calls == ["read"]
    assert answer.ordering.pair_probabilities == pytest.approx(orderer.pair_probabilities(TEXT))
    assert calls == ["read", "read"]


@pytest.mark.parametrize("new_sentence", [None, "dddd"])
def test_every_request_keeps_to_its_batch_size(new_sentence):
    batches = []
    request = Request(new_sentence=new_sentence, batch_size=2)
    list(request.answers(Orderer(Lengths()), [["a", "bb"]] * 5, batches.append))
    assert list(map(len, batches)) == [2, 2, 1]


def test_a_subclass_may_replace_predict_and_own_a_layer_called_score(tiny_bert):
    class Backwards(NeuralHost):
        def __init__(self, encoder):
            super().__init__(encoder)
            self.score = torch.nn.Linear(1, 1)

        def predict(self, paragraphs, decoder):
            assert self.score(torch.ones(1)).shape == (1,)
            return [replace(found, order=found.order[::-1]) for found in super().predict(paragraphs, decoder)]

        def explain(self, paragraph, top):
            return [[] for _ in paragraph.sentences]

    encoder = create_encoder("joint", backbone=tiny_bert)
    orderer = Orderer(Backwards(encoder))
    assert orderer.order(TEXT).indices == Orderer(NeuralHost(encoder)).order(TEXT).indices[::-1]
    assert orderer.explain(TEXT) == [[]] * 4


class Lengths:
    """A host with scores alone: shorter sentences come first."""

    capabilities = Capabilities()

    def score_paragraphs(self, paragraphs):
        sizes = [torch.tensor([float(len(sentence)) for sentence in text.sentences]) for text in paragraphs]
        return [
            Scores((size[None] - size[:, None]).sigmoid().double().numpy(), truncated=1) for size in sizes
        ]


def test_only_public_calls_warn():
    orderer = Orderer(Lengths())
    with pytest.warns(TruncationWarning):
        assert orderer.order(["ccc", "a", "bb"]).indices == [1, 2, 0]
    with warnings.catch_warnings(action="error"):
        [ordering] = Request(Constraints(first=0)).orderings(orderer, [["ccc", "a", "bb"]])
    assert (ordering.indices, ordering.truncated) == ([0, 1, 2], 1)


def test_a_decoder_that_does_not_suit_is_refused_before_the_model_runs():
    class Unread:
        capabilities = Capabilities(pair_probabilities=False)

    class Searching(Decoder):
        def decode(self, probabilities): ...

        def search(self, scores): ...

    assert Searching.takes_scores and not Searching.gives_graph
    assert capabilities_of(Unread()) == capabilities_of(Unread) == Unread.capabilities
    for decoder in ("beam-2", "topological", lambda matrix: [0, 1]):
        with pytest.raises(OptionError, match="needs pair probabilities"):
            Orderer(Unread(), decoder=decoder).order(TEXT)
