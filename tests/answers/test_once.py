"""A paragraph is read once and searched once."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.request import Request
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.catalog import Auto
from pairwise_plugins.decoders.lattice import Lattice
from pairwise_plugins.errors import InputError, OptionError, TruncationWarning
from pairwise_plugins.host import Capabilities, Scores, capabilities_of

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

    count(Auto, "search")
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
    [answer] = Request(new_sentence=TEXT[3]).orderings(orderer, [TEXT[:3]])
    assert calls == ["read"]
    assert answer.pair_probabilities == pytest.approx(orderer.pair_probabilities(TEXT))
    assert calls == ["read", "read"]


@pytest.mark.parametrize("new_sentence", [None, "dddd"])
def test_every_request_keeps_to_its_batch_size(new_sentence):
    batches = []
    request = Request(new_sentence=new_sentence, batch_size=2)
    list(request.orderings(Orderer(Lengths()), [["a", "bb"]] * 5, batches.append))
    assert list(map(len, batches)) == [2, 2, 1]


def test_a_hosts_own_search_serves_only_the_decoders_that_follow_it():
    class Backwards(Lengths):
        def score_paragraphs(self, paragraphs):
            [scores] = super().score_paragraphs(paragraphs)
            longest_first = scores.pair_probabilities.sum(axis=1).argsort().tolist()
            return [replace(scores, own_search=lambda _: longest_first, truncated=0)]

    orderer, text = Orderer(Backwards()), ["bb", "a", "ccc"]
    assert orderer.order(text).indices == orderer.order(text, first=2).indices == [2, 0, 1]
    assert orderer.order(text, decoder="greedy").indices == [1, 0, 2]
    assert orderer.order(text, first=0).indices == [0, 1, 2], "its order breaks the constraint"


def test_capabilities_are_declared_and_not_guessed_from_methods():
    class Undeclared(Lengths):
        def explain(self, paragraph, top):
            return [[] for _ in paragraph.sentences]

    class Declared(Undeclared):
        capabilities = Capabilities(explanations=True)

    assert Orderer(Declared()).explain(TEXT) == [[]] * 4
    with pytest.raises(OptionError, match="cannot explain"):
        Orderer(Undeclared()).explain(TEXT)


def test_a_host_that_fills_in_half_of_its_matrix_is_refused():
    class Triangular(Lengths):
        def score_paragraphs(self, paragraphs):
            return [Scores(np.triu(np.full((len(one), len(one)), 0.2))) for one in paragraphs]

    orderer = Orderer(Triangular())
    for ask in (orderer.order, partial(orderer.order, first=0), partial(orderer.insert, new_sentence="a")):
        with pytest.raises(InputError, match="both directions"):
            ask(TEXT)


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


def test_a_decoder_that_does_not_suit_is_refused_before_the_model_runs(fakes):
    class Unread(fakes.Unread):
        capabilities = Capabilities(pair_probabilities=False)

    class Searching(Decoder):
        def search(self, scores, rules): ...

    assert capabilities_of(Unread()) == capabilities_of(Unread) == Unread.capabilities
    for decoder in ("beam-2", "topological", Searching()):
        with pytest.raises(OptionError, match="needs pair probabilities"):
            Orderer(Unread(), decoder=decoder).order(TEXT)
