"""Each recipe of recipes/systems, made tiny: the host contract, searches against enumeration, training."""

import itertools
import math
import runpy
import tomllib
from pathlib import Path

import pytest
import torch
from torch.nn.functional import logsigmoid

from pairwise_plugins import Orderer, create_decoder, create_encoder, create_host, list_encoders
from pairwise_plugins.answers.search import search
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.report import evaluate
from pairwise_plugins.experiments.config import load_experiment, merged
from pairwise_plugins.hosts import load_encoder
from pairwise_plugins.testing import HostContract, tiny_backbone
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.model import build_host

RECIPES = {
    path.stem: tomllib.loads(path.read_text())
    for path in sorted((Path(__file__).parents[2] / "recipes" / "systems").glob("*.toml"))
}
SMOKE = load_experiment("smoke")
MODEL_KEYS = ("host", "encoder", "encoder_defaults", "host_options")
TEXT = ("third birds sang", "first rain fell", "fourth we left home", "second rain again")
EXAMPLES = [TrainingExample(TEXT, [2, 0, 3, 1], 0), TrainingExample(TEXT[:2], [1, 0], 0)]


def tiny(name, backbone, **changes):
    """The system's options, with the smoke scale's small layers."""
    row = {key: value for key, value in SMOKE.models[name].options.items() if key in MODEL_KEYS}
    return merged(row | {"backbone": backbone, "cpu": True}, changes)


def built(name, backbone, **changes):
    return build_host(
        TrainingConfig(train="unused", output="unused", **tiny(name, backbone, **changes))
    ).eval()


def untrained(host):
    host.zero_grad()
    return lambda: [
        name for name, p in host.named_parameters() if p.grad is None or not p.grad.isfinite().all()
    ]


def total_score(scores, order):
    if scores.stepper is None:
        return scores.potentials.total(order)
    state, found = scores.stepper.start(), 0
    for slot in order:
        found += scores.stepper.next_scores(state)[0, slot]
        state = scores.stepper.advance(state, [0], [slot])
    return found


@pytest.fixture(scope="module", params=RECIPES)
def system(request, tiny_bert):
    return built(request.param, tiny_bert)


class TestEverySystem(HostContract):
    @pytest.fixture
    def host(self, system):
        system.zero_grad()
        return system


class TestRandomOrder(HostContract):
    @pytest.fixture
    def host(self):
        return create_host("random")


def test_the_experiments_rows_are_the_recipes():
    assert len(RECIPES) == 12
    for name, recipe in RECIPES.items():
        row = load_experiment("paper").models[name].options
        assert recipe.items() <= row.items() and all(key in recipe for key in MODEL_KEYS if key in row), name


def test_the_search_and_the_probabilities_match_enumeration(system):
    [scores, _] = system.score_paragraphs([Paragraph(TEXT), Paragraph((*TEXT, "fifth", "sixth"))])
    orders = list(itertools.permutations(range(4)))
    totals = {order: total_score(scores, order) for order in orders}
    found = search(scores, create_decoder("auto", width=24), Slots(Paragraph(TEXT)))
    assert totals[tuple(found)] == pytest.approx(max(totals.values()), abs=1e-4)
    if scores.stepper is not None:
        assert sum(map(math.exp, totals.values())) == pytest.approx(1)
    if scores.stepper is not None and not system.encoder.has_logits:
        assert system(EXAMPLES).losses[0].item() == pytest.approx(-totals[1, 3, 0, 2] / 3, abs=1e-5)


