"""The move that `score` advises, against Bayes' rule written out."""

import itertools
import math
import random
import runpy
from collections import defaultdict

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.data import Paragraph


def moved(text, index, position):
    rest = text[:index] + text[index + 1 :]
    return (*rest[:position], text[index], *rest[position:])


def posterior(host, text, temperature, near=None):
    """The probability that each text was the original, of those whose moves touch the positions `near`."""
    moves = [move for move in itertools.permutations(range(len(text)), 2) if moved(text, *move) != text]
    kept = [move for move in moves if near is None or near & set(range(min(move), max(move) + 1))]
    priors = [(text, 0.4), *((moved(text, *move), 0.6 / len(moves)) for move in kept)]
    chances = defaultdict(float)
    for share, heat in ((0.9, temperature), (0.1, 4 * temperature)):
        weights = [prior * math.exp(host.log_weight(one) / heat) for one, prior in priors]
        for (one, _), weight in zip(priors, weights, strict=True):
            chances[one] += share * weight / sum(weights)
    return chances


def swaps(text, target):
    """How many swaps of neighbours it takes to turn `text` into `target`."""
    rest, count = list(text), 0
    for sentence in target:
        count += rest.index(sentence)
        rest.remove(sentence)
    return count


def test_a_move_is_advised_exactly_when_it_probably_improves_the_text(host):
    host.scale, rng, advised = 4, random.Random(0), 0
    orderer = Orderer(host, calibration=Calibration((2, 2), (2, 2)))
    for _ in range(40):
        text = tuple(rng.sample("aaabbcde", rng.randint(4, 5)))
        found, chances = orderer.score(text), posterior(host, text, 2)
        best = max(sorted(chances.keys() - {text}), key=chances.get)
        ways = [move for move in itertools.permutations(range(len(text)), 2) if moved(text, *move) == best]
        chances = posterior(host, text, 2, set(range(np.min(ways), np.max(ways) + 1)))
        right = sum(chance for truth, chance in chances.items() if swaps(best, truth) < swaps(text, truth))
        if right > 0.5 and host.log_weight(best) > host.log_weight(text):
            advised += 1
            assert moved(text, found.most_out_of_place, found.better_position) == best
            assert found.move_probability == pytest.approx(right)
        else:
            assert (found.better_position, found.move_probability) == (None, None)
    assert 3 < advised < 37


def test_a_slightly_better_order_is_not_advised(host):
    host.scale = 0.05
    better = max(itertools.permutations("abcd"), key=host.log_weight)
    found = Orderer(host).score(moved(better, 0, 2))
    assert found.score < Orderer(host).score(better).score
    assert found.most_out_of_place is not None and found.better_position is None


def test_a_stray_sentence_is_found_in_a_long_text(fakes):
    host, text = fakes.Host("pairs"), tuple(f"s{number:02}" for number in range(30))
    host.pair = lambda one, other: 0.9 if one < other else 0.1
    clean, changed = Orderer(host).score_many([text, moved(text, 4, 22)])
    assert clean.better_position is None
    assert (changed.most_out_of_place, changed.better_position) == (22, 4) and changed.move_probability > 0.95


@pytest.fixture
def alphabetical(fakes):
    """A model that is sure of alphabetical order, apart from the pairs in `doubts`."""

    def make(doubts=None):
        host, doubts = fakes.Host("pairs"), doubts or {}

        def pair(one, other):
            return doubts.get(one[0] + other[0], 0.99) if one < other else 1 - pair(other, one)

        host.pair = lambda one, other: 0.5 if one == other else pair(one, other)
        return Orderer(host)

    return make


def draft(*paragraphs):
    return "\n\n".join(" ".join(f"{letter}at is here." for letter in letters) for letters in paragraphs)


def advised(rating):
    return [(one.most_out_of_place, one.better_position) for one in rating.groups if one.move_probability]


@pytest.mark.parametrize("repeats", [1, 8], ids=["a section", "too long to read whole"])
def test_paragraphs_do_not_each_add_their_false_alarms(alphabetical, repeats):
    orderer = alphabetical({"AB": 0.2})
    assert orderer.score(draft("ABC")).better_position is not None
    assert advised(orderer.score(draft("ABC", *["DEFG", "HIJK"] * repeats))) == []


def test_two_equal_faults_do_not_hide_each_other(alphabetical):
    rating = alphabetical().score(draft("BACDEFHG"))
    assert {rating.most_out_of_place, rating.better_position} in ({0, 1}, {6, 7})


