"""The README's BERSON table, and the saved scores behind its BART rows."""

import re
import shutil

import pytest

from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.experiments.reproduce import ExperimentRun

BART = ["bart-berson", "bart-crf"]
RUNS = dict.fromkeys(["berson", "albert-berson", "ensemble-berson"], "small") | dict.fromkeys(
    BART, "berson-small"
)


@pytest.fixture
def saved(root, tmp_path):
    return shutil.copytree(root / "results" / "berson-small", tmp_path / "run")


def test_the_readme_repeats_results_of_one_budget_and_one_test_set(root):
    readme, conditions = (root / "README.md").read_text(), set()
    for model, name in RUNS.items():
        run, row = Results.read(root / "results" / f"{name}.json"), f"{model}/auto"
        metrics = run.cell(row, "rocstories").metrics
        tau, exact, pairs = (metrics[key].mean for key in ("tau", "pmr", "pair_accuracy"))
        start = f"| {run.models[model]} | {tau:.3f} | {100 * exact:.1f} | {100 * pairs:.1f} |"
        [published] = re.findall(rf"(?m)^{re.escape(start)}(.*)\|$", readme)
        tables = {table.key: table.published.get(row, {}).get("rocstories", "") for table in run.tables}
        assert published.replace(",", "").split() == [*tables["3"].split()[1:], *tables["4"].split()]
        [job] = run.jobs_of(row, "rocstories")
        rates = job.options["learning_rate"], job.options["head_learning_rate"]
        conditions.add((job.train_paragraphs, job.steps, rates, run.corpora["rocstories"].test_hash))
    assert len(conditions) == 1


def test_the_saved_scores_give_the_committed_figures(root, saved):
    ExperimentRun(None, saved).run("report")
    found, committed = map(Results.read, (saved / "results.json", root / "results" / "berson-small.json"))
    for model in BART:
        means = [
            {key: one.mean for key, one in run.cell(f"{model}/auto", "rocstories").metrics.items()}
            for run in (found, committed)
        ]
        assert means[0] and means[0] == pytest.approx(means[1])


@pytest.mark.parametrize("keys", [["mixed_precision"], [f"models.{model}.mixed_precision" for model in BART]])
def test_a_run_continues_from_the_saved_scores(shared, saved, keys):
    plan = ExperimentRun(
        "berson-small",
        saved,
        data_dir=shared / "corpora",
        settings=dict.fromkeys(keys, "no"),
        models=[*BART, "ensemble-berson"],
        corpora=["rocstories"],
    ).plan()
    assert {job.model for job in plan.jobs if job.key in plan.done} == set(BART)
    assert plan.models_to_train == 1
