"""Noticing text that is not English."""

import re
from collections.abc import Sequence

_SAMPLE_CHARACTERS = 500
# CLD2 refuses control characters and noncharacters, and needs only the words.
_NOT_WORDS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff\U00010000-\U0010ffff]")


def other_language(sentences: Sequence[str]) -> str | None:
    """The name of the text's language, if CLD2 finds one that is not English."""
    sample = " ".join(sentences)[:_SAMPLE_CHARACTERS]
    if sample.isascii() and " the " in sample:  # most English, at a fiftieth of the cost
        return None
    import pycld2

    sample = _NOT_WORDS.sub(" ", sample)
    # CLD2 is seldom sure of a short text. Its guess is safe beyond ASCII, where little English is.
    may_guess = not sample.isascii()
    is_sure, _, ((name, code, percent, _), *_) = pycld2.detect(sample, isPlainText=True, bestEffort=may_guess)
    is_other = (is_sure or may_guess) and code not in ("en", "un") and percent >= 50
    return name.replace("_", " ").title() if is_other else None
