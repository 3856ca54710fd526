"""Which backend answers."""

import copy
import json
import pickle  # noqa: TID251 (as multiprocessing does to an orderer)
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from pairwise_plugins import OptionError, Orderer, create_encoder
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoints.catalog import PretrainedModel
from pairwise_plugins.checkpoints.writing import copy_entries, save_calibration
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.onnx_backend import idle_gpu
from pairwise_plugins.onnx_backend.convert import form as onnx_form
from pairwise_plugins.onnx_backend.export import export_onnx
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.training import TrainingConfig, train

TEXT = ["third home", "first birds", "second sang"]


@pytest.fixture(scope="module")
def exported(trained_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    export_onnx(trained_model, folder)
    save_calibration(folder, Calibration((2, 5), (1.5, 1.5)))
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRWISE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def in_onnx(orderer):
    return isinstance(orderer.scorer, OnnxModel)


def probability(orderer):
    return orderer.order(TEXT, confidence=True).probability


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"device": torch.device("cpu")}, True),
        ({"dtype": "float32"}, False),
        ({"backend": "torch"}, False),
    ],
)
def test_the_choice(exported, trained_model, options, expected):
    assert in_onnx(Orderer.from_pretrained(exported, **options)) == expected
    assert not in_onnx(Orderer.from_pretrained(trained_model, **options))


@pytest.mark.parametrize(
    "options",
    [{"backend": "jax"}, {"backend": "onnx", "device": "cuda"}, {"backend": "onnx", "dtype": "float16"}],
)
def test_impossible_options(exported, options):
    with pytest.raises(OptionError, match="backend"):
        Orderer.from_pretrained(exported, **options)


@pytest.mark.parametrize("backend", ["auto", "onnx"])
def test_reading_the_host_changes_nothing(exported, backend, tmp_path):
    orderer = Orderer.from_pretrained(exported, backend=backend)
    before = orderer.scorer, orderer.signature_name, orderer.calibration, probability(orderer)
    assert isinstance(orderer.host, NeuralHost) and orderer.host is orderer.host
    assert (orderer.scorer, orderer.signature_name, orderer.calibration, probability(orderer)) == before
    orderer.save_pretrained(tmp_path / "saved")
    assert probability(Orderer.from_pretrained(tmp_path / "saved")) == probability(orderer)


def test_its_own_host_answers_once_assigned_and_keeps_the_calibration(exported):
    orderer = Orderer.from_pretrained(exported)
    quantized = probability(orderer)
    orderer.host = orderer.host
    exact = probability(Orderer.from_pretrained(exported, backend="torch", device="cpu"))
    assert probability(orderer) == exact != quantized
    assert orderer.calibration is not None and orderer.signature_name is not None


def test_a_replaced_encoder_answers(exported, tiny_bert):
    orderer = Orderer.from_pretrained(exported)
    orderer.host.replace_encoder(create_encoder("joint", backbone=tiny_bert))
    assert probability(orderer) == probability(Orderer(orderer.host))
    assert orderer.calibration is None and orderer.signature_name is None


def test_edited_weights_are_saved_without_the_old_graph(exported, tmp_path):
    orderer = Orderer.from_pretrained(exported)
    orderer.host.encoder.left.bias.data += 1
    orderer.save_pretrained(tmp_path / "saved")
    saved = Orderer.from_pretrained(tmp_path / "saved", device="cpu")
    assert not in_onnx(saved) and torch.equal(saved.host.encoder.left.bias, orderer.host.encoder.left.bias)


@pytest.mark.parametrize("backend", ["auto", "onnx"])
def test_a_replaced_host_answers(exported, trained_model, backend):
    orderer = Orderer.from_pretrained(exported, backend=backend)
    orderer.host = Orderer.from_pretrained(trained_model).host
    assert not in_onnx(orderer) and orderer.calibration is None


def test_a_subclass_gets_the_same_backend(exported):
    class Mine(Orderer):
        def __init__(self, host, **options):
            super().__init__(host, **options)

    assert probability(Mine.from_pretrained(exported)) == probability(Orderer.from_pretrained(exported))


