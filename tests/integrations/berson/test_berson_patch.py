"""`pairwise berson patch`, on small programs that have the lines it looks for."""

import runpy
import sys
from pathlib import Path

import pytest
import torch

from pairwise_plugins.integrations.berson.patching import patch_code

FILES = {
    "transformers_step/generator.py": """# Déjà vu: nbest_ix / prob
def rows(nbest_ix, prob):
    return nbest_ix / prob.size(1)
""",
    "transformers_step/modeling_bert.py": """def hidden(scores, mask, cuda):
    return scores.to(int(cuda[-1])).masked_fill_(mask, 0).cuda(int(cuda[-1]))

def mean(total, num_sen):
    return total / (num_sen.float() + 1e-20 - 1)
""",
    "transformers_step/tokenization_utils.py": """import numpy as np
def slots(shuffled_index):
    return list(np.argsort(shuffled_index))
""",
    "run_glue.py": """import argparse, logging, os
logger = logging.getLogger("stand-in")

class Loader:
    def from_pretrained(name, args):
        return name

def load_and_cache_examples(args, task, tokenizer, evaluate):
    cached_features_file = args.output_dir + "/cache"
    if os.path.exists(cached_features_file):
        return os.path.basename(cached_features_file)

def evaluate(arguments, data, model, tokenizer):
    return data

def main(checkpoint, device="cpu", tokenizer=None):
    parser = argparse.ArgumentParser()
    parser.set_defaults(output_dir=checkpoint, model_name_or_path=checkpoint, do_train=True, task_name="")
    args = parser.parse_args()
    args.device = device
    config_class, model_class, tokenizer_class = Loader, Loader, None
    config = config_class.from_pretrained("", args)
    if tokenizer_class:
        return args, tokenizer_class.__name__
    model = model_class.from_pretrained(args.output_dir), model_class.from_pretrained(checkpoint)
    return args, evaluate(args, model, tokenizer)
""",
}


def write_copy(root, newline="\n", encoding="utf-8"):
    code = root / "examples_original"
    (code / "transformers_step").mkdir(parents=True)
    for name, text in FILES.items():
        (code / name).write_text(text, encoding=encoding, newline=newline)
    return code


def contents(root):
    return {path.relative_to(root): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_the_patched_code_runs(tmp_path, cli, monkeypatch):
    code = write_copy(tmp_path)
    status, printed, _ = cli("berson", "patch", tmp_path)
    assert status == 0 and printed.count("changed ") == 4
    search, model, tokens, script = (runpy.run_path(str(code / name)) for name in FILES)
    assert search["rows"](torch.tensor([5]), torch.zeros(1, 2)).tolist() == [2]
    assert model["hidden"](torch.ones(2), torch.tensor([1, 0]).byte(), "cpu").tolist() == [0, 1]
    assert model["mean"](torch.tensor([0.0, 6.0]), torch.tensor([1, 4])).tolist() == [0, 2]
    assert [(slot, type(slot)) for slot in tokens["slots"]([1, 0])] == [(1, int), (0, int)]
    monkeypatch.setattr(sys, "argv", ["run"])
    for cache in ("cache", "cache_ids"):
        (tmp_path / cache).touch()
    args, cached = script["main"](str(tmp_path))
    assert (args.cuda_ip, cached) == ("cpu", "cache_ids")
    monkeypatch.setattr(sys, "argv", ["run", "--encoder", "joint", "--encoder_options", '{"rank": 2}'])
    args, tokenizer = script["main"](str(tmp_path))
    assert (args.encoder_options, tokenizer) == ({"rank": 2}, "TextTokenizer")


def test_a_second_run_changes_nothing(tmp_path, cli):
    code = write_copy(tmp_path)
    (code / "run_glue.py").chmod(0o750)
    mode = (code / "run_glue.py").stat().st_mode
    patch_code(tmp_path)
    once = contents(tmp_path)
    assert "has all the changes already" in cli("berson", "patch", code)[1]
    assert contents(tmp_path) == once and (code / "run_glue.py").stat().st_mode == mode


def test_comments_line_endings_and_encoding_are_kept(tmp_path):
    plain, windows = write_copy(tmp_path / "a"), write_copy(tmp_path / "b", "\r\n", "cp1252")
    patch_code(plain)
    patch_code(windows)
    for name in FILES:
        expected = (plain / name).read_text(encoding="utf-8").replace("\n", "\r\n").encode("cp1252")
        assert (windows / name).read_bytes() == expected
    assert b"vu: nbest_ix / prob" in (plain / "transformers_step/generator.py").read_bytes()


def test_every_line_that_is_not_found_is_named_and_nothing_changes(tmp_path, cli):
    code = write_copy(tmp_path)
    script = (
        FILES["run_glue.py"].replace("args.device =", "# args.device =").replace("(checkpoint)", "(path)")
    )
    (code / "run_glue.py").write_text(script + "args = parser.parse_args()\n")
    (code / "transformers_step/generator.py").unlink()
    before = contents(tmp_path)
    status, _, message = cli("berson", "patch", tmp_path)
    assert status == 2 and contents(tmp_path) == before
    for fault in (
        "generator.py is missing",
        "run_glue.py has no lines that start with `args.device = device`",
        "run_glue.py has 2 lines that start with `args = parser.parse_args(`",
        "run_glue.py has no line with `model_class.from_pretrained(checkpoint)`",
    ):
        assert fault in message
    assert "has no run_glue.py" in cli("berson", "patch", tmp_path / "absent")[2]


def test_a_failed_write_changes_nothing(tmp_path, monkeypatch):
    write_copy(tmp_path)
    before, write = contents(tmp_path), Path.write_bytes

    def full_disk(path, content):
        if path.name == "run_glue.py":
            raise OSError("no space left")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="no space left"):
        patch_code(tmp_path)
    assert contents(tmp_path) == before
