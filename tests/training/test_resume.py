import itertools
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from pairwise_plugins import Orderer
from pairwise_plugins.errors import CheckpointError, TrainingError
from pairwise_plugins.testing import tiny_backbone

# Imports once, then forks a trainer for each place, which kills itself there with SIGKILL.
KILLER = """
import json, os, signal, sys
from pathlib import Path
import peft, torch
from transformers import BertModel, BertTokenizer
from pairwise_plugins.hosts import weights
from pairwise_plugins.training import TrainingConfig, loop, train

def die_at(owner, name, call, matches=lambda *args: True, before=lambda *args: None):
    original, seen = getattr(owner, name), []
    def wrapper(*args, **options):
        seen.extend([1] * matches(*args))
        if len(seen) == call:
            before(*args)
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **options)
    setattr(owner, name, wrapper)

def half_written(name, call):
    die_at(weights, "save_file", call, lambda _, path, *rest: path.name == name,
           lambda _, path, *rest: path.write_bytes(b"half a file"))

PLACES = {
    "first-state": lambda: half_written("training-state.safetensors", 1),
    "before-any-save": lambda: die_at(torch.optim.AdamW, "step", 2),
    "between-saves": lambda: die_at(torch.optim.AdamW, "step", 6),
    "writing-state": lambda: half_written("training-state.safetensors", 4),
    # With validation, a second model is written only if it happens to be better.
    "writing-model": lambda: half_written("model.safetensors", 1 if options["validation"] else 2),
    "renaming-model": lambda: die_at(Path, "replace", 1, lambda _, to: to.name == "model.safetensors"),
    "after-model": lambda: die_at(Path, "replace", 3, lambda _, to: to.name.startswith("training-state")),
}
options, folder, codes = json.loads(sys.argv[1]), Path(sys.argv[2]), {}
for place, arm in PLACES.items():
    if (child := os.fork()) == 0:
        arm()
        train(TrainingConfig(**options, output=folder / place))
        os._exit(0)
    codes[place] = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
print(json.dumps(codes))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has imported torch")
@pytest.mark.parametrize(
    "model",
    [
        {"encoder": "bert", "sample_pairs": 4},
        {"encoder": "bert-global", "lora_rank": 2},
        {"encoder": "joint", "host": "crf", "validation": None},
    ],
)
def test_a_killed_run_resumes_to_the_same_weights(run, tiny_bert, make_corpus, tmp_path, model):
    """With dropout on, across epochs, with accumulation, bucketing and crops."""
    options = {
        "train": make_corpus(22),
        "validation": make_corpus(12, seed=1),
        "backbone": tiny_bert,
        **model,
    }
    options |= {"batch_size": 3, "accumulation_steps": 2, "bucket": True, "max_sentences": 3, "epochs": 3}
    options |= {
        "learning_rate": 1e-2,
        "save_every": 2,
        "log_every": 3,
        "metric": "pair_accuracy",
        "cpu": True,
    }
    whole = run("whole", **options)
    killer = subprocess.run(
        [sys.executable, "-c", KILLER, json.dumps(options), tmp_path], capture_output=True, text=True
    )
    assert killer.returncode == 0, killer.stderr
    codes = json.loads(killer.stdout)
    assert codes == dict.fromkeys(codes, -signal.SIGKILL), killer.stderr
    if not options["validation"]:
        assert Orderer.from_pretrained(tmp_path / "writing-model").order(["a", "b"]).truncated == 0
    for place in codes:
        resumed = run(place, **options, resume=True)
        for name in ("model.safetensors", "training-state.safetensors"):
            torch.testing.assert_close(resumed.weights(name), whole.weights(name), atol=0, rtol=0)
        assert resumed.column("train", "loss") == whole.column("train", "loss"), place
        assert resumed.result.validation == whole.result.validation
        assert len(resumed.events("start")) == 1
        assert {path.name for path in resumed.folder.iterdir()} == {
            path.name for path in whole.folder.iterdir()
        }


def test_a_finished_run_stays_finished_unless_given_more(run):
    options = {"schedule": "constant", "resume": True}
    assert run(max_steps=2, **options).result.steps == run(max_steps=2, **options).result.steps == 2
    torch.testing.assert_close(
        run(max_steps=4, **options).weights(), run("whole", max_steps=4, **options).weights()
    )


def test_resuming_something_else_is_refused(run, make_corpus):
    state = run(max_steps=1).folder / "training-state.safetensors"
    with pytest.raises(CheckpointError, match="batch_size was 4 and is now 5"):
        run(resume=True, batch_size=5)
    with pytest.raises(CheckpointError, match="the training data was"):
        run(resume=True, train=make_corpus(22, seed=9))
    with safe_open(state, "pt") as stream:
        header = json.loads(stream.metadata()["training"])
    save_file({}, state, {"training": json.dumps(header | {"format_version": 2})})
    with pytest.raises(CheckpointError, match="format version 2"):
        run(resume=True)
    state.write_bytes(b"damaged")
    with pytest.raises(CheckpointError, match="damaged"):
        run(resume=True)


def interrupt(monkeypatch, call, error):
    step, calls = torch.optim.AdamW.step, itertools.count(1)

    def failing(optimizer, closure=None):
        if next(calls) == call:
            raise error
        return step(optimizer)

    monkeypatch.setattr(torch.optim.AdamW, "step", failing)


def test_a_budget_that_is_already_spent_still_gives_a_model(run, make_corpus, monkeypatch):
    options = {"validation": make_corpus(5), "batch_size": 1, "save_every": 2, "schedule": "constant"}
    interrupt(monkeypatch, 5, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        run(**options, max_steps=50)
    stopped = run(**options, max_steps=3, resume=True)
    assert (stopped.result.steps, stopped.result.kept_step) == (4, 4)
    torch.testing.assert_close(stopped.weights(), run("whole", **options, max_steps=4).weights())
    assert run(**options, max_steps=3, resume=True).column("validation", "step") == [4]


def test_a_run_that_ran_out_of_memory_at_once_can_resume_smaller(run, monkeypatch):
    interrupt(monkeypatch, 1, torch.OutOfMemoryError)
    with pytest.raises(TrainingError, match="lower `batch_size`"):
        run(max_steps=1)
    assert run(max_steps=1, batch_size=2, resume=True).events("start")[0]["options"]["batch_size"] == 2


def test_changed_frozen_weights_are_noticed(run, tmp_path):
    options = {"backbone": tiny_backbone(tmp_path / "backbone"), "lora_rank": 1}
    light = run("light", **options, light=True, max_steps=1)
    run("complete", **options, max_steps=1)
    run("tuned", init=tmp_path / "complete", lora_rank=1, max_steps=1)
    tiny_backbone(tmp_path / "backbone", seed=1)
    with pytest.raises(CheckpointError, match="have changed"):
        Orderer.from_pretrained(light.folder)
    with pytest.raises(CheckpointError, match="frozen weights"):
        run("light", **options, light=True, resume=True)
    run("complete", **options, max_steps=1, overwrite=True)
    with pytest.raises(CheckpointError, match="frozen weights"):
        run("tuned", init=tmp_path / "complete", lora_rank=1, resume=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("light", [True, False])
def test_no_file_stays_mapped(run, tmp_path, monkeypatch, light):
    """Windows refuses to replace a file that is."""

    def mapped():
        return [line for line in Path("/proc/self/maps").read_text().splitlines() if str(tmp_path) in line]

    options, step, seen = {"lora_rank": 1, "light": light}, torch.optim.AdamW.step, []
    folder = run(max_steps=1, **options).folder
    monkeypatch.setattr(
        torch.optim.AdamW, "step", lambda self, closure=None: seen.append(mapped()) or step(self)
    )
    run(max_steps=2, resume=True, **options)
    orderer = Orderer.from_pretrained(folder)
    assert seen == [[]] and mapped() == []
    assert sorted(orderer.order(["a", "b"]).indices) == [0, 1]


def test_a_crash_between_any_two_renames_leaves_a_model_that_opens_and_resumes(run, tmp_path, monkeypatch):
    options = {"lora_rank": 1, "light": True, "schedule": "constant", "resume": True}
    first, whole = run("first", max_steps=1, **options), run("whole", max_steps=2, **options)
    rename, remaining = Path.replace, []

    def failing(path, target):
        if remaining and remaining.pop():
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    for done in range(5):  # the interim config, the weights, the card, the config and the state
        folder = shutil.copytree(first.folder, tmp_path / str(done))
        remaining[:] = [True] + [False] * done
        with pytest.raises(KeyboardInterrupt):
            run(folder.name, max_steps=2, **options)
        assert Orderer.from_pretrained(folder).host.history[0]["step"] == (2 if done == 4 else 1)
        run(folder.name, max_steps=2, **options)
        for name in ("config.json", "model.safetensors"):
            assert (folder / name).read_bytes() == (whole.folder / name).read_bytes()
