"""Rows by corpus and by field, and their mean."""

import json
from itertools import permutations

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import evaluate, evaluate_rows
from pairwise_plugins.evaluation.report import score_order
from pairwise_plugins.evaluation.rows import summarize_rows
from pairwise_plugins.evaluation.score_table import ParagraphScore
from pairwise_plugins.host import Scores


class Alphabetical:
    def score_paragraphs(self, paragraphs):
        orders = [np.argsort(paragraph.sentences).tolist() for paragraph in paragraphs]
        return [Scores(own_search=lambda _, order=order: order) for order in orders]


def scores_of(taus, documents=False):
    return [
        ParagraphScore({"tau": tau}, 5, document=str(at) if documents else None)
        for at, tau in enumerate(taus)
    ]


def test_each_row_is_its_corpus_alone_and_counts_equally():
    orderer, records = Orderer(Alphabetical()), []
    corpora = {
        "z": [{"sentences": list("ab"), "corpus": "theirs"}],
        "a": [list("ba"), [], list("cba"), list("bac")],
    }
    report = evaluate_rows(orderer, corpora, on_prediction=records.append)
    for row, (name, corpus) in zip(report["rows"], corpora.items(), strict=True):
        alone = evaluate(orderer, corpus)
        del alone["empty_paragraphs"], alone["overlap"]
        assert row == alone | {"name": name, "random": row["random"]}
    assert report["mean"]["tau"] == pytest.approx((1 + (-1 - 1 + 1 / 3) / 3) / 2)
    assert (report["mean"]["pair_accuracy"], report["paragraphs"], report["empty_paragraphs"]) == (None, 4, 1)
    assert [record["corpus"] for record in records] == list("zaaa") and records[0]["input_corpus"] == "theirs"
    assert (
        "|rows:corpus|" in report["signature"] and json.loads(json.dumps(report, allow_nan=False)) == report
    )


def test_rows_by_a_field_pool_the_corpora():
    def records(*values):
        return [{"sentences": list("ab" if value == 30 else "ba"), "year": value} for value in values]

    corpora = {"one": records(30, 9, None), "two": [*records(30), list("ab")]}
    report = evaluate_rows(Orderer(Alphabetical()), corpora, by="year")
    found = [(row["name"], row["paragraphs"], row["tau"]) for row in report["rows"]]
    assert found == [("(none)", 2, 0), ("9", 1, -1), ("30", 2, 1)]
    with pytest.raises(InputError, match=r"no record has a value for 'yaer'.*have 'year'"):
        evaluate_rows(Orderer(Alphabetical()), corpora, by="yaer")


@pytest.mark.parametrize("corpora", [{}, {"good": [["a"]], "empty": [[]]}])
def test_an_empty_row_is_refused(corpora):
    with pytest.raises(InputError, match=r"nothing to evaluate|empty has no sentences"):
        evaluate_rows(Orderer(Alphabetical()), corpora)


def test_random_is_the_mean_over_every_order():
    def every_order(size):
        return [ParagraphScore(score_order(order, range(size)), size) for order in permutations(range(size))]

    # Each length equally often, so that this row's own scores are a random order's.
    mixed = every_order(1) * 6 + every_order(2) * 3 + every_order(3)
    report = summarize_rows({"mixed": mixed, "four": every_order(4)})
    for row in (*report["rows"], report["mean"]):
        assert row["random"] == pytest.approx({name: row[name] for name in ("accuracy", "tau", "pmr")})
    assert summarize_rows({"long": [ParagraphScore({"pmr": 0}, 300)]})["mean"]["random"]["pmr"] == 0


def test_the_interval_of_the_mean_is_that_of_resampling_each_row():
    rng = np.random.default_rng(0)
    taus = [rng.uniform(-0.9, -0.3, 60), rng.uniform(0.5, 0.9, 400)]
    found = summarize_rows({"few": scores_of(taus[0]), "many": scores_of(taus[1])})["mean"]["intervals"][
        "tau"
    ]
    means = np.mean([rng.choice(row, (5000, len(row))).mean(1) for row in taus], axis=0)
    assert found == pytest.approx(np.quantile(means, [0.025, 0.975]), abs=0.1 * np.ptp(found))


def test_translations_of_the_same_documents_do_not_narrow_the_mean():
    scores = scores_of(np.random.default_rng(0).uniform(-1, 1, 50), documents=True)
    report = summarize_rows(dict.fromkeys(["de", "fr", "es"], scores))
    assert report["mean"]["intervals"]["tau"] == pytest.approx(report["rows"][0]["intervals"]["tau"])


def test_two_documents_that_score_alike_do_not_narrow_an_interval():
    def interval(documents):
        scores = [ParagraphScore({"pmr": at % 2}, 2, document=documents[at // 10]) for at in range(20)]
        return summarize_rows({"row": scores})["rows"][0]["intervals"]["pmr"]

    assert interval([None, None]) == pytest.approx([0.26, 0.74], abs=0.001)
    assert interval("ab") == [0, 1]


def test_the_interval_of_the_mean_stays_among_possible_scores():
    report = summarize_rows({"sure": scores_of([1, 1]), "unsure": scores_of([1, -1])})
    low, high = report["mean"]["intervals"]["tau"]
    assert -1 <= low < report["mean"]["tau"] < high <= 1
