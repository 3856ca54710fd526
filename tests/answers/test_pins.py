"""Pins, with the other constraints and with copies, against enumeration."""

import itertools
import random
from collections import defaultdict

import numpy as np
import pytest

from pairwise_plugins import Orderer, create_decoder, list_decoders
from pairwise_plugins.answers.constraints import Constraints, requirements
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.rules import Rules, unavailable
from pairwise_plugins.decoders.sampling import sampled_marginals
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.decoders.searches.approximate import approximate_search
from pairwise_plugins.decoders.searches.exact import exact_search
from pairwise_plugins.errors import InputError, OptionError


def pinned(fakes, rng, count):
    """Constraints with pins that some order meets, and a plain test of an order against them."""
    given, allowed = fakes.constraints(rng, count) if rng.random() < 0.7 else ({}, lambda order: True)
    hidden = Orderer(fakes.Host("links")).order(
        [str(rng.random()) for _ in range(count)], decoder="greedy", **given
    )
    pins = {hidden.indices[at]: at for at in rng.sample(range(count), rng.randint(1, 1 + count // 4))}
    return given | {"pins": pins}, lambda order: allowed(order) and holds(order, pins)


def holds(order, pins):
    return all(order[position] == index for index, position in pins.items())


def record(sentences, given):
    return {"sentences": sentences, "constraints": given}


def random_scores(rng, count):
    return OrderScores(*rng.normal(size=(2, count, count)), *rng.normal(size=(2, count)))


def test_exactly_the_prefixes_that_can_be_completed_are_allowed():
    rng, paragraph, refused = random.Random(0), Paragraph(tuple("abcdef")), 0
    for _ in range(150):
        hidden, size = rng.sample(range(6), 6), rng.randint(1, 3)
        before = [sorted(rng.sample(hidden, 2), key=hidden.index) for _ in range(rng.randint(0, 5))]
        pins = dict(zip(rng.sample(range(6), size), rng.sample(range(6), size), strict=True))
        orders = [
            order
            for order in itertools.permutations(range(6))
            if holds(order, pins) and all(order.index(a) < order.index(b) for a, b in before)
        ]
        given = Constraints.read(before=before, pins=pins)
        if not orders:
            refused += 1
            with pytest.raises(InputError, match="no order meets them all"):
                requirements(paragraph, given)
            continue
        rules = Rules(requirements(paragraph, given).required, pins)
        for length in range(6):
            nexts = defaultdict(set)
            for order in orders:
                nexts[frozenset(order[:length])].add(order[length])
            blocked = unavailable(np.array([[at in done for at in range(6)] for done in nexts]), rules)
            assert [set(np.flatnonzero(~row)) for row in blocked] == list(nexts.values())
    assert 20 < refused < 130


def test_the_order_and_its_confidence_are_those_of_enumeration(host, fakes):
    rng = random.Random(1)
    for turn in range(12):
        sentences = rng.choices("abc", k=5) if turn % 2 else rng.sample("abcdefg", 5)
        given, allowed = pinned(fakes, rng, 5)
        orders, texts = host.distribution(sentences, allowed), defaultdict(float)
        for order, chance in orders.items():
            texts[tuple(sentences[index] for index in order)] += chance
        found = Orderer(host).order(record(sentences, given), top_k=120)
        assert all(allowed(one.indices) for one in found.alternatives)
        assert {tuple(one.sentences): one.probability for one in found.alternatives} == pytest.approx(texts)
        for at, sentence in enumerate(found.sentences):
            expected = sum(chance for text, chance in texts.items() if text[at] == sentence)
            assert found.sentence_confidence[at] == pytest.approx(expected)
        if host.kind in ("crf", "links") or (host.kind == "steps" and not turn % 2):
            assert orders[tuple(found.indices)] == pytest.approx(max(orders.values()))


@pytest.mark.parametrize("name", [name for name in list_decoders() if name != "topological"])
def test_every_decoder_keeps_the_pins(fakes, name):
    rng = random.Random(2)
    decoder = create_decoder(name, width=1) if name.startswith(("beam", "auto")) else create_decoder(name)
    for kind in ("crf", "pairs", "steps", *["links"] * decoder.takes_scores):
        for count in (2, 6, 8 if "exact" in name else 15):
            sentences = [f"s{rng.randrange(2 * count)}" for _ in range(count)]
            given, allowed = pinned(fakes, rng, count)
            indices = Orderer(fakes.Host(kind)).order(record(sentences, given), decoder=decoder).indices
            assert sorted(indices) == list(range(count)) and allowed(indices)


def test_the_long_search_comes_close_to_the_pinned_optimum():
    rng, gaps = np.random.default_rng(3), []
    for _ in range(6):
        scores = random_scores(rng, 13)
        rules = Rules(np.zeros((13, 13), dtype=bool), dict(rng.permuted([range(13)] * 2, axis=1).T[:2]))
        found = approximate_search(scores, 32, rules)
        assert rules.allow(found)
        gaps.append(scores.total(exact_search(scores, rules)) - scores.total(found))
    assert min(gaps) > -1e-9 and np.mean(gaps) < 0.3


def test_sampled_sentences_cross_the_pins_as_often_as_they_should():
    scores, pins = random_scores(np.random.default_rng(4), 6).mapped(lambda term: term / 2), {1: 1, 3: 3}
    expected = np.zeros((6, 6))
    for order in itertools.permutations(range(6)):
        expected[range(6), order] += holds(order, pins) and np.exp(scores.total(order))
    found = sampled_marginals(scores.margins(), scores.links(), np.arange(6), pins)
    assert found == pytest.approx(expected / expected[0].sum(), abs=0.04)


def test_a_long_text_is_sure_of_its_pins_and_keeps_them_in_its_alternatives(fakes, monkeypatch):
    monkeypatch.setattr("pairwise_plugins.decoders.sampling._STEPS", 1050)
    pins = {7: 20, 30: 3, 49: 48}
    given = record([f"s{number}" for number in range(50)], {"pins": pins, "before": [[0, 30]]})
    found = Orderer(fakes.Host("links")).order(given, decoder="greedy", top_k=3)
    assert [holds(one.indices, pins) and 0 in one.indices[:3] for one in found.alternatives] == [True] * 3
    assert [found.sentence_confidence[position] for position in pins.values()] == pytest.approx([1] * 3)


@pytest.mark.parametrize("free", [0, 1, 4])
def test_a_long_text_with_few_free_sentences_is_answered_exactly(fakes, free):
    host, sentences = fakes.Host("crf", scale=0.2), [f"s{number}" for number in range(20)]
    hidden, places = random.Random(6).sample(range(20), 20), [0, 7, 8, 19][:free]
    weights = {}
    for chosen in itertools.permutations(places):
        order = tuple(hidden[dict(zip(places, chosen, strict=True)).get(at, at)] for at in range(20))
        weights[order] = np.exp(host.log_weight([sentences[index] for index in order]))
    pins = {index: at for at, index in enumerate(hidden) if at not in places}
    found = Orderer(host).order(sentences, pins=pins, top_k=30)
    assert tuple(found.indices) == max(weights, key=weights.get) and found.confidence_kind == "exact"
    assert {tuple(one.indices): one.probability for one in found.alternatives} == pytest.approx(
        {order: weight / sum(weights.values()) for order, weight in weights.items()}
    )


def test_the_input_order_does_not_leak_through_pinned_copies(host):
    host.scale, sentences, answers = 0, ["a", "a", "a", "b", "c"], set()
    for shuffle in random.Random(5).sample(list(itertools.permutations(range(5))), 10):
        pins = {shuffle.index(0): 3, shuffle.index(1): 1}
        found = Orderer(host).order(record([sentences[index] for index in shuffle], {"pins": pins}), top_k=3)
        answers.add(tuple(tuple(shuffle[index] for index in one.indices) for one in found.alternatives))
    assert len(answers) == 1


@pytest.mark.parametrize("pins", [{2: 0, 0: 1}, {"2": 0, "0": 1}, [[2, 0], [0, 1], [2, 0]]])
def test_pins_are_a_mapping_or_pairs(fakes, pins):
    assert Orderer(fakes.Host("crf")).order(record(list("abc"), {"pins": pins})).indices == [2, 0, 1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pins": {4: 0}}, "sentence 4 to position 0 is out of range"),
        ({"pins": {0: 4}}, "out of range.*4 sentences"),
        ({"pins": [[1, 0], [1, 2]]}, "sentence 1 is pinned to positions 0 and 2"),
        ({"pins": {1: 2, 3: 2}}, "sentences 1 and 3 are both pinned to position 2"),
        ({"pins": {0: 2, 2: 0}, "first": 1}, "sentence 2 to position 0 contradicts first=1:"),
        ({"pins": {0: 2, 1: 1}, "before": [(0, 1)]}, r"contradicts before=\(0, 1\) and the other pins"),
        ({"pins": {0: 1}, "before": [(2, 0), (3, 0)]}, r"contradicts before=\(2, 0\) and before=\(3, 0\):"),
        ({"pins": {"one": 0}}, "pins takes the index"),
        ({"pins": {True: 0}}, "pins takes the index"),
        ({"pins": {0: -1}}, "pins takes a position"),
        ({"pins": [0, 1]}, "map indices to positions"),
        ({"pins": [[0, 1, 2]]}, "map indices to positions"),
        ({"pins": "0:1"}, "map indices to positions"),
    ],
)
def test_bad_pins_are_refused_before_the_model_runs(fakes, given, message):
    with pytest.raises(InputError, match=message):
        Orderer(fakes.Unread()).order(record(list("abcd"), given))


def test_a_decoder_that_breaks_a_pin_is_caught(fakes):
    class Careless(Decoder):
        takes_constraints = True

        def search(self, scores, rules):
            return [0, 1]

    orderer = Orderer(fakes.Host("pairs"), decoder=Careless())
    with pytest.raises(OptionError, match="breaks the constraints"):
        orderer.order(record(["a", "b"], {"pins": {orderer.order(["a", "b"]).indices[0]: 1}}))
