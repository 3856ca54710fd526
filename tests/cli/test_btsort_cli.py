"""`pairwise btsort prepare`, `predict` and `sort`."""

import csv
import io
import json
import math
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.host import Scores

RESULTS = "1-2-1\ta\tb\t1\t0\t1\t-1\t1\t1\r\n"


def read_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream, delimiter="\t"))


@pytest.fixture(autouse=True)
def inside_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus(make_corpus, write_corpus):
    return write_corpus("corpus.jsonl", make_corpus(15, seed=3))


def test_prepare_writes_each_training_pair_both_ways(cli, write_corpus):
    corpus = write_corpus("c.jsonl", [["a", "b"], ["alone"], ['"é"\tc\r\n\0d', "=e"]])
    code, out, err = cli("btsort", "prepare", "--train", corpus, "--validation", corpus, "--output", "data")
    assert (code, out) == (0, "")
    assert "no pair: 1 of 3" in err
    for split in ("train", "dev"):
        assert Path(f"data/{split}.tsv").read_bytes().decode() == (
            f"{split}-1-1\ta\tb\t1\r\n{split}-1-1\tb\ta\t0\r\n"
            f'{split}-3-2\t"""é"" c d"\t=e\t1\r\n{split}-3-2\t=e\t"""é"" c d"\t0\r\n'
        )
    assert sorted(path.name for path in Path("data").iterdir()) == ["dev.tsv", "train.tsv"]


def test_prepare_writes_each_test_pair_once_in_a_seeded_direction(cli, write_corpus):
    sentences = [f"s{index}" for index in range(20)]
    corpus = write_corpus("c.jsonl", [["alone"], sentences, ["past the", "limit"]])
    for folder, seed in (("first", 0), ("again", 0), ("other", 1)):
        cli("btsort", "prepare", "--test", corpus, "--output", folder, "--seed", seed, "--limit", 2)
    rows = read_rows("first/test.tsv")
    assert read_rows("again/test.tsv") == rows != read_rows("other/test.tsv")
    indices = [(int(row[4]), int(row[5])) for row in rows]
    assert [tuple(sorted(pair)) for pair in indices] == list(combinations(range(20), 2))
    assert [row[:4] for row in rows] == [["2-20-190", f"s{a}", f"s{b}", str(int(a < b))] for a, b in indices]
    assert 70 < sum(a < b for a, b in indices) < 120


def test_prepare_overwrites_only_when_asked(cli, corpus):
    Path("data").mkdir()
    Path("data/test.tsv").write_text("old")
    command = "btsort", "prepare", "--test", corpus, "--output", "data"
    assert "pass --overwrite" in cli(*command)[2]
    assert Path("data/test.tsv").read_text() == "old"
    assert cli(*command, "--overwrite")[0] == 0
    assert len(read_rows("data/test.tsv")[0]) == 6


def test_predict_adds_three_columns_to_a_test_file_or_a_corpus(cli, corpus, trained_model):
    cli("btsort", "prepare", "--test", corpus, "--output", "data")
    for source, output in ((corpus, "corpus.tsv"), ("data/test.tsv", "pairs.tsv")):
        assert cli("btsort", "predict", source, "--model", trained_model, "--output", output)[:2] == (0, "")
    rows = read_rows("pairs.tsv")
    assert rows == read_rows("corpus.tsv")
    assert [row[:6] for row in rows] == read_rows("data/test.tsv")
    assert [int(row[8]) for row in rows] == [float(row[7]) > float(row[6]) for row in rows]
    assert sum(row[8] == row[3] for row in rows) > 0.8 * len(rows)


def test_predict_then_sort_agrees_with_evaluate(cli, corpus, trained_model):
    cli("btsort", "predict", corpus, "--model", trained_model, "--output", "results.tsv")
    # Unlike the depth-first sort, this one does not depend on the numbering.
    options = "--decoder", "topological-weighted", "--json"
    evaluated = json.loads(cli("evaluate", corpus, "--model", trained_model, *options)[1])
    code, out, err = cli("btsort", "sort", "results.tsv", *options)
    report = json.loads(out)
    assert (code, err) == (0, "")
    assert report.pop("signature").split("|data:")[1] == evaluated.pop("signature").split("|data:")[1]
    assert report | {"overlap": []} == evaluated


class FixedHost:
    def __init__(self, probabilities):
        self.probabilities = probabilities

    def score_paragraphs(self, paragraphs):
        predictions = []
        for paragraph in paragraphs:
            matrix = self.probabilities and np.array(
                [[self.probabilities[a]] * 2 for a in paragraph.sentences]
            )
            predictions.append(Scores(matrix))
        return predictions


@pytest.fixture
def predict_with(cli, monkeypatch):
    """Predicts the row (a, b) with a model for which P(x precedes the other) is `probabilities[x]`."""

    def run(probabilities, *options):
        monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: Orderer(FixedHost(probabilities)))
        Path("test.tsv").write_text("1-2-1\ta\tb\t1\t0\t1\n")
        return cli("btsort", "predict", "test.tsv", "--output", "results.tsv", *options)

    return run


@pytest.mark.parametrize(
    ("forward", "backward", "options", "share"),
    [(0.6, 0.9, [], 0.35), (0.6, 0.9, ["--one-way"], 0.6), (1.0, 0.0, [], 1), (0.7, 0.7, [], 0.5)],
)
def test_predict_weighs_both_directions(cli, predict_with, forward, backward, options, share):
    predict_with({"a": forward, "b": backward}, *options)
    (row,) = read_rows("results.tsv")
    assert [math.exp(float(logit)) for logit in row[6:8]] == pytest.approx([1 - share, share])
    assert json.loads(cli("btsort", "sort", "results.tsv", "--json")[1])["pmr"] == (share > 0.5)


