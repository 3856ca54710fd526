import csv
import gzip
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.experiments.run.scores import load_arrays
from pairwise_plugins.experiments.run.workers import worker_environments


def test_cells_equal_evaluating_the_model_itself(lab):
    lab.run("--models", "good")
    results = lab.results()
    [model] = (path for path in (lab.output / "models").iterdir() if path.is_dir())
    paragraphs = list(read_paragraphs(lab.data / "toy" / "test.jsonl.gz"))
    for decoder in ("auto", "beam-1", "topological"):
        report = evaluate(Orderer.from_pretrained(model, decoder=decoder), paragraphs)
        cell = results.cell(f"good/{decoder}", "toy").metrics
        for metric in ("accuracy", "tau", "pmr", "pair_accuracy"):
            found = [getattr(cell[metric], key) for key in ("mean", "low", "high")]
            assert found == pytest.approx([report[metric], *report["intervals"][metric]], abs=1e-6)
        assert cell["pair_accuracy"].sd == pytest.approx(report["pair_accuracy_std"], abs=1e-6)
    assert "| bad | not run | not run |" in (lab.output / "tables" / "main.md").read_text()
    assert results.claims[0].verdict is None


def test_only_the_gold_numbered_row_learns_from_coin_flips(lab):
    lab.write_split("test", 400)
    lab.add(
        '[models.coin]\nhost_options.noise = 100.0\n[tables.coin]\nrows = ["coin/gold", "coin/topological"]'
    )
    lab.run("--tables", "coin")
    sizes = [len(paragraph) for paragraph in read_paragraphs(lab.data / "toy" / "test.jsonl.gz")]
    chance = sizes.count(1) / len(sizes)  # one sentence alone is perfect
    honest, gold = (
        lab.results().cell(f"coin/{key}", "toy").metrics["tau"] for key in ("topological", "gold")
    )
    assert honest.low < chance < honest.high < gold.low
    assert lab.fits() == ["100.0"]


def test_nothing_is_trained_twice_and_nothing_stale_is_used(lab):
    lab.add('[models.twin]\nlike = "good"')
    lab.run("--models", "good")
    lab.run()
    assert lab.fits() == ["1.5", "4.0"]
    before = lab.results().cell("good/auto", "toy")

    lab.add('[tables.more]\nrows = ["good/greedy"]')
    lab.run("--set", "test_limit=20")
    assert lab.fits() == ["1.5", "4.0"]
    assert lab.results().corpora["toy"].test_paragraphs == 20
    assert lab.results().cell("good/auto", "toy") != before

    lab.run("--set", "models.bad.host_options.noise=0.0")
    assert lab.fits()[2:] == ["0.0"]
    assert lab.results().cell("bad/auto", "toy").metrics["pmr"].mean > 0.98
    assert lab.results().claims[0].verdict == "failed"
    assert "--set models.bad.host_options.noise=0.0" in (lab.output / "results.md").read_text()

    lab.write_split("train", 11)
    lab.run()
    assert lab.fits()[3:] == ["1.5", "4.0"]
    assert lab.results().claims[0].verdict == "held"


def test_reading_options_reach_the_hash_and_the_test_split(lab):
    (lab.data / "rows.csv").write_text("a,b,c\n" + "".join(f"0 a{n},1 b{n},2 c{n}\n" for n in range(4)))
    lab.add('[corpora.rows]\ntrain = "rows.csv"\ntest = "rows.csv"')
    for columns in ("a,b", "a,b,c"):
        lab.run("--corpora", "rows", "--models", "good", "--stage", "score", "--set", f"columns={columns}")
    sizes = [load_arrays(path)["sizes"].tolist() for path in (lab.output / "scores").glob("*.npz")]
    assert sorted(sizes) == [[2] * 4, [3] * 4] and len(lab.fits()) == 2


def test_a_changed_decoder_is_decoded_again(lab):
    lab.add('[decoders.mine]\nname = "beam-2"\n[tables.mine]\nrows = ["bad/mine"]')
    cells = []
    for width in (1, 64):
        lab.run("--tables", "mine", "--set", f"decoders.mine.options.width={width}")
        cells.append(lab.results().cell("bad/mine", "toy"))
    assert cells[0] != cells[1]


