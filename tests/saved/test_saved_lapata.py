"""Count models and a parse cache that an earlier release saved. The files are never edited or regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.lapata.cache import ParseCache
from pairwise_plugins.text.paragraph import Word

SAVED = Path(__file__).parent / "lapata-v1"


@pytest.mark.parametrize("name", ["katz", "absolute"])
def test_a_count_model(name):
    """The scores also pin the features' spelling: a renamed feature would be unknown to the model."""
    orderer, text = Orderer.from_pretrained(SAVED / name), list(read_paragraphs(SAVED / "corpus.conllu"))[1]
    scores = [sum(share for *_, share in step) for step in orderer.explain(text, 999)]
    assert scores == pytest.approx(json.loads((SAVED / "expected.json").read_text())[name])


def test_the_parse_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRWISE_CACHE", str(shutil.copytree(SAVED / "cache", tmp_path / "cache")))
    parse = (Word("Go", "go", "VERB", "VB", "VerbForm=Inf", 0, "ROOT"),)
    assert list(ParseCache("example").read(["Go", "Stop"])) == [("Go", parse)]
