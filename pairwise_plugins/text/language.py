"""Detecting the language of a text."""

import logging
import re
from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any

logger = logging.getLogger(__name__)

_SAMPLE_CHARACTERS = 500
_WORD = re.compile(r"[^\W\d_]+")
# Frequent in English and rare elsewhere, unlike "a", "in", "is", "to", "was" or "for".
_ENGLISH_WORD = re.compile(
    "about|add|after|again|always|and|another|are|asked|away|back|because|been|before|bought|but|by|came|could"
    "|day|days|decided|did|didn|does|down|each|every|first|found|friend|friends|from|get|going|good|got|him"
    "|his|hour|hours|how|if|into|it|its|left|liked|loved|made|many|much|needed|never|new|next|night|not|now|of"
    "|off|old|one|only|other|our|out|really|said|school|she|should|some|started|than|that|the|their|them|then"
    "|there|these|they|this|three|today|told|too|took|tried|two|until|up|very|wanted|went|were|what|when|where"
    "|which|while|who|with|work|would|year|years|you|your"
)
_WORDS_PER_ENGLISH_WORD = 15
_LEAST_WORDS = 5
# The code for numbers and markup; and Nigerian Pidgin, for which terse English is mistaken.
_UNTRUSTED = ("zxx", "pcm")
_LOADING = Lock()


def detect_language(text: str) -> str | None:
    """A code such as "en" or "de", judged by the start of `text`. None if the language is unclear."""
    sample = text[:_SAMPLE_CHARACTERS]
    words = _WORD.findall(sample.lower())
    letters = "".join(words)
    other_letters = len(letters) - len(letters.encode("ascii", "ignore"))
    # The detector takes most of a second to load, which English should not wait for.
    if other_letters <= 0.03 * len(letters):
        english = sum(1 for word in words if _ENGLISH_WORD.fullmatch(word))
        if english and english * _WORDS_PER_ENGLISH_WORD >= len(words):
            return "en"
        if len(words) < _LEAST_WORDS:
            return None
    with _LOADING:
        detector = _detector()
    if detector is None:
        return None
    code, probability = detector.classify(sample)
    # With many other letters the text is not English, and the doubt is only between related languages.
    is_sure = probability >= (0.2 if other_letters > 0.2 * len(letters) else 0.5)
    return code if is_sure and code not in _UNTRUSTED else None


def other_language(sentences: Sequence[str]) -> str | None:
    """The name of the text's language, if it is clear and not English."""
    code = detect_language(" ".join(sentences))
    return None if code is None or code == "en" else _names().get(code, code)


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    try:
        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    except OSError as error:  # it unpacks its arrays in a temporary file
        logger.warning("cannot load the language detector, so only English is recognised: %s", error)
        return None


@cache
def _names() -> dict[str, str]:
    """English names by code. langcodes' `display_name` would need a further, large package."""
    from langcodes.registry_parser import parse_registry

    languages = (entry for entry in parse_registry() if entry.get("Type") == "language")
    return {entry["Subtag"]: entry["Description"][0].partition(" (")[0] for entry in languages}
