import json
from collections import Counter

import pytest

from pairwise_plugins.errors import CheckpointError, InputError, OptionError
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.corpora import load_split


def records(name, count, length=2):
    return [
        {
            "id": f"{name}{n}",
            "sentences": [f"s{at}" for at in range(length)],
            "language": ["en", "de"][n % 2],
        }
        for n in range(count)
    ]


def split(*corpora, **options):
    return load_split(TrainingConfig(train=list(corpora), output="unused", **options), "train")


def ids(paragraphs):
    return [paragraph.id for paragraph in paragraphs]


def test_plain_corpora_come_whole_and_in_order_in_every_epoch():
    both = split(records("a", 3), {"corpus": records("b", 2)})
    assert ids(both.draw(0, 0)) == ids(both.draw(5, 9)) == ["a0", "a1", "a2", "b0", "b1"]


def test_a_weight_is_the_passes_of_an_epoch_and_no_text_repeats_early():
    mixed = split({"corpus": records("a", 10), "weight": 0.3}, {"corpus": records("b", 4), "weight": 2.5})
    seen = Counter()
    for epoch in range(10):
        drawn = ids(mixed.draw(epoch, 1))
        assert Counter(name[0] for name in drawn) == {"a": 3, "b": 10}
        seen.update(drawn)
        counts = [seen[f"a{n}"] for n in range(10)]
        assert max(counts) - min(counts) <= 1
    assert set(seen.values()) == {3, 25}
    assert ids(mixed.draw(0, 1)) == ids(mixed.draw(0, 1)) != ids(mixed.draw(0, 2))


def test_languages_filter_before_the_limit():
    german = split({"corpus": records("a", 10), "languages": ["de"]}, train_limit=2)
    assert ids(german.paragraphs) == ["a1", "a3"] and german.corpora[0]["languages"] == ["de"]
    with pytest.raises(InputError, match='whose "language" is fr'):
        split({"corpus": records("a", 10), "languages": ["fr"]})


def test_derived_examples_are_fresh_each_epoch_and_short_texts_are_counted():
    derived = split({"corpus": records("a", 3, 30) + records("b", 2, 4), "derive": "extracts"})
    assert (derived.corpora[0]["paragraphs"], derived.corpora[0]["left_out"]) == (3, 2)
    assert derived.draw(0, 0) == derived.draw(0, 0) != derived.draw(1, 0)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"corpus": "a", "weight": 0}, "weight"),
        ({"corpus": "a", "weight": True}, "weight"),
        ({"corpus": "a", "derive": "summaries"}, "extracts"),
        ({"corpus": "a", "languages": 3}, "languages"),
        ({"corpus": "a", "wieght": 2}, "wieght"),
        ({"weight": 2}, "corpus"),
    ],
)
def test_a_bad_table_is_refused(table, cause):
    with pytest.raises(OptionError, match=cause):
        TrainingConfig(train=[table], output="unused")


def test_a_mixed_run_resumes_exactly_and_only_with_its_weights(tiny_bert, make_corpus, tmp_path):
    def run(name, steps, weight=0.5):
        corpora = [
            {"corpus": make_corpus(8), "weight": weight},
            {"corpus": make_corpus(6), "derive": "dated"},
        ]
        options = {
            "backbone": tiny_bert,
            "batch_size": 4,
            "schedule": "constant",
            "cpu": True,
            "resume": True,
        }
        train(TrainingConfig(train=corpora, output=tmp_path / name, max_steps=steps, **options))
        return (tmp_path / name / "model.safetensors").read_bytes()

    assert run("parts", 3) != run("whole", 6) == run("parts", 6)
    assert (
        json.loads((tmp_path / "whole" / "config.json").read_text())["history"][0]["train"][0]["weight"]
        == 0.5
    )
    with pytest.raises(CheckpointError, match="the use of the corpora"):
        run("parts", 7, weight=2)
