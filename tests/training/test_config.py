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


def test_every_recipe_is_valid(root):
    recipes = list((root / "recipes").glob("*.toml"))
    assert recipes
    for path in recipes:
        assert TrainingConfig(**{"train": "x", "output": "o", **read_config_file(path)}).learning_rate
