"""Insertion, coherence and explanations; records, limits and warnings."""

import itertools
import math
import warnings

import numpy as np
import pytest

from pairwise_plugins import Orderer, create_decoder, create_encoder, create_host
from pairwise_plugins.answers.coherence import shuffle_results
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.host import Capabilities
from pairwise_plugins.orderer import UnknownTextWarning
from pairwise_plugins.text.limits import MAX_SENTENCE_CHARACTERS, MAX_SENTENCES
from pairwise_plugins.text.paragraph import Paragraph, Word


def chances(host, rest, sentence, temperature=1):
    """Of each different text that puts `sentence` among `rest`."""
    texts = {(*rest[:at], sentence, *rest[at:]) for at in range(len(rest) + 1)}
    weights = {text: math.exp(host.log_weight(text) / temperature) for text in texts}
    return {text: weight / sum(weights.values()) for text, weight in weights.items()}


@pytest.mark.parametrize(("old", "new"), [("", "a"), ("b", "a"), ("dbeac", "f"), ("baacb", "a")])
def test_insertion_is_that_of_enumeration(host, old, new):
    found = Orderer(host, calibration=Calibration((2, 2), (2, 2))).insert(list(old), new)
    expected = chances(host, old, new, temperature=2)
    assert tuple(found.sentences) == max(expected, key=expected.get)
    assert found.sentences == [*old[: found.position], new, *old[found.position :]]
    assert found.probability == pytest.approx(max(expected.values()))
    assert sorted(filter(None, found.probabilities)) == pytest.approx(sorted(expected.values()))
    assert len(found.probabilities) == len(old) + 1 and found.calibrated


@pytest.mark.parametrize("text", ["ab", "dbeac", "baacb"])
def test_coherence_is_that_of_enumeration(host, text):
    found, distribution = Orderer(host).score(list(text)), host.distribution(text)
    probability = sum(p for order, p in distribution.items() if "".join(text[i] for i in order) == text)
    assert found.log_probability == pytest.approx(math.log(probability))
    assert found.score == pytest.approx(
        probability ** (1 / math.log2(len(set(itertools.permutations(text)))))
    )
    fits = [chances(host, text[:at] + text[at + 1 :], text[at])[tuple(text)] for at in range(len(text))]
    assert found.sentence_fit == pytest.approx(fits)
    if found.better_position is not None:
        moved = list(text)
        moved.insert(found.better_position, moved.pop(found.most_out_of_place))
        assert Orderer(host).score(moved).score > found.score


@pytest.mark.parametrize("count", [2, 5, 14])
def test_a_model_with_no_opinion_scores_a_half_at_any_length(fakes, count):
    found = Orderer(fakes.Host("crf", scale=0)).score([f"s{number}" for number in range(count)])
    assert found.score == pytest.approx(0.5, abs=0.005) and found.better_position is None


def test_a_trained_model_points_at_the_moved_sentence(trained_model):
    orderer, story = (
        Orderer.from_pretrained(trained_model),
        ["first rain", "second we", "third home", "fourth we"],
    )
    good, bad = orderer.score_many([story, {"id": 7, "sentences": [*story[1:], story[0]], "by": "x"}])
    assert good.score > 0.5 > bad.score and good.better_position is None
    assert (bad.most_out_of_place, bad.better_position, bad.id, bad.annotations) == (3, 0, 7, {"by": "x"})
    assert orderer.insert([*story[:2], story[3]], story[2]).sentences == story


@pytest.mark.parametrize("text", [[], ["a"], ["a", "a"]])
def test_a_text_with_one_order_has_no_score(host, text):
    found = Orderer(host).score(text)
    assert (found.score, found.most_out_of_place, found.sentence_fit) == (None, None, [1] * len(text))