class SlotOrderHost:
    """Believes whatever order it is shown."""

    def score_paragraphs(self, paragraphs):
        return [Scores(1 - np.tri(len(one))) for one in paragraphs]


def test_copies_of_a_sentence_do_not_leak_the_gold_order(cli, write_corpus, monkeypatch):
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: Orderer(SlotOrderHost()))
    corpus = write_corpus("c.jsonl", [["same"] * 4] * 300)
    cli("btsort", "prepare", "--test", corpus, "--output", "data")
    for name, seed in (("first", 0), ("again", 0), ("other", 1)):
        cli("btsort", "predict", "data/test.tsv", "--output", name, "--seed", seed)
        assert abs(json.loads(cli("btsort", "sort", name, "--json", "--seed", seed)[1])["tau"]) < 0.1
    assert read_rows("again") == read_rows("first") != read_rows("other")


def test_rows_on_a_terminal_cannot_control_it(cli, write_corpus, trained_model, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    corpus = write_corpus("c.jsonl", [["a\x1b[2J", "b"]])
    out = cli("btsort", "predict", corpus, "--model", trained_model, "--output", "-")[1]
    assert "a\\x1b[2J" in out and "\x1b" not in out


@pytest.mark.parametrize("command", ["btsort", "berson"])
def test_unknown_text_gets_one_warning_with_the_total(cli, write_corpus, trained_model, command):
    corpus = write_corpus("c.jsonl", [["他起床了", "他吃了早饭"]] * 1100)
    code, _, err = cli(command, "predict", corpus, "--model", trained_model, "--output", "-")
    assert (code, err.count("\n")) == (0, 1)
    assert "warning: 1100 paragraphs are mostly unknown" in err.replace("1,100", "1100")


def test_predict_needs_pair_probabilities(predict_with):
    code, _, err = predict_with(None)
    assert (code, "no pair probabilities" in err, Path("results.tsv").exists()) == (2, True, False)


def test_pairs_on_standard_input(cli, monkeypatch, trained_model):
    def piped(*arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(RESULTS.encode())))
        return cli("btsort", *arguments)

    _, out, err = piped("sort", "-", "--gold-numbering")
    assert ("Rouge-S      100.00" in out, "numbering:gold" in out, "inflated" in err) == (True, True, True)
    command = "predict", "-", "--model", trained_model, "--output", "results.tsv"
    assert "--format btsort" in piped(*command)[2]
    assert piped(*command, "--format", "btsort")[0] == 0
    assert read_rows("results.tsv")[0][:6] == RESULTS.split("\t")[:6]


@pytest.mark.parametrize(("word", "encoding", "named"), [("café", "cp1252", False), ("кофе", "cp1251", True)])
def test_pair_files_take_the_encoding_and_skip_bad_documents(cli, monkeypatch, word, encoding, named):
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: Orderer(SlotOrderHost()))
    bad_row, lacks_rows = (
        RESULTS.replace("1-2-1", "2-2-1").replace("b\t1", "b\t7"),
        RESULTS.replace("1-2-1", "3-3-3"),
    )
    Path("in.tsv").write_bytes((RESULTS.replace("a", word) + bad_row + lacks_rows).encode(encoding))
    for command in (["sort", "--json"], ["predict", "--output", "out.tsv"]):
        arguments = ["btsort", *command, "in.tsv", *["--encoding", encoding] * named]
        code, _, err = cli(*arguments)
        assert (code, "in.tsv, line 2: column 4" in err) == (2, True)
        code, _, err = cli(*arguments, "--on-error", "skip")
        assert (code, "skipped 2 bad records; the first at line 2" in err) == (0, True)
    assert [row[:3] for row in read_rows("out.tsv")] == [["1-2-1", word, "b"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required"),
        ("prepare --output data", "nothing to prepare"),
        ("prepare --train corpus.jsonl --test absent.jsonl --output data", "cannot read absent.jsonl"),
        ("prepare --train test.tsv --output data", "holds B-TSort's pairs"),
        ("prepare --train short.txt --output data", "no paragraph of two sentences"),
        ("prepare --train corpus.jsonl --output short.txt", "is a file"),
        ("prepare --train test.tsv --test corpus.jsonl --output . --overwrite", "would replace the input"),
        ("predict test.tsv --output ./test.tsv", "would replace the input"),
        ("predict test.tsv --output short.txt", "pass --overwrite"),
        ("predict test.tsv --output new/ --model ./absent", "no model at"),
        ("predict test.tsv --output short.txt --overwrite --model ./absent", "no model at"),
        ("sort absent.tsv", "cannot read absent.tsv"),
        ("sort corpus.jsonl", "corpus.jsonl, line 1"),
        ("sort test.tsv --seed -1", "from 0 up"),
        ("sort test.tsv --decoder best", "choose from"),
    ],
)
def test_a_mistake_is_one_line_and_spoils_no_file(cli, corpus, arguments, message):
    Path("short.txt").write_text("One sentence.\n")
    Path("test.tsv").write_text(RESULTS)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = cli("btsort", *arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_prepare_sort_and_the_evaluation_need_no_torch(corpus):
    Path("results.tsv").write_text(RESULTS)
    program = (
        "import sys\n"
        "from pairwise_plugins.cli import main\n"
        f"codes = [main(['btsort', 'prepare', '--test', {corpus!r}, '--output', 'data'])]\n"
        "codes.append(main(['btsort', 'sort', 'results.tsv']))\n"
        "print(codes, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("[0, 0] False\n")
