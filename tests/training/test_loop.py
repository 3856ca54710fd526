import json
import math

import pytest
import torch
from accelerate.tracking import GeneralTracker

from pairwise_plugins import Orderer, list_encoders
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import plan_epoch, training_example
from pairwise_plugins.errors import CheckpointError, InputError, OptionError, TrainingError
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.hosts.pairwise import PairwiseHost
from pairwise_plugins.training import TrainingConfig, loop
from pairwise_plugins.training.model import build_host

STORY = ["third birds sang", "first rain fell", "second home again"]


@pytest.mark.parametrize("name", list_encoders())
def test_every_encoder_learns(run, make_corpus, name):
    held_out = make_corpus(20, seed=1)
    done = run(
        encoder=name, train=make_corpus(240), validation=held_out, epochs=1, learning_rate=1e-2, dropout=0
    )
    assert done.result.validation["tau"] > 0.8
    assert evaluate(Orderer.from_pretrained(done.folder), held_out)["tau"] == done.result.validation["tau"]


def test_the_loop_matches_a_plain_one_with_a_short_last_window(run, make_corpus, tiny_bert):
    """22 paragraphs in windows of 2 x 4: the last window is a batch of 4 and one of 2."""
    options = {"encoder": "bert", "dropout": 0, "epochs": 1, "max_grad_norm": 0.05, "accumulation_steps": 2}
    done = run(**options)
    corpus = [Paragraph(sentences) for sentences in make_corpus(22)]
    host = build_host(TrainingConfig(train="unused", output="unused", backbone=tiny_bert, **options))
    optimizer = torch.optim.Adam(host.parameters())
    draw = {"max_sentences": 20, "seed": 0, "epoch": 0}
    order = [index for batch in plan_epoch(corpus, batch_size=4, bucket=False, **draw) for index in batch]
    for step in range(3):
        losses = []
        for index in order[8 * step : 8 * step + 8]:
            example = training_example(corpus[index], index=index, **draw)
            p, places = (
                host.encoder([example.sentences]).logits[0].sigmoid(),
                list(enumerate(example.positions)),
            )
            terms = [p[i, j] if a < b else 1 - p[i, j] for i, a in places for j, b in places if i != j]
            losses.append(-torch.stack(terms).log().mean())
        loss = torch.stack(losses).mean()
        assert done.column("train", "loss")[step] == pytest.approx(loss.item(), abs=1e-5)
        optimizer.zero_grad()
        loss.backward()
        assert torch.nn.utils.clip_grad_norm_(host.parameters(), 0.05) > 0.05
        optimizer.param_groups[0]["lr"] = 2e-3 * (1 - step / 3)
        optimizer.step()
    expected = {name: tensor for name, tensor in host.state_dict().items() if not name.endswith("key.bias")}
    torch.testing.assert_close(done.trained_weights(), expected, atol=5e-5, rtol=0)


@pytest.mark.parametrize(
    ("options", "rates"),
    [
        ({"schedule": "epoch", "learning_rate": 5e-6}, [5e-6, 5e-6, 1e-6, 1e-6, 2e-7, 2e-7]),
        (
            {"schedule": "epoch", "learning_rate": 1e-5, "epoch_decay": 0.1, "min_learning_rate": 1e-6},
            [1e-5, 1e-5, 1e-6, 1e-6, 1e-6, 1e-6],
        ),
        ({"learning_rate": 6e-5}, [6e-5, 5e-5, 4e-5, 3e-5, 2e-5, 1e-5]),
        ({"learning_rate": 4e-5, "warmup": 1 / 3}, [2e-5, 4e-5, 4e-5, 3e-5, 2e-5, 1e-5]),
        ({"schedule": "constant", "learning_rate": 1e-5, "max_steps": 7}, [1e-5] * 7),
    ],
)
def test_schedules(run, options, rates):
    assert run(batch_size=11, **options).column("train", "learning_rate") == pytest.approx(rates)


def test_a_budget_in_minutes(run, monkeypatch):
    clock = iter(range(0, 10_000, 15))
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(clock))}))
    assert run(max_minutes=1).column("train", "learning_rate") == pytest.approx([2e-3, 1.5e-3, 1e-3, 5e-4])


def test_the_best_model_is_kept_not_the_last(run, make_corpus):
    backwards = [paragraph[::-1] for paragraph in make_corpus(20, seed=1)]
    done = run(validation=backwards, validate_every=2, max_steps=16, learning_rate=5e-3)
    taus = done.column("validation", "tau")
    assert max(taus) > taus[-1]
    assert done.result.kept_step == 2 * (taus.index(max(taus)) + 1)
    assert evaluate(Orderer.from_pretrained(done.folder), backwards)["tau"] == max(taus)