def test_the_report_needs_no_weights_data_or_torch(lab):
    lab.run("--stage", "score", "--discard-weights")
    assert list((lab.output / "models").iterdir()) == []
    assert not (lab.output / "results.json").exists()
    copy = lab.folder / "copy"
    shutil.copytree(lab.output / "scores", copy / "scores")
    shutil.copy(lab.output / "run.json", copy)
    lab.data = lab.data.rename(lab.folder / "moved")
    lab.run()
    assert len(lab.fits()) == 2
    shutil.rmtree(lab.data)
    program = (
        "import sys; from pairwise_plugins.cli import main; "
        "assert main(['reproduce', '--stage', 'report', '--output', 'copy']) == 0; "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=lab.folder, check=True)
    assert (copy / "results.json").read_text() == (lab.output / "results.json").read_text()


def test_a_failed_job_loses_nothing_and_is_tried_again(lab):
    lab.add('[models.broken]\nhost_options.trouble = "error"\ncost = 9')
    assert "broken on toy, seed 0 failed: RuntimeError: it broke" in lab.run(code=1)
    assert "| broken | failed |" in (lab.output / "results.md").read_text()
    assert lab.results().claims[0].verdict == "held"
    lab.run()
    assert lab.fits() == ["error", "1.5", "4.0", "error"]
    assert lab.results().failed_cells() == []


def test_a_failed_decoding_loses_no_other_cell(lab):
    lab.add('[decoders.narrow]\nname = "auto"\noptions.width = 1\n[tables.more]\nrows = ["good/narrow"]')
    assert "list it in the model's searches" in lab.run(code=1)
    assert lab.results().failed_cells() == ["good/narrow on toy"]
    lab.run("--set", 'models.good.searches=["auto","narrow"]')
    assert len(lab.fits()) == 2


def test_discarding_weights_does_not_train_a_shared_model_twice(lab):
    lab.add('[models.twin]\nlike = "good"\nsearches = ["auto", "greedy"]')
    lab.run("--discard-weights", "--stage", "score")
    assert lab.fits() == ["1.5", "4.0"] and list((lab.output / "models").iterdir()) == []


def test_a_records_constraints_do_not_help_the_model(lab):
    path = lab.data / "toy" / "test.jsonl.gz"
    lab.run()
    before = lab.results().cells
    records = [{"sentences": found.sentences, "constraints": {"first": 0}} for found in read_paragraphs(path)]
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    shutil.rmtree(lab.output)
    lab.run()
    assert lab.results().cells == before


def test_a_host_without_pair_scores_runs_its_own_searches(lab):
    lab.add('[models.counts]\nhost_options = { noise = 1.5, pairs = false }\nsearches = ["auto", "beam-1"]')
    lab.run()
    results = lab.results()
    for decoder in ("auto", "beam-1"):
        ours, same = (results.cell(f"{model}/{decoder}", "toy").metrics for model in ("counts", "good"))
        assert ours == {name: same[name] for name in ("accuracy", "tau", "pmr")}
    assert results.cell("counts/topological", "toy").status == "n/a"


