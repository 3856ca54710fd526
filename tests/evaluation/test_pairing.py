"""`pairwise compare` finds the same paragraphs, and their documents, in each file."""

import json

import pytest
from scipy import stats

from pairwise_plugins.evaluation.report import score_order


def compared(cli, *arguments):
    [group] = json.loads(cli("compare", *arguments, "--json")[1])["groups"]
    return group


@pytest.fixture
def predictions(tmp_path):
    def write(name, reversed_ids, ids=range(40), **changes):
        lines = []
        for number in ids:
            gold = [f"{number} {place}" for place in range(2 + number % 2)]
            order = gold[::-1] if number in reversed_ids else gold
            lines.append(
                json.dumps({"id": number, "sentences": order, "metrics": score_order(order, gold)} | changes)
            )
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


def test_compare_pairs_paragraphs_whatever_the_order_of_lines(cli, predictions):
    first, second = predictions("a", range(2)), predictions("b", range(12), ids=range(39, -1, -1))
    found = compared(cli, first, second, "--metrics", "pmr,sentence_accuracy,pair_accuracy")["metrics"]
    assert [score["mean"] for score in found["pmr"]["scores"].values()] == [0.95, 0.7]
    [test], oracle = found["pmr"]["tests"], stats.ttest_1samp([1] * 10 + [0] * 30, 0)
    assert (test["low"], test["high"], test["p"]) == pytest.approx((*oracle.confidence_interval(), 2 / 2**10))
    assert found["sentence_accuracy"]["tests"][0]["difference"] == pytest.approx(20 / 100)
    assert found["pair_accuracy"] is None
    assert "PMR a - b 25.00 10.98 to 39.02" in " ".join(cli("compare", first, second)[1].split())


def test_compare_resamples_documents(cli, predictions):
    first, second = predictions("a", []), predictions("b", range(10))
    records = [json.loads(line) for line in second.read_text().splitlines()]
    second.write_text("\n".join(json.dumps(one | {"document": one["id"] // 10}) for one in records))
    found = compared(cli, first, second)
    assert found["documents"] == 4
    assert found["metrics"]["pmr"]["tests"][0]["high"] == pytest.approx(
        stats.ttest_1samp([1, 0, 0, 0], 0).confidence_interval().high
    )
    text = cli("compare", first, second)[1]
    assert "40 paragraphs in 4 documents" in text and "jackknife: documents." in text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ids": range(39)}, "lacks the paragraph with id 39"),
        ({"sentences": ["other", "text"]}, "has other sentences"),
        ({"metrics": None}, "record 1 has no metrics"),
        ({"metrics": {"tau": "high"}}, "tau must be a number"),
        ({"metrics": {}}, "share no metric"),
        ({"format_version": 99}, "upgrade"),
    ],
)
def test_compare_refuses_files_that_cannot_be_paired(cli, predictions, changes, message):
    code, _, err = cli("compare", predictions("a", []), predictions("b", [], **changes))
    assert code == 2 and message in err


def test_compare_reads_what_evaluate_writes(cli, trained_model, make_corpus, write_corpus, tmp_path):
    corpus, reports = write_corpus(tmp_path / "test.jsonl", make_corpus(20, seed=5)), {}
    for name in ("auto", "beam-1"):
        options = ["--decoder", name, "--predictions", tmp_path / f"{name}.jsonl.gz", "--json"]
        reports[name] = json.loads(cli("evaluate", corpus, "--model", trained_model, *options)[1])
    files = (tmp_path / f"{name}.jsonl.gz" for name in reports)
    for metric, found in compared(cli, *files, "--metrics", "tau,pair_accuracy,lcs")["metrics"].items():
        for report, score in zip(reports.values(), found["scores"].values(), strict=True):
            expected = [report[metric], *report["intervals"][metric]]
            assert [score["mean"], score["low"], score["high"]] == pytest.approx(expected)
