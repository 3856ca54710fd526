"""The host as users meet it: trained, saved, loaded, searched and explained."""

import json
import shutil
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from pairwise_plugins import Orderer, create_decoder, registry
from pairwise_plugins.errors import CheckpointError, InputError, OptionError, TruncationWarning
from pairwise_plugins.lapata.cache import ParsingWarning
from pairwise_plugins.lapata.host import LapataHost
from pairwise_plugins.text.paragraph import Paragraph, Word
from pairwise_plugins.training import TrainingConfig, train


def fitted(paragraphs, **options):
    host = LapataHost(**options)
    host.fit(paragraphs)
    return host


def rearranged(paragraph, order):
    sentences, parses = (
        tuple(items[index] for index in order) for items in (paragraph.sentences, paragraph.parses)
    )
    return Paragraph(sentences, paragraph.id, parses=parses)


@pytest.fixture
def model(tmp_path, days):
    train(TrainingConfig(host="lapata", train=days(30), output=tmp_path / "model"))
    return tmp_path / "model"


def test_train_order_and_evaluate_from_conllu(cli, tmp_path, days, write_conllu, monkeypatch):
    monkeypatch.setenv("PAIRWISE_SPACY_MODEL", "no_such_model")
    corpus, held_out = (write_conllu(tmp_path / f"{seed}.conllu", days(30, seed)) for seed in (0, 1))
    arguments = ["--train", corpus, "--validation", held_out, "--host-option", "features=verbs+nouns"]
    arguments += ["--encoding", "utf-8", "--on-error", "skip"]
    code, out, _ = cli(
        "train", "--host", "lapata", *arguments, "--output", tmp_path / "m", "--notes", "Made up."
    )
    assert code == 0 and "holds the model\n" in out and "1.000" in out
    config = json.loads((tmp_path / "m" / "config.json").read_text())
    assert config["host"]["options"]["features"] == "verbs+nouns"
    assert config["history"][0]["validation_scores"]["tau"] == 1
    assert "Made up." in (tmp_path / "m" / "README.md").read_text()
    for decoder in ("auto", "greedy", "beam-1", "exact-1"):
        report = json.loads(
            cli("evaluate", held_out, "--model", tmp_path / "m", "--decoder", decoder, "--json")[1]
        )
        assert (report["tau"], report["pair_accuracy"]) == (1, None)
    backwards = write_conllu(tmp_path / "one.conllu", [rearranged(days(1)[0], [2, 1, 0])])
    assert json.loads(cli("order", backwards, "--model", tmp_path / "m", "--json")[1])["indices"] == [2, 1, 0]


def test_plain_text_through_the_real_parser(spacy_model, cli, tmp_path):
    story, model = tmp_path / "story.txt", tmp_path / "model"
    story.write_text("Tom bought flour.\nHe baked a cake.\nThe guests ate it.")
    assert cli("train", "--host", "lapata", "--train", story, "--output", model)[0] == 0
    orderer = Orderer.from_pretrained(model)
    assert orderer.order(["The boys ate it.", "Ann bought flour.", "She baked bread."]).indices == [1, 2, 0]
    assert sorted(orderer.order(["", "!!!", "zzz", "zzz"]).indices) == [0, 1, 2, 3]
    with pytest.warns(UserWarning):
        assert orderer.order(["x" * 6000, "It rained."]).truncated == 1


def test_the_searches_against_enumeration_and_the_papers_greedy(days):
    rng = np.random.default_rng(0)
    host = fitted([rearranged(text, rng.permutation(len(text))) for text in days(30)], score="paper")
    for text in days(8, seed=1):
        scores = host.score_paragraphs([text])[0].potentials
        exact, greedy = (create_decoder(name).search(scores) for name in ("exact-1", "greedy"))
        assert scores.total(exact) == pytest.approx(max(map(scores.total, permutations(range(len(text))))))
        order = [int(scores.first.argmax())]
        while rest := [index for index in range(len(text)) if index not in order]:
            order.append(max(rest, key=lambda index: scores.adjacency[order[-1], index]))
        assert greedy == order


