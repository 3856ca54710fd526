"""Ordering by the user's own judge."""

import itertools
import math
import random
import runpy

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from pairwise_plugins import Orderer
from pairwise_plugins.comparator.bradley_terry import fit
from pairwise_plugins.errors import CheckpointError, OptionError

JUDGES = {
    "sure": lambda gap: gap > 0,
    "timid": lambda gap: 0.55 if gap > 0 else 0.45,
    "biased": lambda gap: expit(gap / 4 + 3),
}


class Judge:
    """Answers by how far the second number is above the first, and keeps its batches."""

    def __init__(self, answer=JUDGES["sure"]):
        self.answer, self.batches = answer, []

    def __call__(self, pairs):
        self.batches.append(pairs)
        return [self.answer(int(second) - int(first)) for first, second in pairs]

    @property
    def asked(self):
        return [pair for batch in self.batches for pair in batch]


def numbers(count, seed=0):
    start = 1000 * seed  # other texts, and so another hash order
    return [str(number) for number in random.Random(seed).sample(range(start, start + count), count)]


@pytest.mark.parametrize("kind", JUDGES)
@pytest.mark.parametrize("count", [2, 3, 4, 5, 7, 10, 20, 50])
def test_n_log_n_answers_of_a_consistent_judge_give_the_right_order(kind, count):
    for seed in range(3):
        judge, text, budget = Judge(JUDGES[kind]), numbers(count, seed), math.ceil(count * math.log2(count))
        result = Orderer.from_comparator(judge, max_comparisons=budget).order(text)
        assert result.sentences == sorted(text, key=int)
        assert len(set(judge.asked)) == len(judge.asked) <= budget


def test_no_budget_is_ever_passed():
    for count, budget in [*itertools.product([2, 4, 6], range(1, 32)), (50, 16), (50, 26)]:
        judge = Judge()
        Orderer.from_comparator(judge, max_comparisons=budget).order(numbers(count))
        assert len(set(judge.asked)) == len(judge.asked) == min(budget, count * (count - 1))


def test_a_preference_for_the_first_position_cancels():
    text = numbers(5)
    gaps = np.array([[int(second) - int(first) for second in text] for first in text])
    found = Orderer.from_comparator(Judge(JUDGES["biased"])).pair_probabilities(text)
    np.testing.assert_allclose(found, expit(gaps / 4))
    assert (Orderer.from_comparator(Judge(lambda gap: True)).pair_probabilities(text) == 0.5).all()


def test_paragraphs_share_batches_and_get_the_answers_that_they_get_alone():
    texts, judge = [numbers(8, seed) for seed in range(4)], Judge(lambda gap: expit(math.sin(gap) + gap / 4))
    orderer = Orderer.from_comparator(judge, max_comparisons=20, batch_size=10)
    together = list(orderer.order_many(texts))
    assert max(map(len, judge.batches)) == 10 and len(judge.batches) < len(judge.asked) / 4
    for text, found in zip(texts, together, strict=True):
        assert orderer.order(text[::-1]).sentences == found.sentences


def test_constraints_confidence_and_alternatives_follow_the_judge():
    text, orderer = numbers(4), Orderer.from_comparator(Judge(lambda gap: expit(gap)))
    weights = {
        order: math.prod(expit(int(b) - int(a)) for a, b in itertools.combinations(order, 2))
        for order in itertools.permutations(text)
        if order[0] == "2"
    }
    result = orderer.order(text, first=text.index("2"), top_k=3)
    assert result.sentences == list("2013") and not result.calibrated
    expected = sorted(weights.values(), reverse=True)[:3]
    assert [one.probability * sum(weights.values()) for one in result.alternatives] == pytest.approx(expected)


def test_copies_and_lone_sentences_cost_no_questions():
    judge = Judge()
    orderer = Orderer.from_comparator(judge)
    assert orderer.order(["2", "1", "2"]).sentences == ["1", "2", "2"]
    assert [orderer.order(text).sentences for text in (["7"], ["7", "7"])] == [["7"], ["7", "7"]]
    assert sorted(judge.asked) == [("1", "2"), ("2", "1")]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ([0.5], r"shape \(1,\)"),
        ([[0.2, 0.8], [0.8, 0.2]], r"shape \(2, 2\)"),
        ([3.0, 0.0], "3; logits need a sigmoid"),
        ([math.nan, 0.5], "nan"),
        (["yes", "no"], "yes"),
        (None, "None"),
    ],
)
def test_a_bad_reply_is_described(reply, message):
    with pytest.raises(OptionError, match=f"each of its 2 pairs, and it returned .*{message}"):
        Orderer.from_comparator(lambda pairs: reply).order(["a", "b"])


def test_arrays_columns_and_generators_are_replies():
    for form in (np.array, iter, lambda values: np.array(values, np.float32)[:, None]):
        orderer = Orderer.from_comparator(lambda pairs, form=form: form(Judge()(pairs)))
        assert orderer.order(numbers(4)).sentences == list("0123")


def test_bad_arguments_and_saving_are_refused(tmp_path):
    with pytest.raises(OptionError, match="must be a function"):
        Orderer.from_comparator("cross-encoder")
    with pytest.raises(OptionError, match="max_comparisons"):
        Orderer.from_comparator(Judge(), max_comparisons=0)
    with pytest.raises(CheckpointError, match="cannot be saved"):
        Orderer.from_comparator(Judge()).save_pretrained(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_the_fit_is_the_mode_of_the_posterior():
    wins = np.random.default_rng(0).random((6, 6)) * (1 - np.eye(6)) * np.arange(6)

    def loss(strengths):
        return strengths @ strengths / 12 - (wins * log_expit(strengths[:, None] - strengths)).sum()

    np.testing.assert_allclose(fit(wins).strengths, minimize(loss, np.zeros(6)).x, atol=1e-3)


def test_a_noisy_judge_does_better_with_a_larger_budget(root):
    script, rng = runpy.run_path(root / "scripts" / "measure_comparator.py"), np.random.default_rng(0)
    judge = script["JUDGES"]["Yes or no, wrong one time in ten"]
    few, many = (np.mean([script["trial"](judge, 12, budget, rng) for _ in range(10)]) for budget in (12, 90))
    assert few + 0.2 < many and many > 0.85


def test_a_function_of_two_sentences_and_a_reply_with_no_order_are_explained():
    with pytest.raises(OptionError, match="one argument, a list of pairs"):
        Orderer.from_comparator(lambda a, b: a < b)
    for reply in ({0: 0.9, 1: 0.1}, {0.9, 0.1}):
        with pytest.raises(OptionError, match="in their order"):
            Orderer.from_comparator(lambda pairs, reply=reply: reply).order(["a", "b"])


def test_an_error_inside_a_lazy_judge_is_its_own():
    with pytest.raises(ValueError, match="could not convert string to float: 'maybe'"):
        Orderer.from_comparator(lambda pairs: (float("maybe") for _ in pairs)).order(["a", "b"])