def test_workers_outlive_a_dead_one_and_retry_alone_what_ran_out_of_memory(lab, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    lab.add('[models.fatal]\nhost_options.trouble = "exit"\ncost = 9')
    lab.add('[models.large]\nhost_options.trouble = "memory"')
    assert "ended with status 9" in lab.run("--workers", 2)
    assert sorted(lab.fits()) == ["1.5", "4.0", "exit", "exit", "memory", "memory"]
    assert {job.model: job.workers for job in lab.results().jobs} == {
        "good": 2,
        "bad": 2,
        "fatal": 2,
        "large": 1,
    }


def test_workers_are_dealt_to_the_gpus_in_turn():
    assert [found["CUDA_VISIBLE_DEVICES"] for found in worker_environments(3, ["2", "5"])] == ["2", "5", "2"]


def test_a_dry_run_lists_the_jobs_and_writes_nothing(lab):
    listed = lab.run("--dry-run", "--set", "seeds=[3,4]")
    assert "bad on toy, seed 4" in listed and "test 60" in listed and "jobs: 4, to do: 4" in listed
    assert not lab.output.exists()
    lab.run("--models", "bad", "--stage", "score")
    assert "jobs: 2, to do: 1" in lab.run("--dry-run")


def test_ablations_over_seeds_and_lengths(lab):
    lab.add('[tables.gap]\nkind = "differences"\nrows = ["good", "bad"]\nagainst = "bad"\nmetrics = ["tau"]')
    lab.add('[tables.sizes]\nkind = "lengths"\nrows = ["good"]\nlengths = [1, 2, 5]\nmetrics = ["tau"]')
    lab.run("--set", "seeds=[0,1]")

    def rows(key):
        return list(csv.DictReader((lab.output / "tables" / f"{key}.csv").read_text().splitlines()))

    good, bad = rows("gap")
    assert float(good["tau difference"]) == pytest.approx(float(good["tau"]) - float(bad["tau"]), abs=2e-5)
    assert float(good["tau difference low"]) > 0 and good["training"].endswith("2 seeds")
    sizes = [len(paragraph) for paragraph in read_paragraphs(lab.data / "toy" / "test.jsonl.gz")]
    counts = np.histogram(sizes, [1, 2, 5, 99])[0]
    spans = zip(("1", "2 to 4", "5 to 6"), counts, strict=True)
    means = [float(rows("sizes")[0][f"{span} sentences ({count} paragraphs)"]) for span, count in spans]
    assert means[0] == 1
    assert np.average(means, weights=counts) == pytest.approx(float(good["tau"]), abs=2e-5)


@pytest.mark.parametrize(
    ("addition", "arguments", "message"),
    [
        ("[models.x]\nlearning_rat = 1", [], "models.x has no option 'learning_rat'"),
        ("[models.x]\nepochs = -1", [], "models.x on toy: epochs must be"),
        ('[models.x]\nencoder = "burt"', [], "encoder must be one of"),
        ('[models.x]\nlike = "x"', [], "is like itself"),
        ('[models.x]\ninherits = "x"', [], "inherits from itself"),
        ('[models.x]\ninherits = "good"\nencoder = "bert-global"', [], "but names 'bert-global'"),
        ("[models.x]\nseed = 1", [], "seeds = [...]"),
        ('[tables."../x"]', [], "may hold only letters"),
        ('[tables.x]\nrows = ["god"]', [], "tables.x: a model must be one of good, bad"),
        ('[tables.x]\nrows = ["good/bean"]', [], "tables.x: a decoder must be"),
        ('[tables.x]\nrows = ["good"]\nkind = "lengths"', [], "needs the key 'lengths'"),
        ('[tables.x]\nrows = ["good"]\npublished.a = 3', [], "published.a must be a table"),
        ('[tables.x]\nrows = ["good"]\npublished.a.toy = "5%"', [], "a number or - for each"),
        ("[decoders.topological]\nlabel = 'gold'", ["--set", "tables.main.kind=decoders"], "label of its"),
        (
            '[figures.x]\ntitle = ""\ntable = "main"\nmetric = "tau"\ndecoder = "beam-2"',
            [],
            "figures.x: decoder must be",
        ),
        ("[decoders.beam-1]\noptions.width = 0", [], "width must be"),
        ("[broken", [], "toy.toml: Expected"),
        ("[corpora.x]\ntst = 1", [], "corpora.x has no option 'tst'; its options are label, models"),
        ("[tables.x]\nspread = 'none'", [], "tables.x has no option 'spread'"),
        ("[claims.x]\ntests = [{ metrik = 1 }]\nstatement = ''", [], "a test has no option 'metrik'"),
        ("[corpora.absent]", [], "pass --data-dir"),
        ('[models.x]\nsearches = ["bean"]', [], "models.x: searches: a decoder must be"),
        ("", ["--set", "tables.main.decoders=[[1]]"], "decoders[0] must be text"),
        ("", ["--set", "departures=[1]"], "departures[0] must be text"),
        ("", ["--set", "tables.main.corpora=[]"], "corpora must list one or more"),
        ("", ["--set", "tables.x=3"], "tables.x must be a table"),
        ("", ["--set", "epoch=3"], "--set has no option 'epoch'"),
        ("", ["--set", "seeds=3"], "seeds must be a list"),
        ("", ["--models", "god"], "each of --models must be"),
        ("", ["--stage", "report"], "has no scores"),
    ],
)
def test_mistakes_are_refused_before_any_training(lab, addition, arguments, message):
    lab.add(addition)
    assert message in lab.run(*arguments, code=2)
    assert lab.fits() == []


def test_someone_elses_folder_is_left_alone(lab):
    (lab.output / "tables").mkdir(parents=True)
    assert "name another folder" in lab.run(code=2)
    assert [path.name for path in lab.output.iterdir()] == ["tables"]


def test_damaged_scores_fail_their_cells_and_a_damaged_cache_is_rebuilt(lab):
    lab.run()
    before = lab.results()
    for path in (lab.output / "cells").iterdir():
        path.write_bytes(b"PK")
    lab.run()
    assert lab.results() == before
    scores = next((lab.output / "scores").glob("*.npz"))
    scores.write_bytes(scores.read_bytes()[:100])
    assert "delete it and run again" in lab.run(code=1)
    scores.unlink()
    lab.run()
    assert lab.results().cells == before.cells
