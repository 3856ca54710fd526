"""Rows that are not trained, or are trained elsewhere or several times, and the table that compares them."""

import gzip
import json
import shutil

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.evaluation import evaluate, evaluate_orders
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.entries import ClaimConfig
from pairwise_plugins.experiments.report.cells import Cell
from pairwise_plugins.experiments.report.claims import judge_claims


def add_corpus(lab, name, count, settings="", splits=("train", "validation", "test")):
    (lab.data / name).mkdir()
    for split in splits:
        records = [{"sentences": [f"{k} {name} {split} {n}" for k in range(4)]} for n in range(count)]
        (lab.data / name / f"{split}.jsonl.gz").write_bytes(
            gzip.compress("\n".join(map(json.dumps, records)).encode())
        )
    lab.add(f"[corpora.{name}]\n{settings}")


def mean(lab, row, corpus, metric="tau"):
    return lab.results().cell(row, corpus).metrics[metric].mean


def the_model(lab):
    [model] = (path for path in (lab.output / "models").iterdir() if path.is_dir())
    return model


def test_one_training_serves_every_test_corpus(lab):
    add_corpus(lab, "more", 7, "training.train_limit = 5")
    add_corpus(lab, "unseen", 9, "test_only = true", ["test"])
    lab.add('[models.across]\nlike = "good"\ntrain_on = ["toy"]')
    lab.add('[models.both]\nhost_options.noise = 2.0\ntrain_on = ["toy", "more"]')
    models = "--models", "good", "across", "both"
    assert "jobs: 7, to do: 7, models to train: 3" in lab.run(*models, "--dry-run")
    log = lab.run(*models, "--discard-weights", "--set", 'tables.main.decoders=["auto"]')
    assert sorted(lab.fits()) == ["1.5", "1.5", "2.0"]
    assert (log.count("trained in"), log.count("scored in")) == (3, 7)
    results = lab.results()
    sizes = {job.model: job.train_paragraphs for job in results.jobs if job.corpus == "unseen"}
    assert sizes == {
        "across": results.jobs_of("good", "toy")[0].train_paragraphs,
        "both": sizes["across"] + 5,
    }
    assert results.cell("good/auto", "unseen").status == "not run"
    assert f"{sizes['both']} paragraphs of toy and more" in (lab.output / "tables" / "main.md").read_text()


def test_a_dry_run_without_the_data_tells_corpora_and_files_apart(lab):
    lab.add('[corpora.more]\n[models.a]\norders = "a.csv"\n[models.b]\norders = "b.csv"')
    listed = lab.cli("reproduce", "--config", lab.config, "--output", lab.output, "--dry-run")[1]
    assert "jobs: 8, to do: 8, models to train: 4" in listed


def test_a_sweep_is_decided_on_validation(lab):
    add_corpus(lab, "more", 30)
    lab.add("[models.swept]\nsweep.host_options.noise = [3.0, 0.1, 9.0]")
    arguments = "--models", "swept", "--corpora", "more", "--set", 'tables.main.decoders=["auto"]'
    lab.run(*arguments)
    [job] = lab.results().jobs
    assert job.sweep.chosen == {"host_options.noise": 0.1} and mean(lab, "swept/auto", "more") == 1
    assert "swept: noise 0.1, the best of 3 by validation tau" in (lab.output / "results.md").read_text()
    # Make validation prefer the value that is worst on the test set.
    worst = min(
        (lab.output / "scores").glob("*.json"),
        key=lambda path: json.loads(path.read_text())["validation_score"],
    )
    record = json.loads(worst.read_text())
    assert record["validation_score"] == job.sweep.tried[2].score
    worst.write_text(json.dumps(record | {"validation_score": 2}))
    lab.run(*arguments)
    assert mean(lab, "swept/auto", "more") < 0.5 and len(lab.fits()) == 3


