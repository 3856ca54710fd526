"""BERSON in the training loop, with every encoder."""

import json
import runpy

import pytest
import torch

from pairwise_plugins import Orderer, list_encoders
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.training import TrainingConfig, train


@pytest.fixture(scope="module")
def learnt(tmp_path_factory, tiny_albert, make_corpus):
    folder = tmp_path_factory.mktemp("learnt")
    options = {"encoder": "albert", "backbone": tiny_albert, "learning_rate": 5e-3, "max_steps": 45}
    train(TrainingConfig(train=make_corpus(200), output=folder, host="berson", cpu=True, **options))
    return folder


@pytest.mark.parametrize("decoder", ["auto", "beam-2"])
def test_both_the_pointer_and_the_pair_head_learn(learnt, make_corpus, decoder):
    orderer = Orderer.from_pretrained(learnt, decoder=decoder, device="cpu")
    assert evaluate(orderer, make_corpus(40, seed=1))["tau"] > 0.8


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_orders_as_well(learnt, make_corpus, dtype):
    orderer = Orderer.from_pretrained(learnt, device="cpu", dtype=dtype)
    assert orderer.host.pointer.score.weight.dtype == getattr(torch, dtype)
    assert evaluate(orderer, make_corpus(40, seed=1))["tau"] > 0.8


@pytest.mark.parametrize("encoder", [*list_encoders(), "layer-mix"])
def test_every_encoder_trains_and_serves(
    encoder, scratch_registry, root, tiny_bert, tiny_albert, make_corpus, tmp_path
):
    runpy.run_path(str(root / "examples" / "plugin" / "layer_mix.py"))
    backbone = [tiny_bert, tiny_albert] if encoder.startswith(("ensemble", "single")) else tiny_albert
    corpus = make_corpus(4)
    options = {"encoder": encoder, "backbone": backbone, "max_steps": 2, "cpu": True}
    result = train(TrainingConfig(train=corpus, validation=corpus, output=tmp_path, host="berson", **options))
    orderer = Orderer.from_pretrained(tmp_path, device="cpu", local_files_only=True)
    assert evaluate(orderer, corpus)["tau"] == result.validation["tau"]
    assert orderer.order(corpus[0]).sentences == orderer.order(corpus[0][::-1]).sentences

    spec = orderer.host.encoder.saved_spec()
    for member in spec["options"].get("members", [spec["options"].get("local", spec)]):
        options = member["options"]
        assert options["max_sentence_length"] == 35
        if encoder not in ("joint", "cls", "lstm"):
            assert (options["pair_vector"], options["pair_pooling"]) == ("cls", "linear")


def test_two_processes_match_one(launch, cli, tiny_bert, tiny_albert, make_corpus, write_corpus, tmp_path):
    corpus = write_corpus(tmp_path / "corpus.jsonl", make_corpus(11))
    options = ["--train", corpus, "--validation", corpus, "--host", "berson", "--encoder", "ensemble"]
    options += ["--backbone", tiny_bert, tiny_albert, "--batch-size", 5, "--epochs", 2, "--dropout", 0]
    options += ["--learning-rate", 2e-3, "--log-every", 1, "--validate-every", 6, "--cpu"]
    assert cli("train", *options, "--output", tmp_path / "one")[0] == 0
    finished = launch(*options, "--output", tmp_path / "two")
    assert finished.returncode == 0, finished.stderr
    assert "in 2 process(es)" in finished.stderr
    assert finished.stdout.count("holds the model of step") == 1

    def outcome(name):
        events = map(json.loads, (tmp_path / name / "metrics.jsonl").read_text().splitlines())
        losses = [event["loss"] for event in events if event["event"] == "train"]
        orderer = Orderer.from_pretrained(tmp_path / name, device="cpu")
        return losses, orderer.pair_probabilities(make_corpus(1)[0]), orderer.host.pointer.state_dict()

    assert len(outcome("two")[0]) == 6
    torch.testing.assert_close(outcome("two"), outcome("one"), atol=1e-4, rtol=0)
