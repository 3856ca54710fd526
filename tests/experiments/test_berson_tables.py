"""The three configs of Tables 3 and 4, the estimate of a dry run, and what the log says of the time."""

import gzip
import json
import logging
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from pairwise_plugins.errors import OptionError
from pairwise_plugins.experiments.report.results import Results
from pairwise_plugins.experiments.reproduce import ExperimentRun
from pairwise_plugins.experiments.run import countdown
from pairwise_plugins.experiments.run.folder import OutputFolder
from pairwise_plugins.training import loop, timing

MODELS, BART = ["berson", "albert-berson", "ensemble-berson"], ["bart-berson", "bart-crf"]
CORPORA = ["sind", "rocstories", "acl"]


def jobs_of(config, **selection):
    return {(job.model, job.corpus): job for job in ExperimentRun(config, "absent", **selection).plan().jobs}


@pytest.fixture
def data(tmp_path, make_corpus):
    for seed, corpus in enumerate([*CORPORA, "rocstories-more"]):
        (tmp_path / "data" / corpus).mkdir(parents=True)
        for split, size in (("train", 10), ("validation", 3), ("test", 6)):
            lines = [json.dumps({"sentences": one}) for one in make_corpus(size, f"{seed}{split}")]
            path = tmp_path / "data" / corpus / f"{split}.jsonl.gz"
            path.write_bytes(gzip.compress("\n".join(lines).encode()))
    return tmp_path / "data"


@pytest.fixture
def tiny(tiny_bert, tiny_albert, tiny_bart):
    backbones = {"bert": tiny_bert, "albert": tiny_albert, "bart": tiny_bart}
    return {f"backbones.{key}": path for key, path in backbones.items()} | {"cpu": True}


@pytest.fixture
def reproduce(cli, data, tiny, tmp_path):
    def run(config, *arguments):
        settings = [part for key, value in tiny.items() for part in ("--set", f"{key}={json.dumps(value)}")]
        where = ["--config", config, "--data-dir", data, "--output", tmp_path / "out"]
        code, out, err = cli("reproduce", *where, *settings, *arguments)
        assert code == 0, err
        return out + err

    return run


@pytest.mark.parametrize("config", ["berson", "berson-small", "berson-full"])
def test_nine_jobs_and_bart_only_by_name_all_with_one_budget(config):
    jobs, extra = jobs_of(config), jobs_of(config, models=BART)
    assert set(jobs) == {(model, corpus) for model in MODELS for corpus in CORPORA}
    assert set(extra) == {(model, corpus) for model in BART for corpus in CORPORA}
    budgets = {
        tuple(job.options.get(key) for key in ("train_limit", "epochs", "batch_size", "max_steps"))
        for job in (jobs | extra).values()
    }
    assert len(budgets) == 1
    with pytest.raises(OptionError, match="to run bart-berson or bart-crf, name it in"):
        jobs_of(config, tables=["bart"])


@pytest.mark.parametrize(
    ("config", "grid", "settings"),
    [("berson", "paper", {}), ("berson-small", "small", {"mixed_precision": "bf16"})],
)
def test_the_jobs_are_those_of_the_whole_grid(config, grid, settings):
    ours, theirs = jobs_of(config), jobs_of(grid, settings=settings)
    assert all(ours[model, "rocstories"].key == theirs[model, "rocstories"].key for model in MODELS)


def test_the_tables_fill_and_lead_the_results_page(reproduce, cli, root, tmp_path):
    log = reproduce("berson-small", "--corpora", "acl")
    assert re.findall(r"job (\d) of 3, .*: training", log) == ["1", "2", "3"]
    assert re.search(r"job 1 of 3, .*: scored in .*; about [\d:]+ left for all jobs", log)
    assert re.search(r"step 2 of 2: loss [\d.]+, 00:00 left", log)
    assert re.findall(r"job (\d) of 9, .*: training", reproduce("berson-small")) == list("456789")
    reproduce("berson-small", "--corpora", "rocstories", "--models", *BART)
    results = Results.read(tmp_path / "out" / "results.json")
    assert len(results.jobs) == 11 and {job.steps for job in results.jobs} == {2}
    assert all(results.cell(f"{job.model}/auto", job.corpus).metrics["pair_accuracy"] for job in results.jobs)
    assert [claim.claim for claim in results.claims if claim.verdict] == ["berson"] * 3 + ["bart"]

    files = [*(root / "results").glob("lapata.json"), tmp_path / "out" / "results.json"]
    assert cli("results", *files, "--output", tmp_path / "page.md")[0] == 0
    page = (tmp_path / "page.md").read_text()
    headings = [title.split(":")[0] for title in re.findall(r"(?m)^##+ (.*)", page)]
    assert headings[:5] == ["The run berson-small", "Table 3", "Table 4", "Beyond the paper", "Verdicts"]
    assert not re.search("approximate|our design", page.partition("## Verdicts")[0])
    assert "| LSTM+PtrNet |" in page and "/auto" not in page and "a larger backbone" in page
    assert "## Table" not in (tmp_path / "page" / "berson-small.md").read_text()


