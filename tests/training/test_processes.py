"""Two real processes under `accelerate launch`."""

import json
import os
from pathlib import Path
from unittest import mock

import pytest
import torch

from pairwise_plugins.errors import OptionError
from pairwise_plugins.experiments.config import load_experiment
from pairwise_plugins.training import TrainingConfig, processes
from pairwise_plugins.training.folder import locked_run_folder

# One launch trains several times, because starting the processes is the slow part.
SEVERAL_RUNS = """
import json, os, sys
from pathlib import Path
from pairwise_plugins import PairwiseError
from pairwise_plugins.backbones import backbone
from pairwise_plugins.training import TrainingConfig, loop, train
from pairwise_plugins.training.processes import leave_process_group

folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
backbone._CPU_CHUNK_TOKENS = 100  # so that activations are recomputed under DDP
backbone._CPU_KEPT_CHUNKS = 0
ticks = iter(range(10**6))
loop.time = type("Clock", (), {"monotonic": staticmethod(lambda: next(ticks) * (10 + 40 * rank))})
outcomes = {}
for name, options in json.loads((folder / "runs.json").read_text()).items():
    try:
        outcomes[name] = train(TrainingConfig(**options, output=folder / name)).steps
    except PairwiseError as error:
        outcomes[name] = str(error)
(folder / f"rank{rank}.json").write_text(json.dumps(outcomes))
leave_process_group()
"""
MODELS = {
    "joint": {"encoder": "joint", "lora_rank": 2},
    "global": {"encoder": "ensemble-global", "accumulation_steps": 2},
    "sampled": {"encoder": "albert", "sample_pairs": 3, "bucket": True, "max_sentences": 3},
}
# At this rate no validation differs from the first.
PATIENT = {"patience": 2, "validate_every": 2, "learning_rate": 1e-12}
SYSTEMS = [path.stem for path in sorted((Path(__file__).parents[2] / "recipes" / "systems").glob("*.toml"))]


@pytest.fixture(scope="module")
def common(tiny_bert, make_corpus):
    """13 paragraphs in batches of 3 split unevenly, and leave one process without any in the last batch."""
    corpora = {"train": make_corpus(13), "validation": make_corpus(11, seed=1), "backbone": tiny_bert}
    return corpora | {
        "batch_size": 3,
        "epochs": 2,
        "dropout": 0,
        "learning_rate": 1e-3,
        "log_every": 1,
        "cpu": True,
    }


@pytest.fixture(scope="module")
def launched(tmp_path_factory, launch, common):
    folder = tmp_path_factory.mktemp("launched")
    runs = MODELS | {
        "timed": {"epochs": None, "max_minutes": 1, "validation": common["validation"][:1]},
        "patient": PATIENT,
        "unpushable": {"push_to_hub": "a/b", "lora_rank": 2, "light": True},
        "crowded": {"batch_size": 1},
        "busy": {"overwrite": True},
        "diverging": {"learning_rate": 1e30},
    }
    keys = "host", "encoder", "encoder_defaults", "host_options"
    models = load_experiment("smoke").models
    for name in SYSTEMS:
        row = models[name].options
        runs[name] = {key: row[key] for key in keys if key in row} | {"max_steps": 2, "validation": None}
    (folder / "runs.json").write_text(json.dumps({name: common | options for name, options in runs.items()}))
    (folder / "script.py").write_text(SEVERAL_RUNS)
    with locked_run_folder(TrainingConfig(train="unread", output=folder / "busy")):
        result = launch(folder, script=folder / "script.py")
    assert result.returncode == 0, result.stderr
    return folder


@pytest.mark.xdist_group("launched")
@pytest.mark.parametrize("name", MODELS)
def test_two_processes_match_one(launched, run, open_run, common, name):
    one, two = run(**common, **MODELS[name]), open_run(launched / name)
    torch.testing.assert_close(two.trained_weights(), one.trained_weights(), atol=2e-5, rtol=0)
    assert two.column("train", "loss") == pytest.approx(one.column("train", "loss"), abs=1e-5)
    assert two.column("validation", "paragraphs") == [11, 11]
    for metric in ("tau", "pair_accuracy"):
        assert two.column("validation", metric) == pytest.approx(one.column("validation", metric))


@pytest.mark.xdist_group("launched")
def test_each_of_the_other_systems_trains_in_two_processes(launched):
    steps = json.loads((launched / "rank0.json").read_text())
    assert [steps[name] for name in SYSTEMS] == [2] * 12


@pytest.mark.xdist_group("launched")
def test_ranks_stop_together_whatever_the_reason(launched):
    first, second = (json.loads((launched / f"rank{rank}.json").read_text()) for rank in (0, 1))
    assert first == second
    assert first["timed"] == 6, (
        "the first process's clock decides, although the other's runs five times as fast"
    )
    assert first["patient"] == 6
    assert "needs its backbone's folder" in first["unpushable"]
    assert "another run is training into" in first["busy"]
    assert "not finite" in first["diverging"]
    assert "raise `batch_size` to at least 2" in first["crowded"]
    assert not (launched / "crowded").exists()


def test_processes_that_are_not_connected_are_refused(launch, make_corpus, write_corpus, tiny_bert, tmp_path):
    corpus = write_corpus(tmp_path / "corpus.jsonl", make_corpus(7))
    result = launch("--train", corpus, "--backbone", tiny_bert, "--output", tmp_path / "out", connected=False)
    assert result.returncode != 0
    assert "2 processes started but Accelerate connected 1" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_schedulers_world_size_is_not_a_launch(run, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    assert (run(max_steps=1).result.steps, os.environ["WORLD_SIZE"]) == (1, "4")


def test_a_failed_start_does_not_spoil_the_next_run(run):
    # Accelerate adds variables of its own, which this also takes back.
    with mock.patch.dict(os.environ, WORLD_SIZE="2", RANK="0"):
        os.environ.pop("MASTER_ADDR", None)
        with pytest.raises(ValueError, match="Accelerate cannot start"):
            run()
    assert run(max_steps=1).result.steps == 1


@pytest.mark.parametrize("name", ["FSDP", "DeepSpeed", "Megatron-LM"])
def test_a_sharded_launch_is_refused_at_once(cli, tmp_path, monkeypatch, name):
    monkeypatch.setenv(f"ACCELERATE_USE_{name.upper().replace('-', '_')}", "true")
    code, _, err = cli("train", "--train", "unread.jsonl", "--output", tmp_path / "out")
    assert code == 2 and f"training with {name} is not supported" in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("value", "on_cpu"), [("true", True), ("1", True), ("Yes", True), ("0", False)])
def test_the_cpu_variable_is_read_as_accelerate_reads_it(monkeypatch, value, on_cpu):
    monkeypatch.setattr(processes, "PartialState", dict)
    monkeypatch.setenv("ACCELERATE_USE_CPU", value)
    assert processes.join_process_group(cpu=False) == {"cpu": on_cpu}
    assert processes.join_process_group(cpu=True) == {"cpu": True}


def test_a_cpu_variable_that_means_nothing_is_refused(monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "maybe")
    with pytest.raises(OptionError, match="Accelerate cannot start: invalid truth value maybe"):
        processes.join_process_group(cpu=False)
