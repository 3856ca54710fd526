"""What the model reads of a sentence. Finding the features is a third of its work, so they are cached too."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from pairwise_plugins.lapata.cache import Parse
from pairwise_plugins.lapata.features import extract
from pairwise_plugins.lapata.parsing import MAX_CHARACTERS, Parser
from pairwise_plugins.version import __version__

#: A sentence's pairs of features grow with the square of its length.
MAX_WORDS = 1000


class Sentence(NamedTuple):
    """Its features, its number of words, and whether only a part of it was read."""

    features: list[str]
    words: int
    truncated: bool


def from_parse(parse: Parse, sets: Sequence[str], truncated: bool = False) -> Sentence:
    """The sentence with the features of `sets`."""
    if len(parse) > MAX_WORDS:
        parse = tuple(word._replace(head=0) if word.head > MAX_WORDS else word for word in parse[:MAX_WORDS])
        truncated = True
    return _build((extract(parse, sets), len(parse), truncated))


def from_texts(texts: Iterable[str], sets: Sequence[str], parser: Parser) -> dict[str, Sentence]:
    """The same for each distinct text, from the cache or else through the parser."""

    def make(missing: list[str]) -> Iterator[tuple[str, Sentence]]:
        for text, parse in parser.parse(missing):
            yield text, from_parse(parse, sets, len(text) > MAX_CHARACTERS)

    return dict(parser.cache.get(texts, make, "+".join([_rules(), *sets]), _build))


def _build(fields: Any) -> Sentence:
    features, words, truncated = fields
    # Interned, a corpus holds each feature's text once.
    return Sentence(list(map(sys.intern, features)), words, truncated)


@cache
def _rules() -> str:
    """A hash of the code that finds features, so that no edit or upgrade ever reads stale ones."""
    digest = hashlib.sha256(__version__.encode())
    for name in ("features.py", "sentences.py", "words.py"):
        if (source := files("pairwise_plugins.lapata") / name).is_file():
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