def test_each_faulty_paragraph_of_a_section_gets_its_move(alphabetical):
    orderer = alphabetical()
    assert advised(orderer.score(draft("BCDA", "EFG", "KHIJ"))) == [(3, 0), (0, 3)]
    # The paragraph that a stray sentence comes from, or goes to, has no other fault to report.
    rating = orderer.score(draft("AJBC", "DEF", "GHIK"))
    assert advised(rating) == [(1, 3)] and rating.better_paragraph == "3"


@pytest.mark.parametrize(
    ("doubted", "paragraphs", "expected"),
    [
        (["DE", "DF", "DG"], ("ABC", "EFG", "HDIJ"), ("1", 3)),
        (["AD", "BD", "CD"], ("ABC", "EFG", "HDIJ"), ("2", 0)),
        (["GH", "GI", "GJ"], ("AGBC", "DEF", "HIJ"), ("2", 3)),
        (["DG", "EG", "FG"], ("AGBC", "DEF", "HIJ"), ("3", 0)),
    ],
)
def test_at_a_break_a_sentence_joins_the_paragraph_that_it_fits(alphabetical, doubted, paragraphs, expected):
    rating = alphabetical(dict.fromkeys(doubted, 0.7)).score(draft(*paragraphs))
    [moving] = [one for one in rating.groups if one.move_probability]
    assert (moving.better_paragraph, moving.better_position) == expected


def test_a_draft_is_measured_through_the_call_that_users_make(alphabetical, measure):
    sentences = [f"{letter}at is here." for letter in "ABCDEFGHIJ"]
    [parts] = measure["drafts"]([Paragraph(tuple(sentences[:8])), Paragraph(tuple(sentences))])
    assert list(map(len, parts)) == [4, 4, 2]
    trial = measure["draft_trial"](alphabetical(), parts, np.random.default_rng(0))
    assert trial.untouched.probability == 0 and all(found.restores for found in trial.moved)


def test_two_sentences_that_tie_are_left_alone(fakes):
    assert Orderer(fakes.Host("crf", scale=0)).score(["a", "b"]).better_position is None


@pytest.fixture(scope="module")
def measure(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(root / "scripts")
        return runpy.run_path(root / "scripts" / "measure_answers.py")


def test_the_measurement_reuses_scores_and_still_sees_what_a_user_would(fakes, measure):
    orderer, truth, advised = Orderer(fakes.Host("crf", scale=4)), list("abcd"), 0
    [(slots, scores)] = scored(orderer, [truth], orderer.decoder)
    for text in itertools.permutations(truth):
        found, expected = orderer.score(text), (0, False, False)
        if found.better_position is not None:
            advised, after = advised + 1, moved(text, found.most_out_of_place, found.better_position)
            expected = (
                found.move_probability,
                swaps(after, truth) < swaps(text, truth),
                list(after) == truth,
            )
        assert measure["advice"](scores, 1, list(text), truth) == pytest.approx(expected)
    trial = measure["trial"](orderer, slots, scores, np.random.default_rng(0))
    assert advised > 3 and trial.probability == pytest.approx(
        orderer.order(truth, confidence=True).probability
    )


def test_the_measurement_counts_alarms_finds_and_answers(measure):
    advice, trial, kind = (measure[name] for name in ("Advice", "Trial", "Kind"))
    quiet, right, wrong = advice(0, False, False), advice(0.9, True, False), advice(0.9, False, False)
    kinds = {
        kind("Tales", False): [trial(4, wrong, [right, right, wrong, quiet], 0.8, 1, 1)],
        kind("Press", True): [
            trial(6, quiet, [quiet] * 4, 0.3, 0, 0.5),
            trial(8, quiet, [quiet] * 4, 0.6, 1, 1),
        ],
    }
    moves, bands, answers = (
        table.splitlines() for table in measure["report"](kinds, kinds[kind("Tales", False)])
    )
    assert moves[-2] == "| All passages | 3 | 6 | 33 (6 to 79) | 17 | 0 | 8 | 75 |"
    assert moves[-1] == "| Drafts of several paragraphs | 1 | 4 | 100 (21 to 100) | 50 | 0 | 25 | 25 |"
    assert bands[-1] == "| 0.5 to 1.0 | 4 | 90 | 35 |"
    assert "| 0.5 | 50 | 100 | 1.00 | 100 | 100 | 1.00 |" in answers
