import gzip
import io
import json
import subprocess
import sys

import pytest

from pairwise_plugins import list_decoders, list_encoders, list_hosts
from pairwise_plugins.cli.arguments import key_value

TEXT = "second we left\nfirst rain fell \n\nthird home\nfirst birds\nsecond sang\n"
ORDERED = "first rain fell \nsecond we left\n\nfirst birds\nsecond sang\nthird home\n"


@pytest.fixture
def text_file(tmp_path):
    (tmp_path / "story.txt").write_text(TEXT)
    return tmp_path / "story.txt"


def test_order_text(cli, trained_model, text_file):
    assert cli("order", text_file, "--model", trained_model) == (0, ORDERED, "")


@pytest.mark.parametrize("name", [[], ["-"]])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_order_standard_input(cli, trained_model, monkeypatch, name, pack):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(TEXT.encode()))))
    assert cli("order", *name, "--model", trained_model)[1] == ORDERED


def test_order_json(cli, trained_model, write_corpus, tmp_path):
    corpus = write_corpus(
        tmp_path / "in.jsonl", [["second we", "first we"], [], ["é\u2028\x1b\n"], ["a " * 99, "b"]]
    )
    code, out, err = cli(
        "order",
        corpus,
        "--model",
        trained_model,
        "--json",
        "--decoder",
        "beam-1",
        "--decoder-option",
        "width=2",
    )
    records = [json.loads(line) for line in out.splitlines()]
    assert [(record["id"], record["indices"], record["sentences"]) for record in records[:3]] == [
        ("p0", [1, 0], ["first we", "second we"]),
        ("p1", [], []),
        ("p2", [0], ["é\u2028\x1b\n"]),
    ]
    assert (code, records[3]["truncated"], err.count("1 sentence was truncated")) == (0, 1, 1)


def test_a_terminal_gets_no_control_characters(cli, trained_model, tmp_path, monkeypatch, capsys):
    (tmp_path / "in.txt").write_text("\x1b[2Jhello\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, err = cli("order", tmp_path / "in.txt", "--model", trained_model, "--plain")
    assert out == "\\x1b[2Jhello\n"
    assert "only one order is possible" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "COMMAND"),
        (["order", "absent.txt"], "cannot read absent.txt"),
        (["order", "\x1b\n.txt"], "cannot read \\x1b\\n.txt"),
        (["order", "{text}", "--colour"], "--colour"),
        (["order", "{text}", "--decoder", "best"], "choose from auto, beam-1"),
        (["order", "{text}", "--decoder-option", "width=0"], "width"),
        (["order", "{text}", "--model", "./absent"], "no model at ./absent"),
        (["order", "{text}", "--model", "{backbone}"], "not a pairwise-plugins model"),
        (["train", "--output", "out"], "needs --train"),
        (["train", "--train", "{text}", "--output", "out", "--epochs", "x"], "epochs must be"),
        (["train", "--train", "{text}", "--output", "{text}"], "is a file"),
        (["train", "--config", "absent.toml"], "cannot read absent.toml"),
    ],
)
def test_a_mistake_exits_2_with_one_line(
    cli, text_file, tiny_bert, arguments, message, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    code, out, err = cli(*(argument.format(text=text_file, backbone=tiny_bert) for argument in arguments))
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_closed_pipe_ends_quietly(root):
    saved = root / "tests" / "saved" / "lapata-v1"  # the count model starts without torch
    command = [sys.executable, "-m", "pairwise_plugins", "order", saved / "corpus.conllu"]
    command += ["--model", saved / "katz"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read().count(b"\n"), process.wait()) == (1, 141)


def test_list(cli):
    names = {"encoders": list_encoders(), "decoders": list_decoders(), "hosts": list_hosts()}
    listed = json.loads(cli("list", "--json")[1])
    assert [model["name"] for model in listed.pop("models")] == ["default", "large", "multilingual"]
    assert listed == names
    assert cli("list", "decoders")[1].split() == names["decoders"]
    assert "encoders: albert, albert-global, bart, bert" in cli("list")[1]


def test_train_flags_override_the_config_file(cli, tiny_bert, text_file, tmp_path):
    config = {"train": str(text_file), "backbone": tiny_bert, "max_steps": 9, "bucket": True}
    (tmp_path / "run.json").write_text(json.dumps(config | {"encoder_options": {"rank": 4, "max_length": 9}}))
    flags = ["--max-steps", 2, "--no-bucket", "--encoder-option", "max_length=32", "--validation", text_file]
    code, out, err = cli("train", "--config", tmp_path / "run.json", "--output", tmp_path / "out", *flags)
    assert code == 0, err
    assert "of 2\n" in out
    assert "2 paragraphs; 0 with too few sentences left out" in err
    saved = json.loads((tmp_path / "out" / "config.json").read_text())
    assert saved["encoder"]["options"].items() >= {"rank": 4, "max_length": 32}.items()
    assert saved["history"][0]["options"]["bucket"] is False


def test_a_blank_sentence_does_not_split_the_text(cli, trained_model, write_corpus, tmp_path):
    corpus = write_corpus(tmp_path / "in.jsonl", [["third we", " ", "first we"]])
    assert cli("order", corpus, "--model", trained_model)[1] == "first we\nthird we\n"


@pytest.mark.parametrize(
    ("text", "value"), [("True", True), ("false", False), ("3", 3), ("cls", "cls"), ("a=b", "a=b")]
)
def test_option_values(text, value):
    assert key_value(f"my-key={text}") == ("my_key", value)
