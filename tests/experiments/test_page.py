import json
import shutil
import sys
from urllib.parse import quote

import numpy as np
import pytest
from scipy import stats

from pairwise_plugins.experiments.report.cells import Cell
from pairwise_plugins.experiments.report.claims import paired_test, verdict
from pairwise_plugins.views.tables import TABLE_FORMATS, Number, Table


@pytest.mark.parametrize(
    ("low", "high", "gain", "level", "no_gain"),
    [
        (2, 3, "held", "failed", "failed"),
        (0.1, 0.9, "held", "held", "held"),
        (0.5, 2, "held", "could not be told", "could not be told"),
        (0, 0.5, "could not be told", "held", "held"),
        (-2, 2, "could not be told", "could not be told", "could not be told"),
        (-2, 0.5, "could not be told", "could not be told", "held"),
        (-3, -2, "failed", "failed", "held"),
    ],
)
def test_verdicts(low, high, gain, level, no_gain):
    assert [verdict(low, high, kind, 1) for kind in ("gain", "level", "no-gain")] == [gain, level, no_gain]


def test_differences_of_differences_are_paired_by_paragraph_and_seed():
    difficulty = np.random.default_rng(0).normal(size=50)

    class Cells:
        def get(self, row, corpus):
            by_seed = {"a": {0: 9, 1: 7, 2: 5}, "b": {1: 1, 2: 1}, "c": {1: 4, 2: 4}, "d": {2: 3, 1: 3}}
            if offsets := by_seed.get(row):
                values = difficulty + np.array([*offsets.values()])[:, None]
                return Cell({"tau": values}, np.full(50, 5), np.arange(50), seeds=[*offsets])

    found, _ = paired_test(Cells(), "x", "tau", [["a", "b", "c", "d"], ["a", "absent"]])
    assert (found.mean, found.by_seed) == (4, [5, 3])
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp([5, 3], 0).confidence_interval())
    assert paired_test(Cells(), "x", "tau", [["a", "b"], ["c", "d"]])[0].mean == 3


def test_a_claim_needs_all_its_tests_and_says_how_many_were_run(lab):
    def claim(key, *tests):
        listed = ", ".join(f'{{ label = "x", metric = "tau", differences = [{rows}] }}' for rows in tests)
        lab.add(f'[claims.{key}]\nstatement = "{key}"\ntests = [{listed}]')

    lab.add("[models.absent]")
    claim("mixed", ["good", "bad"], ["bad", "good"])
    claim("open", ["good", "bad"], ["good", "good"])
    claim("partial", ["good", "bad"], ["absent", "bad"])
    lab.add('[claims.mean]\nstatement = "mean"\n[[claims.mean.tests]]\nlabel = "x"\nmetric = "tau"')
    lab.add('differences = [["good", "bad"], ["absent", "bad"]]')
    claim("unrun", ["absent", "bad"])
    lab.run("--models", "good", "bad")
    expected = ["mixed | failed", "open | inconclusive", "partial | inconclusive (1 of 2)"]
    expected += ["mean | held (1 of 2)", "unrun | not run"]
    assert "\n".join(f"| {line} |" for line in expected) in (lab.output / "results.md").read_text()


def test_text_stays_text():
    rows = [["=a|b_c\n& [x]\x1b", Number("tau", -0.5, (-0.75, 0.25))]]
    table = Table(["Model", "tau"], rows, caption="5% <b>")
    markdown, latex, csv = (TABLE_FORMATS[ending]([table]) for ending in ("md", "tex", "csv"))
    assert r"| =a\|b\_c \& \[x\] | -0.500 [-0.750, 0.250] |" in markdown and r"5% \<b\>" in markdown
    assert r"=a\textbar{}b\_c \& {[}x{]} & $-0.500$" in latex and r"5\% \textless{}b" in latex
    assert csv == "Model,tau,tau low,tau high\n'=a|b_c & [x],-0.50000,-0.75000,0.25000\n"
    assert TABLE_FORMATS["csv"]([Table(["=1+1"], [["a"]])]) == "'=1+1\na\n"


