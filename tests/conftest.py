import gc
import json
import os
import random
import runpy
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

# Several test processes share few cores; tiny models gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("PAIRWISE_MODEL", None)

ROOT = Path(__file__).parent.parent
MARKERS = ["first", "second", "third", "fourth", "fifth", "sixth"]
FILLERS = ["rain", "fell", "birds", "sang", "we", "left", "home", "today", "quietly", "again"]


def pytest_collection_finish():
    # Otherwise every full garbage collection walks all that torch and transformers have defined.
    gc.freeze()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("PAIRWISE_SHARED")
    if not folder:
        pytest.skip("PAIRWISE_SHARED does not name the folder of corpora and conformance files")
    assert Path(folder).is_dir(), f"PAIRWISE_SHARED names {folder}, which is not a folder"
    return Path(folder)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from pairwise_plugins.testing import tiny_backbone

    return tiny_backbone(tmp_path_factory.mktemp("bert"), "bert", words=MARKERS + FILLERS)


@pytest.fixture(scope="session")
def tiny_albert(tmp_path_factory):
    """Differs from `tiny_bert` in width and vocabulary, as an ensemble's members may."""
    from pairwise_plugins.testing import tiny_backbone

    return tiny_backbone(tmp_path_factory.mktemp("albert"), "albert", words=MARKERS, hidden_size=24, seed=1)


@pytest.fixture(scope="session")
def other_backbone(tmp_path_factory, tiny_bert):
    """Makes a backbone of any architecture, with `tiny_bert`'s tokenizer."""
    import torch
    import transformers

    def make(architecture, **sizes):
        folder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp(architecture) / "backbone")
        sizes["vocab_size"] = json.loads((folder / "config.json").read_text())["vocab_size"]
        config = transformers.AutoConfig.for_model(architecture, **sizes)
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_roberta(other_backbone):
    """An XLM-RoBERTa. Like the real one, it has no segments and its positions start at 2."""
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    return other_backbone("xlm-roberta", pad_token_id=1, type_vocab_size=1, initializer_range=0.2, **sizes)


@pytest.fixture(scope="session")
def make_corpus():
    """Paragraphs that a tiny model can learn to order: the k-th sentence starts with the k-th ordinal."""

    def make(count, seed=0):
        rng = random.Random(seed)
        return [
            [
                " ".join([word, *rng.choices(FILLERS, k=rng.randint(1, 3))])
                for word in MARKERS[: rng.randint(2, 5)]
            ]
            for _ in range(count)
        ]

    return make


@pytest.fixture(scope="session")
def write_corpus():
    def write(path, paragraphs):
        lines = [
            json.dumps({"id": f"p{n}", "sentences": sentences}) for n, sentences in enumerate(paragraphs)
        ]
        Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return str(path)

    return write


@pytest.fixture(scope="session")
def trained_model(tmp_path_factory, tiny_bert, make_corpus):
    """The folder of a tiny `joint` model that has learnt `make_corpus`."""
    from pairwise_plugins.training import TrainingConfig, train

    folder = tmp_path_factory.mktemp("trained")
    options = {"backbone": tiny_bert, "learning_rate": 5e-3, "max_steps": 80, "cpu": True}
    train(TrainingConfig(train=make_corpus(200), output=folder, **options))
    return str(folder)


@pytest.fixture(scope="session")
def drop_checksum():
    """Lets a test reach the checks of the weights' content, which checkpoints without a checksum rely on."""

    def drop(model):
        config = json.loads((model / "config.json").read_text())
        del config["weights_sha256"]
        (model / "config.json").write_text(json.dumps(config))

    return drop


@pytest.fixture
def cli(capsys):
    """Runs `pairwise ...` in this process, giving (exit code, standard output, standard error)."""
    from pairwise_plugins.cli import main

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def launch():
    """Runs a script under `accelerate launch` as two real gloo processes on the loopback interface."""

    def run(*arguments, script=ROOT / "scripts" / "train.py", connected=True):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
        environment |= {"ACCELERATE_USE_CPU": "true"} if connected else {"CUDA_VISIBLE_DEVICES": ""}
        command = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
        command += ["--main_process_ip", "127.0.0.1", "--main_process_port", port, script, *arguments]
        return subprocess.run(
            list(map(str, command)), env=environment, capture_output=True, text=True, timeout=400
        )

    return run


@pytest.fixture
def scratch_registry(monkeypatch):
    """Names that a test registers are forgotten afterwards."""
    from pairwise_plugins import registry

    for table in (registry.encoders, registry.decoders, registry.hosts):
        monkeypatch.setattr(table, "_registered", dict(table._registered))
        monkeypatch.setattr(table, "_announced", None)


@pytest.fixture(scope="session")
def make_bart(tmp_path_factory):
    """Makes a tiny BART of that class, with a byte-level tokenizer that knows the words of `make_corpus`."""
    import torch
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    def make(kind="BartModel", **settings):
        folder, trained = tmp_path_factory.mktemp("bart"), ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        words = [f" {word}" for word in MARKERS + FILLERS]
        trained.train_from_iterator(words, min_frequency=1, special_tokens=special, show_progress=False)
        pieces = json.loads(trained.to_str())["model"]
        merges = list(map(tuple, pieces["merges"]))
        transformers.RobertaTokenizer(vocab=pieces["vocab"], merges=merges).save_pretrained(folder)
        sizes = {"d_model": 16, "vocab_size": len(pieces["vocab"]), "max_position_embeddings": 64}
        for side, layers in (("encoder", 2), ("decoder", 1)):
            sizes |= {f"{side}_layers": layers, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 32}
        torch.manual_seed(0)
        model = getattr(transformers, kind)(transformers.BartConfig(**sizes, init_std=0.2, **settings))
        with torch.no_grad():
            for weight in model.parameters():  # so that no two biases or norms are alike
                weight += 0.05 * torch.randn_like(weight)
        model.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_bart(make_bart):
    return make_bart()


@pytest.fixture(scope="session")
def random_text():
    """`RandomText`, which takes a `random.Random`."""
    return runpy.run_path(ROOT / "tests" / "random_text.py")["RandomText"]
