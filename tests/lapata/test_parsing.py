"""Finding the parser, and the cache."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pairwise_plugins.errors import OptionError
from pairwise_plugins.lapata import parsing, sentences
from pairwise_plugins.lapata.cache import CACHE_FILE, ParseCache, ParsingWarning
from pairwise_plugins.lapata.parsing import Parser, find_model
from pairwise_plugins.support.files import cache_folder
from pairwise_plugins.text.paragraph import Word


def parse_of(text):
    return (Word(text, text, "NOUN", "NN", "_", 0, "root"),)


def model_folder(folder, config=""):
    folder.mkdir(parents=True)
    (folder / "meta.json").write_text(json.dumps({"lang": "en", "name": "tiny", "version": "1"}))
    (folder / "config.cfg").write_text(config)
    return folder


@pytest.fixture
def parsed(monkeypatch):
    """The texts that reach a stand-in for spaCy."""
    texts = []

    def parse(given):
        texts.extend(given)
        return list(map(parse_of, given))

    monkeypatch.setattr(parsing, "open_pipeline", lambda folder: parse)
    return texts


def test_a_model_by_folder_package_or_variable(tmp_path, monkeypatch):
    folder = model_folder(tmp_path / "en_tiny" / "en_tiny-1")
    (folder.parent / "__init__.py").write_text("raise RuntimeError('finding a model must not import it')")
    monkeypatch.syspath_prepend(tmp_path)
    assert {find_model(name) for name in (str(folder), str(folder.parent), "en_tiny")} == {folder}
    monkeypatch.setenv("PAIRWISE_SPACY_MODEL", str(folder))
    assert Parser().name == "en_tiny-1"
    renamed = folder.parent.rename(tmp_path / "my parser")
    assert find_model(str(renamed)) == renamed / folder.name


@pytest.mark.parametrize(
    ("name", "package"),
    [("en_core_web_xl", "en_core_web_xl"), ("no/such.folder", "en_core_web_sm"), ("os", "os")],
)
def test_a_missing_model_gives_the_command(name, package):
    with pytest.raises(OptionError, match=f"python -m spacy download {package}"):
        Parser(name)


def test_each_sentence_is_parsed_once_for_each_model(tmp_path, parsed):
    one, retrained = (str(model_folder(tmp_path / name, config=name)) for name in ("one", "retrained"))
    texts = [f"é {number}" for number in range(1200)]
    expected = {text: parse_of(text) for text in texts}
    assert dict(Parser(one).parse(texts[:700] * 2)).items() < expected.items()
    assert dict(Parser(one).parse(texts)) == expected
    assert parsed == texts
    assert dict(Parser(retrained).parse(texts[:1])) and len(parsed) == 1201


def test_features_are_cached_by_their_sets_and_rules(tmp_path, parsed, monkeypatch):
    parser, asked = Parser(str(model_folder(tmp_path / "model"))), []
    extract = sentences.extract
    monkeypatch.setattr(sentences, "extract", lambda parse, sets: asked.append(sets) or extract(parse, sets))
    texts = ["cat", "x" * 6000]
    expected = {"cat": (["noun:cat"], 1, False), texts[1]: (["noun:" + "x" * 5000], 1, True)}
    for _ in range(2):
        assert sentences.from_texts(texts, ["nouns"], parser) == expected
    assert sentences.from_texts(["cat"], ["verbs"], parser) == {"cat": ([], 1, False)}
    monkeypatch.setattr(sentences, "_rules", lambda: "newer")
    assert sentences.from_texts(texts, ["nouns"], parser) == expected
    assert (len(asked), len(parsed)) == (5, 2)


def test_a_damaged_entry_is_parsed_again(tmp_path, parsed, cache):
    parser = Parser(str(model_folder(tmp_path / "model")))
    list(parser.parse(["a"]))
    with closing(sqlite3.connect(cache / CACHE_FILE)) as database, database:
        database.execute("UPDATE parses SET words = x'00'")
    assert list(parser.parse(["a"])) == list(parser.parse(["a"])) == [("a", parse_of("a"))]
    assert parsed == ["a", "a"]


@pytest.mark.parametrize("obstacle", [".", CACHE_FILE])
def test_an_unusable_cache_costs_one_warning(tmp_path, parsed, cache, obstacle):
    (cache / obstacle).parent.mkdir(exist_ok=True)
    (cache / obstacle).write_text("not a database " * 20)
    with pytest.warns(ParsingWarning, match="parsing without the cache") as caught:
        assert dict(Parser(str(model_folder(tmp_path / "model"))).parse(["a"])) == {"a": parse_of("a")}
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_concurrent_writers_lose_nothing():
    texts = list(map(str, range(40)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda text: ParseCache("model").write({text: parse_of(text)}), texts))
    assert dict(ParseCache("model").read(texts)) == {text: parse_of(text) for text in texts}


def test_the_usual_cache_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("PAIRWISE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "pairwise-plugins"


def test_a_model_that_cannot_parse_is_refused(tmp_path):
    with pytest.raises(OptionError, match="cannot be loaded"):
        list(Parser(str(model_folder(tmp_path / "empty"))).parse(["a"]))
    import spacy

    spacy.blank("en").to_disk(tmp_path / "blank")
    with pytest.raises(OptionError, match="no dependency parser"):
        list(Parser(str(tmp_path / "blank")).parse(["a"]))
