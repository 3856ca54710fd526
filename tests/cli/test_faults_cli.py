"""Whatever goes wrong around a command, the user gets one clear line."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pairwise_plugins import Orderer

needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
READING_COMMANDS = [
    "order {}",
    "evaluate {}",
    "score {}",
    "berson predict {} --output -",
    "btsort predict {} --output -",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, root):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(root / "tests" / "saved" / "v1" / "ensemble", "model")
    Path("text").write_text("first rain\nsecond birds\n")
    Path("pairs").write_text("1-2-1\ta\tb\t1\t0\t1\t-1\t1\t1\n")


def run(*arguments, **streams):
    """The real program, with buffered output, no network and an empty cache."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"PYTHONUNBUFFERED": "", "HF_HUB_OFFLINE": "1", "HF_HOME": str(Path("cache").resolve())}
    environment["PAIRWISE_CACHE"] = environment["HF_HOME"]
    command = [sys.executable, "-m", "pairwise_plugins", *arguments]
    done = subprocess.run(command, env=environment, text=True, **{"stderr": subprocess.PIPE} | streams)
    return done.returncode, done.stderr


def assert_one_line(code, err, cause, expected=2):
    assert (code, err.count("\n"), err.startswith("pairwise: ")) == (expected, 1, True), err
    assert cause in err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--backend", "torch"], "hub is reachable"),
        (["--model", "nobody/nothing"], "no model at nobody/nothing"),
    ],
)
def test_no_network(options, cause):
    assert_one_line(*run("order", "text", *options), cause)


def test_no_network_for_a_first_conversion():
    code, err = run("order", "text", "--model", "multilingual")
    announcement, failure = err.split("\n", 1)
    assert "converting the model" in announcement
    assert_one_line(code, failure, "hub is reachable")


def test_a_wrong_name_and_a_newer_checkpoint():
    assert_one_line(*run("order", "text", "--model", "albert"), "no model at albert")
    config = Path("model/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 999}))
    assert_one_line(*run("order", "text", "--model", "model"), "upgrade")


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "backbones/0/config.json", "backbones/0/tokenizer.json"]
)
def test_a_damaged_checkpoint(cli, name):
    path = Path("model", name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    code, _, err = cli("order", "text", "--model", "model")
    assert_one_line(code, err, str(path.parent))


@needs_full_device
def test_standard_output_on_a_full_disk():
    with Path("/dev/full").open("w") as full:
        assert_one_line(*run("btsort", "sort", "pairs", stdout=full), "No space left on device; make room")


@pytest.mark.parametrize(
    "command",
    [
        "order text --overwrite --output",
        "evaluate text --overwrite --predictions",
        "berson predict text --overwrite --output",
    ],
)
def test_a_full_disk_leaves_the_old_file(cli, monkeypatch, command):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    Path("old").write_text("good")
    before = sorted(Path().iterdir())
    code, _, err = cli(*command.split(), "old", "--model", "model")
    assert_one_line(code, err, "make room")
    assert (Path("old").read_text(), sorted(Path().iterdir())) == ("good", before)


@pytest.mark.parametrize("device", ["cpu", "cuda", "mps"])
def test_torch_running_out_of_memory(cli, monkeypatch, device):
    import torch

    def fail(*_, **__):
        if device == "cpu":
            torch.empty(2**62, dtype=torch.uint8)  # more than any address space
        raise torch.OutOfMemoryError() if device == "cuda" else RuntimeError("MPS backend out of memory")

    monkeypatch.setattr(torch.nn.Embedding, "forward", fail)
    code, _, err = cli("order", "text", "--model", "model")
    assert_one_line(code, err, "out of memory; use shorter", expected=1)
    code, _, err = cli("train", "--train", "text", "--init", "model", "--output", "run", "--cpu")
    assert (code, "lower --batch-size" in err.splitlines()[-1]) == (1, True)


def test_any_other_runtime_error_keeps_its_traceback(cli, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("a bug")

    monkeypatch.setattr(Orderer, "from_pretrained", fail)
    with pytest.raises(RuntimeError, match="a bug"):
        cli("order", "text")


INTERRUPTING = """
import runpy, signal, sys

class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise {error} from None

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
{start}
"""


@pytest.mark.parametrize(
    ("module", "error"),
    [
        ("pairwise_plugins.errors", "KeyboardInterrupt"),
        ("numpy", "KeyboardInterrupt"),
        ("numpy", "ImportError"),
    ],
)
@pytest.mark.parametrize(
    "start",
    [
        "runpy.run_module('pairwise_plugins', run_name='__main__')",
        "from pairwise_plugins.cli import main; sys.exit(main())",  # what the console script does
    ],
)
def test_ctrl_c_during_the_imports(module, error, start):
    program = INTERRUPTING.format(module=module, error=error, start=start)
    done = subprocess.run([sys.executable, "-c", program, "list"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "pairwise: interrupted\n")


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    assert_one_line(*run("btsort", "sort", "pairs", stdout=writer), "closed the pipe", expected=141)
    assert run("btsort", "sort", "pairs", stdout=writer, stderr=writer)[0] == 141
    os.close(writer)


@pytest.mark.parametrize(
    ("stream", "cause", "code"), [("stdout", "is closed", 2), ("stdin", "no paragraphs", 0)]
)
def test_a_stream_that_was_never_open(cli, monkeypatch, stream, cause, code):
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, None)
        found, _, err = cli("order")
    assert_one_line(found, err, cause, expected=code)


@pytest.mark.parametrize("command", READING_COMMANDS)
def test_every_command_checks_the_file_first_and_takes_the_reading_options(cli, monkeypatch, command):
    Path("table").write_text("a;b\n" + "first rain;second birds\n" * 2 + "x;y;z\n", encoding="utf-16")
    arguments = [*command.format("table").split(), "--model", "model", "--columns", "a,b"]
    with monkeypatch.context() as patch:
        patch.setattr(Orderer, "from_pretrained", lambda *_, **__: pytest.fail("a model was loaded"))
        code, _, err = cli(*arguments)
    assert_one_line(code, err, "table, line 4: the row has 3 cells")
    code, out, err = cli(*arguments, "--on-error", "skip")
    assert (code, bool(out), err.count("skipped 1 bad record")) == (0, True, 1)


def test_train_takes_the_reading_options_and_keeps_them_out_of_the_recipe(cli, root):
    Path("table").write_text("a;b\n" + "first rain;second birds\n" * 2 + "x;y;z\n", encoding="utf-16")
    arguments = [
        "train",
        "--train",
        "table",
        "--output",
        "run",
        "--columns",
        "a,b",
        "--max-steps",
        1,
        "--cpu",
    ]
    arguments += ["--backbone", root / "tests" / "saved" / "v1" / "backbone"]
    code, _, err = cli(*arguments)
    assert_one_line(code, err, "table, line 4: the row has 3 cells")
    code, _, err = cli(*arguments, "--on-error", "skip")
    assert (code, err.count("skipped 1 bad record"), "table: 2 paragraphs" in err) == (0, 1, True)
    assert "on_error" not in Path("run/config.json").read_text()
