"""Averages, signatures and the two ways in, with hosts whose answers are known."""

import json
import statistics
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from pairwise_plugins import Orderer, __version__, create_decoder
from pairwise_plugins.data import Paragraph
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import evaluate, evaluate_orders
from pairwise_plugins.evaluation.metrics import MAIN_METRICS, METRICS, Metric
from pairwise_plugins.host import Scores

MICRO_METRICS = ("sentence_accuracy", "rouge_s", "lcs", "window_1", "window_2", "window_3")


class MatrixHost:
    def __init__(self, matrix_of, shares_matrix=True):
        self.matrix_of, self.shares_matrix = matrix_of, shares_matrix

    def score_paragraphs(self, paragraphs):
        matrices = [self.matrix_of(paragraph.sentences) for paragraph in paragraphs]
        if self.shares_matrix:
            return [Scores(matrix) for matrix in matrices]
        return [Scores(own_search=lambda decoder, matrix=matrix: decoder(matrix)) for matrix in matrices]


def alphabetical(sentences):
    return np.array([[0.5 if a == b else float(a < b) for b in sentences] for a in sentences])


def numbered(count, length):
    return [[f"{place} of {number}" for place in range(length)] for number in range(count)]


def test_each_metric_has_its_own_average():
    report = evaluate_orders([[1, 0], [0, 1, 2, 4, 3], [0], []], [[0, 1], [0, 1, 2, 3, 4], [0], []])
    assert {name: report[name] for name in (*MAIN_METRICS, *MICRO_METRICS)} == pytest.approx(
        {
            "accuracy": (0 + 3 / 5 + 1) / 3,
            "tau": (-1 + 0.8 + 1) / 3,
            "pmr": 1 / 3,
            "pair_accuracy": None,
            "sentence_accuracy": 3 / 7,
            "rouge_s": None,
            "lcs": 5 / 7,
            "window_1": 1,
            "window_2": 1,
            "window_3": 1,
        }
    )
    assert (report["paragraphs"], report["empty_paragraphs"], report["pair_accuracy_std"]) == (3, 1, None)
    for name, interval in report["intervals"].items():
        assert interval is None if report[name] is None else interval[0] <= report[name] <= interval[1]
    assert json.loads(json.dumps(report, allow_nan=False)) == report


def test_a_metric_needs_only_its_row_in_the_table(monkeypatch):
    metric = Metric("first", "First", "", lambda predicted, gold: float(predicted[0] == gold[0]), lambda n: n)
    monkeypatch.setitem(METRICS, "first", metric)
    report = evaluate_orders([[1, 0], [0, 2, 1]], [[0, 1], [0, 1, 2]])
    assert (report["first"], report["intervals"]["first"]) == (3 / 5, [0, 1])
    assert (metric.format(report["first"]), METRICS["tau"].format(report["tau"])) == ("60.00", "-0.333")


def test_single_sentences_alone_leave_btsorts_metrics_null():
    report = evaluate(Orderer(MatrixHost(alphabetical), decoder="topological"), [["a"], ["b"]])
    assert [report[name] for name in MAIN_METRICS] == [1, 1, 1, 1]
    assert {report[name] for name in MICRO_METRICS} == {None}


def test_pair_accuracy_its_deviation_and_rouge_s():
    paragraphs = [list("abc"), list("ba"), list("abdc"), ["a"], []]
    records = []
    orderer = Orderer(MatrixHost(alphabetical), decoder="topological")
    report = evaluate(orderer, paragraphs, on_prediction=records.append)
    shares = [1, 0, 5 / 6, 1]
    assert [record["metrics"]["pair_accuracy"] for record in records] == pytest.approx(shares)
    assert report["pair_accuracy"] == pytest.approx(statistics.mean(shares))
    assert report["pair_accuracy_std"] == pytest.approx(statistics.stdev(shares))
    assert report["rouge_s"] == pytest.approx((3 + 0 + 5) / (3 + 1 + 6))
    assert (report["paragraphs"], report["empty_paragraphs"]) == (4, 1)
    assert evaluate(orderer, paragraphs[:1])["pair_accuracy_std"] is None


def test_repeated_sentences_can_be_perfect():
    report = evaluate(Orderer(MatrixHost(alphabetical), decoder="topological"), [list("aabbbc")])
    assert {report[name] for name in (*MAIN_METRICS, *MICRO_METRICS)} == {1}


def test_a_metric_that_cannot_be_had_is_null():
    no_graph = evaluate(Orderer(MatrixHost(alphabetical)), [list("abc")])
    assert (no_graph["pair_accuracy"], no_graph["rouge_s"], no_graph["intervals"]["rouge_s"]) == (
        1,
        None,
        None,
    )
    host = MatrixHost(alphabetical, shares_matrix=False)
    no_matrix = evaluate(Orderer(host, decoder="topological"), [list("abc"), ["a"]])
    assert (no_matrix["tau"], no_matrix["pair_accuracy"], no_matrix["rouge_s"]) == (1, None, None)


@pytest.mark.parametrize("decoder", ["topological", "topological-weighted"])
@pytest.mark.parametrize("model", ["coin flips", "ties"])
def test_a_model_that_knows_nothing_scores_at_chance(decoder, model):
    rng = np.random.default_rng(0)

    def matrix_of(sentences):
        shape = len(sentences), len(sentences)
        return rng.random(shape).round() if model == "coin flips" else np.full(shape, 0.5)

    report = evaluate(Orderer(MatrixHost(matrix_of), decoder=decoder), numbered(300, 8))
    assert abs(report["tau"]) < 0.06
    assert report["pair_accuracy"] == pytest.approx(0.5, abs=0.02)
    # A kept edge that agrees with gold is a pair that the order has right.
    assert report["rouge_s"] <= (1 + report["tau"]) / 2 + 1e-9