@pytest.mark.parametrize("name", ["pairwise-gnn", "ptrnet-pairwise"])
def test_the_losses_over_pairs_match_plain_loops(name, tiny_bert):
    host, places = built(name, tiny_bert, host_options={"pair_loss_weight": 0.7}), EXAMPLES[0].positions
    gaps = {(i, j): places[j] - places[i] for i, j in itertools.permutations(range(4), 2)}

    def balanced(logits, wanted):
        inside = [-logsigmoid(logits[pair]) for pair, gap in gaps.items() if gap in wanted]
        outside = [-logsigmoid(-logits[pair]) for pair, gap in gaps.items() if gap not in wanted]
        return (sum(inside) / len(inside) + sum(outside) / len(outside)) / 2

    encoding = host.encoder([TEXT])
    pairs = balanced(encoding.logits[0], (1, 2, 3))
    if name == "pairwise-gnn":
        wide, narrow = host.window_heads(encoding.pairs)[0].unbind(-1)
        pairs += balanced(wide, (1, 2)) + balanced(narrow, (1,))
    else:
        keys = host.pointer.keys
        for at in (0, 1):
            pairs += balanced(keys.heads[at](keys.layers[at](encoding.pairs))[0, ..., 0], (at + 1,))
    [scores] = host.score_paragraphs([Paragraph(TEXT)])
    expected = 0.7 * pairs.item() - total_score(scores, (1, 3, 0, 2)) / 3
    assert host(EXAMPLES).losses[0].item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("encoder", ["lstm", "global"])
@pytest.mark.parametrize("limit", ["max_length", "max_sentence_length"])
def test_seq2seq_generates_no_more_than_the_encoder_may_read(encoder, limit, tiny_bert):
    encoder = create_encoder(encoder, backbone=tiny_bert, outputs=["sentences"], **{limit: 8})
    host, start = create_host("seq2seq", encoder=encoder, size=8).eval(), "birds sang " * 6
    one, other = host.score_paragraphs([Paragraph((start + end, "first")) for end in ("rain", "we left")])
    assert one.potentials.adjacency == pytest.approx(other.potentials.adjacency, abs=1e-5)


def test_only_the_text_decides_the_scores(system):
    """The order of the slots has no effect, except on the two systems that read them in a row."""
    reads_slots = system.spec["options"].get("context") == "lstm" or system.encoder.spec["options"].get(
        "together"
    )
    losses = system([EXAMPLES[0], TrainingExample(TEXT[::-1], [1, 3, 0, 2], 0)]).losses.tolist()
    assert (losses[0] == pytest.approx(losses[1], abs=1e-5)) != bool(reads_slots)


def test_it_trains_in_mixed_precision(system):
    missing = untrained(system)
    with torch.autocast("cpu", torch.bfloat16):
        losses = system.train()(EXAMPLES).losses
        assert sorted(Orderer(system.eval()).order(TEXT, confidence=True).indices) == [0, 1, 2, 3]
    losses.sum().backward()
    assert missing() == []


@pytest.mark.parametrize("name", RECIPES)
def test_it_resumes_to_the_same_weights(name, tiny_bert, make_corpus, tmp_path):
    options = tiny(name, tiny_bert, train=make_corpus(6), batch_size=2, schedule="constant")
    train(TrainingConfig(output=tmp_path / "whole", max_steps=2, **options))
    for steps in (1, 2):
        train(TrainingConfig(output=tmp_path / "parts", max_steps=steps, resume=True, **options))
    whole, parts = ((tmp_path / run / "model.safetensors").read_bytes() for run in ("whole", "parts"))
    assert whole == parts


@pytest.mark.parametrize("encoder", [*list_encoders(), "layer-mix"])
def test_every_host_takes_every_encoder(encoder, tiny_bert, scratch_registry, root):
    runpy.run_path(str(root / "examples" / "plugin" / "layer_mix.py"))
    for name in ("han", "ptrnet-pairwise", "bert4so", "pairwise-gnn", "seq2seq"):
        host = built(name, tiny_bert, encoder=encoder)
        missing = untrained(host)
        host(EXAMPLES).losses.sum().backward()
        assert missing() == [], name


def test_a_model_without_pair_logits_has_no_pair_metric(tiny_bert):
    plain, seamed = (Orderer(built("attordernet", tiny_bert, encoder=name)) for name in ("lstm", "bert"))
    assert evaluate(plain, [TEXT])["pair_accuracy"] is None
    assert 0 <= evaluate(seamed, [TEXT])["pair_accuracy"] <= 1
    with pytest.raises(OptionError, match="needs pair probabilities"):
        plain.order(TEXT, decoder="beam-2")
    for host in ("pairwise", "crf", "gnn"):
        with pytest.raises(OptionError, match="pair_head=true"):
            create_host(host, encoder=plain.host.encoder)


