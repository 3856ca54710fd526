import copy
import itertools
import random
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from pairwise_plugins import (
    Orderer,
    create_decoder,
    create_encoder,
    create_host,
    list_decoders,
    list_encoders,
)
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Scores

STORY = ["third birds sang", "first rain fell", "fourth we left", "second home again"]
AWKWARD = ["rain fell", "we left", "rain fell", " rain  fell", "Rain fell", ""]


@pytest.fixture(scope="module")
def orderer(trained_model):
    return Orderer.from_pretrained(trained_model, device="cpu")


def test_orders_a_story(orderer):
    result = orderer.order(STORY)
    assert result.indices == [1, 3, 0, 2]
    assert result.sentences == [STORY[index] for index in result.indices]
    matrix = orderer.pair_probabilities(STORY)
    assert all(matrix[i, j] > 0.5 > matrix[j, i] for i, j in itertools.combinations(result.indices, 2))
    assert (matrix.diagonal() == 0.5).all()


@pytest.mark.parametrize("name", list_encoders())
@pytest.mark.parametrize("all_ties", [False, True])
def test_every_shuffle_gives_the_same_text(name, all_ties, tiny_bert):
    torch.manual_seed(0)
    encoder = create_encoder(name, backbone=tiny_bert)
    if all_ties:
        for parameter in encoder.parameters():
            parameter.data.zero_()
    orderer, rng = Orderer(create_host("pairwise", encoder=encoder)), random.Random(0)
    for decoder, paragraph in itertools.product(list_decoders(), (STORY, AWKWARD)):
        shuffles = [rng.sample(paragraph, len(paragraph)) for _ in range(4)]
        texts = [orderer.order(shuffle, decoder=decoder).sentences for shuffle in shuffles]
        assert texts == [texts[0]] * 4, decoder
        assert sorted(texts[0]) == sorted(paragraph)


@pytest.mark.parametrize("decoder", list_decoders())
def test_tiny_and_repeated_paragraphs(orderer, decoder):
    paragraphs = [[], ["only"], ["second we", "first we"], ["same", "same", "same"], []]
    orderings = list(orderer.order_many(paragraphs, decoder=decoder))
    assert [ordering.indices for ordering in orderings] == [[], [0], [1, 0], [0, 1, 2], []]
    assert [ordering.pair_probabilities.shape for ordering in orderings] == [
        (len(p),) * 2 for p in paragraphs
    ]


def test_order_many_is_lazy_and_agrees_with_order(orderer, make_corpus):
    corpus, taken = make_corpus(12, seed=5), []
    records = ({"id": n, "sentences": taken.append(n) or corpus[n % 12][::-1]} for n in itertools.count())
    orderings = list(itertools.islice(orderer.order_many(records, batch_size=4), 12))
    assert len(taken) == 12
    assert [ordering.id for ordering in orderings] == list(range(12))
    assert [ordering.indices for ordering in orderings] == [orderer.order(p[::-1]).indices for p in corpus]


def test_answers_before_a_bad_paragraph_are_not_lost(orderer):
    orderings = orderer.order_many([STORY, 7])
    assert next(orderings).indices == [1, 3, 0, 2]
    with pytest.raises(InputError, match=r"row 1: .* of type int"):
        next(orderings)


def test_a_paragraph_far_past_the_backbones_length_is_read_whole(orderer):
    result = orderer.order([f"rain {number}" for number in range(200)])
    assert sorted(result.indices) == list(range(200))
    assert result.truncated == 0


@pytest.mark.parametrize(
    "sentences", [b"He ate. Tom baked.", None, ["a", 1], ["a", "\ud800"], {"a", "b"}, {"text": 1}]
)
def test_bad_paragraphs(orderer, sentences):
    with pytest.raises(InputError):
        orderer.order(sentences)


def test_decoders_by_object_and_their_refusals(orderer):
    assert orderer.order(np.array(STORY), decoder=create_decoder("beam-2", width=3)).indices == [1, 3, 0, 2]
    with pytest.raises(InputError, match=r"paragraph 'long'.*20"):
        orderer.order({"id": "long", "sentences": list("abcdefghijklmnopqrstu")}, decoder="exact-2")
    with pytest.raises(OptionError, match=r"must be a name.*not an object of type function"):
        orderer.order(STORY, decoder=lambda matrix: [0, 1, 2, 3])


def test_device_and_dtype(trained_model):
    halved = Orderer.from_pretrained(trained_model, device=torch.device("cpu"), dtype=torch.bfloat16)
    assert next(halved.host.parameters()).dtype == torch.bfloat16
    assert halved.order(STORY).indices == [1, 3, 0, 2]
    with pytest.raises(OptionError, match="'cuda:99' is not available"):
        Orderer.from_pretrained(trained_model, device="cuda:99")
    with pytest.raises(OptionError, match="dtype must be one of"):
        Orderer.from_pretrained(trained_model, dtype="int8")


@dataclass
class ShortestFirst:
    """A host whose `==` compares arrays."""

    weights: np.ndarray

    def score_paragraphs(self, paragraphs):
        lengths = [np.array([*map(len, paragraph.sentences)]) for paragraph in paragraphs]
        matrices = [np.where(length[:, None] < length, 0.9, 0.1) for length in lengths]
        return [Scores(matrix) for matrix in matrices]


@pytest.mark.parametrize("size", [1, 2])
def test_calibration_survives_a_copy_and_lapses_with_an_equal_host(size):
    orderer = Orderer(ShortestFirst(np.ones(size)), calibration=Calibration([2, 5], [2.0, 2.0]))
    for other in (copy.copy(orderer), copy.deepcopy(orderer)):
        assert other.order(["bb", "a"], confidence=True).calibrated
        other.host = ShortestFirst(np.ones(size))
        assert not other.order(["bb", "a"], confidence=True).calibrated


def test_the_decoder_may_be_assigned_by_name():
    orderer = Orderer(ShortestFirst(np.ones(1)))
    orderer.decoder = "greedy"
    assert orderer.order(["bb", "a"]).indices == next(orderer.order_many([["bb", "a"]])).indices == [1, 0]
