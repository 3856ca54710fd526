"""What a parsed word is, in spaCy's scheme or in Universal Dependencies: its class, and any name or date."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from pairwise_plugins.text.paragraph import Word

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
_SHORTEST_DATE = len("1/1/99")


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
    return _CLASSES.get(word.upos) or _CLASSES.get(part_of_speech(word), "X")


def lemma(word: Word) -> str:
    """The lemma in lower case, or the word itself if the parse gives none."""
    return (word.form if word.lemma == "_" else word.lemma).lower()


@lru_cache(maxsize=1)  # each feature set of a union asks in turn
def spans(words: tuple[Word, ...]) -> tuple[Span, ...]:
    """The names, dates and numbers of a sentence. No two overlap."""
    found: list[Span] = []
    free = dict(enumerate(map(part_of_speech, words)))  # the tag of each word that is in no span yet
    for find in (_tagged_names, _dates, _numbers, _proper_nouns):
        for span in find(words, free):
            found.append(span)
            for index in range(span.start, span.end):
                del free[index]
    return tuple(found)


def _tagged_names(words: Sequence[Word], free: Mapping[int, str]) -> list[Span]:
    found: list[Span] = []
    for index in free:
        if words[index].misc == "_" or (entity := _entity(words[index].misc)) is None:
            continue
        opens, category = entity
        continues = not opens and found and (found[-1].end, found[-1].category) == (index, category)
        found.append(Span(found.pop().start if continues else index, index + 1, category))
    return [Span(start, end, category, _name(words[start:end])) for start, end, category, _ in found]


@lru_cache(maxsize=256)
def _entity(misc: str) -> tuple[bool, str] | None:
    """Whether a word with this last column opens a name, and the name's category."""
    tag = _ENTITY.search(misc)
    if tag is None or (category := _ENTITY_CATEGORIES.get(tag[2].upper())) is None:
        return None
    return (tag[1] or "I").upper() in "BSU", category


def _dates(words: Sequence[Word], free: Mapping[int, str]) -> list[Span]:
    def is_free(index: int, pattern: re.Pattern[str]) -> bool:
        return index in free and bool(pattern.fullmatch(words[index].form.lower()))

    found = []
    for index, tag in free.items():
        form = words[index].form
        if len(form) >= _SHORTEST_DATE and _DATE.fullmatch(form.lower()):
            found.append(Span(index, index + 1, "<date>"))
        elif tag == "PROPN" and _MONTH.fullmatch(form.lower()):
            has_day = index > (found[-1].end if found else 0) and is_free(index - 1, _DAY)
            start, end = index - has_day, index + 1
            while is_free(end, _DAY) or is_free(end, _YEAR):
                end += 1
            found.append(Span(start, end, "<date>" if end - start > 1 else "<month>"))
    return found


def _numbers(words: Sequence[Word], free: Mapping[int, str]) -> list[Span]:
    return [
        Span(index, index + 1, "<year>" if _YEAR.fullmatch(words[index].form) else "<number>")
        for index, tag in free.items()
        if tag == "NUM"
    ]


def _proper_nouns(words: Sequence[Word], free: Mapping[int, str]) -> list[Span]:
    """Runs of proper nouns that no tag covers; a treebank usually has no entity tags at all."""
    found = []
    proper = [index for index, tag in free.items() if tag == "PROPN"]
    for _, group in groupby(enumerate(proper), key=lambda pair: pair[1] - pair[0]):
        run = [index for _, index in group]
        name = _name(words[run[0] : run[-1] + 1])
        category = next((kind for kind, clue in _NAME_CLUES.items() if clue.fullmatch(name)), "<name>")
        found.append(Span(run[0], run[-1] + 1, category, name))
    return found


def _name(words: Sequence[Word]) -> str:
    """Entity tags often take in an article or a possessive, which would make one name several."""
    text = " ".join(word.form.lower() for word in words)
    return text.removeprefix("the ").removesuffix(" 's").removesuffix(" \N{RIGHT SINGLE QUOTATION MARK}s")
