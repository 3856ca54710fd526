"""A model's first use, with the real hub client and a stand-in hub."""

import json
import shutil
from pathlib import Path

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.checkpoints.catalog import PretrainedModel, pretrained_model
from pairwise_plugins.onnx_backend.first_use import DownloadError, FirstUse, download_backbone, first_use

LARGE = pretrained_model("large")


def test_what_each_model_needs_on_a_new_machine(hub, cli):
    default = pretrained_model("default")
    assert first_use(default) == FirstUse()
    assert first_use(default, backend="torch") == first_use(default, device="cuda") == FirstUse(50, False)
    assert first_use(LARGE) == FirstUse(1630, True)
    assert cli("list", "models")[1].count("first use: downloads") == 2


def test_a_download_reports_its_bytes_and_happens_once(hub):
    hub.files["model.safetensors"] = bytes(3 * 10**6)
    hub.go.set()
    with pytest.raises(DownloadError, match="`local_files_only` forbids"):
        download_backbone(LARGE, print, local_files_only=True)
    seen = []
    for _ in range(2):
        download_backbone(LARGE, seen.append)
    assert [one.megabytes for one in seen] == [0, 1, 2, 3]
    assert first_use(LARGE) == FirstUse(0, True)


def test_a_download_that_breaks_off_is_an_error_and_does_not_count(hub):
    def break_off(progress):
        if progress.megabytes:
            hub.refusal = 403
            hub.go.set()

    hub.files["model.safetensors"] = bytes(4 * 10**6)
    with pytest.raises(DownloadError, match="download failed"):
        download_backbone(LARGE, break_off)
    assert first_use(LARGE) == FirstUse(1630, True)


def test_a_tiny_model_is_downloaded_converted_and_then_ready(
    hub, tiny_bert, make_corpus, tmp_path, monkeypatch
):
    from pairwise_plugins.server.loading import Loader
    from pairwise_plugins.training import TrainingConfig, train

    backbone, folder = shutil.copytree(tiny_bert, tmp_path / "backbone"), tmp_path / "large"
    options = {"backbone": str(backbone), "lora_rank": 2, "light": True, "max_steps": 1, "cpu": True}
    train(TrainingConfig(train=make_corpus(8), output=folder, **options))
    config = json.loads((folder / "config.json").read_text())
    config["backbones"][0]["source"] = f"owner/tiny@{hub.commit}"
    (folder / "config.json").write_text(json.dumps(config))
    hub.files = {path.name: path.read_bytes() for path in Path(backbone).iterdir()}
    hub.go.set()
    shutil.rmtree(backbone)
    monkeypatch.setattr(PretrainedModel, "folder", folder)

    steps, loader = [], Loader({})
    first = loader.load(LARGE, lambda progress: steps.append(progress.step))
    assert list(dict.fromkeys(steps)) == ["downloading", "converting"]
    # The converted form is enough, so a machine that has dropped the backbone needs no download.
    shutil.rmtree(tmp_path / "hub")
    hub.refusal = 403
    assert loader.first_use(LARGE) == FirstUse()
    sentences = ["second rain", "first birds", "third home"]
    assert Orderer.from_pretrained("large").order(sentences) == first.order(sentences)