def test_a_list_sweeps_an_option_unless_lists_are_its_values(lab):
    lab.write_split("validation", 5)
    lab.add('[models.x]\nlearning_rate = [0.1, 0.2]\nepochs = [1, 2, 3]\nbackbone = ["a", "b"]')
    lab.add('[models.y]\nbackbone = [["a"], ["a", "b"]]\nsweep.dropout = [0.1, 0.2]')
    listed = lab.run("--dry-run", "--models", "x", "--set", "seeds=[0,1]")
    assert "jobs: 12," in listed and "x on toy, seed 1, learning_rate 0.2, epochs 3" in listed
    assert "jobs: 4," in lab.run("--dry-run", "--models", "y")
    assert "jobs: 2," in lab.run("--dry-run", "--models", "y", "--set", "dropout=0.3")


def test_every_metric_of_evaluate_is_a_column(lab):
    path = lab.data / "toy" / "test.jsonl.gz"
    records = [{"sentences": one.sentences} for one in read_paragraphs(path)]
    for count, record in enumerate(records):
        order = list(range(len(record["sentences"])))
        record["references"] = [order[::-1], order[1:] + order[:1]][: count % 3]
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    lab.add(f'[tables.all]\nrows = ["good/topological", "good"]\nmetrics = {json.dumps([*METRICS])}')
    lab.run("--tables", "all")
    for decoder in ("topological", "auto"):
        report = evaluate(Orderer.from_pretrained(the_model(lab), decoder=decoder), records)
        cell = lab.results().cell(f"good/{decoder}", "toy").metrics
        assert METRICS.keys() - cell.keys() == ({"rouge_s"} if decoder == "auto" else set())
        for name, found in cell.items():
            expected = [report[name], *report["intervals"][name]]
            assert [found.mean, found.low, found.high] == pytest.approx(expected, abs=1e-6)