def test_rouge_s_comes_from_the_graph_that_was_sorted():
    rng, seen, records = np.random.default_rng(0), [], []

    def matrix_of(sentences):
        seen.append((sentences, rng.random((6, 6))))
        return seen[-1][1]

    evaluate(
        Orderer(MatrixHost(matrix_of), decoder="topological"), numbered(20, 6), on_prediction=records.append
    )
    for (shown, matrix), record in zip(seen, records, strict=True):
        kept = create_decoder("topological").graph(matrix).kept
        assert record["metrics"]["rouge_s"] == sum(shown[a] < shown[b] for a, b, _ in kept) / 15


def test_the_signature_names_the_rules_the_decoder_and_the_data():
    def signature(paragraphs):
        orderer = Orderer(MatrixHost(alphabetical), decoder=create_decoder("beam-2", width=8))
        return dict(field.split(":") for field in evaluate(orderer, paragraphs)["signature"].split("|"))

    fields = signature([["a", "b"]])
    assert fields == signature([{"id": "other", "sentences": ["a", "b"]}])
    assert fields.pop("data") != signature([["b", "a"]])["data"]
    assert fields == {
        "average": "paragraph",
        "one-sentence": "perfect",
        "btsort-average": "micro",
        "btsort-one-sentence": "left-out",
        "decoder": "beam-2,width=8",
        "interval": "jackknife",
        "version": __version__,
    }


def test_both_ways_in_give_the_same_data_hash():
    def data(report):
        return dict(field.split(":") for field in report["signature"].split("|"))["data"]

    gold = [["b", "a"], [], ["é", "c", "d"]]
    ours = data(evaluate(Orderer(MatrixHost(alphabetical)), gold))
    assert (
        data(evaluate_orders(map(sorted, gold), gold)) == data(evaluate_orders(gold[::2], gold[::2])) == ours
    )
    assert data(evaluate_orders(gold, map(sorted, gold))) != ours


def test_copies_of_a_passage_in_one_document_do_not_narrow_the_interval(monkeypatch):
    from pairwise_plugins.training import validation

    rng, orderer = np.random.default_rng(0), Orderer(MatrixHost(alphabetical))
    texts = [rng.permutation(list("abcde")).tolist() for _ in range(30)]
    plain = evaluate(orderer, texts)
    copies = [Paragraph(tuple(text), annotations={"document": at}) for at, text in enumerate(texts)] * 9
    alone = SimpleNamespace(process_index=0, num_processes=1, autocast=nullcontext)
    monkeypatch.setattr(validation, "gather_object", list)
    for report in (evaluate(orderer, copies), validation.validate(orderer, copies, alone)):
        assert "|resample:document|" in report["signature"]
        for name in ("tau", "lcs"):
            assert report["intervals"][name] == pytest.approx(plain["intervals"][name])
    assert np.ptp(evaluate(orderer, texts * 9)["intervals"]["tau"]) < np.ptp(plain["intervals"]["tau"]) / 2


@pytest.mark.parametrize("document", ["the only one", None, "", float("nan")])
def test_without_two_documents_paragraphs_are_resampled(document):
    texts, orderer = [list("ab"), list("ba"), list("acb")], Orderer(MatrixHost(alphabetical))
    records = [{"sentences": text, "document": document} for text in texts]
    assert evaluate(orderer, records) == evaluate(orderer, texts)


def test_arrays_and_generators_are_orders_too():
    predictions, references = [[1, 0, 2], [0, 1, 2]], [[0, 1, 2]] * 2
    found = evaluate_orders(np.array(predictions), (list(np.arange(3)) for _ in references))
    assert found == evaluate_orders(predictions, references)


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([[0]], [[0], [0]], "1 predictions for 2 references"),
        ([[0], [0, 0]], [[0], [0, 1]], "prediction 1: .*exactly the items"),
        ([[0]], [[0, 1]], "exactly the items"),
        ([[0, 1, 2]], [[0, 1]], "exactly the items"),
        ([[]], [[0]], "exactly the items"),
        ([1, 0], [0, 1], "a list of orders"),
        (["ab"], ["ba"], "a list of orders"),
        ([{0, 1}], [[0, 1]], "a list of orders"),
        (None, [[0]], "a list of orders"),
        ([[[0]]], [[[0]]], "not values of type list"),
        ([], [], "nothing to evaluate"),
        ([[]], [[]], "nothing to evaluate"),
    ],
)
def test_bad_orders_are_refused(predictions, references, message):
    with pytest.raises(InputError, match=message):
        evaluate_orders(predictions, references)


@pytest.mark.parametrize("constraints", [{"first": 0}, {"sources": ["a", "a"]}, {"first": 9}])
def test_a_records_constraints_give_nothing_away(constraints, monkeypatch):
    from pairwise_plugins.training import validation

    gold = [Paragraph(("b", "a"), annotations={"constraints": constraints, "topic": "x"})]
    orderer, records = Orderer(MatrixHost(alphabetical)), []
    assert evaluate(orderer, gold, on_prediction=records.append)["tau"] == -1
    assert records[0]["topic"] == "x"
    alone = SimpleNamespace(process_index=0, num_processes=1, autocast=nullcontext)
    monkeypatch.setattr(validation, "gather_object", list)
    assert validation.validate(orderer, gold, alone)["tau"] == -1
