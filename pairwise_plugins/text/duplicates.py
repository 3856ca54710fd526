"""Near duplicates, found without a model. The rule errs towards keeping: no word of a duplicate is lost."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence

from pairwise_plugins.text.language import detect_language

_TOKEN = re.compile(r"(?<![\w.])[-\u2013]?\.?\d+(?:[.,:/]\d+)*|\w+|\S")
_CONTRACTED_NOT = re.compile(r"n['\u2019]t\b|(?<=\bcan)not\b")
# Any other sign, such as ?, %, < or $, is part of what is said.
_PUNCTUATION = frozenset(".,;:!\"'()[]*-\u2013\u2014\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb\u3001\u3002")
_NEGATIONS = (
    "no not non never none nor neither nobody nothing nowhere without unless except hardly barely scarcely "
    "rarely seldom almost nearly few little fail fails failed unable false falsely untrue wrong wrongly "
    "deny denies denied refuse refuses refused unlikely impossible myth anti un"
)
_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand "
    "million billion trillion dozen half quarter twice minus negative percent first second third fourth "
    "fifth sixth seventh eighth ninth tenth"
)
_DECISIVE = frozenset(f"{_NEGATIONS} {_NUMBERS}".split())
#: A duplicate has at least this share of its original's words.
_LEAST_SHARE = 0.7


def near_duplicates(sentences: Sequence[str], kept: Collection[int] = ()) -> dict[int, int]:
    """For each sentence that repeats another, the index of that other, which repeats none.

    The one with more words is the original, and of equals the earlier. Those in `kept` are always originals.
    """
    words = list(map(_words, sentences))
    vocabularies = list(map(frozenset, words))
    originals: dict[tuple[str, ...], list[int]] = defaultdict(list)
    found = {}

    def repeats(index: int, other: int) -> bool:
        if words[index] == words[other]:
            return True
        # Only in English can we tell that the added words deny nothing.
        return (
            vocabularies[index] <= vocabularies[other]
            and _is_most_of(words[index], words[other])
            and detect_language(sentences[other]) == "en"
        )

    for index in sorted(range(len(sentences)), key=lambda at: (at not in kept, -len(words[at]))):
        decisive = tuple(word for word in words[index] if word in _DECISIVE or not word.isalpha())
        original = next((other for other in originals[decisive] if repeats(index, other)), None)
        if original is None or index in kept:
            originals[decisive].append(index)
        else:
            found[index] = original
    return found


def _words(sentence: str) -> list[str]:
    text = _CONTRACTED_NOT.sub(" not", unicodedata.normalize("NFC", sentence).casefold())
    tokens = _TOKEN.findall(text.replace("\u2026", "..."))
    return [token for token in tokens if token not in _PUNCTUATION] or tokens


def _is_most_of(part: list[str], whole: list[str]) -> bool:
    """Whether `part` is `whole` with a few words left out."""
    rest = iter(whole)
    return len(part) >= _LEAST_SHARE * len(whole) and all(word in rest for word in part)
