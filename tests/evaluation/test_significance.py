import json

import numpy as np
import pytest
from scipy import stats

from pairwise_plugins.evaluation.report import score_order
from pairwise_plugins.evaluation.significance import paired_bootstrap


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_and_p_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    differences, weights = rng.normal(0.08, 1, 400), rng.integers(1, 9, 400)
    plain = paired_bootstrap(differences)
    oracle = stats.ttest_1samp(differences, 0)
    assert (plain.low, plain.high) == pytest.approx(oracle.confidence_interval(), abs=0.006)
    assert plain.p == pytest.approx(oracle.pvalue, abs=0.03)

    def mean(values, shares, axis):
        return np.average(values, axis, shares)

    options = {"paired": True, "method": "percentile", "random_state": rng}
    oracle = stats.bootstrap((differences, weights), mean, **options).confidence_interval
    weighted = paired_bootstrap(differences, weights)
    assert (weighted.low, weighted.high) == pytest.approx(oracle, abs=0.008)
    assert weighted.mean == pytest.approx(np.average(differences, weights=weights))


def test_identical_systems_do_not_differ():
    assert vars(paired_bootstrap(np.zeros(5))) == {"mean": 0, "low": 0, "high": 0, "p": 1}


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
    found = json.loads(cli("compare", first, second, "--json")[1])
    assert (found["pmr"]["first"], found["pmr"]["second"], found["pmr"]["difference"]) == (0.95, 0.7, 0.25)
    # Ten paragraphs differ, so a resample's difference is binomial.
    assert [40 * found["pmr"][end] for end in ("low", "high")] == pytest.approx(
        stats.binom.interval(0.95, 40, 0.25), abs=1
    )
    assert found["sentence_accuracy"]["difference"] == pytest.approx(20 / 100)
    assert found["pair_accuracy"] is None
    assert "PMR           95.00   70.00       25.00" in cli("compare", first, second)[1]


def test_compare_resamples_documents(cli, predictions):
    first, second = predictions("a", []), predictions("b", range(10))
    records = [json.loads(line) for line in second.read_text().splitlines()]
    second.write_text("\n".join(json.dumps(one | {"document": one["id"] // 10}) for one in records))
    found = json.loads(cli("compare", first, second, "--json")[1])
    # One document of four differs, so a resample's difference is binomial over four.
    assert [4 * found["pmr"][end] for end in ("low", "high")] == list(stats.binom.interval(0.95, 4, 0.25))
    assert found["pmr"]["p"] == pytest.approx(2 * 0.75**4, abs=0.03) and found["documents"] == 4
    assert cli("compare", first, second)[1].split()[-2:] == ["documents", "4"]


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
    found = json.loads(cli("compare", *(tmp_path / f"{name}.jsonl.gz" for name in reports), "--json")[1])
    for metric in ("tau", "pair_accuracy", "lcs"):
        expected = [report[metric] for report in reports.values()]
        assert [found[metric]["first"], found[metric]["second"]] == pytest.approx(expected)
