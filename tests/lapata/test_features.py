"""The paper's Laidlaw sentences through the real parser, and treebank parses written out here."""

import pytest

from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import OptionError
from pairwise_plugins.lapata.features import FEATURE_SETS, extract, feature_set_names, relation_of
from pairwise_plugins.lapata.parsing import Parser
from pairwise_plugins.text.paragraph import Word

LAIDLAW = [
    "Laidlaw Transportation Ltd. said shareholders will be asked at its Dec. 7 annual meeting to approve a "
    "change of name to Laidlaw Inc.",
    "The company said its existing name hasn't represented its businesses since the 1984 sale of its "
    "trucking operations.",
    "In March, Jose Y. Campos will have been going to New England, and he won't buy 20 cars.",
]


def found(words, name):
    return {
        feature if relation_of(feature) else feature.partition(":")[2] for feature in extract(words, [name])
    }


def parsed(text):
    """Words from "form/lemma/upos/head/relation", with an optional last column."""
    rows = [item.split("/") for item in text.split()]
    return tuple(Word(*row[:3], "_", "_", int(row[3]), *row[4:]) for row in rows)


def test_the_papers_examples(spacy_model):
    first, second, third = map(dict(Parser().parse(LAIDLAW)).get, LAIDLAW)
    assert found(first, "verbs") == {"say", "will", "be", "ask", "approve"}
    assert found(first, "tensed-verbs") == {"said", "will be asked", "to approve"}
    assert found(first, "nouns") == {
        *("laidlaw transportation ltd.", "laidlaw inc.", "<organization>"),
        *("shareholder", "<date>", "meeting", "change", "name"),
    }
    assert found(second, "nouns") == {"company", "name", "business", "<year>", "sale", "operation"}
    assert found(second, "tensed-verbs") == {"said", "has represented"}
    assert found(third, "tensed-verbs") == {"will have been going", "will buy"}
    assert found(third, "nouns") == {
        *("<month>", "jose y. campos", "<person>", "new england", "<location>", "<number>", "car")
    }
    of_verbs, of_nouns = found(second, "verb-dependencies"), found(second, "noun-dependencies")
    assert {"V:nsubj:N say company", "V:nsubj:N represent name", "V:dobj:N represent business"} < of_verbs
    assert {"N:poss:N name its", "N:det:Det company the", "N:compound:N operation trucking"} < of_nouns
    assert found(second, "dependencies") - of_verbs - of_nouns == {
        "C:pobj:N since sale",
        "Prep:pobj:N of operation",
    }


def test_universal_dependencies_without_entity_tags():
    words = parsed(
        "Acme/Acme/PROPN/6/nsubj Inc./Inc./PROPN/1/flat will/will/AUX/6/aux not/not/PART/6/advmod "
        "be/be/AUX/6/cop glad/glad/ADJ/0/root to/to/PART/9/mark be/be/AUX/9/aux:pass sold/sell/VERB/6/xcomp "
        "to/to/ADP/11/case Ann/Ann/PROPN/9/obl on/on/ADP/13/case 7/7/NUM/9/obl May/May/PROPN/13/flat "
        "1999/1999/NUM/13/flat ././PUNCT/6/punct"
    )
    assert found(words, "verbs") == {"will", "be", "sell"}
    assert found(words, "tensed-verbs") == {"will be", "to be sold"}
    assert found(words, "nouns") == {"acme inc.", "<organization>", "ann", "<name>", "<date>"}
    assert {"V:obl:N sell <name>", "V:obl:N sell <date>"} < found(words, "verb-dependencies")
    assert not any("punct" in feature for feature in found(words, "dependencies"))


@pytest.mark.parametrize("tags", ["NER=B-PER NER=I-PER NER=B-PER", "ner=B-PERSON ner=E-PERSON ner=S-PERSON"])
def test_entity_tags_tell_neighbouring_names_apart(tags):
    names = zip(["Ann", "Lee", "Bo"], tags.split(), strict=True)
    words = parsed(" ".join(f"{name}/_/PROPN/0/root/SpaceAfter=No|{tag}" for name, tag in names))
    assert found(words, "nouns") == {"ann lee", "bo", "<person>"}


def test_penn_tags_alone_and_missing_lemmas():
    words = (Word("Dogs", "_", "_", "NNS", "_", 2, "nsubj"), Word("ran", "_", "_", "VBD", "_", 0, "root"))
    assert extract(words, FEATURE_SETS) == ["verb:ran", "tensed:ran", "noun:dogs", "V:nsubj:N ran dogs"]


def test_a_union_is_the_union_on_a_real_treebank(shared):
    texts = load_corpus(shared / "samples" / "ewt-dev.conllu.gz", split="test", limit=30)
    parses = [parse for text in texts for parse in text.parses]
    for name in FEATURE_SETS:
        assert sum(bool(extract(parse, [name])) for parse in parses) > len(parses) / 2
    for parse in parses:
        assert set(extract(parse, FEATURE_SETS)) == {
            f for name in FEATURE_SETS for f in extract(parse, [name])
        }


def test_names_of_sets():
    for given in ("nouns+verbs", "verbs, nouns,verbs", ["nouns", "verbs"]):
        assert feature_set_names(given) == ["verbs", "nouns"]
    for given in ("", "verb", "verbs+", [], 3, None):
        with pytest.raises(OptionError, match="features must be one of verbs, "):
            feature_set_names(given)
