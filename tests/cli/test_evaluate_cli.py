"""`pairwise evaluate`"""

import json
from pathlib import Path

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.evaluation import evaluate, evaluate_orders


@pytest.fixture
def paragraphs(make_corpus):
    return make_corpus(12, seed=5)


@pytest.fixture
def corpus(tmp_path, paragraphs, write_corpus):
    return write_corpus(tmp_path / "test.jsonl", paragraphs)


def test_json_is_the_librarys_report(cli, trained_model, corpus, paragraphs):
    code, out, err = cli("evaluate", corpus, "--model", trained_model, "--json")
    assert (code, err) == (0, "")
    report = json.loads(out)
    assert report == evaluate(Orderer.from_pretrained(trained_model), paragraphs)
    assert report["tau"] > 0.5


@pytest.mark.parametrize(("decoder", "has_graph"), [("auto", False), ("topological", True)])
def test_the_table_shows_the_metrics_that_can_be_had(cli, trained_model, corpus, decoder, has_graph):
    command = "evaluate", corpus, "--model", trained_model, "--decoder", decoder
    report = json.loads(cli(*command, "--json")[1])
    rows = {line[:12].strip(): line[12:].split() for line in cli(*command)[1].splitlines()[1:]}
    low, high = report["intervals"]["tau"]
    assert rows["tau"] == [f"{report['tau']:.3f}", f"{low:.3f}", "to", f"{high:.3f}"]
    assert rows["Acc (micro)"][0] == f"{100 * report['sentence_accuracy']:.2f}"
    assert rows["signature"] == [report["signature"]]
    assert {"Acc", "PMR", "P-Acc", "LCS", "window 1", "window 2", "window 3"} <= rows.keys()
    assert ("Rouge-S" in rows) == has_graph


def test_predictions_account_for_the_report(cli, trained_model, corpus, paragraphs, tmp_path):
    path = tmp_path / "new" / "predictions.jsonl"
    _, out, _ = cli(
        "evaluate", corpus, "--model", trained_model, "--limit", 5, "--predictions", path, "--json"
    )
    report, records = json.loads(out), [json.loads(line) for line in path.read_text().splitlines()]
    assert report["paragraphs"] == 5
    assert [record["id"] for record in records] == ["p0", "p1", "p2", "p3", "p4"]
    assert sum(record["metrics"]["tau"] for record in records) / 5 == pytest.approx(report["tau"])
    again = evaluate_orders([record["sentences"] for record in records], paragraphs[:5])
    assert (again["tau"], again["lcs"]) == (report["tau"], report["lcs"])


@pytest.mark.parametrize("constraints", [{"sources": ["a", "a"]}, {"first": 9}])
def test_a_records_constraints_give_nothing_away(cli, trained_model, tmp_path, constraints):
    path = tmp_path / "in.jsonl"
    path.write_text(json.dumps({"sentences": ["second we", "first we"], "constraints": constraints}))
    assert json.loads(cli("evaluate", path, "--model", trained_model, "--json")[1])["tau"] == -1


def test_odd_paragraphs_are_counted_and_warned_of(cli, trained_model, write_corpus, tmp_path):
    corpus = write_corpus(tmp_path / "odd.jsonl", [[], ["first"], ["first", "second" + " rain" * 200]])
    code, out, err = cli("evaluate", corpus, "--model", trained_model, "--json")
    report = json.loads(out)
    assert (code, report["paragraphs"], report["empty_paragraphs"], report["truncated_sentences"]) == (
        0,
        2,
        1,
        1,
    )
    for warning in ("1 sentence was truncated", "having no sentence: 1", "count as perfect: 1 of 2"):
        assert warning in err


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "cannot read test.jsonl"),
        ("", [], "has no sentences"),
        ('{"sentences": []}', [], "has no sentences"),
        ('{"sentences": ["a"]}\n{', [], "test.jsonl, line 2"),
        ("", ["--limit", "0"], "above 0"),
        ("", ["--decoder", "best"], "choose from auto"),
        ("", ["--predictions", "./test.jsonl"], "would replace the input"),
        (json.dumps({"sentences": ["a"] * 21}), ["--decoder", "exact-2"], "paragraph '1': exact decoding"),
        ('{"sentences": ["a"]}', ["--predictions", "."], "directory"),
        ('{"sentences": ["a"]}', ["--predictions", "old.jsonl", "--overwrite"], "no model at ./absent"),
    ],
)
def test_a_mistake_is_one_line_and_spoils_no_file(cli, tmp_path, monkeypatch, content, options, message):
    monkeypatch.chdir(tmp_path)
    Path("old.jsonl").write_text("kept")
    if content is not None:
        Path("test.jsonl").write_text(content)
    before = {path: path.read_text() for path in tmp_path.iterdir()}
    code, out, err = cli("evaluate", "test.jsonl", "--model", "./absent", *options)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_text() for path in tmp_path.iterdir()} == before


