import os
import random

import pytest

from pairwise_plugins.errors import OptionError
from pairwise_plugins.lapata.parsing import find_model
from pairwise_plugins.text.paragraph import Paragraph, Word

STAGES = ["wake", "wash", "eat", "leave", "work", "sleep"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRWISE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def spacy_model():
    if folder := os.environ.get("PAIRWISE_SPACY_MODEL"):
        return find_model(folder)
    try:
        return find_model("en_core_web_sm")
    except OptionError:
        pytest.skip("en_core_web_sm is not installed, and PAIRWISE_SPACY_MODEL does not name its folder")


@pytest.fixture(scope="session")
def days():
    """Parsed texts such as "cat wake", "dog wash", ..., whose verbs give the order."""

    def make(count, seed=0):
        rng, texts = random.Random(seed), []
        for number in range(count):
            pairs = [(rng.choice(["cat", "dog", "hen"]), verb) for verb in STAGES[: rng.randint(3, 6)]]
            parses = tuple(
                (
                    Word(noun, noun, "NOUN", "_", "_", 2, "nsubj"),
                    Word(verb, verb, "VERB", "_", "_", 0, "root"),
                )
                for noun, verb in pairs
            )
            texts.append(Paragraph(tuple(map(" ".join, pairs)), f"day{number}", parses=parses))
        return texts

    return make


@pytest.fixture(scope="session")
def write_conllu():
    def write(path, paragraphs):
        lines = []
        for paragraph in paragraphs:
            lines.append(f"# newdoc id = {paragraph.id}")
            for parse in paragraph.parses:
                rows = [(number, *word[:7], "_", word.misc) for number, word in enumerate(parse, 1)]
                lines += [*("\t".join(map(str, row)) for row in rows), ""]
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        return str(path)

    return write
