"""Probabilities, positions and the k best, against enumeration."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
import torch

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.answers import confidence, objectives
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.answers.search import search
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.decoders import lattice
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Scores


def check_against(result, by_text, top_k):
    text = tuple(result.sentences)
    assert result.probability == pytest.approx(by_text[text], rel=1e-4)
    in_place = [sum(p for other, p in by_text.items() if other[at] == text[at]) for at in range(len(text))]
    assert result.sentence_confidence == pytest.approx(in_place, rel=1e-4)
    assert result.alternatives[0].indices == result.indices
    others = sorted((p for other, p in by_text.items() if other != text), reverse=True)[: top_k - 1]
    assert [found.probability for found in result.alternatives[1:]] == pytest.approx(others, rel=1e-4)
    assert len({tuple(found.sentences) for found in result.alternatives}) == len(result.alternatives)
    for found in result.alternatives:
        assert found.probability == pytest.approx(by_text[tuple(found.sentences)], rel=1e-4)


def texts_of(distribution, sentences):
    by_text = Counter()
    for order, probability in distribution.items():
        by_text[tuple(sentences[index] for index in order)] += probability
    return by_text


@pytest.mark.parametrize("sentences", ["ab", "abc", "qrstuv", "aab", "abaca", "xxyyx", "zzz"])
@pytest.mark.parametrize(("temperature", "top_k"), [(1, 4), (2.5, 1000)])
def test_confidence_is_that_of_enumeration(host, sentences, temperature, top_k):
    calibration = None if temperature == 1 else Calibration((2, 2), (temperature, temperature))
    result = Orderer(host, calibration=calibration).order(list(sentences), top_k=top_k)
    check_against(result, texts_of(host.distribution(sentences, temperature=temperature), sentences), top_k)
    assert result.confidence_kind == ("approximate" if host.kind == "pairs" else "exact")
    assert result.calibrated == (calibration is not None)
    assert all(found.sentences == [sentences[i] for i in found.indices] for found in result.alternatives)


def test_confidence_is_conditional_on_the_constraints(host, fakes):
    rng = random.Random(0)
    for _ in range(12):
        sentences = rng.sample("abcdefghij", 5)
        given, allowed = fakes.constraints(rng, 5)
        result = Orderer(host).order(sentences, top_k=5, **given)
        check_against(result, texts_of(host.distribution(sentences, allowed), sentences), 5)


def test_copies_that_constraints_name_still_count_as_one(host, fakes):
    rng = random.Random(1)
    for _ in range(12):
        sentences, (given, allowed) = rng.choices("abc", k=5), fakes.constraints(rng, 5)
        result = Orderer(host).order(sentences, top_k=4, **given)
        assert all(allowed(found.indices) for found in result.alternatives)
        check_against(result, texts_of(host.distribution(sentences, allowed), sentences), 4)


def test_merging_a_long_text_with_its_copy(fakes):
    """With no opinion, each merge is as likely as another, and many give one text."""
    text, orderer = [f"s{number}" for number in range(20)], Orderer(fakes.Host("crf", scale=0))
    result = orderer.order(text * 2, sources=[0] * 20 + [1] * 20, top_k=3)
    assert result.sentence_confidence[::39] == pytest.approx([1, 1])
    assert len({tuple(found.sentences) for found in result.alternatives}) == 3
    for found in result.alternatives:
        # Whenever both copies have come equally far, either may go next.
        leads = np.cumsum([1 if index < 20 else -1 for index in found.indices])
        assert found.probability * math.comb(40, 20) == pytest.approx(2 ** np.sum(leads == 0))


def test_confidence_is_given_only_on_request_and_changes_no_order(host):
    plain, full = (Orderer(host).order(list("abcab"), confidence=asked) for asked in (False, True))
    assert (plain.probability, plain.sentence_confidence, plain.confidence_kind) == (None, None, None)
    assert (plain.alternatives, len(full.alternatives), plain.indices) == ([], 1, full.indices)


@pytest.mark.parametrize("sentences", [[], ["only"]])
def test_the_smallest_paragraphs_are_certain(host, sentences):
    result = Orderer(host).order(sentences, top_k=3)
    assert (result.probability, result.sentence_confidence) == (1, [1] * len(sentences))
    assert len(result.alternatives) == 1


def test_a_host_without_scores_says_so():
    class Bare:
        def score_paragraphs(self, paragraphs):
            return [Scores(own_search=lambda _: [0, 1]) for _ in paragraphs]

    orderer = Orderer(Bare())
    result = orderer.order(["a", "b"], top_k=2)
    assert (result.probability, result.confidence_kind, result.alternatives) == (None, None, [])
    for question in (
        lambda: orderer.order(["a", "b"], last=result.indices[0]),
        lambda: orderer.score(["a", "b"]),
        lambda: orderer.insert(["a"], "b"),
    ):
        with pytest.raises(OptionError, match="no scores"):
            question()


@pytest.mark.parametrize("top_k", [0, 2.5, True, 10_001])
def test_a_bad_top_k_is_refused(fakes, top_k):
    with pytest.raises(OptionError, match="top_k"):
        Orderer(fakes.Host("crf")).order_many([], top_k=top_k)


def test_sure_pair_probabilities_stay_finite(fakes):
    result = Orderer(fakes.Host("pairs", scale=200)).order(list("abcdef"), top_k=3)
    assert np.isfinite([*result.sentence_confidence, *(one.probability for one in result.alternatives)]).all()


@pytest.mark.parametrize("kind", ["crf", "links", "pairs"])
def test_the_approximation_is_seeded_and_close_to_the_exact_sum(fakes, kind, monkeypatch):
    orderer, sentences = Orderer(fakes.Host(kind)), list("abcdefghijklm")
    monkeypatch.setattr(objectives, "_CANDIDATES", 10**9)
    exact = orderer.order(sentences, top_k=3)
    monkeypatch.setattr(objectives, "_CANDIDATES", 100_000)  # as tight as at 80 sentences
    rough = orderer.order(sentences, top_k=3)
    assert rough == orderer.order(sentences, top_k=3)
    assert (rough.confidence_kind, exact.confidence_kind == "exact") == ("approximate", kind != "pairs")
    assert rough.probability != exact.probability
    assert rough.probability == pytest.approx(exact.probability, rel=0.2)
    assert rough.sentence_confidence == pytest.approx(exact.sentence_confidence, abs=0.1)
    assert [one.indices for one in rough.alternatives] == [one.indices for one in exact.alternatives]


@pytest.mark.parametrize("kind", ["crf", "steps"])
def test_a_sampled_sum_is_unbiased(fakes, kind, monkeypatch):
    decoder = Orderer(fakes.Unread()).decoder
    [(slots, scores)] = scored(Orderer(fakes.Host(kind)), [list("abcde")], decoder)
    walk, keep = (
        objectives.objective_of(scores, slots).walk(2.0, None),
        np.array(search(scores, decoder, slots)),
    )
    exact = lattice.Lattice(walk, None, 1000, keep=keep, sample=True)
    ratios = []
    for seed in range(200):
        monkeypatch.setattr(lattice, "_SEED", seed)
        rough = lattice.Lattice(walk, None, 4, keep=keep, sample=True)
        ratios.append(math.exp(rough.log_partition - exact.log_partition))
    assert exact.complete and not rough.complete
    assert abs(np.mean(ratios) - 1) < 3.5 * np.std(ratios) / math.sqrt(len(ratios)) < 0.15


def test_a_steppers_probability_is_exact_at_any_length(fakes):
    host = fakes.Host("steps")
    result = Orderer(host).order(list("abcdefghi"), confidence=True)
    assert result.probability == pytest.approx(math.exp(host.log_weight(tuple(result.sentences))), rel=1e-9)


def test_gibbs_sampling_agrees_with_the_exact_positions(fakes, monkeypatch):
    orderer = Orderer(fakes.Host("crf"), calibration=Calibration((2, 2), (1.5, 1.5)))
    question = {"sentences": list("abcdefghijkla"), "before": [(3, 1), (1, 7)], "confidence": True}
    exact = orderer.order(**question)
    monkeypatch.setattr(objectives, "_CANDIDATES", 0)
    monkeypatch.setattr(confidence, "_MAX_LATTICE_SENTENCES", 0)
    sampled = orderer.order(**question)
    assert (exact.confidence_kind, sampled.confidence_kind) == ("exact", "approximate")
    assert sampled.sentence_confidence == pytest.approx(exact.sentence_confidence, abs=0.03)


def test_constraints_that_leave_few_orders_make_a_long_paragraph_exact(fakes):
    """Past 56 sentences, sets are named by a hash."""
    orderer, sentences = Orderer(fakes.Host("crf", scale=0)), [f"s{number}" for number in range(70)]
    result = orderer.order(sentences, sources=[0] * 35 + [1] * 35, confidence=True)
    assert result.confidence_kind == "exact"
    assert result.probability * math.comb(70, 35) == pytest.approx(1)


@pytest.mark.parametrize("sentences", [["rain", "we left", "home", "birds"], ["rain", "we", "rain", "home"]])
def test_berson_gives_its_pointers_own_probabilities(tiny_bert, sentences):
    torch.manual_seed(0)
    encoder = create_encoder("bert", backbone=tiny_bert, outputs=["pairs", "sentences"])
    host = create_host("berson", encoder=encoder)
    for weight in host.pointer.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    # Left in training mode and beside a longer paragraph, it must still have no dropout and no padding.
    result, longer = Orderer(host).order_many([sentences, list("abcdefg")], top_k=30)
    orders = list(itertools.permutations(range(4)))
    with torch.no_grad():
        table = torch.tensor(orders)
        steps = host.eval().pointer(host.remember(encoder([sentences] * 24)), table)
        distribution = dict(
            zip(orders, steps.gather(2, table[:, :, None]).sum((1, 2)).exp().tolist(), strict=True)
        )
    check_against(result, texts_of(distribution, sentences), 30)
    assert (result.confidence_kind, longer.confidence_kind) == ("exact", "approximate")
    if len(set(sentences)) == 4:
        for last in range(4):
            best = max((order for order in orders if order[-1] == last), key=distribution.get)
            assert tuple(Orderer(host).order(sentences, last=last).indices) == best


def test_copies_that_the_encoder_tells_apart_still_count_once(tiny_bert):
    torch.manual_seed(0)
    encoder = create_encoder("joint", backbone=tiny_bert, outputs=["sentences"])
    result = Orderer(create_host("crf", encoder=encoder)).order(["rain", "we", "rain", "home"], top_k=99)
    probabilities = [found.probability for found in result.alternatives]
    assert len(probabilities) == 12 and sum(probabilities) == pytest.approx(1)
    assert probabilities == pytest.approx(sorted(probabilities, reverse=True))


def test_top_k_is_limited_by_the_length_of_the_paragraph(fakes, cli, write_corpus, tmp_path):
    text = [f"Sentence number {number}." for number in range(101)]
    with pytest.raises(InputError, match="limit for a paragraph of 101 sentences is 9,900"):
        Orderer(fakes.Host("pairs")).order(text, top_k=9_901, decoder="greedy")
    code, _, errors = cli(
        "order", write_corpus(tmp_path / "a.jsonl", [text]), "--top-k", 10_000, "--model", "none"
    )
    assert code == 2 and "line 1" in errors and "is 9,900" in errors
