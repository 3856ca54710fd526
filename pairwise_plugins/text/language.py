"""Noticing text that is not English."""

import re
from collections.abc import Sequence

_SAMPLE_CHARACTERS = 500
# CLD2 refuses control characters and noncharacters, and needs only the words.
_NOT_WORDS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff\U00010000-\U0010ffff]")


def other_language(sentences: Sequence[str]) -> str | None:
    """The name of the text's language, if CLD2 is sure of it and it is not English."""
    sample = " ".join(sentences)[:_SAMPLE_CHARACTERS]
    if sample.isascii() and " the " in sample:  # most English, at a fiftieth of the cost
        return None
    import pycld2

    sample = _NOT_WORDS.sub(" ", sample)
    is_reliable, _, ((name, code, percent, _), *_) = pycld2.detect(sample, isPlainText=True)
    return (
        name.replace("_", " ").title() if is_reliable and code not in ("en", "un") and percent >= 50 else None
    )
