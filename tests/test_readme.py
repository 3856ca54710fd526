"""The README's commands for researchers. Its Python examples run with the manual's, in test_docs.py."""

import gzip
import json
import re
import shlex
import subprocess
import sys

import pytest

from pairwise_plugins.checkpoint import open_checkpoint


@pytest.fixture
def command(root):
    def find(start):
        [line] = re.findall(rf"(?m)^{start}.*", (root / "README.md").read_text())
        return shlex.split(line)

    return find


def test_the_launch_trains_a_global_encoder(command, root, tiny_albert, make_corpus, write_corpus, tmp_path):
    write_corpus(tmp_path / "train.jsonl", make_corpus(4))
    _, _, script, *flags = command("accelerate launch")
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--cpu", root / script, *flags]
    done = subprocess.run([*launch, "--backbone", tiny_albert], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert open_checkpoint(tmp_path / "runs" / "global").encoder["name"] == "albert-global"


@pytest.mark.parametrize(
    ("start", "models", "count"),
    [
        ("pairwise reproduce --config ablation", {"albert-global", "albert-single-global"}, 2 * 3),
        ("pairwise reproduce --config berson", {"berson", "albert-berson", "ensemble-berson"}, 3 * 3),
    ],
)
def test_the_experiments_train_what_they_promise(command, cli, tmp_path, monkeypatch, start, models, count):
    monkeypatch.chdir(tmp_path)
    for name in ("rocstories", "sind", "acl"):
        (folder := tmp_path / "corpora" / name).mkdir(parents=True)
        for split in ("train", "validation", "test"):
            record = json.dumps({"sentences": [name, split]})
            (folder / f"{split}.jsonl.gz").write_bytes(gzip.compress(record.encode()))
    code, plan, errors = cli(*command(start)[1:], "--dry-run", "--no-timing")
    assert code == 0, errors
    assert f"models to train: {count}" in plan
    assert set(re.findall(r"[\w-]*(?:berson|global)", plan)) == models
