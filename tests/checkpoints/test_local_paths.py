import pytest

from pairwise_plugins.checkpoints.local_paths import without_local_paths
from pairwise_plugins.errors import CheckpointError


def config(name="train.jsonl", **options):
    return {
        "light": False,
        "host": {"name": "mine", "options": options},
        "encoder": None,
        "backbones": [],
        "history": [{"notes": "News/blogs, a/b/c", "train": [{"name": name}]}],
        "calibration": {"data": [{"name": name}]},
    }


@pytest.mark.parametrize(
    ("name", "public"),
    [
        ("/home/ann/train.jsonl", "train.jsonl"),
        ("~/stories", "stories"),
        ("../client/stories/", "stories"),
        ("client/train.jsonl.gz", "train.jsonl.gz"),
        ("runs/client/first", "first"),
        ("here/stories", "stories"),
        ("C:\\Users\\ann\\train.csv", "train.csv"),
        ("owner/stories", "owner/stories"),
        ("owner/stories:en:train", "owner/stories:en:train"),
        ("owner/model-v1.5@main", "owner/model-v1.5@main"),
    ],
)
def test_a_path_is_cut_and_a_hub_id_is_not(name, public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here" / "stories").mkdir(parents=True)
    assert without_local_paths(config(name))[0] == config(public)


def test_options_are_never_changed_and_one_that_names_a_path_is_refused(tmp_path):
    assert without_local_paths(config(pattern="a/b/\\d"))[0] == config(pattern="a/b/\\d")
    with pytest.raises(CheckpointError, match="name the local path"):
        without_local_paths(config(parser=str(tmp_path)))