def test_references_and_skipped_records(cli, trained_model, tmp_path):
    record = {"sentences": ["first we", "second we"], "references": [[0, 1], [0, 1], [1, 0]]}
    lines = [record, record | {"references": [[0, 0]]}, {"sentences": ["我们离开了家", "下雨了"]}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command = "evaluate", tmp_path / "in.jsonl", "--model", trained_model
    assert "in.jsonl, line 2" in cli(*command)[2]
    code, out, err = cli(*command, "--on-error", "skip", "--report", tmp_path / "page.html")
    rows = {line[:12].strip(): line[12:].split() for line in out.splitlines()}
    assert (code, rows["ref. tau"][0], rows["agreement"][0]) == (0, "0.333", "-0.333")
    assert "skipped 1 bad record" in err
    assert "1 paragraph is mostly unknown" in err
    assert "-0.333" in (tmp_path / "page.html").read_text()


def test_several_files_give_rows_from_one_loaded_model(cli, trained_model, corpus, tmp_path, monkeypatch):
    other, predictions = tmp_path / "[b]other.jsonl", tmp_path / "predictions.jsonl"
    records = [{"sentences": ["second we", "first we"], "language": name} for name in ("fr", "de", "fr")]
    other.write_text("\n".join(map(json.dumps, records)))
    loads, load = [], Orderer.from_pretrained
    monkeypatch.setattr(
        Orderer, "from_pretrained", lambda *given, **named: loads.append(1) or load(*given, **named)
    )
    command = "evaluate", corpus, other, "--model", trained_model, "--limit", 5
    report = json.loads(cli(*command, "--json", "--predictions", predictions)[1])
    assert len(loads) == 1 and [row["paragraphs"] for row in report["rows"]] == [5, 3]
    written = [json.loads(line)["corpus"] for line in predictions.read_text().splitlines()]
    assert written == [str(corpus)] * 5 + [str(other)] * 3
    assert json.loads(cli("compare", predictions, predictions, "--json")[1])["groups"][0]["paragraphs"] == 8

    header, _, second, mean, signature = map(str.split, cli(*command)[1].splitlines())
    assert " ".join(header) == "paragraphs tau 95% interval random PMR random Acc random P-Acc"
    assert " ".join(second) == f"{other} 3 -1.000 -1.000 to -1.000 0.000 0.00 50.00 0.00 50.00 0.00"
    assert mean[:3] == ["mean", "8", f"{(report['rows'][0]['tau'] - 1) / 2:.3f}"]
    assert signature == ["signature", report["signature"]]
    lines = cli("evaluate", other, "--model", trained_model, "--by", "language")[1].splitlines()
    assert [line.split()[:2] for line in lines[1:-1]] == [["de", "1"], ["fr", "2"], ["mean", "3"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["other.jsonl", "--report", "page.html"], "a page for one corpus"),
        (["--by", "id", "--report", "page.html"], "a page for one corpus"),
        (["other.jsonl", "other.jsonl"], "named twice"),
        (["other.jsonl", "--predictions", "other.jsonl"], "would replace"),
        (["other.jsonl"], "other.jsonl has no sentences"),
        (["--by", "language"], "no record has a value for 'language'"),
    ],
)
def test_mistakes_with_rows_are_refused_before_the_model_loads(cli, corpus, monkeypatch, arguments, message):
    monkeypatch.chdir(Path(corpus).parent)
    Path("other.jsonl").write_text('{"sentences": []}')
    code, out, err = cli("evaluate", corpus, *arguments, "--model", "./absent")
    assert (code, out) == (2, "") and message in err
