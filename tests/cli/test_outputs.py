"""No command's output replaces what the command reads, or anything else unasked, or changes a mode."""

import json
import os
import shutil
from pathlib import Path

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.host import Scores

TEXT = "first rain\nsecond birds\n\nfirst we\nsecond sang\n"
needs_modes = pytest.mark.skipif(os.name != "posix", reason="files have no Unix modes here")


class AsShown:
    def score_paragraphs(self, paragraphs):
        orders = [list(range(len(paragraph))) for paragraph in paragraphs]
        return [Scores(own_search=lambda _, order=order: order) for order in orders]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, root):
    """`run` is a light model on `backbone`, and `ensemble` a complete one."""
    shutil.copytree(root / "tests" / "saved" / "v1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("text").write_text(TEXT)


@pytest.fixture
def stub_model(monkeypatch):
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: Orderer(AsShown()))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(cli, command, message):
    before = files()
    code, out, err = cli(*command.split())
    assert (code, out, err.count("\n"), files()) == (2, "", 1, before)
    assert message in err


def write(name, text=TEXT):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.mark.parametrize(
    "command",
    [
        "order {} --plain --output",
        "order {} --report",
        "evaluate {} --overwrite --predictions",
        "berson predict {} --overwrite --output",
        "btsort predict {} --overwrite --output",
    ],
)
def test_no_file_output_replaces_an_input(cli, monkeypatch, stub_model, command):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "hub")
    shutil.copytree("ensemble", "shipped")
    monkeypatch.setattr("pairwise_plugins.checkpoints.catalog.PretrainedModel.folder", Path("shipped"))
    for name in ("corpus/part/a.txt", "hub/models--a--b/blobs/0", "outside"):
        write(name)
    Path("corpus/link.txt").symlink_to("../outside")
    Path("link").symlink_to("run/model.safetensors")
    Path("twin").hardlink_to("text")
    for inputs, output in [
        ("text", "twin"),
        ("text", "shipped/config.json"),
        ("text", "hub/models--a--b/blobs/0"),
        ("text --model run", "run/config.json"),
        ("text --model run", "link"),
        ("text --model run", "backbone/tokenizer.json"),
        ("text --model ensemble", "run/../ensemble/backbones/0/config.json"),
        ("corpus", "corpus/part/a.txt"),
        ("corpus:test", "corpus/part/a.txt"),
        ("corpus", "outside"),
    ]:
        assert_refused(cli, f"{command.format(inputs)} {output}", "would replace the input")


@pytest.mark.parametrize(
    ("command", "planted"),
    [
        ("train --train run/metrics.jsonl --output run", None),
        ("train --train text --validation metrics.jsonl --data-dir run --output run", None),
        ("train --config run/backbones/a.toml --train text --output run", "run/backbones/a.toml"),
        ("train --train text --init run --output backbone", None),
        ("btsort import backbone --tokenizer ensemble/backbones/0 --output ensemble", None),
        ("berson import ensemble/backbones/0 --output ensemble", None),
        ("btsort prepare --test corpus --output corpus", "corpus/test.tsv"),
        ("prepare rocstories out/test.jsonl.gz --output out", "out/test.jsonl.gz"),
    ],
)
def test_no_folder_output_replaces_an_input(cli, command, planted):
    if planted:
        write(planted, "")
    assert_refused(cli, f"{command} --overwrite", "would replace the input")


def test_a_report_does_not_replace_its_config_or_results(cli):
    write("out/tables/mine.toml", 'extends = ["smoke"]\n')
    assert_refused(cli, "reproduce --config out/tables/mine.toml --output out", "would replace the input")
    write("child.toml", 'extends = ["out/tables/mine.toml"]\n')
    assert_refused(cli, "reproduce --config child.toml --output out", "would replace the input")
    assert_refused(cli, "results text --output ./text", "would replace the input")


def test_the_results_page_checks_all_that_it_writes(cli, root):
    content = (root / "tests" / "saved" / "reproduce-v1" / "results.json").read_text(encoding="utf-8")
    source = f"page/{json.loads(content)['name']}.md"
    write(source, content)
    assert_refused(cli, f"results {source} --output page.md", "would replace the input")
    assert_refused(cli, f"results {source} --output -", "needs a file's name")
    assert_refused(cli, f"results {source} --output text.md", "text is a file, not a folder")


def test_results_can_be_kept_beside_the_model(cli, stub_model):
    for _ in range(2):
        assert (
            cli("evaluate", "text", "--model", "run", "--predictions", "run/p.jsonl", "--overwrite")[0] == 0
        )
        assert cli("order", "text", "--model", "run", "--output", "run/ordered.txt", "--overwrite")[0] == 0


@pytest.mark.parametrize(
    "command",
    [
        "order text --output",
        "order text --report",
        "evaluate text --predictions",
        "evaluate text --report",
        "shuffle text --output",
        "shuffle text --output - --keys",
        "berson predict text --output",
    ],
)
def test_a_file_that_is_not_empty_needs_overwrite(cli, stub_model, command):
    write("mine", "my notes")
    assert_refused(
        cli, f"{command} mine", f"mine exists; name another {command.split()[-1]}, or pass --overwrite"
    )
    assert cli(*command.split(), "mine", "--overwrite")[0] == 0
    written = Path("mine").read_text(encoding="utf-8")
    write("mine", "")
    assert cli(*command.split(), "mine")[0] == 0
    assert Path("mine").read_text(encoding="utf-8") == written != "my notes"


def test_compare_advises_a_new_file(cli):
    assert_refused(cli, "compare corpus.jsonl predictions.jsonl", "the name of a new file")


@needs_modes
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode(cli, stub_model, mode):
    for command, name in [
        ("order text --output out.txt --overwrite", "out.txt"),
        ("evaluate text --report out.html --overwrite", "out.html"),
        ("btsort prepare --test text --output data --overwrite", "data/test.tsv"),
    ]:
        write(name, "old")
        Path(name).chmod(mode)
        assert cli(*command.split())[0] == 0
        assert (Path(name).stat().st_mode & 0o777, Path(name).read_text() != "old") == (mode, True)


@needs_modes
def test_a_model_that_is_trained_again_stays_private(cli):
    old = {path: path.read_bytes() for path in Path("run").iterdir()}
    for path in old:
        path.chmod(0o600)
    command = "train --train text --backbone backbone --output run --overwrite --max-steps 1 --cpu"
    assert cli(*command.split())[0] == 0
    assert {(path.stat().st_mode & 0o777, path.read_bytes() == old[path]) for path in old} == {(0o600, False)}
