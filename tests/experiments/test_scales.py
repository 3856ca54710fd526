import re
import tomllib
from pathlib import Path

import pytest

from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.experiments.config import load_experiment, shipped_configs
from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.experiments.report.tables import resolved
from pairwise_plugins.experiments.run import runner
from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.experiments.run.scores import load_arrays


def jobs_of(source, settings=None):
    experiment = load_experiment(source, settings)
    runner.check_experiment(experiment)
    jobs = runner.preview(experiment, OutputFolder(Path("absent")), None, runner.Selection())
    return {(job.model, job.corpus, job.seed): job for job in jobs}


def test_smoke_fills_every_cell(cli, tmp_path):
    # Its corpora differ only in their names and sizes.
    code, _, err = cli("reproduce", "--scale", "smoke", "--corpora", "acl", "--output", tmp_path)
    assert code == 0, err
    results = Results.read(tmp_path / "results.json")
    assert len(results.jobs) == 32 and len(jobs_of("smoke")) == 32 * 3
    for table in results.tables:
        for row in table.rows:
            cell = results.cell(row, "acl")
            has_no_pairs = "pair_accuracy" not in results.cell(row.split("/")[0] + "/auto", "acl").metrics
            assert cell.metrics or (has_no_pairs and cell.status == "n/a")
        for ending in ("md", "tex", "csv"):
            text = (tmp_path / "tables" / f"{table.key}.{ending}").read_text()
            assert "96 paragraphs" in text and "failed" not in text
    assert sum(bool(claim.verdict) for claim in results.claims) == 14 == len(results.claims) / 3
    assert results.cell("joint/auto", "acl").metrics["tau"].low > 0
    for key in "12":
        assert (tmp_path / f"results-figure-{key}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_config_has_jobs(name):
    assert jobs_of(name)


@pytest.mark.parametrize("name", ["small", "albert-full"])
def test_compared_rows_get_equal_training(name):
    recipes = [
        {
            key: value
            for key, value in job.options.items()
            if key not in ("host", "encoder", "backbone", "train")
        }
        for job in jobs_of(name).values()
    ]
    assert len(recipes) == 21 and all(recipe == recipes[0] for recipe in recipes)


@pytest.mark.parametrize("name", ["systems", "paper"])
def test_a_system_trains_alike_on_each_encoder(name):
    jobs, experiment = jobs_of(name), load_experiment(name)
    for claim in ("btsort", "gnn", "erson"):
        for test in experiment.claims[claim].tests:
            new, old = (jobs[row.split("/")[0], "rocstories", 0].options for row in test.differences[0])
            changed = {key for key in new | old if new.get(key) != old.get(key)}
            assert "backbone" in changed and changed <= {"encoder", "backbone", "encoder_options"}


@pytest.mark.parametrize("name", ["ablation-positions", "ablation-pretraining"])
def test_the_future_work_ablations_run(name, cli, tmp_path, trained_model):
    settings = [
        "synthetic=true",
        "seeds=[0]",
        "train_limit=8",
        "cpu=true",
        f"backbones.pretrained={trained_model}",
    ]
    settings += ["backbones.albert=tiny-albert", "backbones.its-backbone=tiny-bert"]
    if name == "ablation-pretraining":
        settings.append("models.cold.encoder_options.backbone_layers=null")
    arguments = [part for setting in settings for part in ("--set", setting)]
    code, _, err = cli(
        "reproduce", "--config", name, "--corpora", "rocstories", "--output", tmp_path, *arguments
    )
    assert code == 0, err
    [table] = Results.read(tmp_path / "results.json").tables
    tests = table.analysis["rocstories"]
    assert len(tests) == len(table.rows) - 1 and all(test["tau"] for test in tests.values())


def test_the_warm_start_has_seen_only_open_corpora_and_differs_in_nothing_else():
    experiment = load_experiment("ablation-pretraining")
    saved, cold = open_checkpoint(experiment.backbones["pretrained"]), experiment.models["cold"].options
    assert {corpus["name"].split("/")[0] for run in saved.history for corpus in run.get("train", [])} == {
        "open"
    }
    assert saved.backbones[0]["source"].split("@")[0] == experiment.backbones[cold["backbone"]]
    assert (saved.host["name"], saved.encoder["name"]) == (cold["host"], cold["encoder"])
    assert cold["encoder_options"].items() <= saved.encoder["options"].items()
    assert cold["encoder_options"].get("backbone_layers") == saved.encoder["options"]["backbone_layers"]


def test_the_paper_scale_follows_the_published_recipes(root):
    jobs = jobs_of("paper")
    for corpus, name in [("sind", "manku-paul"), ("rocstories", "manku-paul"), ("acl", "manku-paul-acl")]:
        recipe = tomllib.loads((root / "recipes" / f"{name}.toml").read_text())
        assert recipe.items() <= jobs["ensemble-global", corpus, 0].options.items()
    for corpus, rate, weight in [("rocstories", 2e-5, 0.6), ("sind", 2e-5, 1.0), ("acl", 5e-5, 0.4)]:
        options = jobs["albert-berson", corpus, 0].options
        assert (options["learning_rate"], options["host_options"]) == (rate, {"pair_loss_weight": weight})
        assert (options["batch_size"], options["epochs"], options["schedule"]) == (4, 2, "linear")
    assert jobs_of("paper", {"batch_size": 8})["berson", "acl", 0].options["batch_size"] == 8


@pytest.mark.parametrize("step", [1, -1])
def test_null_removes_a_training_option_wherever_it_is_given(step):
    settings = dict([("epochs", 2), ("train_limit", None)][::step])
    options = jobs_of("small", settings)["joint", "acl", 0].options
    assert options["epochs"] == 2 and "train_limit" not in options


def test_the_published_figures_are_the_papers(shared):
    text = (shared / "papers" / "manku-paul.txt").read_text().replace("BERTSON", "BERSON")
    experiment, corpora = load_experiment("paper"), ("sind", "rocstories", "acl")
    for key in "12345":
        block = text[: text.index(f"\nTable {key}:")].rstrip().rpartition("\n\n")[2]
        lines = [line.split("\t") for line in block.splitlines() if re.search(r"\d\.\d", line)]
        printed = {
            re.sub(r"\\\w+|\(\w+[ -]\d+\)", "", name).strip(): re.findall(r"\d+\.\d+|-", " ".join(figures))
            for name, *figures in lines
        }
        published, ours = resolved(experiment, key).published, {}
        for row, figures in published.items():
            model, _, decoder = row.partition("/")
            name = experiment.models[model].label.partition(" (")[0]
            name += decoder.removeprefix("beam") if decoder.startswith("beam") else ""
            ours[name] = " ".join(figures[corpus] for corpus in corpora).split()
        if key == "5":  # it has a row a corpus
            models = (published["single-global/auto"], published["bert-global/auto"])
            labels = {corpus: experiment.corpora[corpus].label for corpus in corpora}
            ours = {labels[corpus]: " ".join(row[corpus] for row in models).split() for corpus in corpora}
        assert ours == printed
    for corpus in experiment.corpora.values():
        assert re.search(
            r"{} train\w*.{{20,70}} {} (test|stories in the test)".format(*corpus.published_sizes),
            text.replace("stories in the train", "train"),
        )


def test_the_documented_row_joins_the_tables(root, tmp_path):
    block = re.search(r"```toml\n(.*?)```", (root / "docs" / "reproducing.md").read_text(), re.DOTALL)[1]
    (tmp_path / "mine.toml").write_text(block)
    experiment = load_experiment(str(tmp_path / "mine.toml"))
    runner.check_experiment(experiment)
    assert resolved(experiment, "1").rows[-2:] == ["mine/beam-1", "mine/beam-2"]
    assert "mine/exact-2" in resolved(experiment, "decoders").rows


def test_a_frozen_inherited_encoder_is_trained_once_and_counted(cli, tmp_path):
    arguments = [
        "--set",
        "models.albert-berson.inherits=albert",
        "--set",
        "models.albert-berson.freeze_encoder=true",
    ]
    arguments += ["--corpora", "acl", "--models", "albert", "albert-berson", "--tables", "2", "4"]
    code, _, err = cli("reproduce", "--scale", "smoke", "--output", tmp_path, "--discard-weights", *arguments)
    assert code == 0, err
    assert err.count("seed 0: training") == 2 and list((tmp_path / "models").iterdir()) == []
    table = (tmp_path / "tables" / "4.md").read_text()
    assert "12 steps after 12 inherited" in table and "of ALBERTPair (96 paragraphs), kept frozen" in table
    results = Results.read(tmp_path / "results.json")
    parent, child = (results.cell(f"{model}/auto", "acl").metrics for model in ("albert", "albert-berson"))
    assert child["pair_accuracy"] == parent["pair_accuracy"]


def test_an_interrupted_job_resumes_to_the_same_scores(cli, tmp_path, monkeypatch):
    from pairwise_plugins.hosts.pairwise import PairwiseHost

    arguments = ["reproduce", "--scale", "smoke", "--corpora", "acl", "--models", "joint", "--stage", "score"]
    arguments += ["--set", "save_every=4", "--output"]
    assert cli(*arguments, tmp_path / "whole")[0] == 0
    forward, calls = PairwiseHost.forward, iter(range(7))

    def interrupted(self, examples):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return forward(self, examples)

    with monkeypatch.context() as patch:
        patch.setattr(PairwiseHost, "forward", interrupted)
        assert cli(*arguments, tmp_path / "stopped")[0] == 130
    assert "from step 4" in cli(*arguments, tmp_path / "stopped")[2]

    [whole], [stopped] = ((tmp_path / name / "scores").glob("*.npz") for name in ("whole", "stopped"))
    assert whole.name == stopped.name
    assert load_arrays(whole)["logits"].tolist() == load_arrays(stopped)["logits"].tolist()


def test_mixed_precision_does_not_round_the_kept_scores(cli, tmp_path):
    import torch

    arguments = ["--scale", "smoke", "--corpora", "acl", "--models", "joint", "--stage", "score"]
    arguments += ["--set", "mixed_precision=bf16", "--set", "train_limit=8", "--output", tmp_path]
    assert cli("reproduce", *arguments)[0] == 0
    [scores] = (tmp_path / "scores").glob("*.npz")
    logits = torch.from_numpy(load_arrays(scores)["logits"])
    assert not logits.allclose(logits.bfloat16().float(), rtol=1e-5)


def test_only_the_first_process_makes_the_synthetic_inputs(tmp_path):
    class WaitingError(Exception):
        pass

    class Member:
        size, is_main = 2, False

        def broadcast(self, _):
            raise WaitingError

    folder = OutputFolder(tmp_path)
    with pytest.raises(WaitingError):
        runner.train_and_score(
            load_experiment("smoke"), folder, None, runner.Selection(), Member(), command=""
        )
    assert list(tmp_path.iterdir()) == []


def test_under_accelerate_launch(launch, root, tmp_path):
    done = launch(
        *("--scale", "smoke", "--corpora", "acl", "--tables", "joint", "3"),
        *("--models", "joint", "joint-crf", "se-graph", "random"),
        *("--output", tmp_path, "--discard-weights"),
        script=root / "scripts" / "reproduce.py",
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("has the report") == 1
    jobs = Results.read(tmp_path / "results.json").jobs
    assert sorted((job.processes, job.steps) for job in jobs) == [(2, 0), *[(2, 12)] * 3]


WAITING = """
import time
from datetime import timedelta
from torch.distributed.distributed_c10d import _set_pg_timeout
from pairwise_plugins.experiments.run.process_group import ProcessGroup

group = ProcessGroup(cpu=True)
group.broadcast(None)
_set_pg_timeout(timedelta(seconds=0.2))
if group.is_main:
    time.sleep(3)
print("heard", group.broadcast("scored" if group.is_main else None), flush=True)
group.leave()
"""


def test_the_other_processes_wait_beyond_the_default_timeout_while_the_first_scores(launch, tmp_path):
    (tmp_path / "script.py").write_text(WAITING)
    done = launch(script=tmp_path / "script.py")
    assert done.returncode == 0 and done.stdout.count("scored") == 2, done.stderr