def test_every_shuffle_gives_the_same_text_even_with_nothing_known(days):
    orderer = Orderer(fitted(days(5)))
    text = Paragraph(
        tuple("wxyz"), parses=tuple((Word(form, form, "X", "_", "_", 0, "root"),) for form in "wxyz")
    )
    assert (
        len({tuple(orderer.order(rearranged(text, order)).sentences) for order in permutations(range(4))})
        == 1
    )


def test_an_explanation_names_the_pairs_and_adds_up_to_the_score(days):
    host, text = fitted(days(30), features="verbs+nouns"), days(1, seed=3)[0]
    reasons = Orderer(host).explain(text, top=1)
    assert [reason[0][:2] for reason in reasons[:2]] == [("<start>", "verb:wake"), ("verb:wake", "verb:wash")]
    total = sum(share for step in host.explain(text, 99) for *_, share in step)
    assert total == pytest.approx(host.score_paragraphs([text])[0].potentials.total(range(len(text))))


def test_an_unknown_name_backs_off_to_its_category():
    def text(*names):
        parses = [(Word(name, name, "PROPN", "_", "_", 0, "root", f"NER=B-{kind}"),) for name, kind in names]
        return Paragraph(tuple(name for name, _ in names), parses=tuple(parses))

    host = fitted([text(("Ann", "PERSON"), ("Oslo", "GPE"))] * 2, features="nouns")
    unknown = text(("Bo", "PERSON"), ("Lima", "GPE"))
    assert [pair[:2] for pair in host.explain(unknown, 9)[1]] == [("noun:<person>", "noun:<location>")]
    assert Orderer(host).order(rearranged(unknown, [1, 0])).sentences == ["Bo", "Lima"]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, True),
        ({"relations_per_million": 99_999}, True),
        ({"relations_per_million": 100_000}, False),
        ({"min_count": 2}, False),
    ],
)
def test_the_cuts(days, options, kept):
    usual = days(1)[0].parses[0]
    rare = (usual[0]._replace(relation="obj"), usual[1])
    text = Paragraph(tuple("abcde"), parses=(rare, usual, usual, usual, usual))  # one obj in ten words
    reasons = fitted([text], features="dependencies", **options).explain(text, 1)
    assert (reasons[0][0][1] != "<none>") == kept
    assert reasons[1][0][1].startswith("V:nsubj:N")


def test_a_very_long_parse_is_cut_and_counted(days):
    words = tuple(Word("dog", "dog", "NOUN", "_", "_", 1500, "conj") for _ in range(1500))
    with pytest.warns(TruncationWarning):
        assert Orderer(fitted(days(3))).order(Paragraph(("a", "b"), parses=(words, words[:0]))).truncated == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--epochs", 2, "--encoder-option", "a=1"], "no use for --encoder-option, --epochs"),
        (["--resume"], "no use for --resume"),
        (["--host-option", "feature=verbs"], "no option 'feature'"),
        (["--host-option", "score=best"], "score must be one of paper, pmi"),
        (["--host-option", "smoothing=none"], "smoothing must be"),
        (["--host-option", "min_count=0"], "min_count must be"),
        (["--host-option", "min_count=99"], "lower min_count"),
        (["--host-option", "relations_per_million=-1"], "relations_per_million must be"),
        (["--host-option", "parser=3"], "parser must be"),
        (["--decoder", "topological"], "needs pair probabilities"),
    ],
)
def test_mistakes_get_one_line_and_leave_the_old_model(cli, model, days, write_conllu, arguments, message):
    corpus, before = write_conllu(model.parent / "days.conllu", days(3)), (model / "config.json").read_bytes()
    output = (
        ["--output", model.parent / "new"] if "--resume" in arguments else ["--output", model, "--overwrite"]
    )
    code, _, err = cli("train", "--host", "lapata", "--train", corpus, *output, *arguments)
    assert (code, err.count("\n")) == (2, 1) and message in err
    assert (model / "config.json").read_bytes() == before