def test_short_paragraphs_and_truncation_are_counted(run, caplog):
    done = run(train=[[], ["alone"], ["a", "rain " * 200], ["a", "b"]], epochs=2)
    assert [(corpus["paragraphs"], corpus["left_out"]) for corpus in done.events("start")[0]["train"]] == [
        (2, 2)
    ]
    assert "2 sentences were truncated" in caplog.text
    with pytest.raises(InputError, match="no paragraph of two"):
        run("other", train=[["alone"]])


def test_several_corpora_with_limits_and_a_data_set(run, make_corpus, write_corpus, tmp_path):
    import datasets

    corpora = [
        write_corpus(tmp_path / "a.jsonl", make_corpus(9)),
        datasets.Dataset.from_dict({"sentences": make_corpus(9)}),
    ]
    done = run(train=corpora, train_limit=[5, 3], epochs=1, bucket=True)
    assert [corpus["paragraphs"] for corpus in done.events("start")[0]["train"]] == [5, 3]
    assert done.result.steps == 2


def test_sampled_pairs_are_all_that_the_backbone_reads(run, tiny_bert):
    host = build_host(
        TrainingConfig(train="x", output="x", encoder="ensemble", backbone=tiny_bert, sample_pairs=3)
    )
    rows = []
    host.encoder.members[1].backbone.register_forward_pre_hook(
        lambda _, args: rows.append(len(args[0].input_ids))
    )
    paragraphs = [Paragraph(tuple("abcde")), Paragraph(tuple("ab"))]
    host([training_example(paragraph, max_sentences=9, seed=0, epoch=0, index=0) for paragraph in paragraphs])
    assert sum(rows) == 3 + 2
    with pytest.raises(OptionError, match="needs a local encoder"):
        run(sample_pairs=3)


@pytest.mark.parametrize("name", ["joint", "ensemble-global"])
def test_mixed_precision(run, name):
    plain, mixed = (
        run(
            precision, encoder=name, mixed_precision=precision, max_steps=3, dropout=0, validation=[STORY]
        ).column("train", "loss")
        for precision in ("no", "bf16")
    )
    assert mixed != plain
    assert mixed == pytest.approx(plain, abs=0.05)
    with pytest.raises(OptionError, match="needs a GPU"):
        run(mixed_precision="fp16")


def test_trackers_get_the_metrics(run, monkeypatch):
    from accelerate import tracking

    from pairwise_plugins.training import processes

    logged, started = [], []
    monkeypatch.delenv("WANDB_PROJECT", raising=False)

    class Tracker(GeneralTracker):
        name, requires_logging_directory, tracker = "wandb", False, None

        def __init__(self, project, **arguments):
            started.append((project, arguments))

        def store_init_configuration(self, values):
            logged.append(values["batch_size"])

        def log(self, values, step):
            logged.append((step, min(values)))

        def finish(self):
            logged.append("finished")

    with pytest.raises(OptionError, match="'abacus' is unknown or not installed"):
        run(trackers="abacus")
    monkeypatch.setitem(tracking.LOGGER_TYPE_TO_CLASS, "wandb", Tracker)
    for module in (tracking, processes):
        monkeypatch.setattr(module, "get_available_trackers", lambda: [tracking.LoggerType.WANDB])
    run(trackers="wandb", max_steps=1, validation=[STORY])
    assert logged == [4, (1, "train/learning_rate"), (1, "validation/accuracy"), "finished"]
    monkeypatch.setenv("WANDB_PROJECT", "theirs")
    run("second", trackers="wandb", max_steps=1)
    run("third", trackers="wandb", max_steps=1, project="mine", run_name="third")
    assert started == [("pairwise", {}), ("theirs", {}), ("mine", {"name": "third"})]


def test_an_existing_folder_is_never_overwritten_unasked(run):
    done = run(max_steps=1)
    before = done.weights()
    (done.folder / "mine.txt").write_text("keep")
    with pytest.raises(CheckpointError, match=r"not empty.*resume=True.*overwrite=True"):
        run(max_steps=2)
    with pytest.raises(OptionError, match="unknown encoder"):
        run(encoder="absent", overwrite=True)
    with pytest.raises(CheckpointError, match="starts from"):
        run(init=done.folder, overwrite=True)
    torch.testing.assert_close(done.weights(), before, atol=0, rtol=0)
    assert run(max_steps=2, overwrite=True).column("train", "step") == [1, 2]
    assert (done.folder / "mine.txt").read_text() == "keep"
    (done.folder / "training-state.safetensors").unlink()
    with pytest.raises(CheckpointError, match="to resume from"):
        run(resume=True)


