"""Moving a trained encoder between hosts. BERSON is the host here, as it has weights of its own."""

import pytest
import torch

from pairwise_plugins import Orderer, create_encoder
from pairwise_plugins.errors import OptionError, RetrainingWarning
from pairwise_plugins.hosts import load_encoder

VECTORS = ["pairs", "sentences"]
STORY = ["third birds sang", "first rain fell", "second home again"]


def part(weights, encoder):
    return {name: tensor for name, tensor in weights.items() if name.startswith("encoder.") == encoder}


@pytest.mark.parametrize(
    "options",
    [
        {"encoder": "albert"},
        {"encoder": "ensemble"},
        {"encoder": "single-global"},
        {"lora_rank": 2, "light": True},
    ],
    ids=str,
)
def test_a_loaded_encoder_keeps_its_logits_and_gains_vectors(run, options):
    source = run(max_steps=3, **options).folder
    expected = Orderer.from_pretrained(source, device="cpu").host.encoder([STORY])
    found = load_encoder(source, outputs=VECTORS)([STORY])
    torch.testing.assert_close(found.logits, expected.logits)
    assert found.pairs.shape[:3] == (1, 3, 3)
    assert found.sentences.isfinite().all()


@pytest.mark.parametrize("frozen", [False, True])
def test_a_host_starts_from_a_trained_encoder(run, frozen):
    source = run("source", encoder="ensemble", max_steps=3, max_length=40)
    one, two = (
        run(f"{steps}", host="berson", init_encoder=source.folder, freeze_encoder=frozen, max_steps=steps)
        for steps in (1, 2)
    )
    before, after = source.weights(), two.weights()
    assert all(torch.equal(after[name], tensor) for name, tensor in before.items()) == frozen
    assert all(torch.allclose(after[name], tensor, atol=5e-3) for name, tensor in before.items())
    pooling = "encoder.members.0.pooling.words.score.weight"
    assert not torch.equal(one.weights()[pooling], after[pooling]), (
        "new layers learn even if the rest is frozen"
    )
    member = Orderer.from_pretrained(two.folder).host.encoder.members[0]
    assert (member.max_length, member.max_sentence_length) == (40, None)
    assert member.backbone.pooler is not None


def test_training_replaces_an_encoder_and_keeps_the_decoder(run, trained_model, tiny_albert):
    berson = run("berson", host="berson", encoder="bert", max_steps=3, seed=7)
    for name, new in [
        ("joint", {"init_encoder": trained_model}),
        ("albert-global", {"encoder": "albert-global"}),
    ]:
        swapped = run(name, init=berson.folder, max_steps=1, learning_rate=1e-9, **new)
        torch.testing.assert_close(part(swapped.weights(), False), part(berson.weights(), False))
        assert Orderer.from_pretrained(swapped.folder).host.encoder.spec["name"] == name
    with pytest.raises(OptionError, match=r"size 24 .* expect 16"):
        run("wide", init=berson.folder, encoder="albert", backbone=tiny_albert)


def test_replace_encoder_says_what_it_needs(run, tiny_bert):
    orderer = Orderer.from_pretrained(run(host="berson", encoder="bert", max_steps=1).folder)
    with pytest.raises(OptionError, match="outputs="):
        orderer.host.replace_encoder(create_encoder("joint", backbone=tiny_bert))
    with pytest.warns(RetrainingWarning, match="until it has been trained"):
        orderer.host.replace_encoder(create_encoder("joint", backbone=tiny_bert, outputs=VECTORS))
    assert sorted(orderer.order(STORY).indices) == [0, 1, 2]


def test_starts_that_make_no_sense(run, trained_model):
    with pytest.raises(OptionError, match="use `init_encoder`"):
        run(init=trained_model, host="berson")
    with pytest.raises(OptionError, match="only an encoder"):
        run(init=trained_model, encoder="bert")
    with pytest.raises(OptionError, match="no weights left"):
        run(init=trained_model, freeze_encoder=True)