def test_other_refusals(model, days, tmp_path, monkeypatch):
    text = days(1)[0]
    for decoder in ("beam-2", "topological"):
        with pytest.raises(OptionError, match="use auto, greedy"):
            Orderer.from_pretrained(model).order(text, decoder=decoder)
    with pytest.raises(OptionError, match="no counts yet"):
        Orderer(LapataHost()).order(text)
    with pytest.raises(InputError, match="parses complete"):
        fitted([replace(text, parses=((Word("a", *"____", 0, "_"),),) * len(text))])
    with pytest.raises(CheckpointError, match="not empty"):
        train(TrainingConfig(host="lapata", train=days(2), output=model))
    for start in ("init", "init_encoder"):
        with pytest.raises(OptionError, match="fitted afresh"):
            train(TrainingConfig(train=days(2), output=tmp_path / "new", **{start: model}))
    monkeypatch.setenv("WORLD_SIZE", "4")  # a scheduler's, which is not a launch
    assert train(TrainingConfig(host="lapata", train=days(2), output=tmp_path / "alone")).steps == 0
    monkeypatch.setenv("LOCAL_RANK", "0")
    with pytest.raises(OptionError, match="one process"):
        train(TrainingConfig(host="lapata", train=days(2), output=tmp_path / "new"))


def test_any_host_with_fit_trains_this_way(scratch_registry, days, tmp_path):
    registry.register_host("mine", type("Mine", (LapataHost,), {}))
    assert (
        train(TrainingConfig(host="mine", train=days(9), validation=days(2), output=tmp_path / "m")).steps
        == 0
    )
    assert type(Orderer.from_pretrained(tmp_path / "m").host).__name__ == "Mine"


def test_saving_again_changes_nothing(model, tmp_path):
    Orderer.from_pretrained(model).save_pretrained(tmp_path / "copy")
    for name in ("config.json", "model.safetensors", "README.md"):
        assert (model / name).read_bytes() == (tmp_path / "copy" / name).read_bytes()


def test_a_parser_that_moved_is_replaced_and_other_parses_get_a_warning(spacy_model, tmp_path, days):
    (tmp_path / "parser").mkdir()
    fitted(days(3), parser=tmp_path / "parser").save(tmp_path / "model")
    shutil.rmtree(tmp_path / "parser")
    with pytest.warns(
        ParsingWarning, match="parses from CoNLL-U and now reads those from en_core_web"
    ) as caught:
        list(Orderer.from_pretrained(tmp_path / "model").order_many([["Go.", "Stop."]] * 2, batch_size=1))
    assert sum("parses from" in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("indices", lambda array: array + 10**6),
        ("indices", lambda array: array[::-1].copy()),
        ("indptr", lambda array: array[:-1]),
        ("counts", lambda array: -array),
        ("counts", lambda array: array.astype(float)),
        ("names", lambda array: array[:-3]),
    ],
)
def test_damaged_counts_are_refused(model, drop_checksum, name, change):
    drop_checksum(model)
    arrays = load_file(model / "model.safetensors")
    save_file(arrays | {name: change(arrays[name])}, model / "model.safetensors", {"format_version": "1"})
    with pytest.raises(CheckpointError, match="damaged"):
        Orderer.from_pretrained(model)


def test_newer_missing_and_unknown_are_refused(model, drop_checksum):
    drop_checksum(model)
    weights, config = model / "model.safetensors", model / "config.json"
    save_file(load_file(weights), weights, {"format_version": "2"})
    with pytest.raises(CheckpointError, match="format version 2"):
        Orderer.from_pretrained(model)
    weights.unlink()
    with pytest.raises(CheckpointError, match="missing"):
        Orderer.from_pretrained(model)
    config.write_text(config.read_text().replace('"min_count"', '"order"'))
    with pytest.raises(CheckpointError, match="no option 'order'"):
        Orderer.from_pretrained(model)