def test_shuffles_are_beaten_as_often_as_scoring_them_says(host):
    orderer, text = Orderer(host), tuple("baca")
    others = set(itertools.permutations(text)) - {text}
    leads = np.array([orderer.score(text).score - found.score for found in orderer.score_many(others)])
    slots, scores = next(scored(Orderer(host), [text], create_decoder("greedy"), None, 1))
    results = shuffle_results(scores, slots, 600, np.random.default_rng(0))
    assert results.mean() == pytest.approx((np.sign(leads.round(9)).mean() + 1) / 2, abs=0.06)


def test_explain_passes_the_cleaned_text_in_its_given_order(fakes):
    host = fakes.Host("links")
    with pytest.raises(OptionError, match="cannot explain"):
        Orderer(host).explain(["a", "b"])
    host.capabilities = Capabilities(explanations=True)
    host.explain = lambda text, top: [
        [(sentence, parse[0].form, top)] for sentence, parse in zip(text.sentences, text.parses, strict=True)
    ]
    parses = tuple((Word(form, "", "", "", "", 0, "root"),) for form in "cab")
    found = Orderer(host).explain(Paragraph(("- c  c", "- a", " - b"), parses=parses), top=2)
    assert found == [[("c c", "c", 2)], [("a", "a", 2)], [("b", "b", 2)]]


def test_other_fields_are_neither_lost_nor_in_the_way(fakes):
    fields = {"title": "T", "indices": 1, "input_indices": 2, "probability": 3, "constraints": {"first": 1}}
    orderer = Orderer(fakes.Host("crf"))
    record = orderer.order({"id": 4, "sentences": ["a", "b"], "note": 5, **fields}).record(note=6)
    assert record == {
        **{"id": 4, "indices": [1, 0], "sentences": ["b", "a"], "truncated": 0, "format_version": 1},
        **{"title": "T", "input_input_indices": 1, "input_indices": 2, "input_probability": 3},
        **{"input_constraints": {"first": 1}, "note": 6, "input_note": 5},
    }
    record = orderer.order({"sentences": ["a", "b"], "probability": 3}, top_k=2).record()
    assert record["alternatives"][0] == {key: record[key] for key in ("indices", "sentences", "probability")}
    assert (record["confidence_kind"], record["input_probability"]) == ("exact", 3)


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        (b"One. Two.", "one string"),
        (["a"] * (MAX_SENTENCES + 1), "limit of 1,000 sentences"),
        (["a", "b" * (MAX_SENTENCE_CHARACTERS + 1)], "sentence 2 has .* characters"),
    ],
    ids=["bytes", "sentences", "characters"],
)
def test_every_method_refuses_bytes_and_sizes_past_the_limits(fakes, sentences, message):
    orderer = Orderer(fakes.Host("crf"))
    for method in (
        orderer.order,
        orderer.score,
        orderer.explain,
        orderer.pair_probabilities,
        lambda given: orderer.insert(given, "new"),
        lambda given: list(orderer.order_many([given])),
        lambda given: list(orderer.score_many([given])),
    ):
        with pytest.raises(InputError, match=message):
            method(sentences)
    assert orderer.host.calls == 0


def test_one_thing_where_many_belong_and_the_reverse(fakes):
    orderer = Orderer(fakes.Host("crf"))
    for method, given in itertools.product((orderer.order_many, orderer.score_many), ("", {"sentences": []})):
        with pytest.raises(InputError, match="list of paragraphs"):
            method(given)
    with pytest.raises(InputError, match="one string"):
        orderer.insert(["a"], ["b"])


def test_text_that_is_mostly_unknown_gets_a_warning(tiny_bert):
    orderer = Orderer(create_host("pairwise", encoder=create_encoder("joint", backbone=tiny_bert)))
    # Few of its tokens are unknown, but most of its characters.
    foreign = ["Достопримечательности, a b c.", "Переосмысление, d e f."]
    with pytest.warns(UnknownTextWarning, match="1 paragraph is mostly unknown") as caught:
        found = list(orderer.order_many([["rain fell", "we left"], foreign]))
    assert [one.mostly_unknown for one in found] == [False, True] and caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        orderer.order(["rain fell in 東京", "we left", ""])
