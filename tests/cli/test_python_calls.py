"""What a command does, a Python call does too; and each names options in its own way."""

import json
import shutil
from pathlib import Path

import pytest

from pairwise_plugins import InputError, OptionError, Orderer
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.cli.flags import as_flag
from pairwise_plugins.cli.program import build_parser
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.evaluation.confidence import calibrate, check_calibration
from pairwise_plugins.evaluation.corpus_files import CorpusFiles
from pairwise_plugins.evaluation.discrimination import shuffle_test
from pairwise_plugins.evaluation.outside.items import make_items
from pairwise_plugins.sharding import run_sharded
from pairwise_plugins.support.spelling import as_parameter
from pairwise_plugins.training import TrainingConfig, train


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, root, make_corpus, write_corpus):
    shutil.copytree(root / "tests" / "saved" / "onnx-v2", tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    write_corpus("gold.jsonl", make_corpus(6))


@pytest.fixture
def gold():
    return list(read_paragraphs("gold.jsonl"))


@pytest.fixture
def printed(cli):
    def run(command):
        code, out, err = cli(*command.split())
        assert code == 0, err
        return [json.loads(line) for line in out.splitlines()]

    return run


@pytest.mark.parametrize(
    ("name", "value", "in_python", "in_a_shell"),
    [
        ("lora_rank", None, "`lora_rank`", "--lora-rank"),
        ("overwrite", True, "overwrite=True", "--overwrite"),
        ("header", False, "header=False", "--no-header"),
        ("columns", ["a", "b"], "columns=['a', 'b']", "--columns a,b"),
        ("host_options", {"x": True}, "host_options={'x': True}", "--host-option x=true"),
        ("on_invalid", "wrong", "on_invalid='wrong'", "on_invalid='wrong'"),  # train has no such flag
    ],
)
def test_spellings(name, value, in_python, in_a_shell):
    parser = build_parser(["train"]).parse_args(["train"]).parser
    assert (as_parameter(name, value), as_flag(parser, name, value)) == (in_python, in_a_shell)


def test_a_command_spells_flags_only_while_it_runs(cli):
    Path("rows.csv").write_text("by,sentence\nA,He ran.\nB,He fell.")
    assert "--group-by none" in cli("order", "rows.csv")[2]
    with pytest.raises(InputError, match="group_by='none'"):
        list(read_paragraphs("rows.csv"))


def test_shuffling(printed, gold):
    items = make_items(gold, seed=3, never_in_order=True)
    assert printed("shuffle gold.jsonl --seed 3 --never-in-order --output -") == items


def test_the_shuffle_test(printed, gold):
    report = shuffle_test(Orderer.from_pretrained("model"), gold, shuffles=5)
    assert printed("score gold.jsonl --model model --against-shuffles --shuffles 5 --json") == [report]


def test_copies_within_a_document_do_not_narrow_the_shuffle_test(printed, gold):
    def width(records):
        Path("copies.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        [report] = printed("score copies.jsonl --model model --against-shuffles --shuffles 200 --json")
        return report["interval"][1] - report["interval"][0]

    once = [{"sentences": list(paragraph.sentences)} for paragraph in gold]
    grouped = [{**record, "document": number} for number, record in enumerate(once)]
    assert width(grouped * 10) == pytest.approx(width(once), rel=0.1)
    assert width(once * 10) < width(once) / 2


def test_evaluating_files(printed):
    files = CorpusFiles(["gold.jsonl"], limit=4)
    report = files.evaluate(Orderer.from_pretrained("model")).report
    sharded = run_sharded(
        lambda workers: files.evaluate(workers.load(), order_many=workers.order_many),
        lambda device: Orderer.from_pretrained("model", device=device),
    )
    assert printed("evaluate gold.jsonl --model model --limit 4 --json") == [report] == [sharded.report]


def test_calibrating_a_copy(printed, gold):
    result = calibrate("model", {"gold.jsonl": gold}, output="copy")
    assert open_checkpoint("copy").calibration == result.calibration != open_checkpoint("model").calibration
    with pytest.raises(CheckpointError, match="overwrite=True"):
        calibrate("model", {"gold.jsonl": gold}, output="copy")
    with pytest.raises(OptionError, match="would replace the input"):
        calibrate("model", {"gold.jsonl": gold}, output="model", overwrite=True)
    again = printed("calibrate gold.jsonl --model model --output copy --overwrite --json")
    assert again == [{"file": "gold.jsonl", **result.reports["gold.jsonl"]}]
    assert check_calibration("copy", {"gold": gold})["gold"]["calibrated"]


def test_training_does_not_replace_its_corpus():
    corpus = shutil.copy("gold.jsonl", "model/metrics.jsonl")
    with pytest.raises(OptionError, match="would replace the input"):
        train(TrainingConfig(train=Path(corpus), output="model", overwrite=True))
