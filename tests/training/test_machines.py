"""What depends on the hardware: memory at full size, and GPUs."""

import json
import subprocess
import sys

import pytest
import torch

from pairwise_plugins import Orderer
from pairwise_plugins.hosts.devices import choose_device

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
STORY = ["third birds sang", "first rain fell", "second home again"]


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_picked(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device(None).type == chosen


@pytest.mark.gpu
@pytest.mark.skipif(GPU is None, reason="there is no CUDA or MPS device")
@pytest.mark.parametrize("name", ["joint", "ensemble-global", "single-global"])
@pytest.mark.parametrize("precision", ["no", "bf16", "fp16"] if GPU == "cuda" else ["no"])
def test_training_and_ordering_on_a_gpu(run, make_corpus, caplog, name, precision):
    caplog.set_level("INFO", "pairwise_plugins")
    options = {
        "encoder": name,
        "train": make_corpus(240),
        "learning_rate": 1e-2,
        "mixed_precision": precision,
    }
    run(**options, cpu=False, max_steps=30, schedule="constant")
    done = run(**options, cpu=False, max_steps=60, schedule="constant", resume=True)
    assert f"training on {GPU}" in caplog.text
    on_gpu, on_cpu = Orderer.from_pretrained(done.folder), Orderer.from_pretrained(done.folder, device="cpu")
    assert next(on_gpu.host.parameters()).device.type == GPU
    assert on_gpu.order(STORY).indices == [1, 2, 0]
    assert on_gpu.pair_probabilities(STORY) == pytest.approx(on_cpu.pair_probabilities(STORY), abs=1e-3)


@pytest.mark.hub
@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_base_size_global_step_on_17_sentences_stays_under_6_gb(shared, write_corpus, tmp_path):
    from pairwise_plugins.data import read_paragraphs

    abstracts = read_paragraphs(shared / "corpora" / "acl" / "train.jsonl.gz")
    corpus = write_corpus(tmp_path / "one.jsonl", [next(p.sentences for p in abstracts if len(p) == 17)])
    # The second step is the larger: by then Adam's moments exist.
    arguments = ["train", "--train", corpus, "--output", str(tmp_path / "out"), "--encoder", "bert-global"]
    program = f"""
from pairwise_plugins.cli import main
assert main({json.dumps([*arguments, "--max-steps", "2", "--cpu"])}) == 0
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    peak = int(result.stdout.split()[-1]) * 1024
    print(f"peak resident memory: {peak / 1e9:.2f} GB")
    assert peak < 6e9