@pytest.mark.parametrize("choice", [{"metric": "pair_accuracy"}, {"decoder": "beam-2"}])
def test_a_validation_that_needs_pair_logits_is_refused_at_once(choice, tiny_bert, tmp_path):
    options = tiny("han", tiny_bert, train=[TEXT], validation=[TEXT], **choice)
    with pytest.raises(OptionError, match="pair probabilities"):
        train(TrainingConfig(output=tmp_path, **options))
    assert not (tmp_path / "metrics.jsonl").exists()


def test_a_recipe_takes_a_trained_encoder_and_can_add_a_pair_head(
    cli, root, tiny_bert, make_corpus, write_corpus, tmp_path
):
    han = built("han", tiny_bert)
    han.save(tmp_path / "han")
    code, _, error = cli(
        *("train", "--config", root / "recipes" / "systems" / "pairwise-gnn.toml", "--host-option", "size=8"),
        *("--init-encoder", tmp_path / "han", "--freeze-encoder", "--encoder-option", "pair_head=true"),
        *("--train", write_corpus(tmp_path / "corpus.jsonl", make_corpus(2)), "--max-steps", 1, "--cpu"),
        *("--output", tmp_path / "gnn"),
    )
    assert code == 0, error
    encoder = load_encoder(tmp_path / "gnn", outputs=["sentences"])
    assert encoder.has_logits
    torch.testing.assert_close(encoder([TEXT]).sentences, han.encoder([TEXT]).sentences)


def test_a_swap_that_could_not_be_loaded_again_is_refused(tiny_bert, tmp_path):
    host = built("seq2seq", tiny_bert)
    with pytest.raises(OptionError, match="the old encoder's tokens"):
        host.replace_encoder(create_encoder("cls", backbone=tiny_backbone(tmp_path), outputs=["sentences"]))
    with pytest.raises(OptionError, match=r"outputs=\['sentences'\]"):
        host.replace_encoder(create_encoder("cls", backbone=tiny_bert, outputs=["pairs", "sentences"]))


def test_a_random_order_is_at_chance_and_ignores_training_options(make_corpus, tmp_path):
    train(TrainingConfig(train=make_corpus(2), output=tmp_path, host="random", epochs=2))
    orderer = Orderer.from_pretrained(tmp_path)
    report = evaluate(orderer, [[f"{at} of {number}" for at in range(3)] for number in range(600)])
    assert abs(report["tau"]) < 0.1 and report["pmr"] == pytest.approx(1 / 6, abs=0.05)
    assert orderer.order(TEXT, confidence=True).probability == pytest.approx(1 / 24)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("han", {"host_options": {"keys": "x"}}, "keys must be one of"),
        ("han", {"host_options": {"heads": 3}}, "heads must divide"),
        ("han", {"host_options": {"pair_loss_weight": 0}}, "above 0"),
        ("han", {"encoder_options": {"outputs": ["pairs"]}}, r"outputs=\['sentences'\]"),
        ("han", {"encoder_options": {"size": 7}}, "must be even"),
        ("han", {"lora_rank": 2}, "drop `lora_rank`"),
        ("pairwise-gnn", {"host_options": {"windows": [2]}}, "layers must list 2"),
        ("pairwise-gnn", {"host_options": {"windows": 2}}, "must be a list"),
        ("erson", {"encoder_options": {"lower_layers": 2}}, "must leave one"),
    ],
)
def test_bad_options_are_explained(name, changes, message, tiny_bert):
    with pytest.raises(OptionError, match=message):
        built(name, tiny_bert, **changes)


def test_the_speed_comparison_runs(root, tiny_bert, make_corpus, write_corpus, tmp_path, capsys):
    corpus = write_corpus(tmp_path / "corpus.jsonl", make_corpus(4))
    runpy.run_path(str(root / "scripts" / "compare_erson.py"))["main"]([corpus, "--backbone", tiny_bert])
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()] == ["BERSON", "ERSON"]
