"""Named models, with a tiny model in the place of the shipped ones."""

import json
import re
import shutil
import sys
import warnings
from pathlib import Path

import pytest

from pairwise_plugins import Orderer, list_models
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.catalog import PretrainedModel
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.orderer import LanguageWarning, UnknownTextWarning
from pairwise_plugins.text.language import other_language
from pairwise_plugins.training import TrainingConfig, train

ENGLISH = ["The council met on Monday evening.", "It then voted to repair the old bridge."]
UNSURE = ["first rain fell", "first birds sang", "first we left", "first home again", "first today"]
GERMAN = ["Der Stadtrat tagte am Montagabend.", "Danach beschloss er, die alte Bruecke zu reparieren."]
SPANISH = [
    "El consejo se reunio el lunes por la noche.",
    "Luego voto por reparar el puente viejo de la ciudad.",
]
RUSSIAN = ["Городской совет собрался вечером.", "Затем депутаты решили починить старый мост."]


@pytest.fixture(autouse=True)
def tiny(trained_model, tmp_path, monkeypatch):
    for model in list_models():
        shutil.copytree(trained_model, tmp_path / "shipped" / model.name)
    monkeypatch.setattr(PretrainedModel, "folder", property(lambda self: tmp_path / "shipped" / self.name))
    monkeypatch.chdir(tmp_path)


def test_the_command_lists_every_fact(cli):
    listed = json.loads(cli("list", "models", "--json")[1])["models"]
    assert [model["name"] for model in listed] == ["default", "large", "multilingual"]
    for model in list_models():
        facts = (model.name, model.backbone, model.terms, f"{model.download_megabytes} MB", *model.texts)
        assert all(fact in cli("list")[1] for fact in facts)


@pytest.mark.parametrize("name", ["default", "multilingual"])
def test_an_existing_folder_wins(name, trained_model):
    assert open_checkpoint(name).folder.parent.name == "shipped"
    shutil.copytree(trained_model, name)
    assert open_checkpoint(name).folder == Path(name) and Orderer.from_pretrained(name).catalog_entry is None
    assert open_checkpoint(None).folder.parent.name == "shipped"


def test_the_environment_sets_ones_own_default(trained_model, monkeypatch, cli, write_corpus):
    monkeypatch.setenv("PAIRWISE_MODEL", "multilingual")
    assert Orderer.from_pretrained().catalog_entry.name == "multilingual"
    assert Orderer.from_pretrained("default").catalog_entry.name == "default"
    monkeypatch.setenv("PAIRWISE_MODEL", str(shutil.copytree(trained_model, "mine")))
    corpus = write_corpus("texts.jsonl", [ENGLISH])
    assert Orderer.from_pretrained().catalog_entry is None and "|model:mine#" in cli("evaluate", corpus)[1]
    # Only a folder that the command itself names is changed.
    assert "add --output" in cli("calibrate", corpus)[2]
    monkeypatch.setenv("PAIRWISE_MODEL", "gone")
    assert "PAIRWISE_MODEL is set to gone: no model at gone" in cli("order", corpus)[2]
    monkeypatch.setenv("PAIRWISE_MODEL", "")
    assert Orderer.from_pretrained().catalog_entry.name == "default"


def test_a_file_or_a_folder_that_holds_no_model_hides_no_name():
    Path("multilingual").touch()
    for name in ("default", "large"):
        Path(name).mkdir()
    for model in list_models():
        assert open_checkpoint(model.name).folder == model.folder
        assert Orderer.from_pretrained(model.name, backend="torch").signature_name.startswith(
            f"{model.name}#"
        )
    with pytest.raises(CheckpointError, match="one of default, large, multilingual"):
        open_checkpoint("multilingaul")


def test_training_starts_from_a_name_and_the_signature_tells_models_apart(make_corpus, cli, write_corpus):
    corpus = make_corpus(4)
    train(TrainingConfig(train=corpus, output="runs/mine", init="multilingual", max_steps=1, cpu=True))
    names = []
    for model in (None, "multilingual", Path("runs/mine").resolve()):
        signature = evaluate(orderer := Orderer.from_pretrained(model), corpus)["signature"]
        names.append(re.search(r"\|model:(\w+)#(\w{8})\|", signature).groups())
    assert [name for name, _ in names] == ["default", "multilingual", "mine"] and names[1][1] != names[2][1]
    assert signature in cli("evaluate", write_corpus("test.jsonl", corpus), "--model", "runs/mine")[1]
    orderer.host.history.append({})
    assert "model:" not in evaluate(orderer, corpus)["signature"]


def test_another_language_is_named_once_and_only_by_the_english_model():
    orderer = Orderer.from_pretrained()
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = list(orderer.order_many([ENGLISH, GERMAN, SPANISH], batch_size=1))
        assert orderer.score(GERMAN).other_language == "German"
        assert Orderer.from_pretrained("multilingual").order(GERMAN).other_language is None
    assert [result.other_language for result in results] == [None, "German", "Spanish"]
    [warning] = caught
    assert warning.category is LanguageWarning and warning.filename == __file__
    assert re.search("German.*model='multilingual'", str(warning.message))
    with pytest.warns(UnknownTextWarning, match="Russian.*model='multilingual'"):
        Orderer.from_pretrained().order(RUSSIAN)


@pytest.mark.parametrize("command", [["order"], ["score"], ["evaluate"], ["calibrate", "--check"]])
def test_each_command_says_it_once(cli, write_corpus, command):
    code, _, errors = cli(*command, write_corpus("texts.jsonl", [ENGLISH, GERMAN, SPANISH, GERMAN]))
    assert code == 0 and errors.count("--model multilingual") == 1


def test_a_short_text_in_another_script_is_noticed():
    assert other_language(["Он пришёл домой.", "Потом он лёг спать."]) is not None


def test_any_character_can_be_judged():
    assert other_language([*GERMAN, "\x00\x7f\x85\ufdd0\uffff\U0001ffff <b>"]) == "German"
    assert other_language(["1.", ""]) is None
    for start in range(0, 0xD800, 400):
        other_language(["".join(map(chr, range(start, min(start + 400, 0xD800))))])


@pytest.mark.parametrize(
    ("flags", "text", "on_terminal", "is_hinted"),
    [
        ([], UNSURE, True, True),
        ([], UNSURE, False, False),
        ([], ["second rain fell", "first we left"], True, False),
        (["--model", "large"], UNSURE, True, False),
        ([], [*GERMAN, *(f"Am {day}. Tag regnete es in der ganzen Stadt." for day in range(5))], True, False),
    ],
)
def test_an_unsure_answer_of_default_ends_by_naming_large(
    cli, write_corpus, monkeypatch, capsys, flags, text, on_terminal, is_hinted
):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: on_terminal)
    code, _, errors = cli("order", write_corpus("texts.jsonl", [text, text]), "--confidence", *flags)
    assert code == 0 and errors.count("--model large") == is_hinted
    assert not is_hinted or "--model large" in errors.splitlines()[-1]
