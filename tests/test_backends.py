"""Which backend answers, and what stays as it was before there were two."""

import copy
import json
import pickle  # noqa: TID251 (as multiprocessing does to an orderer)
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from pairwise_plugins import OptionError, Orderer, backends
from pairwise_plugins.backends import OnnxBackend
from pairwise_plugins.checkpoints.calibration import Calibration
from pairwise_plugins.checkpoints.catalog import PretrainedModel
from pairwise_plugins.checkpoints.writing import copy_entries, save_calibration
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.export import onnx_form
from pairwise_plugins.export.onnx_export import export_onnx
from pairwise_plugins.hosts import NeuralHost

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
    return isinstance(orderer._scoring_host, OnnxBackend)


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


def test_a_host_that_was_asked_for_answers_and_keeps_its_calibration(exported):
    orderer = Orderer.from_pretrained(exported)
    name, quantized = orderer.signature_name, probability(orderer)
    assert isinstance(orderer.host, NeuralHost) and orderer.host is orderer.host
    assert (
        probability(orderer) == probability(Orderer.from_pretrained(exported, backend="torch")) != quantized
    )
    assert orderer.calibration is not None and orderer.signature_name == name


@pytest.mark.parametrize("backend", ["auto", "onnx"])
def test_a_replaced_host_answers(exported, trained_model, backend):
    orderer = Orderer.from_pretrained(exported, backend=backend)
    orderer.host = Orderer.from_pretrained(trained_model).host
    assert not in_onnx(orderer) and orderer.calibration is None


def test_a_named_backend_stays_when_the_host_is_only_read(exported):
    orderer = Orderer.from_pretrained(exported, backend="onnx")
    assert isinstance(orderer.host, NeuralHost) and in_onnx(orderer)


def test_a_subclass_is_given_the_real_host(exported):
    class Mine(Orderer):
        def __init__(self, host, **options):
            super().__init__(host.eval(), **options)

    assert [in_onnx(Mine.from_pretrained(exported, backend=name)) for name in ("auto", "onnx")] == [
        False,
        True,
    ]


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


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "settings.json"])
def test_a_damaged_file_is_named(exported, tmp_path, name):
    path = shutil.copytree(exported, tmp_path / "model") / "onnx-form" / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(CheckpointError, match=f"{name} is damaged"):
        Orderer.from_pretrained(tmp_path / "model")


def test_a_later_format_is_refused(exported, tmp_path):
    path = shutil.copytree(exported, tmp_path / "model") / "onnx-form" / "settings.json"
    path.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(CheckpointError, match="upgrade"):
        Orderer.from_pretrained(tmp_path / "model")


def test_one_of_two_loads_at_once_converts(trained_model, exported, cache, monkeypatch):
    write, calls = onnx_form.write_onnx_form, []
    monkeypatch.setattr(
        onnx_form, "write_onnx_form", lambda *given: calls.append(time.sleep(0.2)) or write(*given)
    )
    with ThreadPoolExecutor(2) as pool:
        loaded = list(pool.map(lambda _: Orderer.from_pretrained(trained_model, backend="onnx"), "ab"))
    expected = Orderer.from_pretrained(exported).pair_probabilities(TEXT)
    assert len(calls) == 1 and all((one.pair_probabilities(TEXT) == expected).all() for one in loaded)
    assert len(list(cache.glob("onnx-v2/*/model.onnx"))) == 1


def test_a_cache_that_cannot_be_written(trained_model, cache, caplog, monkeypatch):
    cache.write_text("a file")
    with pytest.raises(CheckpointError, match="set PAIRWISE_CACHE"):
        Orderer.from_pretrained(trained_model, backend="onnx")
    monkeypatch.setattr(PretrainedModel, "folder", Path(trained_model))  # a named model that ships no graph
    assert isinstance(Orderer.from_pretrained()._scoring_host, NeuralHost) and "using torch" in caplog.text


@pytest.mark.parametrize(
    ("options", "device", "moves"),
    [
        ({}, "cuda", True),
        ({}, "cpu", False),
        ({"device": "cpu"}, "cuda", False),
        ({"backend": "onnx"}, "cuda", False),
    ],
)
def test_only_a_large_input_goes_to_a_gpu(exported, monkeypatch, options, device, moves):
    monkeypatch.setattr(backends, "_has_gpu_driver", lambda: True)
    monkeypatch.setattr(backends, "_CHARACTERS_BEFORE_GPU", 100)
    # The host itself still loads on the CPU, through the name that it imported.
    monkeypatch.setattr("pairwise_plugins.backbones.devices.choose_device", lambda _: torch.device(device))
    orderer = Orderer.from_pretrained(exported, **options)
    for count, expected in ((1, False), (4, moves)):
        assert [result.indices for result in orderer.order_many([TEXT] * count)] == [[1, 2, 0]] * count
        assert isinstance(orderer._scoring_host.scorer, NeuralHost) == expected


def test_a_full_gpu_leaves_the_work_to_the_cpu(exported, monkeypatch, caplog):
    def load_host(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(backends, "_has_gpu_driver", lambda: True)
    monkeypatch.setattr(backends, "_CHARACTERS_BEFORE_GPU", 0)
    monkeypatch.setattr(backends, "load_host", load_host)
    monkeypatch.setattr("pairwise_plugins.backbones.devices.choose_device", lambda _: torch.device("cuda"))
    assert Orderer.from_pretrained(exported).order(TEXT).indices == [1, 2, 0]
    assert "the CPU goes on: CUDA out of memory" in caplog.text


def test_a_copy_of_a_read_only_model_can_be_written(exported, tmp_path):
    source = shutil.copytree(exported, tmp_path / "installed")
    (source / "onnx-form").chmod(0o555)
    copy_entries(source, tmp_path / "copy")
    (source / "onnx-form").chmod(0o755)
    assert (tmp_path / "copy" / "onnx-form").stat().st_mode & 0o200
    assert in_onnx(Orderer.from_pretrained(tmp_path / "copy"))


def test_the_saved_example_of_format_1():
    orderer = Orderer.from_pretrained(Path(__file__).parent / "saved" / "onnx-v1")
    assert in_onnx(orderer)
    quantized = orderer.pair_probabilities(TEXT)
    exact = Orderer(orderer.host).pair_probabilities(TEXT)
    assert abs(quantized - exact).max() < 0.1 * abs(exact - 0.5).max()