def test_the_published_recipe_runs(reproduce, tmp_path):
    reproduce("berson", "--corpora", "acl", "--models", "albert-berson", *BART, "--set", "max_length=64")
    assert [job.steps for job in Results.read(tmp_path / "out" / "results.json").jobs] == [6] * 3


def test_the_full_config_trains_on_both_files_of_stories(reproduce, tmp_path):
    reproduce("berson-full", "--corpora", "rocstories", "--models", "berson")
    [job] = Results.read(tmp_path / "out" / "results.json").jobs
    [config] = (tmp_path / "out" / "models").glob("*/config.json")
    trained_on = json.loads(config.read_text())["history"][0]["train"]
    assert [Path(corpus["name"]).parent.name for corpus in trained_on] == ["rocstories", "rocstories-more"]
    assert job.train_paragraphs == 20


def test_the_estimate_is_the_time_that_the_run_then_takes(data, tiny, tmp_path, monkeypatch):
    """On a clock by which a step takes 100 s, and reading a paragraph 1 s."""
    from pairwise_plugins.hosts.neural import NeuralHost

    clock, update, score = [0], loop.Trainer._update, NeuralHost.score_paragraphs

    def slow_update(*arguments):
        clock[0] += 100
        update(*arguments)

    def slow_score(self, paragraphs):
        clock[0] += len(paragraphs)
        return score(self, paragraphs)

    monkeypatch.setattr(loop.Trainer, "_update", slow_update)
    monkeypatch.setattr(NeuralHost, "score_paragraphs", slow_score)
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    settings = tiny | {"max_length": 64, "seeds": [0, 1]}
    run = ExperimentRun(
        "berson", tmp_path / "out", data_dir=data, settings=settings, corpora=["acl"], models=["berson"]
    )
    estimates = list(run.estimate())
    assert [(one.training, one.scoring) for one in estimates] == [(6 * 100 + 2 * 3, 6)] * 2
    assert not (tmp_path / "out").exists()
    clock[0] = 0
    run.run("score")
    assert clock[0] == sum(one.training + one.scoring for one in estimates)
    assert list(run.estimate()) == []


def test_a_dry_run_gives_hours_and_names_what_it_could_not_time(reproduce, tmp_path):
    arguments = ["--dry-run", "--corpora", "acl", "--set", f"backbones.albert={tmp_path / 'gone'}"]
    shown = reproduce("berson-small", *arguments)
    assert re.search(r"(?m)^berson on acl, seed 0: about [\d:]+ to train and [\d:]+ to score", shown)
    assert "albert-berson on acl, seed 0: not timed: the backbone folder" in shown
    assert "hours on this machine, one job at a time, without the 2 jobs not timed" in shown
    assert "timed" not in reproduce("berson-small", *arguments, "--no-timing")


def test_the_time_left_follows_the_pace_since_resuming(monkeypatch, caplog, tmp_path):
    jobs, now = jobs_of("berson-small", corpora=["acl"]), [0]
    first, second = jobs["berson", "acl"], jobs["albert-berson", "acl"]
    monkeypatch.setattr(countdown, "time", SimpleNamespace(monotonic=lambda: now[0]))
    counter = countdown.Countdown([first, second], 3, OutputFolder(tmp_path), workers=1)
    with caplog.at_level(logging.INFO, "pairwise_plugins"):
        for now[0], share in ((500, 0.5), (530, 0.55), (650, 0.75)):
            counter.advance(first, share)
    # A quarter took 150 s. Another quarter and a whole job of the same cost are left.
    assert caplog.messages == [
        "job 2 of 3, berson on acl, seed 0: 75% trained; about 12:30 left for all jobs"
    ]


def test_patience_without_validation_is_refused_before_anything_trains():
    with pytest.raises(OptionError, match="needs validate = true"):
        jobs_of("berson-small", settings={"patience": 1})
