"""What depends on the hardware: memory at full size, and GPUs."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from pairwise_plugins import Orderer, create_encoder
from pairwise_plugins.backbones import padding_free
from pairwise_plugins.backbones.devices import choose_device, fast_dtype, speed_up_inference
from pairwise_plugins.backbones.lora import add_lora
from pairwise_plugins.encoders import Backbone

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
STORY = ["third birds sang", "first rain fell", "second home again"]


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_picked(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr("pairwise_plugins.backbones.devices._working_device", torch.device)
    assert choose_device(None).type == chosen


@pytest.mark.parametrize(
    ("device", "major", "dtype"), [("cuda", 9, torch.bfloat16), ("cuda", 7, None), ("cpu", 9, None)]
)
def test_inference_is_lowered_only_where_bfloat16_is_native(monkeypatch, tiny_bert, device, major, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (major, 0))
    encoder = create_encoder("ensemble", backbone=tiny_bert)
    speed_up_inference(encoder, torch.device(device))
    assert [member.backbone.inference_dtype for member in encoder.members] == [dtype, dtype]


def test_a_chunk_grows_with_the_card_and_shrinks_with_the_model(monkeypatch, tiny_bert):
    model = Backbone(tiny_bert)

    def tokens(gigabytes, width, layers, autocast):
        card = SimpleNamespace(total_memory=gigabytes * 2**30)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
        monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: autocast)
        model.hidden_size, model.model.config.num_hidden_layers = width, layers
        return model._chunk_tokens(torch.device("cuda"))

    base = tokens(80, 768, 12, True)
    assert 60_000 < base < 75_000
    assert tokens(8, 768, 12, True) == base // 10
    assert tokens(80, 768, 12, False) == tokens(80, 768, 24, True) == base // 2


@pytest.mark.gpu
@pytest.mark.skipif(GPU is None, reason="there is no CUDA or MPS device")
@pytest.mark.parametrize("name", ["bert", "bert-global", "joint"])
@pytest.mark.parametrize("architecture", ["bert", "albert"])
@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("mixed", [False, True] if GPU == "cuda" else [False])
def test_the_padding_free_path_is_the_stock_one_on_a_gpu(
    name, architecture, lora, mixed, make_corpus, tmp_path, monkeypatch
):
    from pairwise_plugins.testing import tiny_backbone

    monkeypatch.setattr(padding_free, "_GPU_SLACK", 64)  # several bands
    torch.manual_seed(0)
    # Heads of 16 units are wide enough for the fused attention kernels.
    encoder = create_encoder(name, backbone=tiny_backbone(tmp_path, architecture, hidden_size=32))
    if lora:
        add_lora(encoder.backbone, 2, 4)
        for key, weight in encoder.named_parameters():
            if "lora_B" in key:
                torch.nn.init.normal_(weight, std=0.05)
    encoder.to(GPU).eval()

    def results(fast, mixed):
        encoder.backbone.padding_free = fast
        encoder.zero_grad()
        with torch.autocast(GPU, torch.bfloat16, enabled=mixed):
            encoding = encoder(make_corpus(12))
        logits = encoding.logits[encoding.pair_mask].float()
        encoding.logits.float().masked_fill(~encoding.pair_mask, 0).triu().sum().backward()
        gradients = [
            weight.grad.flatten() for weight in encoder.backbone.parameters() if weight.requires_grad
        ]
        return logits, torch.cat(gradients)

    # In bfloat16 we may stray from float32 about as far as stock transformers does.
    for ours, stock, exact in zip(
        results(True, mixed), results(False, mixed), results(False, False), strict=True
    ):
        assert (ours - exact).norm() <= 3 * (stock - exact).norm() + (0.03 if mixed else 1e-4) * exact.norm()


@pytest.mark.gpu
@pytest.mark.skipif(GPU != "cuda", reason="there is no CUDA device")
def test_cuda_multiplies_in_bfloat16_unless_a_dtype_is_given(trained_model):
    default, exact = (Orderer.from_pretrained(trained_model, dtype=dtype) for dtype in (None, "float32"))
    assert default.host.encoder.backbone.inference_dtype == fast_dtype(torch.device("cuda"))
    assert exact.host.encoder.backbone.inference_dtype is None
    with torch.no_grad():
        logits = default.host.encoder([STORY]).logits
    assert not logits.equal(logits.bfloat16().float())  # the heads kept their precision
    assert default.pair_probabilities(STORY) == pytest.approx(exact.pair_probabilities(STORY), abs=0.02)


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
    exact = Orderer.from_pretrained(done.folder, dtype="float32")
    assert exact.pair_probabilities(STORY) == pytest.approx(on_cpu.pair_probabilities(STORY), abs=1e-3)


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


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_compiled_rounding_trains_as_the_plain_one_does(run):
    options = {"lora_rank": 2, "int8": True, "max_steps": 4, "dropout": 0}
    plain, compiled = (run(name, compile=name == "compiled", **options) for name in ("plain", "compiled"))
    assert compiled.column("train", "loss") == pytest.approx(plain.column("train", "loss"), abs=1e-3)
