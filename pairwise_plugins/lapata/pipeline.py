"""Parsing with spaCy, which imports torch wherever that is installed."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pairwise_plugins.errors import OptionError, first_line, import_extra
from pairwise_plugins.lapata.cache import Parse
from pairwise_plugins.text.paragraph import Word

Pipeline = Callable[[list[str]], Iterable[Parse]]
DEFAULT_PARSER = "en_core_web_sm"
_BATCH_SIZE = 64


def open_pipeline(folder: Path) -> Pipeline:
    """Load a spaCy model, as a function from texts to their parses."""
    spacy = import_extra("spacy", "parsing sentences")
    try:
        model = spacy.load(folder)
    except Exception as error:  # spaCy passes on the errors of its config and serialisation libraries
        raise OptionError(f"the spaCy model {folder} cannot be loaded: {first_line(error)}") from error
    if not any("token.dep" in model.get_pipe_meta(name).assigns for name in model.pipe_names):
        raise OptionError(f"the spaCy model {folder} has no dependency parser; use {DEFAULT_PARSER}")
    return lambda texts: map(_words, model.pipe(texts, batch_size=_BATCH_SIZE))


def _words(document: Any) -> Parse:
    """The whole document, which has several roots if spaCy split the sentence again."""
    return tuple(
        Word(
            token.text,
            token.lemma_ or "_",
            token.pos_ or "_",
            token.tag_ or "_",
            str(token.morph) or "_",
            0 if token.head.i == token.i else token.head.i + 1,
            token.dep_ or "_",
            f"NER={token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "_",
        )
        for token in document
    )