def test_copies_give_the_same_answers(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(exported.parent)
    orderer = Orderer.from_pretrained(exported.name)
    monkeypatch.chdir(tmp_path)
    orderer.save_pretrained("saved")
    copies = Orderer.from_pretrained("saved"), copy.deepcopy(orderer), pickle.loads(pickle.dumps(orderer))
    assert all(map(in_onnx, (orderer, *copies)))
    assert set(map(probability, copies)) == {probability(orderer)}


def test_an_export_of_other_weights_is_not_used(exported, tmp_path, caplog):
    folder = shutil.copytree(exported, tmp_path / "model")
    host = Orderer.from_pretrained(folder).host
    host.encoder.left.bias.data += 1
    host.save(folder)
    assert not in_onnx(Orderer.from_pretrained(folder)) and "exported from other weights" in caplog.text


def test_overwriting_keeps_the_graph_only_with_its_weights(exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "model")
    orderer = Orderer.from_pretrained(exported, backend="torch")
    orderer.save_pretrained(folder, overwrite=True)
    assert in_onnx(Orderer.from_pretrained(folder))
    orderer.host.encoder.left.bias.data += 1
    orderer.save_pretrained(folder, overwrite=True)
    assert not (folder / "onnx-form").exists()


def test_a_light_model_that_was_saved_over_itself_can_be_saved_again(tiny_bert, make_corpus, tmp_path):
    folder, options = tmp_path / "light", {"lora_rank": 2, "light": True, "max_steps": 1, "cpu": True}
    train(TrainingConfig(train=make_corpus(8), output=folder, backbone=tiny_bert, **options))
    export_onnx(folder, folder)
    orderer = Orderer.from_pretrained(folder)
    orderer.save_pretrained(folder, overwrite=True)
    orderer.save_pretrained(tmp_path / "copy")
    assert probability(Orderer.from_pretrained(tmp_path / "copy")) == probability(orderer)


def test_edits_can_be_saved_over_the_model_twice(exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "model")
    orderer = Orderer.from_pretrained(folder)
    for _ in range(2):
        orderer.host.encoder.left.bias.data += 1
        orderer.save_pretrained(folder, overwrite=True)
    saved = Orderer.from_pretrained(folder, device="cpu")
    assert not in_onnx(saved) and torch.equal(saved.host.encoder.left.bias, orderer.host.encoder.left.bias)


def test_weights_that_replaced_the_loaded_ones_are_not_taken_for_them(exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "model")
    orderer, other = Orderer.from_pretrained(folder), Orderer.from_pretrained(folder).host
    other.encoder.left.bias.data += 1
    other.save(folder)
    for use in (lambda: orderer.host, lambda: orderer.save_pretrained(tmp_path / "saved")):
        with pytest.raises(CheckpointError, match="since this model was loaded"):
            use()


def test_a_model_is_saved_after_the_cache_has_been_deleted(trained_model, cache, tmp_path, caplog):
    orderer = Orderer.from_pretrained(trained_model, backend="onnx")
    shutil.rmtree(cache)
    orderer.save_pretrained(tmp_path / "saved")
    saved, exact = (Orderer.from_pretrained(one, device="cpu") for one in (tmp_path / "saved", trained_model))
    assert probability(saved) == probability(exact) and "the ONNX form is not saved" in caplog.text


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "settings.json"])
def test_a_damaged_file_is_named(exported, tmp_path, name):
    path = shutil.copytree(exported, tmp_path / "model") / "onnx-form" / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(CheckpointError, match=f"{name} is damaged"):
        Orderer.from_pretrained(tmp_path / "model")


def test_a_later_format_is_refused(exported, tmp_path):
    path = shutil.copytree(exported, tmp_path / "model") / "onnx-form" / "settings.json"
    path.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(CheckpointError, match="upgrade"):
        Orderer.from_pretrained(tmp_path / "model")


