"""Lines that frame a text and never move: titles, names, greetings and instructions."""

import re

from pairwise_plugins.reading.splitting import has_several_sentences
from pairwise_plugins.text.stops import is_finished

_LONGEST_TITLE = 60
_MOST_NAME_WORDS, _LONGEST_UNCASED_NAME = 8, 8
_WORD_AND_STOP = re.compile(r"[^\W\d]{2}(?:\.\s|\u3002)")
_MINOR_WORD = re.compile(r"a|an|and|at|d[aeiu]|der|for|in|of|on|the|to|v[ao]n|with")
_INSTRUCTION = re.compile(
    r"(?i)\W*(?:(?:directions|instructions?):\s*)?(?:please )?(?:put|(?:re-?)?(?:arrange|order)|sort|number)"
    r" (?:the|these)(?: \w+){0,2} (?:sentences|paragraphs|lines|steps|events)\b"
    r"|.{0,60}(?:並べ[替か]え|並び替え)(?:なさい|よ|てください)"
)


def is_title(line: str, most_words: int) -> bool:
    """Whether `line` is short, and does not end as a sentence or a part of one does."""
    bare = line.strip("*_")
    is_short = 0 < len(bare) <= _LONGEST_TITLE and len(bare.split()) <= most_words
    if not is_short or bare[0].islower() or is_finished(bare) or bare[-1] in ",;":
        return False
    return not runs_on(bare)


def runs_on(line: str) -> bool:
    """Whether `line` is several sentences, though it may lack the last full stop. "St. Ives" is not."""
    return _WORD_AND_STOP.search(line) is not None and not is_name(line) and has_several_sentences(line, None)


def is_name(line: str) -> bool:
    """Whether `line` is written as names and many headings are: "Al Smith", "Head of Sales"."""
    words = line.split()
    if not 0 < len(words) <= _MOST_NAME_WORDS or is_finished(line) or not any(map(str.isalpha, line)):
        return False
    if line[0].isalpha() and line[0].upper() == line[0].lower():
        # A script without capitals. In Japanese, a verb ends in hiragana.
        return len(line) <= _LONGEST_UNCASED_NAME and not "\u3041" <= line[-1] <= "\u309f"
    inner = [word for word in words[1:-1] if not _MINOR_WORD.fullmatch(word)]
    return not any(word[0].islower() for word in [words[0], *inner, words[-1]])


def is_instruction(line: str) -> bool:
    """Whether `line` is like "Put these sentences in order."."""
    return _INSTRUCTION.match(line) is not None


def is_salutation(line: str) -> bool:
    """Whether `line` is like "Dear Ms Patel," or "Yours sincerely,"."""
    return line.endswith((",", "\uff0c")) and len(line.split()) <= 5 and not line[0].islower()


def is_opening(line: str, following: str, *, has_task: bool) -> bool:
    """Whether `line` is a greeting or an instruction.

    `following` is its paragraph's next line, or "". `has_task` says that something to order follows.
    """
    if following[:1].islower():
        return False
    return (has_task and is_instruction(line)) or is_salutation(line) or line.endswith((":", "\uff1a"))
