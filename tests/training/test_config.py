import json
import subprocess
import sys
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest

from pairwise_plugins.errors import OptionError
from pairwise_plugins.training import TrainingConfig
from pairwise_plugins.training.config import read_config_file

FILES = {
    "a.toml": 'learning-rate = 5e-6\nmixed_precision = "no"\ntrain = "x"\n[encoder_options]\nrank = 4',
    "a.yaml": "learning-rate: 5e-6\nmixed_precision: no\ntrain: [x]\nencoder_options: {rank: 4}",
    "a.json": '{"learning_rate": 5e-6, "mixed_precision": "no", "train": "x","encoder_options": {"rank": 4}}',
}


@pytest.mark.parametrize("name", FILES)
def test_config_files(tmp_path, name):
    (tmp_path / name).write_text(FILES[name], encoding="utf-8-sig")
    expected = TrainingConfig(
        train=["x"], output="o", learning_rate=5e-6, mixed_precision="no", encoder_options={"rank": 4}
    )
    assert TrainingConfig(**read_config_file(tmp_path / name), output="o") == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", "epochs = 1\nseed = ", r"a\.toml.*(line 2|end of document)"),
        ("a.yaml", "epochs: 1\n  seed: [", r"a\.yaml.*line 2"),
        ("a.json", "[]", "must map"),
        ("a.toml", "epoch = 1", r"a\.toml.*no option 'epoch'.*epochs"),
        ("a.toml", "epochs = 0", r"a\.toml: epochs must be greater than 0, not 0$"),
        ("a.toml", "bucket = 1", r"a\.toml: bucket must be true or false, not 1$"),
        (
            "a.toml",
            'train = ["x", {corpus = "y", weight = 0}]',
            r"a\.toml: train\[1\].*weight must be greater",
        ),
        ("a.toml", 'train = [{corpus = "y", wieght = 2}]', "no option 'wieght'.*weight"),
        ("a.toml", "train = [{weight = 2}]", "needs the key 'corpus'"),
        ("a.toml", 'train = [{corpus = "y", languages = "en"}]', "languages must be a list, not 'en'"),
        ("a.toml", 'train = [{corpus = "y", derive = "cuts"}]', "derive must be 'extracts', "),
        ("a.ini", "", r"\.toml"),
    ],
)
def test_bad_config_files(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(OptionError, match=message):
        read_config_file(tmp_path / name)


@pytest.mark.parametrize(
    "options",
    [
        *({"batch_size": value} for value in (0, 2.5, True, "many", None)),
        *({"learning_rate": value} for value in (0, -1, "nan", "inf", "fast")),
        {"warmup": 1},
        {"warmup": False},
        {"output": 3},
        {"encoder_options": None},
        {"max_sentences": 1},
        {"schedule": "cosine"},
        {"bucket": "yes"},
        {"train": []},
        {"train_limit": [1, 2]},
        {"light": True},
        {"seed": 10**23},
        {"host_options": {"encoder": "bert"}},
        {"init": "m", "encoder_options": {"backbone": "b"}},
        {"resume": True, "overwrite": True},
        {"init": "m", "backbone": "b"},
        {"init_encoder": "m", "encoder": "bert"},
    ],
    ids=str,
)
def test_bad_options_are_named(options):
    with pytest.raises(OptionError, match=next(iter(options)).replace("_", "[_-]")):
        TrainingConfig(**{"train": "x", "output": "o", **options})


def test_values_from_flags_and_programs_are_converted():
    given = {
        "epochs": np.int64(2),
        "train_limit": "7",
        "max_minutes": 3,
        "dropout": "0",
        "backbone": Path("b"),
    }
    config = TrainingConfig(
        train=[["a", "b"]], output=Path("o"), host_options=MappingProxyType({"x": 1}), **given
    )
    assert (config.train, config.output, config.train_limit) == ([[["a", "b"]]], Path("o"), [7])
    found = [
        config.recipe()[name] for name in ("epochs", "max_minutes", "dropout", "backbone", "host_options")
    ]
    assert json.dumps(found) == '[2, 3.0, 0.0, ["b"], {"x": 1}]'


def test_ordering_does_not_import_pydantic(root):
    program = """
import sys
from pairwise_plugins.cli import main
assert main(["order", "examples/story.txt"]) == 0
assert "pydantic" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL, cwd=root)


def test_overrides_replace_a_files_values_and_add_to_its_tables(tmp_path):
    (tmp_path / "a.toml").write_text(FILES["a.toml"])
    config = TrainingConfig.from_file(tmp_path / "a.toml", train="y", output="o", encoder_options={"a": 1})
    assert (config.train, config.learning_rate, config.encoder_options) == (["y"], 5e-6, {"rank": 4, "a": 1})


def test_a_shipped_recipe_is_named_from_any_folder(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, path in (("manku-paul-acl", "manku-paul-acl.toml"), ("han", "systems/han.toml")):
        assert read_config_file(name) == read_config_file(root / "recipes" / path)
    with pytest.raises(OptionError, match=r"manku-paul, .*not 'manku'"):
        read_config_file("manku")


def test_every_recipe_is_valid(root):
    recipes = list((root / "recipes").glob("*.toml"))
    assert recipes
    for path in recipes:
        assert TrainingConfig(**{"train": "x", "output": "o", **read_config_file(path)}).learning_rate
