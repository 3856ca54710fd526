"""A parsed sentence as the paper's features (its section 3).

A feature is a string that starts with its kind: "verb:say", "tensed:will be asked", "noun:<date>", or
"V:nsubj:N say company" for a dependency. Saved models hold these strings, so their spelling is fixed.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from pairwise_plugins.errors import OptionError
from pairwise_plugins.lapata.words import lemma, part_of_speech, spans, word_class
from pairwise_plugins.text.paragraph import Word

_AUXILIARIES = {"aux", "auxpass", "aux:pass", "cop"}
_COMPOUNDS = {"compound", "nn"}
_NOT_OF_VERBS = {"amod", "case", *_COMPOUNDS}
_CONTRACTIONS = {"wo": "will", "'ll": "will", "ca": "can", "'ve": "have", "'re": "are", "'m": "am"}


def verbs(words: Sequence[Word]) -> Iterator[str]:
    """The lemma of each verb, auxiliary and modal."""
    return (f"verb:{lemma(word)}" for word in words if _is_verb(word))


def tensed_verbs(words: Sequence[Word]) -> Iterator[str]:
    """Verbal complexes: each verb as written, with its auxiliaries, modals and "to"."""
    complexes: dict[int, list[Word]] = defaultdict(list)
    for number, word in enumerate(words, 1):
        infinitive = word.relation in ("aux", "mark") and word.form.lower() == "to"
        if infinitive or _is_verb(word):
            helps = word.head and (infinitive or word.relation in _AUXILIARIES)
            complexes[word.head if helps else number].append(word)
    for members in complexes.values():
        if any(map(_is_verb, members)):
            forms = (word.form.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'") for word in members)
            yield "tensed:" + " ".join(_CONTRACTIONS.get(form, form) for form in forms)


def nouns(words: Sequence[Word]) -> Iterator[str]:
    """Lemmas of nouns that head their compound, and categories in place of dates and numbers.

    A name gives itself and its category, so the category is what remains of a name that a model never saw.
    """
    covered: set[int] = set()
    for span in spans(tuple(words)):
        covered.update(range(span.start, span.end))
        if span.name is not None:
            yield f"noun:{span.name}"
        yield f"noun:{span.category}"
    for index, word in enumerate(words):
        if index not in covered and part_of_speech(word) == "NOUN" and word.relation not in _COMPOUNDS:
            yield f"noun:{lemma(word)}"


def dependencies(words: Sequence[Word], heads: Collection[str] | None = None) -> Iterator[str]:
    """(relation, head, modifier) triples whose head's class is in `heads`; None allows every class."""
    terms, classes = list(map(lemma, words)), list(map(word_class, words))
    for span in spans(tuple(words)):
        terms[span.start : span.end] = [span.category] * (span.end - span.start)
    for word, term, own_class in zip(words, terms, classes, strict=True):
        if word.head and word.relation != "punct" and part_of_speech(word) not in ("PUNCT", "SPACE"):
            head_class = classes[word.head - 1]
            if heads is None or head_class in heads:
                yield f"{head_class}:{word.relation}:{own_class} {terms[word.head - 1]} {term}"


FEATURE_SETS: dict[str, Callable[[Sequence[Word]], Iterator[str]]] = {
    "verbs": verbs,
    "tensed-verbs": tensed_verbs,
    "nouns": nouns,
    "verb-dependencies": partial(dependencies, heads={"V"}),
    "noun-dependencies": partial(dependencies, heads={"N"}),
    "dependencies": dependencies,
}


def feature_set_names(features: object) -> list[str]:
    """The sets in a list of names, or in one string with "+" or "," between them."""
    names = features.replace(",", "+").split("+") if isinstance(features, str) else features
    given = [str(name).strip() for name in names] if isinstance(names, list | tuple) else []
    if not given or not set(given) <= FEATURE_SETS.keys():
        raise OptionError(
            f"features must be one of {', '.join(FEATURE_SETS)}, or several joined by +, not {features!r}"
        )
    return [name for name in FEATURE_SETS if name in given]


def extract(words: Sequence[Word], sets: Iterable[str]) -> list[str]:
    """The sentence's features in the union of `sets`, each as often as it occurs in any one of them."""
    found: list[str] = []
    for name in sets:
        earlier = set(found)
        found += [feature for feature in FEATURE_SETS[name](words) if feature not in earlier]
    return found


def relation_of(feature: str) -> str | None:
    """The type of a dependency triple, such as "V:nsubj:N"; None for the other features."""
    return feature.partition(" ")[0] if feature[0].isupper() else None


def _is_verb(word: Word) -> bool:
    # A participle before a noun, as in "existing name", is an adjective to the paper's parser.
    return part_of_speech(word) in ("VERB", "AUX") and word.relation not in _NOT_OF_VERBS
