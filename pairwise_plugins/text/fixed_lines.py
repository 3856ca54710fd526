"""Lines that frame a text and never move: titles, greetings, instructions and signatures."""

import re
from collections.abc import Sequence

from pairwise_plugins.text.splitting import is_finished

_LONGEST_TITLE = 60
_MOST_SIGNATURE_LINES = 6
_INSTRUCTION = re.compile(
    r"(?i)\W*(?:(?:directions|instructions?):\s*)?(?:please )?(?:put|(?:re-?)?(?:arrange|order)|sort|number)"
    r" (?:the|these)(?: \w+){0,2} (?:sentences|paragraphs|lines|steps|events)\b"
)


def is_title(line: str, most_words: int) -> bool:
    """Whether `line` is short, and does not end as a sentence or a part of one does."""
    bare = line.strip("*_")
    is_short = 0 < len(bare) <= _LONGEST_TITLE and len(bare.split()) <= most_words
    return is_short and not bare[0].islower() and not is_finished(bare) and bare[-1] not in ",;"


def is_salutation(line: str) -> bool:
    """Whether `line` is like "Dear Ms Patel," or "Yours sincerely,"."""
    return line.endswith((",", "\uff0c")) and len(line.split()) <= 5 and not line[0].islower()


def is_opening(line: str, following: str, *, has_task: bool) -> bool:
    """Whether `line` is a greeting or an instruction.

    `following` is its paragraph's next line, or "". `has_task` says that something to order follows.
    """
    if following[:1].islower():
        return False
    is_instruction = has_task and _INSTRUCTION.match(line) is not None
    return is_instruction or is_salutation(line) or line.endswith((":", "\uff1a"))


def signature_start(lines: Sequence[str]) -> int:
    """Where a paragraph's closing salutation and name begin; its length if it has none."""
    for at in range(max(len(lines) - _MOST_SIGNATURE_LINES, 0), len(lines) - 1):
        follows_text = at == 0 or is_finished(lines[at - 1])
        is_name = is_title(lines[at + 1].rstrip(".,"), 4) and not any(map(is_finished, lines[at + 2 :]))
        if follows_text and is_salutation(lines[at]) and is_name:
            return at
    return len(lines)