def test_a_checkpoint_and_a_file_of_orders_beside_a_trained_row(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    lab.run("--models", "bad", "--stage", "score")
    shutil.copytree(the_model(lab), "saved")
    gold = list(read_paragraphs(lab.data / "toy" / "test.jsonl.gz"))
    answers = [
        {"id": one.id, "sentences": one.sentences[:: 1 if at % 4 else -1]} for at, one in enumerate(gold)
    ]
    (lab.folder / "toy.jsonl").write_text("\n".join(map(json.dumps, answers[:50])))
    lab.add(
        '[models.saved]\nmodel = "saved"\n[models.llm]\norders = "{corpus}.jsonl"\nlabel = \'LLM \\(T_0\\)\''
    )
    lab.add('[tables.all]\nkind = "comparison"\nrows = ["bad", "saved", "llm"]\nagainst = "saved"')
    lab.add('metrics = ["pmr", "pair_accuracy"]\npublished.Theirs.toy = "99.9 -"')
    lab.add('[claims.llm]\nstatement = "x"')
    lab.add('tests = [{ label = "x", metric = "pmr", differences = [["llm", "bad"]] }]')
    arguments = ["--tables", "all", "--set", "seeds=[0,1]"]
    assert "pass on_invalid='wrong'" in lab.run(*arguments, code=1)
    arguments += ["--set", "models.llm.on_invalid=wrong"]
    lab.run(*arguments)
    report = evaluate_orders(answers[:50], gold, on_invalid="wrong")
    assert mean(lab, "llm/auto", "toy") == pytest.approx(report["tau"], abs=1e-6)
    assert mean(lab, "saved/auto", "toy") == mean(lab, "bad/auto", "toy") and lab.fits() == ["4.0", "4.0"]
    assert lab.results().claims[1].tests[0].by_seed == pytest.approx(
        [report["pmr"] - mean(lab, "bad/auto", "toy", "pmr")] * 2, abs=1e-5
    )
    latex = (lab.output / "tables" / "all.tex").read_text()
    assert "Theirs (published) & 99.9 & & -- & \\\\\n\\midrule" in latex and r"\label{tab:all}" in latex
    assert rf"LLM $T_0$ & $\mathbf{{{100 * report['pmr']:.1f}}}$ & $^{{\uparrow}}$ & -- &" in latex
    assert rf"{100 * report['invalid']['rate']:.1f}\% of answers invalid, scored as wrong" in latex

    (lab.folder / "toy.jsonl").write_text("\n".join(map(json.dumps, answers)))
    lab.run("--models", "llm", *arguments)
    assert mean(lab, "llm/auto", "toy") == pytest.approx(evaluate_orders(answers, gold)["tau"], abs=1e-6)


def test_a_table_says_when_a_given_model_has_met_the_test_set(lab, trained_model, make_corpus, write_corpus):
    write_corpus(lab.data / "seen.jsonl", make_corpus(200))
    lab.add(f'[corpora.seen]\ntest = "seen.jsonl"\ntest_limit = 5\n[models.given]\nmodel = "{trained_model}"')
    lab.run("--models", "given", "--corpora", "seen")
    assert (
        "given: this test set is not held out, since the model was trained on 200"
        in (lab.output / "results.md").read_text()
    )


def test_verdicts_resample_seeds_and_are_corrected():
    noise = np.random.default_rng(0).normal(size=400)
    noise = (noise - noise.mean()) / noise.std()  # its mean's standard error is 0.05
    offsets = {"base": [0, 0, 0], "lucky": [0, 0, 3], "clear": [1, 1.1, 0.9], "narrow": [0.108] * 3}

    class Cells:
        def get(self, row, corpus):
            values = np.array(offsets[row])[:, None] + noise * (row != "base")
            return Cell({"tau": values}, np.full(400, 5), np.arange(400), (row,), [0, 1, 2])

    def verdicts(*rows, **test):
        tests = {
            row: [{"label": row, "metric": "tau", "differences": [[row, "base"]], **test}] for row in rows
        }
        claims = {row: ClaimConfig(statement=row, tests=tests[row]) for row in rows}
        return [claim.verdict == "held" for claim in judge_claims(Cells(), claims, "x").values()]

    assert verdicts("lucky", "clear", "narrow") == [False, True, False]
    assert verdicts("narrow") == [True]
    assert verdicts("lucky", "clear", "narrow", expect="level", margin=0.5) == [False, False, True]
    assert verdicts("lucky", "clear", "narrow", expect="no-gain", margin=0.5) == [False, False, True]


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        (
            '[models.x]\nmodel = "default"\nepochs = 2',
            "takes no epochs; to train from a saved model, use init",
        ),
        ('[models.x]\nmodel = "default"\norders = "a"', "takes no orders"),
        ('[models.x]\nmodel = "./gone"', "no model at ./gone"),
        ('[models.x]\norders = "gone.csv"', "no file of orders at"),
        ('[models.x]\norders.tay = "a.csv"', "models.x.orders has no option 'tay'"),
        ('[models.x]\non_invalid = "wrong"', "is for a row of orders"),
        ('[models.x]\ntrain_on = ["tay"]', "a corpus must be one of toy"),
        ("[models.x]\ntrain_on = []", "one corpus or more"),
        ('[corpora.b]\ntest_only = true\n[models.x]\ntrain_on = ["b"]', "for testing only"),
        ('[corpora.b]\ntraining.epochs = 1\n[models.x]\ntrain_on = ["toy", "b"]', "differ in epochs"),
        ("[models.x]\nsweep.epoch = [1, 2]", "sweep has no option 'epoch'"),
        ("[models.x]\nsweep.epochs = 2", "must list the values"),
        ("[models.x]\nepochs = [1, 1]", "lists a value twice"),
        ("[models.x]\nepochs = [1, -1]", "epochs must be"),
        ("[models.x]\nepochs = [1, 2]", "validation.jsonl.gz does not exist"),
        ('[models.x]\nmetric = ["tau", "pmr"]', "cannot be swept"),
        ('[models.x]\nepochs = [1, 2]\n[models.y]\ninherits = "x"', "which is swept"),
        ('[tables.x]\nkind = "comparison"\nrows = ["good"]\nagainst = "bad"', "against must be one of"),
        ('[tables.x]\nkind = "comparison"\nrows = ["good"]\nmetrics = ["tau.sd"]', "whole metrics"),
        ('[tables.x]\nkind = "comparison"\nrows = ["good"]\nlabel = "a b"', "label may hold"),
    ],
)
def test_mistakes_are_refused_before_any_training(lab, addition, message):
    lab.add(addition)
    assert message in lab.run(code=2) and lab.fits() == []
