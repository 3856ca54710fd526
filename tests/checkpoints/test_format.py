import hashlib
import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
from safetensors.torch import load_file, save_file

from pairwise_plugins import Orderer, create_encoder, create_host, list_encoders, registry
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoints.writing import save_calibration
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.hosts import saving
from pairwise_plugins.support.options import option_names
from pairwise_plugins.testing import tiny_backbone

STORY = ["second home again", "first rain fell"]


@pytest.fixture
def model(trained_model, tmp_path):
    return shutil.copytree(trained_model, tmp_path / "model")


def edit_config(model, change):
    config = json.loads((model / "config.json").read_text())
    change(config)
    (model / "config.json").write_text(json.dumps(config))


def test_a_checkpoint_is_json_safetensors_and_a_card(trained_model, tmp_path):
    Orderer.from_pretrained(trained_model).save_pretrained(tmp_path)
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".json", ".safetensors", ".md"}
    assert "pairwise_plugins." not in (tmp_path / "config.json").read_text()
    assert "| 200 | 1 |" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(format_version=5), "format version 5.*upgrade"),
        (lambda config: config.update(format_version="1"), "damaged"),
        (lambda config: config.pop("format_version"), "not a pairwise-plugins model"),
        (lambda config: config.update(colour=1), "unknown key 'colour'"),
        (lambda config: config.pop("host"), "config.json needs the key 'host'"),
        (lambda config: config["host"].update(colour=1), "config.json: host has the unknown key 'colour'"),
        (lambda config: config.update(light="no"), "config.json: light must be true or false, not 'no'"),
        (lambda config: config["backbones"][0].update(source=3), r"backbones\[0\]\.source must be text"),
        (lambda config: config.update(history=[[]]), r"history\[0\] must be a table"),
        (lambda config: config["encoder"]["options"].update(colour=1), "config.json.*no option 'colour'"),
        (lambda config: config["encoder"].update(name="gone"), "unknown encoder 'gone'"),
        (lambda config: config["encoder"]["options"].update(rank=3), r"left\.weight has shape"),
    ],
)
def test_a_strange_config_is_refused_by_name(model, change, message):
    edit_config(model, change)
    with pytest.raises(CheckpointError, match=message):
        Orderer.from_pretrained(model)


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "backbones/0/config.json", "backbones/0/tokenizer.json"]
)
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])])
def test_a_damaged_file_is_refused(model, name, damage):
    damage(model / name)
    with pytest.raises(CheckpointError, match=str(model)):
        Orderer.from_pretrained(model)


@pytest.mark.parametrize("name", ["v1/run", "v1/berson", "lapata-v1/katz"])
def test_weights_with_their_second_half_zeroed_are_refused(root, tmp_path, monkeypatch, name):
    monkeypatch.chdir(root / "tests" / "saved" / "v1")  # where the light model finds its backbone
    Orderer.from_pretrained(Path("..", name)).save_pretrained(tmp_path / "new")
    calibration = Calibration((2, 3), (1.0, 2.0))
    save_calibration(tmp_path / "new", calibration, tmp_path / "copy")
    save_calibration(tmp_path / "new", calibration)
    for folder in (tmp_path / "new", tmp_path / "copy"):
        weights = (folder / "model.safetensors").read_bytes()
        config = json.loads((folder / "config.json").read_text())
        assert (config["format_version"], config["weights_sha256"]) == (
            4,
            hashlib.sha256(weights).hexdigest(),
        )
        assert Orderer.from_pretrained(folder).calibration == calibration
        (folder / "model.safetensors").write_bytes(weights[: len(weights) // 2].ljust(len(weights), b"\0"))
        with pytest.raises(CheckpointError, match=r"model\.safetensors is damaged: its checksum"):
            Orderer.from_pretrained(folder)


def test_a_missing_weight_is_named(model, drop_checksum):
    drop_checksum(model)
    weights = {name: tensor.clone() for name, tensor in load_file(model / "model.safetensors").items()}
    del weights["encoder.left.bias"]
    save_file(weights, model / "model.safetensors")
    with pytest.raises(CheckpointError, match=r"lacks weight encoder\.left\.bias"):
        Orderer.from_pretrained(model)


def test_saving_overwrites_only_when_asked_and_only_whole(model, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in model.rglob("*") if path.is_file()}

    def disk_full(host, path, light):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    orderer, before = Orderer.from_pretrained(model), contents()
    with pytest.raises(CheckpointError, match="overwrite=True"):
        orderer.save_pretrained(model)
    with monkeypatch.context() as patch:
        patch.setattr(saving, "save_weights", disk_full)
        with pytest.raises(OSError, match="No space"):
            orderer.save_pretrained(model, overwrite=True)
    assert contents() == before
    orderer.save_pretrained(model, overwrite=True)
    assert Orderer.from_pretrained(model).order(STORY).indices == [1, 0]


def test_a_hub_id_is_found_in_the_hubs_cache(trained_model, tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--someone--stories", "a" * 40
    shutil.copytree(trained_model, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    for name in ("someone/stories", f"someone/stories@{commit}"):
        assert Orderer.from_pretrained(name, local_files_only=True).order(STORY).indices == [1, 0]
    for name in ("someone/absent", "./absent", "absent"):
        with pytest.raises(CheckpointError, match=f"no model at {name}"):
            Orderer.from_pretrained(name, local_files_only=True)


def test_a_folder_called_default_is_not_passed_over(model, monkeypatch):
    monkeypatch.chdir(model.rename(model.with_name("default")).parent)
    for name in ("default", "./default"):
        assert Orderer.from_pretrained(name).host.encoder.hidden_size == 16


def test_different_backbones_of_one_name_are_not_saved_as_one(tmp_path):
    members = [
        create_encoder("bert", backbone=tiny_backbone(tmp_path / "b", words=[word])) for word in ("aa", "bb")
    ]
    with pytest.raises(CheckpointError, match="two different backbones"):
        create_host("pairwise", encoder=create_encoder("ensemble", members=members)).save(tmp_path / "out")


@pytest.mark.parametrize("name", list_encoders())
def test_every_option_of_a_built_in_encoder_is_saved(name, tiny_bert):
    spec = create_encoder(name, backbone=tiny_bert).saved_spec()
    for part in spec["options"].get("members", [spec["options"].get("local", spec)]):
        assert {*part["options"], "outputs"} == option_names(registry.encoders.factory(part["name"]))
