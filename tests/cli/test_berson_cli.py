import json
import subprocess
import sys

import pytest


@pytest.fixture
def source(shared):
    return shared / "conformance" / "berson"


def slots(path):
    return [[side.split(" ") for side in line.split("|||")] for line in path.read_text().splitlines()]


def test_import_then_predict_gives_the_authors_orders(cli, source, tmp_path):
    model = tmp_path / "model"
    code, out, err = cli("berson", "import", source, "--output", model, "--heads", 4, "--max-seq-length", 12)
    assert (code, err) == (0, "") and str(model) in out
    cases = json.loads((source / "expected.json").read_text())["paragraphs"]
    lines = [" <eos> ".join(case["sentences"][slot] for slot in case["gold_order"]) for case in cases]
    (tmp_path / "test.tsv").write_bytes("\r\n".join(lines).encode())
    code, _, err = cli("berson", "predict", tmp_path / "test.tsv", "--model", model, "--output", tmp_path)
    assert code == 0 and "truncated" in err
    for (predicted, gold), case in zip(slots(tmp_path / "output_order.txt"), cases, strict=True):
        assert [case["gold_order"][gold.index(slot)] for slot in predicted] == case["order_beam_16"]


def test_import_says_what_it_assumed_and_overwrites_only_if_asked(cli, source, tmp_path):
    command = "berson", "import", source, "--output", tmp_path
    code, _, err = cli(*command)
    assert code == 0 and "assumed --heads 8 and --max-seq-length 35" in err
    code, _, err = cli(*command, "--heads", 4)
    assert code == 2 and "--overwrite" in err and err.count("\n") == 1
    assert cli(*command, "--heads", 4, "--overwrite")[0] == 0
    assert json.loads((tmp_path / "config.json").read_text())["host"]["options"]["heads"] == 4


def test_predict_takes_any_model_and_corpus(
    cli, trained_model, make_corpus, write_corpus, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    paragraphs = [["alone"], ["same", "same"], *make_corpus(10)]
    command = "berson", "predict", write_corpus("corpus.jsonl", paragraphs), "--model", trained_model
    assert cli(*command)[0] == 0
    rows = slots(tmp_path / "output_order.txt")
    assert [len(gold) for _, gold in rows] == list(map(len, paragraphs))
    assert any(gold != sorted(gold) for _, gold in rows)
    report = json.loads(cli("evaluate", *command[2:], "--json")[1])
    assert sum(predicted == gold for predicted, gold in rows) / len(rows) == pytest.approx(report["pmr"])

    code, _, err = cli(*command)
    assert code == 2 and "--overwrite" in err
    assert cli(*command, "--overwrite", "--limit", 3)[0] == 0
    assert slots(tmp_path / "output_order.txt") == rows[:3]
    code, _, err = cli(*command, "--overwrite", "--output", "corpus.jsonl")
    assert code == 2 and "would replace the input" in err


def test_predict_ignores_constraints_which_could_give_the_order_away(cli, trained_model, tmp_path):
    record = {"sentences": ["second birds sang", "first rain fell"], "constraints": {"first": 0}}
    (tmp_path / "test.jsonl").write_text(json.dumps(record))
    assert (
        cli("berson", "predict", tmp_path / "test.jsonl", "--model", trained_model, "--output", tmp_path)[0]
        == 0
    )
    [(predicted, gold)] = slots(tmp_path / "output_order.txt")
    assert predicted == gold[::-1]


def test_predict_leaves_out_empty_paragraphs(cli, trained_model, tmp_path):
    (tmp_path / "test.tsv").write_text("rain <eos> fell\n<eos>\nalone\n")
    code, out, err = cli(
        "berson", "predict", tmp_path / "test.tsv", "--model", trained_model, "--output", "-"
    )
    assert (code, out.splitlines()[1:]) == (0, ["0|||0"])
    assert "left out for being empty: 1 of 3" in err


@pytest.mark.parametrize(("host", "name"), [("berson", "output_order.txt"), ("btsort", "test_results.tsv")])
def test_both_hosts_treat_the_output_alike(
    cli, trained_model, write_corpus, tmp_path, monkeypatch, host, name
):
    monkeypatch.chdir(tmp_path)
    corpus = write_corpus("c.jsonl", [["first café", "second"]])
    command = host, "predict", corpus, "--model", trained_model, "--output"
    code, out, err = cli(*command, "-")
    assert (code, err, [path.name for path in tmp_path.iterdir()]) == (0, "", [corpus])
    assert cli(*command, "new/")[:2] == (0, "")
    target = tmp_path / "new" / name
    assert target.read_bytes() == out.encode() != b""
    target.write_text("precious")
    refusals = {"new": "--overwrite", target: "--overwrite", "": "is empty", f"{corpus}/": "not a folder"}
    for output, message in refusals.items():
        code, _, err = cli(*command, output)
        assert (code, message in err, target.read_text()) == (2, True, "precious")
    assert cli(*command, "new", "--overwrite")[0] == 0
    assert target.read_bytes() == out.encode()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "required"),
        (["import", "absent", "--output", "model"], "absent is not a folder"),
        (["import", ".", "--output", "model", "--heads", "0"], "--heads"),
        (["predict", "absent.tsv"], "cannot read absent.tsv"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(cli, tmp_path, monkeypatch, arguments, expected):
    monkeypatch.chdir(tmp_path)
    code, out, err = cli("berson", *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1) and expected in err
    assert not list(tmp_path.iterdir())


def test_the_package_and_the_parser_need_no_torch():
    program = (
        "import sys, pairwise_plugins.integrations.berson, pairwise_plugins.cli.program as program;"
        "program.build_parser(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
