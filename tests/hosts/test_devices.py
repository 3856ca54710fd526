"""GPUs that fail, and one that threads cannot share. The CPU stands in for each."""

import threading

import pytest
import torch
from torch.overrides import TorchFunctionMode

from pairwise_plugins import OptionError, Orderer, create_encoder, create_host
from pairwise_plugins.backbones import devices

TEXT = ["third home", "first birds", "second sang"]


@pytest.fixture
def card_without_kernels(monkeypatch):
    class Unusable:
        def __matmul__(self, other):
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    ones = torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        torch,
        "ones",
        lambda *size, **more: Unusable() if more.get("device") == "cuda" else ones(*size, **more),
    )


def test_a_card_without_kernels_is_found_at_load(trained_model, card_without_kernels, caplog):
    assert Orderer.from_pretrained(trained_model).order(TEXT).indices == [1, 2, 0]
    assert "using the CPU, since cuda does not work: CUDA error: no kernel image" in caplog.text
    with pytest.raises(OptionError, match=r"'cuda' is not available.*no kernel image"):
        Orderer.from_pretrained(trained_model, device="cuda")


def test_only_mps_has_a_lock_and_all_models_share_it():
    lock = devices.device_lock(torch.device("mps"))
    assert isinstance(lock, type(threading.RLock())) and devices.device_lock(torch.device("mps:0")) is lock
    assert not isinstance(devices.device_lock(torch.device("cuda")), type(lock))


@pytest.mark.parametrize("name", ["crf", "berson", "pointer"])
def test_every_operation_holds_the_lock(name, tiny_bert, monkeypatch):
    outputs = ["pairs", "sentences"] if name == "berson" else ["sentences"]
    orderer = Orderer(create_host(name, encoder=create_encoder("joint", backbone=tiny_bert, outputs=outputs)))
    lock, locked, unlocked = threading.RLock(), set(), set()
    monkeypatch.setitem(devices._LOCKS, "cpu", lock)

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            (locked if lock._is_owned() else unlocked).add(function.__name__)
            return function(*args, **(kwargs or {}))

    with Watch():
        orderer.order(TEXT)
        orderer.order(TEXT, first=2, top_k=2)
        orderer.insert(TEXT, "fourth today")
        orderer.score(TEXT)
    # Reading a tensor's device, or naming one, runs nothing on it.
    assert "linear" in locked and unlocked <= {"__get__", "device"}
