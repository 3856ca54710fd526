"""Reading a context, and detecting sentences of other documents."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.additions import title_of
from pairwise_plugins.data.batches import TrainingExample, balanced_shards, training_example
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.training import TrainingConfig
from pairwise_plugins.training.corpora import load_split

SKILLS = {"host_options": {"detect_unrelated": True}, "encoder_options": {"context_length": 4}}


def documents(count, length=7):
    return [
        {"sentences": [f"d{n // 2} p{n} s{at}" for at in range(length)], "document": f"wiki:Title_{n // 2}"}
        for n in range(count)
    ]


def drawn(corpus, split="train", **options):
    config = TrainingConfig(train=[corpus], validation=[corpus], output="unused", **options)
    return load_split(config, split).draw(0, 0)


@pytest.mark.parametrize(
    ("value", "title"),
    [
        ("wikibooks:Corn Chowder", "Corn Chowder"),
        ("https://example.org/wiki/Caravan_(1946_film)", "Caravan (1946 film)"),
        ("Alien: Resurrection", "Alien: Resurrection"),
        (7, None),
    ],
)
def test_a_title_loses_only_its_source(value, title):
    assert title_of(Paragraph(("a",), annotations={"document": value}), "document") == title


def test_half_of_the_examples_get_their_own_title():
    examples = drawn({"corpus": documents(400), "context": "document", "derive": "extracts"})
    titled = [one for one in examples if one.context]
    assert 160 < len(titled) < 240
    assert all(one.sentences[0].startswith(f"d{one.context.removeprefix('Title ')} ") for one in titled)
    with pytest.raises(InputError, match='no text in a field "title"'):
        drawn({"corpus": documents(4), "context": "title"})


def test_unrelated_sentences_come_from_other_documents_and_stay_a_minority():
    examples = drawn({"corpus": documents(4), "weight": 200}, unrelated_share=0.5)
    counts = Counter(len(one.unrelated) for one in examples)
    assert set(counts) == {0, 1, 2, 3} and 350 < counts[0] < 450
    assert all(other[:2] != one.sentences[0][:2] for one in examples for other in one.unrelated)
    assert not any(one.unrelated for one in drawn({"corpus": documents(2)}, unrelated_share=0.9))
    assert all(
        type(one) is Paragraph for one in drawn({"corpus": documents(9)}, "validation", unrelated_share=0.9)
    )


def test_an_unrelated_sentence_is_shown_at_any_place_and_leaves_the_rest_as_it_was():
    places = set()
    for index, text in enumerate(drawn({"corpus": documents(60, 3)}, unrelated_share=0.9)):
        example, plain = (
            training_example(one, max_sentences=9, seed=0, epoch=0, index=index)
            for one in (text, Paragraph(text.sentences))
        )
        assert replace(example, unrelated={}) == plain
        assert [example.with_unrelated()[place] for place in example.unrelated] == list(text.unrelated)
        places |= example.unrelated.keys()
    assert places == {0, 1, 2, 3}


def test_the_loss_orders_only_the_paragraphs_own_sentences(tiny_bert):
    """This encoder reads each sentence alone, so another sentence can add nothing but the new head's loss."""
    encoder = create_encoder("lstm", backbone=tiny_bert, outputs=["sentences", "pairs"])
    host = create_host("crf", encoder=encoder, detect_unrelated=True).eval()
    torch.nn.init.zeros_(host.unrelated.weight)
    torch.nn.init.constant_(host.unrelated.bias, -1.0)
    plain = [
        TrainingExample(("third", "first", "second"), [2, 0, 1], 0),
        TrainingExample(("we", "left"), [0, 1], 0),
    ]
    mixed = [replace(plain[0], unrelated={0: "rain", 3: "birds"}), plain[1]]
    # Under a logit of -1, a target of 1 costs 1 more than a target of 0.
    assert (host(mixed).losses - host(plain).losses).tolist() == pytest.approx([2 / 5, 0], abs=1e-5)


def test_a_trained_model_learns_both_and_keeps_them_in_onnx(run, tmp_path):
    rng = random.Random(0)
    steps = ["first", "second", "third", "fourth"]
    corpus = []
    for number in range(200):
        title, topic = rng.choice(["we", "left"]), "rain" if number % 10 else "home"
        sentences = [f"{step} {topic}" for step in (steps if title == "we" else steps[::-1])]
        corpus.append({"sentences": sentences, "title": title, "document": topic})
    start = run("start", host="crf", max_steps=1)
    options = {
        "unrelated_share": 0.5,
        "max_steps": 100,
        "batch_size": 16,
        "learning_rate": 0.01,
        "dropout": 0,
    }
    trained = run(init=start.folder, train=[{"corpus": corpus, "context": "title"}], **SKILLS, **options)
    texts = [Paragraph(tuple(f"{step} rain" for step in steps), context=title) for title in ("we", "left")]
    odd = Paragraph(("first rain", "second home", "second rain", "third rain", "fourth rain"))
    for backend in ("torch", "onnx"):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PAIRWISE_CACHE", str(tmp_path / "cache"))
            orderer = Orderer.from_pretrained(trained.folder, backend=backend)
        assert [orderer.order(text).indices for text in texts] == [[0, 1, 2, 3], [3, 2, 1, 0]]
        clean, mixed = orderer.scorer.score_paragraphs([texts[0], odd])
        assert clean.unrelated.max() < 0.5 and np.flatnonzero(mixed.unrelated > 0.5).tolist() == [1]


def test_adding_the_head_keeps_every_trained_weight(run):
    start = run("start", host="crf", max_steps=2)
    grown = run(init=start.folder, **SKILLS, unrelated_share=0.5, max_steps=1, learning_rate=1e-9)
    before, after = start.weights(), grown.weights()
    assert after.keys() - before.keys() == {"unrelated.weight", "unrelated.bias"}
    torch.testing.assert_close({name: after[name] for name in before}, before)


def test_a_model_that_would_learn_nothing_from_them_refuses_them(run):
    with pytest.raises(OptionError, match="'detect_unrelated': True"):
        run(host="crf", unrelated_share=0.2)
    with pytest.raises(OptionError, match="context_length"):
        run(train=[{"corpus": documents(4), "context": "document"}])


def test_a_corpus_may_have_a_folder_of_its_own(tmp_path, write_corpus):
    write_corpus(tmp_path / "own.jsonl", [["a", "b"]])
    [text] = drawn({"corpus": "own.jsonl", "data_dir": str(tmp_path)}, data_dir=tmp_path / "elsewhere")
    assert text.sentences == ("a", "b")


@pytest.mark.parametrize("ranks", [2, 3])
def test_processes_share_each_batch_evenly_and_the_text_nearly_so(ranks):
    rng = random.Random(ranks)
    for _ in range(20):
        batches = [[TrainingExample(("x" * rng.randint(1, 99),), [0], n) for n in range(6)] for _ in range(5)]
        shards = balanced_shards(batches, ranks)
        for batch, parts in zip(batches, zip(*shards, strict=True), strict=True):
            assert sorted((one for part in parts for one in part), key=lambda one: one.seed) == batch
            assert {len(part) for part in parts} == {6 // ranks}
        loads = [sum(len(one.sentences[0]) for part in shard for one in part) for shard in shards]
        assert max(loads) - min(loads) < 99