def test_published_figures_stay_under_their_own_metric(lab):
    lab.add('[tables.x]\nrows = ["good"]\nmetrics = ["pmr", "pair_accuracy", "tau"]')
    lab.add('published_metrics = ["accuracy", "tau", "pmr"]\npublished.Theirs.toy = "70 0.8 50"')
    lab.run("--tables", "x")
    table = (lab.output / "tables" / "x.md").read_text()
    assert "published PMR | published P-Acc | published tau |" in table
    assert "| Theirs |  |  |  | 50 | - | 0.8 |" in table


def test_a_table_names_the_rows_that_read_less(lab):
    lab.run("--stage", "score")
    record = next((lab.output / "scores").glob("*.json"))
    record.write_text(json.dumps(json.loads(record.read_text()) | {"truncated_sentences": 7}))
    lab.run()
    [model] = (job.model for job in lab.results().jobs if job.key == record.stem)
    assert f"read only in part: 7 by {model}." in (lab.output / "tables" / "main.md").read_text()


def test_one_page_from_several_runs_and_bad_result_files(lab, cli):
    files, page = [lab.folder / "one.json", lab.folder / "two.json"], lab.folder / "page.md"
    for path in files:
        lab.run("--set", f"name={path.stem}")
        shutil.copy(lab.output / "results.json", path)
    assert cli("results", *reversed(files), "--output", page)[0] == 0
    text = page.read_text()
    assert "| Claim | one, toy | two, toy |\n|---|---|---|\n| Good beats bad | held | held |" in text
    assert "same name" in cli("results", files[0], files[0], "--output", page, "--overwrite")[2]
    assert "would replace" in cli("results", files[0], "--output", files[0])[2]
    content = json.loads(files[0].read_text())
    for change, message in [
        ({"format_version": 99}, "upgrade"),
        ({"jobs": [{}]}, "jobs[0] needs the key"),
        ({"x": 1}, "'x'"),
    ]:
        files[0].write_text(json.dumps(content | change))
        code, _, err = cli("results", files[0], "--output", page, "--overwrite")
        assert code == 2 and message in err and "one.json" in err
    assert page.read_text() == text


def test_without_matplotlib_only_the_figures_are_missing(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    lab.add('[figures.1]\ntitle = "F"\ntable = "main"\nmetric = "tau"\ndecoder = "beam-1"')
    assert "needs the matplotlib package" in lab.run()
    assert "## Figures" not in (lab.output / "results.md").read_text()


def test_the_committed_page_is_what_the_committed_results_give(root, cli, tmp_path):
    files, page = sorted((root / "results").glob("*.json")), root / "docs" / "results.md"
    if not (root / "results").exists() and not page.exists():
        pytest.skip("no results are committed yet")
    assert cli("results", *files, "--output", tmp_path / page.name)[0] == 0
    remedy = "run: pairwise results results/*.json --output docs/results.md --overwrite"
    written = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")]
    assert set(written) == {path.relative_to(page.parent) for path in (page, *page.parent.glob("results/*"))}
    # Pixels differ between versions of matplotlib, so only the figures' presence is checked.
    for path in (path for path in written if path.suffix == ".md"):
        assert (page.parent / path).read_text() == (tmp_path / path).read_text(), remedy


def test_a_split_page_loses_nothing_and_a_runs_name_stays_in_the_folder(lab, cli):
    lab.add('[tables.more]\ntitle = "More"\nrows = ["good/greedy"]')
    lab.run("--set", "name=../a b")
    assert cli("results", lab.output / "results.json", "--output", lab.folder / "page.md")[0] == 0
    [details] = (lab.folder / "page").iterdir()
    first, rest = (lab.folder / "page.md").read_text(), details.read_text()
    assert f"](page/{quote(details.name)})" in first and "# More" in rest and "# More" not in first
    rows = [line for line in (lab.output / "results.md").read_text().splitlines() if line.startswith("|")]
    assert sorted(rows) == sorted(line for line in (first + rest).splitlines() if line.startswith("|"))
