"""`order` and `evaluate` in two real processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pairwise_plugins.orderer import BATCH_SIZE

pytestmark = pytest.mark.xdist_group("sharded")

# Starting is the slow part, so one launch runs many commands, and notes what each process saw of each.
SEVERAL_COMMANDS = """
import contextlib, io, json, os, sys
from pairwise_plugins import Orderer
from pairwise_plugins.cli import main
from pairwise_plugins.errors import CheckpointError

os.chdir(sys.argv[1])
rank, load, notes = os.environ["RANK"], Orderer.from_pretrained, {}

def watched(*arguments, **options):
    if name == "unloadable" and rank == "1":
        raise CheckpointError("no model here")
    orderer = load(*arguments, **options)
    score = orderer.host.score_paragraphs
    def watched_score(paragraphs):
        if name == "failing" and rank == "1":
            raise RuntimeError("out of memory\\nand advice")
        seen.extend(paragraph.id for paragraph in paragraphs)
        printed.append(len(out.getvalue().splitlines()))
        return score(paragraphs)
    orderer.host.score_paragraphs = watched_score
    return orderer

Orderer.from_pretrained = watched
for name, command in json.load(open("commands.json")).items():
    out, err, seen, printed = io.StringIO(), io.StringIO(), [], []
    sys.stdin = open("bad.jsonl" if rank == "0" else os.devnull)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main(command)
    notes[name] = {"result": [code, out.getvalue(), err.getvalue()], "seen": seen, "printed": printed}
json.dump(notes, open(f"rank{rank}.json", "w"))
"""
COUNT = 2 * BATCH_SIZE + 11
BAD = BATCH_SIZE + 5
COMMANDS = {
    "order": ["order", "corpus.jsonl", "--json", "--first", "0"],
    "page": ["order", "short.jsonl", "--top-k", "2", "--report", "order.html"],
    "evaluate": ["evaluate", "corpus.jsonl", "--json", "--predictions", "p.jsonl", "--report", "scores.html"],
    "bad file": ["order", "bad.jsonl"],
    "bad input": ["order", "--json"],
    "skipping": ["order", "--json", "--on-error", "skip"],
    "one paragraph": ["evaluate", "corpus.jsonl", "--limit", "1"],
    "failing": ["order", "corpus.jsonl", "--output", "old.txt", "--overwrite"],
    "unloadable": ["order", "corpus.jsonl"],
    "one device": ["order", "corpus.jsonl", "--device", "cuda:0"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, make_corpus, write_corpus):
    folder = tmp_path_factory.mktemp("sharded")
    paragraphs = make_corpus(COUNT, seed=3)
    paragraphs[BATCH_SIZE] = ["我们离开了家", "下雨了"]  # a warning that arises in the second process
    lines = Path(write_corpus(folder / "corpus.jsonl", paragraphs)).read_text().splitlines(keepends=True)
    (folder / "bad.jsonl").write_text("".join([*lines[:BAD], "{\n", *lines[BAD:]]))
    (folder / "short.jsonl").write_text("".join(lines[:BAD]))
    (folder / "old.txt").write_text("kept")
    return folder


@pytest.fixture(scope="module")
def ranks(folder, launch, trained_model):
    commands = {name: [*command, "--model", trained_model] for name, command in COMMANDS.items()}
    (folder / "commands.json").write_text(json.dumps(commands))
    (folder / "script.py").write_text(SEVERAL_COMMANDS)
    result = launch(folder, script=folder / "script.py")
    assert result.returncode == 0, result.stderr
    return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in (0, 1)]


@pytest.mark.parametrize("name", list(COMMANDS)[:7])
def test_two_processes_give_what_one_does(ranks, folder, name, cli, trained_model, monkeypatch):
    monkeypatch.chdir(folder)
    written = [Path(word) for word in COMMANDS[name] if word in ("order.html", "scores.html", "p.jsonl")]
    by_two = [path.read_text() for path in written]
    for path in written:
        path.unlink()
    with Path("bad.jsonl").open() as source:
        monkeypatch.setattr(sys, "stdin", source)
        assert list(cli(*COMMANDS[name], "--model", trained_model)) == ranks[0][name]["result"]
    assert [path.read_text() for path in written] == by_two
    assert ranks[0][name]["result"][0] == (2 if name.startswith("bad") else 0)


def test_the_second_process_says_nothing(ranks):
    assert [notes["result"] for notes in ranks[1].values()] == [[0, "", ""]] * len(COMMANDS)


@pytest.mark.parametrize("name", ["order", "evaluate", "skipping"])
def test_each_paragraph_is_ordered_once_and_the_work_is_shared(ranks, name):
    first, second = (rank[name]["seen"] for rank in ranks)
    assert sorted(first + second) == sorted(f"p{number}" for number in range(COUNT))
    assert (len(first), len(second)) == (BATCH_SIZE + 11, BATCH_SIZE)


def test_a_round_is_printed_before_the_next_starts(ranks):
    assert ranks[0]["order"]["printed"] == [0, 2 * BATCH_SIZE]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("failing", "process 1: RuntimeError: out of memory"),
        ("unloadable", "process 1: no model here"),
        ("one device", "would put every process on one device"),
    ],
)
def test_an_error_anywhere_is_one_line(ranks, folder, name, message):
    code, out, err = ranks[0][name]["result"]
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert (folder / "old.txt").read_text() == "kept"


def test_the_module_connects_even_where_accelerate_would_not(launch, root, cli):
    saved = root / "tests" / "saved" / "lapata-v1"  # the count model spares each process transformers
    command = "order", saved / "corpus.conllu", "--model", saved / "katz"
    result = launch("pairwise_plugins", *command, script="-m", connected=False)
    assert (result.returncode, result.stdout) == cli(*command)[:2], result.stderr
    assert result.returncode == 0 and result.stdout


def test_a_plain_run_starts_nothing():
    program = (
        "import sys; from pairwise_plugins.cli import main; assert main(['order']) == 0; "
        "assert not {'accelerate', 'torch'} & set(sys.modules)"
    )
    # A scheduler's WORLD_SIZE is not a launch.
    subprocess.run(
        [sys.executable, "-c", program], input=b"", env=os.environ | {"WORLD_SIZE": "2"}, check=True
    )
