"""What a parsed word is, in spaCy's scheme or in Universal Dependencies: its class, and any name or date."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from pairwise_plugins.data.paragraph import Word

_CLASSES = {
    **dict.fromkeys(("VERB", "AUX"), "V"),
    **dict.fromkeys(("NOUN", "PROPN", "PRON", "NUM"), "N"),
    **dict.fromkeys(("CCONJ", "SCONJ"), "C"),
    **{"ADJ": "A", "ADV": "Adv", "ADP": "Prep", "DET": "Det"},
}
# For files with Penn Treebank tags alone, by the tag's start.
_PENN_TAGS = {
    **{"NNP": "PROPN", "NN": "NOUN", "VB": "VERB", "MD": "AUX", "PRP": "PRON", "WP": "PRON", "CD": "NUM"},
    **{"JJ": "ADJ", "RB": "ADV", "IN": "ADP", "DT": "DET", "CC": "CCONJ", "TO": "PART"},
}
_ENTITY = re.compile(r"(?:^|\|)(?:NER|NE|name)=(?:([BIESLU])-)?(\w+)", re.IGNORECASE)
_ENTITY_CATEGORIES = {
    **dict.fromkeys(("PERSON", "PER"), "<person>"),
    **dict.fromkeys(("ORG", "ORGANIZATION"), "<organization>"),
    **dict.fromkeys(("GPE", "LOC", "LOCATION", "FAC"), "<location>"),
}
_NAME_CLUES = {
    "<organization>": re.compile(r".+ (inc|ltd|corp|co|plc|llc|company|corporation|group|bank|agency)\.?"),
    "<person>": re.compile(r"(mr|mrs|ms|miss|dr|prof|sir|president)\.? .+|.+ \w\. .+"),
    "<location>": re.compile(
        r"(north|south|east|west|new|lake|mount) .+|.+ (city|county|islands?|river|sea)"
    ),
}
_MONTH = re.compile(
    r"january|february|march|april|may|june|july|august|september|october|november|december"
    r"|(jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?"
)
_DAY = re.compile(r"(0?[1-9]|[12]\d|3[01])(st|nd|rd|th)?")
_YEAR = re.compile(r"(1[5-9]|20)\d\d")
_DATE = re.compile(r"(mon|tues|wednes|thurs|fri|satur|sun)day|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}")


class Span(NamedTuple):
    """Words `start` to before `end` that act as one noun. Only a name has a `name`."""

    start: int
    end: int
    category: str
    name: str | None = None


def part_of_speech(word: Word) -> str:
    """The universal tag."""
    if word.upos != "_":
        return word.upos
    return next((tag for penn, tag in _PENN_TAGS.items() if word.xpos.startswith(penn)), "X")


def word_class(word: Word) -> str:
    """The coarse class that names a relation, as in the paper's V:subj:N."""
    return _CLASSES.get(part_of_speech(word), "X")


def lemma(word: Word) -> str:
    """The lemma in lower case, or the word itself if the parse gives none."""
    return (word.form if word.lemma == "_" else word.lemma).lower()


@lru_cache(maxsize=1)  # each feature set of a union asks in turn
def spans(words: tuple[Word, ...]) -> tuple[Span, ...]:
    """The names, dates and numbers of a sentence. No two overlap."""
    found = _tagged_names(words)
    taken = {index for span in found for index in range(span.start, span.end)}
    for find in (_dates, _numbers, _proper_nouns):
        new = find(words, taken)
        taken.update(index for span in new for index in range(span.start, span.end))
        found += new
    return tuple(found)


def _tagged_names(words: Sequence[Word]) -> list[Span]:
    found: list[Span] = []
    for index, word in enumerate(words):
        tag = None if word.misc == "_" else _ENTITY.search(word.misc)
        if tag is None or (category := _ENTITY_CATEGORIES.get(tag[2].upper())) is None:
            continue
        opens = (tag[1] or "I").upper() in "BSU"
        continues = not opens and found and (found[-1].end, found[-1].category) == (index, category)
        found.append(Span(found.pop().start if continues else index, index + 1, category))
    return [span._replace(name=_name(words[span.start : span.end])) for span in found]


def _dates(words: Sequence[Word], taken: set[int]) -> list[Span]:
    forms = ["" if index in taken else word.form.lower() for index, word in enumerate(words)]
    found = []
    for index, form in enumerate(forms):
        if _DATE.fullmatch(form):
            found.append(Span(index, index + 1, "<date>"))
        elif part_of_speech(words[index]) == "PROPN" and _MONTH.fullmatch(form):
            free = index > (found[-1].end if found else 0)
            start, end = index - bool(free and _DAY.fullmatch(forms[index - 1])), index + 1
            while end < len(forms) and (_DAY.fullmatch(forms[end]) or _YEAR.fullmatch(forms[end])):
                end += 1
            found.append(Span(start, end, "<date>" if end - start > 1 else "<month>"))
    return found


def _numbers(words: Sequence[Word], taken: set[int]) -> list[Span]:
    return [
        Span(index, index + 1, "<year>" if _YEAR.fullmatch(word.form) else "<number>")
        for index, word in enumerate(words)
        if index not in taken and part_of_speech(word) == "NUM"
    ]


def _proper_nouns(words: Sequence[Word], taken: set[int]) -> list[Span]:
    """Runs of proper nouns that no tag covers; a treebank usually has no entity tags at all."""
    found = []
    proper = [index not in taken and part_of_speech(word) == "PROPN" for index, word in enumerate(words)]
    for is_name, group in groupby(range(len(words)), key=proper.__getitem__):
        if is_name:
            run = list(group)
            name = _name(words[run[0] : run[-1] + 1])
            category = next((kind for kind, clue in _NAME_CLUES.items() if clue.fullmatch(name)), "<name>")
            found.append(Span(run[0], run[-1] + 1, category, name))
    return found


def _name(words: Sequence[Word]) -> str:
    """Entity tags often take in an article or a possessive, which would make one name several."""
    text = " ".join(word.form.lower() for word in words)
    return text.removeprefix("the ").removesuffix(" 's").removesuffix(" \N{RIGHT SINGLE QUOTATION MARK}s")
