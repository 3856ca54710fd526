"""A launched command frees its process group. One that lives on has threads that can abort Python's exit."""

import json

import pytest

# Whether such a thread aborts is a race, so the test watches its cause.
WATCHED = """
import atexit, os, sys, weakref
from pathlib import Path
from torch import distributed
from pairwise_plugins.cli import main

groups, join = [], distributed.init_process_group

def watched(*arguments, **options):
    join(*arguments, **options)
    groups.append(weakref.ref(distributed.group.WORLD))

distributed.init_process_group = watched
report = Path(__file__).with_name("freed-" + os.environ["RANK"])
atexit.register(lambda: report.write_text(str([group() is None for group in groups]).lower()))
raise SystemExit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("command", ["train", "evaluate", "reproduce"])
def test_the_group_is_freed(command, launch, tiny_bert, trained_model, make_corpus, write_corpus, tmp_path):
    script, corpus = tmp_path / "watched.py", write_corpus(tmp_path / "corpus.jsonl", make_corpus(8))
    script.write_text(WATCHED)
    output = "--output", tmp_path / "output"
    arguments = {
        "train": ["--train", corpus, "--backbone", tiny_bert, "--max-steps", 1, "--cpu", *output],
        "evaluate": [corpus, "--model", trained_model],
        "reproduce": [
            "--scale",
            "smoke",
            "--corpora",
            "acl",
            "--tables",
            "joint",
            "--models",
            "joint",
            *output,
        ],
    }
    done = launch(command, *arguments[command], script=script)
    assert done.returncode == 0, done.stderr
    assert [json.loads((tmp_path / f"freed-{rank}").read_text()) for rank in (0, 1)] == [[True], [True]]