@pytest.mark.parametrize("fault", ["loss", "gradient", "weights"])
def test_divergence_leaves_the_last_good_checkpoint(run, monkeypatch, open_run, tmp_path, fault):
    options = {"schedule": "constant", "save_every": 1}
    good = run("good", max_steps=2, **options)
    forward, step, calls = PairwiseHost.forward, torch.optim.AdamW.step, []

    def faulty_forward(host, examples):
        result = forward(host, examples)
        calls.extend([1] * host.training)
        if len(calls) == 3 and host.training and fault == "gradient":
            result.losses.register_hook(lambda gradient: gradient * math.inf)
        return (
            result._replace(losses=result.losses * math.nan)
            if len(calls) == 3 and fault == "loss"
            else result
        )

    def faulty_step(optimizer, closure=None):
        if len(calls) == 3 and fault == "weights":
            optimizer.param_groups[0]["lr"] = 1e30
        return step(optimizer)

    with monkeypatch.context() as patch:
        patch.setattr(PairwiseHost, "forward", faulty_forward)
        patch.setattr(torch.optim.AdamW, "step", faulty_step)
        with pytest.raises(TrainingError, match=r"not finite at step 3.*model of step 2"):
            run("bad", max_steps=5, **options)
    for name in ("model.safetensors", "training-state.safetensors"):
        torch.testing.assert_close(
            open_run(tmp_path / "bad").weights(name), good.weights(name), atol=0, rtol=0
        )
    assert run("bad", max_steps=5, resume=True, **options).column("train", "step") == [1, 2, 3, 4, 5]


def test_lora_changes_only_low_rank_directions_and_both_forms_agree(run, tiny_bert, open_run):
    complete, light = (
        run(f"{light}", lora_rank=2, lora_alpha=6, light=light, epochs=2) for light in (False, True)
    )
    for name, source in open_run(tiny_bert).weights().items():
        if not name.startswith("pooler"):
            change = complete.weights()[f"encoder.backbone.model.{name}"] - source
            is_linear = source.ndim == 2 and "embeddings" not in name
            assert torch.linalg.matrix_rank(change, atol=1e-5) == 2 if is_linear else not change.any(), name
    assert {tensor.dtype for tensor in light.weights().values()} == {torch.float16}
    assert not (light.folder / "backbones").exists()
    first, second = (
        Orderer.from_pretrained(done.folder).pair_probabilities(STORY) for done in (complete, light)
    )
    assert first == pytest.approx(second, abs=2e-3)


def test_the_saved_lora_model_is_the_one_that_was_trained(run, monkeypatch):
    """peft's own forward pass is the oracle for our merging, also over factors that were merged before."""
    hosts = []
    monkeypatch.setattr(loop, "build_host", lambda config, **_: hosts.append(build_host(config)) or hosts[-1])
    first = run("first", encoder="ensemble", lora_rank=2, lora_alpha=8, light=True, learning_rate=1e-2)
    second = run("second", init=first.folder, lora_rank=3, light=True, learning_rate=1e-2)
    third = run("third", init=second.folder, lora_rank=1, lora_alpha=4, learning_rate=1e-2)
    for host, done in zip(hosts, (first, second, third), strict=True):
        expected = Orderer(host).pair_probabilities(STORY)
        assert Orderer.from_pretrained(done.folder).pair_probabilities(STORY) == pytest.approx(
            expected, abs=3e-3
        )
    assert len(json.loads((third.folder / "config.json").read_text())["history"]) == 3
    with pytest.raises(OptionError, match="drop `light`"):
        run("fourth", init=third.folder, lora_rank=2, light=True)


def test_init_goes_on_from_a_saved_model(run, trained_model):
    tuned = run("tuned", init=trained_model, max_steps=1, max_length=64)
    assert tuned.column("train", "loss")[0] < 0.2 < run(max_steps=1).column("train", "loss")[0]
    assert Orderer.from_pretrained(tuned.folder).host.encoder.max_length == 64


@pytest.mark.parametrize("name", ["README.md", "config.json", "backbones/mine.txt"])
def test_overwriting_spares_what_was_never_a_model(run, trained_model, tmp_path, name):
    mine = tmp_path / "run" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("{}")
    with pytest.raises(CheckpointError, match="not a saved model"):
        run(overwrite=True)
    with pytest.raises(CheckpointError, match="not a saved model"):
        Orderer.from_pretrained(trained_model).save_pretrained(tmp_path / "run", overwrite=True)
    assert mine.read_text() == "{}"
