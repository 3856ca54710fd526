"""How a sentence ends."""

import re
import unicodedata
from collections.abc import Iterable

CLOSERS = "\"'\u201d\u2019\u201c\u00bb)\\]\u300d"
SPACED_STOPS, UNSPACED_STOPS = ".!?\u2026\u0964\u061f", "\u3002\uff01\uff1f"
FOOTNOTE = r"(?:\[\^?[\w ,\u2013-]{1,20}\])++|[\u00b9\u00b2\u00b3\u2070-\u2079]++"
_ENDING = re.compile(f"[{SPACED_STOPS}{UNSPACED_STOPS}][{CLOSERS} ]{{0,8}}$")
# The second is a footnote whose number is no longer raised: "It lowers blood pressure.5,6".
_LAST_FOOTNOTE = re.compile(rf"(?:{FOOTNOTE}|(?<=[a-z][.!?])[0-9][0-9,\u2013-]*)$")


def is_finished(text: str) -> bool:
    """Whether `text` ends as a sentence does."""
    return _ENDING.search(text.rstrip()[-10:]) is not None


def missing_stop(sentence: str, others: Iterable[str]) -> str:
    """The full stop that `sentence` lacks, if it ends in a word. `others` show how one is written."""
    bare = _LAST_FOOTNOTE.sub("", sentence[-100:]).rstrip(CLOSERS + "*_`~ ")
    # A letter, a number or, as in Hindi, a vowel's mark.
    if not bare or (unicodedata.category(bare[-1])[0] not in "LNM" and bare[-1] != "%"):
        return ""
    return next((other[-1] for other in others if other.endswith((".", "\u3002", "\u0964"))), ".")
