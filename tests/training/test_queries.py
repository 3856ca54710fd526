"""Training on paragraphs that have a context of their own, such as a query."""

import json
import random
import runpy
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from pairwise_plugins import Orderer, register_encoder, register_host
from pairwise_plugins.data import Paragraph
from pairwise_plugins.encoders import LocalPair
from pairwise_plugins.errors import CheckpointError, InputError, OptionError
from pairwise_plugins.hosts.pairwise import PairwiseHost
from pairwise_plugins.training import TrainingConfig
from pairwise_plugins.training.corpora import load_split


def queries(count, seed=0, steps=("first", "second", "third")):
    """The query "we" asks for the steps in order, and "left" for the reverse."""
    rng, corpus = random.Random(seed), []
    for number in range(count):
        sentences = [f"{step} {rng.choice(['rain', 'birds', 'home', 'today'])}" for step in steps]
        corpus.append(
            Paragraph(sentences[:: -1 if number % 2 else 1], context="left" if number % 2 else "we")
        )
    return corpus


def loaded(run):
    return Orderer.from_pretrained(run.folder, backend="torch")


@pytest.mark.parametrize(("host", "encoder"), [("berson", "bert"), ("crf", "joint")])
def test_a_ranker_learns_to_use_the_query_and_is_validated_with_it(run, host, encoder):
    options = {"max_steps": 120, "validate_every": 120, "batch_size": 16, "learning_rate": 5e-3, "dropout": 0}
    trained = run(train=queries(200), validation=queries(20, 1), host=host, encoder=encoder, **options)
    assert trained.result.validation["pmr"] == 1
    orderer, passages = loaded(trained), ("second again", "third again", "first again")
    found = [orderer.order(Paragraph(passages, context=query)).indices for query in ("we", "left")]
    assert found == [[2, 0, 1], [1, 0, 2]]


@pytest.mark.parametrize("entry", [{}, {"derive": "dated"}, {"weight": 3}])
def test_every_example_has_its_own_context_unless_they_are_left_out(entry):
    def contexts(**options):
        config = TrainingConfig(train=[{"corpus": queries(40), **entry}], output="unused", **options)
        return {one.context for one in load_split(config, "train").draw(1, 0)}

    assert contexts() == contexts(context_length=5, unrelated_share=0.5) == {"we", "left"}
    assert contexts(context_length=0) == contexts(encoder_options={"context_length": 0}) == {None}


def test_sampled_pairs_have_the_context_too(run):
    def loss(**options):
        done = run(train=queries(4), encoder="bert", max_steps=1, dropout=0, overwrite=True, **options)
        return done.column("train", "loss")[0]

    assert loss(sample_pairs=6) == pytest.approx(loss(), abs=1e-6)
    assert loss(sample_pairs=6) != pytest.approx(loss(context_length=0), abs=1e-4)


def test_the_budget_is_the_stated_one_or_the_models_own_or_a_default(run):
    def budget(name, train=None, **options):
        done = run(name, train=train or queries(4), max_steps=1, **options)
        return done.folder, loaded(done).host.encoder.saved_spec()["options"]["context_length"]

    (plain, none), (stated, five) = budget("plain", context_length=0), budget("stated", context_length=5)
    assert (none, five, budget("default")[1], budget("short", max_length=40)[1]) == (0, 5, 48, 10)
    assert budget("kept", init=stated)[1] == 5
    assert budget("gained", init=plain)[1] == budget("moved", init_encoder=plain, host="berson")[1] == 48
    assert budget("without", train=[["a", "b"]])[1] == 0