def test_one_of_two_loads_at_once_converts(trained_model, exported, cache, monkeypatch):
    write, calls = onnx_form.write_onnx_form, []
    monkeypatch.setattr(
        onnx_form, "write_onnx_form", lambda *given, **_: calls.append(time.sleep(0.2)) or write(*given)
    )
    with ThreadPoolExecutor(2) as pool:
        loaded = list(pool.map(lambda _: Orderer.from_pretrained(trained_model, backend="onnx"), "ab"))
    expected = Orderer.from_pretrained(exported).pair_probabilities(TEXT)
    assert len(calls) == 1 and all((one.pair_probabilities(TEXT) == expected).all() for one in loaded)
    assert len(list(cache.glob("onnx-v3/*/model.onnx"))) == 1


def test_a_cache_that_cannot_be_written(trained_model, cache, caplog, monkeypatch):
    cache.write_text("a file")
    with pytest.raises(CheckpointError, match="set PAIRWISE_CACHE"):
        Orderer.from_pretrained(trained_model, backend="onnx")
    monkeypatch.setattr(PretrainedModel, "folder", Path(trained_model))  # a named model that ships no graph
    assert isinstance(Orderer.from_pretrained().scorer, NeuralHost) and "using torch" in caplog.text


@pytest.mark.parametrize(
    ("options", "gpu", "notices"),
    [
        ({}, "cuda", 1),
        ({}, "mps", 1),
        ({}, None, 0),
        ({"device": "cpu"}, "cuda", 0),
        ({"backend": "onnx"}, "cuda", 0),
    ],
)
def test_a_large_input_stays_on_the_cpu(exported, monkeypatch, caplog, options, gpu, notices):
    monkeypatch.setattr(idle_gpu, "likely_gpu", lambda: gpu)
    monkeypatch.setattr(idle_gpu, "LARGE_INPUT_CHARACTERS", 100)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu == "cuda")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: gpu == "mps")
    orderer = Orderer.from_pretrained(exported, **options)
    first = probability(orderer)
    assert caplog.text == ""
    later = orderer.order_many([TEXT] * 12, confidence=True, batch_size=2)
    assert {result.probability for result in later} == {first}
    assert caplog.text.count(f"the device {gpu!r} may be faster") == len(caplog.records) == notices


@pytest.mark.parametrize(
    ("system", "machine", "driver", "visible", "expected"),
    [
        ("Darwin", "arm64", None, "0", "mps"),
        ("Linux", "x86_64", "/usr/bin/nvidia-smi", "0", "cuda"),
        ("Linux", "x86_64", "/usr/bin/nvidia-smi", "", None),
        ("Linux", "aarch64", None, "0", None),
    ],
)
def test_guessing_the_gpu_without_torch(monkeypatch, system, machine, driver, visible, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(idle_gpu, "platform", SimpleNamespace(system=lambda: system, machine=lambda: machine))
    monkeypatch.setattr(idle_gpu, "shutil", SimpleNamespace(which=lambda _: driver))
    monkeypatch.setattr(idle_gpu, "Path", lambda _: SimpleNamespace(exists=lambda: False))
    assert idle_gpu.likely_gpu() == expected


def test_a_copy_of_a_read_only_model_can_be_written(exported, tmp_path):
    source = shutil.copytree(exported, tmp_path / "installed")
    (source / "onnx-form").chmod(0o555)
    copy_entries(source, tmp_path / "copy")
    (source / "onnx-form").chmod(0o755)
    assert (tmp_path / "copy" / "onnx-form").stat().st_mode & 0o200
    assert in_onnx(Orderer.from_pretrained(tmp_path / "copy"))


def test_the_saved_example_of_format_1():
    orderer = Orderer.from_pretrained(Path(__file__).parents[1] / "saved" / "onnx-v1")
    assert in_onnx(orderer)
    quantized = orderer.pair_probabilities(TEXT)
    exact = Orderer(orderer.host).pair_probabilities(TEXT)
    assert abs(quantized - exact).max() < 0.1 * abs(exact - 0.5).max()
