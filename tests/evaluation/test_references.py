"""Several reference orders, all constructed, against scipy's tau."""

import json
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import kendalltau

from pairwise_plugins import Orderer
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.host import Scores


class Alphabetical:
    calls = 0

    def score_paragraphs(self, paragraphs):
        self.calls += 1
        orders = [np.argsort(paragraph.sentences).tolist() for paragraph in paragraphs]
        return [Scores(own_search=lambda _, order=order: order) for order in orders]


def report_for(*records):
    return evaluate(Orderer(Alphabetical()), records)


def tau(one, other):
    return kendalltau(np.argsort(one), np.argsort(other)).statistic


def test_both_means_agree_with_scipy():
    rng, records, to_model, among = np.random.default_rng(0), [], [], []
    for _ in range(30):
        sentences = rng.permutation(list("abcdefg")[: rng.integers(2, 8)]).tolist()
        orders = [rng.permutation(len(sentences)) for _ in range(rng.integers(0, 5))]
        records.append({"sentences": sentences, "references": orders})
        if orders:
            to_model.append(np.mean([tau(np.argsort(sentences), order) for order in orders]))
        if len(orders) > 1:
            among.append(np.mean([tau(*pair) for pair in combinations(orders, 2)]))
    report = report_for(*records)
    assert report["reference_tau"] == pytest.approx(np.mean(to_model))
    assert report["reference_agreement"] == pytest.approx(np.mean(among))
    assert len(among) < report["reference_paragraphs"] == len(to_model) < report["paragraphs"]
    for name in ("reference_tau", "reference_agreement"):
        assert report["intervals"][name][0] < report[name] < report["intervals"][name][1]
    assert report["tau"] == report_for(*(record["sentences"] for record in records))["tau"]
    assert json.loads(json.dumps(report, allow_nan=False)) == report


@pytest.mark.parametrize("references", [None, [], ["Katz 1987"], [{"title": "A paper"}]])
def test_without_orders_both_are_null(references):
    report = report_for({"sentences": ["a", "b"], "references": references})
    assert report == report_for(["a", "b"])
    for name in ("reference_tau", "reference_agreement"):
        assert report[name] is report["intervals"][name] is None


def test_one_reference_has_no_agreement_and_changes_the_signature():
    right, wrong = (report_for({"sentences": ["a", "b"], "references": [o]}) for o in ([0, 1], [1, 0]))
    assert (right["reference_tau"], wrong["reference_tau"], right["reference_agreement"]) == (1, -1, None)
    assert right["signature"] != wrong["signature"]


def test_identical_sentences_are_interchangeable():
    report = report_for({"sentences": ["a", "a", "b"], "references": [[0, 1, 2], [1, 0, 2]]})
    assert report["reference_tau"] == report["reference_agreement"] == 1


@pytest.mark.parametrize(
    "references", [[0, 1], [[0]], [[1, 2]], [[0, 0]], [[False, True]], [[0.0, 1.0]], [[0, 1], None], "01", 3]
)
def test_a_bad_reference_is_refused_before_the_model_runs(references):
    host = Alphabetical()
    with pytest.raises(InputError, match=r"paragraph 'p7': .*reference"):
        evaluate(Orderer(host), [["a", "b"], {"id": "p7", "sentences": ["a", "b"], "references": references}])
    assert host.calls == 0