def test_a_documents_headings_give_no_budget_unless_it_is_asked_for(run, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("# Day\n\nBirds sang. We left home.\n\n# Night\n\nRain fell. We slept.\n")
    assert not loaded(run("plain", train=notes, max_steps=1)).host.reads_context
    assert loaded(run("asked", train=notes, max_steps=1, context_length=4)).host.reads_context


@pytest.mark.parametrize("layout", ["records", "rows"])
def test_the_command_learns_from_the_queries_in_a_file(cli, tmp_path, tiny_bert, layout):
    if layout == "records":
        path, flags = tmp_path / "queries.jsonl", []
        lines = [json.dumps({"context": one.context, "sentences": one.sentences}) for one in queries(200)]
    else:
        path = tmp_path / "queries.csv"
        flags = ["--context-column", "query", "--group-by", "id", "--order-by", "rank"]
        lines = ["id,query,rank,text"]
        for number, one in enumerate(queries(200)):
            lines += [f"{number},{one.context},{rank},{text}" for rank, text in enumerate(one.sentences)]
    path.write_text("\n".join(lines) + "\n")
    model = tmp_path / "model"
    settings = ["--max-steps", 120, "--validate-every", 120, "--batch-size", 16]
    settings += ["--learning-rate", 5e-3, "--dropout", 0, "--cpu"]
    corpora = ["--train", path, "--validation", path, *flags]
    assert cli("train", *corpora, "--output", model, "--backbone", tiny_bert, *settings)[0] == 0
    orderer = Orderer.from_pretrained(model, backend="torch")
    passages = ["third again", "first again", "second again"]
    assert orderer.host.history[-1]["validation_scores"]["pmr"] == 1
    assert orderer.order(passages, context="we").indices == [1, 2, 0]
    assert orderer.order(passages, context="left").indices == [0, 2, 1]


@pytest.mark.parametrize("encoder", ["ensemble", "global"])
def test_the_default_reaches_the_encoders_inside_another(run, encoder):
    assert loaded(run(train=queries(4), encoder=encoder, max_steps=1)).host.reads_context


class OlderEncoder(LocalPair):
    def forward(self, paragraphs):
        return super().forward(paragraphs)


class OlderHost(PairwiseHost):
    passes_context = False


@pytest.mark.parametrize("plugin", [{"encoder": "older"}, {"host": "older"}], ids=str)
def test_a_plugin_that_reads_none_trains_and_says_so(run, scratch_registry, caplog, plugin):
    register_encoder("older", OlderEncoder)
    register_host("older", OlderHost)
    assert not loaded(run(train=queries(4), max_steps=1, **plugin)).host.reads_context
    assert "4 training paragraphs have a context that this model does not read" in caplog.text
    caplog.clear()
    run("quiet", train=queries(4), max_steps=1, context_length=0, **plugin)
    assert "does not read" not in caplog.text
    with pytest.raises(OptionError, match="reads no context"):
        run("refused", train=queries(4), context_length=4, **plugin)


def test_a_budget_without_contexts_is_refused(run):
    with pytest.raises(InputError, match="no training paragraph has a context"):
        run(context_length=4)


def test_a_run_does_not_resume_on_other_queries(run):
    run(train=queries(4), max_steps=1)
    assert run(train=queries(4), max_steps=2, resume=True).result.steps == 2
    with pytest.raises(CheckpointError, match="the contexts was"):
        run(train=[replace(one, context="rain") for one in queries(4)], max_steps=3, resume=True)


@pytest.mark.parametrize("host", ["crf", "berson"])
def test_the_onnx_form_reads_a_context_as_torch_does(run, tmp_path, host):
    from pairwise_plugins.onnx_backend.export import export_onnx

    export_onnx(
        run(train=queries(4), host=host, context_length=2, max_steps=1).folder,
        tmp_path / "onnx",
        quantize=False,
    )
    texts = [replace(queries(1)[0], context=query) for query in (None, "we left", "we left home", "rain")]
    in_torch, in_onnx = (
        np.array([one.pair_probabilities for one in orderer.scorer.score_paragraphs(texts)])
        for orderer in (
            Orderer.from_pretrained(tmp_path / "onnx", backend=name) for name in ("torch", "onnx")
        )
    )
    assert in_onnx == pytest.approx(in_torch, abs=1e-5)
    assert np.abs(in_onnx[1] - in_onnx[3]).max() > 1e-3


def test_the_scripts_task_gives_nothing_away_without_the_query(root):
    script = runpy.run_path(root / "scripts" / "query_ranking.py")
    examples = script["make_examples"](1200, 0)
    assert len({frozenset(one.sentences) for one in examples}) == 1200
    # The first passage is as often at one end of a scale as at the other.
    first_words = Counter(word for one in examples for word in one.sentences[0].split()[:3])
    assert all(
        abs(first_words[scale[0]] - first_words[scale[-1]]) < 80 for scale in script["SCALES"].values()
    )
    assert all("free" in one.sentences[0] for one in examples if "cheapest" in one.context)
    assert all("huge" in one.sentences[0] for one in examples if "largest" in one.context)
