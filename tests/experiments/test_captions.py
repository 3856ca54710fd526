"""`reproduce` resamples documents as `compare` and `evaluate` do, and says what it ran and resampled."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from pairwise_plugins.experiments.config import load_experiment
from pairwise_plugins.experiments.report.results import Results

# Of each document's ten paragraphs, how many each system reverses.
REVERSED = {"a": [0, 0, 0, 0, 0, 1, 9, 9], "b": [9, 9, 9, 9, 1, 0, 0, 0]}
CLUSTERED = """
[corpora.c]
test = "gold.jsonl"
test_only = true
[models]
a.orders = "a.jsonl"
b.orders = "b.jsonl"
[tables]
main = { kind = "comparison", rows = ["a", "b"], metrics = ["pmr"], against = "b" }
gap = { kind = "differences", rows = ["a", "b"], metrics = ["pmr"], against = "b" }
anova = { kind = "anova", rows = ["a", "b"] }
sizes = { kind = "lengths", rows = ["a"], metrics = ["pmr"], lengths = [1] }
[claims.better]
statement = "a beats b"
tests = [{ label = "a - b", metric = "pmr", differences = [["a", "b"]] }]
"""


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture
def clustered(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gold = [
        {"id": n, "document": f"d{n % 8}", "sentences": [f"{k} of {n}" for k in "xyz"]} for n in range(80)
    ]
    write_lines("gold.jsonl", gold)
    for name, counts in REVERSED.items():
        steps = [-1 if n // 8 < counts[n % 8] else 1 for n in range(80)]
        answers = [{"id": n, "sentences": gold[n]["sentences"][:: steps[n]]} for n in range(80)]
        write_lines(f"{name}.jsonl", reversed(answers))
    Path("t.toml").write_text(CLUSTERED)
    code, _, err = cli("reproduce", "--config", "t.toml", "--output", "out")
    assert code == 0, err
    return Path("out")


def test_all_three_commands_resample_documents(cli, clustered):
    a, b = (1 - np.array(counts) / 10 for counts in REVERSED.values())
    oracle = stats.ttest_rel(a, b)
    by_paragraph = stats.ttest_rel(
        *(np.ravel([np.arange(10) >= n for n in one]) * 1 for one in REVERSED.values())
    )
    assert by_paragraph.pvalue < 0.05 < oracle.pvalue
    exact = stats.permutation_test([a - b], np.mean, permutation_type="samples")
    expected = pytest.approx([*oracle.confidence_interval(), max(oracle.pvalue, exact.pvalue)], abs=1e-6)
    interval = pytest.approx(np.clip(stats.ttest_1samp(b, 0).confidence_interval(), 0, 1), abs=1e-6)

    for name in "ab":
        options = "--orders", f"{name}.jsonl", "--predictions", f"p{name}.jsonl", "--json"
        report = json.loads(cli("evaluate", "gold.jsonl", *options)[1])
    assert report["intervals"]["pmr"] == interval
    [group] = json.loads(cli("compare", "pa.jsonl", "pb.jsonl", "--json")[1])["groups"]
    results = Results.read(clustered / "results.json")
    main, gap, anova, sizes = (table.analysis["c"] for table in results.tables)
    [claim] = results.claims
    for test in (
        *group["metrics"]["pmr"]["tests"],
        *main["pmr"]["tests"],
        gap["a/auto"]["pmr"],
        dict(claim.tests[0]),
    ):
        assert [test["low"], test["high"], test["p"]] == expected
    assert claim.verdict == "could not be told" and anova["anova"]["df"] == [2, 14]
    cell = results.cell("b/auto", "c").metrics["pmr"]
    assert [cell.low, cell.high] == interval
    assert (
        sizes[0]["cells"]["a/auto"]["metrics"]["pmr"]["low"] == results.cell("a/auto", "c").metrics["pmr"].low
    )
    for path in (*clustered.glob("tables/*.md"), *clustered.glob("tables/*.tex")):
        assert "80 paragraphs in 8 documents" in path.read_text()
        assert "jackknife: documents." in path.read_text() and "did not record" not in path.read_text()


def test_a_run_that_recorded_no_documents_says_so_and_gets_them_from_its_data(cli, clustered):
    before, table = Results.read(clustered / "results.json"), clustered / "tables" / "main.md"
    run = json.loads((clustered / "run.json").read_text())
    for record in run["inputs"].values():
        record.pop("documents", None)
    (clustered / "run.json").write_text(json.dumps(run | {"format_version": 1}))
    assert cli("reproduce", "--stage", "report", "--output", clustered)[0] == 0
    assert "jackknife: paragraphs." in table.read_text() and "did not record which" in table.read_text()
    assert "scored in" not in cli("reproduce", "--output", clustered)[2]
    assert Results.read(clustered / "results.json") == before


def test_the_recorded_command_is_the_one_that_was_run(lab):
    options = ["--set", "summary=a b", "--stage", "score", "--discard-weights"]
    lab.run(*options)
    lab.run()
    where = ["--config", lab.config, "--data-dir", lab.data, "--output", lab.output]
    [command] = {job.command for job in lab.results().jobs}
    assert shlex.split(command) == ["pairwise", "reproduce", *map(str, where), *options]
    page = (lab.output / "results.md").read_text()
    assert f"    {command}\n" in page and "generic paths" not in page


def test_a_caption_names_what_was_overridden_in_its_own_rows(lab, cli):
    lab.add('[tables.one]\nrows = ["good"]\n[tables.all]\nrows = ["*"]\nkind = "comparison"')
    lab.run("--set", "models.bad.host_options.noise=2.0", "--set", "train_limit=5", "--set", "summary=x")
    for _ in range(2):
        for name in ("main.md", "main.tex", "main.csv", "all.md", "all.tex", "one.md"):
            text = (lab.output / "tables" / name).read_text().replace("\\", "")
            own = "" if name == "one.md" else "models.bad.host_options.noise=2.0, "
            assert f"Overridden in this run: {own}train_limit=5." in text
        assert cli("reproduce", "--stage", "report", "--output", lab.output)[0] == 0
    lab.run()
    assert "Overridden" not in (lab.output / "results.md").read_text()


def test_a_config_that_changes_a_shipped_recipe_overrides_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        'extends = "small"\ntraining = { epochs = 3, batch_size = 8 }\n'
        f"backbones = {{ bert = '{tmp_path / 'mini'}', mine = 'x' }}\n"
        'models = { mine.backbone = "mine", joint.label = "J" }'
    )
    assert load_experiment("small").overridden == {}
    assert load_experiment(str(path), {"train_limit": None}).overridden == {
        "training.epochs": "3",
        "backbones.bert": "mini",
        "train_limit": "null",
    }


@pytest.mark.parametrize("name", ["reproduce-v1", "reproduce-comparison", "reproduce-v2"])
def test_saved_folders_still_give_their_scores_and_tables(root, cli, tmp_path, name):
    saved, run = root / "tests" / "saved" / name, tmp_path / "run"
    shutil.copytree(saved, run, ignore=shutil.ignore_patterns("tables"))
    assert cli("reproduce", "--stage", "report", "--output", run)[0] == 0
    old, new = (Results.read(folder / "results.json") for folder in (saved, run))

    def means(results):
        return [
            (cell.row, cell.corpus, {k: one.mean for k, one in cell.metrics.items()})
            for cell in results.cells
        ]

    assert means(new) == means(old) and new.jobs == old.jobs
    assert [claim.verdict for claim in new.claims] == [claim.verdict for claim in old.claims]
    assert cli("results", saved / "results.json", "--output", tmp_path / "page")[0] == 0
    is_old = name != "reproduce-v2"
    assert ("percentile bootstrap: paragraphs" in (tmp_path / "page").read_text()) == is_old
    for table in new.tables:
        text = (run / "tables" / f"{table.key}.tex").read_text()
        assert "jackknife" in text and ("did not record which paragraphs share a document" in text) == is_old


def test_a_report_that_fails_leaves_the_earlier_tables(lab, monkeypatch):
    from pairwise_plugins.experiments.report import build

    def full_disk(path):
        raise OSError("no space")

    lab.run()
    before = {path: path.read_text() for path in lab.output.glob("tables/*")}
    with monkeypatch.context() as patch:
        patch.setattr(build, "atomic_text", full_disk)
        lab.run(code=2)
    assert len(before) == 3 and {path: path.read_text() for path in lab.output.glob("tables/*")} == before
    lab.add('[tables.other]\nrows = ["good"]')
    lab.run("--tables", "other")
    assert {path.stem for path in lab.output.glob("tables/*")} == {"other"}
